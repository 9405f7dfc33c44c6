"""From a pair's raw value and closeness to its likelihood ratio."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import attrs
import msgspec
import numpy as np
from numpy.typing import ArrayLike

from evidence_core import BoolArray, FloatArray
from evidence_core.validation import Calibrator, KnownScores, splits
from evidence_glass.elemental.fitting.trials import Trials

# Common glass is as little rare as this share of the background's items, or less.
COMMON_SHARE = 0.1
# One stray fragment can give a raw value of minus hundreds, which would flatten a straight line.
LOWEST_FOR_A_LINE = -5.0
# A trial's own value, when worked out again, must not slip into the gap above it.
ROUNDING = 1e-9
# A gap reaches at most this many times as far as the trials of one source. Further out, pairs of
# one source were not seen, and among varied glass it would take in plainly different ones.
GAP_REACH = 1.1
_SQUARES = np.geomspace(1e-3, 1e9, 1201)

#: The closeness of pairs at these squared distances.
Closeness = Callable[[FloatArray], FloatArray]


@attrs.frozen(eq=False)
class Curve:
    """A calibrator, and the ends of any gap between the trials of one source and of two.

    A hull gives such a gap its lowest LR. No trial lay there to support that, so here it is 1.
    """

    calibrator: Calibrator
    gap: tuple[float, float] | None = None

    @classmethod
    def of(cls, known: KnownScores, method: str = "hull", rows: BoolArray | None = None) -> Self:
        calibrator = known.calibrator(method, rows)
        if (high := calibrator.above_gap) is None:
            return cls(calibrator)
        scores = known.scores if rows is None else known.scores[rows]
        low = float(scores[scores < high].max())
        return cls(calibrator, (low + ROUNDING * max(abs(low), 1), high))

    def within_reach(self, closeness: Closeness) -> Self:
        """This curve of closeness, with its gap cut short at `GAP_REACH`."""
        if self.gap is None:
            return self
        low, high = self.gap
        furthest = np.interp(-high, -closeness(_SQUARES), closeness(GAP_REACH**2 * _SQUARES))
        return attrs.evolve(self, gap=(max(low, float(furthest)), high))

    def in_gap(self, values: ArrayLike) -> BoolArray:
        low, high = self.gap or (0, 0)
        return np.asarray(np.greater(values, low) & np.less(values, high))

    def apply(self, values: ArrayLike) -> FloatArray:
        log10_lrs = self.calibrator.apply(values)
        return (
            np.where(self.in_gap(values), log10_lrs.clip(0), log10_lrs) if self.gap else log10_lrs
        )

    def to_json(self) -> dict[str, Any]:
        return dict(self.calibrator.to_json()) | ({"gap": list(self.gap)} if self.gap else {})

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        calibrator = Calibrator.from_json({key: data[key] for key in data if key != "gap"})
        return cls(calibrator, msgspec.convert(data.get("gap"), tuple[float, float] | None))


@attrs.frozen(eq=False)
class Calibration:
    """What the trials of one design say that a raw value and a closeness are worth.

    A raw value is closeness plus rarity, in log10. `variance` is the trials' usual 1/m + 1/n.
    """

    raw: Curve
    closeness: Curve
    common_rarity: float
    variance: float

    @classmethod
    def of(cls, trials: Trials, variance: float, at: Closeness, curve: str = "hull") -> Self:
        """`curve` is that of the raw value. For closeness, a logistic one lets too much pass."""
        raw, closeness = trials.known()
        if curve == "logistic":
            raw = raw.rescored(np.maximum(raw.scores, LOWEST_FOR_A_LINE))
        rarity = trials.raw[trials.same_source] - trials.closeness[trials.same_source]
        common = float(np.quantile(rarity, COMMON_SHARE))
        return cls(Curve.of(raw, curve), Curve.of(closeness).within_reach(at), common, variance)

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = map(min, self.raw.calibrator.bounds, self.closeness.calibrator.bounds)
        return low, high

    def in_gap(self, score: float, closeness: float) -> bool:
        return bool(self.raw.in_gap(score) or self.closeness.in_gap(closeness))

    def log10_lrs(self, closeness: FloatArray, rarity: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The smaller of the two counts, so rarity cannot outweigh a difference."""
        return self.raw.apply(closeness + rarity), self.closeness.apply(closeness)


def held_out_log10_lrs(trials: Trials, at: Closeness) -> FloatArray:
    """Each trial's LR, from calibrators fitted to the other folds' trials."""
    both, log10_lrs = trials.known(), np.empty(len(trials.raw))
    for train, test in splits(trials.same_source, folds=trials.comparisons.fold):
        raw, closeness = (Curve.of(each, rows=train) for each in both)
        log10_lrs[test] = np.minimum(
            raw.apply(trials.raw[test]), closeness.within_reach(at).apply(trials.closeness[test])
        )
    return log10_lrs


def nearest_to_one(one: FloatArray, other: FloatArray) -> FloatArray:
    """The weaker of two log10 LRs, and 0 where they support different sides."""
    return np.asarray(np.clip(0, np.minimum(one, other), np.maximum(one, other)))
