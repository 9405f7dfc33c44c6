"""A file's rows: the leading ones to find its layout by, and then all of them as cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING

import numpy as np

from evidence_core.errors import InputError
from evidence_core.tables.cells import has_number, is_note
from evidence_core.tables.layout import find_separator

if TYPE_CHECKING:
    import polars as pl

MAX_ROWS = 50_000_000
MAX_CELLS = 200_000_000
MAX_LINE_CHARACTERS = 1_000_000

_LEADING_ROWS = 200
_CHUNK_CELLS = 100_000
_BYTES_A_CELL = 56
_DITTO_ADVICE = "if it is a ditto mark, write the value out"


class Rows:
    """Rows of text cells. They can be asked for as cells only once."""

    separator = ""
    #: The decimal marks that a cell could hold.
    possible_marks = ",."
    _may_have_spaces = True

    def __init__(self, rows: Iterator[list[str]]) -> None:
        self.leading = [[cell.strip() for cell in row] for row in islice(rows, _LEADING_ROWS)]
        self._rest = rows

    def cells(self, start: int, width: int) -> "pl.DataFrame":
        """The rows from index `start` on, `width` cells each, without spaces around them."""
        import polars as pl

        parts = [_gathered(self.leading[start:], width, start + 1), self._later_cells(width)]
        text = pl.all().fill_null("")
        return pl.concat(parts).select(text.str.strip_chars() if self._may_have_spaces else text)

    def _later_cells(self, width: int) -> "pl.DataFrame":
        return _gathered(self._rest, width, _LEADING_ROWS + 1)


class TextRows(Rows):
    """The rows of a CSV file or the like, whatever its separator."""

    def __init__(self, text: str) -> None:
        self._line_count = max(text.count("\n"), text.count("\r")) + (text[-1:] not in "\r\n")
        if self._line_count > MAX_ROWS:
            raise InputError(f"more than the limit of {MAX_ROWS:,} rows")
        self._data, self._bytes_read = text.encode(), 0
        lines = map(self._counted, _lines_of(self._data))
        self._has_apostrophes = "'" in text
        # Stripping copies every cell. Quotes can hold a line's end.
        self._may_have_spaces = not text.isascii() or any(each in text for each in ' \t\v\f"')
        first = list(islice(lines, _LEADING_ROWS))
        if any(len(line) > MAX_LINE_CHARACTERS for line in first):
            raise InputError(f"a row is past the limit of {MAX_LINE_CHARACTERS:,} characters")
        try:
            self.separator = find_separator(first)
        except csv.Error as error:
            raise InputError(f"not a table: {error}") from None
        if self.separator == "," and '"' not in text:
            self.possible_marks = "."
        super().__init__(self._split(chain(first, lines), 1))

    def cells(self, start: int, width: int) -> "pl.DataFrame":
        import polars as pl

        _require_size(self._line_count - start, width)
        cells = super().cells(start, width)
        # Undoes the guard that `write_table` puts before text that looks like a formula.
        unguarded = pl.all().str.replace("^'('*[=+@-])", "$1")
        return cells.select(unguarded) if self._has_apostrophes else cells

    def _counted(self, line: str) -> str:
        self._bytes_read += len(line.encode())
        return line

    def _later_cells(self, width: int) -> "pl.DataFrame":
        # With a header, polars takes neither its width nor its start from the first row.
        header = f"{self.separator.join(_schema(width))}\n".encode()
        data = header + memoryview(self._data)[self._bytes_read :]
        del self._data, self._rest
        if (cells := _split_if_tidy(data, self.separator)) is not None:
            return cells
        lines = islice(_lines_of(data), 1, None)
        return _gathered(self._split(lines, _LEADING_ROWS + 1), width, _LEADING_ROWS + 1)

    def _split(self, lines: Iterable[str], number: int) -> Iterator[list[str]]:
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        lines_read = 0
        try:
            for row in reader:
                if reader.line_num > lines_read + 1 or self.separator in row:
                    self._refuse_swallowed_cells(row, number)
                yield row
                number, lines_read = number + 1, reader.line_num
        except csv.Error as error:
            raise InputError(
                f"row {number}: a quotation mark is astray ({error}); {_DITTO_ADVICE}"
            ) from None

    def _refuse_swallowed_cells(self, row: list[str], number: int) -> None:
        """Two ditto marks read as the quotation marks round one cell, which holds all between."""
        for cell in row:
            parts = [part.strip() for part in re.split(f"[\r\n{re.escape(self.separator)}]", cell)]
            between_lone_marks = len(parts) > 1 and not parts[0] and not parts[-1]
            holds_a_row = (
                re.search("[\r\n]", cell)
                and cell.count(self.separator) >= len(row) - 1
                and has_number(parts)
            )
            if between_lone_marks or holds_a_row:
                raise InputError(
                    f"row {number}: a quotation mark joins the cells up to the next one into "
                    f"a single cell ({cell[:40]!r}); {_DITTO_ADVICE}"
                )


def _split_if_tidy(data: bytes, separator: str) -> "pl.DataFrame | None":
    """Ten times as fast as Python's reader, but only for a row a line and plain quoting."""
    import polars as pl

    mark = f"\\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"\s{mark}][^"\r\n]*)?"|[^"\r\n{mark}]*)'
    tidy = rf"\A(?:{cell}(?:{mark}|\r?\n))*{cell}\z"
    if (b'"' in data or b"\r" in data) and not pl.Series([data]).cast(str).str.contains(tidy)[0]:
        return None
    try:
        return pl.read_csv(data, separator=separator, infer_schema=False)
    except pl.exceptions.PolarsError:
        return None


def _gathered(rows: Iterable[list[str]], width: int, first_row: int) -> "pl.DataFrame":
    import polars as pl

    parts, count, rows = [pl.DataFrame(schema=_schema(width))], 0, iter(rows)
    while chunk := list(islice(rows, _CHUNK_CELLS // width + 1000)):
        if set(map(len, chunk)) != {width}:
            chunk = [_fitted(row, width, first_row + count + i) for i, row in enumerate(chunk)]
        parts.append(pl.DataFrame(list(zip(*chunk, strict=True)), _schema(width), orient="col"))
        count += len(chunk)
        _require_size(count, width)
    return pl.concat(parts)


def _fitted(row: list[str], width: int, number: int) -> list[str]:
    if any(map(str.strip, row[width:])):
        if is_note(row):
            return [", ".join(filter(None, row)), *[""] * (width - 1)]
        raise InputError(
            f"row {number} has {len(row)} cells, but the header names {width}; "
            "is there a decimal comma or a separator inside a cell?"
        )
    return row[:width] + [""] * (width - len(row))


def _require_size(rows: int, width: int) -> None:
    if rows * width > MAX_CELLS:
        raise InputError(f"more than the limit of {MAX_CELLS:,} cells")
    # Polars aborts the process when memory runs out. This touches none, and raises MemoryError.
    np.empty(rows * width * _BYTES_A_CELL, np.uint8)


def _schema(width: int) -> dict[str, type]:
    return dict.fromkeys(map(str, range(width)), str)


def _lines_of(data: bytes) -> io.TextIOWrapper:
    # A StringIO would hold four bytes a character.
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
