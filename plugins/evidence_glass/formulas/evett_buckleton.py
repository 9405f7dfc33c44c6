"""Evett and Buckleton (1990): the sum over windows and groups behind Evett's and Walsh's LRs."""

import math
from functools import reduce

import numpy as np

from evidence_core import FloatArray

#: A log LR, and the terms from which it can be worked again.
Sum = tuple[FloatArray, dict[str, FloatArray]]


def sum_over_ways(log_t0: FloatArray, log_links: FloatArray, log_p: FloatArray) -> Sum:
    """The sum over every way in which the windows may have left the groups.

    A window leaves at most one group. A way in which k of the G groups came from windows adds

        P(G - k) (G - k)! / (P(G) G!) · product of its k links · T0 of each other window

    log_t0     (rows, windows): the window leaves nothing
    log_links  (rows, windows, groups): T / (S f) for a pair that matches, and 0 for one that does
               not; for Walsh, T g / (S f1)
    log_p      (rows, groups + 1): a person carries 0, 1, ... G groups by chance
    """
    _, windows, groups = log_links.shape
    terms = []
    for used, log_ways in _log_ways(log_links).items():
        by_chance = groups - len(used)
        orderings = math.log(math.perm(groups, len(used)))
        others = sum(log_t0[:, window] for window in range(windows) if window not in used)
        terms.append(log_p[:, by_chance] - log_p[:, groups] - orderings + log_ways + others)
    parts = {"t0": np.exp(log_t0), "link": np.exp(log_links), "p": np.exp(log_p)}
    return reduce(np.logaddexp, terms), parts


def _log_ways(log_links: FloatArray) -> dict[frozenset[int], FloatArray]:
    """For each set of windows, the summed links of all ways to give each a group of its own."""
    rows, windows, groups = log_links.shape
    ways: dict[frozenset[int], FloatArray] = {frozenset(): np.zeros(rows)}
    for group in range(groups):
        terms = {used: [so_far] for used, so_far in ways.items()}
        for used, so_far in ways.items():
            for window in sorted(set(range(windows)) - used):
                terms.setdefault(used | {window}, []).append(so_far + log_links[:, window, group])
        ways = {used: reduce(np.logaddexp, parts) for used, parts in terms.items()}
    return ways
