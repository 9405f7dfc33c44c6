"""Resampling by source. Rows are summed once, so that a resample costs no pass over the table."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from attrs import frozen

from evidence_core.arrays import BoolArray, FloatArray, IntArray
from evidence_core.errors import InputError
from evidence_core.progress import Advance
from evidence_core.validation.sources import Sources, generator

DEFAULT_RESAMPLES = 1000
MIN_RESAMPLES = 100
MAX_RESAMPLES = 10_000
# More sources than this are dealt at random into this many groups, which are resampled whole.
# A random group's total varies as its members' do, so the intervals keep their width.
MAX_GROUPS = 1000
# The weights of this many resamples of this many units stay in the processor's cache.
BATCH, BLOCK = 32, 4096


@frozen(eq=False)
class Sum:
    """Something to add up: each row adds its amount (1 if there is none) to one of the cells."""

    cell: IntArray | BoolArray
    cells: int
    amount: FloatArray | BoolArray | None = None


@frozen(eq=False)
class Bootstrap:
    """How often each resample drew each group of sources. The first "resample" is the data."""

    draws: FloatArray  # groups x (1 + resamples)
    unit: IntArray  # for each row; the rows of a unit come from the same groups
    unit_groups: tuple[IntArray, IntArray]

    @classmethod
    def of(cls, sources: Sources, resamples: int, seed: int) -> Self:
        if not MIN_RESAMPLES <= resamples <= MAX_RESAMPLES:
            raise InputError(
                f"the number of resamples must be from {MIN_RESAMPLES} to {MAX_RESAMPLES:,}, "
                f"not {resamples}"
            )
        rng = generator(seed)
        groups = min(sources.count, MAX_GROUPS)
        group = (rng.permutation(sources.count) % groups).astype(np.int32)
        first, second = group[sources.first], group[sources.second]
        pair = np.minimum(first, second) * groups + np.maximum(first, second)
        used = np.bincount(pair) > 0
        draws = rng.multinomial(groups, np.full(groups, 1 / groups), size=resamples)
        return cls(
            draws=np.column_stack([np.ones(groups), draws.T]),
            unit=(np.cumsum(used, dtype=np.int32) - 1)[pair],
            unit_groups=np.divmod(np.flatnonzero(used), groups),
        )

    def _weights(self, draws: FloatArray, block: slice) -> FloatArray:
        """A comparison of two sources occurs once for each pairing of their copies."""
        one, other = (groups[block] for groups in self.unit_groups)
        weights = draws[other]
        weights[one == other] = 1
        weights *= draws[one]
        return weights

    def totals(self, sums: Sequence[Sum], advance: Advance | None = None) -> list[FloatArray]:
        """For each sum, an array with a row a resample and a column a cell."""
        from scipy import sparse

        units = self.unit_groups[0].size
        matrices = [
            sparse.csc_array(
                (
                    np.ones(self.unit.size) if each.amount is None else each.amount.astype(float),
                    (each.cell.astype(np.int32), self.unit),
                ),
                shape=(each.cells, units),
            ).copy()  # gives back the room of the rows that were merged
            for each in sums
        ]
        blocks = [slice(start, start + BLOCK) for start in range(0, units, BLOCK)]
        parts = [sparse.vstack([each[:, block] for each in matrices], "csc") for block in blocks]
        del matrices
        totals = np.empty((self.draws.shape[1], sum(each.cells for each in sums)))
        for start in range(0, len(totals), BATCH):
            if advance:
                advance(start, len(totals))
            draws = np.ascontiguousarray(self.draws[:, start : start + BATCH])
            totals[start : start + BATCH].T[...] = sum(
                part @ self._weights(draws, block)
                for part, block in zip(parts, blocks, strict=True)
            )
        return np.hsplit(totals, np.cumsum([each.cells for each in sums])[:-1])
