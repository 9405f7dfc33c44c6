"""From a score to the LR and the decision, for samples that the ensemble answers.

A sample is answered when it is eligible and no outlier. Only such validation samples shape the
hull, so being answered is itself a finding, and has its own factor in the LR.
"""

import math
from collections.abc import Mapping
from typing import Any, Self

import attrs
import numpy as np

from evidence_core import BoolArray, FloatArray, IntArray
from evidence_core.validation import Hull, Threshold, convex_hull, elub, neyman_pearson

# Each vertex is a validation sample's score. Worked out again at another scale or on another
# machine, that score may come out a rounding error lower, and must not fall a whole step.
ROUNDING = 1e-9


@attrs.frozen(eq=False)
class Calibration:
    """The hull of the answered validation samples, and how many of each class there were in all."""

    hull: Hull
    threshold: Threshold
    with_liquid: int
    without_liquid: int
    bounds: tuple[float, float]

    @property
    def answered_with_liquid(self) -> float:
        return float(self.hull.positives.sum() / self.with_liquid)

    @property
    def answered_without_liquid(self) -> float:
        return float(self.hull.negatives.sum() / self.without_liquid)

    @property
    def eligibility_factor(self) -> float:
        """P(answered | liquid) / P(answered | none)."""
        return self.answered_with_liquid / self.answered_without_liquid

    def segment(self, scores: FloatArray) -> IntArray:
        return self.hull.segment(scores + ROUNDING)

    def decide(self, scores: FloatArray) -> BoolArray:
        return self.threshold.decide(scores + ROUNDING)

    def unbounded_log10_lr(self, scores: FloatArray) -> FloatArray:
        """The hull's slope times the eligibility factor. Infinite on the hull's end segments."""
        return self.hull.apply(scores + ROUNDING) + math.log10(self.eligibility_factor)

    def log10_lr(self, scores: FloatArray) -> FloatArray:
        return np.clip(self.unbounded_log10_lr(scores), *self.bounds)

    def terms(self, scores: FloatArray) -> dict[str, FloatArray]:
        """What a reader needs to work each LR out: rise / run x factor, within the bounds."""
        hull, segment = self.hull, self.segment(scores)
        return {
            "hull_segment_rise": hull.positives[segment] / hull.positives.sum(),
            "hull_segment_run": hull.negatives[segment] / hull.negatives.sum(),
            "eligibility_factor": np.full(len(scores), self.eligibility_factor),
            "log10_lower_bound": np.full(len(scores), self.bounds[0]),
            "log10_upper_bound": np.full(len(scores), self.bounds[1]),
        }

    def to_json(self) -> dict[str, Any]:
        return {
            "hull": self.hull.to_json(),
            "threshold": self.threshold.to_json(),
            "with_liquid": self.with_liquid,
            "without_liquid": self.without_liquid,
            "bounds": list(self.bounds),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        hull = Hull.from_json(data["hull"])
        with_liquid, without_liquid = int(data["with_liquid"]), int(data["without_liquid"])
        low, high = map(float, data["bounds"])
        if hull.positives.sum() > with_liquid or hull.negatives.sum() > without_liquid:
            raise ValueError("its hull counts more samples than its validation set held")
        if not -math.inf < low <= 0 <= high < math.inf:
            raise ValueError("its bounds do not enclose an LR of 1")
        threshold = Threshold.from_json(data["threshold"])
        return cls(hull, threshold, with_liquid, without_liquid, (low, high))


def calibrate(
    scores: FloatArray, labels: BoolArray, answered: BoolArray, max_fpr: float
) -> Calibration:
    """Fit to all validation samples; those answered must include both classes."""
    unbounded = Calibration(
        hull=convex_hull(scores[answered], labels[answered]),
        threshold=neyman_pearson(scores[answered], labels[answered], max_fpr),
        with_liquid=int(labels.sum()),
        without_liquid=int((~labels).sum()),
        bounds=(-math.inf, math.inf),
    )
    # These LRs refer to all samples, so the bounds count a withheld one as the neutral LR of 1.
    log10_lrs = np.where(answered, unbounded.log10_lr(scores), 0.0)
    return attrs.evolve(unbounded, bounds=elub(log10_lrs, labels))
