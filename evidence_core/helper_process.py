"""A process that helps `map_on_cores`, and the pickles that pass through its pipes.

It gets something to rehearse, then the work and a first item to load, and answers that it is ready.
For each item after that it sends pairs of progress, and then its result. It sends no bytes if it
failed, or if its code is not the caller's, as where the caller has replaced a function.
"""

import os
import pickle
import sys
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import lru_cache
from importlib import import_module
from typing import IO, TYPE_CHECKING, Any, ClassVar

from evidence_core.loaded_code import agree, changed_since, definitions
from evidence_core.tuning import one_blas_thread, tune_process

if TYPE_CHECKING:
    import subprocess

_SECONDS_BETWEEN_REPORTS = 0.1
_SECONDS_BEFORE_STANDING_BY = 0.05
# Bytes that must be free for each helper. An audit of ten million draws takes about this many.
_LEAST_MEMORY = 2**30
# Their context variables hold the text encoding, the wording and the rules about files.
_MODULES_WITH_SETTINGS = (
    "evidence_core.files",
    "evidence_core.document.wording",
    "evidence_core.cores",
)


def started_helper(
    number: int, rehearsal: tuple[bytes, bytes] | None = None
) -> "subprocess.Popen[bytes] | None":
    import psutil

    needed = number * max(psutil.Process().memory_info().rss, _LEAST_MEMORY)
    if psutil.virtual_memory().available < needed:
        return None
    if changed_since(psutil.Process().create_time()):
        return None
    launched = StandBy.launched.get(None) if number == 1 else None
    if process := launched.pop() if launched else launch():
        assert process.stdin
        with suppress(OSError):
            send(process.stdin, rehearsal)
    return process


def launch(*modules: str) -> "subprocess.Popen[bytes] | None":
    """A process that loads these modules, and then waits for something to rehearse."""
    import subprocess

    # A frozen application's executable is no Python.
    if getattr(sys, "frozen", False) or not sys.executable:
        return None
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    with suppress(OSError):
        return subprocess.Popen(
            # -P keeps the working folder, which may hold a stranger's files, off the path.
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()", *modules],
            env={**os.environ, "PYTHONPATH": path},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    return None


class StandBy:
    """Starts a helper after a short wait, which calls `rehearsal` while there is no work for it."""

    current: ClassVar[ContextVar["StandBy | None"]] = ContextVar("stand_by", default=None)
    #: A process that a command launched before it knew the work. The first helper is made of it.
    launched: ClassVar[ContextVar[list["subprocess.Popen[bytes]"]]] = ContextVar("launched")

    def __init__(self, rehearsal: Callable[[], object]) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        message = pickled(current_settings()), pickled(rehearsal)
        wait = 0 if self.launched.get(None) else _SECONDS_BEFORE_STANDING_BY
        self._timer = threading.Timer(wait, copy_context().run, [self._start, message])
        self._timer.start()

    def _start(self, message: tuple[bytes, bytes]) -> None:
        self._process = started_helper(1, message)

    def take(self) -> "subprocess.Popen[bytes] | None":
        self._timer.cancel()
        self._timer.join()
        process, self._process = self._process, None
        return process


def current_settings() -> dict[tuple[str, str], Any]:
    context = copy_context()
    return {
        (module_name, name): context[variable]
        for module_name in _MODULES_WITH_SETTINGS
        if module_name in sys.modules
        for name, variable in vars(sys.modules[module_name]).items()
        if type(variable) is ContextVar and variable in context
    }


def pickled(value: object) -> bytes:
    """Empty where the value cannot leave this process."""
    with suppress(Exception):
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return b""


def send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def serve() -> None:
    """A helper's life. It ends with its pipes, so it cannot outlive the process that it helps."""
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    tune_process()
    for module in sys.argv[1:]:
        import_module(module)
    with one_blas_thread():
        _answer(requests, replies)


def _answer(requests: IO[bytes], replies: IO[bytes]) -> None:
    if rehearsal := pickle.load(requests):
        with suppress(Exception):
            _applied(rehearsal[0])
            pickle.loads(rehearsal[1])()
    code, settings, pickled_work, first = pickle.load(requests)
    loaded, reported = lru_cache(1)(pickle.loads), 0.0

    def advance(done: int, total: int) -> None:
        nonlocal reported
        if time.monotonic() > reported + _SECONDS_BETWEEN_REPORTS:
            reported = time.monotonic()
            send(replies, (done, total))

    own = _applied(settings)
    work = pickle.loads(pickled_work)
    with suppress(Exception):
        loaded(first)
    send(replies, "ready")
    while True:
        item, reply = pickle.load(requests), b""
        with suppress(Exception), warnings.catch_warnings(record=True) as warned:
            result = work(loaded(item), advance)
            # The caller must meet for itself a warning, an error, or a file that it has not read.
            troubled = warned or isinstance(result, Exception) or own != pickle.loads(settings)
            if not troubled and agree(code, definitions()):
                reply = pickled((result,))
        send(replies, reply)
        own = _applied(settings)
        loaded.cache_clear()


def _applied(pickled_settings: bytes) -> object:
    settings = pickle.loads(pickled_settings)
    for (module_name, name), value in settings.items():
        getattr(import_module(module_name), name).set(value)
    return settings
