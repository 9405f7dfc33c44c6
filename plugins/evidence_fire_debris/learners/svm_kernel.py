"""The kernel between the rows of a training table, which the members of an ensemble share."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from evidence_core import Advance, FloatArray, IntArray, stage

from .arrays import Rows

TERM_COST = 0.07  # Of adding a kernel value to a sum, as a share of the cost of computing it.
CALL_ROWS = 8192  # Between calls of the compiled code, progress is told and work can be cancelled.


class Expansion(NamedTuple):
    """A weighted sum of the kernel with some of the table's rows, which ascend."""

    rows: IntArray
    coefficients: FloatArray

    @classmethod
    def of(cls, rows: IntArray, coefficients: FloatArray) -> "Expansion":
        used = coefficients != 0
        return cls(rows[used], coefficients[used])


@attrs.frozen(eq=False)
class Kernel:
    """exp(-sigma |x - y|²) for any two rows of the table."""

    table: Rows
    sigma: float = attrs.field(converter=float)

    def sums(
        self,
        expansions: Sequence[Expansion],
        rows: Sequence[IntArray],
        advance: Advance | None = None,
    ) -> list[FloatArray]:
        """Each expansion's value at its own rows.

        Where they have enough rows in common, one pass serves all. The result is the same.
        """
        every_row, places = self._union(rows)
        vectors, terms = self._union([expansion.rows for expansion in expansions])
        together = len(every_row) * (len(vectors) + TERM_COST * sum(map(len, terms)))
        apart = sum(len(own) * len(used) for own, used in zip(rows, terms, strict=True))
        weights = [expansion.coefficients for expansion in expansions]
        if together < apart:
            sums = self._pass(every_row, vectors, terms, weights, stage(advance))
            return [every[own] for every, own in zip(sums, places, strict=True)]
        singly = []
        for place, (own, (used, coefficients)) in enumerate(zip(rows, expansions, strict=True)):
            told = stage(advance, place / len(rows), (place + 1) / len(rows))
            singly.append(self._pass(own, used, [np.arange(len(used))], [coefficients], told)[0])
        return singly

    def _union(self, lists: Sequence[IntArray]) -> tuple[IntArray, list[IntArray]]:
        """The rows in any of the lists, and each list as places among those."""
        used = np.zeros(len(self.table), np.bool_)
        used[np.concatenate(lists)] = True
        places = np.cumsum(used) - 1
        return np.flatnonzero(used), [places[rows] for rows in lists]

    def _pass(
        self,
        rows: IntArray,
        vectors: IntArray,
        places: Sequence[IntArray],
        coefficients: Sequence[FloatArray],
        advance: Advance,
    ) -> FloatArray:
        from .kernels.radial_basis import Terms, kernel_sums

        starts = np.cumsum([0, *map(len, places)])
        terms = Terms(
            self.table[vectors], starts, np.concatenate(places), np.concatenate(coefficients)
        )
        sums = np.empty((len(places), len(rows)))
        for first in range(0, len(rows), CALL_ROWS):
            advance(first, len(rows))
            some = slice(first, first + CALL_ROWS)
            sums[:, some] = kernel_sums(self.table[rows[some]], self.sigma, terms)
        return sums
