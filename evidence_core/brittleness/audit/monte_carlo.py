"""Monte Carlo draws from the inputs' uncertainty."""

import math

import attrs
import numpy as np

from evidence_core.arrays import FloatArray, IntArray
from evidence_core.brittleness.search.response import Change, Reading
from evidence_core.brittleness.search.starting_points import StartingPoints
from evidence_core.validation.metrics.intervals import clopper_pearson


@attrs.frozen(eq=False)
class Draws:
    """The draws' reading, how many made each change, and the direction in which the LR rose."""

    reading: Reading
    counts: IntArray
    trend: FloatArray = attrs.Factory(lambda: np.empty(0))

    def __len__(self) -> int:
        return len(self.reading.log10_lr)

    @property
    def stated(self) -> FloatArray:
        """The log10 LRs of the draws that get a figure."""
        return self.reading.log10_lr[np.isfinite(self.reading.log10_lr)]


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
    readings = []
    counts = np.zeros(len(Change), dtype=np.int64)
    trend = np.zeros(probe.dimensions)
    for start in range(0, draws, probe.batch_rows):
        scores = rng.standard_normal((min(probe.batch_rows, draws - start), probe.dimensions))
        reading, changed = candidates.visit(scores)
        readings.append(reading)
        counts += np.count_nonzero(changed, axis=1)
        trend += (reading.guide - reading.guide.mean()) @ scores
    return Draws(Reading.joined(readings), counts, trend)
