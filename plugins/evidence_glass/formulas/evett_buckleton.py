"""Evett and Buckleton (1990): the sum over windows and groups behind Evett's and Walsh's LRs."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from evidence_core import FloatArray, IntArray

#: A log LR, and the terms from which it can be worked again.
Sum = tuple[FloatArray, dict[str, FloatArray]]


class Chance(NamedTuple):
    """Log P0, P1, ...: that a person carries so many groups by chance. G groups were found."""

    log_p: FloatArray
    groups: IntArray

    def log_ratios(self, most: int) -> FloatArray:
        """Log P(G - k) (G - k)! / (P(G) G!) for k from 0 to `most`: P0 / P1 where G = k = 1."""
        log_factorials = np.log(np.arange(self.log_p.shape[1]).clip(min=1)).cumsum()
        left = np.maximum(self.groups[:, None] - np.arange(most + 1), 0)
        log_left = np.take_along_axis(self.log_p + log_factorials, left, axis=1)
        log_ratios: FloatArray = log_left - log_left[:, :1]
        return log_ratios


def sum_over_ways(log_t0: FloatArray, log_links: FloatArray, chance: Chance) -> Sum:
    """The sum over every way in which the windows may have left the groups.

    A window leaves at most one group. A way in which k of the G groups came from windows adds

        P(G - k) (G - k)! / (P(G) G!) · product of its k links · T0 of each other window

    log_t0     (rows, windows): the window leaves nothing
    log_links  (rows, windows, groups): T / (S f) for a pair that matches, and 0 for one that does
               not; for Walsh, T g / (S f1)
    """
    _, windows, groups = log_links.shape
    # Each window's links are scaled by its largest, so that the sums need no logarithms.
    largest = log_links.max(axis=2, initial=-np.inf)
    largest[largest == -np.inf] = 0
    ways = _ways(np.exp(log_links - largest[..., None]))
    log_ratios = chance.log_ratios(windows)
    with np.errstate(divide="ignore"):
        terms = [
            log_ratios[:, used.bit_count()]
            + np.log(ways[used])
            + sum((largest if used >> w & 1 else log_t0)[:, w] for w in range(windows))
            for used in range(2**windows)
            if used.bit_count() <= groups
        ]
    parts = {"t0": np.exp(log_t0), "link": np.exp(log_links), "p": np.exp(chance.log_p)}
    return reduce(np.logaddexp, terms), parts


def _ways(links: FloatArray) -> FloatArray:
    """For each set of windows, the summed links of all ways to give each a group of its own.

    A set is a number, with a bit for each window.
    """
    rows, windows, _ = links.shape
    ways = np.zeros((2**windows, rows))
    ways[0] = 1
    for of_group in np.ascontiguousarray(links.T):
        before = ways.copy()
        for window in np.flatnonzero(of_group.any(axis=1)):
            without_and_with = (-1, 2, 2**window, rows)
            added = before.reshape(without_and_with)[:, 0] * of_group[window]
            ways.reshape(without_and_with)[:, 1] += added
    return ways
