"""Monte Carlo draws from the inputs' uncertainty."""

import math

import attrs
import numpy as np

from evidence_core.arrays import FloatArray, IntArray
from evidence_core.brittleness.search.response import Change
from evidence_core.brittleness.search.starting_points import StartingPoints


@attrs.frozen(eq=False)
class Draws:
    """Each draw's log10 LR (NaN if withheld), how many made each change, and the direction in
    which the LR rose on the whole."""

    log10_lr: FloatArray
    counts: IntArray
    trend: FloatArray

    @property
    def stated(self) -> FloatArray:
        return self.log10_lr[~np.isnan(self.log10_lr)]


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
        """Wilson's 95% interval."""
        from scipy.stats import binomtest

        low, high = binomtest(self.count, self.trials).proportion_ci(method="wilson")
        return float(low), float(high)


def draw(candidates: StartingPoints, draws: int, rng: np.random.Generator) -> Draws:
    """Evaluate independent draws in batches. `candidates` keeps those that cross a cliff."""
    probe = candidates.probe
    log10_lr = np.empty(draws)
    counts = np.zeros(len(Change), dtype=np.int64)
    trend = np.zeros(probe.dimensions)
    for start in range(0, draws, probe.batch_rows):
        scores = rng.standard_normal((min(probe.batch_rows, draws - start), probe.dimensions))
        reading, changed = candidates.visit(scores)
        log10_lr[start : start + len(scores)] = reading.log10_lr
        counts += np.count_nonzero(changed, axis=1)
        trend += (reading.guide - reading.guide.mean()) @ scores
    return Draws(log10_lr, counts, trend)
