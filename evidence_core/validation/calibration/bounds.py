"""Empirical lower and upper bounds (ELUB), after Vergeer et al. (2016), found exactly."""

import math

import numpy as np
from numpy.typing import ArrayLike

from evidence_core.arrays import FloatArray
from evidence_core.validation.labelled_scores import Classes, checked, run_starts

# A coarse pass rules out the thresholds that cannot fail, and with them most of the LRs.
COARSE_POINTS = 256


def _error_rates(log10_lrs: Classes, thresholds: FloatArray) -> tuple[FloatArray, FloatArray]:
    """miss(t) and false(t), each with one misleading LR added."""
    positives, negatives = log10_lrs.positives, log10_lrs.negatives
    missed = np.searchsorted(positives, thresholds, side="right")
    false = negatives.size - np.searchsorted(negatives, thresholds, side="right")
    return (missed + 1) / (positives.size + 1), (false + 1) / (negatives.size + 1)


def _worst_excess(log10_lrs: Classes, thresholds: FloatArray) -> FloatArray:
    """The most that miss + t false - min(1, t) can be between each threshold and the next."""
    miss, false = _error_rates(log10_lrs, thresholds)
    t = 10**thresholds
    return np.asarray(miss[1:] + t[1:] * false[:-1] - np.minimum(1, t[:-1]))


def _steps(log10_lrs: Classes, low: float, high: float) -> tuple[FloatArray, FloatArray]:
    """The starts and ends of the stretches from low to high on which both rates are constant."""
    inside = [
        each[np.searchsorted(each, low, side="right") : np.searchsorted(each, high)]
        for each in (log10_lrs.positives, log10_lrs.negatives)
    ]
    cuts = np.concatenate([[low], *inside, [high]])
    cuts.sort()
    cuts = cuts[run_starts(cuts)]
    return cuts[:-1], cuts[1:]


def _upper_bound(log10_lrs: Classes) -> float:
    """The first t above 1 at which miss + t false reaches 1."""
    limit = math.log10(log10_lrs.negatives.size + 1)
    coarse = np.linspace(0.0, limit, COARSE_POINTS)
    may_fail = _worst_excess(log10_lrs, coarse) >= 0
    starts, ends = _steps(log10_lrs, coarse[:-1][may_fail][0], limit)
    miss, false = _error_rates(log10_lrs, starts)
    fails_from = np.log10((1 - miss) / false)
    return float(np.maximum(starts, fails_from).min(where=fails_from < ends, initial=limit))


def _lower_bound(log10_lrs: Classes) -> float:
    """The first t below 1 at which miss + t false reaches t."""
    limit = -math.log10(log10_lrs.positives.size + 1)
    coarse = np.linspace(limit, 0.0, COARSE_POINTS)
    may_fail = _worst_excess(log10_lrs, coarse) >= 0
    starts, ends = _steps(log10_lrs, limit, coarse[1:][may_fail][-1])
    miss, false = _error_rates(log10_lrs, starts)
    fails_to = np.log10(miss / (1 - false))
    return float(np.minimum(ends, fails_to).max(where=fails_to >= starts, initial=limit))


def bounds_of(log10_lrs: Classes) -> tuple[float, float]:
    miss, false = _error_rates(log10_lrs, np.zeros(1))
    if miss[0] + false[0] >= 1:
        return 0.0, 0.0
    with np.errstate(divide="ignore"):
        return _lower_bound(log10_lrs), _upper_bound(log10_lrs)


def elub(log10_lrs: ArrayLike, labels: ArrayLike) -> tuple[float, float]:
    """The log10 ends of the interval around t = 1 where miss(t) + t false(t) < min(1, t).

    Within it, deciding by these LRs beats ignoring them, even with one more misleading LR in each
    class. Both bounds are 0 for a system that does not do so at t = 1.
    """
    return bounds_of(Classes.split(*checked(log10_lrs, labels, "log10 LR")))
