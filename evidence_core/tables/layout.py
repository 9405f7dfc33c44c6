"""Finding a table's separator and header row from its first lines."""

import csv
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise

from evidence_core.errors import InputError
from evidence_core.tables.cells import (
    FAILED_FORMULA,
    MISTYPED_NUMBER,
    NO_VALUE,
    NUMBER,
    Row,
    column_key,
    gives_units,
    has_number,
)

# A comma comes last because it also stands in decimals and titles.
SEPARATORS = "\t;|,"
# No text holds this, so it leaves each line whole.
NO_SEPARATOR = "\x1f"


def find_separator(lines: Sequence[str]) -> str:
    """The character that divides these lines into columns."""
    filled = [line.strip() for line in lines if line.strip()]
    if filled and filled[0].strip('"')[:-1].casefold() == "sep=":
        return filled[0].strip('"')[-1]
    if _is_one_column(filled):
        return NO_SEPARATOR
    for separator in SEPARATORS:
        rows = [
            [cell.strip() for cell in row]
            for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)
            if any(map(str.strip, row))
        ]
        divided = [row for row in rows if len(row) > 1]
        if sum(map(has_number, divided)) > sum(len(r) == 1 and has_number(r) for r in rows):
            return separator
    return max(SEPARATORS[::-1], key=lambda mark: sum(mark in line for line in filled))


def find_header(rows: Sequence[Row], expected: Collection[str]) -> int:
    """The index of the header among a table's first rows, below any title.

    It is -1 for a single column of numbers, which needs none.
    """
    if _is_bare_column(rows):
        return -1
    header = _likeliest_header(rows, expected)
    for number, pair in enumerate(pairwise(rows[:header]), 1):
        if all(_looks_like_data(row, rows[header]) for row in pair):
            raise InputError(
                f"row {number} holds values, but stands above the header in row {header + 1}; "
                "keep one table in a file, with only a title above it"
            )
    return header


def _is_bare_column(rows: Sequence[Row]) -> bool:
    filled = [row for row in rows if any(row) and not FAILED_FORMULA.fullmatch(row[0])]
    if not filled or any(any(row[1:]) for row in filled) or not has_number(filled[0]):
        return False
    # A whole number above fractions may be an exhibit's number.
    whole = [row[0].isdigit() for row in filled if has_number(row)]
    return not whole[0] or len(whole) == 1 or any(whole[1:])


def _looks_like_data(row: Row, header: Row) -> bool:
    """A title's line, such as "Case, 12", starts with a word and is narrower than the table."""
    cells = [cell for cell in row if cell]
    return has_number(cells) and (len(cells) >= _count(header) or has_number(cells[:1]))


def _likeliest_header(rows: Sequence[Row], expected: Collection[str]) -> int:
    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        raise InputError("the table is empty")
    keys = {column_key(name) for name in expected}
    data = [rows[index] for index in filled if has_number(rows[index])]
    data = data or [rows[index] for index in filled]
    extent, count = _usual([extent_of(r) for r in data]), _usual([_count(r) for r in data])
    # One name may be missing: R leaves its column of row names unnamed.
    wide = [i for i in filled if _count(rows[i]) >= count - 1 and extent_of(rows[i]) >= extent - 1]
    full = [index for index in wide if extent_of(rows[index]) >= extent] or wide or filled
    # Below a full row, one such as "control, 1.518" is data, whatever name it holds.
    first_full = next((index for index in full if _count(rows[index]) >= count), full[0])
    named = [index for index in wide if index <= first_full or not has_number(rows[index])]
    matches = {i: len(keys.intersection(map(column_key, rows[i]))) for i in named}
    if any(matches.values()):
        return max(matches, key=lambda index: (matches[index], index in full))
    first_data = next((index for index in full if has_number(rows[index])), None)
    if first_data is None:
        return full[0]
    above = [index for index in wide if index < first_data and not has_number(rows[index])]
    # A first value that is mistyped or missing, such as 1.5l8 or NA, must not pass for the header.
    above = [i for i in above if not any(map(MISTYPED_NUMBER.fullmatch, rows[i]))]
    above = [i for i in above if any(cell[:1].isalpha() for cell in rows[i])] or above
    above = [i for i in above if not any(map(NO_VALUE.fullmatch, rows[i]))] or above
    above = [i for i in above if not (i - 1 in above and gives_units(rows[i]))]
    if full_above := [index for index in above if index in full]:
        return full_above[-1]
    # Whole numbers can be names, as of channels. Fractions cannot.
    numbers = [cell for cell in rows[first_data] if NUMBER.fullmatch(cell)]
    if len(numbers) > 2 and all(map(str.isdigit, numbers)) and len(set(numbers)) == len(numbers):
        return first_data
    if above:
        return above[-1]
    raise InputError(f"row {first_data + 1} holds values, but no row above it names the columns")


def _is_one_column(lines: Sequence[str]) -> bool:
    """A line such as 1,518 is one number where the line above it is undivided."""
    first = next((i for i, line in enumerate(lines) if NUMBER.fullmatch(line.strip('"'))), None)
    if first is None or (first and any(mark in lines[first - 1] for mark in SEPARATORS)):
        return False
    numbers = sum(bool(NUMBER.fullmatch(line.strip('"'))) for line in lines[first:])
    return 2 * numbers > len(lines) - first


def _count(row: Row) -> int:
    return sum(map(bool, row))


def extent_of(row: Row) -> int:
    """The number of a row's cells, up to the last that is filled."""
    return next((len(row) - index for index, cell in enumerate(reversed(row)) if cell), 0)


def _usual(sizes: Sequence[int]) -> int:
    counts = Counter(sizes)
    return max(counts, key=lambda size: (counts[size], size))
