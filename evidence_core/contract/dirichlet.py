"""The maximum-likelihood Dirichlet distribution of several members' probabilities over classes."""

import numpy as np

from evidence_core.arrays import FloatArray

# Rounding makes the last digits of a probability near 1 meaningless; 0 is treated alike.
SMALLEST_PROBABILITY = 1e-12
# Half of one vote among 500.
LARGEST_STAND_IN_FOR_ZERO = 1e-3
# Members that agree exactly have no finite fit. Past this, the shapes' sum is held here.
MAX_CONCENTRATION = 1e9

_MAX_NEWTON_STEPS = 100
_LAST_STEP = 1e-5  # Newton's next step would be about its square.


def inside_simplex(votes: FloatArray) -> FloatArray:
    """Move exact zeros, which have no likelihood, just inside. `votes` is (..., members, classes).

    A zero says only "below what this member can resolve", so it is treated like a reading under a
    detection limit: it becomes half of the smallest other vote for that class on that sample.
    The member's other votes shrink to make room.
    """
    smallest = votes.min(axis=-2, keepdims=True, where=votes > 0, initial=np.inf)
    half = np.where(np.isfinite(smallest), smallest / 2, 0.0)
    stand_ins = np.where(votes == 0, half.clip(max=LARGEST_STAND_IN_FOR_ZERO), 0.0)
    moved = stand_ins + votes * (1 - stand_ins.sum(axis=-1, keepdims=True))
    moved = moved.clip(min=SMALLEST_PROBABILITY)
    return np.asarray(moved / moved.sum(axis=-1, keepdims=True))


def fit_dirichlet(votes: FloatArray) -> FloatArray:
    """Shapes (samples, classes) from votes (samples, members, classes) that sum to 1 a member."""
    inside = inside_simplex(votes)
    mean_log = np.log(inside).mean(axis=1)
    # The geometric means sum to 1 only where all members agree. Their shortfall gives the
    # closed-form start, from digamma(x) ~ log(x - 1/2).
    geometric = np.exp(mean_log)
    shortfall = 1 - geometric.sum(axis=1, keepdims=True)
    rows = np.flatnonzero(shortfall * MAX_CONCENTRATION > 1e-3)
    fitted = _newton(0.5 + geometric[rows] / (2 * shortfall[rows]), mean_log[rows])
    shapes: FloatArray = inside.mean(axis=1) * MAX_CONCENTRATION
    finite = fitted.sum(axis=1) < MAX_CONCENTRATION
    shapes[rows[finite]] = fitted[finite]
    return shapes


def _newton(shapes: FloatArray, mean_log: FloatArray) -> FloatArray:
    """Each row stops by itself, so its answer never depends on its batch."""
    from scipy.special import digamma, zeta

    moving = np.arange(len(shapes))
    for _ in range(_MAX_NEWTON_STEPS):
        if not moving.size:
            break
        alpha = shapes[moving]
        total = alpha.sum(axis=1, keepdims=True)
        gradient = mean_log[moving] - digamma(alpha) + digamma(total)
        # The information matrix is a diagonal less a constant, and so is quickly inverted.
        inverse = 1 / zeta(2, alpha)
        shared = (gradient * inverse).sum(axis=1, keepdims=True)
        shared /= 1 / zeta(2, total) - inverse.sum(axis=1, keepdims=True)
        step = (gradient + shared) * inverse
        # Steps are taken in 1/shape going down, which cannot overshoot past zero.
        shapes[moving] = np.where(step > 0, alpha + step, alpha**2 / (alpha + np.abs(step)))
        moving = moving[(np.abs(step) / alpha).max(axis=1) > _LAST_STEP]
    return shapes
