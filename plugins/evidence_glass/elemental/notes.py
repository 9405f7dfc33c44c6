"""The sentences that the elemental model adds to a result."""

from typing import Any

from evidence_core.document import text_from

TEMPLATES = "evidence_glass/elemental"


def note(name: str, **values: Any) -> str:
    return text_from(f"{TEMPLATES}/notes.jinja", note=name, **values)


def caution(name: str, **values: Any) -> str:
    """Apart from `note`, since a laboratory's older copy of that template would drop these."""
    return text_from(f"{TEMPLATES}/cautions.jinja", note=name, **values)
