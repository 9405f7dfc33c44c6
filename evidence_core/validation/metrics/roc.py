"""The ROC curve, its equal error rate, and the Neyman-Pearson threshold."""

import math
from collections.abc import Mapping
from typing import Any, NotRequired, Self, TypedDict

import numpy as np
from attrs import frozen
from numpy.typing import ArrayLike

from evidence_core.arrays import BoolArray, FloatArray, IntArray
from evidence_core.errors import InputError
from evidence_core.validation.labelled_scores import Classes
from evidence_core.validation.stored import Finite, Share, parsed

DEFAULT_MAX_FPR = 0.05


@frozen(eq=False)
class RocCurve:
    """The share of each class at or above each distinct score, from (0, 0) to (1, 1)."""

    fpr: FloatArray
    tpr: FloatArray
    score: FloatArray


def share_at_least(ascending: FloatArray, thresholds: FloatArray) -> FloatArray:
    return (ascending.size - np.searchsorted(ascending, thresholds)) / ascending.size


def curve_at(classes: Classes, ascending: FloatArray) -> RocCurve:
    """The ROC curve's points at these thresholds."""
    return RocCurve(
        fpr=np.append(0.0, share_at_least(classes.negatives, ascending)[::-1]),
        tpr=np.append(0.0, share_at_least(classes.positives, ascending)[::-1]),
        score=np.append(np.inf, ascending[::-1]),
    )


def roc_curve(scores: ArrayLike, labels: ArrayLike) -> RocCurve:
    """The empirical ROC curve. Scores tied across the classes give a diagonal step."""
    classes = Classes.of(scores, labels)
    return curve_at(classes, np.union1d(classes.positives, classes.negatives))


def crossing(positives: IntArray | FloatArray, negatives: IntArray | FloatArray) -> float:
    """The rate at which misses equal false positives, from counts in ascending bins."""
    miss = np.append(0.0, np.cumsum(positives)) / positives.sum()
    false = 1 - np.append(0.0, np.cumsum(negatives)) / negatives.sum()
    return float(np.interp(0.0, miss - false, miss))


def equal_error_rate(scores: ArrayLike, labels: ArrayLike) -> float:
    """Where the empirical ROC curve crosses the line on which both error rates are equal."""
    tally = Classes.of(scores, labels).tally()
    return crossing(tally.positives, tally.negatives)


class StoredThreshold(TypedDict):
    score: Finite | None
    fpr: Share
    tpr: Share
    max_fpr: Share
    reason: NotRequired[str]


@frozen
class Threshold:
    """Decide for the first proposition at or above `score`.

    The rates are those reached on the data that chose it. Where no score keeps the false positive
    rate within `max_fpr`, `score` is infinite and nothing is decided for the first proposition.
    """

    score: float
    fpr: float
    tpr: float
    max_fpr: float

    def decide(self, scores: ArrayLike) -> BoolArray:
        # The threshold's own score, worked out again, may come out a few float steps lower.
        least = min(self.score * (1 - 1e-12), self.score * (1 + 1e-12))
        return np.asarray((np.asarray(scores, dtype=np.float64) >= least) & (self.tpr > 0))

    def to_json(self) -> StoredThreshold:
        stored = StoredThreshold(score=self.score, fpr=self.fpr, tpr=self.tpr, max_fpr=self.max_fpr)
        if math.isfinite(self.score):
            return stored
        return {**stored, "score": None, "reason": "no finite score meets this false positive rate"}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        stored = parsed(data, StoredThreshold, "threshold")
        score = math.inf if stored["score"] is None else stored["score"]
        return cls(score, stored["fpr"], stored["tpr"], stored["max_fpr"])


def threshold_of(classes: Classes, max_fpr: float) -> Threshold:
    """The highest threshold that has the best true positive rate within `max_fpr`."""
    if not 0 <= max_fpr < 1:
        raise InputError(f"the false positive rate must be at least 0 and below 1, not {max_fpr}")
    positives, negatives = classes.positives, classes.negatives
    # Rates are compared as they are reported: 0.29 * 100 rounds down to 28, but 29 / 100 is 0.29.
    allowed = round(max_fpr * negatives.size)
    allowed -= int(allowed / negatives.size > max_fpr)
    first_passing = np.searchsorted(positives, negatives[-allowed - 1], side="right")
    if first_passing == positives.size:
        return Threshold(math.inf, 0.0, 0.0, float(max_fpr))
    score = positives[first_passing]
    fpr, tpr = share_at_least(negatives, score), share_at_least(positives, score)
    return Threshold(float(score), float(fpr), float(tpr), float(max_fpr))


def neyman_pearson(
    scores: ArrayLike, labels: ArrayLike, max_fpr: float = DEFAULT_MAX_FPR
) -> Threshold:
    """The threshold with the best true positive rate at a false positive rate within `max_fpr`."""
    return threshold_of(Classes.of(scores, labels), max_fpr)
