"""Walsh, Buckleton and Triggs (1996). Arrays are laid out as in `evett_buckleton`."""

import numpy as np

from evidence_core import BoolArray, FloatArray
from evidence_glass.formulas.evett_buckleton import Chance, Sum, sum_over_ways
from evidence_glass.formulas.welch import Welch

TAIL_FROM = 2.0


def walsh_lr(
    log_t0: FloatArray,
    log_tl: FloatArray,
    p: Chance,
    log_sl: FloatArray,
    log_g: FloatArray,
    log_f1: FloatArray,
    large: BoolArray,
) -> Sum:
    """LR = T0 + TL P0 g / (P1 SL f1) for a large group: one of three or more fragments.

    T0 and TL: the window leaves no fragment, or a large group. P0 and P1: a person carries no
    group, or one, by chance. SL: such a group is large. g: Welch's density of the difference of
    the means. f1: the population's density at the recovered mean.
    """
    log_link = np.where(large, log_tl - log_sl + log_g - log_f1, -np.inf)
    return sum_over_ways(log_t0, log_link, p), log_link  # T0 + link · P0 / P1, for one group


def log_tail_limit(test: Welch, s: FloatArray) -> FloatArray:
    """Log of the factor that makes g, past a difference of 2 s, fall at least as fast as N(0, s²).

    This is not Walsh's. With three fragments Welch's t has about two degrees of freedom, and its
    tail would keep the LR above 1 for glass that is plainly different.
    """
    start = TAIL_FROM * s / test.standard_error
    z = test.t * test.standard_error / s
    if not np.count_nonzero(beyond := np.abs(z) > TAIL_FROM):
        return np.zeros_like(z)
    normal = Welch(start, test.df, test.standard_error).log_falloff - (z**2 - TAIL_FROM**2) / 2
    return np.where(beyond, np.minimum(normal - test.log_falloff, 0), 0)
