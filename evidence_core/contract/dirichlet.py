"""The maximum-likelihood Dirichlet distribution of several members' probabilities over classes."""

from collections.abc import Sequence

import numpy as np

from evidence_core.arrays import FloatArray

# Rounding makes the last digits of a probability near 1 meaningless; 0 is treated alike.
SMALLEST_PROBABILITY = 1e-12
# Half of one vote among 500.
LARGEST_STAND_IN_FOR_ZERO = 1e-3
# Members that agree exactly have no finite fit. Past this, the shapes' sum is held here.
MAX_CONCENTRATION = 1e9

_MAX_NEWTON_STEPS = 100
_VOTES_AT_ONCE = 16_000  # A block's temporary arrays stay in the processor's cache.
_LAST_STEP = 1e-5  # Newton's next step would be about its square.


def inside_simplex(votes: FloatArray) -> FloatArray:
    """Votes (classes, samples, members) with exact zeros, which have no likelihood, moved inside.

    A zero says only "below what this member can resolve", so it is treated like a reading under a
    detection limit: it becomes half of the smallest other vote for that class on that sample.
    The member's other votes shrink to make room.
    """
    inside = votes.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    rows = np.flatnonzero((votes == 0).any(axis=(0, 2)))
    if not rows.size:
        return inside
    zeros = votes[:, rows] == 0
    smallest = votes[:, rows].min(axis=2, keepdims=True, where=~zeros, initial=np.inf)
    half = np.where(np.isfinite(smallest), smallest / 2, 0.0)
    stand_ins = zeros * half.clip(SMALLEST_PROBABILITY, LARGEST_STAND_IN_FOR_ZERO)
    moved = stand_ins + votes[:, rows] * (1 - stand_ins.sum(axis=0))
    inside[:, rows] = moved.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    return inside


def fit_dirichlet(votes: FloatArray | Sequence[FloatArray]) -> FloatArray:
    """Maximum-likelihood shapes (classes, samples) from votes (classes, samples, members).

    Each member's votes sum to 1. For two classes these are the shapes of a beta distribution.
    """
    samples, members = votes[0].shape
    shapes, mean_log = np.empty((2, len(votes), samples))
    step = max(_VOTES_AT_ONCE // members, 1)
    for block in (slice(start, start + step) for start in range(0, samples, step)):
        inside = inside_simplex(np.stack([each[block] for each in votes]))
        shapes[:, block] = inside.mean(axis=2) * MAX_CONCENTRATION
        mean_log[:, block] = np.log(inside, out=inside).mean(axis=2)
    # The geometric means sum to 1 only where all members agree. Their shortfall gives the
    # closed-form start, from digamma(x) ~ log(x - 1/2).
    geometric = np.exp(mean_log)
    shortfall = 1 - geometric.sum(axis=0)
    rows = np.flatnonzero(shortfall * MAX_CONCENTRATION > 1e-3)
    fitted = _newton(0.5 + geometric[:, rows] / (2 * shortfall[rows]), mean_log[:, rows])
    finite = fitted.sum(axis=0) < MAX_CONCENTRATION
    shapes[:, rows[finite]] = fitted[:, finite]
    return np.asarray(shapes)


def _trigamma(x: FloatArray) -> FloatArray:
    """To seven digits, which is ample for the size of a step. scipy's takes ten times as long."""
    y = 1 / (x + 4)
    z = y * y
    series = y + z / 2 + y * z * (1 / 6 - z * (1 / 30 - z * (1 / 42 - z / 30)))
    return np.asarray(series + sum(1 / (x + k) ** 2 for k in range(4)))


def _newton(shapes: FloatArray, mean_log: FloatArray) -> FloatArray:
    """Each sample stops by itself, so its answer never depends on its batch."""
    from scipy.special import digamma

    moving = np.arange(shapes.shape[1])
    for _ in range(_MAX_NEWTON_STEPS):
        if not moving.size:
            break
        alpha = shapes[:, moving]
        total = alpha.sum(axis=0)
        gradient = mean_log[:, moving] - digamma(alpha) + digamma(total)
        # The information matrix is a diagonal less a constant, and so is quickly inverted.
        inverse = 1 / _trigamma(alpha)
        shared = (gradient * inverse).sum(axis=0) / (1 / _trigamma(total) - inverse.sum(axis=0))
        step = (gradient + shared) * inverse
        # Steps are taken in 1/shape going down, which cannot overshoot past zero.
        shapes[:, moving] = np.where(step > 0, alpha + step, alpha**2 / (alpha + np.abs(step)))
        moving = moving[(np.abs(step) / alpha).max(axis=0) > _LAST_STEP]
    return shapes
