"""Sobol indices: the share of a function's variance that each group of inputs explains.

The estimators are those of Saltelli et al. (2010), Computer Physics Communications 181, 259-270,
table 2: (b) for the first order and Jansen's (f) for the total.
"""

from collections.abc import Callable, Mapping, Sequence

import attrs
import numpy as np
from scipy.special import ndtri

from evidence_core.arrays import FloatArray, IntArray
from evidence_core.brittleness.audit.halton import Halton
from evidence_core.brittleness.search.response import BATCH_CELLS, lengths
from evidence_core.validation.metrics.delong import TAIL, Z


class NotFinite(ValueError):
    """The function gave NaN or infinity, so that it has no variance to share out."""


@attrs.frozen
class SobolIndex:
    """One group's share of the variance: alone (`first`) and with its interactions (`total`)."""

    first: float
    first_ci: tuple[float, float]
    total: float
    total_ci: tuple[float, float]


def sobol_indices(
    function: Callable[[FloatArray], FloatArray],
    groups: Mapping[str, IntArray],
    size: int,
    rng: np.random.Generator,
    seen: Sequence[float] = (),
) -> dict[str, SobolIndex] | None:
    """Indices of a function of independent standard normal inputs, or None where it did not vary.

    `groups` share out the input columns. `size` is a power of two, and the function is evaluated
    at size * (groups + 2) points. It must return finite values. `seen` are values that it is
    known to take, though perhaps too rarely for these points to meet them.
    """
    values = evaluate_design(function, list(groups.values()), size, rng)
    extremes = [values.min(), values.max()]
    if not np.isfinite(extremes).all():
        raise NotFinite("Sobol indices need a function that is finite everywhere")
    if np.ptp(values[:2]) <= 1e-12 * abs(values[:2]).max():
        return None
    mean = values[:2].mean()
    values -= mean
    # An outcome as far out as any that is known could have been missed this often.
    unseen = -np.log(TAIL) / (2 * size) * abs(np.subtract([*extremes, *seen], mean)).max() ** 2
    at_a, at_b = values[:2]
    variance = (at_a**2 + at_b**2) / 2
    indices = {}
    for name, at_mixed in zip(groups, values[2:], strict=True):
        change = at_mixed - at_a
        first, (low, high) = ratio_of_means(at_b * change, variance, unseen)
        total, total_ci = ratio_of_means(change**2 / 2, variance, unseen)
        # The share alone is part of the share with others, whatever the two estimates say.
        total_ci = total_ci[0], max(total_ci[1], low)
        first_ci = min(low, total), min(high, total_ci[1])
        indices[name] = SobolIndex(min(first, total), first_ci, total, total_ci)
    return indices


def evaluate_design(
    function: Callable[[FloatArray], FloatArray],
    groups: list[IntArray],
    size: int,
    rng: np.random.Generator,
) -> FloatArray:
    """The function at A, at B, and at A with each group taken from B: shape (groups + 2, size)."""
    dimensions = sum(map(len, groups))
    sequence = Halton.scrambled(2 * dimensions, size, rng)
    rows = min(size, power_of_two_below(BATCH_CELLS // (4 * dimensions)))
    values = np.empty((len(groups) + 2, size))
    for start in range(0, size, rows):
        points = sequence.points(start, start + rows)
        a, b = np.hsplit(ndtri(points, out=points), 2)
        batch = values[:, start : start + rows]
        batch[0], batch[1] = function(a), function(b)
        mixed = a.copy(order="F")
        for row, columns in enumerate(groups, start=2):
            mixed[:, columns] = b[:, columns]
            batch[row] = function(mixed)
            mixed[:, columns] = a[:, columns]
    return values


def ratio_of_means(
    numerator: FloatArray, denominator: FloatArray, unseen: float
) -> tuple[float, tuple[float, float]]:
    """A share and its 95% interval by the delta method, both kept between 0 and 1.

    The interval is the one that a bootstrap of the rows approaches. It treats the points as
    independent, so for a smooth function on Halton's points it is wider than it need be. It is
    widened by `unseen` variance, which could belong to this input or to any other.
    """
    scale = denominator.mean()
    ratio = numerator.mean() / scale
    # The residuals' mean is 0, so their length gives their standard deviation.
    half = Z * lengths(numerator - ratio * denominator) / (scale * len(numerator))
    share = min(max(float(ratio), 0.0), 1.0)
    low, high = max(0.0, share - half) * scale, min(1.0, share + half) * scale + unseen
    return share, (float(low / (scale + unseen)), float(high / (scale + unseen)))


def power_of_two_below(number: int) -> int:
    """The largest power of two that does not exceed the number, and at least 1."""
    return 1 << (max(number, 1).bit_length() - 1)
