"""How long work reports its progress, and how it is cancelled."""

from collections.abc import Callable

#: Takes the steps done and their total. An exception that it raises cancels the work.
Advance = Callable[[int, int], None]

_STEPS = 1000


def stage(advance: Advance | None, start: float = 0, end: float = 1) -> Advance:
    """What reports a stage's own progress as the part of the whole from `start` to `end`."""

    def report(done: int, total: int) -> None:
        if advance:
            advance(round(_STEPS * (start + (end - start) * done / max(total, 1))), _STEPS)

    return report
