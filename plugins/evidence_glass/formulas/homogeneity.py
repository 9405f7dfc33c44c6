"""Whether fragments are one glass, and how to split them where they are not."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from evidence_core import BoolArray, FloatArray, IntArray

# Rounded indices can tie two cuts. The lower is taken, whatever the machine.
_TILT = 1e-9


def too_wide(
    sd: ArrayLike, n: ArrayLike, tolerated_sd: ArrayLike, significance: float
) -> BoolArray:
    """Whether n values spread more than one glass allows (chi-square). An unknown sd passes."""
    df = np.subtract(n, 1)
    statistic = df * np.square(np.divide(sd, tolerated_sd))
    df = np.maximum(df, 1)
    # A usual spread need not load scipy. No median of chi-square is under 0.45 df, and from 2 df
    # up no limit is under -2 log(significance), which is the limit for 2.
    least_limit = np.maximum(0.45 * df, (df >= 2) * (-2 * math.log(significance)))
    wide: BoolArray = statistic > (least_limit if significance <= 0.5 else 0)
    return statistic > _chi_square_points(df, significance) if np.count_nonzero(wide) else wide


def best_cut(residuals: FloatArray) -> tuple[IntArray, FloatArray]:
    """Where to cut for the largest between-group sum of squares, and that sum.

    Each row holds sorted values, less their mean.
    """
    between = residuals.cumsum(axis=1)
    between *= between
    between *= _cut_weights(residuals.shape[-1])
    best = between.argmax(axis=1)
    return best + 1, between.take(best + np.arange(0, between.size, between.shape[1]))


@lru_cache(maxsize=256)
def _cut_weights(k: int) -> FloatArray:
    below = np.arange(1, k)
    return np.append(k / (below * (k - below)) * (1 - _TILT * below), 0)


@lru_cache(maxsize=256)
def _mean_weights(k: int) -> FloatArray:
    return np.full(k, 1 / k)


def scott_knott_limit(k: int, significance: float) -> float:
    """The between-group sum of squares, in variances, past which k values are cut (1974)."""
    return _chi_square_point(k / (np.pi - 2), significance) * 2 * (np.pi - 2) / np.pi


def divide(
    indices: FloatArray, tolerated_sd: float, cut_significance: float, spread_significance: float
) -> IntArray:
    """Each fragment's group, numbered from 1 by rising index (divisive, after Triggs et al. 1997).

    A set too wide for one glass is cut even where no single cut is significant, so that every
    group passes the test for a mixture.
    """
    order, groups = np.argsort(indices), np.empty(indices.shape, dtype=np.intp)
    ordered = np.take_along_axis(indices, order, -1)
    found = divide_sorted(ordered, tolerated_sd, cut_significance, spread_significance)
    np.put_along_axis(groups, order, found, -1)
    return groups


def divide_sorted(
    indices: FloatArray, tolerated_sd: float, cut_significance: float, spread_significance: float
) -> IntArray:
    """What `divide` gives, where the last axis holds each case's fragments in rising order."""
    k = indices.shape[-1]
    padded = np.zeros(indices.size + k)
    np.divide(indices.ravel(), tolerated_sd, out=padded[: indices.size])
    from_each = np.ndarray((indices.size, k), float, padded, strides=padded.strides * 2)
    # Each set's length stands at its first fragment. Sets of one length are tested together.
    lengths = np.zeros(indices.size, dtype=np.min_scalar_type(k))
    lengths[:: k or 1] = k
    pending = {k}
    while (length := max(pending, default=0)) > 1:
        pending.remove(length)
        (starts,) = (lengths == length).nonzero()
        residuals = from_each[starts, :length]
        residuals -= (residuals @ _mean_weights(length))[:, None]
        squares = np.einsum("ij,ij->i", residuals, residuals)
        most_between = scott_knott_limit(length, cut_significance)
        most_squares = _chi_square_point(length - 1, spread_significance)
        # No cut accounts for more than the whole sum of squares.
        (wide,) = (squares > min(most_between, most_squares)).nonzero()
        if wide.size:
            cuts, between = best_cut(residuals.take(wide, axis=0))
            cut = (between > most_between) | (squares[wide] > most_squares)
            starts, cuts = starts[wide[cut]], cuts[cut]
            lengths[starts], lengths[starts + cuts] = cuts, length - cuts
            for lower in np.bincount(cuts).nonzero()[0].tolist():
                pending.update((lower, length - lower))
    return (lengths.reshape(indices.shape) > 0).cumsum(axis=-1)


def least_sd(sd: FloatArray, n: FloatArray, confidence: float) -> FloatArray:
    """The lower confidence limit of a standard deviation. It is NaN for a single value."""
    least: FloatArray = sd * np.sqrt((n - 1) / _chi_square_points(n - 1, 1 - confidence))
    return least


@lru_cache(maxsize=4096)
def _chi_square_point(df: float, tail: float) -> float:
    """The value that chi-square exceeds with probability `tail`."""
    from scipy.special import chdtri

    return float(chdtri(df, tail))


def _chi_square_points(df: FloatArray, tail: float) -> FloatArray:
    distinct = np.unique(df)
    points = np.array([_chi_square_point(one, tail) for one in distinct.tolist()])
    return np.asarray(points[distinct.searchsorted(df)])
