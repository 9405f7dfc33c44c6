"""One measure of progress for work that has several stages."""

from evidence_core import Advance

#: About this share of the time of a report goes to its audits.
AUDITING = 0.6
_STEPS = 1000


def stage(advance: Advance | None, start: float, end: float) -> Advance:
    """What reports a stage's own progress as the part of the whole from `start` to `end`."""

    def report(done: int, total: int) -> None:
        if advance:
            advance(round(_STEPS * (start + (end - start) * done / max(total, 1))), _STEPS)

    return report
