"""Welch's comparison of two means whose variances may differ."""

from functools import cached_property, lru_cache

import attrs
import numpy as np

from evidence_core import FloatArray
from evidence_glass.formulas.tabulated import Tabulated


@attrs.frozen(eq=False, slots=False)
class Welch:
    t: FloatArray
    df: FloatArray
    standard_error: FloatArray

    def log_density(self) -> FloatArray:
        """Log density of the difference of the means (Walsh's g): t_df(t) / se."""
        log_g: FloatArray = np.log(_peak(self.df) / self.standard_error) + self.log_falloff
        return log_g

    @cached_property
    def log_falloff(self) -> FloatArray:
        """Log of that density over its value at no difference."""
        log_falloff: FloatArray = (self.df + 1) * -0.5 * np.log1p(self.t**2 / self.df)
        return log_falloff

    def critical_t(self, significance: float) -> FloatArray:
        """The largest size of t that a two-sided test still calls a match."""
        critical: FloatArray = np.exp(_log_critical_t(significance)(1 / self.df))
        return critical


def welch(
    difference: FloatArray,
    control_sd: FloatArray,
    recovered_sd: FloatArray,
    m: FloatArray,
    n: FloatArray,
) -> Welch:
    """Welch's t and degrees of freedom. A lone fragment, which has no spread, takes the control's.

    Where neither side has any spread, t and df are NaN.
    """
    of_control, of_recovered = control_sd**2 / m, recovered_sd**2 / n
    if any_lone := np.count_nonzero(lone := n == 1):
        of_recovered = np.where(lone, control_sd**2, of_recovered)
    variance = of_control + of_recovered
    variance = np.where(variance > 0, variance, np.nan)
    share, standard_error = of_control / variance, np.sqrt(variance)
    df = 1 / (share**2 / (m - 1) + (1 - share) ** 2 / np.maximum(n - 1, 1))
    df = np.where(lone, m - 1, df) if any_lone else df
    return Welch(difference / standard_error, df, standard_error)


def _peak(df: FloatArray) -> FloatArray:
    """The density of t at 0, Γ(x + ½) / (Γ(x) sqrt(2πx)) with x = df / 2, to 1e-11.

    It is Stirling's series at x + 6, and six steps back. Loading scipy for it would take a fifth
    of a whole evaluation.
    """
    x = df / 2
    z = x + 6
    u = 1 / z**2
    # x (x + 1) ... (x + 5) is a (a + 4) (a + 6), with a = x (x + 5). From x + ½, b takes its place.
    a = x * (x + 5)
    b = a + x + 2.75
    steps = a * (a + 4) * (a + 6) / (b * (b + 4) * (b + 6))
    series = -1 / 8 + u * (1 / 192 + u * (-1 / 640 + u * (17 / 14336 - u * (31 / 18432))))
    return np.asarray(np.exp(series / z) * np.sqrt(z / (np.pi * df)) * steps)


@lru_cache(maxsize=16)
def _log_critical_t(significance: float) -> Tabulated:
    """A table over 1/df, good to about six figures, as an audit meets a new df in every draw."""
    from scipy.special import stdtrit

    reciprocals, step = np.linspace(1e-9, 1, 1025, retstep=True)
    return Tabulated(1e-9, float(step), np.log(-stdtrit(1 / reciprocals, significance / 2)))
