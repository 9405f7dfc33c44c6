"""Distances from many points to many centres, in blocks small enough to stay in the cache."""

from collections.abc import Callable

import numpy as np

from evidence_core import FloatArray

BLOCK_CELLS = 2**15


def squared_distances(points: FloatArray, centres: FloatArray) -> FloatArray:
    """Squared Euclidean distances, a row a point and a column a centre."""
    squares = _with_squares(points) @ _against(centres)
    # Rounding can take a distance of 0 just below it.
    return np.abs(squares, out=squares)


def reduce_distances(
    points: FloatArray, centres: FloatArray, reduce: Callable[[FloatArray], FloatArray]
) -> FloatArray:
    """One number a point, from its squared distances to all centres, in bounded memory.

    `reduce` gets a row a point and a column a centre, and may overwrite them. Rounding can take a
    distance of 0 just below it.
    """
    step = max(BLOCK_CELLS // len(centres), 32)
    left, right, result = _with_squares(points), _against(centres), np.empty(len(points))
    for start in range(0, len(points), step):
        block = slice(start, start + step)
        result[block] = reduce(left[block] @ right)
    return result


# |p - c|² = (p, |p|², 1) · (-2 c, 1, |c|²), so one product of matrices gives every distance.
def _with_squares(points: FloatArray) -> FloatArray:
    extended = np.empty((len(points), points.shape[1] + 2))
    extended[:, :-2], extended[:, -2], extended[:, -1] = points, np.vecdot(points, points), 1
    return extended


def _against(centres: FloatArray) -> FloatArray:
    extended = np.empty((centres.shape[1] + 2, len(centres)))
    extended[:-2], extended[-2], extended[-1] = -2 * centres.T, 1, np.vecdot(centres, centres)
    return extended
