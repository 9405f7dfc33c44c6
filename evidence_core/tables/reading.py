"""Reading a table from a text file, a workbook or a DataFrame."""

import os
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from evidence_core.errors import InputError, located
from evidence_core.files import PathLike, read_bytes, read_text
from evidence_core.tables.layout import Row, find_header
from evidence_core.tables.rows import Rows, TextRows
from evidence_core.tables.table import GROUPED, NUMBER, Table, TableData, as_column
from evidence_core.tables.workbooks import workbook_rows

if TYPE_CHECKING:
    import polars as pl

TableSource = PathLike | TableData

MAX_TABLE_BYTES = 2 * 2**30
MAX_COLUMNS = 5_000

_WORKBOOKS = (".xlsx", ".xlsm")
_AVERAGE = r"(mean|average|avg|median|st(d|andard)?\.? ?dev\w*)"
_SUMMARY = (
    rf"(?i)^((grand |sub-?)?total|sum|%?r?sd|minimum|maximum|(?-i:Min|MIN)"
    rf"|(\w+ )?{_AVERAGE}|{_AVERAGE} (of )?\w+)[.:]?( ?\(.*\))?$"
)
# A table with subtotals is one that a person laid out, so it is short or ends in one.
_SUMMARY_ROWS = 2000


def read_table(
    source: TableSource, expected: Collection[str] = (), *, sheet: str | None = None
) -> Table:
    """A table from a CSV, TSV or xlsx file, a DataFrame or a mapping of columns.

    `expected` names columns that the table may have, which helps to tell its header from a title.
    `sheet` picks one of a workbook's sheets. A table with no rows is refused.
    """
    if isinstance(source, Table):
        return source
    is_file = isinstance(source, str | os.PathLike)
    if sheet is not None and not (is_file and str(source).lower().endswith(_WORKBOOKS)):
        raise InputError("only an xlsx workbook has a `sheet`")
    if not isinstance(source, str | os.PathLike):
        table = _from_columns(source)
    elif Path(source).suffix.lower() in _WORKBOOKS:
        data = read_bytes(source, MAX_TABLE_BYTES)
        with located(source):
            table = _from_rows(str(source), Rows(workbook_rows(data, sheet)), expected)
    elif Path(source).suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{source}: this format is not read; save the table as xlsx or CSV")
    else:
        text = read_text(source, MAX_TABLE_BYTES)
        with located(source):
            table = _from_rows(str(source), TextRows(text), expected)
    if not len(table):
        raise InputError(f"{table.source}: the table is empty: it has no rows of data")
    return table


def _from_rows(source: str, rows: Rows, expected: Collection[str]) -> Table:
    import polars as pl

    start = find_header(rows.leading, expected) + 1
    header = _with_row_names(rows.leading[start - 1], rows.leading[start:])
    if len(header) > MAX_COLUMNS:
        raise InputError(f"more than the limit of {MAX_COLUMNS:,} columns")
    cells = rows.cells(start, len(header))
    filled = cells.select(pl.all() != "")
    kept = filled.select(pl.any_horizontal(pl.all())).to_series()
    if not kept.all():
        cells = cells.filter(kept)
    used = [(n, c) for n, c, full in zip(header, cells, filled, strict=True) if n or full.any()]
    numbers = np.flatnonzero(kept.to_numpy()) + start + 1
    table = Table(source, _named(used), numbers, _decimal_marks(cells, rows.separator))
    _refuse_summary_rows(table)
    return table


def _decimal_marks(cells: "pl.DataFrame", separator: str) -> str:
    """The marks that some cell shows to be decimal. A point counts where no comma does."""
    import polars as pl

    def anywhere(test: pl.Expr) -> bool:
        return any(cells.select(test.any()).row(0))

    text = pl.all().str
    comma, point = (text.contains(mark, literal=True) for mark in ",.")
    number, grouped = (text.contains(f"^{form.pattern}$") for form in (NUMBER, GROUPED))
    sure = number if separator == ";" else number & ~grouped
    if not anywhere(comma) or not anywhere(comma & sure):
        return "."
    return ",." if anywhere(point & number & ~grouped) else ","


def _with_row_names(header: Row, rows: list[list[str]]) -> Row:
    """R's write.table numbers the rows, and leaves that column out of the header."""
    rows = [row for row in rows if any(row)]
    numbered = all(
        len(row) == len(header) + 1 and row[-1] and row[0] == str(number)
        for number, row in enumerate(rows, 1)
    )
    return ["", *header] if len(rows) > 1 and numbered else header


def _named(columns: list[tuple[str, "pl.Series"]]) -> dict[str, "pl.Series"]:
    names = [name or (f"column {i + 1}" if i else "") for i, (name, _) in enumerate(columns)]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{count} columns are named {name!r}")
    return {name: cells for name, (_, cells) in zip(names, columns, strict=True)}


def _refuse_summary_rows(table: Table) -> None:
    """A mean or total among the data would otherwise count as one more measurement."""
    import polars as pl

    rows = table.rows[-_SUMMARY_ROWS:]
    if not len(rows):
        return
    # All columns in one, as the pattern is slow to compile.
    cells = pl.concat([column.tail(len(rows)) for column in table.columns.values()])
    summary = cells.str.contains(_SUMMARY).to_numpy().reshape(-1, len(rows))
    # A word in the first row has nothing above it to sum up, so its column holds such words.
    if (found := summary & ~summary[:, :1]).any():
        index = int(found.argmax())
        raise InputError(
            f"row {rows[index % len(rows)]} ({cells[index]!r}) looks like a summary of the rows "
            "above it; delete it, or rename it if it is data"
        )


def _from_columns(source: Any) -> Table:
    with located("the table"):
        if not hasattr(source, "items"):
            raise InputError(f"give a path or a pandas DataFrame, not {type(source).__name__}")
        columns = [
            (str(name).strip(), _as_typed(as_column(cells))) for name, cells in source.items()
        ]
        lengths = {len(cells) for _, cells in columns}
        if len(lengths) > 1:
            raise InputError("not a table: its columns differ in length")
        return Table("the table", _named(columns), np.arange(1, max(lengths, default=0) + 1))


def _as_typed(cells: "pl.Series") -> "pl.Series":
    return cells if cells.dtype.is_numeric() else cells.cast(str).fill_null("").str.strip_chars()
