"""Which files a command may read and replace, and what an interrupt does to it."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any

import attrs

from evidence_core.errors import InputError

PathLike = str | os.PathLike[str]


@attrs.define
class Task:
    """What one command or function has read, what it means to replace, and what stopped it."""

    inputs: set[Path] = attrs.Factory(set)
    to_replace: set[Path] = attrs.Factory(set)
    stop: BaseException | None = None
    publishing: bool = False

    def on_signal(self, handler: Callable[..., Any], number: int, frame: FrameType | None) -> None:
        try:
            handler(number, frame)
        except BaseException as stop:
            self.stop = stop
            if not self.publishing:
                raise

    def raise_if_stopped(self) -> None:
        if self.stop:
            raise self.stop from None


_task: ContextVar[Task | None] = ContextVar("task", default=None)
_permitted: ContextVar[Mapping[str, list[Path]] | None] = ContextVar("permitted", default=None)


@contextmanager
def confined_to(folder: PathLike, readable: Iterable[PathLike] = ()) -> Iterator[None]:
    """Inside this block, users' files are written only beneath `folder`, and read only there or
    beneath the `readable` folders. A link counts as the place that it leads to."""
    own = _spellings(folder)
    others = [place for each in readable for place in _spellings(each)]
    token = _permitted.set({"written": own, "read": own + others})
    try:
        yield
    finally:
        _permitted.reset(token)


def _spellings(path: PathLike) -> list[Path]:
    return [Path(spell(path)) for spell in (os.path.abspath, os.path.realpath)]


def require_permitted(path: PathLike, action: str = "read") -> None:
    """Refuse a path that `confined_to` rules out, whether or not anything is there."""
    if (permitted := _permitted.get()) is None:
        return
    # As it is typed first, since Windows would go to the network to follow \\host\share.
    for spell in (os.path.abspath, os.path.realpath):
        if not any(map(Path(spell(path)).is_relative_to, permitted[action])):
            raise InputError(f"{path}: lies outside the folders whose files may be {action} here")
    # An instrument's run can be a folder, whose files are opened by another's library.
    for entry in Path(path).rglob("*") if action == "read" and Path(path).is_dir() else ():
        if not any(map(Path(os.path.realpath(entry)).is_relative_to, permitted[action])):
            raise InputError(f"{entry}: leads outside the folders whose files may be read here")


@contextmanager
def protecting_files() -> Iterator[None]:
    """Inside this block no file that is read is replaced, and none at all after an interrupt.

    Every command runs inside one. Decorate with it a function that both reads and writes files.
    """
    with joined_task():
        yield


@contextmanager
def joined_task() -> Iterator[Task]:
    with ExitStack() as stack:
        if (task := _task.get()) is None:
            task = Task()
            stack.callback(_task.reset, _task.set(task))
            # A library's bare `except` can swallow the exception that a signal raises.
            for number in (signal.SIGINT, signal.SIGTERM):
                handler = signal.getsignal(number)
                if callable(handler) and threading.current_thread() is threading.main_thread():
                    stack.callback(signal.signal, number, handler)
                    signal.signal(number, partial(task.on_signal, handler))
        try:
            yield task
        except Exception:
            task.raise_if_stopped()
            raise


@contextmanager
def explained(path: PathLike, action: str = "read") -> Iterator[None]:
    """Turn the operating system's refusal into a message that names the file.

    Whatever opens a user's file does so inside this block, which also marks it as an input.
    """
    try:
        if action == "read":
            mark_as_input(path)
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be {action}: {error.strerror or error}") from None


def mark_as_input(path: PathLike) -> None:
    """Keep the running command or function from replacing this file. Call it before reading."""
    require_permitted(path)
    if task := _task.get():
        task.inputs.add(Path(path).absolute())
        for output in task.to_replace:
            require_distinct(output, Path(path))


def require_distinct(output: Path, source: Path) -> None:
    try:
        # Some network drives give every file the number 0.
        same = output.samefile(source) and (
            output.stat().st_ino or output.resolve() == source.resolve()
        )
    except OSError:
        return
    if same:
        raise InputError(
            f"{output}: is also an input, and is never replaced; give the output another name"
        )
