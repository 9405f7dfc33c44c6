"""The range of masses that each scan of a run covered."""

import numpy as np

from evidence_core import Array, InputError

MAX_MASS = 30_000
# A method changes its scan range a few times at most, and keeps each range for many scans.
MOST_SEGMENTS = LEAST_SEGMENT_SCANS = 10
# Scans of several kinds take turns in a cycle up to this long. Noise repeats no pattern so often.
LONGEST_CYCLE, LEAST_CYCLES = 8, 30
# Neighbouring scans of one kind seldom differ by this factor in their number of points.
JUMP = 3


def scan_ranges(stated: Array | None, counts: Array, recorded: tuple[float, float]) -> Array:
    """(scans, 2) whole masses: as the file states them, or else the extremes that it recorded.

    Scans of several kinds that take turns are refused, as the ions they share would count twice.
    """
    rises, falls = counts[1:] >= JUMP * counts[:-1], counts[:-1] >= JUMP * counts[1:]
    _require_one_kind(rises.astype(np.int8) - falls, whole_run=False)
    if stated is not None:
        low, high = stated.T
        known = (low > 0) & (low <= high) & (high <= MAX_MASS)  # Files hold 0 and other stand-ins.
        if known.any() and (known | (counts == 0)).all():
            # An empty scan may state nothing, and takes the range of the scan before it.
            last_known = np.maximum.accumulate(np.arange(len(known)) * known).clip(known.argmax())
            return np.rint(_of_the_method(stated.take(last_known, axis=0))).astype(np.int64)
    return np.broadcast_to([round(mass) for mass in recorded], (len(counts), 2))


def _of_the_method(stated: Array) -> Array:
    """Many exporters state each scan's own extreme peaks, and not the range of the method."""
    steps = np.sign(np.diff(stated, axis=0))
    for limit in steps.T:
        _require_one_kind(limit, whole_run=True)
    changes = np.flatnonzero(steps.any(axis=1)) + 1
    lengths = np.diff(changes, prepend=0, append=len(stated))
    many = len(changes) >= min(MOST_SEGMENTS, len(stated) / 10)
    if many and np.median(lengths) < LEAST_SEGMENT_SCANS:
        return np.broadcast_to([stated.min(), stated.max()], stated.shape)
    return stated


def _require_one_kind(steps: Array, whole_run: bool) -> None:
    """Refuse steps (-1, 0 or 1 between scans) that keep to a cycle, or do so for a whole run."""
    moves = np.count_nonzero(steps)
    for period in range(2, LONGEST_CYCLE + 1):
        needed = LEAST_CYCLES * period
        if whole_run:
            needed = min(needed, max(len(steps) - period, period + 1))
        if moves * period < needed:
            continue
        breaks = np.flatnonzero(np.r_[True, steps[period:] != steps[:-period], True])
        for start in breaks[:-1][np.diff(breaks) > needed]:
            if np.ptp(steps[start : start + period]) == 2:
                raise InputError(
                    f"from scan {start + 1}, scans of different mass ranges alternate (two scan"
                    " ranges, or a full scan and selected-ion monitoring), so the ions that they"
                    " share would count twice; export one full-scan signal alone"
                )
