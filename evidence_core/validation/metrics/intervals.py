"""95% intervals, from resamples and for rates."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import ArrayLike

from evidence_core.arrays import FloatArray
from evidence_core.validation.labelled_scores import checked_flags
from evidence_core.validation.metrics.bootstrap import DEFAULT_RESAMPLES, Bootstrap, Sum
from evidence_core.validation.metrics.delong import TAIL, Z
from evidence_core.validation.sources import Sources

# Resampling fewer sources than this says little about their variation.
MIN_SOURCES = 5
TOO_FEW = f"an interval needs {MIN_SOURCES} independent sources in each class"
INFINITE = "infinite, because an LR of zero or infinity points the wrong way"


@frozen
class Estimate:
    """A measure with its 95% interval, which is absent where the data cannot give one."""

    value: float
    low: float | None = None
    high: float | None = None

    def to_json(self, name: str) -> dict[str, Any]:
        """The keys `name` and `name_ci`, with `name_reason` if either is null."""
        if math.isinf(self.value):
            return {name: None, f"{name}_ci": None, f"{name}_reason": INFINITE}
        if self.low is None:
            return {name: self.value, f"{name}_ci": None, f"{name}_reason": TOO_FEW}
        return {name: self.value, f"{name}_ci": [self.low, self.high]}


def _student_quantile(sources: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(sources - 1, 1 - TAIL))


def percentile_interval(
    value: float, resampled: FloatArray, sources: int, most: float = math.inf
) -> Estimate:
    """Hesterberg's expanded percentile interval, which allows for a small number of sources.

    Given several rows of resamples, it spans all of their intervals.
    """
    if sources < MIN_SOURCES or math.isinf(value):
        return Estimate(value)
    tail = NormalDist().cdf(-math.sqrt(sources / (sources - 1)) * _student_quantile(sources))
    ends = np.quantile(resampled, [tail, 1 - tail], axis=-1).clip(0, most)
    return Estimate(value, float(ends.min(initial=value)), float(ends.max(initial=value)))


def clopper_pearson(share: float, trials: float) -> Estimate:
    """The exact binomial interval."""
    from scipy.special import betaincinv

    events, others = share * trials, (1 - share) * trials
    low = betaincinv(events, others + 1, TAIL) if share > 0 else 0.0
    high = betaincinv(events + 1, others, 1 - TAIL) if share < 1 else 1.0
    return Estimate(share, float(low), float(high))


def korn_graubard(share: float, resampled: FloatArray, rows: int, sources: int) -> Estimate:
    """The binomial interval for as many independent trials as the resampled variance implies.

    A share of 0 or 1 shows no variance, so each source then counts as a single trial.
    """
    if sources < MIN_SOURCES:
        return Estimate(share)
    if share in (0, 1):
        return clopper_pearson(share, sources)
    variance = max(float(resampled.var()) * sources / (sources - 1), share * (1 - share) / rows)
    trials = share * (1 - share) / variance * (Z / _student_quantile(sources)) ** 2
    return clopper_pearson(share, trials)


def rate(events: ArrayLike, sources: ArrayLike | None = None, *, seed: int = 0) -> Estimate:
    """The share of rows with an event, and an interval that allows for shared sources."""
    flags = checked_flags(events, "event")
    share = float(flags.mean())
    if sources is None:
        return clopper_pearson(share, flags.size)
    origin = Sources.of(sources, flags.size)
    (counts,) = Bootstrap.of(origin, DEFAULT_RESAMPLES, seed).totals([Sum(flags, 2)])
    counts = counts[counts.any(axis=1)]
    resampled = counts[1:, 1] / counts[1:].sum(axis=1)
    return korn_graubard(share, resampled, flags.size, origin.independent(np.ones_like(flags)))
