"""Writing a report with its record, and reading the record back from one."""

import datetime
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import attrs

import evidence_core as ec
from evidence_core.document import render
from evidence_core.laboratory import Laboratory
from evidence_core.record import MAX_RECORD_BYTES, Record, make_record, parse_record, read_record
from evidence_reports.composing import case_report
from evidence_reports.profiles import Gap, find_profile, gaps

T = TypeVar("T")

MAX_REPORT_BYTES = 2 * MAX_RECORD_BYTES


@attrs.frozen
class Report:
    """What was written. It is a draft while anything is `missing`."""

    path: Path
    record_path: Path | None
    record: Record
    missing: tuple[Gap, ...]

    def to_dict(self) -> dict[str, object]:
        return {
            "out": self.path,
            "record": self.record_path or self.path,
            "sha256": self.record.sha256,
            "draft": bool(self.missing),
            "missing": [str(gap) for gap in self.missing],
        }


def report(
    case: ec.CaseSource,
    out: ec.PathLike,
    laboratory: Laboratory | None = None,
    *,
    seed: int = 0,
    draws: int | None = None,
    date: datetime.date | None = None,
    force: bool = False,
) -> Report:
    """Evaluate and audit a case, and write its report in the format that `out` names."""
    find_profile((laboratory or Laboratory()).profile)
    _require_room(Path(out), force)
    folder = Path(out).parent
    record = make_record(case, laboratory, seed=seed, draws=draws, date=date, kept_in=folder)
    return write_report(record, out, force=force)


def write_report(record: Record, out: ec.PathLike, *, force: bool = False) -> Report:
    """Write the report on a record that exists already."""
    out = Path(out)
    _require_room(out, force)
    content, beside = (
        render(lambda: case_report(record), out, record.laboratory),
        record_beside(out),
    )
    with ec.writing_folder(out.parent, force) as scratch:
        (scratch / out.name).write_bytes(content)
        if beside:
            (scratch / beside.name).write_bytes(record.to_json().encode())
    return Report(out, beside, record, tuple(gaps(record)))


def record_beside(path: Path) -> Path | None:
    """Where a report's record lies, or None for a format that embeds it."""
    embedded = ec.installed().renderer(path).record_of
    return None if embedded else path.with_name(f"{path.name}.record.json")


def record_of(path: ec.PathLike) -> Record:
    """The record in a JSON file, embedded in a report, or beside one."""
    path = Path(path)
    if path.suffix.lower() == ".json":
        return read_record(path)
    if extract := ec.installed().renderer(path).record_of:
        if (text := read_back(path, extract)) is None:
            raise ec.InputError(f"{path}: holds no record; only a case report has one")
        with ec.located(path):
            return parse_record(text)
    beside = record_beside(path)
    if not (beside and beside.is_file()):
        raise ec.InputError(f"{path}: its record, {beside}, is missing; --record names another")
    return read_record(beside)


def read_back(path: Path, extract: Callable[[bytes], T]) -> T:
    """What a renderer's reader finds in a report."""
    data = ec.read_bytes(path, MAX_REPORT_BYTES)
    try:
        return extract(data)
    except Exception as error:  # Each format's library has many errors of its own for damage.
        raise ec.InputError(f"{path}: damaged, or not a {path.suffix} file: {error}") from None


def _require_room(out: Path, force: bool) -> None:
    for path in filter(None, [out, record_beside(out)]):
        ec.require_free(path, force)
