"""What an amended report changes, worked out from its record and the one that it replaces."""

from collections.abc import Iterator
from typing import Any

from evidence_core.casework.cases import Case
from evidence_core.errors import InputError, located
from evidence_core.record.file_names import file_name
from evidence_core.record.reading import has_record, record_of
from evidence_core.record.results_in_words import result_in_words
from evidence_core.record.sealed import Change, Record, Superseded
from evidence_core.results.evaluation import RecordedEvaluation

#: Each fact that a reader would want to know had changed, by its kind and name.
_Facts = dict[tuple[str, str], Any]
_OF_AMENDING = ("supersedes", "changes")


def superseded_record(case: Case) -> tuple[str, Record] | None:
    """The name and record of the report that `supersedes` points to, if it points to a file."""
    typed = str(case.details.get("supersedes", "")).strip().replace("\\", "/")
    if not has_record(typed):
        return None
    with located(f"{case.path or 'the case'}: [case]: supersedes"):
        earlier = record_of(case.folder / typed)
        if not earlier.intact:
            raise InputError(f"the record of {typed} was edited after it was made")
    return file_name(typed), earlier


def amendment(name: str, earlier: Record, later: Record) -> Superseded:
    changes = list(_changes(0, _case_facts(earlier), _case_facts(later)))
    for number, old, new in _paired(earlier.evaluations, later.evaluations):
        if old and new:
            changes += _changes(number, _facts(old), _facts(new))
        elif either := old or new:
            title = either["case_wording"]["title"] or either["method"]["title"]
            before, after = (
                {("added" if new else "removed", title): each and result_in_words(each)}
                for each in (old, new)
            )
            changes += _changes(number, before, after)
    return {
        "file": name,
        "sha256": earlier.sha256,
        "created": earlier.content["created"],
        "reference": str(earlier.content["case"]["details"].get("reference", "")),
        "changes": changes,
    }


def _paired(
    old: list[RecordedEvaluation], new: list[RecordedEvaluation]
) -> list[tuple[int, RecordedEvaluation | None, RecordedEvaluation | None]]:
    """Evaluations go together by their findings or title, and the rest by model and order."""
    spare, partners = dict(enumerate(old)), dict[int, RecordedEvaluation]()
    for key in (_title, _findings, _model):
        for number, later in enumerate(new, 1):
            alike = [i for i, earlier in spare.items() if key(earlier) == key(later)]
            if alike and key(later) and number not in partners:
                partners[number] = spare.pop(alike[0])
    pairs = [(number, partners.get(number), later) for number, later in enumerate(new, 1)]
    return [*pairs, *((0, earlier, None) for earlier in spare.values())]


def _title(evaluation: RecordedEvaluation) -> Any:
    return evaluation["case_wording"]["title"]


def _findings(evaluation: RecordedEvaluation) -> Any:
    return [
        each["value"] for each in evaluation["inputs"].values() if each["role"] == "measurement"
    ]


def _model(evaluation: RecordedEvaluation) -> Any:
    return evaluation["model"]


def _case_facts(record: Record) -> _Facts:
    details, laboratory = record.content["case"]["details"], record.content["laboratory"]
    facts: _Facts = {("detail", k): v for k, v in details.items() if k not in _OF_AMENDING}
    for file in record.content["files"]:
        facts.setdefault(("file", file_name(file["path"])), []).append(file["sha256"][:12])
    return {**facts, ("detail", "profile"): laboratory["profile"]}


def _facts(evaluation: RecordedEvaluation) -> _Facts:
    log10_lr, opinion, audit = evaluation["log10_lr"], evaluation["opinion"], evaluation["audit"]
    facts: _Facts = {
        ("result", ""): result_in_words(evaluation),
        ("verdict", ""): audit["verdict"],
        ("log10_lr", ""): log10_lr and round(log10_lr, 3),
        ("opinion", ""): opinion and {mass: round(value, 3) for mass, value in opinion.items()},
        ("model", ""): f"{evaluation['model']}, version {evaluation['method']['version']}",
        ("scale", ""): evaluation["scale"]["title"],
    }
    facts |= {("wording", key): text for key, text in evaluation["case_wording"].items()}
    for name, given in evaluation["inputs"].items():
        facts["input", name], facts["source", name] = given["value"], given["source"]
        facts["read_from", name] = [
            {**pointer, "file": file_name(pointer["file"])} for pointer in given["read_from"]
        ] or None
    stated = [factor for factor in audit["factors"] if not factor["default"]]
    return facts | {("uncertainty", factor["name"]): factor["uncertainty"] for factor in stated}


def _changes(number: int, old: _Facts, new: _Facts) -> Iterator[Change]:
    for kind, name in {**new, **old}:
        before, after = old.get((kind, name)), new.get((kind, name))
        if before != after:
            yield Change(evaluation=number, kind=kind, name=name, before=before, after=after)
