"""Finding a record's files by name and hash. A stranger's record chooses no place to read."""

import os
from collections.abc import Collection, Iterable, Mapping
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
    entries = 0
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder}: there is no such folder")
        for parent, subfolders, files in os.walk(folder) if names else ():
            if (entries := entries + len(subfolders) + len(files)) > MAX_ENTRIES_SEARCHED:
                raise InputError(
                    f"{folder} holds more than {MAX_ENTRIES_SEARCHED:,} files; "
                    "name the case's own folder with --folder"
                )
            for name in found.keys() & {*subfolders, *files}:
                if _is_inside(path := Path(parent, name), roots):
                    found[name].setdefault(path.resolve(), path)
    return {
        name: sorted(paths.values(), key=lambda path: (len(path.parts), path))
        for name, paths in found.items()
    }


def _is_inside(path: Path, roots: list[Path]) -> bool:
    def holds(each: Path) -> bool:
        target = Path(os.path.realpath(each))
        inside = any(target.is_relative_to(root) for root in roots)
        return inside and (target.is_file() or target.is_dir())

    # An instrument's run can be a folder.
    return holds(path) and all(map(holds, path.rglob("*")))
