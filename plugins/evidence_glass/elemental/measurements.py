"""From tables to items: which columns are variables, and which rows belong together."""

from collections.abc import Iterable, Sequence
from typing import Self

import attrs
import numpy as np

from evidence_core import Array, FloatArray, InputError, listed, unknown
from evidence_core.tables import Table, column_key
from evidence_glass.elemental.items import Items
from evidence_glass.readings import COLUMNS, sort_readings

TRANSFORMS = ("none", "log10")
SOURCE_COLUMNS = ("item", "source")
# These number the rows, so they are variables only when asked for. R leaves its own unnamed.
LABEL_COLUMNS = ("", "id", "piece", "replicate", "row", "row_in_item", *COLUMNS)
MAX_VARIABLES = 100
MAX_REPLICATES = 1_000
# No concentration comes near this, and its square is still far from overflowing.
MAX_MAGNITUDE = 1e30


@attrs.frozen(eq=False)
class Measured:
    """A table's items. `table` holds the rows that were kept, and `rejected` the others' places."""

    table: Table
    items: Items
    rejected: list[dict[str, str]]
    surfaces: int
    #: Whether readings are numbered, with nothing to say of which fragments they are.
    unassigned: bool
    #: For each kept row, its item's name with its fragment's, if the table tells fragments apart.
    fragment_names: Array


@attrs.frozen
class Layout:
    """How to read the background, and every table that is compared against it."""

    source: str
    variables: tuple[str, ...]
    transform: str

    @classmethod
    def of(
        cls,
        background: Table,
        source: str | None = None,
        variables: Sequence[str] | None = None,
        transform: str = "none",
        items_optional: bool = False,
    ) -> Self:
        if transform not in TRANSFORMS:
            raise unknown("transform", transform, TRANSFORMS)
        if items_optional and not any(name in background for name in SOURCE_COLUMNS):
            source = SOURCE_COLUMNS[0]
        else:
            source = _source_column(background) if source is None else background.header(source)
        if variables is None:
            variables = _other_columns(background, [source])
        headers = tuple(map(background.header, variables))
        if not 1 <= len(headers) <= MAX_VARIABLES:
            raise InputError(
                f"{background.source}: from 1 to {MAX_VARIABLES} variables are needed, "
                f"and there are {len(headers)}"
            )
        if source in headers:
            raise InputError(f"variables: {source!r} names the items, so it is no variable")
        if twice := sorted({name for name in headers if headers.count(name) > 1}):
            raise InputError(f"variables: {listed(twice)} must be named only once")
        return cls(source, headers, transform)

    def unused(self, table: Table) -> list[str]:
        """The columns of numbers that are neither compared nor labels."""
        return _other_columns(table, [self.source, *self.variables])

    def values(self, table: Table) -> FloatArray:
        """A row a replicate, transformed. A blank cell is refused: no row is ever dropped."""
        values = table.matrix(self.variables)
        for name, column in zip(self.variables, values.T, strict=True):
            table.refuse(np.abs(column) > MAX_MAGNITUDE, name, "is too large for a measurement")
            if self.transform == "log10":
                table.refuse(column <= 0, name, "has no logarithm, and the transform is log10")
        return np.log10(values) if self.transform == "log10" else values

    def read(self, table: Table, whole: str | None = None) -> Measured:
        """The table's items. One with no source column is the single item `whole`, if given."""
        named = whole is None or self.source in table
        readings = sort_readings(table, keys=[table.header(self.source)] if named else [])
        kept = readings.kept
        names = kept.labels(self.source) if named else np.full(len(kept), whole)
        items = Items.from_rows(self.values(kept), names, self.variables, readings.fragment)
        if (rows := np.bincount(items.item_of_row)).max() > MAX_REPLICATES:
            raise InputError(
                f"{table.source}: item {str(items.names[rows.argmax()])!r} has more than "
                f"the limit of {MAX_REPLICATES:,} replicates"
            )
        if "fragment" in kept and (kept.text("fragment") != "").any():
            labels = zip(names, kept.text("fragment"), strict=True)
            own = [
                f"{item}, fragment {label}" if named else f"fragment {label}"
                for item, label in labels
            ]
            names = np.array(own)[readings.first[readings.fragment]]
        surfaces = int(readings.surface.sum())
        return Measured(kept, items, readings.rejected, surfaces, readings.unassigned, names)


def _other_columns(table: Table, known: Iterable[str]) -> list[str]:
    passed_over = set(map(column_key, (*known, *SOURCE_COLUMNS, *LABEL_COLUMNS)))
    return [n for n in table.names if column_key(n) not in passed_over and table.holds_numbers(n)]


def _source_column(table: Table) -> str:
    found = [table.header(name) for name in SOURCE_COLUMNS if name in table]
    if len(found) != 1:
        raise InputError(
            f"{table.source}: expected exactly one column named Item or Source, to tell which "
            f"rows are replicates of one glass; otherwise give the source column, "
            f"from {listed(filter(None, table.names))}"
        )
    return found[0]
