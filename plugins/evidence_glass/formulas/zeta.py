"""The zeta distribution p(j) = j^-s / zeta(s), which smooths the counts of a clothing survey."""

from bisect import bisect

import numpy as np

from evidence_core import FloatArray

_SHAPES, _STEPS_PER_UNIT = (1.001, 60.0), 2**44


def zeta_log_probability(j: FloatArray, shape: FloatArray) -> FloatArray:
    from scipy.special import zeta

    log_probability: FloatArray = -shape * np.log(j) - np.log(zeta(shape))
    return log_probability


def zeta_log_tail(j: int, shape: FloatArray) -> FloatArray:
    """Log probability of j or more."""
    from scipy.special import zeta

    log_tail: FloatArray = np.log(zeta(shape, j) / zeta(shape))
    return log_tail


def fit_zeta(j: FloatArray, counts: FloatArray) -> tuple[float, float]:
    """The maximum-likelihood shape and its standard error. Some j above 1 must have been seen.

    The likelihood peaks where the distribution's mean of log j equals the survey's.
    """
    observed = np.average(np.log(j), weights=counts)
    # Bisection, since importing scipy.optimize would take longer than all the rest of a case.
    steps = range(*(int(end * _STEPS_PER_UNIT) for end in _SHAPES))
    at = bisect(steps, -observed, key=lambda step: -_moments_of_log(step / _STEPS_PER_UNIT)[0])
    shape = (steps.start + at) / _STEPS_PER_UNIT
    return shape, float((counts.sum() * _moments_of_log(shape)[1]) ** -0.5)


def _moments_of_log(shape: float) -> tuple[float, float]:
    """Mean and variance of log j: the first two derivatives of log zeta, by central differences."""
    from scipy.special import zetac

    step = 1e-4 * min(shape - 1, 1)
    below, at, above = np.log1p(zetac([shape - step, shape, shape + step]))
    return float((below - above) / (2 * step)), float((below - 2 * at + above) / step**2)
