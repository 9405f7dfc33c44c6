"""Monte Carlo draws from the inputs' uncertainty."""

import math

import attrs
import numpy as np

from evidence_core.arrays import FloatArray, IntArray
from evidence_core.brittleness.search.response import Change, Conclusion, Reading
from evidence_core.brittleness.search.starting_points import StartingPoints
from evidence_core.validation.metrics.intervals import clopper_pearson


@attrs.frozen(eq=False)
class Draws:
    """The draws' values, how many made each change, and the direction in which the LR rose.

    `log10_lr` and `raw` are each in ascending order, with NaN last.
    """

    log10_lr: FloatArray
    raw: FloatArray
    counts: IntArray
    trend: FloatArray = attrs.Factory(lambda: np.empty(0))

    @classmethod
    def of(cls, reading: Reading, conclusion: Conclusion) -> "Draws":
        counts = np.count_nonzero(conclusion.changes(reading.log10_lr), axis=1)
        return cls(np.sort(reading.log10_lr), np.sort(reading.raw), counts)

    def __len__(self) -> int:
        return len(self.log10_lr)

    @property
    def stated(self) -> FloatArray:
        """The log10 LRs of the draws that get a figure."""
        return within(self.log10_lr, np.inf)

    @property
    def extremes(self) -> Reading:
        """The least and greatest figures, and any exclusion or withheld LR beyond them."""

        def ends(ordered: FloatArray) -> FloatArray:
            low, high = ordered.searchsorted(-np.inf, "right"), ordered.searchsorted(np.inf)
            return ordered.take(np.array([0, low, high - 1, high, len(ordered) - 1]), mode="clip")

        return Reading(ends(self.log10_lr), ends(self.raw))


def within(ordered: FloatArray, limit: float) -> FloatArray:
    """Those of some ascending values whose size is below the limit."""
    return ordered[ordered.searchsorted(-limit, "right") : ordered.searchsorted(limit)]


def quantiles(ordered: FloatArray, levels: FloatArray) -> FloatArray:
    """Linear between two of some ascending values. A level beyond 0 or 1 gives the end."""
    places = levels.clip(0, 1) * (len(ordered) - 1)
    ranks = places.astype(int)
    below, above = ordered[ranks], ordered.take(ranks + 1, mode="clip")
    return np.asarray((above - below) * (places - ranks) + below)


@attrs.frozen
class Share:
    """A probability estimated from independent trials."""

    count: int
    trials: int

    @property
    def estimate(self) -> float:
        return self.count / self.trials

    @property
    def error(self) -> float:
        """The standard error, with half a trial added to each side so that it is never zero."""
        share = (self.count + 0.5) / (self.trials + 1)
        return math.sqrt(share * (1 - share) / self.trials)

    @property
    def interval(self) -> tuple[float, float]:
        """The exact binomial 95% interval."""
        exact = clopper_pearson(self.estimate, self.trials)
        return exact.low or 0.0, exact.high or 1.0


def draw(candidates: StartingPoints, draws: int, rng: np.random.Generator) -> Draws:
    """Evaluate independent draws in batches. `candidates` keeps those that cross a cliff."""
    probe = candidates.probe
    values = np.empty((2, draws))
    counts = np.zeros(len(Change), dtype=np.int64)
    trend = np.zeros(probe.dimensions)
    for start in range(0, draws, probe.batch_rows):
        scores = rng.standard_normal((min(probe.batch_rows, draws - start), probe.dimensions))
        reading, changed = candidates.visit(scores)
        values[:, start : start + len(scores)] = reading.log10_lr, reading.raw
        counts += [np.count_nonzero(rows) for rows in changed]
        guide = reading.guide
        trend += (guide - guide.mean()) @ scores
    values.sort(axis=1)
    return Draws(values[0], values[1], counts, trend)
