"""From a score to the LR and the decision, for samples that the ensemble answers.

Only answered samples shape the curve, so being answered is itself a finding, and has its own
factor in the LR.
"""

import math
from collections.abc import Mapping
from typing import Any, Self, get_args

import attrs
import numpy as np

from evidence_core import Array, BoolArray, FloatArray
from evidence_core.validation import Calibrator, Hull, KnownScores, Threshold
from evidence_fire_debris.ensemble.calibration_set import Score

# A likelihood ratio between this and its reciprocal supports neither proposition.
LEAST_SUPPORT = 2
FOUND, NOT_FOUND, INCONCLUSIVE = "liquid found", "no liquid found", "inconclusive"


def supports_liquid(log10_lr: FloatArray) -> BoolArray:
    return log10_lr >= math.log10(LEAST_SUPPORT)


@attrs.frozen(eq=False)
class Calibration:
    """Core's calibrator of one kind of score, with the threshold of a decision."""

    calibrator: Calibrator
    threshold: Threshold
    score: Score = "opinion"

    @classmethod
    def of(cls, known: KnownScores, max_fpr: float, score: Score = "opinion") -> Self:
        return cls(known.calibrator("hull"), known.threshold(max_fpr), score)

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
            "log10_upper_bound": np.full(len(scores), calibrator.bounds[1]),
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
        }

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
        return cls(calibrator, Threshold.from_json(data["threshold"]), score)
