"""Transfer from the circumstances: Curran, Triggs, Buckleton, Walsh and Hicks (1998).

Given how the window broke and the shares that were kept and found, the count is Poisson with mean

    transferred · scatter · share

So Tn is a mean of Poisson terms: over the scatter on a fine grid, and over the share, which is
narrow beside it, by quadrature of a log-normal distribution with the share's mean and variance.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from evidence_core import FloatArray
from evidence_glass.formulas.tabulated import Tabulated
from evidence_glass.formulas.transfer import poisson_log_transfer

#: The largest count that the grid resolves.
MAX_COUNT = 500
_STEP = 0.02
_LOG_SCATTERS = np.arange(-16, 3, _STEP)
_LOG_MEANS = np.arange(-20, 12, _STEP)
_QUANTILES = 400
_NODES = 5

#: The ends of a uniform distribution.
Range = tuple[FloatArray, FloatArray]


class Rates(NamedTuple):
    """The share of fragments that are highly persistent, the shares lost, and the share found."""

    persistent: FloatArray
    first_hour_loss: Range
    hourly_loss: Range
    persistent_first_hour_loss: Range
    persistent_hourly_loss: Range
    recovery: Range


def curran_log_transfer(
    n: FloatArray,
    transferred: FloatArray,
    distance: FloatArray,
    hours: FloatArray,
    rates: Rates,
    or_more: bool = False,
) -> FloatArray:
    """Log Tn, or with `or_more` that of n or more. It is NaN for an n above `MAX_COUNT`."""
    mean, square = share_moments(hours, rates)
    # After about a year the square underflows, and nothing is left to vary.
    variance = np.where(square > 1e-300, np.log(square / mean**2), 0).clip(min=0)
    centre = np.log(transferred * mean) - variance / 2
    n, distance, centre, variance = np.broadcast_arrays(n, distance, centre, variance)
    log_t, (nodes, weights) = np.full(n.shape, np.nan), _quadrature()
    for metres in np.unique(distance):
        for count in np.unique(n[n <= MAX_COUNT]):
            cells = (distance == metres) & (n == count)
            log_means = centre[cells][:, None] + np.sqrt(variance[cells])[:, None] * nodes
            terms = np.exp(_log_terms(float(count), float(metres), or_more)(log_means))
            log_t[cells] = np.log(terms @ weights / weights.sum())
    return log_t


def mean_found(distance: float, hours: FloatArray, rates: Rates) -> FloatArray:
    """The mean number that are found for each one of `transferred`."""
    return float(_scatter(distance) @ np.exp(_LOG_SCATTERS)) * share_moments(hours, rates)[0]


def share_moments(hours: FloatArray, rates: Rates) -> tuple[FloatArray, FloatArray]:
    """The mean and the mean square of the share of transferred fragments that is kept and found."""

    def kept(first_loss: Range, later_loss: Range, power: int) -> FloatArray:
        first, later = ((1 - high, 1 - low) for low, high in (first_loss, later_loss))
        whole, part = np.divmod(np.maximum(hours - 1, 0), 1)
        in_first = _moment(first, power * np.minimum(hours, 1))
        return in_first * _moment(later, power) ** whole * _moment(later, power * part)

    ordinary, persistent = (
        [weight**power * kept(first, later, power) for power in (1, 2)]
        for weight, first, later in (
            (1 - rates.persistent, rates.first_hour_loss, rates.hourly_loss),
            (rates.persistent, rates.persistent_first_hour_loss, rates.persistent_hourly_loss),
        )
    )
    mean = ordinary[0] + persistent[0]
    square = ordinary[1] + 2 * ordinary[0] * persistent[0] + persistent[1]
    return mean * _moment(rates.recovery, 1), square * _moment(rates.recovery, 2)


def _moment(ends: Range, power: FloatArray | float) -> FloatArray:
    """The mean of this power of a uniform share."""
    low, high = ends
    narrow = high - low < 1e-6
    width = np.where(narrow, 1, high - low) * (power + 1)
    return np.where(narrow, high**power, (high ** (power + 1) - low ** (power + 1)) / width)


@cache
def _quadrature() -> tuple[FloatArray, FloatArray]:
    """Gauss and Hermite's nodes and weights, for a standard normal."""
    return np.polynomial.hermite_e.hermegauss(_NODES)


@lru_cache(maxsize=16)
def _scatter(distance: float) -> FloatArray:
    """Weights on `_LOG_SCATTERS` of |l / L| exp(1 - d'/d), for l ~ N(L, (L/2)²), d' ~ Gamma(d)."""
    from scipy.special import gammaincinv, ndtr

    edges = np.exp(_LOG_SCATTERS[:-1] + _STEP / 2)
    stood = gammaincinv(distance, (np.arange(_QUANTILES) + 0.5) / _QUANTILES)
    ratio = edges[:, None] / np.exp(1 - stood / distance)
    above = (ndtr(2 - 2 * ratio) + ndtr(-2 - 2 * ratio)).mean(axis=1)
    weights: FloatArray = -np.diff(above, prepend=1, append=0)
    return weights


@lru_cache(maxsize=2048)
def _log_terms(n: float, distance: float, or_more: bool) -> Tabulated:
    """Log Tn at each of `_LOG_MEANS`, averaged over the scatter."""
    steps = np.arange(len(_LOG_MEANS) + len(_LOG_SCATTERS) - 1)
    means = np.exp(_LOG_MEANS[0] + _LOG_SCATTERS[0] + _STEP * steps)
    terms = np.exp(poisson_log_transfer(np.array(n), means, or_more))
    log_terms = np.log(np.correlate(terms, _scatter(distance)).clip(min=1e-300))
    return Tabulated(_LOG_MEANS[0], _STEP, log_terms)
