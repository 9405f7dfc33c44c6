"""Empirical lower and upper bounds (ELUB), after Vergeer et al. (2016), found exactly."""

import math

import numpy as np
from numpy.typing import ArrayLike

from evidence_core.arrays import FloatArray
from evidence_core.validation.labelled_scores import Classes, checked
from evidence_core.validation.sources import Sources

# A coarse pass rules out the thresholds that cannot fail, and with them most of the LRs.
COARSE_POINTS = 256


class Tests:
    """One class's ascending log10 LRs, each with its share of an independent test.

    With no `weights`, each LR is a whole test. The `withheld` tests count as an LR of 1.
    """

    def __init__(self, log10_lrs: FloatArray, weights: FloatArray | None, withheld: float = 0):
        self.log10_lrs, self._withheld = log10_lrs, withheld
        self._below = None if weights is None else np.append(0.0, np.cumsum(weights))
        self.count = float(self.at_most(np.array(np.inf)))

    def at_most(self, thresholds: FloatArray) -> FloatArray:
        rows = np.searchsorted(self.log10_lrs, thresholds, side="right")
        if self._below is None and not self._withheld:
            return rows.astype(np.float64)
        tests = rows if self._below is None else self._below[rows]
        # Shares such as 1/30 must add up to whole tests again.
        return np.asarray(np.round(tests + self._withheld * (thresholds >= 0), 6))


def bounds_of(positives: Tests, negatives: Tests) -> tuple[float, float]:
    def rates(at: FloatArray) -> tuple[FloatArray, FloatArray]:
        """miss(t) and false(t), each with one misleading test added."""
        missed, false = positives.at_most(at), negatives.count - negatives.at_most(at)
        return (missed + 1) / (positives.count + 1), (false + 1) / (negatives.count + 1)

    def stretches(low: float, high: float) -> tuple[FloatArray, FloatArray]:
        """Where the rule may fail: the ends of the stretches on which both rates are constant."""
        coarse = np.linspace(low, high, COARSE_POINTS)
        (miss, false), t = rates(coarse), 10**coarse
        may_fail = miss[1:] + t[1:] * false[:-1] >= np.minimum(1, t[:-1])
        ends = coarse[:-1][may_fail][0], coarse[1:][may_fail][-1]
        lrs = positives.log10_lrs, negatives.log10_lrs
        cuts = np.unique(np.concatenate([ends, *(x[slice(*x.searchsorted(ends))] for x in lrs)]))
        return cuts[:-1], cuts[1:]

    if np.sum(rates(np.zeros(1))) >= 1:
        return 0.0, 0.0
    lowest, highest = -math.log10(positives.count + 1), math.log10(negatives.count + 1)
    with np.errstate(divide="ignore"):
        # Below 1, the last t at which miss + t false reaches t.
        starts, ends = stretches(lowest, 0)
        miss, false = rates(starts)
        fails_to = np.log10(miss / (1 - false))
        low = np.minimum(ends, fails_to).max(where=fails_to >= starts, initial=lowest)
        # Above 1, the first t at which it reaches 1.
        starts, ends = stretches(0, highest)
        miss, false = rates(starts)
        fails_from = np.log10((1 - miss) / false)
        high = np.maximum(starts, fails_from).min(where=fails_from < ends, initial=highest)
    return float(low), float(high)


def elub(
    log10_lrs: ArrayLike, labels: ArrayLike, sources: ArrayLike | Sources | None = None
) -> tuple[float, float]:
    """The log10 ends of the interval around t = 1 where miss(t) + t false(t) < min(1, t).

    Within it, deciding by these LRs beats ignoring them, even with one more misleading test in each
    class. A source, or a pair of sources, is one test however many rows it has. Both bounds are 0
    for a system that does no better at t = 1.
    """
    values, truth = checked(log10_lrs, labels, "log10 LR")
    origin = None if sources is None else Sources.of(sources, truth.size)
    classes = Classes.split(values, truth)
    if origin is None or not origin.named:
        return bounds_of(Tests(classes.positives, None), Tests(classes.negatives, None))
    weights = origin.weights(truth)
    first, second = (weights[rows][np.argsort(values[rows])] for rows in (truth, ~truth))
    return bounds_of(Tests(classes.positives, first), Tests(classes.negatives, second))
