"""Finding a record's files by name and hash. A stranger's record chooses no place to read."""

import os
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

import attrs

from evidence_core.errors import InputError
from evidence_core.files import PathLike

MAX_ENTRIES_SEARCHED = 200_000


@attrs.frozen
class FoundFiles:
    """Stands for a case's folder, and leads only to the files that were found."""

    paths: Mapping[str, Path]

    def __truediv__(self, name: str) -> Path:
        if name not in self.paths:
            raise InputError(f"it reads {name}, of which the record has no hash")
        return self.paths[name]


def files_named(names: Collection[str], folders: Iterable[PathLike]) -> dict[str, list[Path]]:
    """What has each name in these folders or beneath them, nearest first.

    A link counts only if it leads to somewhere inside them.
    """
    folders = [Path(folder) for folder in folders]
    roots = [folder.resolve() for folder in folders]
    found: dict[str, dict[Path, Path]] = {name: {} for name in names}
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder}: there is no such folder")
        for entry in islice(_entries(folder), MAX_ENTRIES_SEARCHED if names else 0):
            if entry.name in found and _is_inside(path := Path(entry), roots):
                found[entry.name].setdefault(path.resolve(), path)
    return {
        name: sorted(paths.values(), key=lambda path: (len(path.parts), path))
        for name, paths in found.items()
    }


def _entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    """Level by level, so that a search that is cut short has seen what lies nearest."""
    pending = deque([folder])
    while pending:
        with suppress(OSError), os.scandir(pending.popleft()) as listing:
            for entry in listing:
                yield entry
                if entry.is_dir(follow_symlinks=False):
                    pending.append(Path(entry))


def _is_inside(path: Path, roots: list[Path]) -> bool:
    def holds(each: Path) -> bool:
        target = Path(os.path.realpath(each))
        inside = any(target.is_relative_to(root) for root in roots)
        return inside and (target.is_file() or target.is_dir())

    # An instrument's run can be a folder.
    return holds(path) and all(map(holds, path.rglob("*")))
