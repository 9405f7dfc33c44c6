"""Tables of total ion spectra: a row a sample, a column an ion."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Union

import attrs
import numpy as np

from evidence_core import Array, BoolArray, FloatArray, InputError, IntArray, listed
from evidence_core.tables import Table, TableSource, column_key, read_table

if TYPE_CHECKING:
    import pandas as pd

TABLE_IONS = tuple(range(30, 161))

# Also m.z.43, which is what R makes of m/z 43. One digit is no ion: R calls row numbers X1 or ...1.
_ION_COLUMN = re.compile(r"(?:m[/._ ]?z|x)?[\s._=-]*0*([1-9][0-9]{1,3})(?:\.0+)?", re.IGNORECASE)
_KNOWN_COLUMNS = (
    *("sample", "label", "class", "il_ratio", "liquid", "substrates", "source", "origin", "part"),
    *("family", "total_signal"),
)
# R and pandas write row names under an empty header.
_NAME_COLUMNS = ("sample", "sample name", "sample id", "name", "id", "")
EXPECTED_COLUMNS = (*_KNOWN_COLUMNS, *(f"mz{ion}" for ion in TABLE_IONS))
# What R and people write in a cell that does not apply, such as the liquid of a sample with none.
PLACEHOLDERS = frozenset({"", "na", "n/a", "nan", "none", "unknown", "-", "?"})
_SPELLINGS = {"1": ("1", "1.0", "true"), "0": ("0", "0.0", "false")}


@attrs.frozen
class Labels:
    """The column that says which samples hold a liquid, and its two values.

    With no `negative`, it is 0 beside a `positive` of 1, and otherwise the one other value.
    """

    column: str = "label"
    positive: str = attrs.field(default="1", converter=str)
    negative: str | None = attrs.field(default=None, converter=attrs.converters.optional(str))


@attrs.frozen(eq=False)
class Spectra:
    """Intensities of shape (samples, ions), at any scale. An ion never scanned is absent.

    `columns` holds the table's other columns as text, and `blank` the first blank cell of each
    ion that was left out for not having been scanned. Some rows do have the ions in `lost`.
    """

    ions: tuple[int, ...]
    intensities: FloatArray
    samples: tuple[str, ...]
    source: str = "spectra"
    labels: BoolArray | None = None
    il_ratio: FloatArray | None = None
    columns: Mapping[str, tuple[str, ...]] = attrs.field(factory=dict)
    blank: Mapping[int, str] = attrs.field(factory=dict)
    lost: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.intensities)

    def take(self, rows: Array | Sequence[int] | slice) -> "Spectra":
        """The samples picked by a mask, by indices or by a slice."""
        picked = np.arange(len(self))[rows]
        indices = picked.tolist()
        return attrs.evolve(
            self,
            intensities=self.intensities[picked],
            samples=tuple(map(self.samples.__getitem__, indices)),
            labels=None if self.labels is None else self.labels[picked],
            il_ratio=None if self.il_ratio is None else self.il_ratio[picked],
            columns={
                name: tuple(map(text.__getitem__, indices)) for name, text in self.columns.items()
            },
        )

    def at(self, ions: Sequence[int], rows: Array | slice = slice(None)) -> FloatArray:
        """The intensities of these ions. A missing ion is refused, never taken as zero."""
        position = {ion: column for column, ion in enumerate(self.ions)}
        if missing := [ion for ion in ions if ion not in position]:
            names = listed(f"mz{ion}" for ion in missing)
            raise InputError(
                f"{self.blank.get(missing[0], self.source)}: the ensemble needs m/z "
                f"{listed(missing)}, but no intensity is given ({names} missing, blank or never "
                "scanned). A missing ion is not a zero: measure it, or train an ensemble with "
                f"`evidence fire train TABLE --without-ions {','.join(map(str, missing))}`"
            )
        return self.intensities[rows].take([position[ion] for ion in ions], axis=1)

    def column(self, name: str) -> tuple[str, ...]:
        """A column of text, which is blank if the table has none."""
        return self.columns.get(name, ("",) * len(self))

    def total_signal(self) -> FloatArray:
        """Each sample's absolute signal, which its intensities do not give."""
        if "total_signal" not in self.columns:
            raise InputError(
                f"{self.source}: a blank or a least signal needs the absolute signal; give the "
                "runs, or tables with the column total_signal that `evidence fire tis` writes"
            )
        return np.array(self.columns["total_signal"], float)

    def signal_at(self, ions: Sequence[int]) -> FloatArray:
        """The absolute signal of some of the ions."""
        share: FloatArray = unit_signal(self.intensities) @ np.isin(self.ions, ions)
        return self.total_signal() * share

    def require_one_range(self, without: Collection[int] = ()) -> None:
        """Refuse a library that one run's narrower scan range would rob of ions."""
        if lost := [ion for ion in self.lost if ion in TABLE_IONS and ion not in without]:
            raise InputError(
                f"{self.blank[lost[0]]}: m/z {listed(lost)} not scanned in every row, so the whole "
                "table would lose them. Remove the rows with the narrower range, or those columns "
                f"(in training, with --without-ions {','.join(map(str, lost))})"
            )

    def required_labels(self) -> BoolArray:
        """The labels, which must show both classes."""
        if self.labels is None:
            raise InputError(f"{self.source}: no labels say which samples hold a liquid")
        return _two_classes(self.labels, self.source)

    def to_frame(self, copy: bool = True) -> "pd.DataFrame":
        """The table that `read_spectra` reads back."""
        import pandas as pd

        columns: dict[str, Any] = {"sample": self.samples}
        if self.labels is not None:
            columns["label"] = self.labels.astype(int)
        columns |= {name: text for name, text in self.columns.items() if name not in columns}
        if self.il_ratio is not None:
            columns["il_ratio"] = self.il_ratio
        ions = pd.DataFrame(self.intensities, columns=[f"mz{ion}" for ion in self.ions], copy=copy)
        return pd.concat([pd.DataFrame(columns), ions], axis=1)


SpectraSource = Union[TableSource, Spectra]  # noqa: UP007 (TableSource holds a forward reference)
# Gives some columns of `predict`, by name, with the ensemble filled in.
Predict = Callable[[Spectra], Any]


def unnamed(ions: tuple[int, ...], intensities: FloatArray) -> Spectra:
    """Spectra from an array whose last axis is the ions."""
    rows = intensities.reshape(-1, len(ions))
    return Spectra(ions, rows, ("",) * len(rows))


def joined(*tables: Spectra) -> Spectra:
    """The rows of several tables, on the ions that all of them have."""
    ions = tuple(sorted(set.intersection(*(set(one.ions) for one in tables))))
    source = listed(dict.fromkeys(one.source for one in tables))
    if not ions:
        raise InputError(f"{source}: these have no ion in common")
    names = dict.fromkeys(name for one in tables for name in one.columns)
    columns = {name: tuple(x for one in tables for x in one.column(name)) for name in names}
    # The signal of the ions that are left out goes with them.
    if columns.pop("total_signal", None) and all("total_signal" in t.columns for t in tables):
        kept = [one.signal_at(ions) for one in tables]
        columns["total_signal"] = tuple(map(str, np.concatenate(kept)))
    labels = [one.labels for one in tables if one.labels is not None]
    ratios = [np.full(len(t), np.nan) if t.il_ratio is None else t.il_ratio for t in tables]
    return Spectra(
        ions=ions,
        intensities=np.vstack([one.at(ions) for one in tables]),
        samples=tuple(name for one in tables for name in one.samples),
        source=source,
        labels=np.concatenate(labels) if len(labels) == len(tables) else None,
        il_ratio=None if all(t.il_ratio is None for t in tables) else np.concatenate(ratios),
        columns=columns,
    )


def row_blocks(count: int, size: int = 1024) -> list[slice]:
    """A long table in parts. Those of the usual size stay in the processor's cache."""
    return [slice(first, first + size) for first in range(0, count, size)]


def scale_to_base_peak(intensities: FloatArray) -> FloatArray:
    """Each row over its largest value. A row of zeros stays so."""
    return over(intensities, intensities.max(axis=-1))


def unit_signal(intensities: FloatArray) -> FloatArray:
    """Each row scaled to sum to 1. A row of zeros stays so."""
    return over(intensities, intensities.sum(axis=-1))


def root_shares(intensities: FloatArray) -> FloatArray:
    """Roots of each ion's share of the signal: rows of length 1, in which weak ions count."""
    return np.sqrt(unit_signal(intensities))


def over(rows: FloatArray, sizes: FloatArray) -> FloatArray:
    return rows / np.where(sizes > 0, sizes, 1.0)[..., None]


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
    return _two_classes(positive, f"{table.source}, {rows}, column {table.header(labels.column)!r}")


def spelt(words: Array, value: str) -> BoolArray:
    return np.isin(words, _SPELLINGS.get(value, value.casefold()))


def _two_classes(labels: BoolArray, place: str) -> BoolArray:
    if labels.all() or not labels.any():
        raise InputError(
            f"{place}: a single class: {'every' if labels.any() else 'no'} sample is labelled as "
            "holding a liquid, and both are needed"
        )
    return labels
