"""The scores that an ensemble was calibrated on, kept so that an audit can fit them again."""

from collections.abc import Mapping
from typing import Literal, Self

import attrs
import numpy as np

from evidence_core import Array, BoolArray, FloatArray, IntArray
from evidence_core.validation import KnownScores

# The numbers of comparison samples that are calibrated for. A case takes the most that it has.
COMPARISONS = (0, 1, 3)
# With fewer answered samples of either class, there is no calibration.
MIN_ANSWERED = 10
# The share of known samples that are fitted too badly to be answered.
MISFIT_RATE = 0.005
# The share of liquid-free samples that would be suspected of a liquid as comparison samples.
SUSPECT_RATE = 0.01

Score = Literal["opinion", "unmixing", "both"]


def lr_score(kind: Score, opinion: FloatArray, unmixing: FloatArray) -> FloatArray:
    """The score to calibrate. `both` is unmixing's times the root of the projected probability."""
    if kind == "opinion":
        return opinion
    weight = (1 + 10**-opinion) ** -0.5 if kind == "both" else 1
    # The hull heeds only the order. This scale suits a logistic curve, with 0 near an LR of 1.
    return np.log10(0.02 + 50 * weight * unmixing)


@attrs.frozen(eq=False)
class CalibrationSet:
    """A row a sample, with NaN for a score that it lacks.

    `answered` and `opinion` are the members'. `unmixing` and `misfit` have a column for each
    number of `COMPARISONS`.
    """

    labels: BoolArray
    sources: IntArray
    answered: BoolArray
    opinion: FloatArray
    unmixing: FloatArray
    misfit: FloatArray

    def take(self, rows: BoolArray) -> Self:
        return type(self)(*(array[rows] for array in self.arrays().values()))

    def scores(self, kind: Score, comparisons: int) -> FloatArray:
        return lr_score(kind, self.opinion, self.unmixing[:, COMPARISONS.index(comparisons)])

    def max_misfit(self, comparisons: int) -> float:
        misfit = self.misfit[:, COMPARISONS.index(comparisons)]
        return float(np.nanquantile(misfit, 1 - MISFIT_RATE))

    def highest_without_liquid(self) -> float:
        """The unmixing score, with no comparison, that few liquid-free samples exceed."""
        return float(np.quantile(self.unmixing[~self.labels, 0], 1 - SUSPECT_RATE))

    def known(self, kind: Score, comparisons: int) -> KnownScores | None:
        """The rows that have this score; None where too few of a class are answered."""
        scores, answered = self.scores(kind, comparisons), self.answered
        rows = ~np.isnan(scores)
        if comparisons and rows.any():
            answered = self.misfit[:, COMPARISONS.index(comparisons)] <= self.max_misfit(
                comparisons
            )
        if np.bincount(self.labels[rows & answered], minlength=2).min() < MIN_ANSWERED:
            return None
        return KnownScores.of(scores[rows], self.labels[rows], self.sources[rows], answered[rows])

    def arrays(self) -> dict[str, Array]:
        return attrs.asdict(self, recurse=False)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        rows, wide = arrays["labels"].shape[:1], (*arrays["labels"].shape[:1], len(COMPARISONS))
        expected = [("b", rows), ("i", rows), ("b", rows), ("f", rows), ("f", wide), ("f", wide)]
        known = cls(**arrays)
        if [(x.dtype.kind, x.shape) for x in known.arrays().values()] != expected:
            raise ValueError("the arrays of its calibration set do not fit together")
        return known
