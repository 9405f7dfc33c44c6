"""A table whose cells stay as typed until a column is asked for as numbers."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Union

import attrs
import numpy as np

from evidence_core.arrays import Array, BoolArray, FloatArray, IntArray
from evidence_core.errors import InputError, located, unknown
from evidence_core.tables.cells import (
    BELOW_LIMIT,
    DITTO,
    FAILED_FORMULA,
    GROUPED,
    NUMBER,
    as_seen,
    column_key,
    name_key,
)

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

_MEANT_AS_NUMBER = f"^(?:{NUMBER.pattern}|{BELOW_LIMIT.pattern})$"

TableData = Union["Table", Mapping[str, Any], "pd.DataFrame"]


@attrs.frozen(eq=False, slots=False)
class Table:
    """Named columns, with the place of each row for messages.

    `source` names the file. `rows` holds each row's number as a spreadsheet shows it.
    `decimal_marks` holds the comma, the point or both, as the file shows that it writes decimals.
    Where it shows neither, `usual_mark` is the one that goes with its kind of file.
    """

    source: str
    columns: Mapping[str, "pl.Series"]
    rows: IntArray
    decimal_marks: str = "."
    usual_mark: str = "."

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return name in self.columns or column_key(name) in self._names_by_key

    @property
    def names(self) -> list[str]:
        """The headers as typed. R's unnamed first column has the empty name."""
        return list(self.columns)

    def header(self, name: str) -> str:
        """The header that spells `name`, whatever its letter case or spacing."""
        if name in self.columns:
            return name
        matches = self._names_by_key.get(column_key(name), [])
        with located(self.source):
            if not matches:
                raise unknown("column", name, filter(None, self.columns))
            if len(matches) > 1:
                raise InputError(f"columns {matches[0]!r} and {matches[1]!r} both spell {name!r}")
        return matches[0]

    def place(self, index: int, name: str | None = None) -> str:
        """Where the row at `index`, or its cell in a column, stands in the file."""
        column = "" if name is None else f", column {self.header(name)!r}"
        return f"{self.source}, row {self.rows[index]}{column}"

    def refuse(self, bad: BoolArray, name: str, cause: str) -> None:
        """Raise for the first row marked `bad`, naming its cell and the cause."""
        if bad.any():
            index = int(bad.argmax())
            cell = str(self.take(np.array([index])).text(name)[0])
            shown = repr(cell[:60]) if cell else "a blank cell"
            raise InputError(f"{self.place(index, name)}: {shown} {cause}")

    def text(self, name: str) -> Array:
        """A column's cells as they look, in an array of strings. A blank is the empty string."""
        cells = self.columns[self.header(name)]
        if cells.dtype.is_float():
            cells = cells.fill_nan(None).cast(str).str.strip_suffix(".0")
        cells = cells.cast(str).fill_null("")
        if len(unusual := cells.filter(cells.str.len_bytes() != cells.str.len_chars()).unique()):
            cells = cells.replace({cell: as_seen(cell) for cell in unusual})
        return cells.to_numpy()

    def labels(self, name: str) -> Array:
        """A column that says which rows belong together, as the source of each does.

        A blank, a ditto mark or a second spelling would part such rows unseen, and is refused.
        """
        cells, spellings = self.text(name), dict[str, str]()
        self.refuse(cells == "", name, "does not name anything; fill it in")
        for cell in dict.fromkeys(cells.tolist()):
            if DITTO.fullmatch(cell):
                self.refuse(cells == cell, name, "is a ditto mark; write the name out")
            if FAILED_FORMULA.fullmatch(cell):
                self.refuse(cells == cell, name, "is a spreadsheet's error, and no name")
            if (first := spellings.setdefault(name_key(cell), cell)) != cell:
                cause = f"differs from {first!r} only in letter case or the like; "
                self.refuse(cells == cell, name, f"{cause}spell them alike, or less alike")
        return cells

    def holds_numbers(self, name: str) -> bool:
        """Whether a column is meant for numbers: a cell of it is one, or is below a limit."""
        cells = self.columns[self.header(name)]
        if cells.dtype.is_numeric():
            return cells.null_count() < len(cells)
        return bool(cells.cast(str).str.contains(_MEANT_AS_NUMBER).any())

    def numbers(self, name: str, *, blank: bool = False, infinite: bool = False) -> FloatArray:
        """A column as finite numbers. With `blank`, empty cells become NaN."""
        cells = self.columns[self.header(name)]
        typed = not cells.dtype.is_numeric()
        parsed = cells.cast(float, strict=False)
        if typed and (parsed.has_nulls() or self.decimal_marks != "."):
            cells = cells.cast(str)
            self._refuse_unclear_marks(name, cells)
            respelt = cells.str.replace_many([",", "\u2212"], [".", "-"])
            parsed = respelt.cast(float, strict=False)
        values: FloatArray = parsed.to_numpy(writable=True)
        missing = np.isnan(values)
        if blank:
            missing &= (cells != "").to_numpy() if typed else False
        if missing.any():
            self.refuse(missing, name, self._why_no_number(name, int(missing.argmax())))
        if not infinite:
            self.refuse(np.isinf(values), name, "is not a finite number")
        return values

    def matrix(self, names: Iterable[str]) -> FloatArray:
        """Several columns as numbers, shape (rows, columns)."""
        return np.column_stack([self.numbers(name) for name in names])

    def take(self, rows: Array) -> "Table":
        """The rows picked by a mask or by indices. They keep their numbers."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        columns = {name: cells.gather(rows) for name, cells in self.columns.items()}
        return attrs.evolve(self, columns=columns, rows=self.rows[rows])

    def with_columns(self, columns: Mapping[str, Any]) -> "Table":
        """The table with these columns added, or in place of those of the same name."""
        added = {name: as_column(cells) for name, cells in columns.items()}
        return attrs.evolve(self, columns={**self.columns, **added})

    def to_frame(self) -> "pd.DataFrame":
        """The table as a DataFrame. Text stays text."""
        import pandas as pd

        return pd.DataFrame({name: cells.to_numpy() for name, cells in self.columns.items()})

    @cached_property
    def _names_by_key(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.columns:
            names.setdefault(column_key(name), []).append(name)
        return names

    def _refuse_unclear_marks(self, name: str, cells: "pl.Series") -> None:
        commas, points = (cells.str.contains(mark, literal=True).to_numpy() for mark in ",.")
        if commas.any() and points.any():
            self.refuse(
                commas if commas.sum() <= points.sum() else points,
                name,
                "is unclear, as this column has both commas and points; "
                "use one decimal mark and no thousands separator",
            )
        mark, marked = (",", commas) if commas.any() else (".", points)
        grouped = cells.filter(marked).str.contains(f"^{GROUPED.pattern}$").all()
        if self.decimal_marks == mark or not grouped:
            return
        # Whole numbers that stop at 999 are how a column with a thousands separator looks.
        whole = cells.filter(~marked).cast(float, strict=False).drop_nulls().abs()
        among_whole = len(whole) and (whole < 1000).all()
        if self.decimal_marks or mark != self.usual_mark or among_whole:
            self.refuse(
                marked,
                name,
                "could hold a decimal mark or a thousands separator; write thousands without "
                "a separator, or decimals with a point and a further 0",
            )

    def _why_no_number(self, name: str, index: int) -> str:
        cell = str(self.take(np.array([index])).text(name)[0])
        if BELOW_LIMIT.fullmatch(cell):
            return (
                "is not a number, but says that the value is below a limit of detection; enter "
                "the figure that your procedure uses for it, or leave the column out"
            )
        if "".join(cell.split()) != cell and NUMBER.fullmatch("".join(cell.split())):
            return "is not a number, as it holds a space; use no thousands separator"
        return "is not a number"


def as_column(values: Any) -> "pl.Series":
    """A list, array or series as numbers where it holds numbers alone, and otherwise as text."""
    import polars as pl

    if isinstance(values, pl.Series):
        return values
    values = values.tolist() if np.ma.is_masked(values) else values
    array = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
    if array.ndim != 1:
        raise InputError("not a table: each column must be a list of cells")
    if array.dtype.kind in "fiub":
        return pl.Series(array.astype(float) if array.dtype == np.longdouble else array)
    items = (array.astype(str) if array.dtype.kind in "mM" else array).tolist()
    kinds = set(map(type, items))
    if kinds == {str}:
        return pl.Series(items, dtype=pl.String)
    if not kinds <= {int, float, type(None)}:
        import pandas as pd

        items = [None if gone else item for item, gone in zip(items, pd.isna(array), strict=True)]
        kinds = set(map(type, items))
    if bool not in kinds and all(issubclass(kind, Real | None) for kind in kinds):
        whole = all(issubclass(kind, Integral | None) for kind in kinds)
        # A whole number that is too long for a column of numbers is a name, such as a bar code.
        if not whole or all(abs(item or 0) < 2**63 for item in items):
            return pl.Series(items, dtype=pl.Int64 if whole else pl.Float64)
    return pl.Series(["" if item is None else str(item) for item in items], dtype=pl.String)
