"""Checking a record against its files, and against the results that they give today."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs

from evidence_core.casework.cases import Request
from evidence_core.errors import EvidenceError, InputError, listed
from evidence_core.files import PathLike, sha256_of
from evidence_core.laboratory import Laboratory
from evidence_core.record.comparing import differences
from evidence_core.record.making import recorded_evaluation, software_versions
from evidence_core.record.sealed import Record
from evidence_core.record.storing import restored_case
from evidence_core.registry import installed
from evidence_core.results.evaluation import HashedFile, RecordedEvaluation

MAX_DIFFERENCES_NAMED = 12


@attrs.frozen
class Verification:
    """What was found to agree, what differs, and `notes` on what does not count either way."""

    agreements: tuple[str, ...] = ()
    differences: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, found: list[str], agreement: str) -> "Verification":
        """One check: the differences that it found, or else what it shows to agree."""
        if not found:
            return cls(agreements=(agreement,))
        rest = len(found) - MAX_DIFFERENCES_NAMED
        more = [f"and {rest:,} more of that kind"] if rest > 0 else []
        return cls(differences=(*found[:MAX_DIFFERENCES_NAMED], *more))

    @property
    def verified(self) -> bool:
        return not self.differences

    def __add__(self, other: "Verification") -> "Verification":
        return Verification(
            self.agreements + other.agreements,
            self.differences + other.differences,
            self.notes + other.notes,
        )

    def to_dict(self) -> dict[str, Any]:
        return {"verified": self.verified, **attrs.asdict(self)}


def find_case_folder(record: Record, kept_in: PathLike) -> Path:
    """Where the case's files lie: where the record says, beside it, or in the working folder."""
    case = record.content["case"]
    names = [file["path"] for file in [*record.content["files"], case["file"]] if file]
    folders = [Path(kept_in, case["folder"] or "."), Path(kept_in), Path()]
    # By name alone: a folder is never chosen because its hashes are the ones that agree.
    return max(folders, key=lambda folder: sum(os.path.exists(folder / n) for n in names))  # noqa: PTH110


def verify_record(record: Record, folder: PathLike = ".") -> Verification:
    """Check the record's hash and the files in `folder`, and work out every result again."""
    edited = "the record was edited: its content no longer has the hash that it was sealed with"
    result = Verification.of([] if record.intact else [edited], "the record has its own hash")
    result += _files(record, Path(folder)) + _software(record)
    return result + _results(record, Path(folder))


def _files(record: Record, folder: Path) -> Verification:
    files, notes = list(record.content["files"]), []
    if case_file := record.content["case"]["file"]:
        if (folder / case_file["path"]).exists():
            files.append(case_file)
        else:
            notes.append(f"{case_file['path']} is absent; the record's own copy of it was used")
    found = [cause for file in files for cause in _file_differences(file, folder)]
    agreement = f"the files in {folder} are unchanged ({len(files)} checked)"
    return Verification.of(found, agreement) + Verification(notes=tuple(notes))


def _file_differences(file: HashedFile, folder: Path) -> Iterator[str]:
    path = folder / file["path"]
    if not (path.is_file() or path.is_dir()):
        yield f"the file {file['path']} is missing from {folder}; --folder names where it lies"
    elif (today := sha256_of(path)) != file["sha256"]:
        yield f"the file {path} has changed: its SHA-256 is {today}, not {file['sha256']}"


def _software(record: Record) -> Verification:
    today = software_versions(record.evaluations)
    others = [
        f"{name} {version} (now {today.get(name, 'absent')})"
        for name, version in record.content["software"].items()
        if today.get(name) != version
    ]
    return Verification(notes=(f"the record was made with {', '.join(others)}",) if others else ())


def _results(record: Record, folder: Path) -> Verification:
    try:
        case = restored_case(record.content["case"]["content"], folder)
        details = list(differences(record.content["case"]["details"], dict(case.details)))
        # Which versions the laboratory approved then is no reason not to look now.
        laboratory = attrs.evolve(record.laboratory, approved=None)
    except InputError as error:
        return Verification(differences=(f"the recorded case cannot be read: {error}",))
    result = Verification(differences=tuple(f"[case]: {cause}" for cause in details))
    if laboratory.templates:
        result += Verification(notes=(f"the laboratory reworded {listed(laboratory.templates)}",))
    if len(case.requests) != len(record.evaluations):
        counts = f"{len(record.evaluations)} results for {len(case.requests)} evaluations"
        result += Verification(differences=(f"the record holds {counts}",))
    pairs = zip(case.requests, record.evaluations, strict=False)
    for number, (request, recorded) in enumerate(pairs, 1):
        name = f"evaluation {number} ({request.model})"
        causes = _evaluation_differences(record, recorded, request, laboratory)
        found = [f"{name}: {cause}" for cause in causes]
        result += Verification.of(found, f"{name} and its audit recompute to what is recorded")
    return result


def _evaluation_differences(
    record: Record, recorded: RecordedEvaluation, request: Request, laboratory: Laboratory
) -> Iterator[str]:
    try:
        then, now = recorded["method"]["version"], installed().model(request.model).version
        if then != now:
            yield f"it was made with version {then} of the model, but {now} is installed"
        seed, draws = record.content["seed"], record.content["draws"]
        today = recorded_evaluation(request, laboratory, seed, draws)
        hashed = {file["path"] for file in record.content["files"]}
        for file in today["files"]:
            if file["path"] not in hashed:
                yield f"it reads {file['path']}, of which the record has no hash"
        yield from differences(recorded, today)
    except EvidenceError as error:
        yield f"it cannot be recomputed: {error}"
