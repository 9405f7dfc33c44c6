"""What each profile asks of the examiner, and what a case still lacks of it."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import attrs

from evidence_core import EXAMPLE_SOURCE, unknown
from evidence_core.document import Paper
from evidence_core.record import Record

_OF_AN_AMENDMENT = ["supersedes", "changes"]
# Nothing, or one bracketed phrase, perhaps after a label: "received: [date]".
_PLACEHOLDER = re.compile(r"(([^\[\]:]*:)?\s*\[[^\]]*\])?\s*")


@attrs.frozen
class Profile:
    """One TOML file of this folder.

    `statements` gives the examiner's own statements their headings. They are required too, but for
    those `where_relevant`: fields that only some cases need, of which the examiner is reminded.
    """

    required: list[str]
    where_relevant: list[str]
    statements: Mapping[str, str] = attrs.Factory(dict)
    introduction: str = ""
    #: The rules ask for the expert's opinion itself, which no computed figure can stand for.
    own_conclusion: bool = False
    paper: Paper = "a4"

    @property
    def required_fields(self) -> list[str]:
        fields = [*self.required, *self.statements]
        return [key for key in fields if key not in self.where_relevant]


@attrs.frozen
class Gap:
    """Something that keeps a report a draft. `evaluation` counts from 1, and is 0 for `[case]`."""

    key: str
    evaluation: int = 0
    #: A file whose encoding was assumed.
    file: str = ""

    def __str__(self) -> str:
        if self.file:
            return (
                f"{self.file} is not saved as Unicode, and its encoding was assumed to be "
                "Windows-1252, so letters in it may be wrong. Save it as UTF-8, or name its "
                "`encoding` in the laboratory's settings."
            )
        table = f"evaluation {self.evaluation}:" if self.evaluation else "[case]"
        return f"{table} {self.key}"


@cache
def profiles() -> dict[str, Profile]:
    """Every profile by name. Each adds to what the general one holds."""
    files = sorted(Path(__file__).parent.glob("*.toml"))
    content = {file.stem: tomllib.loads(file.read_text("utf-8")) for file in files}
    general = content["general"]
    for own in content.values():
        relevant = [*general["where_relevant"], *own.get("where_relevant", ())]
        own["where_relevant"] = list(dict.fromkeys(relevant))
    return {name: Profile(**general | own) for name, own in content.items()}


def find_profile(name: str) -> Profile:
    if name not in profiles():
        raise unknown("profile", name, profiles())
    return profiles()[name]


def case_details(record: Record) -> dict[str, Any]:
    """The `[case]` table. The laboratory's own name stands in where the case gives none."""
    details = dict(record.content["case"]["details"])
    name = record.content["laboratory"]["name"]
    if name and not is_filled(details.get("laboratory")):
        details["laboratory"] = name
    return details


def gaps(record: Record) -> list[Gap]:
    """All that must be filled in before the report loses its DRAFT mark."""
    profile, details = find_profile(record.laboratory.profile), case_details(record)
    is_amended = any(key in details for key in _OF_AN_AMENDMENT)
    required = profile.required_fields + (_OF_AN_AMENDMENT if is_amended else [])
    given = [key for key in profile.where_relevant if key in details]
    found = [Gap(key) for key in required + given if not is_filled(details.get(key))]
    for number, evaluation in enumerate(record.evaluations, 1):
        found += [
            Gap(f"sources.{name}", number)
            for name, given in evaluation["inputs"].items()
            if _needs_source(given, record) and not _is_source(given["source"])
        ]
        if profile.own_conclusion and not is_filled(evaluation["case_wording"]["conclusion"]):
            found.append(Gap("conclusion", number))
    assumed = record.content.get("assumed_encoding", [])
    return found + [Gap("encoding", file=name) for name in assumed]


def reminders(record: Record) -> list[str]:
    """The fields that the profile's source asks for where they are relevant, and the case lacks."""
    details, profile = case_details(record), find_profile(record.laboratory.profile)
    return [key for key in profile.where_relevant if key not in details]


def marks_of(record: Record) -> list[str]:
    """What stands on every page."""
    own = [mark for evaluation in record.evaluations for mark in evaluation["marks"]]
    marks = ["DRAFT" if gaps(record) else None, case_details(record).get("marking"), *own]
    return list(dict.fromkeys(filter(None, marks)))


def is_filled(value: str | list[str] | None) -> bool:
    """Whether a field holds the examiner's own words, and no placeholder."""
    texts = value if isinstance(value, list) else [value or ""]
    return bool(texts) and not any(map(_PLACEHOLDER.fullmatch, texts))


def _needs_source(given: Any, record: Record) -> bool:
    # A report that was final when it was signed stays so when it is set again.
    is_background = given["role"] == "setting" and given["read_from"] and record.is_current
    return bool(given["role"] == "assumption" or given["source"] or is_background)


def _is_source(text: str | None) -> bool:
    return is_filled(text) and str(text).strip().casefold() != EXAMPLE_SOURCE
