"""One sheet of an xlsx workbook: its values, and what its values alone would not show."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import attrs

from evidence_core.errors import InputError, listed, unknown
from evidence_core.tables.cells import GROUPED, has_number
from evidence_core.tables.formulas import sums_up_its_column

MAX_UNPACKED_BYTES = 2**30
MAX_SHEET_ROWS = 2**20

_XML = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_STRICT_NAMESPACE = b"http://purl.oclc.org/ooxml/"
_NOTES_TITLE = re.compile(r"(?i)notes?|read ?me|info(rmation)?|about|legend|comments?|metadata")
_TRUE = ("1", "true")
_UNCLEAR = "so it is unclear whether it counts"


@attrs.define
class Sheet:
    """`faults` says, by row number, why a row cannot be taken at its values.

    Once the rows have been read, `has_grouped_text` says whether a cell has text such as 1.000.
    """

    _worksheet: Any
    faults: dict[int, str]
    has_grouped_text: bool = False

    def rows(self) -> Iterator[list[str]]:
        """The cells as text. A formula gives the value that was saved with it."""
        with _as_input_error():
            for number, row in enumerate(self._worksheet.values, 1):
                if number > MAX_SHEET_ROWS:
                    raise InputError(f"more than a sheet's limit of {MAX_SHEET_ROWS:,} rows")
                if any(type(value) is str and GROUPED.fullmatch(value.strip()) for value in row):
                    self.has_grouped_text = True
                yield _as_text(row)


def read_sheet(data: bytes, name: str | None) -> Sheet:
    """The sheet of this name, or else the only one that holds a table."""
    from openpyxl.reader.excel import ExcelReader

    with _as_input_error():
        reader = ExcelReader(io.BytesIO(data), read_only=True, data_only=True)
        if sum(entry.file_size for entry in reader.archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError("unpacks to more than the limit of 1 GiB; save it as CSV")
        parts = [part for part in reader.valid_files if part == "xl/workbook.xml"]
        if any(_STRICT_NAMESPACE in reader.archive.read(part) for part in parts):
            raise InputError(
                "saved as a Strict Open XML Spreadsheet, which is not read; "
                "save it as an ordinary Excel Workbook or as CSV"
            )
        # openpyxl warns of styles and extensions that have no bearing on values.
        with warnings.catch_warnings(action="ignore"):
            reader.read()
        worksheet = _chosen(reader.wb.worksheets, name)
        return Sheet(worksheet, dict(_faults(reader, worksheet)))


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # A damaged workbook raises errors of many libraries.
        raise InputError(f"not a readable xlsx workbook ({error})") from None


def _as_text(row: tuple[Any, ...]) -> list[str]:
    cells = ["" if value is None else str(value) for value in row]
    # A cell that was only formatted can stand thousands of columns to the right.
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _chosen(sheets: list[Any], name: str | None) -> Any:
    for sheet in sheets:
        # Some programs store a wrong size, and openpyxl would drop the cells outside it.
        sheet.reset_dimensions()
    by_name = {sheet.title: sheet for sheet in sheets}
    if name is not None:
        if name not in by_name:
            raise unknown("sheet", name, by_name)
        return by_name[name]
    filled = [sheet for sheet in sheets if any(map(_as_text, sheet.values))]
    tables = [
        sheet
        for sheet in filled
        if not _NOTES_TITLE.fullmatch(sheet.title)
        and any(has_number([cell.strip() for cell in _as_text(row)]) for row in sheet.values)
    ]
    if len(found := tables or filled or sheets[:1]) > 1:
        raise InputError(
            f"several sheets hold data ({listed(sheet.title for sheet in found)}); "
            "save the table on its own, or name its `sheet` in the case file"
        )
    return found[0]


def _faults(reader: Any, worksheet: Any) -> Iterator[tuple[int, str]]:
    """openpyxl's streaming reader gives neither formulas nor hidden rows beside the values."""
    from openpyxl.xml.functions import fromstring, iterparse

    # Read here, since openpyxl takes a missing `fullCalcOnLoad` for true.
    book = fromstring(reader.archive.read(reader.parser.workbook_part_name))
    calculation = {key: value for e in book.iter(f"{_XML}calcPr") for key, value in e.items()}
    ranges = {**reader.wb.defined_names, **worksheet.defined_names}
    names = {name.casefold(): defined.attr_text or "" for name, defined in ranges.items()}
    struck = _struck_styles(reader)
    parts = {entry.name: link.target for entry, link in reader.parser.find_sheets()}
    number = 0
    for _, row in iterparse(reader.archive.open(parts[worksheet.title])):
        if row.tag != f"{_XML}row":
            continue
        number = int(float(row.get("r", number + 1)))
        if row.get("hidden") in _TRUE and _is_filled(row):
            yield number, f"row {number} is hidden or filtered out, {_UNCLEAR}; show or delete it"
        for cell in row if struck else row.iterfind(f"*[{_XML}f]"):
            place, formula = cell.get("r", f"in row {number}"), cell.findtext(f"{_XML}f")
            if cell.get("s", "0") in struck and _is_filled(cell):
                fault = f"is struck through, {_UNCLEAR}; delete the row, or the line through it"
            elif formula and sums_up_its_column(formula, place, worksheet.title, names):
                fault = "is a summary of its column, and would count as one more value; delete it"
            elif formula is not None and not _is_computed(cell, calculation):
                fault = (
                    "holds a formula but not its value; open the workbook in a spreadsheet "
                    "program, recalculate it and save it"
                )
            else:
                continue
            yield number, f"cell {place} {fault}"
        row.clear()


def _is_filled(element: Any) -> bool:
    return bool("".join(element.itertext()).strip())


def _is_computed(cell: Any, calculation: dict[str, str]) -> bool:
    value = cell.findtext(f"{_XML}v")
    # A program that cannot calculate stores 0 or nothing, and asks the spreadsheet to do it.
    if calculation.get("fullCalcOnLoad") in _TRUE and value in (None, "", "0", "0.0"):
        return False
    is_text = cell.get("t") in ("str", "inlineStr")
    return bool(value or is_text) and calculation.get("calcCompleted", "1") in _TRUE


def _struck_styles(reader: Any) -> set[str]:
    from openpyxl.styles.stylesheet import Stylesheet
    from openpyxl.xml.constants import ARC_STYLE
    from openpyxl.xml.functions import fromstring

    if ARC_STYLE not in reader.valid_files:
        return set()
    styles = Stylesheet.from_tree(fromstring(reader.archive.read(ARC_STYLE)))
    fonts = {index for index, font in enumerate(styles.fonts) if font.strike}
    return {str(index) for index, style in enumerate(styles.cellXfs.xf) if style.fontId in fonts}
