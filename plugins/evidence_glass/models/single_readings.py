"""How an audit moves the single measurements of a sample, so that they are tested again.

Moving each of n measurements by sigma is the same as moving their mean by sigma / sqrt(n), and
each about that mean. The input's own factor does the first, and the quantity `<side>_errors` the
second. It is zero in the case itself, where the means and standard deviations say all.
"""

from collections.abc import Sequence

import numpy as np

import evidence_core as ec
from evidence_core import FloatArray

#: With more on a side, only the means move.
MAX_MOVED = 200
COUNTS = {"control": "m", "recovered": "n"}
ERRORS = {
    f"{side}_errors": ec.Quantity(
        f"errors of the single {side} measurements about their mean", depends_on=()
    )
    for side in COUNTS
}


def listed_in(q: ec.Quantities, name: str) -> FloatArray:
    """A quantity that is a number or a list, as a list. Cases that share it get one row."""
    values = q.compact(name)
    return values[:, None] if values.ndim == 1 else values


def mean_error(side: str, q: ec.Quantities, sigma: float | FloatArray) -> ec.Normal:
    """Each mean's standard error, which readings that happen to agree do not shrink."""
    spread = np.fmax(listed_in(q, f"{side}_sd"), np.reshape(sigma, (-1, 1)))
    return ec.Normal(spread / np.sqrt(np.maximum(listed_in(q, COUNTS[side]), 1)))


def moved_readings(q: ec.Quantities, side: str, samples: Sequence[FloatArray]) -> FloatArray:
    """The measurements of all the case's samples in a row, as each case of the batch has them."""
    member = _membership(samples)
    means = listed_in(q, f"{side}_mean")
    readings: FloatArray = means @ member.T + _residuals(q, side, samples, member)
    return readings


def moved_sds(q: ec.Quantities, side: str, samples: Sequence[FloatArray]) -> FloatArray:
    """Each sample's standard deviation, of shape (rows, samples)."""
    sds = listed_in(q, f"{side}_sd")
    if f"{side}_errors" not in q or not listed_in(q, f"{side}_errors").any():
        return sds
    member = _membership(samples)
    counts = member.sum(axis=0)
    moved = np.sqrt(_residuals(q, side, samples, member) ** 2 @ member / (counts - 1))
    # A simulated case with another number of measurements keeps its own.
    return np.where((listed_in(q, COUNTS[side]) == counts) & (counts > 1), moved, sds)


def _residuals(
    q: ec.Quantities, side: str, samples: Sequence[FloatArray], member: FloatArray
) -> FloatArray:
    """The case's residuals, scaled to each row's standard deviation, and then moved."""
    own = np.concatenate([sample - sample.mean() for sample in samples])
    spreads = np.array([sample.std(ddof=1) if np.ptp(sample) else np.inf for sample in samples])
    residuals: FloatArray = own * (np.nan_to_num(listed_in(q, f"{side}_sd") / spreads) @ member.T)
    if f"{side}_errors" in q:
        errors = listed_in(q, f"{side}_errors")
        residuals = residuals + errors - (errors @ member / member.sum(axis=0)) @ member.T
    return np.asarray(residuals)


def _membership(samples: Sequence[FloatArray]) -> FloatArray:
    """A row for each measurement, with a 1 in the column of its sample."""
    return np.repeat(np.eye(len(samples)), [len(sample) for sample in samples], axis=0)
