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
    mean_log, mean_log_complement = np.log(inside).mean(axis=1), np.log1p(-inside).mean(axis=1)

    # The two geometric means sum to 1 only where all members agree. Their shortfall gives the
    # closed-form start, from digamma(x) ~ log(x - 1/2).
    geometric, geometric_complement = np.exp(mean_log), np.exp(mean_log_complement)
    shortfall = -np.expm1(mean_log_complement) - geometric
    rows = np.flatnonzero(2 * shortfall * MAX_CONCENTRATION > 1e-3)
    fitted_alpha, fitted_beta = _solve_likelihood_equations(
        0.5 + geometric[rows] / (2 * shortfall[rows]),
        0.5 + geometric_complement[rows] / (2 * shortfall[rows]),
        mean_log[rows],
        mean_log_complement[rows],
    )

    alpha, beta = mean * MAX_CONCENTRATION, (1 - mean) * MAX_CONCENTRATION
    finite = fitted_alpha + fitted_beta < MAX_CONCENTRATION
    alpha[rows[finite]], beta[rows[finite]] = fitted_alpha[finite], fitted_beta[finite]
    return alpha, beta


def _solve_likelihood_equations(
    alpha: FloatArray, beta: FloatArray, mean_log: FloatArray, mean_log_complement: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Newton's method. Each row stops by itself, so its answer never depends on its batch."""
    moving = np.arange(len(alpha))
    for _ in range(_MAX_NEWTON_STEPS):
        if not moving.size:
            break
        a, b = alpha[moving], beta[moving]
        step_a, step_b = _newton_step(a, b, mean_log[moving], mean_log_complement[moving])
        # Steps are taken in 1/shape going down, which cannot overshoot past zero.
        alpha[moving] = np.where(step_a > 0, a + step_a, a * a / (a + np.abs(step_a)))
        beta[moving] = np.where(step_b > 0, b + step_b, b * b / (b + np.abs(step_b)))
        unsettled = np.maximum(np.abs(step_a) / a, np.abs(step_b) / b) > _LAST_STEP
        moving = moving[unsettled]
    return alpha, beta


def _newton_step(
    alpha: FloatArray, beta: FloatArray, mean_log: FloatArray, mean_log_complement: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The log likelihood's gradient, times the inverse of its information matrix."""
    digamma_sum, trigamma_sum = digamma(alpha + beta), zeta(2, alpha + beta)
    gradient_a = mean_log - digamma(alpha) + digamma_sum
    gradient_b = mean_log_complement - digamma(beta) + digamma_sum
    information_a, information_b = zeta(2, alpha) - trigamma_sum, zeta(2, beta) - trigamma_sum
    determinant = information_a * information_b - trigamma_sum**2
    return (
        (information_b * gradient_a + trigamma_sum * gradient_b) / determinant,
        (information_a * gradient_b + trigamma_sum * gradient_a) / determinant,
    )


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
