"""How refractive index is distributed over the glass that a person might carry by chance."""

from functools import cache, cached_property

import attrs
import numpy as np

from evidence_core import FloatArray
from evidence_glass.formulas.tabulated import Tabulated

# No instrument resolves less, and a background of tied values must still get a width.
SMALLEST_BANDWIDTH = 2e-5
_STEPS_PER_WIDTH = 32
_WIDTHS_OF_REACH = 8
_LEVELS_PER_DOUBLING = 16


def log_normal(value: FloatArray, mean: FloatArray | float, variance: FloatArray) -> FloatArray:
    """Log of N(value; mean, variance)."""
    return -0.5 * (np.log(2 * np.pi * variance) + (value - mean) ** 2 / variance)


@attrs.frozen(eq=False)
class NormalPopulation:
    mu: FloatArray
    tau: FloatArray

    def log_density(
        self, index: FloatArray, error_variance: FloatArray | float = 0.0
    ) -> FloatArray:
        """Log density of a random glass's index, when measured with this error variance."""
        return log_normal(index, self.mu, self.tau**2 + error_variance)

    def draw(self, rng: np.random.Generator, size: int) -> FloatArray:
        return rng.normal(self.mu, self.tau, size)


def silverman_bandwidth(indices: FloatArray) -> float:
    """Silverman's rule: 0.9 min(sd, IQR / 1.34) k^(-1/5)."""
    # The quartiles of np.quantile, which takes several times as long.
    ranks = np.arange(len(indices))
    lower, upper = np.interp([0.25 * ranks[-1], 0.75 * ranks[-1]], ranks, np.sort(indices))
    deviation = np.std(indices, ddof=1)
    spread = min(deviation, (upper - lower) / 1.34) if upper > lower else deviation
    return max(float(0.9 * spread * len(indices) ** -0.2), SMALLEST_BANDWIDTH)


class KernelPopulation:
    """Gaussian kernel estimate in which the glass in question counts as one more glass.

        f(z) = (N(0; 0, v) + k mean_i N(z; z_i, v)) / (k + 1),  v = h² + error variance

    The extra glass keeps f from vanishing: a glass unlike all k is as rare as one in k + 1, and
    no rarer. f is tabulated on demand at fixed levels of v, so a look-up costs the same for any
    size of background, and a row's value does not depend on the rows beside it.
    """

    def __init__(
        self,
        indices: FloatArray,
        bandwidth: float | None = None,
        glasses: int | None = None,
        steps: int = _STEPS_PER_WIDTH,
    ) -> None:
        """`glasses` is k, if several indices are of one. A kernel's width has `steps` points."""
        self.size, self._steps = glasses or len(indices), steps
        self.bandwidth = silverman_bandwidth(indices) if bandwidth is None else bandwidth
        self._values, rows = np.unique(indices, return_counts=True)
        self._counts = rows * (self.size / len(indices))
        self.tau = float(indices.std())
        self.extent = float(indices.min()), float(indices.max())
        self._table = cache(self._tabulate)

    def log_density(
        self, index: FloatArray, error_variance: FloatArray | float = 0.0
    ) -> FloatArray:
        if not np.count_nonzero(error_variance):
            return np.log(self._table(0)(index))
        position = _LEVELS_PER_DOUBLING * np.log2(1 + error_variance / self.bandwidth**2)
        levels = position.astype(np.intp)
        if (level := int(levels.min())) == levels.max():
            return np.log(self._blended(level, index, position))
        index, position, levels = np.broadcast_arrays(index, position, levels)
        density = np.empty(index.shape)
        for level in np.flatnonzero(np.bincount(levels.ravel())).tolist():
            rows = levels == level
            density[rows] = self._blended(level, index[rows], position[rows])
        return np.log(density)

    def share_between(self, low: FloatArray, high: FloatArray) -> FloatArray:
        """The integral of f from `low` to `high`, or 1 if that is less."""
        between, floor = self._below(high) - self._below(low), self._table(0).values[0]
        share: FloatArray = np.minimum(between + floor * (high - low), 1)
        return share

    def draw(self, rng: np.random.Generator, size: int) -> FloatArray:
        entries = rng.choice(self._values, size, p=self._counts / self.size)
        return rng.normal(entries, self.bandwidth)

    def _blended(self, level: int, index: FloatArray, position: FloatArray) -> FloatArray:
        """f at positions between this level and the next."""
        narrower, wider = self._table(level)(index), self._table(level + 1)(index)
        return narrower + (position - level) * (wider - narrower)

    @cached_property
    def _below(self) -> Tabulated:
        """The integral of f up to each index, without the extra glass."""
        f = self._table(0)
        own = f.values - f.values[0]
        return Tabulated(f.start, f.step, f.step * (np.cumsum(own) - own / 2))

    def _tabulate(self, level: int) -> Tabulated:
        """f, by linear binning and convolution."""
        width = self.bandwidth * 2 ** (level / _LEVELS_PER_DOUBLING / 2)
        step, reach = width / self._steps, self._steps * _WIDTHS_OF_REACH
        position = (self._values - self._values[0]) / step
        cell = position.astype(np.intp)
        share, cells = position - cell, cell[-1] + 2
        binned = np.bincount(cell, self._counts * (1 - share), cells)
        binned += np.bincount(cell + 1, self._counts * share, cells)
        kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / self._steps) ** 2)
        table = (1 + np.convolve(binned, kernel)) / ((self.size + 1) * width * np.sqrt(2 * np.pi))
        return Tabulated(float(self._values[0] - reach * step), step, table)


Population = NormalPopulation | KernelPopulation
