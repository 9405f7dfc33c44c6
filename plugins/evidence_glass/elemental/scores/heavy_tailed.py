"""A two-level score with Student's t at both levels. It is no LR until it is calibrated.

x and y are means of m control and n recovered replicates, a row a mean.
"""

import math
from functools import partial

import attrs
import numpy as np

from evidence_core import FloatArray
from evidence_glass.elemental.items import Items
from evidence_glass.elemental.scores.covariance import Axes, Levels, whitening
from evidence_glass.elemental.scores.distances import reduce_distances, squared_distances
from evidence_glass.elemental.scores.remembering import Known, remembered
from evidence_glass.formulas import LN_10

ERROR_DEGREES = (128.0, 32.0, 16.0, 12.0, 8.0, 6.0, 4.0, 3.0, 2.0)
KERNEL_DEGREES = 2
BANDWIDTHS = (0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.45, 0.7, 1.0)
MOST_LEFT_OUT = 200
MOST_ITERATIONS = 100
# Replicates tied at a detection limit would let the likelihood shrink the scale to nothing.
SMALLEST_SHARE_OF_U = 1e-4
SMALLEST_EXACT_SUM = 1e-280


@attrs.frozen(eq=False)
class HeavyTailed:
    """Errors are Student's t with scale matrix S, which takes the place of U in the axes."""

    axes: Axes
    centres: FloatArray
    shares: FloatArray
    bandwidth: float
    degrees: float
    known: Known | None = None

    @property
    def parameters(self) -> dict[str, float]:
        return {"bandwidth": self.bandwidth, "degrees_of_freedom": self.degrees}

    def densities(self, x: FloatArray, y: FloatArray, m: float, n: float) -> dict[str, FloatArray]:
        """Row against row: t(x - y; S/m + S/n), K(x, m) and K(y, n)."""
        x, y = self.axes.project(x), self.axes.project(y)
        return self.axes.log10_densities(
            difference=self._log_difference(np.square(x - y).sum(axis=-1), 1 / m + 1 / n),
            control=self._log_population(x, m),
            recovered=self._log_population(y, n),
        )

    @staticmethod
    def combined(
        log10_difference: FloatArray, log10_control: FloatArray, log10_recovered: FloatArray
    ) -> FloatArray:
        """score = t(x - y; S/m + S/n) / sqrt(K(x, m) K(y, n))."""
        return log10_difference - (log10_control + log10_recovered) / 2

    def all_pairs(self, x: FloatArray, y: FloatArray, m: float, n: float) -> FloatArray:
        """The same score for every x (rows) against every y (columns)."""
        x, y = self.axes.project(x), self.axes.project(y)
        score = self._log_difference(squared_distances(x, y), 1 / m + 1 / n)
        score -= (self._log_population(x, m)[:, None] + self._log_population(y, n)) / 2
        return score / LN_10

    def closeness(self, squares: FloatArray, variance: FloatArray | float) -> FloatArray:
        """log10 of the density of the difference alone, where `variance` is 1/m + 1/n."""
        return self._log_difference(squares, variance) / LN_10

    def refitted(self, levels: Levels) -> "HeavyTailed":
        """Fitted to other items for trials, with the same bandwidth and degrees of freedom."""
        start = np.linalg.inv(self.axes.rotation @ self.axes.rotation.T).astype(np.float64)
        floor = SMALLEST_SHARE_OF_U * levels.within
        axes = levels.axes_for(_fit_scale(*_errors(levels.items), self.degrees, start, floor)[0])
        return HeavyTailed(axes, *levels.kernels(axes), self.bandwidth, self.degrees, known={})

    def _log_difference(self, squares: FloatArray, variance: FloatArray | float) -> FloatArray:
        """t(x - y; S/m + S/n), from the squared length of x - y."""
        p = len(self.axes.between)
        return log_student(squares / variance, self.degrees, p) - p / 2 * np.log(variance)

    def _log_population(self, z: FloatArray, q: float) -> FloatArray:
        """K(z, q) = mean over i of t(z - centre_i; h² C + S/q), with 2 degrees of freedom."""
        return remembered(self._log_kernels, self.known, z, q)

    def _log_kernels(self, z: FloatArray, q: float) -> FloatArray:
        scale = _kernel_scale(self.axes, self.bandwidth, q)
        log_sum = partial(_log_kernel_sum, shares=self.shares, p=len(scale))
        sums = reduce_distances(z / scale, self.centres / scale, log_sum)
        return sums - float(np.log(scale).sum())


def log_student(squares: FloatArray, degrees: float, p: int) -> FloatArray:
    """Log density of the standard p-variate t, from the squared length of its argument."""
    return _log_peak(degrees, p) - (degrees + p) / 2 * np.log1p(squares / degrees)


def _log_peak(degrees: float, p: int) -> float:
    log_gammas = math.lgamma((degrees + p) / 2) - math.lgamma(degrees / 2)
    return log_gammas - p / 2 * math.log(degrees * math.pi)


def fit_heavy_tailed(levels: Levels, bandwidth: float | None = None) -> HeavyTailed:
    degrees, scale = fit_errors(levels.items, levels.within)
    axes = levels.axes_for(scale)
    if bandwidth is None:
        bandwidth = _likeliest_bandwidth(levels, axes)
    return HeavyTailed(axes, *levels.kernels(axes), bandwidth, degrees)


def fit_errors(background: Items, within: FloatArray) -> tuple[float, FloatArray]:
    """The likeliest degrees of freedom and scale matrix of a replicate's error."""
    errors, fits, scale = _errors(background), [], within
    for degrees in ERROR_DEGREES:
        scale, likelihood = _fit_scale(*errors, degrees, scale, SMALLEST_SHARE_OF_U * within)
        fits.append((likelihood, degrees, scale))
    return max(fits, key=lambda fit: fit[0])[1:]


def _errors(items: Items) -> tuple[FloatArray, FloatArray]:
    """The fragments' residuals, scaled up to the size of their errors, a column each.

    Those of an item's copies stand once, so each comes with its share of them all.
    """
    firsts, copies = items.distinct
    of_item = np.zeros(len(items))
    of_item[firsts] = copies * (items.counts[firsts] > 1)
    rows = np.flatnonzero(weights := of_item.repeat(items.counts))
    counts = items.counts[items.item_of_fragment[rows]]
    errors = np.ascontiguousarray(items.residuals.take(rows, axis=0).T)
    return errors * np.sqrt(counts / (counts - 1)), weights[rows] / weights.sum()


def _fit_scale(
    errors: FloatArray, shares: FloatArray, degrees: float, scale: FloatArray, floor: FloatArray
) -> tuple[FloatArray, float]:
    """The scale matrix of a t about zero, by reweighting, and its mean log likelihood."""
    likelihood = -math.inf
    for _ in range(MOST_ITERATIONS):
        white = whitening(scale)
        whitened = white.T @ errors
        squares = np.einsum("vi,vi->i", whitened, whitened)
        previous, log_densities = likelihood, log_student(squares, degrees, len(errors))
        likelihood = float(shares @ log_densities + np.log(white.diagonal()).sum())
        if likelihood - previous < 1e-5:
            break
        weights = shares / (degrees + squares)
        scale = (errors * weights) @ errors.T / weights.sum() + floor
    return scale, likelihood


def _likeliest_bandwidth(levels: Levels, axes: Axes) -> float:
    """That under which evenly spaced items are likeliest, by the other sources' kernels."""
    items, (centres, shares) = levels.items, levels.kernels(axes)
    spaced = items.sources[:: math.ceil(len(items) / MOST_LEFT_OUT)]
    left_out = np.searchsorted(items.sources[items.distinct[0]], spaced)
    fragments = int(np.median(items.counts))

    def likelihood(bandwidth: float) -> float:
        scale = _kernel_scale(axes, bandwidth, fragments)
        squares = squared_distances(centres[left_out] / scale, centres / scale)
        squares[np.arange(len(left_out)), left_out] = np.inf
        return float(_log_kernel_sum(squares, shares, len(scale)).mean() - np.log(scale).sum())

    return max(BANDWIDTHS, key=likelihood)


def _kernel_scale(axes: Axes, bandwidth: float, q: float) -> FloatArray:
    return np.sqrt(bandwidth**2 * axes.between + 1 / q)


def _log_kernel_sum(squares: FloatArray, shares: FloatArray, p: int) -> FloatArray:
    """Log of each row's mean t density, worked as multiples of a kernel's peak."""
    squares += KERNEL_DEGREES
    ratios, twice = np.divide(KERNEL_DEGREES, squares, out=squares), KERNEL_DEGREES + p
    log_scale: FloatArray | float = _log_peak(KERNEL_DEGREES, p)
    if ((sums := _half_power(ratios, twice) @ shares) < SMALLEST_EXACT_SUM).any():
        # Far from every kernel, the nearest one takes the place of the peak.
        nearest = ratios.max(axis=1)
        sums = _half_power(ratios / nearest[:, None], twice) @ shares
        log_scale = log_scale + twice / 2 * np.log(nearest)
    return np.asarray(log_scale + np.log(sums))


def _half_power(values: FloatArray, twice: int) -> FloatArray:
    """values ** (twice / 2), by squaring: several times faster than a general power."""
    base, exponent = (np.sqrt(values), twice) if twice % 2 else (values, twice // 2)
    power = base
    for bit in f"{exponent:b}"[1:]:
        power = np.square(power, out=None if power is base else power)
        if bit == "1":
            power *= base
    return power
