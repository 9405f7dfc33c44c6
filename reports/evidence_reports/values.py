"""A record's values as text, with digits enough to work a result out again by hand."""

import datetime
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from evidence_core import InputError
from evidence_core.document import text_from
from evidence_reports.formats.characters import settable

#: A longer array stays in the record, and the report says so.
MAX_PRINTED_VALUES = 400
INPUT_DIGITS = 15

_MAX_WORKED_VALUES = 60
_MIN_ENTRIES_THINNED = 6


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


def is_worth_printing(quantity: Any) -> bool:
    """Not a spectrum, and not the zeros that are there only for an audit to move."""
    entries = _entries(quantity)
    return len(entries) <= _MAX_WORKED_VALUES and not (entries[2:] and set(entries) == {"0"})


def unlike(before: Any, after: Any) -> tuple[Any, Any] | None:
    """Of two long lists or tables, the values or rows that only one has, if there are any."""
    old, new = (Counter(_entries(value)) for value in (before, after))
    if old == new or min(old.total(), new.total()) < _MIN_ENTRIES_THINNED:
        return None
    return list((old - new).elements()), list((new - old).elements())


def long_date(iso_date: str) -> str:
    """A date that reads the same on both sides of the Atlantic."""
    try:
        return label("date", date=datetime.date.fromisoformat(iso_date))
    except ValueError:
        raise InputError(f"the record is damaged: {iso_date!r} is no date") from None


def label(name: str, **values: object) -> str:
    """One of the few words that code adds to a document."""
    return settable(text_from("evidence_reports/labels.jinja", label=name, **values))


def squeezed(text: str) -> str:
    """Without white space and marks of direction, which depend on how the text is set."""
    return re.sub("[\\s\u200e\u200f\u202a-\u202c\u2066-\u2069]", "", text)


def _entries(value: Any) -> list[Any]:
    if isinstance(value, Mapping) and "rows" in value:
        return [f"({printed(row)})" for row in value["rows"]]
    if isinstance(value, list):
        return [entry for item in value for entry in _entries(item)]
    return [printed(value)]


def _count(value: Any) -> int:
    return sum(map(_count, value)) if isinstance(value, list) else 1
