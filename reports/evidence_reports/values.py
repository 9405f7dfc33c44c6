"""A record's values as text, with digits enough to work a result out again by hand."""

from collections.abc import Mapping
from typing import Any

from evidence_core.document import text_from
from evidence_reports.formats.characters import settable

#: A longer array stays in the record, and the report says so.
MAX_PRINTED_VALUES = 400
INPUT_DIGITS = 15


def printed(value: Any, digits: int = INPUT_DIGITS) -> str:
    """A number, or an array of any depth with a line for each row."""
    if (count := _count(value)) > MAX_PRINTED_VALUES:
        return label("many", number=count)
    match value:
        case None | []:
            return label("none")
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.{digits}g}"
        case Mapping():
            return "\n".join(f"{key}: {printed(item, digits)}" for key, item in value.items())
        case list():
            nested = any(isinstance(item, list | Mapping) for item in value)
            return ("\n" if nested else ", ").join(printed(item, digits) for item in value)
    return str(value)


def label(name: str, **values: object) -> str:
    """One of the few words that code adds to a document."""
    return settable(text_from("evidence_reports/labels.jinja", label=name, **values))


def squeezed(text: str) -> str:
    """Without white space, which depends on where lines happen to end."""
    return "".join(text.split())


def _count(value: Any) -> int:
    return sum(map(_count, value)) if isinstance(value, list) else 1
