"""Sorting the rows of a glass table into fragments, by the columns that every such table has."""

from collections.abc import Iterable, Sequence
from pathlib import PurePath

import attrs
import numpy as np

from evidence_core import Array, BoolArray, FloatArray, InputError, IntArray
from evidence_core.document import text_from
from evidence_core.tables import Table

COLUMNS = ("item", "fragment", "reading", "surface", "rejected")
_YES = ("yes", "y", "true", "1", "x")
_NO = ("", "no", "n", "false", "0")


@attrs.frozen(eq=False)
class Readings:
    """The rows that were not rejected, and the fragment of each, numbered from 0 as they appear.

    `first` is each fragment's first row, and `surface` says whether it is an original surface.
    `rejected` gives the `place` and `reason` of every other row.
    """

    kept: Table
    fragment: IntArray
    first: IntArray
    surface: BoolArray
    rejected: list[dict[str, str]]

    @property
    def unassigned(self) -> bool:
        """Whether the table numbers several readings, and does not say of which fragments."""
        kept = self.kept
        return len(kept) > 1 and _filled(kept, "reading") and not _filled(kept, "fragment")

    def means(self, values: FloatArray) -> FloatArray:
        """Each fragment's mean, from values whose first axis is the kept row."""
        sums = np.zeros((len(self.first), *values.shape[1:]))
        np.add.at(sums, self.fragment, values)
        means: FloatArray = (sums.T / np.bincount(self.fragment)).T
        return means


def sort_readings(table: Table, keys: Sequence[str] = ()) -> Readings:
    """Leave out rejected rows, and find which of the rest are readings of one fragment.

    `keys` are columns that tell exhibits apart, as `item` does. Without a `fragment` column, each
    row is a fragment.
    """
    kept, reasons = without_rejected(table)
    fragment = first = np.arange(len(kept))
    if _filled(kept, "fragment"):
        exhibits = [name for name in ("item", *keys) if _filled(kept, name)]
        columns = [kept.labels(name) for name in (*exhibits, "fragment")]
        fragment, first = _numbered(columns)
        if "reading" in kept:
            repeated = kept.text("reading") != ""
            repeated[_numbered([*columns, kept.text("reading")])[1]] = False
            kept.refuse(repeated, "reading", "is given twice for one fragment")
    return Readings(kept, fragment, first, _surfaces(kept, fragment, first), reasons)


def without_rejected(table: Table) -> tuple[Table, list[dict[str, str]]]:
    """The rows that are kept, and the place and reason of each other row."""
    rejected = _rejected(table)
    reasons = [
        {"place": f"{PurePath(table.source).name}, row {table.rows[index]}", "reason": reason}
        for index, reason in rejected.items()
    ]
    kept = table.take(np.delete(np.arange(len(table)), list(rejected))) if rejected else table
    if not len(kept):
        raise InputError(f"{table.source}: every reading is rejected")
    return kept, reasons


def readings_notes(rejected: Iterable[dict[str, str]], averaged: bool = False) -> list[str]:
    """The sentences that a result carries about rejected and averaged readings."""
    notes = [("rejected", row) for row in rejected] + [("averaged", {})] * averaged
    return [text_from("evidence_glass/readings_notes.jinja", note=n, **row) for n, row in notes]


def _rejected(table: Table) -> dict[int, str]:
    if "rejected" not in table:
        return {}
    cells = _folded(table, "rejected")
    table.refuse(np.isin(cells, _YES), "rejected", "is no reason; write why it was rejected")
    reasons = table.text("rejected")
    return {int(index): str(reasons[index]) for index in np.flatnonzero(~np.isin(cells, _NO))}


def _surfaces(table: Table, fragment: IntArray, first: IntArray) -> BoolArray:
    if "surface" not in table:
        return np.zeros(len(first), dtype=bool)
    cells = _folded(table, "surface")
    marked = np.isin(cells, (*_YES, "surface"))
    table.refuse(~marked & ~np.isin(cells, (*_NO, "bulk")), "surface", "is neither yes nor no")
    differing = marked != marked[first][fragment]
    table.refuse(differing, "surface", "differs from another reading of the same fragment")
    return marked[first]


def _numbered(columns: Sequence[Array]) -> tuple[IntArray, IntArray]:
    """Each row's number among the distinct values of these columns, and each one's first row."""
    numbers: dict[tuple[str, ...], int] = {}
    rows = zip(*columns, strict=True)
    labels = np.array([numbers.setdefault(row, len(numbers)) for row in rows])
    return labels, np.unique(labels, return_index=True)[1]


def _filled(table: Table, column: str) -> bool:
    return column in table and any(table.text(column))


def _folded(table: Table, column: str) -> list[str]:
    return [cell.casefold() for cell in table.text(column).tolist()]
