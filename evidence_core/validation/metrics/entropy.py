"""Logarithmic costs: Cllr (Brümmer and du Preez 2006) and the empirical cross-entropy."""

import math

import numpy as np
from numpy.typing import ArrayLike

from evidence_core.arrays import BoolArray, FloatArray, IntArray
from evidence_core.validation.labelled_scores import Classes, checked, refuse_rows
from evidence_core.validation.metrics.hull import pool_adjacent_violators

# Far beyond any real LR, and small enough that sums of costs cannot overflow.
MAX_LOG10_LR = 1e100


def checked_lrs(log10_lrs: ArrayLike, labels: ArrayLike) -> tuple[FloatArray, BoolArray]:
    values, truth = checked(log10_lrs, labels, "log10 LR")
    refuse_rows(
        np.isfinite(values) & (np.abs(values) > MAX_LOG10_LR),
        f"the log10 LR is beyond {MAX_LOG10_LR:g}; is it an LR whose logarithm was not taken?",
    )
    return values, truth


def cost(log10_odds_on_truth: FloatArray) -> FloatArray:
    """log2(1 + 1/odds): the bits lost by giving these odds to the true proposition."""
    return np.asarray(np.logaddexp2(0.0, -math.log2(10) * log10_odds_on_truth))


def cross_entropy(
    log10_lrs: Classes,
    log10_prior_odds: float,
    weights: tuple[IntArray, IntArray] | tuple[None, None] = (None, None),
) -> float:
    """The mean cost of the posterior odds in each class, weighted by the prior."""
    first = np.average(cost(log10_lrs.positives + log10_prior_odds), weights=weights[0])
    second = np.average(cost(-log10_lrs.negatives - log10_prior_odds), weights=weights[1])
    return float(first / (1 + 10**-log10_prior_odds) + second / (1 + 10**log10_prior_odds))


def empirical_cross_entropy(
    log10_lrs: ArrayLike, labels: ArrayLike, log10_prior_odds: ArrayLike
) -> FloatArray:
    """The cross-entropy in bits at each of these prior odds (Ramos and Gonzalez-Rodriguez 2013)."""
    classes = Classes.split(*checked_lrs(log10_lrs, labels))
    priors = np.asarray(log10_prior_odds, dtype=np.float64)
    return np.reshape([cross_entropy(classes, prior) for prior in priors.flat], priors.shape)


def cllr(log10_lrs: ArrayLike, labels: ArrayLike) -> float:
    """The cross-entropy at even odds: 0 is perfect, and an LR that is always 1 gives 1."""
    return float(empirical_cross_entropy(log10_lrs, labels, 0.0))


def least_cost(positives: IntArray, negatives: IntArray) -> float:
    """Cllr of the PAV likelihood ratios, from counts in ascending bins."""
    _, *pools = pool_adjacent_violators(positives, negatives)
    shares = np.array([counts / counts.sum() for counts in pools])
    posteriors = np.where(shares > 0, shares / shares.sum(axis=0), 1.0)
    return float(np.sum(shares * np.log2(1 / posteriors)) / 2)


def cllr_min(scores: ArrayLike, labels: ArrayLike) -> float:
    """The lowest Cllr that any calibration reaches on these data while keeping their order."""
    tally = Classes.of(scores, labels).tally()
    return least_cost(tally.positives, tally.negatives)
