"""The two-level model with normal errors (Aitken and Lucy 2004): `normal` and `kernel`.

x and y are means of m control and n recovered replicates, a row a mean.
"""

from functools import partial

import attrs
import numpy as np

from evidence_core import FloatArray
from evidence_glass.elemental.scores.covariance import Axes, Levels
from evidence_glass.elemental.scores.distances import reduce_distances, squared_distances
from evidence_glass.elemental.scores.remembering import Known, remembered
from evidence_glass.formulas import LN_10

# Kernels are scaled so that each row's largest is exp(345), and none is below exp(-345). A product
# of two, and a share, then neither overflows nor underflows. That floor changes no digit of a sum
# of products above exp(45); smaller sums are worked out one by one.
LOG_RANGE = 345.0
SMALLEST_EXACT_SUM = float(np.exp(45))


@attrs.frozen(eq=False)
class TwoLevel:
    """Sources are a mixture of normals with covariance h² C; errors are normal, with U.

    The normal method is the mixture of one, at the overall mean, with h = 1.
    """

    axes: Axes
    centres: FloatArray
    shares: FloatArray
    bandwidth: float
    known: Known | None = None

    @property
    def parameters(self) -> dict[str, float]:
        return {"bandwidth": self.bandwidth} if len(self.centres) > 1 else {}

    def densities(self, x: FloatArray, y: FloatArray, m: float, n: float) -> dict[str, FloatArray]:
        """Row against row: N(x - y; 0, U/m + U/n), F(w, m + n), F(x, m) and F(y, n)."""
        x, y = self.axes.project(x), self.axes.project(y)
        return self.axes.log10_densities(
            difference=self._log_difference(np.square(x - y).sum(axis=-1), 1 / m + 1 / n),
            pooled=remembered(self._log_kernels, None, (m * x + n * y) / (m + n), m + n),
            control=self._log_population(x, m),
            recovered=self._log_population(y, n),
        )

    @staticmethod
    def combined(
        log10_difference: FloatArray,
        log10_pooled: FloatArray,
        log10_control: FloatArray,
        log10_recovered: FloatArray,
    ) -> FloatArray:
        """LR = N(x - y; 0, U/m + U/n) F(w, m + n) / (F(x, m) F(y, n))."""
        return log10_difference + log10_pooled - log10_control - log10_recovered

    def all_pairs(self, x: FloatArray, y: FloatArray, m: float, n: float) -> FloatArray:
        """The same LR for every x (rows) against every y (columns)."""
        x, y = self.axes.project(x), self.axes.project(y)
        log_lr = self._log_difference(squared_distances(x, y), 1 / m + 1 / n)
        log_lr += self._log_population_of_pairs(x, y, m, n)
        log_lr -= self._log_population(x, m)[:, None] + self._log_population(y, n)
        return log_lr / LN_10

    def closeness(self, squares: FloatArray, variance: FloatArray | float) -> FloatArray:
        """log10 of the density of the difference alone, where `variance` is 1/m + 1/n."""
        return self._log_difference(squares, variance) / LN_10

    def refitted(self, levels: Levels) -> "TwoLevel":
        """Fitted to other items for their trials, with the same bandwidth."""
        if len(self.centres) == 1:
            return fit_normal(levels)
        return attrs.evolve(fit_kernel(levels, self.bandwidth), known={})

    def _log_difference(self, squares: FloatArray, variance: FloatArray | float) -> FloatArray:
        """N(x - y; 0, U/m + U/n), from the squared length of x - y."""
        constant = len(self.axes.between) * np.log(2 * np.pi * variance)
        return np.asarray(-(squares / variance + constant) / 2)

    def _log_population(self, z: FloatArray, q: float) -> FloatArray:
        """F(z, q) = mean over i of N(z; centre_i, h² C + U/q)."""
        return remembered(self._log_kernels, self.known, z, q)

    def _log_kernels(self, z: FloatArray, q: float) -> FloatArray:
        sd = self._kernel_sd(q)
        return self._log_kernel_sums(z / sd, self.centres / sd) - _log_mass(sd)

    def _log_kernel_sums(self, points: FloatArray, centres: FloatArray) -> FloatArray:
        if len(centres) == 1:
            return np.asarray(-np.vecdot(points - centres, points - centres) / 2)
        return reduce_distances(points, centres, partial(_log_kernel_sum, shares=self.shares))

    def _log_population_of_pairs(
        self, x: FloatArray, y: FloatArray, m: float, n: float
    ) -> FloatArray:
        """F(w, m + n) for all pairs, as one product of matrices.

        With w = a x + b y and a + b = 1, |w - c|² = a |x - c|² + b |y - c|² - a b |x - y|², so
        each kernel is a factor in x, times a factor in y, times one that all kernels share.
        """
        a, b = m / (m + n), n / (m + n)
        sd = self._kernel_sd(m + n)
        x, y, centres = x / sd, y / sd, self.centres / sd
        x_factors, x_scale = _relative_kernels(squared_distances(x, centres), a)
        y_factors, y_scale = _relative_kernels(squared_distances(y, centres), b)
        x_factors *= self.shares
        sums = x_factors @ y_factors.T
        i, j = np.divmod(np.flatnonzero(sums < SMALLEST_EXACT_SUM), len(y))
        log_sums: FloatArray = np.log(sums, out=sums)
        log_sums += x_scale[:, None]
        log_sums += y_scale
        log_sums += a * b / 2 * squared_distances(x, y)
        log_sums[i, j] = self._log_kernel_sums(a * x[i] + b * y[j], centres)
        return log_sums - _log_mass(sd)

    def _kernel_sd(self, q: float) -> FloatArray:
        return np.sqrt(self.bandwidth**2 * self.axes.between + 1 / q)


def silverman_bandwidth(items: int, variables: int) -> float:
    """h = (4 / ((p + 2) k))^(1 / (p + 4)), as in lir."""
    return float((4 / ((variables + 2) * items)) ** (1 / (variables + 4)))


def fit_normal(levels: Levels) -> TwoLevel:
    return TwoLevel(levels.axes, np.zeros((1, len(levels.within))), np.ones(1), 1.0)


def fit_kernel(levels: Levels, bandwidth: float | None = None) -> TwoLevel:
    if bandwidth is None:
        bandwidth = silverman_bandwidth(len(levels.items), len(levels.within))
    return TwoLevel(levels.axes, *levels.kernels(levels.axes), bandwidth)


def _log_mass(sd: FloatArray) -> float:
    """What a bare kernel integrates to."""
    return float(np.log(np.sqrt(2 * np.pi) * sd).sum())


def _relative_kernels(squares: FloatArray, power: float = 1.0) -> tuple[FloatArray, FloatArray]:
    """exp(-power squares/2) over a scale for each row, and the log of that scale."""
    log_scale = -power / 2 * squares.min(axis=1) - LOG_RANGE
    squares *= -power / 2
    squares -= log_scale[:, None]
    return np.exp(squares.clip(-LOG_RANGE, LOG_RANGE, out=squares), out=squares), log_scale


def _log_kernel_sum(squares: FloatArray, shares: FloatArray) -> FloatArray:
    kernels, log_scale = _relative_kernels(squares)
    return np.asarray(log_scale + np.log(kernels @ shares))
