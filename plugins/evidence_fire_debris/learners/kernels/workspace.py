"""What the growing kernel reads, and the memory that it works in."""

from typing import NamedTuple

import numpy as np

from evidence_core import BoolArray, FloatArray, IntArray

from ..arrays import ByteArray, Int32Array, WordArray
from ..tree_format import BINS
from .simd import WIDTH
from .splitting import FEW_PAIRS


class Sample(NamedTuple):
    """A member's training rows. A row that it drew several times is held once."""

    bins: ByteArray  # (distinct rows, ions)
    labels: ByteArray  # (distinct rows,)
    drawn: Int32Array  # (size,) which distinct row each draw gave
    edges: FloatArray  # (ions, BINS - 1)


class Node(NamedTuple):
    """A node that is yet to be split."""

    half: int  # Its entries are `entries[half, start:stop]`; its children's go to the other half.
    start: int
    stop: int
    total: int  # Its weight,
    positive: int  # and the part of that which is labelled 1.
    slot: int  # Where in `tree` its parent points to it.


class Workspace(NamedTuple):
    """Kernels allocate nothing, so all is sized here for the largest possible tree."""

    random: WordArray  # The generator's state.
    in_bag: BoolArray  # (size,) whether the tree's bootstrap took each of the member's draws
    weights: Int32Array  # (rows,) how often it took each distinct row
    entries: IntArray  # (2, rows + 1)
    ions: ByteArray  # Shuffled as they are drawn.
    pending: IntArray  # A stack of Nodes.
    tree: Int32Array  # For each split: itself, its left child and its right child.
    queue: Int32Array  # The splits in breadth-first order.
    search: tuple[Int32Array, Int32Array, Int32Array]  # For `best_split`.


def workspace_for(sample: Sample) -> Workspace:
    rows, ions = sample.bins.shape
    return Workspace(
        random=np.zeros(1, np.uint64),
        in_bag=np.zeros(len(sample.drawn), np.bool_),
        weights=np.zeros(rows, np.int32),
        entries=np.zeros((2, rows + 1), np.int64),
        ions=np.zeros(ions, np.uint8),
        pending=np.empty((rows + 2, len(Node._fields)), np.int64),
        tree=np.zeros(3 * rows, np.int32),
        queue=np.zeros(rows + 1, np.int32),
        search=(
            np.zeros(2 * BINS * WIDTH, np.int32),
            np.zeros(FEW_PAIRS * WIDTH, np.int32),
            np.zeros(FEW_PAIRS, np.int32),
        ),
    )
