"""Calibrators: from scores to bounded likelihood ratios, stored as plain data."""

import math
from collections.abc import Mapping
from typing import Any, Literal, NotRequired, Self, TypedDict

import numpy as np
from attrs import frozen
from numpy.typing import ArrayLike

from evidence_core.arrays import BoolArray, FloatArray
from evidence_core.validation.calibration.logistic import Logistic
from evidence_core.validation.metrics.hull import Hull
from evidence_core.validation.stored import Finite, Share, parsed, require

CURVES: Mapping[str, type[Hull] | type[Logistic]] = {"hull": Hull, "logistic": Logistic}

# A step of the log10 LR, from one known score to the next, that marks a gap between the classes.
GREAT_STEP = 2


def is_gap(lower: FloatArray, upper: FloatArray) -> BoolArray:
    """Whether the unbounded log10 LRs of neighbouring known scores change side by a great step."""
    return np.asarray((lower < 0) & (upper > 0) & (upper > lower + GREAT_STEP))


class StoredCalibrator(TypedDict):
    format_version: Literal[1]
    method: str
    curve: dict[str, Any]
    bounds: list[Finite]
    answered: NotRequired[list[Share]]


@frozen(eq=False)
class Calibrator:
    """A rising curve from score to log10 LR, and the empirical bounds that limit it.

    `answered` is the share of each class, positives first, that the system gave an answer to.
    Being answered is itself a finding, so their ratio multiplies the curve's LR.
    """

    curve: Hull | Logistic
    bounds: tuple[float, float]
    answered: tuple[float, float] = (1.0, 1.0)

    @property
    def method(self) -> str:
        return "hull" if isinstance(self.curve, Hull) else "logistic"

    @property
    def eligibility_factor(self) -> float:
        return self.answered[0] / self.answered[1]

    @property
    def above_gap(self) -> float | None:
        """The known score at which a hull changes side by a great step, if it does so."""
        if not isinstance(self.curve, Hull):
            return None
        log10_lrs = self.unbounded(self.curve.score)
        return next(
            iter(self.curve.score[:-1][is_gap(log10_lrs[1:], log10_lrs[:-1])].tolist()), None
        )

    def unbounded(self, scores: ArrayLike) -> FloatArray:
        """The log10 LRs before the bounds. They may be infinite, and are not for reporting."""
        on_curve = self.curve.apply(np.asarray(scores, dtype=np.float64))
        return on_curve + math.log10(self.eligibility_factor)

    def apply(self, scores: ArrayLike) -> FloatArray:
        """Bounded log10 LRs, finite for every score but NaN, which stays NaN."""
        return np.clip(self.unbounded(scores), *self.bounds)

    def to_json(self) -> StoredCalibrator:
        stored = StoredCalibrator(
            format_version=1, method=self.method, curve=self.curve.to_json(), bounds=[*self.bounds]
        )
        return stored if self.answered == (1, 1) else {**stored, "answered": [*self.answered]}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        stored = parsed(data, StoredCalibrator, "calibrator")
        method = stored["method"]
        require(method in CURVES, "calibrator", f"unknown method {method!r}")
        low, high = parsed(stored["bounds"], tuple[float, float], "calibrator")
        require(low <= 0 <= high, "calibrator", "its bounds do not enclose an LR of 1")
        answered = parsed(stored.get("answered", (1, 1)), tuple[float, float], "calibrator")
        require(all(answered), "calibrator", "it answered no row of one class")
        return cls(CURVES[method].from_json(stored["curve"]), (low, high), answered)
