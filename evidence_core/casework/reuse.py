"""Reading and fitting a model's settings once, for many evaluations that have the same."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import attrs

from evidence_core.contract.inputs import Input
from evidence_core.contract.model import Model
from evidence_core.contract.reader import InputReader
from evidence_core.errors import InputError
from evidence_core.files import (
    assumed_encodings,
    encoding_in_force,
    note_assumed_encoding,
    sha256_of,
)

_MOST_VALUES = 64
_MOST_FITS = 8

_cache: ContextVar["SettingsCache | None"] = ContextVar("settings", default=None)


@attrs.define
class _Recent:
    """The entries that were last used. Several threads may share it."""

    most: int
    entries: OrderedDict[Hashable, Any] = attrs.Factory(OrderedDict)
    lock: Any = attrs.Factory(threading.Lock)

    def get(self, key: Hashable) -> Any:
        with self.lock:
            if key in self.entries:
                self.entries.move_to_end(key)
            return self.entries.get(key)

    def put(self, key: Hashable, entry: Any) -> None:
        with self.lock:
            self.entries[key] = entry
            if len(self.entries) > self.most:
                self.entries.popitem(last=False)


@attrs.define
class _HashingReader(InputReader):
    """Hashes each file before it is read, so that a change in between is noticed next time."""

    hashes: dict[Path, str] = attrs.field(factory=dict, init=False)

    def path(self, raw: Any) -> Path:
        if (path := super().path(raw)) not in self.hashes:
            self.hashes[path] = sha256_of(path)
        return path


@attrs.frozen
class _Read:
    """A checked value, with all that reading it again would have told."""

    declared: Input
    value: Any
    reader: _HashingReader
    assumed: list[str]

    @property
    def is_current(self) -> bool:
        with suppress(InputError):
            return all(sha256_of(path) == old for path, old in self.reader.hashes.items())
        return False


class SettingsCache:
    """Keeps settings as they were read and fitted, so that a changed finding costs no new fit.

    An entry serves only while the setting's text and its files' SHA-256 are unchanged.
    """

    def __init__(self) -> None:
        self._values, self._fits = _Recent(_MOST_VALUES), _Recent(_MOST_FITS)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Evaluations inside this block take from the cache, and add to it."""
        token = _cache.set(self)
        try:
            yield
        finally:
            _cache.reset(token)


def is_cache_in_use() -> bool:
    return _cache.get() is not None


def parsed(declared: Input, raw: Any, reader: InputReader) -> Any:
    """An input's checked value. Findings are always read, since their rows are accounted for."""
    cache = _cache.get()
    folder = reader.folder
    if not (
        cache and declared.role != "measurement" and isinstance(folder, Path) and _is_plain(raw)
    ):
        return declared.kind.parse(raw, reader)
    key = id(declared.kind), declared.name, repr(raw), folder.absolute(), encoding_in_force()
    read = cache._values.get(key)
    if read is None or not read.is_current:
        own = _HashingReader(folder, reader.name)
        with assumed_encodings() as assumed:
            value = declared.kind.parse(raw, own)
        read = _Read(declared, value, own, assumed)
        if own.hashes:
            cache._values.put(key, read)
    reader.adopt(read.reader)
    for name in read.assumed:
        note_assumed_encoding(name)
    return read.value


def fitted_once(model: Model, settings: Mapping[str, Any]) -> Any:
    """The result of `model.fit` for these checked settings."""
    if (cache := _cache.get()) is None:
        return model.fit(settings)
    # What came from a file is the same object for as long as `parsed` found the file unchanged.
    key = id(model), *(repr(each) if _is_plain(each) else id(each) for each in settings.values())
    if (entry := cache._fits.get(key)) is None:
        # The entry keeps the objects alive, so that no other can take their identities.
        cache._fits.put(key, entry := (model.fit(settings), model, dict(settings)))
    return entry[0]


def _is_plain(raw: Any) -> bool:
    """Whether its `repr` says all that there is to it."""
    if isinstance(raw, dict):
        return all(map(_is_plain, raw.values()))
    if isinstance(raw, list | tuple):
        return all(map(_is_plain, raw))
    return raw is None or type(raw) in (str, int, float, bool)
