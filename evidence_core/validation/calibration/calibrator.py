"""Calibrators: from scores to bounded likelihood ratios, stored as plain data."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from attrs import frozen
from numpy.typing import ArrayLike

from evidence_core.arrays import BoolArray, FloatArray
from evidence_core.errors import unknown
from evidence_core.validation.calibration.bounds import bounds_of
from evidence_core.validation.calibration.logistic import Logistic, fit_logistic
from evidence_core.validation.labelled_scores import Classes, checked, refuse_rows
from evidence_core.validation.metrics.hull import Hull, hull_of
from evidence_core.validation.stored import finite_numbers, reading, require, require_version

FORMAT_VERSION = 1
CURVES: Mapping[str, type[Hull] | type[Logistic]] = {"hull": Hull, "logistic": Logistic}
# The difference of two scores must not overflow.
MAX_SCORE = 1e300


@frozen(eq=False)
class Calibrator:
    """A rising curve from score to log10 LR, and the empirical bounds that limit it."""

    curve: Hull | Logistic
    bounds: tuple[float, float]

    @property
    def method(self) -> str:
        return "hull" if isinstance(self.curve, Hull) else "logistic"

    def unbounded(self, scores: ArrayLike) -> FloatArray:
        """The curve's own log10 LRs. They may be infinite, and are not for reporting."""
        return self.curve.apply(np.asarray(scores, dtype=np.float64))

    def apply(self, scores: ArrayLike) -> FloatArray:
        """Bounded log10 LRs, finite for every score but NaN, which stays NaN."""
        return np.clip(self.unbounded(scores), *self.bounds)

    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "method": self.method,
            "curve": self.curve.to_json(),
            "bounds": list(self.bounds),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        with reading("calibrator"):
            require_version(data, FORMAT_VERSION, "calibrator")
            require(data["method"] in CURVES, f"unknown method {data['method']!r}")
            low, high = finite_numbers(data["bounds"]).tolist()
            require(low <= 0 <= high, "its bounds do not enclose an LR of 1")
            return cls(CURVES[data["method"]].from_json(data["curve"]), (low, high))


def checked_scores(scores: ArrayLike, labels: ArrayLike) -> tuple[FloatArray, BoolArray]:
    """Scores that a calibrator can be fitted to."""
    values, truth = checked(scores, labels)
    refuse_rows(
        np.abs(values) > MAX_SCORE,
        f"the score is infinite or beyond {MAX_SCORE:g}, so it cannot be calibrated",
    )
    return values, truth


def calibrator_of(classes: Classes, method: str) -> Calibrator:
    if method not in CURVES:
        raise unknown("calibration method", method, CURVES)
    curve = hull_of(classes.tally()) if method == "hull" else fit_logistic(classes)
    # The curve rises, so the calibrated classes are still sorted.
    calibrated = Classes(curve.apply(classes.positives), curve.apply(classes.negatives))
    return Calibrator(curve, bounds_of(calibrated))


def fit_calibrator(scores: ArrayLike, labels: ArrayLike, method: str = "hull") -> Calibrator:
    """Fit a `hull` (PAV) or `logistic` calibrator, with the bounds that these data support."""
    return calibrator_of(Classes.split(*checked_scores(scores, labels)), method)
