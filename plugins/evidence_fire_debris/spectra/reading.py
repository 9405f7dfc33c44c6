"""Reading a table of spectra, and refusing one that could be misread."""

import re
from collections.abc import Mapping
from typing import Union

import attrs
import numpy as np

from evidence_core import Array, BoolArray, FloatArray, InputError, IntArray
from evidence_core.tables import Table, TableSource, column_key, read_table
from evidence_fire_debris.spectra.tables import (
    PLACEHOLDERS,
    TABLE_IONS,
    Spectra,
    row_blocks,
    two_classes,
)

# Also m.z.43, which is what R makes of m/z 43. One digit is no ion: R calls row numbers X1 or ...1.
_ION_COLUMN = re.compile(r"(?:m[/._ ]?z|x)?[\s._=-]*0*([1-9][0-9]{1,3})(?:\.0+)?", re.IGNORECASE)
_KNOWN_COLUMNS = (
    *("sample", "label", "class", "il_ratio", "liquid", "substrates", "source", "origin", "part"),
    *("family", "total_signal"),
)
# R and pandas write row names under an empty header.
_NAME_COLUMNS = ("sample", "sample name", "sample id", "name", "id", "")
EXPECTED_COLUMNS = (*_KNOWN_COLUMNS, *(f"mz{ion}" for ion in TABLE_IONS))
_SPELLINGS = {"1": ("1", "1.0", "true"), "0": ("0", "0.0", "false")}

SpectraSource = Union[TableSource, Spectra]  # noqa: UP007 (TableSource holds a forward reference)


@attrs.frozen
class Labels:
    """The column that says which samples hold a liquid, and its two values.

    With no `negative`, it is 0 beside a `positive` of 1, and otherwise the one other value.
    """

    column: str = "label"
    positive: str = attrs.field(default="1", converter=str)
    negative: str | None = attrs.field(default=None, converter=attrs.converters.optional(str))


def read_spectra(source: SpectraSource, *, labels: Labels | None = None) -> Spectra:
    """Checked spectra from a file or a DataFrame. Labels are read only when asked for.

    Ion columns come in any order, spelt `mz43`, `43`, `X43` or `m/z 43`.
    """
    if isinstance(source, Spectra):
        return source
    table = read_table(source, EXPECTED_COLUMNS)
    if "source" in table:
        filled = [cell.casefold() not in PLACEHOLDERS for cell in table.text("source").tolist()]
        table.take(np.flatnonzero(filled)).labels("source")
    headers = _ion_headers(table)
    values = {ion: table.numbers(name, blank=True) for ion, name in headers.items()}
    blank = _unscanned(table, headers, values)
    scanned = {ion: x for ion, x in values.items() if ion not in blank}
    read_apart = {
        *headers.values(),
        *(table.header(n) for n in ("sample", "il_ratio", "total_signal") if n in table),
    }
    if labels is not None:
        read_apart.add(table.header(labels.column))
    return Spectra(
        ions=tuple(scanned),
        intensities=_checked_intensities(table, {headers[ion]: x for ion, x in scanned.items()}),
        samples=_sample_names(table),
        source=table.source,
        labels=None if labels is None else _labels(table, labels),
        il_ratio=_il_ratio(table),
        columns={
            _usual_spelling(name): tuple(table.text(name).tolist())
            for name in table.names
            if name and name not in read_apart
        }
        | _total_signal(table),
        blank=blank,
        lost=tuple(ion for ion in blank if not np.isnan(values[ion]).all()),
    )


def read_by_range(source: SpectraSource) -> list[tuple[IntArray, Spectra]]:
    """The rows of each scan range, with their spectra, so that no row loses ions to another."""
    if isinstance(source, Spectra):
        return [(np.arange(len(source)), source)]
    table = read_table(source, EXPECTED_COLUMNS)
    whole = read_spectra(table)
    if not whole.lost:
        return [(np.arange(len(whole)), whole)]
    headers = _ion_headers(table)
    blank = np.isnan([table.numbers(headers[ion], blank=True) for ion in whole.lost]).T
    ranges = np.unique(blank, axis=0, return_inverse=True)[1].ravel()
    groups = [np.flatnonzero(ranges == each) for each in range(ranges.max() + 1)]
    return [
        (rows, attrs.evolve(read_spectra(table.take(rows)), samples=whole.take(rows).samples))
        for rows in groups
    ]


def _total_signal(table: Table) -> dict[str, tuple[str, ...]]:
    """The column in one spelling of numbers, if every row has one."""
    if "total_signal" not in table:
        return {}
    signal = table.numbers("total_signal", blank=True)
    table.refuse(signal < 0, "total_signal", "is a negative signal")
    return {} if np.isnan(signal).any() else {"total_signal": tuple(map(str, signal))}


def _ion_headers(table: Table) -> dict[int, str]:
    headers: dict[int, str] = {}
    for name in table.names:
        if match := _ION_COLUMN.fullmatch(name):
            ion = int(match[1])
            if headers.setdefault(ion, name) != name:
                raise InputError(
                    f"{table.source}: columns {headers[ion]!r} and {name!r} both hold m/z {ion}"
                )
    if not headers:
        raise InputError(
            f"{table.source}: no column names an ion, as mz43, 43, X43 or m/z 43 would; "
            "a spectra table has a row a sample and a column an ion"
        )
    return dict(sorted(headers.items()))


def _unscanned(
    table: Table, headers: Mapping[int, str], values: Mapping[int, FloatArray]
) -> dict[int, str]:
    """The ions outside some row's scan range, or blank throughout, each with its first blank cell.

    A blank between two of a row's intensities is a gap in the data, and is refused.
    """
    given = ~np.array([np.isnan(column) for column in values.values()])
    if given.all():
        return {}
    if (empty := ~given.any(axis=0)).any():
        raise InputError(f"{table.place(int(empty.argmax()))}: every ion's column is blank")
    in_range = np.logical_or.accumulate(given) & np.logical_or.accumulate(given[::-1])[::-1]
    unscanned = {}
    for ion, cells, expected in zip(values, given, in_range, strict=True):
        if cells.any():
            table.refuse(expected & ~cells, headers[ion], "stands where an intensity should be")
        if not cells.all():
            unscanned[ion] = table.place(int(cells.argmin()), headers[ion])
    return unscanned


def _checked_intensities(table: Table, columns: Mapping[str, FloatArray]) -> FloatArray:
    if not columns:
        raise InputError(f"{table.source}: no ion has an intensity in every row")
    for name, values in columns.items():
        table.refuse(values < 0, name, "is a negative intensity")
    intensities = np.empty((len(table), len(columns)))
    for rows in row_blocks(len(table)):
        intensities[rows] = np.array([values[rows] for values in columns.values()]).T
    if (empty := ~intensities.any(axis=1)).any():
        names = list(columns)
        raise InputError(
            f"{table.place(int(empty.argmax()))}: the spectrum is all zero, "
            f"in every column from {names[0]!r} to {names[-1]!r}"
        )
    return intensities


def _sample_names(table: Table) -> tuple[str, ...]:
    for name in _NAME_COLUMNS:
        if name in table:
            return tuple(table.text(name).tolist())
    return tuple(str(number) for number in range(1, len(table) + 1))


def _usual_spelling(name: str) -> str:
    return next((known for known in _KNOWN_COLUMNS if column_key(known) == column_key(name)), name)


def _il_ratio(table: Table) -> FloatArray | None:
    if "il_ratio" not in table:
        return None
    cells = ["" if word.casefold() in PLACEHOLDERS else word for word in table.text("il_ratio")]
    ratio = table.with_columns({table.header("il_ratio"): cells}).numbers(
        "il_ratio", blank=True, infinite=True
    )
    table.refuse(ratio < 0, "il_ratio", "is a negative ratio")
    return ratio


def _labels(table: Table, labels: Labels) -> BoolArray:
    words = np.array([word.casefold() for word in table.text(labels.column).tolist()])
    table.refuse(words == "", labels.column, "is no label")
    positive = spelt(words, labels.positive)
    negative = labels.negative
    if negative is None:
        others, counts = np.unique(words[~positive], return_counts=True)
        negative = "0" if labels.positive == "1" or not others.size else others[counts.argmax()]
    table.refuse(
        ~positive & ~spelt(words, negative),
        labels.column,
        f"is neither {labels.positive!r} (a liquid) nor {str(negative)!r} (none); "
        "name other values with --positive and --negative",
    )
    rows = f"rows {table.rows[0]} to {table.rows[-1]}"
    return two_classes(positive, f"{table.source}, {rows}, column {table.header(labels.column)!r}")


def spelt(words: Array, value: str) -> BoolArray:
    return np.isin(words, _SPELLINGS.get(value, value.casefold()))
