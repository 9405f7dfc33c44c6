"""What samples were made of, and so which of them are alike."""

from collections.abc import Collection
from itertools import chain, repeat

import attrs
import numpy as np

from evidence_core import Array, IntArray
from evidence_core.tables import name_key
from evidence_fire_debris.spectra.tables import PLACEHOLDERS, Spectra

SEPARATOR = ";"

Ingredient = tuple[str, str]  # "source", "liquid" or "substrate", and its name


@attrs.frozen(eq=False)
class Ingredients:
    """Sample after sample, the places in `names` of its liquid and its substrates; and how many."""

    names: tuple[Ingredient, ...]
    numbers: IntArray
    counts: IntArray

    def of_each(self) -> list[IntArray]:
        return np.split(self.numbers, self.counts.cumsum()[:-1])

    def padded(self, width: int) -> Array:
        """A row a sample: its first `width` numbers, and then -1."""
        places = (self.counts.cumsum() - self.counts)[:, None] + np.arange(width)
        places[np.arange(width) >= self.counts[:, None]] = -1
        return np.asarray(np.append(self.numbers, -1)[places], np.int32)


def ingredients(spectra: Spectra) -> Ingredients:
    """From the columns `liquid` and `substrates` of labelled spectra."""
    assert spectra.labels is not None
    # A sample with no liquid has none, whatever stands in that cell.
    liquids = np.where(spectra.labels, np.array(spectra.column("liquid"), object), "")
    mixtures, names = spectra.column("substrates"), dict[Ingredient, int]()
    found = np.concatenate(
        [
            _places("liquid", liquids.tolist(), names),
            _places("substrate", SEPARATOR.join(mixtures).split(SEPARATOR), names),
        ]
    )
    rows = np.arange(len(spectra))
    parts = 1 + np.fromiter(map(str.count, mixtures, repeat(SEPARATOR)), int)
    rows, found = np.concatenate([rows, rows.repeat(parts)])[found >= 0], found[found >= 0]
    counts = np.bincount(rows, minlength=len(spectra))
    return Ingredients(tuple(names), found[np.argsort(rows, kind="stable")], counts)


def materials(spectra: Spectra) -> set[Ingredient]:
    """Every source, liquid and substrate that the table names."""
    sources: dict[Ingredient, int] = {}
    _places("source", set(spectra.column("source")), sources)
    return {(kind, name_key(name)) for kind, name in (*sources, *ingredients(spectra).names)}


def _places(kind: str, cells: Collection[str], names: dict[Ingredient, int]) -> IntArray:
    """Each cell's place in `names`, which new ones join; -1 for a cell that names nothing."""
    places, spellings = dict.fromkeys(cells, -1), dict[str, str]()
    for cell in places:
        if (name := cell.strip()).casefold() not in PLACEHOLDERS:
            # One material in two spellings would pass for two independent ones.
            name = spellings.setdefault(name_key(name), name)
            places[cell] = names.setdefault((kind, name), len(names))
    return np.fromiter(map(places.__getitem__, cells), np.int64)


def sources_of(*tables: Spectra) -> Array | None:
    """What makes rows alike, table after table: a `source`, or else the first ingredient."""
    names = [*chain.from_iterable(map(_source_names, tables))]
    if not any(names):
        return None
    return numbered([name or f"row {row}" for row, name in enumerate(names)])


def numbered(names: Collection[str]) -> IntArray:
    """Each name's place in the alphabet. Spellings of one name have one number."""
    keys: dict[str, int] = {}
    places = {name: keys.setdefault(name_key(name), len(keys)) for name in sorted(set(names))}
    return np.fromiter(map(places.__getitem__, names), np.int64)


def _source_names(spectra: Spectra) -> list[str]:
    made_of = ingredients(spectra)
    places = {name: place for place, name in enumerate(made_of.names)}
    stated = _places("source", spectra.column("source"), places)
    names = np.array([*(" ".join(name).removeprefix("substrate ") for name in places), ""], object)
    return list(names[np.where(stated >= 0, stated, made_of.padded(1)[:, 0])])
