"""Distances from many points to many centres, in blocks small enough to stay in the cache."""

from collections.abc import Callable

import numpy as np

from evidence_core import FloatArray

BLOCK_CELLS = 2**15


def squared_distances(points: FloatArray, centres: FloatArray) -> FloatArray:
    """Squared Euclidean distances, a row a point and a column a centre."""
    squares = points @ (-2 * centres.T)
    squares += np.square(points).sum(axis=1)[:, None]
    squares += np.square(centres).sum(axis=1)
    return np.maximum(squares, 0, out=squares)


def reduce_distances(
    points: FloatArray, centres: FloatArray, reduce: Callable[[FloatArray], FloatArray]
) -> FloatArray:
    """One number a point, from its squared distances to all centres, in bounded memory."""
    step = max(BLOCK_CELLS // len(centres), 32)
    result = np.empty(len(points))
    for start in range(0, len(points), step):
        block = slice(start, start + step)
        result[block] = reduce(squared_distances(points[block], centres))
    return result
