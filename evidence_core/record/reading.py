"""Reading a record back from a report."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from evidence_core.errors import InputError, located
from evidence_core.files import PathLike, read_bytes
from evidence_core.record.sealed import MAX_RECORD_BYTES, Record, parse_record, read_record
from evidence_core.registry import installed

T = TypeVar("T")

MAX_REPORT_BYTES = 2 * MAX_RECORD_BYTES


def has_record(path: PathLike) -> bool:
    """Whether a name is that of a record or of a report."""
    return Path(path).suffix.lower() in (".json", *installed().renderers)


def record_beside(path: Path) -> Path | None:
    """Where a report's record lies, or None for a format that embeds it."""
    embedded = installed().renderer(path).record_of
    return None if embedded else path.with_name(f"{path.name}.record.json")


def record_of(path: PathLike) -> Record:
    """The record in a JSON file, embedded in a report, or beside one."""
    path = Path(path)
    if path.suffix.lower() == ".json":
        return read_record(path)
    if extract := installed().renderer(path).record_of:
        if (text := read_back(path, extract)) is None:
            raise InputError(f"{path}: holds no record; only a case report has one")
        with located(path):
            return parse_record(text)
    beside = record_beside(path)
    # A link that came with a stranger's report could lead anywhere.
    if not (beside and beside.is_file() and beside.resolve().parent == path.resolve().parent):
        raise InputError(f"{path}: its record, {beside}, is missing; --record names another")
    return read_record(beside)


def read_back(path: Path, extract: Callable[[bytes], T]) -> T:
    """What a renderer's reader finds in a report."""
    data = read_bytes(path, MAX_REPORT_BYTES)
    try:
        return extract(data)
    except Exception as error:  # Each format's library has many errors of its own for damage.
        raise InputError(f"{path}: damaged, or not a {path.suffix} file: {error}") from None
