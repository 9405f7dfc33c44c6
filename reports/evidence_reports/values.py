"""A record's values as text, with digits enough to work a result out again by hand."""

import datetime
from collections.abc import Mapping
from typing import Any

from evidence_core.document import text_from

#: A longer array stays in the record, and the report says so.
MAX_PRINTED_VALUES = 400
INPUT_DIGITS = 15


def printed(value: Any, digits: int = INPUT_DIGITS) -> str:
    """A number, or an array of any depth with a line for each row."""
    if (count := _count(value)) > MAX_PRINTED_VALUES:
        return text_from("evidence_reports/labels.jinja", label="many", number=count)
    match value:
        case None | []:
            return text_from("evidence_reports/labels.jinja", label="none")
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


def long_date(iso_date: str) -> str:
    """A date that reads the same on both sides of the Atlantic."""
    date = datetime.date.fromisoformat(iso_date)
    return text_from("evidence_reports/labels.jinja", label="date", date=date)


def _count(value: Any) -> int:
    return sum(map(_count, value)) if isinstance(value, list) else 1
