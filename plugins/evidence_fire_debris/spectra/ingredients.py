"""What samples were made of, and so which of them are alike."""

from functools import cache

import numpy as np

from evidence_core import Array
from evidence_fire_debris.spectra.tables import PLACEHOLDERS, Spectra

SEPARATOR = ";"

Ingredient = tuple[str, str]  # "source", "liquid" or "substrate", and its name


def ingredients(spectra: Spectra) -> list[tuple[Ingredient, ...]]:
    """Each sample's liquid and then its substrates, from the columns of those names."""
    # A sample with no liquid has none, whatever stands in that cell.
    liquids = np.array(spectra.column("liquid"), object)
    liquids[~spectra.required_labels()] = ""
    named = cache(_named)
    return [
        named("liquid", liquid) + named("substrate", *mixture.split(SEPARATOR))
        for liquid, mixture in zip(liquids.tolist(), spectra.column("substrates"), strict=True)
    ]


def materials(spectra: Spectra) -> set[Ingredient]:
    """Every source, liquid and substrate that the table names."""
    return set(_named("source", *set(spectra.column("source")))).union(*ingredients(spectra))


def _named(kind: str, *cells: str) -> tuple[Ingredient, ...]:
    names = map(str.strip, cells)
    return tuple([(kind, name) for name in names if name.casefold() not in PLACEHOLDERS])


def sources_of(spectra: Spectra) -> Array | None:
    """What makes rows alike: a `source` column, or else the liquid or first substrate of each."""
    rows = zip(spectra.column("source"), ingredients(spectra), strict=True)
    sources = [(_named("source", source) or made_of)[:1] for source, made_of in rows]
    if not any(sources):
        return None
    names = [" ".join(found[0]) if found else f"row {row}" for row, found in enumerate(sources)]
    return np.unique([name.removeprefix("substrate ") for name in names], return_inverse=True)[1]
