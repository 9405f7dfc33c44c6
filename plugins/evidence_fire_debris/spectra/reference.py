"""The training spectra that an ensemble keeps, at one byte an ion, and what each was made of."""

from collections.abc import Iterable, Mapping
from itertools import chain, repeat
from typing import Any

import attrs
import numpy as np

from evidence_core import Array, BoolArray, FloatArray, InputError, IntArray
from evidence_fire_debris.spectra.ingredients import ingredients
from evidence_fire_debris.spectra.tables import Spectra, row_blocks, scale_to_base_peak

MAX_INGREDIENTS = 32
_FULL_SCALE = 255
_TEXT_COLUMNS = ("class", "liquid", "substrates")
_ARRAYS = {
    "roots": (np.uint8, 2),
    "labels": (np.uint8, 1),
    "il_ratio": (np.float32, 1),
    "sources": (np.int32, 2),
    "text": (np.uint8, 1),
}


@attrs.frozen(eq=False)
class Reference:
    """A row a training sample."""

    ions: tuple[int, ...]
    roots: Array  # square roots of the intensities, with the base peak at _FULL_SCALE
    labels: Array
    il_ratio: Array  # NaN where unknown
    sources: Array  # a number for each liquid and substrate in the sample, padded with -1
    text: Array  # UTF-8: each sample's name and _TEXT_COLUMNS, every one ended by a zero byte

    def __len__(self) -> int:
        return len(self.roots)

    def take(self, rows: BoolArray) -> "Reference":
        """The marked samples."""
        kept = {name: array[rows] for name, array in self.arrays().items() if name != "text"}
        return Reference(
            self.ions, **kept, text=self.text[rows.repeat(np.diff(self._text_starts()))]
        )

    def columns(self, ions: Iterable[int]) -> list[int]:
        return [self.ions.index(ion) for ion in ions]

    def intensities(self, rows: IntArray, ions: Iterable[int]) -> FloatArray:
        """Some of the spectra, on some of their ions."""
        spectra: FloatArray = (self.roots[rows][:, self.columns(ions)] / _FULL_SCALE) ** 2
        return spectra

    def spread_over(self, with_liquid: bool, count: int) -> IntArray:
        """Up to `count` rows of one class, evenly spaced through the training table."""
        return evenly_spaced(self.labels == with_liquid, count)

    def describe(self, rows: IntArray) -> list[dict[str, Any]]:
        """What is known of these samples, as JSON."""
        starts = self._text_starts()
        cells = {
            row: self.text[starts[row] : starts[row + 1] - 1].tobytes().split(b"\0") for row in rows
        }
        return [
            {
                name: cell.decode(errors="replace")
                for name, cell in zip(("sample", *_TEXT_COLUMNS), cells[row], strict=True)
            }
            | {
                "holds_liquid": bool(self.labels[row]),
                "il_ratio": float(ratio) if 0 < (ratio := self.il_ratio[row]) < np.inf else None,
            }
            for row in rows
        ]

    def _text_starts(self) -> IntArray:
        return np.append(0, np.flatnonzero(self.text == 0).reshape(len(self), -1)[:, -1] + 1)

    def arrays(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in _ARRAYS}


def evenly_spaced(candidates: BoolArray, count: int) -> IntArray:
    """Up to `count` of the marked rows."""
    rows = np.flatnonzero(candidates)
    count = min(count, len(rows))
    picked: IntArray = rows[np.arange(count) * len(rows) // max(count, 1)]
    return picked


def reference_from(training: Spectra, ions: tuple[int, ...]) -> Reference:
    """The training set in its stored form."""
    made_of = ingredients(training)
    if (width := max(1, made_of.counts.max())) > MAX_INGREDIENTS:
        raise InputError(
            f"{training.source}, column 'substrates': sample"
            f" {training.samples[made_of.counts.argmax()]!r} names {width} ingredients;"
            f" the limit is {MAX_INGREDIENTS}"
        )
    cells = [
        *chain.from_iterable(
            zip(training.samples, *map(training.column, _TEXT_COLUMNS), strict=True)
        )
    ]
    text = "\0".join(map(str.replace, cells, repeat("\0"), repeat(" "))) + "\0"
    ratio = np.full(len(training), np.nan) if training.il_ratio is None else training.il_ratio
    roots = np.empty((len(training), len(ions)), np.uint8)
    for rows in row_blocks(len(training)):
        roots[rows] = np.rint(_FULL_SCALE * np.sqrt(scale_to_base_peak(training.at(ions, rows))))
    return Reference(
        ions=ions,
        roots=roots,
        labels=training.required_labels().astype(np.uint8),
        il_ratio=np.where(ratio > np.finfo(np.float32).max, np.inf, ratio).astype(np.float32),
        sources=made_of.padded(width),
        text=np.frombuffer(text.encode(errors="replace"), np.uint8),
    )


def checked_reference(ions: Any, arrays: Mapping[str, Array]) -> Reference:
    """A reference from a file, refused unless its parts fit together."""
    for name, (dtype, dimensions) in _ARRAYS.items():
        if name not in arrays or arrays[name].dtype != dtype or arrays[name].ndim != dimensions:
            raise InputError(f"the outlier check's array {name!r} is missing or of the wrong type")
    if not isinstance(ions, list | tuple) or not all(type(ion) is int for ion in ions):
        raise InputError("the outlier check's ions are not whole numbers")
    kept = Reference(tuple(ions), **{name: arrays[name] for name in _ARRAYS})
    if not (
        list(ions) == sorted(set(ions))
        and kept.roots.shape[1] == len(ions)
        and len(kept) == len(kept.labels) == len(kept.il_ratio) == len(kept.sources)
        and 1 <= kept.sources.shape[1] <= MAX_INGREDIENTS
        and np.unique(kept.labels).tolist() == [0, 1]
        and np.count_nonzero(kept.text == 0) == len(kept) * (1 + len(_TEXT_COLUMNS))
    ):
        raise InputError("the outlier check's arrays do not fit together")
    return kept
