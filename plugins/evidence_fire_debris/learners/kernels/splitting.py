"""The best Gini split of one node, over up to eight ions at once.

A node is a run of entries, one for each distinct row in it. An entry packs the row's number, its
weight (how often the tree's bootstrap drew it) and its label into one integer.
"""

import numpy as np

from evidence_core import IntArray

from ..arrays import ByteArray, Int32Array
from ..tree_format import BINS
from .compiling import as_int, step
from .simd import WIDTH, Lanes, lane_of, lanes_at, spread, where_above

# Comparing this many pairs of rows costs about as much as reading a histogram.
FEW_PAIRS = 300
NO_GAIN = -1.0


@step
def pack(row: int, weight: int, label: int) -> int:
    return row << 32 | weight << 1 | label


@step
def unpack(entry: int) -> tuple[np.uint32, int, int]:
    return np.uint32(entry >> 32), (entry & 0xFFFFFFFF) >> 1, entry & 1


@step
def gini_gain(left: Lanes, left_positive: Lanes, total: Lanes, positive: Lanes) -> Lanes:
    """The fall in Gini impurity, times a factor that all splits of a node share.

    This form subtracts no nearly equal impurities, so float32 is enough. An empty side gives NaN.
    """
    imbalance = left_positive * total - positive * left
    return imbalance * imbalance / (left * (total - left))


@step
def keep_better(gain: Lanes, cut: Lanes, best: tuple[Lanes, Lanes]) -> tuple[Lanes, Lanes]:
    best_gain, best_cut = best
    best_cut = where_above(gain, best_gain, cut, best_cut)
    return where_above(gain, best_gain, gain, best_gain), best_cut


@step
def fill_histogram(bins: ByteArray, node: IntArray, ions: ByteArray, histogram: Int32Array) -> None:
    """Add up weights by bin, label and lane. One pass serves all lanes: a row's bins adjoin."""
    for place in range(len(node)):
        row, weight, label = unpack(node[place])
        for lane in range(WIDTH):  # A fixed count, so that the loop is unrolled.
            if lane == len(ions):
                break
            histogram[(2 * as_int(bins[row, ions[lane]]) + label) * WIDTH + lane] += weight


@step
def search_histogram(histogram: Int32Array, total: Lanes, positive: Lanes) -> tuple[Lanes, Lanes]:
    """Each lane's best gain and cut, from a cut after every bin. Leaves the histogram empty."""
    best = spread(NO_GAIN), spread(0)
    left_negative = left_positive = cut = spread(0)
    for bin_number in range(BINS):
        left_negative = left_negative + lanes_at(histogram, 2 * bin_number)
        left_positive = left_positive + lanes_at(histogram, 2 * bin_number + 1)
        gain = gini_gain(left_negative + left_positive, left_positive, total, positive)
        best = keep_better(gain, cut, best)
        cut = cut + spread(1)
    for slot in range(2 * BINS * WIDTH):
        histogram[slot] = 0
    return best


@step
def gather(
    bins: ByteArray,
    node: IntArray,
    ions: ByteArray,
    rare: int,
    values: Int32Array,
    rare_rows: Int32Array,
) -> int:
    """Copy the node's bins into lanes, and list the rows of its rarer class."""
    count = 0
    for place in range(len(node)):
        row, _, label = unpack(node[place])
        for lane in range(WIDTH):
            if lane == len(ions):
                break
            values[place * WIDTH + lane] = bins[row, ions[lane]]
        rare_rows[np.uint32(count)] = place
        count += label == rare
    return count


@step
def search_beside(
    rare_rows: Int32Array, node: IntArray, values: Int32Array, total: Lanes, positive: Lanes
) -> tuple[Lanes, Lanes]:
    """Each lane's best gain and cut, from the cuts just below and just above each rare row.

    The best Gini cut never lies inside a run of one class, so no other needs trying. Most nodes
    of a full-depth tree hold only a few rows of one class, and this spares them a histogram.
    """
    best = spread(NO_GAIN), spread(0)
    zero = spread(0)
    for rare_row in rare_rows:
        pivot = lanes_at(values, rare_row)
        below = below_positive = above = above_positive = zero
        for place in range(len(node)):
            _, weight, label = unpack(node[place])
            value = lanes_at(values, place)
            weights, positives = spread(weight), spread(weight * label)
            below = below + where_above(pivot, value, weights, zero)
            below_positive = below_positive + where_above(pivot, value, positives, zero)
            above = above + where_above(value, pivot, weights, zero)
            above_positive = above_positive + where_above(value, pivot, positives, zero)
        just_below = pivot - spread(1)
        best = keep_better(gini_gain(below, below_positive, total, positive), just_below, best)
        best = keep_better(gini_gain(above, above_positive, total, positive), pivot, best)
    return best


@step
def best_split(
    bins: ByteArray,
    node: IntArray,
    total: int,
    positive: int,
    ions: ByteArray,
    scratch: tuple[Int32Array, Int32Array, Int32Array],
) -> tuple[float, int, int]:
    """Gain, ion and last bin on the left, for the best of up to WIDTH ions.

    The gain is NO_GAIN if every ion is constant in the node. A tie goes to the ion drawn first.
    """
    histogram, values, rare_rows = scratch
    # The rarer class's share of the weight stands in for its share of the rows.
    rare_rows_expected = max(len(node) * min(positive, total - positive) / total, 1.0)
    if rare_rows_expected * len(node) <= FEW_PAIRS:
        count = gather(bins, node, ions, 2 * positive < total, values, rare_rows)
        gains, cuts = search_beside(
            rare_rows[:count], node, values, spread(total), spread(positive)
        )
    else:
        fill_histogram(bins, node, ions, histogram)
        gains, cuts = search_histogram(histogram, spread(total), spread(positive))
    best = 0
    for lane in range(len(ions)):
        best = lane if lane_of(gains, lane) > lane_of(gains, best) else best
    return float(lane_of(gains, best)), as_int(ions[best]), int(lane_of(cuts, best))
