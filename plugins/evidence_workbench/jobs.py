"""Long work, on threads of its own, with progress and a way to cancel it."""

import logging
import secrets
import threading
from collections.abc import Callable
from typing import Any

import attrs

import evidence_core as ec

MAX_RUNNING = 6
MAX_KEPT = 24

#: Gives the values that the job's template shows.
Work = Callable[[ec.Advance], dict[str, Any]]


class Cancelled(BaseException):
    """No `Exception`, so that it is not taken for a fault in a model."""


@attrs.define
class Job:
    """When it has ended, it has a `result` or a `failure`."""

    template: str
    key: str = attrs.Factory(lambda: secrets.token_hex(8))
    done: int = 0
    total: int = 0
    result: dict[str, Any] | None = None
    failure: str | None = None
    cancelled: bool = False
    ended: threading.Event = attrs.Factory(threading.Event)

    def advance(self, done: int, total: int) -> None:
        if self.cancelled:
            raise Cancelled
        self.done, self.total = done, total

    def run(self, work: Work) -> None:
        try:
            self.result = work(self.advance)
        except Cancelled:
            self.failure = "It was cancelled."
        except Exception as error:
            self.failure = failure_in_words(error)
        finally:
            self.ended.set()


@attrs.define
class Jobs:
    """The jobs that are running, and the last few that have ended."""

    _jobs: dict[str, Job] = attrs.Factory(dict)
    _lock: Any = attrs.Factory(threading.Lock)

    def start(self, template: str, work: Work) -> Job:
        with self._lock:
            ended = [key for key, job in self._jobs.items() if job.ended.is_set()]
            if len(self._jobs) - len(ended) >= MAX_RUNNING:
                raise ec.InputError("Too much work is under way. Try again when some has ended.")
            for key in ended[:-MAX_KEPT]:
                del self._jobs[key]
            job = Job(template)
            self._jobs[job.key] = job
        threading.Thread(target=job.run, args=[work], daemon=True).start()
        return job

    def find(self, key: str) -> Job:
        if (job := self._jobs.get(key)) is None:
            raise ec.InputError("This result is no longer kept. Make it again.")
        return job

    def cancel_all(self) -> None:
        """Give each job a moment to clear its files away."""
        for job in (jobs := list(self._jobs.values())):
            job.cancelled = True
        for job in jobs:
            job.ended.wait(2)


def failure_in_words(error: BaseException) -> str:
    """What a user is told. A fault of the software's own is also logged, with its traceback."""
    if isinstance(error, ec.EvidenceError):
        return str(error)
    if isinstance(error, MemoryError):
        return "This computer has too little memory for this input."
    logging.getLogger(__name__).error("the workbench failed", exc_info=error)
    return f"The software failed ({type(error).__name__}). The terminal shows the details."
