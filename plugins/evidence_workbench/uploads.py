"""Taking files from the browser into a folder. Nothing that is there is ever replaced."""

import re
from collections.abc import Iterable
from itertools import count
from pathlib import Path, PurePosixPath

from werkzeug.datastructures import FileStorage

import evidence_core as ec

MAX_UPLOAD_BYTES = 512 * 2**20
MAX_UPLOAD_FILES = 1000
MAX_NAME_BYTES = 200

# What Windows does not allow, and what would be hidden elsewhere.
_UNFIT = re.compile(r'[<>:"/\\|?*]|^[. ]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE)


def checked_name(name: str) -> str:
    """The name of one file or folder, which every system allows."""
    if not name or not name.isprintable() or _UNFIT.search(name):
        raise ec.InputError(
            f"{name!r} cannot name a file or folder; "
            'use none of < > : " / \\ | ? *, and no full stop at either end'
        )
    if len(name.encode()) > MAX_NAME_BYTES:
        raise ec.InputError(f"{name[:30]!r}... is too long a name")
    return name


def store(files: Iterable[FileStorage], folder: Path) -> list[Path]:
    """Save uploaded files and folders. One whose name is taken by other content gets a number."""
    with ec.explained(folder, "written"), ec.scratch_folder(folder) as scratch:
        names: dict[str, None] = {}
        for file in filter(None, files):
            parts = str(file.filename).split("/")
            # A folder from a Mac or a network drive brings hidden files along.
            if not any(part.startswith(".") for part in parts[1:]):
                with ec.writing(scratch.joinpath(*map(checked_name, parts))) as target:
                    file.save(target)
                names[parts[0]] = None
        if not names:
            raise ec.InputError("Choose a file first.")
        return [_moved(scratch / name, folder) for name in names]


def _moved(source: Path, folder: Path) -> Path:
    stem = PurePosixPath(source.name.removesuffix(".gz")).stem
    numbered = (f"{stem} ({number}){source.name[len(stem) :]}" for number in count(2))
    target = folder / source.name
    while target.exists() or target.is_symlink():
        if not target.is_symlink() and ec.sha256_of(target) == ec.sha256_of(source):
            return target
        target = folder / next(numbered)
    if source.is_dir():
        source.rename(target)
    else:
        with ec.writing(target) as scratch:
            source.rename(scratch)
    return target
