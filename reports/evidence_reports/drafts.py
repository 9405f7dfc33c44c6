"""What a case still lacks of all that its profile asks for, and so keeps its report a draft."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import attrs

import evidence_core as ec
from evidence_core.record import Record
from evidence_reports.profiles import Profile, find_profile

_OF_AN_AMENDMENT = ["supersedes", "changes"]
# Nothing, or one bracketed phrase, perhaps after a label: "received: [date]".
_PLACEHOLDER = re.compile(r"(([^\[\]:]*:)?\s*\[[^\]]*\])?\s*")

#: An input's name, role and source, and whether it is read from a file.
_Input = tuple[str, str, str | None, bool]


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


def case_details(record: Record) -> dict[str, Any]:
    """The `[case]` table. The laboratory's own name stands in where the case gives none."""
    return _with_name(record.content["case"]["details"], record.content["laboratory"]["name"])


def gaps(record: Record) -> list[Gap]:
    """All that must be filled in before the report loses its DRAFT mark."""

    def inputs(evaluation: ec.RecordedEvaluation) -> Iterator[_Input]:
        for name, given in evaluation["inputs"].items():
            # A report that was final when it was signed stays so when it is set again.
            from_file = bool(given["read_from"]) and record.is_current
            yield name, given["role"], given["source"], from_file

    return _gaps(
        find_profile(record.laboratory.profile),
        case_details(record),
        [(inputs(each), each["case_wording"]["conclusion"]) for each in record.evaluations],
        record.content.get("assumed_encoding", []),
    )


def case_gaps(case: ec.CaseSource, laboratory: ec.Laboratory | None = None) -> list[Gap]:
    """What would keep a case's report a draft, though inputs may still be missing.

    Nothing is evaluated, so a data file whose encoding has to be assumed is not found.
    """
    case, laboratory = ec.load_case(case), laboratory or ec.Laboratory()

    def inputs(model: str, given: Mapping[str, Any], sources: Any) -> Iterator[_Input]:
        for name, declared in ec.installed().model(model).declared.items():
            raw = given.get(name)
            if raw is not None or declared.default is not None:
                items = raw if isinstance(raw, list | tuple) else [raw]
                from_file = declared.kind.reads_files and any(map(_points_to_file, items))
                yield name, declared.role, sources.get(name), from_file

    return _gaps(
        find_profile(laboratory.profile),
        _with_name(case.details, laboratory.name),
        [(inputs(r.model, r.inputs, r.sources), r.conclusion) for r in case.requests],
        sorted({*case.assumed_encoding, *laboratory.assumed_encoding}),
    )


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


def _gaps(
    profile: Profile,
    details: Mapping[str, Any],
    evaluations: list[tuple[Iterator[_Input], str | None]],
    assumed_encoding: Iterable[str],
) -> list[Gap]:
    is_amended = any(key in details for key in _OF_AN_AMENDMENT)
    required = profile.required_fields + (_OF_AN_AMENDMENT if is_amended else [])
    given = [key for key in profile.where_relevant if key in details]
    found = [Gap(key) for key in required + given if not is_filled(details.get(key))]
    for number, (inputs, conclusion) in enumerate(evaluations, 1):
        found += [
            Gap(f"sources.{name}", number)
            for name, role, source, from_file in inputs
            if role == "assumption" or source or (role == "setting" and from_file)
            if not is_filled(source) or str(source).strip().casefold() == ec.EXAMPLE_SOURCE
        ]
        if profile.own_conclusion and not is_filled(conclusion):
            found.append(Gap("conclusion", number))
    return found + [Gap("encoding", file=name) for name in assumed_encoding]


def _with_name(details: Mapping[str, Any], laboratory: str | None) -> dict[str, Any]:
    is_absent = laboratory and not is_filled(details.get("laboratory"))
    return {**details, **({"laboratory": laboratory} if is_absent else {})}


def _points_to_file(raw: Any) -> bool:
    return ec.is_table(raw.get("file") if isinstance(raw, Mapping) else raw)
