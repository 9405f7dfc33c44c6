"""Distances from many points to many centres, in blocks small enough to stay in the cache."""

from collections.abc import Callable

import numpy as np

from evidence_core import FloatArray

BLOCK_CELLS = 2**15


def squared_distances(points: FloatArray, centres: FloatArray) -> FloatArray:
    """Squared Euclidean distances, a row a point and a column a centre."""
    return _products(_with_squares(points), _against(centres))


def reduce_distances(
    points: FloatArray, centres: FloatArray, reduce: Callable[[FloatArray], FloatArray]
) -> FloatArray:
    """One number a point, from its squared distances to all centres, in bounded memory."""
    step = max(BLOCK_CELLS // len(centres), 32)
    left, right, result = _with_squares(points), _against(centres), np.empty(len(points))
    for start in range(0, len(points), step):
        block = slice(start, start + step)
        result[block] = reduce(_products(left[block], right))
    return result


# |p - c|² = (p, |p|², 1) · (-2 c, 1, |c|²), so one product of matrices gives every distance.
def _with_squares(points: FloatArray) -> FloatArray:
    extended = np.ones((len(points), points.shape[1] + 2))
    extended[:, :-2], extended[:, -2] = points, np.vecdot(points, points)
    return extended


def _against(centres: FloatArray) -> FloatArray:
    extended = np.ones((centres.shape[1] + 2, len(centres)))
    extended[:-2], extended[-1] = -2 * centres.T, np.vecdot(centres, centres)
    return extended


def _products(left: FloatArray, right: FloatArray) -> FloatArray:
    squares = left @ right
    # Rounding can take a distance of 0 just below it.
    return np.abs(squares, out=squares)
