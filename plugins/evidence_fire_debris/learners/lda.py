"""Linear discriminant members, all fitted from one product of their counts with the rows."""

import time
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core import Advance, Array, FloatArray

from .arrays import Arrays, checked_arrays, checked_features
from .draws import Draws
from .members import MemberCost, logistic

# A direction whose standardised within-class deviation is below this is dropped, as in
# scikit-learn and MASS, unless the class means lie further apart along it than SEPARATION.
RANK_TOLERANCE = 1e-4
SEPARATION = 10 * RANK_TOLERANCE
MAX_BATCH = 100
BATCH_BYTES = 2**26
CHUNK_BYTES = 2**21  # Of products of ions: small enough to stay in the cache.


@attrs.frozen
class Lda:
    """Linear discriminant analysis with equal priors. It has no settings."""

    name: ClassVar[str] = "lda"

    def trainer(self, features: FloatArray, draws: Draws) -> "LdaTrainer":
        # Moments about a typical row lose no digits to cancellation. Any typical row will do.
        centres = [
            np.median(features[rows[:: len(rows) // 256 + 1]], axis=0) for rows in draws.classes
        ]
        return LdaTrainer(features, draws, np.array(centres))

    def pilot(self, features: FloatArray, draws: Draws, members: int) -> MemberCost:
        trainer = self.trainer(features, draws)
        few = range(min(trainer.batch(members, 1), members, 25))
        started = time.thread_time()
        trainer.fit(few)
        seconds = (time.thread_time() - started) / len(few)
        return MemberCost(seconds, 8 * (features.shape[1] + 1), 2 * BATCH_BYTES + 24 * draws.size)


@attrs.frozen(eq=False)
class LdaTrainer:
    features: FloatArray
    draws: Draws
    centres: FloatArray  # (2, ions)

    def batch(self, members: int, threads: int) -> int:
        rows, ions = self.features.shape
        return int(np.clip(BATCH_BYTES // (4 * rows + 32 * ions**2), 1, MAX_BATCH))

    def fit(self, members: range, advance: Advance | None = None) -> tuple[FloatArray, FloatArray]:
        # Claiming the counts' memory is a large part of the work, so their type is the smallest.
        kind = np.min_scalar_type(self.draws.size // 2)
        counts = [np.empty((len(members), len(rows)), kind) for rows in self.draws.classes]
        for place, member in enumerate(members):
            for own, drawn in zip(counts, self.draws.places(member), strict=True):
                own[place] = np.bincount(drawn, minlength=own.shape[1])
        (mean_0, scatter_0), (mean_1, scatter_1) = map(self._moments, counts, (0, 1))
        covariance = (scatter_0 + scatter_1) / self.draws.size
        # An ion that is constant in each class, at two values, is given a slight variance.
        variance, gap = np.einsum("mii->mi", covariance), np.abs(mean_1 - mean_0)
        rounding = 1e-12 * (np.abs(self.centres).sum(axis=0) + np.abs(mean_0))
        variance += ((variance == 0) & (gap > rounding)) * (RANK_TOLERANCE * gap) ** 2

        def distinct_rows(place: int) -> int:
            return len(np.unique(self.features[self.draws.rows(members[place])], axis=0))

        return discriminant(mean_0, mean_1, covariance, distinct_rows)

    def assemble(self, fitted: Sequence[tuple[FloatArray, FloatArray]]) -> "LdaMembers":
        return LdaMembers(*(np.concatenate(part) for part in zip(*fitted, strict=True)))

    def _moments(self, counts: Array, label: int) -> tuple[FloatArray, FloatArray]:
        """Each member's mean (members, ions) and scatter (members, ions, ions) in one class."""
        rows = self.draws.classes[label]
        if not (drawn := counts.max(axis=0) > 0).all():
            rows, counts = rows[drawn], counts[:, drawn]
        first, second = np.triu_indices(self.features.shape[1] + 1)
        sums = np.zeros((len(counts), len(first)))
        chunk = max(CHUNK_BYTES // (8 * len(first)), 64)
        for start in range(0, len(rows), chunk):
            some = slice(start, start + chunk)
            products = _pair_products(self.features[rows[some]] - self.centres[label])
            sums += counts[:, some].astype(np.float64) @ products.T
        moments = np.empty((len(counts), first[-1] + 1, first[-1] + 1))
        moments[:, first, second] = moments[:, second, first] = sums
        totals, squares = moments[:, 0, 1:], moments[:, 1:, 1:]
        shift = totals / (self.draws.size // 2)
        scatter = squares - totals[:, :, None] * shift[:, None, :]
        # Where all of a member's rows agree on an ion, what is left of its scatter is rounding.
        varies = np.einsum("mii->mi", scatter) > 1e-12 * np.einsum("mii->mi", squares)
        return self.centres[label] + shift, scatter * (varies[:, :, None] & varies[:, None, :])


def _pair_products(rows: FloatArray) -> FloatArray:
    """(pairs, rows): the upper triangle of each row's outer product, after a leading 1."""
    columns = np.ones((rows.shape[1] + 1, len(rows)))
    columns[1:] = rows.T
    products = np.empty((len(columns) * (len(columns) + 1) // 2, len(rows)))
    start = 0
    for place, column in enumerate(columns):
        stop = start + len(columns) - place
        np.multiply(columns[place:], column, out=products[start:stop])
        start = stop
    return products


def discriminant(
    mean_0: FloatArray,
    mean_1: FloatArray,
    covariance: FloatArray,
    distinct_rows: Callable[[int], int],
) -> tuple[FloatArray, FloatArray]:
    """Weights w = S⁻¹(m1 - m0) and intercepts -w·(m0 + m1)/2 of each member's log odds."""
    deviation = np.sqrt(np.einsum("mii->mi", covariance))
    deviation[deviation == 0] = 1
    variances, axes = np.linalg.eigh(covariance / deviation[:, :, None] / deviation[:, None, :])
    along = np.einsum("mia,mi->ma", axes, (mean_1 - mean_0) / deviation)
    used = variances > RANK_TOLERANCE**2
    separating = ~used & (np.abs(along) > SEPARATION)
    for member in np.flatnonzero(separating.any(axis=1)).tolist():
        # With fewer rows than this, some direction separates any two classes, and means nothing.
        if distinct_rows(member) >= mean_0.shape[1] + 2:
            used[member] |= separating[member]
    along /= np.where(used, variances.clip(RANK_TOLERANCE**2), np.inf)
    weights = np.einsum("mia,ma->mi", axes, along) / deviation
    return weights, -np.einsum("mi,mi->m", weights, mean_0 + mean_1) / 2


@attrs.frozen(eq=False)
class LdaMembers:
    weights: FloatArray  # (members, ions)
    intercepts: FloatArray  # (members,)

    @classmethod
    def from_arrays(cls, arrays: Arrays, n_features: int) -> "LdaMembers":
        layout = {
            "weights": (np.float64, ("members", n_features)),
            "intercepts": (np.float64, ("members",)),
        }
        return cls(**checked_arrays(arrays, layout))

    @property
    def count(self) -> int:
        return len(self.weights)

    def probabilities(self, features: ArrayLike, jobs: int | None = None) -> FloatArray:
        table = checked_features(features, self.weights.shape[1])
        return logistic(table @ self.weights.T + self.intercepts)

    def arrays(self) -> dict[str, Array]:
        return attrs.asdict(self, recurse=False)

    def summary(self) -> dict[str, Any]:
        return {}
