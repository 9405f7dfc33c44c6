"""Libraries of liquids and substrates: the packaged demonstration, or the user's spectra."""

import hashlib
from functools import cache
from typing import Any

import attrs
import numpy as np

from evidence_core import Advance, BoolArray, FloatArray, InputError, stage
from evidence_core.tables import name_key
from evidence_fire_debris.simulation.compounds import (
    compounds,
    packaged,
    surviving_shares,
    vapour_pressure,
)
from evidence_fire_debris.spectra.ingredients import SEPARATOR
from evidence_fire_debris.spectra.tables import PLACEHOLDERS, TABLE_IONS, Spectra, unit_signal

MAX_LIBRARY_ROWS = 10_000
UNCLASSIFIED = "unclassified"
# Products of one recipe differ by these: a log-normal factor on each part, and a shift in Celsius.
PRODUCT_SPREAD = {"liquids": 0.3, "substrates": 0.6}
BOILING_SHIFT = 7.0
# Celsius over which a distillation cut fades out.
CUT_EDGE = 5.0


@attrs.frozen(eq=False)
class Library:
    """Spectra that each sum to 1. Rows of one name are one liquid, or one substrate."""

    names: tuple[str, ...]
    classes: tuple[str, ...]
    ions: tuple[int, ...]
    spectra: FloatArray
    amounts: FloatArray | None = None  # of the packaged compounds, known for packaged recipes only
    demonstration: bool = False

    def at(self, ions: tuple[int, ...]) -> FloatArray:
        """The spectra on some of their ions."""
        return self.spectra[:, np.searchsorted(self.ions, ions)]


def user_library(spectra: Spectra) -> Library:
    """A table of spectra as a library."""
    if len(spectra) > MAX_LIBRARY_ROWS:
        raise InputError(f"{spectra.source}: a library holds at most {MAX_LIBRARY_ROWS:,} spectra")
    return Library(
        names=tuple(
            name.replace(SEPARATOR, ",").strip() or f"unnamed {number}"
            for number, name in enumerate(spectra.samples, 1)
        ),
        classes=tuple(
            UNCLASSIFIED if kind.casefold() in PLACEHOLDERS else kind
            for kind in spectra.column("class")
        ),
        ions=spectra.ions,
        spectra=unit_signal(spectra.intensities),
        demonstration="demonstration" in map(str.casefold, spectra.column("origin")),
    )


@cache
def demonstration_library(kind: str) -> Library:
    """The approximate, model-written products of the packaged recipes."""
    products = [
        (f"{name} {number}", recipe)
        for name, recipe in packaged("recipes.toml")[kind].items()
        for number in range(1, recipe["products"] + 1)
    ]
    amounts = np.array([_product(name, recipe, PRODUCT_SPREAD[kind]) for name, recipe in products])
    return Library(
        names=tuple(name for name, _ in products),
        classes=tuple(recipe["class"] for _, recipe in products),
        ions=TABLE_IONS,
        spectra=amounts @ compounds().spectra,
        amounts=amounts,
        demonstration=True,
    )


def _product(name: str, recipe: dict[str, Any], spread: float) -> FloatArray:
    known = compounds()
    rng = np.random.default_rng(_digest(name))
    low, high = np.add(recipe.get("boils", [0, 400]), rng.normal(0, BOILING_SHIFT))
    boils = known.boiling_celsius
    in_cut = 1 / (1 + np.exp((low - boils) / CUT_EDGE)) / (1 + np.exp((boils - high) / CUT_EDGE))
    amounts = np.zeros(len(boils))
    for part, share in recipe["parts"].items():
        share *= rng.lognormal(0, spread)
        if part in known.classes:
            members = in_cut * (np.array(known.classes) == part)
            amounts += share * unit_signal(members * rng.lognormal(0, spread, len(boils)))
        else:
            amounts[known.names.index(part)] += share
    return unit_signal(amounts)


def _digest(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8])


def set_aside(library: Library) -> BoolArray:
    """The rows kept for validation: every third name of each class, whatever the row order."""
    rows = sorted(zip(library.names, library.classes, strict=True))
    ranks = {name_key(name): (kind, _digest(name)) for name, kind in rows}
    kept = set(sorted(ranks, key=ranks.__getitem__)[1::3])
    return np.array([name_key(name) in kept for name in library.names])


def weathered(library: Library, lost: FloatArray, advance: Advance | None = None) -> FloatArray:
    """Spectra, (liquids, len(lost), ions), after shares `lost` of each liquid have evaporated.

    A spectrum alone does not say what evaporates first, so a user's liquid is fitted as a mixture
    of the packaged compounds, and each of its ions falls as that ion of the fitted mixture does.
    """
    known = compounds()
    basis = known.at(library.ions)
    pressures = vapour_pressure(known.boiling_celsius)
    result = np.repeat(library.spectra[:, None], len(lost), axis=1)
    if not lost.any():
        return result
    for row, spectrum in enumerate(library.spectra):
        amounts = _fitted(basis, spectrum) if library.amounts is None else library.amounts[row]
        if amounts.any():
            left = amounts * surviving_shares(amounts[None], pressures, lost)[0]
            before = amounts @ basis
            # An ion that the fit does not explain falls with the liquid as a whole.
            fall = np.repeat((1 - lost)[:, None], len(before), axis=1)
            result[row] *= np.divide(left @ basis, before, out=fall, where=before > 0)
        stage(advance)(row + 1, len(result))
    return result


def _fitted(basis: FloatArray, spectrum: FloatArray) -> FloatArray:
    from scipy.optimize import nnls

    # Weak ions tell light compounds from heavy ones, so errors are weighed as those of counts.
    weights = 1 / np.sqrt(spectrum + 0.01 * spectrum.max())
    amounts, _ = nnls((basis * weights).T, spectrum * weights, maxiter=50 * len(basis))
    return unit_signal(amounts)
