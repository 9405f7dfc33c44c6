"""From a score to the LR and the decision, for samples that the ensemble answers.

Only answered samples shape the curve, so being answered is itself a finding, and has its own
factor in the LR.
"""

import math
from collections.abc import Mapping
from typing import Any, Literal, Self, get_args

import attrs
import numpy as np

from evidence_core import Array, BoolArray, FloatArray
from evidence_core.validation import Calibrator, Hull, Threshold

# A likelihood ratio between this and its reciprocal supports neither proposition.
LEAST_SUPPORT = 2
FOUND, NOT_FOUND, INCONCLUSIVE = "liquid found", "no liquid found", "inconclusive"


Score = Literal["opinion", "unmixing", "both"]


def lr_score(kind: Score, opinion: FloatArray, unmixing: FloatArray) -> FloatArray:
    """The score to calibrate. `both` is unmixing's times the root of the projected probability."""
    if kind == "opinion":
        return opinion
    weight = (1 + 10**-opinion) ** -0.5 if kind == "both" else 1
    # The hull heeds only the order. This scale suits a logistic curve, with 0 near an LR of 1.
    return np.log10(0.02 + 50 * weight * unmixing)


def supports_liquid(log10_lr: FloatArray) -> BoolArray:
    return log10_lr >= math.log10(LEAST_SUPPORT)


@attrs.frozen(eq=False)
class Calibration:
    """Core's calibrator of one kind of score, with the threshold of a decision.

    `hardest` sets the liquids against only the family of substrate that is most like them. Where
    there is one, no LR supports a liquid more strongly than it does.
    """

    calibrator: Calibrator
    threshold: Threshold
    score: Score = "opinion"
    hardest: Calibrator | None = None

    def upper_bounds(self, scores: FloatArray) -> FloatArray:
        """The highest log10 LR that each score may have."""
        limit = self.hardest.apply(scores) if self.hardest else np.full(len(scores), np.inf)
        return limit.clip(0, self.calibrator.bounds[1])

    def log10_lrs(self, scores: FloatArray) -> FloatArray:
        return np.minimum(self.calibrator.apply(scores), self.upper_bounds(scores))

    @property
    def bounds(self) -> tuple[float, float]:
        """The log10 LRs that no score can pass."""
        low, high = self.calibrator.bounds
        return low, min(high, self.hardest.bounds[1]) if self.hardest else high

    def decisions(self, scores: FloatArray, log10_lr: FloatArray) -> Array:
        """The decision in words, and an empty text wherever the LR is withheld.

        Nothing is found without support, however the threshold lies.
        """
        found = supports_liquid(log10_lr) & self.threshold.decide(scores)
        against = supports_liquid(-log10_lr)
        return np.select([np.isnan(log10_lr), found, against], ["", FOUND, NOT_FOUND], INCONCLUSIVE)

    @property
    def hull(self) -> Hull:
        assert isinstance(self.calibrator.curve, Hull)
        return self.calibrator.curve

    def terms(self, scores: FloatArray) -> dict[str, FloatArray]:
        """What a reader needs to work each LR out: rise / run x factor, within the bounds."""
        if not isinstance(self.calibrator.curve, Hull):
            return {}
        hull, segment, calibrator = self.hull, self.hull.segment(scores), self.calibrator
        return {
            "hull_segment_rise": hull.positives[segment] / hull.positives.sum(),
            "hull_segment_run": hull.negatives[segment] / hull.negatives.sum(),
            "eligibility_factor": np.full(len(scores), calibrator.eligibility_factor),
            "log10_lower_bound": np.full(len(scores), calibrator.bounds[0]),
            "log10_upper_bound": self.upper_bounds(scores),
        }

    def to_json(self) -> dict[str, Any]:
        hull, answered = self.hull, self.calibrator.answered
        return {
            "score": self.score,
            "hull": hull.to_json(),
            "threshold": self.threshold.to_json(),
            "with_liquid": round(hull.positives.sum() / answered[0]),
            "without_liquid": round(hull.negatives.sum() / answered[1]),
            "bounds": list(self.calibrator.bounds),
        } | ({"hardest": self.hardest.to_json()} if self.hardest else {})

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        hull = Hull.from_json(data["hull"])
        positives, negatives = int(hull.positives.sum()), int(hull.negatives.sum())
        if positives > data["with_liquid"] or negatives > data["without_liquid"]:
            raise ValueError("its hull counts more samples than its validation set held")
        answered = [positives / data["with_liquid"], negatives / data["without_liquid"]]
        stored = {"format_version": 1, "method": "hull", "curve": data["hull"]}
        calibrator = Calibrator.from_json(stored | {"bounds": data["bounds"], "answered": answered})
        if (score := data.get("score", "opinion")) not in get_args(Score):
            raise ValueError(f"it calibrates an unknown score, {score!r}")
        hardest = Calibrator.from_json(data["hardest"]) if "hardest" in data else None
        return cls(calibrator, Threshold.from_json(data["threshold"]), score, hardest)
