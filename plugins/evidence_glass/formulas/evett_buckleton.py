"""Evett and Buckleton (1990): the sum over windows and groups behind Evett's and Walsh's LRs."""

from functools import cached_property

import attrs
import numpy as np

from evidence_core import FloatArray, IntArray

#: A log LR, and the log links from which it can be worked again.
Sum = tuple[FloatArray, FloatArray]


@attrs.frozen(eq=False, slots=False)
class Chance:
    """Log P0, P1, ...: that a person carries so many groups by chance. G groups were found."""

    log_p: FloatArray
    groups: IntArray
    windows: int

    @cached_property
    def log_ratios(self) -> FloatArray:
        """Log P(G - k) (G - k)! / (P(G) G!), a row for each k from 0 to the number of windows.

        It is P0 / P1 where G = k = 1.
        """
        log_factorials = np.log(np.maximum(np.arange(self.log_p.shape[1]), 1)).cumsum()
        left = np.maximum(self.groups - np.arange(self.windows + 1)[:, None], 0)
        log_left = (self.log_p + log_factorials)[np.arange(len(self.log_p)), left]
        log_ratios: FloatArray = log_left - log_left[0]
        return log_ratios


def sum_over_ways(log_t0: FloatArray, log_links: FloatArray, chance: Chance) -> FloatArray:
    """The sum over every way in which the windows may have left the groups.

    A window leaves at most one group. A way in which k of the G groups came from windows adds

        P(G - k) (G - k)! / (P(G) G!) · product of its k links · T0 of each other window

    log_t0     (rows, windows): the window leaves nothing
    log_links  (rows, windows, groups): T / (S f) for a pair that matches, and 0 for one that does
               not; for Walsh, T g / (S f1)
    """
    _, windows, groups = log_links.shape
    if windows == groups == 1:
        none, one = chance.log_ratios
        log_lr: FloatArray = np.logaddexp(none + log_t0[:, 0], one + log_links[:, 0, 0])
        return log_lr
    # Each window's links are scaled by its largest, so that the sums need no logarithms.
    largest = log_links.max(axis=2, initial=-np.inf)
    largest[largest == -np.inf] = 0
    ways = _ways(np.exp(log_links - largest[..., None]))
    log_scales = np.zeros((1, max(len(log_t0), len(largest))))
    for unused, used in zip(log_t0.T, largest.T, strict=True):
        log_scales = np.concatenate([log_scales + unused, log_scales + used])
    sizes = np.bitwise_count(np.arange(2**windows))
    sets = sizes <= groups if groups < windows else slice(None)
    with np.errstate(divide="ignore"):
        terms = chance.log_ratios[sizes[sets]] + np.log(ways[sets]) + log_scales[sets]
        peak = terms.max(axis=0)
        peak[np.isinf(peak)] = 0
        return np.asarray(peak + np.log(np.exp(terms - peak).sum(axis=0)))


def _ways(links: FloatArray) -> FloatArray:
    """For each set of windows, the summed links of all ways to give each a group of its own.

    A set is a number, with a bit for each window.
    """
    rows, windows, _ = links.shape
    ways = np.zeros((2**windows, rows))
    ways[0] = 1
    by_group = np.ascontiguousarray(links.T)
    any_links = np.asarray(by_group.any(axis=2)).tolist()
    for of_group, any_link in zip(by_group, any_links, strict=True):
        linked = [window for window in range(windows) if any_link[window]]
        before = ways.copy() if len(linked) > 1 else ways
        for window in linked:
            without_and_with = (-1, 2, 2**window, rows)
            added = before.reshape(without_and_with)[:, 0] * of_group[window]
            ways.reshape(without_and_with)[:, 1] += added
    return ways
