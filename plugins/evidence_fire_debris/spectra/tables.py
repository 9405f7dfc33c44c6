"""Tables of total ion spectra: a row a sample, a column an ion."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from evidence_core import Array, BoolArray, FloatArray, InputError, listed

if TYPE_CHECKING:
    import pandas as pd

TABLE_IONS = tuple(range(30, 161))

# What R and people write in a cell that does not apply, such as the liquid of a sample with none.
PLACEHOLDERS = frozenset({"", "na", "n/a", "nan", "none", "unknown", "-", "?"})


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
        return two_classes(self.labels, self.source)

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


def two_classes(labels: BoolArray, place: str) -> BoolArray:
    if labels.all() or not labels.any():
        raise InputError(
            f"{place}: a single class: {'every' if labels.any() else 'no'} sample is labelled as "
            "holding a liquid, and both are needed"
        )
    return labels
