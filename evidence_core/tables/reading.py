"""Reading a table from a text file, a workbook or a DataFrame."""

import os
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from evidence_core.arrays import BoolArray
from evidence_core.errors import InputError, listed, located
from evidence_core.files import PathLike, read_bytes, read_text
from evidence_core.tables.cells import GROUPED, NUMBER, Row, gives_units, has_number, is_note
from evidence_core.tables.layout import extent_of, find_header
from evidence_core.tables.rows import Rows, TextRows
from evidence_core.tables.sheets import Sheet, read_sheet
from evidence_core.tables.summary_rows import (
    refuse_summary_set_apart,
    refuse_summary_values,
    refuse_summary_words,
)
from evidence_core.tables.table import Table, TableData, as_column

if TYPE_CHECKING:
    import polars as pl

TableSource = PathLike | TableData

MAX_TABLE_BYTES = 2 * 2**30
MAX_COLUMNS = 5_000
#: The name of a single column that has no header.
UNNAMED = "column 1"

_WORKBOOKS = (".xlsx", ".xlsm")
_NOTE_ROWS = 50


def read_table(
    source: TableSource, expected: Collection[str] = (), *, sheet: str | None = None
) -> Table:
    """A table from a CSV, TSV or xlsx file, a DataFrame or a mapping of columns.

    `expected` names columns that the table may have, which helps to tell its header from a title.
    `sheet` picks one of a workbook's sheets. A table with no rows is refused.
    """
    table = read_cells(source, expected, sheet)
    if table is not source:
        refuse_summary_values(table)
    return table


def read_cells(
    source: TableSource, expected: Collection[str] = (), sheet: str | None = None
) -> Table:
    """As `read_table`, but no row is refused for its values: for rows that are not pooled."""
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
            table = _from_sheet(str(source), read_sheet(data, sheet), expected)
    elif Path(source).suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{source}: this format is not read; save the table as xlsx or CSV")
    else:
        text = read_text(source, MAX_TABLE_BYTES)
        with located(source):
            rows = TextRows(text)
            del text
            table = _from_rows(str(source), rows, expected)
    if not len(table):
        raise InputError(f"{table.source}: the table is empty: it has no rows of data")
    if is_file:
        refuse_summary_words(table)
        refuse_summary_set_apart(table)
    return table


def _from_sheet(source: str, sheet: Sheet, expected: Collection[str]) -> Table:
    rows = Rows(sheet.rows())
    # A remark beside the table gets a column of its own.
    width = max(map(len, rows.leading), default=0)
    rows.leading = [row + [""] * (width - len(row)) for row in rows.leading]
    table = _from_rows(source, rows, expected)
    header = find_header(rows.leading, expected) + 1
    for row, fault in sheet.faults.items():
        if row > header:
            raise InputError(fault)
    is_sure = not (table.decimal_marks or sheet.has_grouped_text)
    return attrs.evolve(table, decimal_marks=".") if is_sure else table


def _from_rows(source: str, rows: Rows, expected: Collection[str]) -> Table:
    import polars as pl

    start = find_header(rows.leading, expected) + 1
    header = _with_row_names(rows.leading[start - 1], rows.leading[start:]) if start else [UNNAMED]
    if len(header) > MAX_COLUMNS:
        header = header[: max(map(extent_of, rows.leading))]
    if len(header) > MAX_COLUMNS:
        raise InputError(f"more than the limit of {MAX_COLUMNS:,} columns")
    below = rows.leading[start : start + 2]
    if len(below) == 2 and gives_units(below[0]) and has_number(below[1]):
        raise InputError(
            f"row {start + 1} holds units ({listed(filter(None, below[0]), 5)}) and no values; "
            "check that they are the units that the model expects, and delete the row"
        )
    cells = rows.cells(start, len(header))
    kept = cells.select(pl.any_horizontal(pl.all() != "")).to_series().to_numpy(writable=True)
    kept[_start_of_notes(cells, kept) :] = False
    if not kept.all():
        cells = cells.filter(kept)
    used = [(n, c) for n, c in zip(header, cells, strict=True) if n or (c != "").any()]
    numbers = np.flatnonzero(kept) + start + 1
    usual_mark = "," if rows.separator == ";" else "."
    marks = _decimal_marks(cells, rows.possible_marks)
    return Table(source, _named(used), numbers, marks, usual_mark)


def _start_of_notes(cells: "pl.DataFrame", filled: BoolArray) -> int:
    """The index of the first note below the last row of values, or else the table's length."""
    notes = []
    for index in np.flatnonzero(filled)[: -_NOTE_ROWS - 1 : -1].tolist():
        if not is_note(row := cells.row(index)):
            break
        notes.append(index)
    else:
        return len(cells)
    if not notes or not has_number(row):
        return len(cells)
    # Directly below the values, "left shoe" is a row that lacks its value.
    first, *rest = cells.row(notes[-1])
    is_sentence = len(first.split()) > 3 or first.startswith("#") or ": " in first
    set_apart = not filled[notes[-1] - 1] or (is_sentence and not any(rest))
    return int(notes[-1]) if set_apart else len(cells)


def _decimal_marks(cells: "pl.DataFrame", marks: str) -> str:
    """The marks that some cell shows to be decimal."""
    import polars as pl

    def is_shown(mark: str, rows: "pl.DataFrame") -> bool:
        text = pl.concat(rows.get_columns(), rechunk=False)
        text = text.filter(text.str.contains(mark, literal=True))
        number, grouped = (text.str.contains(f"^{form.pattern}$") for form in (NUMBER, GROUPED))
        return bool((number & ~grouped).any())

    return "".join(mark for mark in marks if is_shown(mark, cells.head()) or is_shown(mark, cells))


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
