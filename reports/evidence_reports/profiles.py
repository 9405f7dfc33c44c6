"""What each profile asks of the examiner, and what a case still lacks of it."""

import re
from typing import Any

import attrs

from evidence_core import EXAMPLE_SOURCE
from evidence_core.record import Record

_EVERY_REPORT = (
    "reference",
    "laboratory",
    "customer",
    "examiner",
    "authorised_by",
    "dates",
    "items",
    "circumstances",
)
#: The fields of `[case]` that each profile requires.
REQUIRED_FIELDS = {
    "general": _EVERY_REPORT,
    "england-wales": (
        *_EVERY_REPORT,
        "qualifications",
        "literature",
        "facts_given",
        "own_knowledge",
        "contributors",
        "range_of_opinion",
        "opinion_qualifications",
        "reliability",
        "duty_to_court",
        "declaration_of_truth",
        "code_compliance",
    ),
    "us-federal": (*_EVERY_REPORT, "qualifications", "publications", "testimony", "error_rates"),
}
#: These rules ask for the expert's opinion itself, which no computed figure can stand for.
_NEEDS_OWN_CONCLUSION = ("england-wales", "us-federal")
# Nothing, or one bracketed phrase, perhaps after a label: "received: [date]".
_PLACEHOLDER = re.compile(r"(([^\[\]:]*:)?\s*\[[^\]]*\])?\s*")


@attrs.frozen
class Gap:
    """Something that keeps a report a draft. `evaluation` counts from 1, and is 0 for `[case]`."""

    key: str
    evaluation: int = 0

    def __str__(self) -> str:
        table = f"evaluation {self.evaluation}:" if self.evaluation else "[case]"
        return f"{table} {self.key}"


def case_details(record: Record) -> dict[str, Any]:
    """The `[case]` table. The laboratory's own name stands in where the case gives none."""
    details = dict(record.content["case"]["details"])
    name = record.content["laboratory"]["name"]
    if name and not is_filled(details.get("laboratory")):
        details["laboratory"] = name
    return details


def gaps(record: Record) -> list[Gap]:
    """All that must be filled in before the report loses its DRAFT mark."""
    profile, details = record.content["laboratory"]["profile"], case_details(record)
    found = [Gap(key) for key in REQUIRED_FIELDS[profile] if not is_filled(details.get(key))]
    for number, evaluation in enumerate(record.evaluations, 1):
        found += [
            Gap(f"sources.{name}", number)
            for name, given in evaluation["inputs"].items()
            if (given["role"] == "assumption" or given["source"])
            and not _is_source(given["source"])
        ]
        if profile in _NEEDS_OWN_CONCLUSION and not is_filled(
            evaluation["case_wording"]["conclusion"]
        ):
            found.append(Gap("conclusion", number))
    return found


def is_filled(value: str | list[str] | None) -> bool:
    """Whether a field holds the examiner's own words, and no placeholder."""
    texts = value if isinstance(value, list) else [value or ""]
    return bool(texts) and not any(map(_PLACEHOLDER.fullmatch, texts))


def _is_source(text: str | None) -> bool:
    return is_filled(text) and str(text).strip().casefold() != EXAMPLE_SOURCE
