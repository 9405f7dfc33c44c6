"""Writing a table as CSV, TSV or xlsx."""

from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from evidence_core.errors import InputError, listed
from evidence_core.files import PathLike, require_free, writing
from evidence_core.tables.table import NUMBER, Table, TableData, as_column
from evidence_core.tables.workbooks import MAX_SHEET_ROWS, write_workbook

if TYPE_CHECKING:
    import polars as pl

_SUFFIXES = (".csv", ".tsv", ".xlsx")


def require_table_file(path: PathLike, force: bool) -> None:
    """Refuse a table that could not be written, before the work that fills it."""
    require_free(path, force)
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: the name must end in one of {listed(_SUFFIXES)}")


def write_table(path: PathLike, table: TableData, force: bool = False) -> None:
    """Write columns in the format that the suffix names, whole or not at all.

    NaN and None become blank cells. In CSV and TSV, text that a spreadsheet would run as a formula
    gets an apostrophe in front, which `read_table` takes off again.
    """
    import polars as pl

    require_table_file(path, force)
    items = list((table.columns if isinstance(table, Table) else table).items())
    header = [str(name) for name, _ in items]
    cells = pl.DataFrame({str(i): as_column(column) for i, (_, column) in enumerate(items)})
    cells = cells.with_columns(pl.col(pl.Float32, pl.Float64).fill_nan(None))
    suffix = Path(path).suffix.lower()
    with writing(path, force) as scratch:
        if suffix == ".xlsx":
            if len(cells) >= MAX_SHEET_ROWS:
                raise InputError(f"{path}: too many rows for a workbook; write CSV")
            write_workbook(scratch, chain([header], cells.iter_rows()))
            return
        separator = "\t" if suffix == ".tsv" else ","
        with scratch.open("wb") as file:
            for part in (pl.DataFrame([header], orient="row"), cells):
                _never_formulas(part).write_csv(file, separator=separator, include_header=False)


def _never_formulas(cells: "pl.DataFrame") -> "pl.DataFrame":
    import polars as pl

    text = pl.col(pl.String)
    risky = text.str.contains(r"^\s*'*[=+@-]") & ~text.str.contains(f"^{NUMBER.pattern}$")
    guarded = pl.when(risky).then(text.str.replace("^", "'")).when(text != "").then(text)
    return cells.with_columns(guarded)
