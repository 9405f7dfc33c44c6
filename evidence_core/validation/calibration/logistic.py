"""Logistic calibration: a straight line from score to log10 LR."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from attrs import asdict, frozen

from evidence_core.arrays import FloatArray
from evidence_core.errors import InputError
from evidence_core.validation.labelled_scores import Classes
from evidence_core.validation.stored import finite_numbers, reading, require

# A far outlier costs Newton's method about five steps for each power of ten.
MAX_STEPS = 200
# The slope for a narrower range of scores could overflow.
MIN_SPREAD = 1e-200


@frozen
class Logistic:
    """log10 LR = intercept + slope * score. The slope is never negative."""

    slope: float
    intercept: float

    def apply(self, scores: FloatArray) -> FloatArray:
        with np.errstate(over="ignore"):
            # Infinite scores become the largest finite ones, as 0 times infinity is NaN.
            return np.asarray(self.intercept + self.slope * np.nan_to_num(scores, nan=np.nan))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        with reading("logistic calibration"):
            slope, intercept = finite_numbers([data["slope"], data["intercept"]]).tolist()
            require(slope >= 0, "its slope is negative")
            return cls(slope, intercept)


def _class_loss(line: FloatArray, scores: FloatArray, sign: int, doubt: float) -> FloatArray:
    """One class's mean log loss, gradient and Hessian, as six numbers.

    `sign` is 1 for positives and -1 for negatives; `doubt` is the weight given to the other label.
    """
    margin = sign * (line[0] + line[1] * scores)
    odds = np.exp(-np.abs(margin))  # of the less probable label, so that nothing overflows
    loss = np.log1p(odds) - np.minimum(margin, 0) + doubt * margin
    residual = sign * (doubt - np.where(margin > 0, odds, 1) / (1 + odds))
    curvature = odds / (1 + odds) ** 2
    moment = curvature * scores
    sums = loss.sum(), residual.sum(), residual @ scores, curvature.sum(), moment.sum()
    return np.asarray(np.array([*sums, moment @ scores]) / scores.size)


def _newton(classes: Classes, doubt: float) -> FloatArray:
    """The intercept and slope of least loss, with both classes weighted equally."""

    def loss_at(line: FloatArray) -> FloatArray:
        positives = _class_loss(line, classes.positives, 1, doubt)
        return np.asarray(positives + _class_loss(line, classes.negatives, -1, doubt))

    line = np.zeros(2)
    here = loss_at(line)
    if here[2] >= 0:  # the positives' mean is no higher, and a direction is never guessed
        return line
    for _ in range(MAX_STEPS):
        step = np.linalg.solve([here[3:5], here[4:6]], here[1:3])
        if np.allclose(line - step, line, rtol=1e-7, atol=1e-9):
            return np.asarray(line - step)
        while (there := loss_at(line - step))[0] > here[0] * (1 + 1e-12):
            step /= 2
        line, here = line - step, there
    raise InputError(
        "logistic calibration does not converge, as the scores span too many powers of ten; "
        "take their logarithm, or calibrate by the hull"
    )


def fit_logistic(classes: Classes) -> Logistic:
    """Maximum-likelihood logistic regression, at even prior odds whatever the class sizes.

    Classes that do not overlap have no finite maximum. Their labels are then softened by
    1/(n + 2), after Platt (1999), with n the size of the smaller class.
    """
    positives, negatives = classes.positives, classes.negatives
    centre = positives[positives.size // 2]
    spread = max(positives[-1], negatives[-1]) - min(positives[0], negatives[0])
    if spread == 0:
        return Logistic(0.0, 0.0)
    if spread < MIN_SPREAD:
        raise InputError(f"the scores span less than {MIN_SPREAD:g}; take their logarithm")
    overlap = negatives[-1] > positives[0]
    doubt = 0.0 if overlap else 1 / (min(positives.size, negatives.size) + 2)
    scaled = Classes((positives - centre) / spread, (negatives - centre) / spread)
    intercept, slope = _newton(scaled, doubt) / math.log(10)
    slope = max(slope, 0.0) / spread
    return Logistic(float(slope), float(intercept - slope * centre))
