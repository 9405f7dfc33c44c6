"""From a pair's raw value and closeness to its likelihood ratio."""

from typing import Self

import attrs
import numpy as np

from evidence_core import FloatArray
from evidence_core.validation import Calibrator
from evidence_glass.elemental.fitting.trials import Trials

# Common glass is as little rare as this share of the background's items, or less.
COMMON_SHARE = 0.1
# One stray fragment can give a raw value of minus hundreds, which would flatten a straight line.
LOWEST_FOR_A_LINE = -5.0


@attrs.frozen(eq=False)
class Calibration:
    """What the trials of one design say that a raw value and a closeness are worth.

    A raw value is closeness plus rarity, in log10. `variance` is the trials' usual 1/m + 1/n.
    """

    raw: Calibrator
    closeness: Calibrator
    common_rarity: float
    variance: float

    @classmethod
    def of(cls, trials: Trials, variance: float, curve: str = "hull") -> Self:
        """`curve` is that of the raw value. For closeness, a logistic one lets too much pass."""
        raw, closeness = trials.known()
        if curve == "logistic":
            raw = attrs.evolve(raw, scores=np.maximum(raw.scores, LOWEST_FOR_A_LINE))
        rarity = (trials.raw - trials.closeness)[trials.same_source]
        common = float(np.quantile(rarity, COMMON_SHARE))
        return cls(raw.calibrator(curve), closeness.calibrator(), common, variance)

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = map(min, self.raw.bounds, self.closeness.bounds)
        return low, high

    def log10_lrs(self, closeness: FloatArray, rarity: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The smaller of the two counts, so rarity cannot outweigh a difference."""
        return self.raw.apply(closeness + rarity), self.closeness.apply(closeness)


def held_out_log10_lrs(trials: Trials) -> FloatArray:
    """Each trial's LR, from calibrators fitted to the other folds' trials."""
    raw, closeness = (known.held_out_lrs(folds=trials.fold) for known in trials.known())
    return np.minimum(raw, closeness)


def nearest_to_one(one: FloatArray, other: FloatArray) -> FloatArray:
    """The weaker of two log10 LRs, and 0 where they support different sides."""
    return np.asarray(np.clip(0, np.minimum(one, other), np.maximum(one, other)))
