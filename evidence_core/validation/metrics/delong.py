"""The area under the ROC curve, after DeLong, DeLong and Clarke-Pearson (1988)."""

import math
from statistics import NormalDist

import numpy as np
from attrs import frozen
from numpy.typing import ArrayLike

from evidence_core.arrays import FloatArray, IntArray
from evidence_core.errors import InputError
from evidence_core.validation.labelled_scores import Classes, Tally, bin_of, checked

CONFIDENCE = 0.95
TAIL = (1 - CONFIDENCE) / 2
Z = NormalDist().inv_cdf(1 - TAIL)


@frozen
class Auc:
    """The area, with its standard error and 95% interval where each class has two rows."""

    value: float
    standard_error: float | None = None
    low: float | None = None
    high: float | None = None


@frozen
class AucComparison:
    """Two areas from the same rows, with the two-sided test of their difference."""

    first: Auc
    second: Auc
    z: float
    p_value: float


def placements(counts: IntArray | FloatArray) -> FloatArray:
    """For each bin, the share of a class that lies below it, with ties counted as half."""
    return np.asarray((np.cumsum(counts) - counts / 2) / counts.sum())


def area(positives: IntArray | FloatArray, negatives: IntArray | FloatArray) -> float:
    """The chance that a positive outscores a negative, from counts in ascending bins."""
    return float(np.average(placements(negatives), weights=positives))


def _variance_of_mean(values: FloatArray, counts: IntArray) -> float:
    deviations = values - np.average(values, weights=counts)
    return float(np.average(deviations**2, weights=counts) / (counts.sum() - 1))


def auc_of(tally: Tally) -> Auc:
    value = area(tally.positives, tally.negatives)
    if min(tally.positives.sum(), tally.negatives.sum()) < 2:
        return Auc(value)
    error = math.sqrt(
        _variance_of_mean(placements(tally.negatives), tally.positives)
        + _variance_of_mean(placements(tally.positives), tally.negatives)
    )
    return Auc(value, error, max(0.0, value - Z * error), min(1.0, value + Z * error))


def auc(scores: ArrayLike, labels: ArrayLike) -> Auc:
    """The area under the ROC curve, for independent rows. It is below 0.5 for reversed scores."""
    return auc_of(Classes.of(scores, labels).tally())


def _components(scores: ArrayLike, labels: ArrayLike) -> tuple[Auc, FloatArray, FloatArray]:
    """The area, and each positive's and each negative's placement in the other class."""
    values, truth = checked(scores, labels)
    tally = Classes.split(values, truth).tally()
    bins = bin_of(tally.edges, values)
    return (
        auc_of(tally),
        placements(tally.negatives)[bins[truth]],
        placements(tally.positives)[bins[~truth]],
    )


def compare_aucs(scores_a: ArrayLike, scores_b: ArrayLike, labels: ArrayLike) -> AucComparison:
    """DeLong's paired test of two systems that scored the same independent rows."""
    first, positives_a, negatives_a = _components(scores_a, labels)
    second, positives_b, negatives_b = _components(scores_b, labels)
    if first.standard_error is None:
        raise InputError("DeLong's test needs at least two rows in each class")
    differences = positives_a - positives_b, negatives_a - negatives_b
    if not any(np.ptp(each) > 1e-12 for each in differences):
        if math.isclose(first.value, second.value, abs_tol=1e-12):
            return AucComparison(first, second, z=0.0, p_value=1.0)
        raise InputError("DeLong's test does not apply: the areas' difference has no variance")
    variance = sum(each.var(ddof=1) / each.size for each in differences)
    z = (first.value - second.value) / math.sqrt(variance)
    return AucComparison(first, second, z, math.erfc(abs(z) / math.sqrt(2)))
