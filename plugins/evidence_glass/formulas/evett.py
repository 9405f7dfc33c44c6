"""Evett's likelihood ratio for glass. Arrays are laid out as in `evett_buckleton`."""

import numpy as np

from evidence_core import BoolArray, FloatArray
from evidence_glass.formulas.evett_buckleton import Chance, Sum, sum_over_ways


def evett_lr(
    log_t0: FloatArray,
    log_tn: FloatArray,
    p: Chance,
    log_sn: FloatArray,
    f: FloatArray,
    match: BoolArray,
) -> Sum:
    """LR = T0 + P0 Tn / (P1 Sn f) for a group that matches, and T0 for one that does not.

    T0 and Tn: the window leaves no fragment, or n. P0 and P1: a person carries no group, or one, by
    chance. Sn: such a group has n fragments. f: the share of other glass that would match.
    """
    log_link = np.where(match, log_tn - log_sn - np.log(f), -np.inf)
    return sum_over_ways(log_t0, log_link, p), log_link  # T0 + link · P0 / P1, for one group
