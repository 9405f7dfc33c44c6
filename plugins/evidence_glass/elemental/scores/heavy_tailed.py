"""A two-level score with Student's t at both levels. It is no LR until it is calibrated.

x and y are means of m control and n recovered replicates, a row a mean.
"""

import math

import attrs
import numpy as np

from evidence_core import FloatArray
from evidence_glass.elemental.items import Items
from evidence_glass.elemental.scores.covariance import (
    Axes,
    between_covariance,
    principal_axes,
    whitening,
    within_covariance,
)
from evidence_glass.elemental.scores.distances import reduce_distances, squared_distances
from evidence_glass.formulas import LN_10

ERROR_DEGREES = (128.0, 32.0, 16.0, 12.0, 8.0, 6.0, 4.0, 3.0, 2.0)
KERNEL_DEGREES = 2
BANDWIDTHS = (0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.45, 0.7, 1.0)
MOST_LEFT_OUT = 200
MOST_ITERATIONS = 100
# Replicates tied at a detection limit would let the likelihood shrink the scale to nothing.
SMALLEST_SHARE_OF_U = 1e-4


@attrs.frozen(eq=False)
class HeavyTailed:
    """Errors are Student's t with scale matrix S, which takes the place of U in the axes."""

    axes: Axes
    centres: FloatArray
    bandwidth: float
    degrees: float

    @property
    def parameters(self) -> dict[str, float]:
        return {"bandwidth": self.bandwidth, "degrees_of_freedom": self.degrees}

    def densities(self, x: FloatArray, y: FloatArray, m: float, n: float) -> dict[str, FloatArray]:
        """Row against row: t(x - y; S/m + S/n), K(x, m) and K(y, n)."""
        x, y = self.axes.project(x), self.axes.project(y)
        return self.axes.log10_densities(
            difference=self._log_difference(np.square(x - y).sum(axis=1), 1 / m + 1 / n),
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

    def refitted(self, items: Items) -> "HeavyTailed":
        """Fitted to other items, with the same bandwidth and degrees of freedom."""
        within = within_covariance(items)
        start = np.linalg.inv(self.axes.rotation @ self.axes.rotation.T).astype(np.float64)
        scale, _ = _fit_scale(_errors(items), self.degrees, start, SMALLEST_SHARE_OF_U * within)
        axes = principal_axes(items.means.mean(axis=0), scale, between_covariance(items, within))
        return attrs.evolve(self, axes=axes, centres=axes.project(items.means))

    def _log_difference(self, squares: FloatArray, variance: FloatArray | float) -> FloatArray:
        """t(x - y; S/m + S/n), from the squared length of x - y."""
        p = len(self.axes.between)
        return log_student(squares / variance, self.degrees, p) - p / 2 * np.log(variance)

    def _log_population(self, z: FloatArray, q: float) -> FloatArray:
        """K(z, q) = mean over i of t(z - centre_i; h² C + S/q), with 2 degrees of freedom."""
        scale = _kernel_scale(self.axes, self.bandwidth, q)
        sums = reduce_distances(
            z / scale, self.centres / scale, lambda squares: _log_kernel_sum(squares, len(scale))
        )
        return sums - float(np.log(len(self.centres)) + np.log(scale).sum())


def log_student(squares: FloatArray, degrees: float, p: int) -> FloatArray:
    """Log density of the standard p-variate t, from the squared length of its argument."""
    power = (degrees + p) / 2
    constant = math.lgamma(power) - math.lgamma(degrees / 2) - p / 2 * math.log(degrees * math.pi)
    return constant - power * np.log1p(squares / degrees)


def fit_heavy_tailed(background: Items, bandwidth: float | None = None) -> HeavyTailed:
    within = within_covariance(background)
    degrees, scale = fit_errors(background, within)
    between = between_covariance(background, within)
    axes = principal_axes(background.means.mean(axis=0), scale, between)
    centres = axes.project(background.means)
    if bandwidth is None:
        bandwidth = max(BANDWIDTHS, key=lambda h: _left_out_likelihood(background, axes, h))
    return HeavyTailed(axes, centres, bandwidth, degrees)


def fit_errors(background: Items, within: FloatArray) -> tuple[float, FloatArray]:
    """The likeliest degrees of freedom and scale matrix of a replicate's error."""
    errors, fits, scale = _errors(background), [], within
    for degrees in ERROR_DEGREES:
        scale, likelihood = _fit_scale(errors, degrees, scale, SMALLEST_SHARE_OF_U * within)
        fits.append((likelihood, degrees, scale))
    return max(fits, key=lambda fit: fit[0])[1:]


def _errors(items: Items) -> FloatArray:
    """The fragments' residuals, scaled up to the size of their errors."""
    counts = items.counts[items.item_of_fragment]
    repeated = counts[counts > 1]
    return np.asarray(items.residuals[counts > 1] * np.sqrt(repeated / (repeated - 1))[:, None])


def _fit_scale(
    errors: FloatArray, degrees: float, scale: FloatArray, floor: FloatArray
) -> tuple[FloatArray, float]:
    """The scale matrix of a t about zero, by reweighting, and its mean log likelihood."""
    p, likelihood = errors.shape[1], -math.inf
    for _ in range(MOST_ITERATIONS):
        white = whitening(scale)
        squares = np.square(errors @ white).sum(axis=1)
        previous = likelihood
        likelihood = float(log_student(squares, degrees, p).mean() + np.log(np.diag(white)).sum())
        if likelihood - previous < 1e-5:
            break
        weights = 1 / (degrees + squares)
        scale = (errors.T * weights) @ errors / weights.sum() + floor
    return scale, likelihood


def _left_out_likelihood(items: Items, axes: Axes, bandwidth: float) -> float:
    """Mean log density of evenly spaced items under other sources' kernels, less a constant."""
    scale = _kernel_scale(axes, bandwidth, int(np.median(items.counts)))
    centres = axes.project(items.means) / scale
    left_out = slice(0, None, math.ceil(len(items) / MOST_LEFT_OUT))
    squares = squared_distances(centres[left_out], centres)
    squares[items.sources[left_out, None] == items.sources] = np.inf
    return float(_log_kernel_sum(squares, len(scale)).mean() - np.log(scale).sum())


def _kernel_scale(axes: Axes, bandwidth: float, q: float) -> FloatArray:
    return np.sqrt(bandwidth**2 * axes.between + 1 / q)


def _log_kernel_sum(squares: FloatArray, p: int) -> FloatArray:
    """Log of each row's sum of t densities, worked as shares of its nearest kernel's."""
    nearest = squares.min(axis=1)
    ratios = (KERNEL_DEGREES + nearest[:, None]) / (KERNEL_DEGREES + squares)
    # ratios ** ((degrees + p) / 2), by multiplying: several times faster than a general power.
    whole, half = divmod(KERNEL_DEGREES + p, 2)
    shares = np.sqrt(ratios) if half else np.ones_like(ratios)
    for _ in range(whole):
        shares *= ratios
    return np.asarray(log_student(nearest, KERNEL_DEGREES, p) + np.log(shares.sum(axis=1)))
