"""Measurements at three levels: items, their fragments, and the readings of each fragment."""

from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core import Array, BoolArray, FloatArray, IntArray

SIDES = ("control", "recovered")
#: How often an audit draws the background again. Each draw fits, chooses and calibrates anew.
REDRAWS = 20


@attrs.frozen(eq=False)
class Items:
    """A fragment is one replicate of its item, and its value is the mean of its readings.

    The readings of a fragment stand together, and so do the fragments of an item. An item that a
    resampled background holds twice has one number in `sources`.
    """

    variables: tuple[str, ...]
    names: Array  # (items,)
    counts: IntArray  # (items,): fragments
    readings: IntArray  # (fragments,)
    rows: FloatArray  # (readings, variables)
    places: IntArray  # (readings,): where each stood among the rows given
    sources: IntArray  # (items,)

    @classmethod
    def from_rows(
        cls,
        values: ArrayLike,
        names: ArrayLike,
        variables: tuple[str, ...],
        fragments: IntArray | None = None,
    ) -> Self:
        """Group rows by item, in sorted order. Without `fragments`, each row is a fragment."""
        distinct, item = np.unique(np.asarray(names), return_inverse=True)
        fragments = np.arange(len(item)) if fragments is None else fragments
        order = np.lexsort((fragments, item))
        firsts = np.flatnonzero(np.diff(fragments[order], prepend=-1))
        return cls(
            variables,
            distinct,
            counts=np.bincount(item[order][firsts]),
            readings=np.diff(firsts, append=len(order)),
            rows=np.asarray(values, dtype=np.float64)[order],
            places=order,
            sources=np.arange(len(distinct)),
        )

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def starts(self) -> IntArray:
        """The first fragment of each item."""
        return _starts(self.counts)

    @cached_property
    def distinct_counts(self) -> list[int]:
        return sorted(set(self.counts.tolist()))

    @cached_property
    def distinct(self) -> tuple[IntArray, FloatArray]:
        """The first item of each source, and how many copies of it there are."""
        _, firsts, copies = np.unique(self.sources, return_index=True, return_counts=True)
        return firsts, copies.astype(np.float64)

    @cached_property
    def item_of_fragment(self) -> IntArray:
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def item_of_row(self) -> IntArray:
        return np.repeat(self.item_of_fragment, self.readings)

    @cached_property
    def values(self) -> FloatArray:
        """A row a fragment."""
        if len(self.rows) == len(self.readings):
            return self.rows
        return np.add.reduceat(self.rows, _starts(self.readings)) / self.readings[:, None]

    @cached_property
    def means(self) -> FloatArray:
        return np.add.reduceat(self.values, self.starts) / self.counts[:, None]

    @cached_property
    def residuals(self) -> FloatArray:
        """Each fragment less the mean of its item."""
        return self.values - self.means.repeat(self.counts, axis=0)

    def rows_by_item(self) -> list[FloatArray]:
        return np.split(self.rows, _starts(np.bincount(self.item_of_row))[1:])

    def take(self, items: IntArray | BoolArray) -> Self:
        """The items picked by a mask, or by indices that may repeat."""
        fragments = _ranges(self.starts[items], self.counts[items])
        rows = fragments
        if len(self.rows) > len(self.readings):
            rows = _ranges(_starts(self.readings)[fragments], self.readings[fragments])
        return attrs.evolve(
            self,
            names=self.names[items],
            counts=self.counts[items],
            readings=self.readings[fragments],
            rows=self.rows.take(rows, axis=0),
            places=self.places[rows],
            sources=self.sources[items],
        )

    def in_given_order(self) -> Self:
        """The items as they first appear in their table."""
        first_rows = _starts(np.bincount(self.item_of_row))
        return self.take(np.argsort(np.minimum.reduceat(self.places, first_rows)))

    def without(self, rows: BoolArray) -> Self:
        """The items less some readings."""
        return self._regrouped(self.names[self.item_of_row], ~rows)

    def regrouped(self, names: Array) -> Self:
        """The same fragments as other items, from a name for each row of their table."""
        return self._regrouped(names[self.places], np.ones(len(self.rows), bool)).in_given_order()

    def _regrouped(self, names: Array, keep: BoolArray) -> Self:
        fragments = np.repeat(np.arange(len(self.readings)), self.readings)
        items = self.from_rows(self.rows[keep], names[keep], self.variables, fragments[keep])
        return attrs.evolve(items, places=self.places[keep][items.places])


@attrs.frozen(eq=False)
class Glasses:
    """All that a comparison uses of some glasses, a row a glass.

    `readings` is the harmonic mean number of readings a fragment, and `spread` the fragments'
    scatter relative to the background's. Either is NaN where it is unknown.
    """

    mean: FloatArray
    count: FloatArray
    readings: FloatArray
    spread: FloatArray

    def take(self, rows: Any) -> Self:
        return type(self)(*(field[rows] for field in attrs.astuple(self, recurse=False)))

    def pooled(self, group: IntArray) -> Self:
        """The glasses joined as `group` numbers them in each case: a case a row, a group a column.

        A group keeps the spread of its first glass. One that a case lacks has a count of 0.
        """
        member = group[:, None] == np.arange(group.max() + 1)[:, None]
        weights = member * self.count
        count = weights.sum(axis=-1)
        shares = weights / np.maximum(count, 1)[..., None]
        readings = 1 / np.where(count > 0, shares @ (1 / self.readings), 1)
        spread = np.take_along_axis(self.spread, member.argmax(axis=-1), axis=1)
        return type(self)(shares @ self.mean, count, readings, spread)


def _starts(lengths: IntArray) -> IntArray:
    return np.cumsum(lengths) - lengths


def _ranges(starts: IntArray, lengths: IntArray) -> IntArray:
    return np.repeat(starts - _starts(lengths), lengths) + np.arange(lengths.sum())
