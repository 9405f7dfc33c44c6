"""Telling a mean or a total from the measurements that it sums up.

A rounded measurement often equals the mean of the others, so the row must also be labelled or
written unlike them, unless many columns agree.
"""

import math
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from evidence_core.arrays import BoolArray, FloatArray, IntArray
from evidence_core.errors import InputError
from evidence_core.tables.table import Table

if TYPE_CHECKING:
    import polars as pl

_AVERAGE = (
    r"(mean|average|avg|median|st(d|andard)?\.? ?dev\w*|mittelwert|durchschnitt|gemiddelde|promedio"
    r"|medelvärde|gennemsnit|gjennomsnitt|keskiarvo|átlag|ortalama|平均[值値]?|평균)"
)
_TOTAL = r"((grand |sub-?)?total|sum|summe|gesamt|totaal|totale|итого|合[計计])"
_SUMMARY_WORD = (
    rf"(?i)^({_TOTAL}|%?r?sd|minimum|maximum|(?-i:Min|MIN)"
    rf"|(\w+ )?{_AVERAGE}|{_AVERAGE} (of )?\w+)[.:]?( ?\(.*\))?$"
)
# These can also describe a fragment, as of medium size, so they count only with the value.
# So does any of the words above within a longer label, such as "Mean of f1 to f3".
_POSSIBLE_WORD = (
    r"(?i)\b(moyenne|m[eé]di[ae]|mittel|medel|snitt|[sś]rednia|pr[uů]m[eě]r|priemer|prosjek"
    rf"|средн\w+|середнє|μέσ\w+)\b|(^|[\s_-])({_AVERAGE}|{_TOTAL})(\b|_)"
)
# As in f1, 12, b or IV. The count in "Moyenne (n=3)" is no part of a name.
_NUMBERED = r"^[^(=]*\d|^([A-Za-z]|[IVX]+|[ivx]+)$"

# A table with subtotals is one that a person laid out, so it is short or ends in one.
_ROWS_SEARCHED = 2000
_MOST_SUSPECTS = 200
# Below a table may stand a mean, a standard deviation, a minimum and a maximum.
_BLOCK_ROWS = 4
_NEGLIGIBLE_CHANCE = 1e-4
# So close an agreement, in this many columns, needs no other sign.
_DECISIVE_CHANCE, _DECISIVE_COLUMNS = 1e-8, 3
_MOST_DIGITS = 12
# Equal cells with fewer decimals than this are a setting, such as a time, and no measurements.
_SETTING_PLACE = 1e-3


def refuse_summary_words(table: Table) -> None:
    """Refuse a row that calls itself a mean or a total, whatever it holds."""
    cells, rows = _last_cells(table), table.rows[-_ROWS_SEARCHED:]
    summary = cells.str.contains(_SUMMARY_WORD).to_numpy().reshape(-1, len(rows))
    numbered = cells.str.contains(r"^[^(=]*\d").to_numpy().reshape(summary.shape)
    # A column that starts with such a word may hold words of that kind, unless it numbers its rows.
    holds_words = summary[:, 0] & (2 * numbered.sum(axis=1) <= len(rows))
    if (found := summary & ~holds_words[:, None]).any():
        index = int(found.argmax())
        raise InputError(
            f"{table.source}: row {rows[index % len(rows)]} ({cells[index]!r}) looks like a "
            "summary of other rows; delete it, or rename it if it is data"
        )


def refuse_summary_set_apart(table: Table) -> None:
    """Where rows have no labels, a blank row is all that sets a summary apart."""
    gaps = np.flatnonzero(np.diff(table.rows) > 1) + 1
    if len(gaps) == 1 and len(table) - gaps[0] <= _BLOCK_ROWS and not _label_columns(table):
        row = int(gaps[0])
        if _Comparison(table).chance(row, np.arange(row), True) <= 1:
            _refuse(table, row, "stands apart from them")


def refuse_summary_values(table: Table) -> None:
    """Refuse a row that stands out, and holds the others' mean, sum or standard deviation."""
    if len(table) < 3:
        return
    labels, comparison = _label_columns(table), _Comparison(table)
    numbered = {name: cells.str.contains(_NUMBERED).to_numpy() for name, cells in labels.items()}
    first, remarks = next(filter(None, table.names), ""), _remark_columns(table)

    @cache
    def has_own_number(row: int) -> bool:
        cells = table.columns[first]
        return (str(cells[row]).isdigit() and _is_unique(cells, row)) or any(
            numbered[name][row] and _is_unique(labels[name], row) for name in labels
        )

    most = _MOST_SUSPECTS if len(table) <= _ROWS_SEARCHED else _BLOCK_ROWS
    for name, cells in labels.items():
        unlike = _unlike_the_rest(cells, numbered[name], name == first, name in remarks)
        others = np.flatnonzero(~unlike)
        # A row that is named in another column merely lacks a cell.
        last = np.flatnonzero(unlike)[-most:].tolist()
        suspects = [row for row in last if cells[row] or not has_own_number(row)]
        chances = {
            row: min(comparison.chance(row, rows, True) for rows in _scopes(row, unlike, others))
            for row in suspects
        }
        equal = [row for row, chance in chances.items() if chance <= 1]
        # Among many rows that are labelled otherwise, one may well equal a mean by chance.
        if equal and _BLOCK_ROWS * len(equal) >= min(unlike.sum(), _MOST_SUSPECTS):
            _refuse(table, equal[0], f"is labelled unlike them ({cells[equal[0]]!r} as {name!r})")

    ends = (0, *range(max(len(table) - _BLOCK_ROWS, 2), len(table)))
    for row in ends if len(table) <= _ROWS_SEARCHED else ():
        others = np.arange(row) if row else np.arange(1, len(table))
        chance = math.inf if has_own_number(row) else comparison.chance(row, others, False)
        if chance > _NEGLIGIBLE_CHANCE:
            continue
        is_wide = len(table.columns) - len(labels) >= _DECISIVE_COLUMNS
        is_odd = comparison.has_more_digits(row) or any(_is_unique(c, row) for c in labels.values())
        if is_odd or (is_wide and chance < _DECISIVE_CHANCE):
            _refuse(table, row, "does so too closely for chance")


def _refuse(table: Table, row: int, sign: str) -> NoReturn:
    raise InputError(
        f"{table.place(row)} looks like a summary: it equals the mean, sum or standard deviation "
        f"of other rows, and {sign}; delete it, or give it a numbered label if it is data"
    )


def _last_cells(table: Table) -> "pl.Series":
    """All columns in one, as a pattern is slow to compile."""
    import polars as pl

    return pl.concat([cells.tail(_ROWS_SEARCHED).cast(str) for cells in table.columns.values()])


def _column_kinds(table: Table) -> tuple[BoolArray, BoolArray]:
    """Which columns have a cell that is no number, and which hold fractions for the most part."""
    cells = _last_cells(table).str.replace(",", ".", literal=True)
    values = cells.cast(float, strict=False).to_numpy().reshape(len(table.columns), -1)
    fractions = np.isfinite(values) & (values != np.floor(values))
    return np.isnan(values).any(axis=1), 2 * fractions.sum(axis=1) >= values.shape[1]


def _remark_columns(table: Table) -> list[str]:
    """The columns after the first of values, if those before it give each row a name of its own."""
    import polars as pl

    start = int(_column_kinds(table)[1].argmax())
    names = pl.DataFrame({name: table.columns[name] for name in table.names[:start] if name})
    return table.names[start:] if names.width and names.is_unique().all() else []


def _label_columns(table: Table) -> dict[str, "pl.Series"]:
    has_text, has_values = _column_kinds(table)
    is_label = has_text & ~has_values
    return {
        name: column.cast(str).fill_null("")
        for (name, column), chosen in zip(table.columns.items(), is_label, strict=True)
        if chosen
    }


def _unlike_the_rest(
    cells: "pl.Series", numbered: BoolArray, is_first: bool, is_remark: bool
) -> BoolArray:
    named, ends = np.zeros(len(cells), dtype=bool), np.arange(len(cells))[-_ROWS_SEARCHED:]
    ends[0] = 0
    named[ends] = cells.gather(ends).str.contains(f"{_POSSIBLE_WORD}|{_SUMMARY_WORD}").to_numpy()
    # A later column of words holds remarks, which differ from row to row and are often blank.
    words = (cells.str.contains(usual).to_numpy() for usual in ("^[a-z]", ".") if is_first)
    for usual in chain([] if is_remark else [numbered], words, [~named]):
        if 2 * (unlike := named | ~usual).sum() <= len(cells):
            return np.asarray(unlike)
    return np.zeros(len(cells), dtype=bool)


def _is_unique(cells: "pl.Series", row: int) -> bool:
    return bool((cells == cells[row]).sum() == 1)


def _scopes(row: int, unlike: BoolArray, others: IntArray) -> Iterator[IntArray]:
    """What a row could sum up: all ordinary rows, all above it, or a run of them next to it."""
    yield others
    if len(unlike) <= _ROWS_SEARCHED:
        yield np.arange(row)
        runs = np.split(others, np.flatnonzero(np.diff(others) > 1) + 1)
        above = sum(run[0] < row for run in runs)
        yield from runs[max(above - 1, 0) : above + 1]


class _Comparison:
    """Compares rows with others. A column is parsed only when those before it have agreed."""

    def __init__(self, table: Table) -> None:
        self._columns = list(table.columns.values())
        self._values = cache(self._parsed)

    def chance(self, row: int, others: IntArray, rounded: bool) -> float:
        """Roughly how likely data would be to agree so well. It is infinite where they disagree.

        With `rounded`, the summary may come from more digits than the other rows show.
        """
        chances = []
        for column, cells in enumerate(self._columns):
            if (unit := _last_place(cells[row])) is None:
                continue
            value, rest = self._values(column)[row], self._values(column)[others]
            rest = rest[np.isfinite(rest)]
            # A summary may also give its number of rows, or be numbered on with them.
            if len(rest) < 2 or value == len(rest) or _counts_rows(self._values(column)):
                continue
            usual = self._finest_place(column, others)
            # A spreadsheet drops a last zero, so a short number is not a coarse one.
            unit = max(min(unit, 10 * usual), 1e-12 * abs(value))
            tolerance = unit / 2 + (usual / 2 / math.sqrt(len(rest)) if rounded else 0)
            with np.errstate(all="ignore"):
                spread = rest.std(ddof=1)
                nearest = np.abs(np.array([rest.mean(), rest.sum(), spread]) - value).min()
            if not nearest <= tolerance * (1 + 1e-6):
                return math.inf
            # Labels of 0 and 1 agree with some mean or sum more often than not.
            if np.isin([value, rest.min(), rest.max()], (0, 1)).all() and usual == 1:
                continue
            if len(gaps := np.diff(np.unique(rest))):
                # Values that were converted from a coarser reading lie further apart than it seems.
                step = unit if unit < usual else max(unit, gaps.min())
                chances.append(min(step / (math.sqrt(2 * math.pi) * spread), 1) if spread else 1)
            elif usual < _SETTING_PLACE:
                chances.append(1)
        return math.prod(chances) if chances else math.inf

    def has_more_digits(self, row: int) -> bool:
        others = np.delete(np.arange(len(self._columns[0])), row)
        return any(
            (_last_place(cells[row]) or math.inf) < self._finest_place(column, others)
            for column, cells in enumerate(self._columns)
        )

    def _finest_place(self, column: int, rows: IntArray) -> float:
        places = map(_last_place, self._columns[column].gather(rows[:50]))
        return min(filter(None, places), default=1.0)

    def _parsed(self, column: int) -> FloatArray:
        cells = self._columns[column]
        values = cells.cast(float, strict=False)
        if values.has_nulls() and not cells.dtype.is_numeric():
            respelt = cells.cast(str).str.replace_many([",", "\u2212"], [".", "-"])
            values = respelt.cast(float, strict=False)
        return values.to_numpy()


def _last_place(cell: object) -> float | None:
    """What a number's last digit counts: 0.01 for 1.52. None where the cell is no number."""
    text = str(cell).replace(",", ".").replace("\u2212", "-")
    if not re.fullmatch(
        r"[-+]?(\d{1,30}(\.\d{0,30})?|\.\d{1,30})([eE][-+]?\d{1,2})?", text, re.ASCII
    ):
        return None
    number = Decimal(text)
    # The digits of 1.5182000000000002 come from arithmetic, and show no precision.
    if len(number.as_tuple().digits) > _MOST_DIGITS:
        number = Decimal(f"{float(text):.{_MOST_DIGITS}g}")
    return 10.0 ** int(number.as_tuple().exponent)


def _counts_rows(values: FloatArray) -> bool:
    return bool(values[0] in (0, 1) and (values == values[0] + np.arange(len(values))).all())
