"""Writing files whole or not at all."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from evidence_core.errors import InputError
from evidence_core.files.access import (
    PathLike,
    Task,
    explained,
    joined_task,
    require_distinct,
    require_permitted,
)


def require_free(path: PathLike, force: bool) -> None:
    """Refuse an output file that could not or must not be written. Call it before long work."""
    path = Path(path)
    require_permitted(path, "written")
    with explained(path, "written"), joined_task() as task:
        if not os.path.lexists(path):
            return
        if path.exists() and not path.is_file():
            kind = "a folder" if path.is_dir() else "a device or a pipe"
            raise InputError(f"{path}: is {kind}; name a file")
        for source in task.inputs:
            require_distinct(path, source)
        if not force:
            raise _exists_already(path)
        try:
            # This changes nothing, but fails on Windows while the file is open or mapped.
            path.replace(path)
        except PermissionError:
            raise InputError(
                f"{path}: cannot be replaced, as it is in use or protected; close whatever has it "
                "open or loaded, or give the output another name"
            ) from None
        task.to_replace.add(path)


@contextmanager
def writing(path: PathLike, force: bool = False) -> Iterator[Path]:
    """A scratch path to write to, which takes the place of `path` only on success."""
    path = Path(path)
    with explained(path, "written"), joined_task() as task:
        require_free(path, force)
        with scratch_folder(path.parent) as folder:
            yield folder / path.name
            _publish({path: folder / path.name}, force, task)


@contextmanager
def writing_folder(path: PathLike, force: bool = False) -> Iterator[Path]:
    """A scratch folder to fill, whose files move into `path` only on success.

    Files already in `path` stay, and are replaced only when forced.
    """
    path = Path(path)
    parent = path if path.exists() else path.parent
    with explained(path, "written"), joined_task() as task, scratch_folder(parent) as new:
        yield new
        files = sorted(file for file in new.rglob("*") if file.is_file())
        _publish({path / file.relative_to(new): file for file in files}, force, task)


def write_file(path: PathLike, content: bytes | str, force: bool = False) -> None:
    """Write a file whole or not at all. Text is saved as UTF-8."""
    with writing(path, force) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder in `parent`, which is cleared away after the block."""
    # Beside the target, since a rename is atomic only within one file system.
    folder = parent / f".evidence-scratch-{os.urandom(6).hex()}"
    require_permitted(folder, "written")
    try:
        folder.mkdir(parents=True)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _publish(scratch_of: Mapping[Path, Path], force: bool, task: Task) -> None:
    """Move finished files to their names. An interrupt comes before all of them, or after."""
    for target, scratch in scratch_of.items():
        require_free(target, force)
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
    with ExitStack() as stack:
        stack.callback(setattr, task, "publishing", False)
        task.publishing = True
        task.raise_if_stopped()
        undo = stack.enter_context(ExitStack())
        for target in scratch_of:
            target.parent.mkdir(parents=True, exist_ok=True)
            if not force:
                _claim(target)
                undo.callback(target.unlink)
        for target, scratch in scratch_of.items():
            scratch.replace(target)
            task.to_replace.discard(target)
        undo.pop_all()
    task.raise_if_stopped()


def _claim(target: Path) -> None:
    """Of several processes that create one name in this way, exactly one succeeds."""
    try:
        target.touch(exist_ok=False)
    except FileExistsError:
        raise _exists_already(target) from None


def _exists_already(path: Path) -> InputError:
    return InputError(f"{path}: exists already; use --force to replace it")
