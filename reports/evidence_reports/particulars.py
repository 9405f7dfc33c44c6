"""The fields of a case's `[case]` table, for whoever asks an examiner to fill them in."""

import tomllib
from pathlib import Path
from typing import Literal

import attrs

from evidence_core import LIST_FIELDS, Laboratory
from evidence_reports.profiles import all_statements, find_profile

Need = Literal["required", "where relevant", "optional"]


@attrs.frozen
class CaseField:
    """One key of `[case]`. A report is a draft while one that is "required" is missing."""

    key: str
    label: str
    meaning: str
    is_list: bool
    need: Need


def case_fields(laboratory: Laboratory | None = None) -> list[CaseField]:
    """Every field, with what the laboratory's profile asks of it."""
    profile = find_profile((laboratory or Laboratory()).profile)
    needs: dict[str, Need] = dict.fromkeys(profile.required_fields, "required")
    needs |= dict.fromkeys(profile.where_relevant, "where relevant")
    meanings = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    labels = all_statements() | meanings.pop("labels")
    return [
        CaseField(
            key,
            labels.get(key, key.replace("_", " ").capitalize()),
            meaning,
            key in LIST_FIELDS,
            needs.get(key, "optional"),
        )
        for key, meaning in meanings.items()
    ]
