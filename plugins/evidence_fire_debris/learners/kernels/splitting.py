"""The best Gini split of one node, over up to eight ions at once.

A node is a run of entries, one for each distinct row in it. An entry packs the row's number, its
weight (how often the tree's bootstrap drew it) and its label into one integer.
"""

import numpy as np

from evidence_core import IntArray

from ..arrays import ByteArray, Int32Array
from ..tree_format import BINS
from .compiling import as_int, step
from .simd import WIDTH, Floats, element_of, floats, floats_at, keep_better, where_above

# Comparing this many pairs of rows costs about as much as reading a histogram.
FEW_PAIRS = 300
NO_GAIN = -1.0

Scratch = tuple[Int32Array, Int32Array, Int32Array]  # The histogram, values and rare rows.


@step
def pack(row: int, weight: int, label: int) -> int:
    return row << 32 | weight << 1 | label


@step
def unpack(entry: int) -> tuple[np.uint32, int, int]:
    return np.uint32(entry >> 32), (entry & 0xFFFFFFFF) >> 1, entry & 1


@step
def gini_gain(left: Floats, left_positive: Floats, total: Floats, positive: Floats) -> Floats:
    """The fall in Gini impurity, times a factor that all splits of a node share.

    This form subtracts no nearly equal impurities, so float32 is enough. An empty side gives NaN.
    """
    imbalance = left_positive * total - positive * left
    return imbalance * imbalance / (left * (total - left))


@step
def in_one_word(ions: ByteArray) -> int:
    """The ions, a byte each. Read from their array, each would be read again after every store."""
    word = 0
    for place in range(len(ions)):
        word |= as_int(ions[place]) << 8 * place
    return word


@step
def fill_histogram(bins: ByteArray, node: IntArray, ions: ByteArray, histogram: Int32Array) -> None:
    """Add up weights by bin, label and ion. One pass serves all ions: a row's bins adjoin."""
    word = in_one_word(ions)
    for place in range(len(node)):
        row, weight, label = unpack(node[place])
        for ion in range(WIDTH):  # A fixed count, so that the loop is unrolled.
            if ion == len(ions):
                break
            found = as_int(bins[row, word >> 8 * ion & 255])
            histogram[(2 * found + label) * WIDTH + ion] += weight


@step
def search_histogram(
    histogram: Int32Array, total: Floats, positive: Floats
) -> tuple[Floats, Floats]:
    """Each ion's best gain and cut, from a cut after every bin. Leaves the histogram empty."""
    best = floats(NO_GAIN), floats(0)
    left_negative = left_positive = cut = floats(0)
    for bin_number in range(BINS):
        left_negative = left_negative + floats_at(histogram, 2 * bin_number)
        left_positive = left_positive + floats_at(histogram, 2 * bin_number + 1)
        gain = gini_gain(left_negative + left_positive, left_positive, total, positive)
        best = keep_better(gain, cut, best)
        cut = cut + floats(1)
    for slot in range(2 * BINS * WIDTH):
        histogram[slot] = 0
    return best


@step
def gather(bins: ByteArray, node: IntArray, ions: ByteArray, rare: int, scratch: Scratch) -> int:
    """Copy the node's bins into `values`, and list the rows of its rarer class."""
    _, values, rare_rows = scratch
    count, word = 0, in_one_word(ions)
    for place in range(len(node)):
        row, _, label = unpack(node[place])
        for ion in range(WIDTH):
            if ion == len(ions):
                break
            values[place * WIDTH + ion] = bins[row, word >> 8 * ion & 255]
        rare_rows[np.uint32(count)] = place
        count += label == rare
    return count


@step
def search_beside(
    rare_rows: Int32Array, node: IntArray, values: Int32Array, total: Floats, positive: Floats
) -> tuple[Floats, Floats]:
    """Each ion's best gain and cut, from the cuts just below and just above each rare row.

    The best Gini cut never lies inside a run of one class, so no other needs trying. Most nodes
    of a full-depth tree hold only a few rows of one class, and this spares them a histogram.
    """
    best = floats(NO_GAIN), floats(0)
    zero = floats(0)
    for rare_row in rare_rows:
        pivot = floats_at(values, rare_row)
        below = below_positive = above = above_positive = zero
        for place in range(len(node)):
            _, weight, label = unpack(node[place])
            value = floats_at(values, place)
            weights, positives = floats(weight), floats(weight * label)
            below = below + where_above(pivot, value, weights, zero)
            below_positive = below_positive + where_above(pivot, value, positives, zero)
            above = above + where_above(value, pivot, weights, zero)
            above_positive = above_positive + where_above(value, pivot, positives, zero)
        just_below = pivot - floats(1)
        best = keep_better(gini_gain(below, below_positive, total, positive), just_below, best)
        best = keep_better(gini_gain(above, above_positive, total, positive), pivot, best)
    return best


@step
def best_split(
    bins: ByteArray, node: IntArray, total: int, positive: int, ions: ByteArray, scratch: Scratch
) -> tuple[float, int, int]:
    """Gain, ion and last bin on the left, for the best of up to WIDTH ions.

    The gain is NO_GAIN if every ion is constant in the node. A tie goes to the ion drawn first.
    """
    histogram, values, rare_rows = scratch
    # The rarer class's share of the weight stands in for its share of the rows.
    rare_rows_expected = max(len(node) * min(positive, total - positive) / total, 1.0)
    if rare_rows_expected * len(node) <= FEW_PAIRS:
        count = gather(bins, node, ions, 2 * positive < total, scratch)
        gains, cuts = search_beside(
            rare_rows[:count], node, values, floats(total), floats(positive)
        )
    else:
        fill_histogram(bins, node, ions, histogram)
        gains, cuts = search_histogram(histogram, floats(total), floats(positive))
    best = 0
    for ion in range(len(ions)):
        best = ion if element_of(gains, ion) > element_of(gains, best) else best
    return float(element_of(gains, best)), as_int(ions[best]), int(element_of(cuts, best))
