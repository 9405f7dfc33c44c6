"""A process that helps `map_on_cores`, and the pickles that pass through its pipes.

It serves one request after another: to rehearse something, to load some work with a first item, or
to do an item. For an item it sends pairs of progress, and then its result. It sends no bytes if it
failed, or if its code is not the caller's, as where the caller has replaced a function.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context, ContextVar, copy_context
from functools import lru_cache
from importlib import import_module
from typing import IO, Any, ClassVar

from evidence_core.loaded_code import agree, changed_since, definitions
from evidence_core.tuning import one_blas_thread, tune_process

Process = subprocess.Popen[bytes]

_SECONDS_BETWEEN_REPORTS = 0.1
_SECONDS_BEFORE_STANDING_BY = 0.05
# Bytes that must be free for each helper. An audit of ten million draws takes about this many.
_LEAST_MEMORY = 2**30
# Their context variables hold the rules about files, the text encoding and the wording.
_MODULES_WITH_SETTINGS = (
    "evidence_core.files.access",
    "evidence_core.files.reading",
    "evidence_core.document.wording",
    "evidence_core.cores",
)


def started_helper(number: int, running: Process | None = None) -> Process | None:
    """The `running` helper or a new one; or none, if it lacks memory or would load other code."""
    import psutil

    needed = number * max(psutil.Process().memory_info().rss, _LEAST_MEMORY)
    if psutil.virtual_memory().available < needed or changed_since(psutil.Process().create_time()):
        end(running)
        return None
    return running or launch()


def launch(*modules: str) -> Process | None:
    """A process that loads these modules, and then waits for requests."""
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


def end(process: Process | None) -> None:
    if process:
        with suppress(OSError), process:
            process.kill()


class Spare:
    """Holds the first helper before, between and after the calls of `map_on_cores` in a block."""

    current: ClassVar[ContextVar["Spare | None"]] = ContextVar("spare", default=None)

    def __init__(self, process: Process | None = None) -> None:
        self.process = process
        self._timer: threading.Timer | None = None

    def rehearse(self, rehearsal: Callable[[], object]) -> None:
        """The helper calls this meanwhile. If none runs yet, one starts after a short wait."""
        self.process = self.take()
        request = "rehearse", pickled(current_settings()), pickled(rehearsal)
        wait = 0 if self.process else _SECONDS_BEFORE_STANDING_BY
        self._timer = threading.Timer(wait, self._start, [request])
        self._timer.start()

    def _start(self, request: object) -> None:
        self.process = started_helper(1, self.process)
        if self.process:
            with suppress(OSError):
                send(self.process.stdin, request)

    def take(self) -> Process | None:
        if self._timer:
            self._timer.cancel()
            self._timer.join()
        process, self.process = self.process, None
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


def send(pipe: IO[bytes] | None, message: object) -> None:
    assert pipe
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def received(pipe: IO[bytes] | None) -> Any:
    assert pipe
    return pickle.load(pipe)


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
    loaded, reported = lru_cache(1)(pickle.loads), 0.0

    def advance(done: int, total: int) -> None:
        nonlocal reported
        if time.monotonic() > reported + _SECONDS_BETWEEN_REPORTS:
            reported = time.monotonic()
            send(replies, (done, total))

    while True:
        match received(requests):
            case "rehearse", settings, rehearsal:
                with suppress(Exception):
                    context = _context_with(settings)
                    context.run(context.run(pickle.loads, rehearsal))
            case "load", code, settings, pickled_work, first:
                context = _context_with(settings)
                work = context.run(pickle.loads, pickled_work)
                loaded.cache_clear()
                with suppress(Exception):
                    context.run(loaded, first)
                send(replies, "ready")
            case "do", item:
                reply = b""
                with suppress(Exception), warnings.catch_warnings(record=True) as warned:
                    result = context.run(work, context.run(loaded, item), advance)
                    # The caller must meet for itself a warning, an error, or a file new to it.
                    troubled = warned or isinstance(result, Exception)
                    if (
                        not troubled
                        and context.run(current_settings) == pickle.loads(settings)
                        and agree(code, definitions())
                    ):
                        reply = pickled((result,))
                send(replies, reply)
                context = _context_with(settings)
                loaded.cache_clear()


def _context_with(settings: bytes) -> Context:
    """A new one, since what an earlier call set must not outlast it."""
    context = copy_context()
    for (module_name, name), value in pickle.loads(settings).items():
        context.run(getattr(import_module(module_name), name).set, value)
    return context
