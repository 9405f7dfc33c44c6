"""Counting the votes of stored trees.

A set of rows is held as bits and goes down a tree together: an AND sends it through a split. So a
split is visited once however many rows reach it, and rows that are alike, such as an audit's,
cost little more than one. A set is `blocks` Bits long; sets lie end to end in flat arrays.
"""

from typing import NamedTuple

import numpy as np

from evidence_core import IntArray

from ..arrays import ByteArray, Int32Array, SplitArray, WordArray
from ..tree_format import BINS, FIRST_CHILD, GROUP, VOTES
from .compiling import as_int, kernel, step
from .simd import WORDS, aligned, all_bits, any_bit, count_bits, put_vector, vector_at


class Walk(NamedTuple):
    """The memory for walking trees a level at a time. Even and odd levels each have a half."""

    waiting: IntArray  # (2, rows + 1, 2): a split's number, and which of `sets` reached it
    sets: IntArray  # Two for each split of a level, which cannot be wider than there are rows.
    positive: IntArray  # One set: the rows that have reached a leaf which votes 1.
    votes: Int32Array  # (rows, rounded up to whole blocks)


def _words_for(rows: int) -> int:
    return -(-rows // (64 * WORDS)) * WORDS


def walk_for(rows: int) -> Walk:
    words = _words_for(rows)
    return Walk(
        waiting=np.empty((2, rows + 1, 2), np.int64),
        sets=aligned((4 * rows * words,), np.int64),
        positive=aligned((words,), np.int64),
        votes=np.zeros(64 * words, np.int32),
    )


def rows_going_left(bins: ByteArray) -> IntArray:
    """For each possible split, the set of rows that it sends left."""
    rows, ions = bins.shape
    row = np.arange(rows)[:, None]
    in_bin = np.zeros((ions, BINS, _words_for(rows)), np.int64)
    np.bitwise_or.at(in_bin, (np.arange(ions), bins, row // 64), 1 << row % 64)
    sets = aligned((in_bin.size,), np.int64)
    np.bitwise_or.accumulate(in_bin, axis=1, out=sets.reshape(in_bin.shape))
    return sets


@step
def divide(
    walk: Walk, reached: int, goes_left: IntArray, split: int, target: int, votes: int
) -> tuple[bool, bool]:
    """Part the set `reached` into sets `target` and `target + 1`. Says which of them got a row."""
    blocks = len(walk.positive) // WORDS
    left_vote, right_vote = all_bits(votes & 1), all_bits(votes >> 1 & 1)
    all_left = all_right = all_bits(0)
    for block in range(blocks):
        rows = vector_at(walk.sets, reached * blocks + block)
        left = rows & vector_at(goes_left, split * blocks + block)
        right = rows ^ left
        put_vector(walk.sets, target * blocks + block, left)
        put_vector(walk.sets, (target + 1) * blocks + block, right)
        positive = vector_at(walk.positive, block) | left & left_vote | right & right_vote
        put_vector(walk.positive, block, positive)
        all_left, all_right = all_left | left, all_right | right
    return any_bit(all_left), any_bit(all_right)


@step
def walk_tree(splits: SplitArray, shapes: WordArray, goes_left: IntArray, walk: Walk) -> bool:
    """Mark the rows that one tree votes 1 for. False if the tree is damaged.

    The splits of a level do not depend on each other, so the processor overlaps them. The arrays
    come from a file: each number is checked before it is an index, and must rise, to end the walk.
    """
    words, rows = len(walk.positive), walk.waiting.shape[1] - 1
    for word in range(words):
        walk.sets[word] = goes_left[(BINS - 1) * words + word]  # No row is above the last bin.
        walk.positive[word] = 0
    walk.waiting[0, 0, 0] = walk.waiting[0, 0, 1] = half = 0
    width, last = 1, -1
    while width:
        level, below, found = walk.waiting[half], walk.waiting[1 - half], 0
        half = 1 - half
        for place in range(width):
            number = level[place, 0]
            if not last < number < len(splits) or splits[number] * words >= len(goes_left):
                return False
            last, target = number, 2 * (half * rows + place)
            shape, bit = as_int(shapes[number // GROUP]), 2 * (number & GROUP - 1)
            child = (shape >> FIRST_CHILD) + count_bits(shape & (1 << bit) - 1)
            flags = shape >> bit
            any_rows = divide(
                walk, level[place, 1], goes_left, as_int(splits[number]), target, flags >> VOTES
            )
            for side in range(2):
                below[np.uint64(found), 0], below[np.uint64(found), 1] = child, target + side
                found += flags >> side & any_rows[side]
                child += flags >> side & 1
        width = found
    return True


@kernel
def count_votes(
    splits: SplitArray, shapes: WordArray, starts: IntArray, goes_left: IntArray, walk: Walk
) -> bool:
    """Add each tree's votes for label 1 to `walk.votes`. False if a tree is damaged."""
    for tree in range(len(starts) - 1):
        start, stop = starts[tree], starts[tree + 1]
        if not walk_tree(splits[start * GROUP : stop * GROUP], shapes[start:stop], goes_left, walk):
            return False
        for word in range(len(walk.positive)):
            positive = walk.positive[word]
            for bit in range(64):
                walk.votes[64 * word + bit] += positive >> bit & 1
    return True
