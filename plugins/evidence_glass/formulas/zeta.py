"""The zeta distribution p(j) = j^-s / zeta(s), which smooths the counts of a clothing survey.

Its inflated form is pi [j = 1] + (1 - pi) p(j). Here that is given by `share`, the probability of
a j above 1, which the counts estimate independently of s. A share of NaN means the plain form.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from evidence_core import FloatArray

# Between these, the table of moments gives a shape to about seven figures.
_SHAPES = 1 + np.geomspace(0.001, 59, 2**13)
# A fit works out only the part of that table that it needs, in stretches of this many rows.
_STRETCH = 64


class ZetaFit(NamedTuple):
    shape: float
    standard_error: float
    share: float
    log_likelihood: float


def zeta_log_probability(
    j: FloatArray, shape: FloatArray | float, share: FloatArray | float = np.nan
) -> FloatArray:
    log_first, log_scale = _log_first_and_scale(shape, share)
    return np.where(j == 1, log_first, log_scale - shape * np.log(j))


def zeta_log_tail(
    j: int, shape: FloatArray | float, share: FloatArray | float = np.nan
) -> FloatArray:
    """Log probability of j or more, for a j above 1."""
    from scipy.special import zeta

    log_tail: FloatArray = _log_first_and_scale(shape, share)[1] + np.log(zeta(shape, j))
    return log_tail


def fit_zeta(j: FloatArray, counts: FloatArray) -> ZetaFit:
    """The plain form, by maximum likelihood. Some j above 1 must have been seen."""
    return _fit(j, counts, np.nan)


def fit_inflated_zeta(j: FloatArray, counts: FloatArray) -> ZetaFit | None:
    """The inflated form, by maximum likelihood; None where its best pi is not above 0."""
    if not counts[j > 2].any():
        return None
    fit = _fit(j, counts, counts[j > 1].sum() / counts.sum())
    return fit if inflation(fit.shape, fit.share) > 0 else None


def inflation(shape: float, share: float) -> float:
    """The pi of the inflated form."""
    from scipy.special import zetac

    return float(1 - share * (1 + 1 / zetac(shape)))


def _fit(j: FloatArray, counts: FloatArray, share: float) -> ZetaFit:
    """The likelihood peaks where the distribution's mean of log j equals the survey's."""
    plain = bool(np.isnan(share))
    weights = counts * (plain | (j > 1))
    observed = weights @ np.log(j) / weights.sum()
    stretch = np.searchsorted(-_moments(plain, _STRETCH, None, _STRETCH)[1], -observed)
    first = int(stretch) * _STRETCH
    shapes, means, variances = _moments(plain, first, first + _STRETCH + 1, 1)
    shape, variance = (float(np.interp(-observed, -means, one)) for one in (shapes, variances))
    seen = counts > 0
    with np.errstate(divide="ignore"):
        log_likelihood = float(counts[seen] @ zeta_log_probability(j[seen], shape, share))
    error = float(weights.sum() * variance) ** -0.5
    return ZetaFit(shape, error, float(share), log_likelihood)


@cache
def _moments(from_one: bool, *rows: int | None) -> tuple[FloatArray, FloatArray, FloatArray]:
    """A slice of the shapes, with the mean and variance of log j, for j from 1 or from 2.

    They are derivatives of the log of Σ j^-s, tabulated since an audit fits hundreds of surveys.
    """
    from scipy.special import zetac

    shapes = _SHAPES[slice(*rows)]
    step = 1e-4 * np.minimum(shapes - 1, 1)
    above_one = zetac([shapes - step, shapes, shapes + step])
    below, at, above = (np.log1p if from_one else np.log)(above_one)
    variances = np.abs(below - 2 * at + above).clip(min=1e-300) / step**2
    return shapes, (below - above) / (2 * step), variances


def _log_first_and_scale(
    shape: FloatArray | float, share: FloatArray | float
) -> tuple[FloatArray, FloatArray]:
    """Log p(1), and the log of c in p(j) = c j^-s for a j above 1."""
    from scipy.special import zetac

    above_one = zetac(shape)
    share = np.where(np.isnan(share), above_one / (1 + above_one), share)
    return np.log1p(-share), np.log(share / above_one)
