"""Writing a table as CSV, TSV or xlsx."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evidence_core.errors import InputError, listed
from evidence_core.files import PathLike, require_free, writing
from evidence_core.tables.cells import NUMBER
from evidence_core.tables.sheets import MAX_SHEET_ROWS
from evidence_core.tables.table import Table, TableData, as_column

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
            _write_workbook(scratch, chain([header], cells.iter_rows()))
            return
        separator = "\t" if suffix == ".tsv" else ","
        with scratch.open("wb") as file:
            for part in (pl.DataFrame([header], orient="row"), cells):
                _never_formulas(part).write_csv(file, separator=separator, include_header=False)


def _write_workbook(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    """Write rows to one sheet, in which text is never a formula."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils.exceptions import IllegalCharacterError

    def cell_of(value: Any) -> Any:
        # A workbook has no infinite number, and openpyxl would leave the cell blank.
        if not isinstance(value, str) and value not in (math.inf, -math.inf):
            return value
        try:
            cell = WriteOnlyCell(sheet, str(value))
        except IllegalCharacterError:
            raise InputError(f"{value!r} holds a control character, which xlsx forbids") from None
        cell.data_type = "s"
        return cell if value else None

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    try:
        try:
            for row in rows:
                sheet.append([cell_of(value) for value in row])
        finally:
            book.save(path)
    except (InputError, OSError, MemoryError):
        raise
    except Exception as error:  # lxml reports a full disk by an error of its own.
        raise OSError(f"is the disk full? ({error})") from None


def _never_formulas(cells: "pl.DataFrame") -> "pl.DataFrame":
    import polars as pl

    text = pl.col(pl.String)
    risky = text.str.contains(r"^\s*'*[=+@-]") & ~text.str.contains(f"^{NUMBER.pattern}$")
    guarded = pl.when(risky).then(text.str.replace("^", "'")).when(text != "").then(text)
    return cells.with_columns(guarded)
