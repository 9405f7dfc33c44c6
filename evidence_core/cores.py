"""Sharing long work among the machine's cores.

Audits and figures hold Python's lock, so threads do not speed them up, and a fork can hang once
polars or BLAS has started threads. Helpers are therefore fresh processes. This process takes the
items from the front, as a plain loop would, and they take them from the back. Whatever a helper
cannot do cleanly is left to this process, which alone raises errors and calls `advance`.
"""

import pickle
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import lru_cache, partial
from typing import Generic, TypeVar

from evidence_core.helper_process import (
    Process,
    Spare,
    current_settings,
    end,
    launch,
    pickled,
    received,
    send,
    started_helper,
)
from evidence_core.loaded_code import definitions
from evidence_core.progress import Advance
from evidence_core.tuning import one_blas_thread, usable_cores

Item = TypeVar("Item")
Value = TypeVar("Value")

MOST_PROCESSES = 8
#: A helper takes about this many seconds to start, so one is started for each that remain.
WORTHWHILE_SECONDS = 0.6
STEPS_PER_ITEM = 100
_PAUSE = 0.02

# How many processes the work inside an item may use in turn.
_allowed: ContextVar[int] = ContextVar("allowed", default=MOST_PROCESSES)


def map_on_cores(
    work: Callable[[Item, Advance], Value],
    items: Iterable[Item],
    *,
    jobs: int | None = None,
    advance: Advance | None = None,
    steps: Sequence[int] | None = None,
) -> list[Value]:
    """`[work(item, advance) for item in items]`, on up to `jobs` cores once it proves long.

    `work` may report its own item's progress, which `advance` gets as part of one total. `steps`
    gives each item's part of that total, where they are unequal. `work` must change nothing outside
    itself. Other processes help only where it, the item and its result can be pickled, and results
    and errors are the same without them. Until it returns, this process's BLAS has one thread.
    """
    items = list(items)
    run = _Run(work, items, steps or [STEPS_PER_ITEM] * len(items), advance)
    allowed = _processes(jobs)
    token = _allowed.set(1 if len(items) > 1 else allowed)
    try:
        with one_blas_thread():
            return run.results(helpers=min(allowed, len(items)) - 1)
    except _Cancelled as cancelled:
        owner, reason = cancelled.args
        if owner is not run:
            raise
    finally:
        _allowed.reset(token)
        run.stop()
    raise reason


@contextmanager
def helper_standing_by(rehearsal: Callable[[], object], jobs: int | None) -> Iterator[None]:
    """For work that is known to be long, but that `map_on_cores` gets only after a slow start.

    If this process has not come that far in a moment, a helper makes the same start beside it.
    """
    with _spare_kept(jobs) as spare:
        if spare:
            spare.rehearse(rehearsal)
        yield


def head_start(jobs: int | None) -> AbstractContextManager[object]:
    """For a command that audits: one helper loads while it does, and serves it to its end."""
    return _spare_kept(jobs, "evidence_core.record.making", "polars")


@contextmanager
def _spare_kept(jobs: int | None, *modules: str) -> Iterator[Spare | None]:
    """The enclosing block's spare, or this block's own. With `modules` it starts at once."""
    if _processes(jobs) == 1:
        yield None
    elif spare := Spare.current.get():
        yield spare
    else:
        token = Spare.current.set(spare := Spare(launch(*modules) if modules else None))
        try:
            yield spare
        finally:
            Spare.current.reset(token)
            end(spare.take())


def _processes(jobs: int | None) -> int:
    return max(min(jobs or usable_cores(), _allowed.get()), 1)


class _Cancelled(BaseException):
    """Carries what `advance` raised past the code that would reword or swallow it."""


class _Run(Generic[Item, Value]):
    def __init__(
        self,
        work: Callable[[Item, Advance], Value],
        items: Sequence[Item],
        steps: Sequence[int],
        advance: Advance | None,
    ) -> None:
        self.work, self.items, self.steps, self.advance = work, items, steps, advance
        self.started = self.reported = time.monotonic()
        self.done = [0] * len(items)
        # Items from `front` up to `back` are free. `helped` holds (result,), or () for a failure.
        self.front, self.back = 0, len(items)
        self.helped: dict[int, tuple[Value, ...]] = {}
        self.changed = threading.Condition()
        self.threads: list[threading.Thread] = []
        self.busy: set[Process] = set()

    def results(self, helpers: int) -> list[Value]:
        if helpers > 0 and (settings := pickled(current_settings())):
            for number in range(1, helpers + 1):
                task = partial(copy_context().run, self._help, number, settings)
                (thread := threading.Thread(target=task, daemon=True)).start()
                self.threads.append(thread)
        results = []
        for index, item in enumerate(self.items):
            helped = self._from_helper(index)
            results.append(helped[0] if helped else self.work(item, partial(self._own, index)))
            self.done[index] = self.steps[index]
            self._report()
        return results

    def stop(self) -> None:
        with self.changed:
            self.front = self.back
            self.changed.notify_all()
            while self.busy:
                self.busy.pop().kill()
        for thread in self.threads:
            thread.join()

    def _from_helper(self, index: int) -> tuple[Value, ...]:
        while True:
            with self.changed:
                if index < self.back:
                    self.front = index + 1
                    return ()
                if self.changed.wait_for(lambda: index in self.helped, 5 * _PAUSE):
                    return self.helped.pop(index)
            self._report()

    def _note(self, index: int, done: int, total: int) -> None:
        steps = min(self.steps[index] * done // max(total, 1), self.steps[index] - 1)
        self.done[index] = max(self.done[index], steps)

    def _own(self, index: int, done: int, total: int) -> None:
        before = self.done[index]
        self._note(index, done, total)
        if self.done[index] > before or time.monotonic() > self.reported + _PAUSE:
            self._report()

    def _report(self) -> None:
        self.reported = time.monotonic()
        try:
            if self.advance:
                self.advance(sum(self.done), sum(self.steps))
        except Exception as reason:
            raise _Cancelled(self, reason) from None

    def _seconds_left(self) -> float:
        """For the free items, at this process's pace. Its first moments go to imports."""
        if (elapsed := time.monotonic() - self.started) < 5 * _PAUSE:
            return 0.0
        done = sum(self.done[: self.front]) or self.steps[0]
        return elapsed / done * sum(self.steps[self.front : self.back])

    def _help(self, number: int, settings: bytes) -> None:
        """Start a helper when it is worth it, and feed it. Its failure only loses time."""
        spare = Spare.current.get() if number == 1 else None
        process = spare.take() if spare else None
        with self.changed:
            least = 0 if process else number * WORTHWHILE_SECONDS
            while self.front < self.back and self._seconds_left() < least:
                self.changed.wait(_PAUSE)
            work = pickled(self.work) if self.front < self.back else b""
        with suppress(Exception):
            if work and (process := started_helper(number, process)):
                self._feed(process, settings, work)
            if spare:
                spare.process, process = process, None
        end(process)

    def _feed(self, process: Process, settings: bytes, work: bytes) -> None:
        """Returns with the helper idle, and raises an error if `stop` has had to end it."""
        item_at = lru_cache(1)(lambda index: pickled(self.items[index]))
        with self.changed:
            if self.front == self.back:
                return
            self.busy.add(process)
            first = item_at(self.back - 1)
        # It takes an item only once it has loaded one, so that nobody waits for its imports.
        send(process.stdin, ("load", definitions(), settings, work, first))
        received(process.stdout)
        with self.changed:
            self.busy.remove(process)
        while (index := self._last_free(process)) is not None:
            self._delegate(index, item_at(index), process)

    def _last_free(self, process: Process) -> int | None:
        with self.changed:
            if self.front == self.back:
                return None
            self.busy.add(process)
            self.back -= 1
            return self.back

    def _delegate(self, index: int, item: bytes, process: Process) -> None:
        result = ()
        try:
            send(process.stdin, ("do", item))
            while isinstance(reply := received(process.stdout), tuple):
                self._note(index, *reply)
            result = pickle.loads(reply) if reply else ()
        finally:
            with self.changed:
                self.busy.discard(process)
                if result:
                    self.done[index] = self.steps[index]
                self.helped[index] = result
                self.changed.notify_all()
