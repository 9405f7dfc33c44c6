"""The refractive indices of fragments, as an input gives them: typed, or in a table of readings."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import attrs
import numpy as np

import evidence_core as ec
from evidence_core import BoolArray, FloatArray
from evidence_core.tables import Table, column_key
from evidence_glass.indices import INDEX, MAX_FRAGMENTS
from evidence_glass.readings import COLUMNS, Readings, sort_readings, without_rejected

# Over ten times the usual error of a reading: these are two glasses, or a slip.
_READINGS_WITHIN = 5e-4


@attrs.frozen(eq=False)
class Fragments:
    """Each fragment's index, which is the mean of its readings, and whether it is a surface.

    Where they came from a table, `readings` and `values` are its kept rows and their indices.
    """

    indices: FloatArray
    surface: BoolArray
    readings: Readings | None = None
    values: FloatArray | None = None

    def __len__(self) -> int:
        return len(self.indices)

    @cached_property
    def items(self) -> list[str]:
        """The exhibits that the table names."""
        if self.readings is None or "item" not in self.readings.kept:
            return []
        return list(filter(None, dict.fromkeys(self.readings.kept.text("item").tolist())))

    @property
    def rejected(self) -> list[dict[str, str]]:
        return self.readings.rejected if self.readings else []

    @cached_property
    def unassigned(self) -> bool:
        return bool(self.readings and self.readings.unassigned)

    def repeats(self) -> list[dict[str, Any]]:
        """The name and readings of each fragment that was read more than once."""
        if self.readings is None or self.values is None or len(self.values) == len(self):
            return []
        kept, fragment = self.readings.kept, self.readings.fragment
        names = [kept.text(column) for column in ("item", "fragment") if column in kept]
        return [
            {"fragment": ", ".join(cells[row] for cells in names), "values": values.tolist()}
            for number, row in enumerate(self.readings.first)
            if len(values := self.values[fragment == number]) > 1
        ]


def read_fragments(raw: Any, reader: ec.InputReader, *, by_item: bool = False) -> Fragments:
    """From a number, a list, or a table's column with the table's own account of its rows.

    With `by_item`, the table is of many exhibits. Where it has no `item` and each exhibit's
    fragments are numbered afresh, the numbers identify nothing, and each row is a fragment.
    """
    if not ec.is_table(raw):
        indices = reader.numbers(raw, INDEX)
        return Fragments(indices, np.zeros(len(indices), dtype=bool))
    table, column = reader.column(raw, "ri")
    if column_key(column) in COLUMNS:
        # A column of values that is headed "reading" numbers nothing.
        others = {name: cells for name, cells in table.columns.items() if name != column}
        table, column = attrs.evolve(table, columns=others | {"ri": table.columns[column]}), "ri"
    if by_item and "fragment" in table and "item" not in table and not _each_agrees(table, column):
        others = {
            name: cells for name, cells in table.columns.items() if column_key(name) != "fragment"
        }
        table = attrs.evolve(table, columns=others)
    where = raw.get("where", {}) if isinstance(raw, Mapping) and "file" in raw else {}
    # Rows that a list of names picks may be of several exhibits, each numbered from 1.
    keys = [name for name, rule in where.items() if isinstance(rule, list | tuple)]
    readings = sort_readings(table, [key for key in keys if column_key(key) not in COLUMNS])
    values = readings.kept.numbers(column)
    readings.kept.refuse(
        ~INDEX.contains(values), column, f"is outside its domain: it must be {INDEX}"
    )
    _require_agreement(readings, values, column)
    return Fragments(readings.means(values), readings.surface, readings, values)


def require_few_enough(fragments: int) -> None:
    if fragments > MAX_FRAGMENTS:
        raise ec.InputError(
            f"{fragments:,} measurements are more than the limit of {MAX_FRAGMENTS:,}"
        )


def _each_agrees(table: Table, column: str) -> bool:
    """Whether the rows that share a `fragment` could all be readings of one."""
    kept, _ = without_rejected(table)
    _, first, fragment = np.unique(kept.text("fragment"), return_index=True, return_inverse=True)
    values = kept.numbers(column)
    return bool(np.all(np.abs(values - values[first][fragment]) <= _READINGS_WITHIN))


def _require_agreement(readings: Readings, values: FloatArray, column: str) -> None:
    """Index changes quickly with depth at a surface, so its readings may differ."""
    apart = np.abs(values - values[readings.first][readings.fragment])
    readings.kept.refuse(
        (apart > _READINGS_WITHIN) & ~readings.surface[readings.fragment],
        column,
        f"is more than {_READINGS_WITHIN:g} from the first reading of the same fragment. Check "
        "its `item` and `fragment`, or reject the bad reading with a reason in a column `rejected`",
    )
