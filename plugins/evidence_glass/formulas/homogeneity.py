"""Whether fragments are one glass, and how to split them where they are not."""

import numpy as np
from numpy.typing import ArrayLike

from evidence_core import BoolArray, FloatArray, IntArray


def too_wide(
    sd: ArrayLike, n: ArrayLike, tolerated_sd: ArrayLike, significance: float
) -> BoolArray:
    """Whether n values spread more than one glass allows (chi-square). An unknown sd passes."""
    df = np.asarray(n) - 1
    statistic = df * np.square(np.divide(sd, tolerated_sd))
    # No median of chi-square is under 0.45 df, so a usual spread need not load scipy.
    if significance <= 0.5 and not np.any(statistic > 0.45 * np.maximum(df, 1)):
        return np.zeros(statistic.shape, dtype=bool)
    from scipy.special import chdtri

    distinct, places = np.unique(df, return_inverse=True)
    wide: BoolArray = statistic > chdtri(np.maximum(distinct, 1), significance)[places]
    return wide


def best_cut(ordered: FloatArray) -> tuple[int, float]:
    """Where to cut sorted values for the largest between-group sum of squares, and that sum."""
    k = len(ordered)
    below = np.arange(1, k)
    between = np.cumsum(ordered - ordered.mean())[:-1] ** 2 * k / (below * (k - below))
    return int(below[between.argmax()]), float(between.max())


def scott_knott_p_value(between: float, k: int, tolerated_sd: float) -> float:
    """Scott and Knott's test of the best cut of k values (1974), with the variance known."""
    from scipy.special import chdtrc

    return float(chdtrc(k / (np.pi - 2), np.pi / (2 * (np.pi - 2)) * between / tolerated_sd**2))


def divide(
    indices: FloatArray, tolerated_sd: float, cut_significance: float, spread_significance: float
) -> IntArray:
    """Each fragment's group, numbered from 1 by rising index (divisive, after Triggs et al. 1997).

    A set too wide for one glass is cut even where no single cut is significant, so that every
    group passes the test for a mixture.
    """
    order = np.argsort(indices, kind="stable")
    starts = np.zeros(len(indices), dtype=np.int64)
    pending = [(0, len(indices))]
    while pending:
        start, stop = pending.pop()
        part = indices[order[start:stop]]
        if len(part) < 2:
            continue
        cut, between = best_cut(part)
        if scott_knott_p_value(between, len(part), tolerated_sd) < cut_significance or too_wide(
            part.std(ddof=1), len(part), tolerated_sd, spread_significance
        ):
            starts[start + cut] = 1
            pending += [(start, start + cut), (start + cut, stop)]
    groups = np.empty_like(starts)
    groups[order] = 1 + np.cumsum(starts)
    return groups
