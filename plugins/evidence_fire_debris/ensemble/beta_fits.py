"""Maximum-likelihood beta fits to the members' probabilities, for all samples at once."""

import numpy as np
from scipy.special import betainc, digamma, zeta

from evidence_core import FloatArray

# Rounding makes the last digits of a probability near 1 meaningless; 0 is treated alike.
SMALLEST_PROBABILITY = 1e-12
# Half of one vote in the paper's forests of 500 trees.
LARGEST_STAND_IN_FOR_ZERO = 1e-3
# Members that agree exactly have no finite fit. Past this, alpha + beta is held here.
MAX_CONCENTRATION = 1e9

_MAX_NEWTON_STEPS = 100
_LAST_STEP = 1e-5  # Newton's next step would be about its square.


def inside_unit_interval(probabilities: FloatArray) -> FloatArray:
    """Move exact zeros and ones, which have no beta likelihood, just inside (0, 1).

    A zero says only "below what this member can resolve", so it is treated like a reading under a
    detection limit: it becomes half of the sample's smallest other value. Ones are its mirror.
    """
    inside = np.clip(probabilities, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    rows = np.flatnonzero(((probabilities == 0) | (probabilities == 1)).any(axis=1))
    touching = probabilities[rows]
    moved = np.where(touching == 0, _stand_in_for_zero(touching), inside[rows])
    inside[rows] = np.where(touching == 1, 1 - _stand_in_for_zero(1 - touching), moved)
    return inside


def _stand_in_for_zero(probabilities: FloatArray) -> FloatArray:
    smallest = probabilities.min(axis=1, keepdims=True, where=probabilities > 0, initial=np.inf)
    half = np.where(np.isfinite(smallest), smallest / 2, 0.0)
    stand_in: FloatArray = np.clip(half, SMALLEST_PROBABILITY, LARGEST_STAND_IN_FOR_ZERO)
    return stand_in


def fit_beta(probabilities: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Alpha and beta for each row of a (samples, members) array of probabilities in [0, 1]."""
    inside = inside_unit_interval(probabilities)
    mean = inside.mean(axis=1)
    mean_logs = np.array([np.log(inside).mean(axis=1), np.log1p(-inside).mean(axis=1)])

    # The two geometric means sum to 1 only where all members agree. Their shortfall gives the
    # closed-form start, from digamma(x) ~ log(x - 1/2).
    geometric = np.exp(mean_logs)
    shortfall = -np.expm1(mean_logs[1]) - geometric[0]
    rows = np.flatnonzero(2 * shortfall * MAX_CONCENTRATION > 1e-3)
    start = 0.5 + geometric[:, rows] / (2 * shortfall[rows])
    fitted = _solve_likelihood_equations(start, mean_logs[:, rows])

    shapes = np.array([mean, 1 - mean]) * MAX_CONCENTRATION
    finite = fitted.sum(axis=0) < MAX_CONCENTRATION
    shapes[:, rows[finite]] = fitted[:, finite]
    return shapes[0], shapes[1]


def _solve_likelihood_equations(shapes: FloatArray, mean_logs: FloatArray) -> FloatArray:
    """Newton's method. Each sample stops by itself, so its answer never depends on its batch.

    Both arrays are (2, samples): alpha above beta, and the mean log of p above that of 1 - p.
    """
    moving = np.arange(shapes.shape[1])
    for _ in range(_MAX_NEWTON_STEPS):
        if not moving.size:
            break
        now = shapes[:, moving]
        step = _newton_step(now, mean_logs[:, moving])
        # Steps are taken in 1/shape going down, which cannot overshoot past zero.
        shapes[:, moving] = np.where(step > 0, now + step, now * now / (now + np.abs(step)))
        moving = moving[(np.abs(step) / now).max(axis=0) > _LAST_STEP]
    return shapes


def _newton_step(shapes: FloatArray, mean_logs: FloatArray) -> FloatArray:
    """The log likelihood's gradient, times the inverse of its information matrix."""
    digamma_sum, trigamma_sum = digamma(shapes.sum(axis=0)), zeta(2, shapes.sum(axis=0))
    gradient = mean_logs - digamma(shapes) + digamma_sum
    information = zeta(2, shapes) - trigamma_sum
    determinant = information.prod(axis=0) - trigamma_sum**2
    return np.asarray((information[::-1] * gradient + trigamma_sum * gradient[::-1]) / determinant)


def ks_distance(probabilities: FloatArray, alpha: FloatArray, beta: FloatArray) -> FloatArray:
    """Kolmogorov-Smirnov distance of each row from its fitted beta; 0 where all members agree."""
    ordered = np.sort(inside_unit_interval(probabilities), axis=1)
    members = ordered.shape[1]
    spread = ordered[:, 0] < ordered[:, -1]
    fitted = betainc(alpha[spread, None], beta[spread, None], ordered[spread])
    midway = (np.arange(members) + 0.5) / members
    distance = np.zeros(len(ordered))
    distance[spread] = np.abs(fitted - midway).max(axis=1) + 0.5 / members
    return distance


def ks_critical_distance(members: int) -> float:
    """The distance past which the paper rejects a beta fit, at the 5% level."""
    return float(1.358 / np.sqrt(members))
