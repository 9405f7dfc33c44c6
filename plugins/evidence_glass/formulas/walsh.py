"""Walsh, Buckleton and Triggs (1996). Arrays are laid out as in `evett_buckleton`."""

import numpy as np

from evidence_core import BoolArray, FloatArray
from evidence_glass.formulas.evett_buckleton import Sum, sum_over_ways


def walsh_lr(
    log_t0: FloatArray,
    log_tl: FloatArray,
    log_p: FloatArray,
    log_sl: FloatArray,
    log_g: FloatArray,
    log_f1: FloatArray,
    large: BoolArray,
) -> Sum:
    """LR = T0 + TL P0 g / (P1 SL f1) for a large group: one of three or more fragments.

    g is Welch's density of the difference of the means, and f1 the population's density.
    """
    log_link = np.where(large, log_tl - log_sl + log_g - log_f1, -np.inf)
    return sum_over_ways(log_t0, log_link, log_p)  # T0 + link · P0 / P1, for one group
