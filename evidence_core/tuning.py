"""Settings of a whole process that suit the project's numerical work."""

import gc
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_lock = threading.Lock()
_limit = ExitStack()
_users = 0


def tune_process() -> None:
    """Suit a process of the project's own to numerical work. It must come before numpy."""
    # The collector would scan freshly imported libraries again and again.
    gc.set_threshold(1_000_000)
    # OpenBLAS's idle threads would spin on the cores that other processes need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    # Once glibc has freed a block this large, it reuses numpy's temporary arrays' memory.
    bytes(30 * 2**20)


def usable_cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A case's matrices are small, and BLAS's threads make them far slower on a busy machine.

    The limit holds for the whole process, until the last thread that asked for it is done.
    """
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()


@cache
def _thread_pools() -> Any:
    # Only the libraries that are loaded are found.
    import numpy  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
