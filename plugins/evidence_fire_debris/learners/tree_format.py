"""How trees are stored: three bytes a split and none a leaf, so about 1.5 bytes a node.

A tree's splits are numbered breadth first and kept in groups of eight. Each split is a uint16,
`ion * BINS + cut`; rows whose bin is at most the cut go left. Each group has one uint64, its shape:

    bits  0-15   for each split's left and right child: is it a split?
    bits 16-31   for each child that is a leaf: its vote
    bits 32-63   the number of the group's first child that is a split

Children that are splits have consecutive numbers, so counting the set bits before a child finds it.
Split 0 of every tree sends all rows left, to the root, so that even a lone leaf has a parent.
"""

from typing import NamedTuple

import numpy as np

from evidence_core import FloatArray, IntArray

from .arrays import ByteArray, Int32Array, SplitArray, WordArray

BINS = 256
GROUP = 8
VOTES = 16
FIRST_CHILD = 32


class Sample(NamedTuple):
    """A member's training rows. A row that it drew several times is held once."""

    bins: ByteArray  # (distinct rows, ions)
    labels: ByteArray  # (distinct rows,)
    drawn: Int32Array  # (size,) which distinct row each draw gave
    edges: FloatArray  # (ions, BINS - 1)


class Trees(NamedTuple):
    """Stored trees, one after another."""

    splits: SplitArray
    shapes: WordArray
    sizes: IntArray  # Each tree's number of groups.


def bin_edges(features: FloatArray) -> FloatArray:
    """(ions, BINS - 1) ascending edges that share each ion's rows about equally among its bins."""
    return np.stack([_edges_of(column) for column in features.T])


def _edges_of(column: FloatArray) -> FloatArray:
    values, counts = np.unique(column, return_counts=True)
    gaps = values[:-1] + np.diff(values) / 2
    # Between neighbouring floats the middle may round up, and would then part nothing.
    gaps = np.where(gaps < values[1:], gaps, values[:-1])
    if len(values) > BINS:
        # A much repeated value (zero, or the base peak's 1) needs one bin, not its share of them.
        untied = counts[counts <= len(column) / BINS].sum()
        rows_below = np.cumsum(np.minimum(counts, np.ceil(untied / BINS)))
        wanted = rows_below[-1] * np.arange(1, BINS) / BINS
        gaps = gaps[np.unique(np.searchsorted(rows_below[:-2], wanted))]
    return np.concatenate([gaps, np.full(BINS - 1 - len(gaps), values[-1])])
