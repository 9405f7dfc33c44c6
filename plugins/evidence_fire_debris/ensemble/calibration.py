"""From a score to the LR and the decision, for samples that the ensemble answers.

A sample is answered when it is eligible and no outlier. Only such validation samples shape the
hull, so being answered is itself a finding, and has its own factor in the LR.
"""

from collections.abc import Mapping
from typing import Any, Self

import attrs
import numpy as np

from evidence_core import FloatArray
from evidence_core.validation import Calibrator, Hull, KnownScores, Threshold


@attrs.frozen(eq=False)
class Calibration:
    """Core's hull calibrator, with the threshold of a decision."""

    calibrator: Calibrator
    threshold: Threshold

    @classmethod
    def of(cls, known: KnownScores, max_fpr: float) -> Self:
        return cls(known.calibrator("hull"), known.threshold(max_fpr))

    @property
    def hull(self) -> Hull:
        assert isinstance(self.calibrator.curve, Hull)
        return self.calibrator.curve

    def terms(self, scores: FloatArray) -> dict[str, FloatArray]:
        """What a reader needs to work each LR out: rise / run x factor, within the bounds."""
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
        return cls(calibrator, Threshold.from_json(data["threshold"]))
