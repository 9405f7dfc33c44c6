"""Fitting a table to the page, so that no format clips it."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

import attrs

TEXT_WIDTH = 453.0  # points: 16 cm
TABLE_TYPE_SIZE = 9.0
CELL_PADDING = 4.0
# A longer word, such as a hash, is broken across lines where the table would not fit otherwise.
_LONGEST_WHOLE_WORD = 130.0
_BOLD = 1.12  # how much wider a heading is
_NUMBER = re.compile(r"[<>≤≥±+\-\u2212 ]*[\d,]*\.?\d+(e[+\-]?\d+)?%?|none|[-\u2013—]?")

Rows = Sequence[Sequence[str]]


@attrs.frozen
class Column:
    """`width` is in points. Columns of numbers are set flush right."""

    width: float
    numeric: bool


@lru_cache(maxsize=4096)
def text_width(text: str, size: float = TABLE_TYPE_SIZE) -> float:
    """A generous estimate, in points, of a line set in a face like Times."""
    ems = sum(
        0.3 if letter in " .,:;'|ijlt" else 0.54 if _is_plain(letter) else 0.82 for letter in text
    )
    return ems * size


def fitted_columns(rows: Rows) -> list[Column]:
    """Widths that fill the page and wrap as little as they can. The first row is the header."""
    cells = list(zip(*rows, strict=True))
    whole = [_longest_word(column) for column in cells]
    least = whole if sum(whole) <= TEXT_WIDTH else list(map(_narrowest, cells))
    most = [_longest_line(column) for column in cells]
    # Short columns get all that they want first; columns of prose share the rest.
    widths = list(least)
    by_want = sorted(range(len(cells)), key=lambda i: most[i] - least[i])
    for served, index in enumerate(by_want):
        spare = TEXT_WIDTH - sum(widths)
        wants = [(most[i] - least[i]) ** 0.5 for i in by_want[served:]]
        share = spare * wants[0] / sum(wants) if wants[0] else 0.0
        widths[index] = min(most[index], least[index] + share)
    spare = (TEXT_WIDTH - sum(widths)) / len(widths)
    # Numbers set flush right would run into a column of words that follows them.
    words = [i for i, column in enumerate(cells) if not all(map(_NUMBER.fullmatch, column[1:]))]
    last_of_words = max(words, default=0)
    return [Column(round(width + spare, 1), i > last_of_words) for i, width in enumerate(widths)]


def column_groups(rows: Rows) -> list[list[int]]:
    """The columns of each part of a table. A part fits the page, and repeats the first column."""
    least = [_narrowest(column) for column in zip(*rows, strict=True)]
    groups = [[0]]
    for index in range(1, len(least)):
        if sum(least[i] for i in groups[-1]) + least[index] > TEXT_WIDTH:
            groups.append([0])
        groups[-1].append(index)
    return groups


def line_count(row: Sequence[str], columns: Sequence[Column]) -> int:
    """About how many lines a row takes."""
    return max(
        sum(1 + int(text_width(line) / column.width) for line in cell.split("\n"))
        for cell, column in zip(row, columns, strict=True)
    )


def _is_plain(letter: str) -> bool:
    return letter.isascii() and not letter.isupper() and letter not in "mw%@&"


def _narrowest(column: Sequence[str]) -> float:
    """A heading's words stay whole."""
    heading = min(_longest_word(column[:1]), TEXT_WIDTH / 2)
    return max(min(_longest_word(column), _LONGEST_WHOLE_WORD), heading)


def _longest_word(column: Sequence[str]) -> float:
    return _widest(column, str.split)


def _longest_line(column: Sequence[str]) -> float:
    return _widest(column, str.splitlines)


def _widest(column: Sequence[str], pieces: Callable[[str], list[str]]) -> float:
    heading = [_BOLD * text_width(piece) for piece in pieces(column[0])]
    body = map(text_width, {piece for cell in column[1:] for piece in pieces(cell)})
    return max([0.0, *heading, *body]) + 2 * CELL_PADDING
