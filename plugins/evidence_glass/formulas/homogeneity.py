"""Whether fragments are one glass, and how to split them where they are not."""

import math
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from evidence_core import BoolArray, FloatArray, IntArray


def too_wide(
    sd: ArrayLike, n: ArrayLike, tolerated_sd: ArrayLike, significance: float
) -> BoolArray:
    """Whether n values spread more than one glass allows (chi-square). An unknown sd passes."""
    df = np.asarray(n) - 1
    statistic = df * np.square(np.divide(sd, tolerated_sd))
    # A usual spread need not load scipy. No median of chi-square is under 0.45 df, and from 2 df
    # up no limit is under -2 log(significance), which is the limit for 2.
    least_limit = np.maximum(0.45 * np.maximum(df, 1), (df >= 2) * -2 * math.log(significance))
    if significance <= 0.5 and not np.any(statistic > least_limit):
        return np.zeros(statistic.shape, dtype=bool)
    wide: BoolArray = statistic > _chi_square_points(np.maximum(df, 1), significance)
    return wide


def best_cut(residuals: FloatArray) -> tuple[IntArray, FloatArray]:
    """Where to cut for the largest between-group sum of squares, and that sum.

    Each row holds sorted values, less their mean.
    """
    between = residuals.cumsum(axis=1)
    between *= between
    between *= _cut_weights(residuals.shape[-1])
    best = between.argmax(axis=1)
    return best + 1, between[np.arange(len(best)), best]


@lru_cache(maxsize=256)
def _cut_weights(k: int) -> FloatArray:
    below = np.arange(1, k)
    return np.append(k / (below * (k - below)), 0)


def scott_knott_limit(k: int, significance: float) -> float:
    """The between-group sum of squares, in variances, past which k values are cut (1974)."""
    return _chi_square_point(k / (np.pi - 2), significance) * 2 * (np.pi - 2) / np.pi


def divide(
    indices: FloatArray, tolerated_sd: float, cut_significance: float, spread_significance: float
) -> IntArray:
    """Each fragment's group, numbered from 1 by rising index (divisive, after Triggs et al. 1997).

    The last axis holds a case's fragments. A set too wide for one glass is cut even where no single
    cut is significant, so that every group passes the test for a mixture.
    """
    k = indices.shape[-1]
    order = (
        np.argsort(indices).reshape(-1, k or 1) + np.arange(0, indices.size, k or 1)[:, None]
    ).ravel()
    ordered = indices.take(order) / tolerated_sd
    from_each = sliding_window_view(np.append(ordered, np.zeros(k)), k)
    # Each set's length stands at its first fragment. Sets of one length are tested together.
    lengths = np.zeros(indices.size, dtype=np.min_scalar_type(k))
    lengths[:: k or 1] = k
    pending = {k}
    while (length := max(pending, default=0)) > 1:
        pending.remove(length)
        (starts,) = (lengths == length).nonzero()
        residuals = from_each[starts, :length]
        residuals -= (residuals @ np.full(length, 1 / length))[:, None]
        squares = np.einsum("ij,ij->i", residuals, residuals)
        most_between = scott_knott_limit(length, cut_significance)
        most_squares = _chi_square_point(length - 1, spread_significance)
        # No cut accounts for more than the whole sum of squares.
        (wide,) = (squares > min(most_between, most_squares)).nonzero()
        if wide.size:
            cuts, between = best_cut(residuals.take(wide, axis=0))
            cut = (between > most_between) | (squares[wide] > most_squares)
            starts, cuts = starts[wide][cut], cuts[cut]
            lengths[starts], lengths[starts + cuts] = cuts, length - cuts
            (lower,) = np.bincount(cuts).nonzero()
            pending.update(lower.tolist(), (length - lower).tolist())
    groups = np.empty_like(order)
    groups[order] = np.cumsum(lengths.reshape(indices.shape) > 0, axis=-1).ravel()
    return groups.reshape(indices.shape)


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
    return np.asarray(points[np.searchsorted(distinct, df)])
