"""Logistic calibration: a straight line from score to log10 LR."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from attrs import asdict, frozen
from numpy.typing import ArrayLike

from evidence_core.arrays import FloatArray, IntArray
from evidence_core.errors import InputError
from evidence_core.validation.labelled_scores import Classes, checked_scores
from evidence_core.validation.stored import Finite, parsed, require

# The slope for a narrower range of scores could overflow.
MIN_SPREAD = 1e-200
# The farthest score from the centre, in typical distances.
MAX_RANGE = 1e40

_MOST_STEPS = 200
_LEAST_CURVATURE = 1e-100
_ROUNDING = 1e-14


@frozen
class Logistic:
    """log10 LR = intercept + slope * score. The slope is never negative."""

    slope: Finite
    intercept: Finite

    def apply(self, scores: FloatArray) -> FloatArray:
        with np.errstate(over="ignore"):
            # Infinite scores become the largest finite ones, as 0 times infinity is NaN.
            return np.asarray(self.intercept + self.slope * np.nan_to_num(scores, nan=np.nan))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        line = parsed(data, cls, "logistic calibration")
        require(line.slope >= 0, "logistic calibration", "its slope is negative")
        return line


def logistic_of(classes: Classes, platt: bool = False) -> Logistic:
    positives, negatives = classes.positives, classes.negatives
    if np.mean(positives - positives[0]) <= np.mean(negatives - positives[0]):
        return Logistic(0.0, 0.0)  # a direction is never guessed
    sizes = np.array([positives.size, negatives.size])
    doubt = 1 / (sizes + 2) if platt else np.full(2, 1 / (sizes.min() + 2))
    if not platt and negatives[-1] > positives[0]:
        doubt[:] = 0
    centre = positives[positives.size // 2]
    x = np.concatenate([positives, negatives]) - centre
    typical, farthest = np.quantile(np.abs(x[x != 0]), [0.5, 1], method="lower")
    if typical < MIN_SPREAD:
        raise InputError(f"the scores span less than {MIN_SPREAD:g}; take their logarithm")
    if farthest / MAX_RANGE > typical:
        raise InputError(
            "logistic calibration does not converge, as the scores span too many powers of ten; "
            "take their logarithm, or calibrate by the hull"
        )
    # The scores are sorted, and each run of equal ones in a class is one weighted row.
    rows = np.union1d(np.flatnonzero(np.diff(x)) + 1, [0, positives.size])
    side, x = (rows >= positives.size).astype(np.intp), x[rows]
    sign, doubts = 1 - 2 * side, doubt[side]
    weights = np.diff(rows, append=sizes.sum()) / sizes[side]
    # Either the bulk of the scores sets the slope, or far outliers do, so each scale is tried.
    units = np.geomspace(typical, farthest, math.ceil(math.log10(farthest / typical) / 3) or 1)
    fits = [(*_newton(x / unit, sign, doubts, weights), unit) for unit in units]
    _, intercept, slope, unit = min(fits)
    slope /= unit * math.log(10)
    return Logistic(float(slope), float(intercept / math.log(10) - slope * centre))


def _newton(
    x: FloatArray, sign: IntArray, doubts: FloatArray, weights: FloatArray
) -> tuple[float, float, float]:
    """The least log loss, with its intercept and slope, by Newton's method from a slope of 1.

    Loading scipy's optimisers would take longer than a case's fits do.
    """

    def at(line: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        margin = sign * (line[0] + line[1] * x)
        odds = np.exp(-np.abs(margin))
        loss = weights @ (np.log1p(odds) + np.maximum(-margin, 0) + doubts * margin)
        wrong = np.where(margin > 0, odds, 1) / (1 + odds)
        curvatures = np.maximum(odds / (1 + odds) ** 2, _LEAST_CURVATURE)
        return loss, weights * sign * (doubts - wrong), weights * curvatures

    line = np.array([0.0, 1.0])
    loss, residuals, curvatures = at(line)
    for _ in range(_MOST_STEPS):
        # About this centre, the steps of the intercept and the slope are independent.
        total = curvatures.sum()
        away = x - (centre := curvatures @ x / total)
        # Far from the fit there is little curvature to limit a step. The best slope is positive.
        shift = np.clip(-residuals.sum() / total, -10, 10)
        tilt = np.clip(-(residuals @ away) / (curvatures @ away**2), -0.9 * line[1], 10 * line[1])
        step = np.array([shift - tilt * centre, tilt])
        gain, rounding = -(residuals @ (shift + tilt * away)), _ROUNDING * loss
        while (trial := at(line + step))[0] > loss - gain / 10 + rounding:
            step, gain = step / 2, gain / 2
        line, (loss, residuals, curvatures) = line + step, trial
        if gain < rounding:
            break
    return loss, line[0], line[1]


def fit_logistic(scores: ArrayLike, labels: ArrayLike, *, platt: bool = False) -> Logistic:
    """Maximum-likelihood logistic regression, at even prior odds whatever the class sizes.

    Classes that do not overlap have no finite maximum. Their labels are then softened by
    1/(n + 2), with n the size of the smaller class. With `platt`, each class's labels are always
    softened so, by its own size (Platt 1999). Reversed scores give an LR of 1.
    """
    return logistic_of(Classes.split(*checked_scores(scores, labels)), platt)
