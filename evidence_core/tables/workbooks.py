"""Rows in and out of xlsx workbooks."""

import io
import math
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from evidence_core.errors import InputError, listed, unknown

MAX_UNPACKED_BYTES = 2**30
MAX_SHEET_ROWS = 2**20

_XML = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
# A function of one column's range, as in AVERAGE(B2:B9).
_OF_A_COLUMN = re.compile(r"[(,]\$?([A-Z]+)\$?(\d+):\$?\1\$?\d+\)")


def workbook_rows(data: bytes, sheet: str | None) -> Iterator[list[str]]:
    """The cells of one sheet as text. A formula gives the value that was saved with it."""
    from openpyxl.reader.excel import ExcelReader

    try:
        reader = ExcelReader(io.BytesIO(data), read_only=True, data_only=True)
        if sum(entry.file_size for entry in reader.archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError("unpacks to more than the limit of 1 GiB; save it as CSV")
        # openpyxl warns of styles and extensions that have no bearing on values.
        with warnings.catch_warnings(action="ignore"):
            reader.read()
        chosen = _chosen(reader.wb.worksheets, sheet)
        parts = {entry.name: link.target for entry, link in reader.parser.find_sheets()}
        _refuse_misleading_cells(reader.archive.open(parts[chosen.title]))
        for number, row in enumerate(chosen.values, 1):
            if number > MAX_SHEET_ROWS:
                raise InputError(f"more than a sheet's limit of {MAX_SHEET_ROWS:,} rows")
            yield ["" if value is None else str(value) for value in row]
    except InputError:
        raise
    except Exception as error:  # A damaged workbook raises errors of many libraries.
        raise InputError(f"not a readable xlsx workbook ({error})") from None


def write_workbook(path: Path, rows: Iterable[Sequence[Any]]) -> None:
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


def _refuse_misleading_cells(sheet_xml: IO[bytes]) -> None:
    """Refuse what a sheet's values alone would not show: hidden rows and some formulas."""
    from openpyxl.xml.functions import iterparse

    # openpyxl's streaming reader gives neither of these beside the values.
    for _, row in iterparse(sheet_xml):
        if row.tag == f"{_XML}row":
            if row.get("hidden") in ("1", "true") and "".join(row.itertext()).strip():
                raise InputError(
                    f"row {row.get('r')} is hidden or filtered out, so it is unclear whether it "
                    "counts; show it, or delete it"
                )
            for cell in row.iterfind(f"*[{_XML}f]"):
                _refuse_misleading_formula(cell)
            row.clear()


def _refuse_misleading_formula(cell: Any) -> None:
    place = cell.get("r", "")
    if not cell.findtext(f"{_XML}v") and cell.get("t") not in ("str", "inlineStr"):
        raise InputError(
            f"cell {place} holds a formula but not its value; "
            "open the workbook in a spreadsheet program, and save it"
        )
    for column, top in _OF_A_COLUMN.findall(cell.findtext(f"{_XML}f")):
        if (row := place.removeprefix(column)).isdigit() and int(top) < int(row):
            raise InputError(
                f"cell {place} is a summary of the cells above it, "
                "and would count as one more value; delete it"
            )


def _chosen(sheets: list[Any], name: str | None) -> Any:
    for sheet in sheets:
        # Some programs store a wrong size, and openpyxl would drop the cells outside it.
        sheet.reset_dimensions()
    by_name = {sheet.title: sheet for sheet in sheets}
    if name is not None:
        if name not in by_name:
            raise unknown("sheet", name, by_name)
        return by_name[name]
    filled = [s.title for s in sheets if any(v is not None for row in s.values for v in row)]
    if len(filled) > 1:
        raise InputError(
            f"several sheets hold data ({listed(filled)}); save the table on its own, "
            "or name its `sheet` in the case file"
        )
    return by_name[filled[0]] if filled else sheets[0]
