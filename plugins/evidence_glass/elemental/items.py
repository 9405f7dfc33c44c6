"""Replicate measurements, grouped by the item that they were made on."""

from functools import cached_property
from typing import Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core import Array, BoolArray, FloatArray, IntArray


@attrs.frozen(eq=False)
class Items:
    """Items with any number of replicates each. The rows of one item stand together."""

    variables: tuple[str, ...]
    names: Array  # (items,)
    counts: IntArray  # (items,)
    values: FloatArray  # (replicates, variables)

    @classmethod
    def from_rows(cls, values: ArrayLike, names: ArrayLike, variables: tuple[str, ...]) -> Self:
        """Group rows by name. Items are sorted, so that their order in a table changes nothing."""
        distinct, item, counts = np.unique(
            np.asarray(names), return_inverse=True, return_counts=True
        )
        rows = np.asarray(values, dtype=np.float64)[np.argsort(item, kind="stable")]
        return cls(variables, distinct, counts, rows)

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def starts(self) -> IntArray:
        """The first row of each item."""
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def item_of_row(self) -> IntArray:
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def means(self) -> FloatArray:
        return np.add.reduceat(self.values, self.starts) / self.counts[:, None]

    @cached_property
    def residuals(self) -> FloatArray:
        """Each replicate less the mean of its item."""
        return self.values - self.means[self.item_of_row]

    def select(self, keep: BoolArray) -> Self:
        return attrs.evolve(
            self,
            names=self.names[keep],
            counts=self.counts[keep],
            values=self.values[keep[self.item_of_row]],
        )
