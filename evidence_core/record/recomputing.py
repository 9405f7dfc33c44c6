"""Checking a record against its files, and against the results that they give today."""

import operator
import os
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import attrs

from evidence_core.brittleness.audit.report import audit_sentences
from evidence_core.brittleness.audit.tasks import AuditTask, early_help, fills_the_cores
from evidence_core.casework.cases import Request, load_case
from evidence_core.casework.evaluation import evaluate_request, under_settings
from evidence_core.casework.reuse import SettingsCache
from evidence_core.cores import map_on_cores
from evidence_core.errors import EvidenceError, InputError, listed
from evidence_core.files import PathLike, assumed_encodings, sha256_of, text_encoding
from evidence_core.laboratory import Laboratory
from evidence_core.progress import Advance
from evidence_core.record.amendments import amendment
from evidence_core.record.comparing import changed_figures, differences, unconfirmed
from evidence_core.record.file_names import file_name, renamed
from evidence_core.record.finding_files import FoundFiles, files_named
from evidence_core.record.making import (
    DISTRIBUTION,
    recorded_evaluation,
    software_versions,
)
from evidence_core.record.reading import record_of
from evidence_core.record.sealed import Record
from evidence_core.record.storing import restored_case, stored_case
from evidence_core.record.verification import Verification, first_few
from evidence_core.registry import installed
from evidence_core.results.evaluation import HashedFile, RecordedEvaluation

Folders = PathLike | Sequence[PathLike]


def verify_record(
    record: Record,
    folder: Folders = ".",
    *,
    jobs: int | None = None,
    advance: Advance | None = None,
    meanwhile: Callable[[Advance], object] | None = None,
) -> Verification:
    """Check the record's hash and its files, and work out every result again.

    Nothing is read but what lies in or beneath `folder`, which may be several. `meanwhile`
    may be called while other cores start on the audits.
    """
    folders = [folder] if isinstance(folder, str | os.PathLike) else folder
    edited = "the record was edited: its content no longer has the hash that it was sealed with"
    result = Verification.of([] if record.intact else [edited], "the record has its own hash")
    content = record.content
    case_file, earlier = content["case"]["file"], content.get("supersedes")
    paths = [file["path"] for file in [*content["files"], case_file] if file]
    paths += [earlier["file"]] if earlier else []
    candidates = files_named({file_name(path) for path in paths}, folders)
    found, checked = _files(content["files"], candidates, listed(folders))
    result += checked + _software(record)
    if case_file:
        result += _case_file(record, case_file, candidates[file_name(case_file["path"])])
    if earlier:
        result += _amendment(record, candidates[file_name(earlier["file"])])
    with assumed_encodings() as assumed:
        result += _results(record, FoundFiles(found), jobs, advance, meanwhile)
    # An assumed encoding keeps a report a draft.
    return result + Verification.of(
        f"the encoding of {name} has to be assumed, and the record does not say so"
        for name in assumed
        if name not in content.get("assumed_encoding", assumed)
    )


def other_software(record: Record) -> dict[str, str]:
    """For each package of the record that is not installed as it was, the two versions in words."""
    today = software_versions(record.evaluations)
    others = {
        name: f"{name} {version} (now {today.get(name, 'absent')})"
        for name, version in record.content["software"].items()
        if today.get(name) != version
    }
    earlier = {} if record.is_current else {DISTRIBUTION: f"an earlier {DISTRIBUTION}"}
    return earlier | others


def _software(record: Record) -> Verification:
    others = ", ".join(other_software(record).values())
    notes = (f"the record was made with {others}",) if others else ()
    # Otherwise a record could shed its DRAFT by claiming the earlier format.
    rule = "whether today's rules make the report a draft, as its record has an earlier format"
    return Verification(notes=notes, unchecked=() if record.is_current else (rule,))


def _files(
    files: list[HashedFile], candidates: dict[str, list[Path]], where: str
) -> tuple[dict[str, Path], Verification]:
    found, causes, missing, notes = {}, [], [], []
    known = {file["sha256"] for file in files}
    for file in files:
        name = file_name(file["path"])
        hashes = {path: sha256_of(path) for path in candidates[name]}
        strange = [path for path in hashes if hashes[path] not in known]
        if same := [path for path in hashes if hashes[path] == file["sha256"]]:
            found[file["path"]] = same[0]
            if strange:
                notes.append(f"{same[0]} was used, and not {listed(strange, 3)}, which differs")
        elif strange:
            found[file["path"]] = strange[0]
            causes.append(_changed(strange[0], file))
        else:
            missing.append(f"the file {name} is missing from {where}; --folder names where it lies")
    agreement = f"the data files in {where} are unchanged ({len(found)} checked)" if found else ""
    rest = Verification(unchecked=first_few(missing), notes=tuple(notes))
    return found, Verification.of(causes, agreement) + rest


def _changed(path: Path, file: HashedFile) -> str:
    return f"the file {path} has changed: its SHA-256 is {sha256_of(path)}, not {file['sha256']}"


def _case_file(record: Record, file: HashedFile, candidates: list[Path]) -> Verification:
    same = [path for path in candidates if sha256_of(path) == file["sha256"]]
    if not same:
        if edited := [path for path in candidates if not _is_another_case(path, record)]:
            return Verification.of([_changed(edited[0], file)])
        return Verification(notes=(f"{file['path']} is absent; the record's copy of it was used",))
    try:
        with text_encoding(record.laboratory.encoding):
            written = stored_case(load_case(same[0]))
    except InputError as error:
        return Verification(unchecked=(f"the case file was not compared: {error}",))
    paths = [each["path"] for each in record.content["files"]]
    earlier = record.content.get("supersedes")
    names = {*map(file_name, paths), earlier and earlier["file"]}

    def by_name(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: by_name(item) for key, item in value.items()}
        if isinstance(value, list):
            return [by_name(item) for item in value]
        is_file = isinstance(value, str) and file_name(value.strip()) in names
        return file_name(value.strip()) if is_file else value

    pair = by_name(record.content["case"]["content"]), by_name(written)
    found = differences(*pair, source=f"{same[0]} has", exact=True)
    return Verification.of(found, f"the record holds the case that {same[0]} gives")


def _is_another_case(path: Path, record: Record) -> bool:
    """Many cases have a file of one name."""
    try:
        reference = load_case(path).details.get("reference")
    except InputError:
        return False
    return reference != record.content["case"]["details"].get("reference")


def _amendment(record: Record, candidates: list[Path]) -> Verification:
    recorded = record.content["supersedes"]
    assert recorded
    for path in candidates:
        try:
            earlier = record_of(path)
        except InputError:
            continue
        if earlier.sha256 == recorded["sha256"]:
            today = amendment(recorded["file"], earlier, record)
            found = [f"the amendment: {cause}" for cause in differences(recorded, dict(today))]
            if found and DISTRIBUTION in other_software(record):
                return Verification(unchecked=("the list of changes, which other software made",))
            return Verification.of(found, f"the changes from {path} are as listed")
    absent = f"the list of changes was not compared, as the earlier {recorded['file']} is not here"
    return Verification(unchecked=(absent,))


def _results(
    record: Record,
    files: FoundFiles,
    jobs: int | None,
    advance: Advance | None,
    meanwhile: Callable[[Advance], object] | None,
) -> Verification:
    try:
        case = restored_case(record.content["case"]["content"], Path())
    except InputError as error:
        return Verification.of([f"the recorded case cannot be read: {error}"])
    details = differences(record.content["case"]["details"], dict(case.details))
    result = Verification.of(f"[case]: {cause}" for cause in details)
    if len(case.requests) != len(record.evaluations):
        counts = f"{len(record.evaluations)} results for {len(case.requests)} evaluations"
        result += Verification.of([f"the record holds {counts}"])
    names = [f"evaluation {n} ({request.model})" for n, request in enumerate(case.requests, 1)]
    requests = [attrs.evolve(request, folder=files) for request in case.requests]
    # Which versions the laboratory approved then is no reason not to look now.
    laboratory = attrs.evolve(record.laboratory, approved=None)
    triples = zip(names, record.evaluations, requests, strict=False)
    with early_help(requests, laboratory, jobs):
        with SettingsCache().in_use():
            tasks = [_task(record, laboratory, files, *each) for each in triples]
        first = [meanwhile] if meanwhile and not fills_the_cores(tasks) else []
        work: list[Callable[[Advance], Any]] = [*first, *(partial(_recomputed, t) for t in tasks)]
        steps = [40 * len(tasks)] * len(first) + [100] * len(tasks)
        found = map_on_cores(operator.call, work, jobs=jobs, advance=advance, steps=steps)
    del found[: len(first)]
    others = other_software(record).keys()
    for name, recorded, today in zip(names, record.evaluations, found, strict=False):
        result += (
            today
            if isinstance(today, Verification)
            else _compared(name, others, recorded, today, files, laboratory)
        )
    return result


def _task(
    record: Record,
    laboratory: Laboratory,
    files: FoundFiles,
    name: str,
    recorded: RecordedEvaluation,
    request: Request,
) -> AuditTask | EvidenceError | Verification:
    """The audit to make again, or today's refusal, or why it cannot be tried."""
    needed = {file["path"] for file in recorded["files"]}
    lacking = {file["path"] for file in record.content["files"]} - files.paths.keys()
    if request.model != recorded["model"]:
        return Verification.of([f"{name}: its result is recorded for {recorded['model']}"])
    untried = f"{name} was not worked out again, and may be true or false, as"
    if request.model not in installed().models:
        return Verification(unchecked=(f"{untried} its model is not installed",))
    seed, draws = record.content["seed"], record.content["draws"]
    try:
        return AuditTask.of(evaluate_request(request, laboratory), seed, draws)
    except EvidenceError as refusal:
        # It is tried first, since a forged record could list a file that nothing reads.
        missing = Verification(unchecked=(f"{untried} a file is missing",))
        return missing if needed & lacking else refusal


def _recomputed(
    task: AuditTask | EvidenceError | Verification, advance: Advance
) -> RecordedEvaluation | EvidenceError | Verification:
    try:
        return recorded_evaluation(task, advance) if isinstance(task, AuditTask) else task
    except EvidenceError as refusal:
        return refusal


def _compared(
    name: str,
    others: Set[str],
    recorded: RecordedEvaluation,
    today: RecordedEvaluation | EvidenceError,
    files: FoundFiles,
    laboratory: Laboratory,
) -> Verification:
    then, now = recorded["method"]["version"], installed().model(recorded["model"]).version
    plugin = (recorded["method"]["origin"] or {}).get("distribution")
    is_older = then != now or bool({DISTRIBUTION, plugin} & others)
    versions = f"it was made with version {then} of the model, but {now} is installed"
    result = Verification(notes=(f"{name}: {versions}",) if then != now else ())
    if isinstance(today, EvidenceError):
        if is_older:
            return result + Verification(changes=(f"{name}: today's software refuses it: {today}",))
        return Verification.of([f"{name}: it cannot be recomputed: {today}"])
    today = renamed(today, {str(path): typed for typed, path in files.paths.items()})
    found = list(_named(name, differences(recorded, today)))
    if found and not is_older:
        found = list(_named(name, differences(recorded, _reworded(today, recorded, laboratory))))
    if not found:
        result += Verification(unchecked=first_few(_named(name, unconfirmed(recorded, today))))
    if not (found and is_older):
        return result + Verification.of(found, f"{name} and its audit recompute as recorded")
    changes, lesser = changed_figures(recorded, today)
    rest = "its other figures and words come from other software, and cannot be confirmed"
    return result + Verification(
        agreements=() if changes else (f"{name} has the same result today",),
        changes=tuple(_named(name, changes)),
        unchecked=(f"{name}: {rest}",),
        notes=tuple(_named(name, lesser)),
    )


def _reworded(
    today: RecordedEvaluation, recorded: RecordedEvaluation, laboratory: Laboratory
) -> RecordedEvaluation:
    """With the sentences that the recorded audit gives, since they may quote its own cliffs."""
    audit = today["audit"].copy()
    # An edited record may give none.
    with under_settings(laboratory), suppress(Exception):
        audit["sentences"] = audit_sentences(recorded["audit"])
    return {**today, "audit": audit}


def _named(name: str, causes: Iterator[str] | Sequence[str]) -> Iterator[str]:
    return (f"{name}: {cause}" for cause in causes)
