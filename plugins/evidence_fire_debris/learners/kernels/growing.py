"""Growing full-depth classification trees on binned ions.

Indices are cast to unsigned types in the hot loops, which spares numba's test for negative ones.
"""

from typing import NamedTuple

import numpy as np

from evidence_core import BoolArray, FloatArray, IntArray

from ..arrays import ByteArray, Int32Array, SplitArray, WordArray
from ..tree_format import BINS, FIRST_CHILD, GROUP, VOTES, Sample, Trees
from .compiling import as_int, kernel, step
from .simd import WIDTH, aligned
from .splitting import FEW_PAIRS, NO_GAIN, Scratch, best_split, pack, unpack

LEAF_0, LEAF_1 = -2, -1  # In place of a child's number: a leaf that votes 0, or 1.
SPLIT, LEFT, RIGHT = range(3)  # The three items of each split in a growing tree.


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
    search: Scratch  # For `best_split`.


def workspace_for(sample: Sample) -> Workspace:
    rows, ions = sample.bins.shape
    histogram = aligned((2 * BINS * WIDTH,), np.int32)
    histogram[:] = 0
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
            histogram,
            np.zeros(FEW_PAIRS * WIDTH, np.int32),
            np.zeros(FEW_PAIRS, np.int32),
        ),
    )


@step
def random_below(limit: int, state: WordArray) -> np.uint32:
    """A uniform draw from 0 to limit - 1, by SplitMix64 (Steele, Lea and Flood 2014)."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (state[0] ^ state[0] >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.uint32((bits >> np.uint64(24)) * np.uint64(limit) >> np.uint64(40))


@step
def bootstrap(sample: Sample, work: Workspace) -> tuple[int, int]:
    """Draw the tree's rows from the member's. Gives their count and positive weight."""
    for row in range(len(work.weights)):
        work.weights[row] = 0
    for place in range(len(sample.drawn)):
        work.in_bag[place] = False
    for _ in range(len(sample.drawn)):
        draw = random_below(len(sample.drawn), work.random)
        work.in_bag[draw] = True
        work.weights[np.uint32(sample.drawn[draw])] += 1
    count = positive = 0
    for row in range(len(work.weights)):
        weight, label = as_int(work.weights[row]), as_int(sample.labels[row])
        work.entries[0, np.uint32(count)] = pack(row, weight, label)
        count += weight > 0
        positive += weight * label
    return count, positive


@step
def choose_split(
    bins: ByteArray, node: IntArray, total: int, positive: int, mtry: int, work: Workspace
) -> tuple[float, int, int]:
    """The best split among mtry random ions. While all are constant here, one more is drawn."""
    ions = work.ions
    best = (NO_GAIN, 0, 0)
    tried = 0
    while tried < mtry or (best[0] == NO_GAIN and tried < len(ions)):
        stop = min(tried + WIDTH, max(mtry, tried + 1))
        for place in range(tried, stop):
            other = place + random_below(len(ions) - place, work.random)
            ions[place], ions[other] = ions[other], ions[place]
        found = best_split(bins, node, total, positive, ions[tried:stop], work.search)
        best = found if found[0] > best[0] else best
        tried = stop
    return best


@step
def partition(
    bins: ByteArray, node: IntArray, ion: int, cut: int, target: IntArray
) -> tuple[int, int, int]:
    """Move left rows to the front of `target` and right rows to its back, without a branch.

    Gives the number of left rows, and the occupied bins on either side of the cut.
    """
    count, back = 0, len(node) - 1
    # Unsigned, distances on the left wrap round: the largest and the least are next to the cut.
    largest, least = np.uint64(0), np.uint64(BINS)
    for place in range(len(node)):
        distance = as_int(bins[unpack(node[place])[0], np.uint8(ion)]) - (cut + 1)
        target[np.uint64(count)] = target[np.uint64(back - place + count)] = node[place]
        count += distance < 0
        largest, least = max(largest, np.uint64(distance)), min(least, np.uint64(distance))
    return count, cut + 1 + as_int(largest), cut + 1 + as_int(least)


@step
def weigh(node: IntArray) -> tuple[int, int]:
    """A node's weight, and the part of it that is labelled 1."""
    total = positive = 0
    for place in range(len(node)):
        _, weight, label = unpack(node[place])
        total += weight
        positive += weight * label
    return total, positive


@step
def midway(edges: FloatArray, low: int, high: int) -> int:
    """The edge nearest to half way across the gap between two occupied bins.

    A cut hard against one side would bias the trees of small training sets.
    """
    middle = (edges[low] + edges[high - 1]) / 2
    above = low + as_int(np.searchsorted(edges[low : high - 1], middle))
    return above - (above > low and edges[above - 1] + edges[above] >= 2 * middle)


@step
def majority(total: int, positive: int, state: WordArray) -> int:
    """The leaf for rows that no ion can tell apart. A tie is broken at random."""
    return LEAF_1 if 2 * positive + random_below(2, state) > total else LEAF_0


@step
def push(node: Node, work: Workspace, waiting: int) -> int:
    """Make the node a leaf for now, and stack it for splitting unless it is pure."""
    work.tree[np.uint32(node.slot)] = LEAF_0 + (node.positive > 0)
    for field in range(len(node)):
        work.pending[np.uint32(waiting), field] = node[field]
    return waiting + ((node.positive > 0) & (node.positive < node.total))


@step
def grow_tree(sample: Sample, mtry: int, seed: np.uint64, work: Workspace) -> None:
    """Grow one tree into `work.tree`, depth first so that a subtree's rows stay in the cache."""
    work.random[0] = seed
    for ion in range(len(work.ions)):
        work.ions[ion] = ion
    count, positive = bootstrap(sample, work)
    work.tree[SPLIT], work.tree[RIGHT] = BINS - 1, LEAF_0  # Split 0 sends every row to the root.
    waiting = push(Node(0, 0, count, len(sample.drawn), positive, LEFT), work, as_int(0))
    splits = 1
    while waiting:
        waiting -= 1
        half, start, stop, total, positive, slot = work.pending[waiting]
        entries, parted = work.entries[half, start:stop], work.entries[1 - half, start:stop]
        gain, ion, cut = choose_split(sample.bins, entries, total, positive, mtry, work)
        if gain == NO_GAIN:
            work.tree[slot] = majority(total, positive, work.random)
            continue
        count, low, high = partition(sample.bins, entries, ion, cut, parted)
        work.tree[slot], own = splits, 3 * splits
        work.tree[own + SPLIT] = ion * BINS + midway(sample.edges[ion], low, high)
        splits += 1
        if 2 * count <= len(parted):  # Only the smaller side need be weighed.
            weight, ones = weigh(parted[:count])
        else:
            weight, ones = weigh(parted[count:])
            weight, ones = total - weight, positive - ones
        left = Node(1 - half, start, start + count, weight, ones, own + LEFT)
        right = Node(1 - half, left.stop, stop, total - weight, positive - ones, own + RIGHT)
        waiting = push(left, work, push(right, work, waiting))


@step
def vote_out_of_bag(sample: Sample, work: Workspace, votes: Int32Array) -> None:
    """Count the tree's vote for each draw that its bootstrap left out."""
    for draw in range(len(votes)):
        if work.in_bag[draw]:
            continue
        row, child = sample.drawn[draw], work.tree[LEFT]
        while child > 0:
            ion, cut = divmod(np.uint32(work.tree[np.uint32(3 * child + SPLIT)]), np.uint32(BINS))
            child = work.tree[np.uint32(3 * child + LEFT + (sample.bins[row, ion] > cut))]
        votes[draw, child - LEAF_0] += 1


@step
def store_tree(work: Workspace, splits: SplitArray, shapes: WordArray) -> int:
    """Write the tree breadth first, as `tree_format` describes. Gives the number of groups used."""
    work.queue[0] = 0
    place, found = 0, 1
    while place < found:
        group, within = divmod(place, GROUP)
        if within == 0:
            shapes[group] = found << FIRST_CHILD
        grown = 3 * work.queue[place]
        splits[place] = work.tree[grown + SPLIT]
        for side in range(2):
            child = work.tree[grown + LEFT + side]
            flags = (child > 0) | (child == LEAF_1) << VOTES
            shapes[group] |= np.uint64(flags << 2 * within + side)
            work.queue[found] = child
            found += child > 0
        place += 1
    return (found + GROUP - 1) // GROUP


@kernel
def grow_trees(
    sample: Sample, mtry: int, seeds: WordArray, work: Workspace, trees: Trees, votes: Int32Array
) -> None:
    """Grow and store a tree for each seed. Out-of-bag votes are added to `votes` unless empty."""
    used = 0
    for tree in range(len(seeds)):
        grow_tree(sample, mtry, seeds[tree], work)
        vote_out_of_bag(sample, work, votes)
        trees.sizes[tree] = store_tree(work, trees.splits[used * GROUP :], trees.shapes[used:])
        used += trees.sizes[tree]
