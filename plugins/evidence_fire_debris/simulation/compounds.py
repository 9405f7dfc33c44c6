"""The packaged compounds, and how a mixture of them evaporates."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

import attrs
import numpy as np

from evidence_core import FloatArray
from evidence_fire_debris.spectra.tables import TABLE_IONS, unit_signal

ZERO_CELSIUS = 273.15
EVAPORATION_KELVIN = ZERO_CELSIUS + 90
# Trouton's rule: the entropy of vaporisation of most liquids, over the gas constant.
TROUTON = 10.6


@attrs.frozen(eq=False)
class Compounds:
    """Approximate, model-written spectra on `TABLE_IONS`. Each row sums to 1."""

    names: tuple[str, ...]
    classes: tuple[str, ...]
    boiling_celsius: FloatArray
    spectra: FloatArray

    def at(self, ions: tuple[int, ...]) -> FloatArray:
        """The spectra on other ions. Outside `TABLE_IONS` they are zero."""
        spectra: FloatArray = self.spectra @ np.equal.outer(TABLE_IONS, ions).astype(float)
        return spectra


def packaged(name: str) -> dict[str, Any]:
    """One of the demonstration library's data files."""
    return tomllib.loads((files(__package__) / name).read_text(encoding="utf-8"))


@cache
def compounds() -> Compounds:
    """The compounds of the demonstration library."""
    rows = [
        (name, kind, boils, peaks)
        for kind, members in packaged("compounds.toml").items()
        for name, (boils, peaks) in members.items()
    ]
    names, classes, boiling, peak_lists = zip(*rows, strict=True)
    spectra = np.zeros((len(rows), len(TABLE_IONS)))
    for spectrum, peaks in zip(spectra, peak_lists, strict=True):
        for peak in peaks.split():
            ion, intensity = peak.split(":")
            spectrum[TABLE_IONS.index(int(ion))] = float(intensity)
    return Compounds(names, classes, np.array(boiling, float), unit_signal(spectra))


def vapour_pressure(boiling_celsius: FloatArray) -> FloatArray:
    """In atmospheres, by the Clausius-Clapeyron equation with Trouton's rule."""
    return np.exp(TROUTON * (1 - (boiling_celsius + ZERO_CELSIUS) / EVAPORATION_KELVIN))


def surviving_shares(amounts: FloatArray, pressures: FloatArray, lost: FloatArray) -> FloatArray:
    """The share of each compound left when shares `lost` of a mixture have evaporated.

    By Raoult's law a compound decays as exp(-pressure * extent), with one extent for all.
    `amounts` is (mixtures, compounds), in rows that sum to 1; the result is
    (mixtures, len(lost), compounds).
    """
    extent = np.zeros((len(amounts), len(lost), 1))
    # What is left is convex in the extent, so Newton's method climbs to it from zero.
    while True:
        shares: FloatArray = np.exp(-pressures * extent)
        excess = shares @ amounts[:, :, None] - (1 - lost)[:, None]
        if not excess.max() > 1e-10:
            return shares
        extent += excess / (shares @ (amounts * pressures)[:, :, None])
