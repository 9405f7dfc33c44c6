"""Reading a file within a limit: as bytes, as text in the encoding in force, or for its hash."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from evidence_core.errors import InputError
from evidence_core.files.access import PathLike, explained

ASSUMED_ENCODING = "Windows-1252"
_encoding: ContextVar[str | None] = ContextVar("encoding", default=None)
_assumed: ContextVar[tuple[list[str], ...]] = ContextVar("assumed", default=())


def read_bytes(path: PathLike, limit: int) -> bytes:
    """A file's content, refused unread where it is longer than `limit` bytes."""
    with explained(path), Path(path).open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        # A pipe reports no size, so the read is bounded too.
        if size > limit or len(data := file.read((size or limit) + 1)) > limit:
            raise InputError(f"{path}: larger than the limit of {limit // 2**20:,} MiB")
    return data


@contextmanager
def text_encoding(name: str | None) -> Iterator[None]:
    """Inside this block, text that is not Unicode is in this encoding. With None it is assumed."""
    token = _encoding.set(name)
    try:
        yield
    finally:
        _encoding.reset(token)


def encoding_in_force() -> str | None:
    return _encoding.get()


@contextmanager
def assumed_encodings() -> Iterator[list[str]]:
    """A list that collects the names of the files read inside, whose encoding was only assumed."""
    names: list[str] = []
    token = _assumed.set((*_assumed.get(), names))
    try:
        yield names
    finally:
        _assumed.reset(token)


def read_text(path: PathLike, limit: int) -> str:
    """A text file in UTF-8, UTF-16, or else the encoding in force."""
    from charset_normalizer import from_bytes

    encoding = _encoding.get() or ASSUMED_ENCODING
    # With one character to judge by, the first encoding that fits is taken, and none is guessed.
    match = from_bytes(
        read_bytes(path, limit),
        steps=1,
        chunk_size=1,
        threshold=100,
        cp_isolation=["utf_8", "utf_16", encoding],
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(
            f"{path}: not a text file in Unicode or {encoding}; save it as UTF-8, "
            "or name its `encoding` in the laboratory's settings"
        )
    if "\0" in (text := str(match)):
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}: not a text file, as line {line} holds a NUL; save it as UTF-8")
    if not (_encoding.get() or match.encoding.startswith("utf") or text.isascii()):
        note_assumed_encoding(Path(path).name)
    return text


def note_assumed_encoding(name: str) -> None:
    for names in _assumed.get():
        if name not in names:
            names.append(name)


def sha256_of(path: PathLike) -> str:
    """The SHA-256 of a file, or of the names and contents of a folder's files."""
    path = Path(path)
    with explained(path):
        if path.is_dir():
            files = {p.relative_to(path).as_posix(): p for p in path.rglob("*") if p.is_file()}
            listing = "".join(f"{sha256_of(files[name])}  {name}\n" for name in sorted(files))
            return hashlib.sha256(listing.encode()).hexdigest()
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
