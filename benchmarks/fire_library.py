"""How well the model-written demonstration library agrees with measured spectra."""

import numpy as np
import pandas as pd

from evidence_fire_debris.simulation.compounds import compounds
from evidence_fire_debris.simulation.libraries import demonstration_library, user_library, weathered
from evidence_fire_debris.spectra.ions import without_background
from evidence_fire_debris.spectra.reading import read_spectra
from evidence_fire_debris.spectra.tables import TABLE_IONS, Spectra
from harness import row, shared

# The measured table's names for some compounds, and one member of each group of isomers.
MEASURED_NAMES = {
    "m- and p-xylene": "m-xylene",
    "ethyltoluenes": "3-ethyltoluene",
    "methylpropylbenzenes": "1-methyl-3-propylbenzene",
    "diethylbenzenes": "m-diethylbenzene",
    "ethyldimethylbenzenes": "4-ethyl-1,2-dimethylbenzene",
    "tetramethylbenzenes": "1,2,4,5-tetramethylbenzene",
    "tetralin": "1,2,3,4-tetrahydronaphthalene",
    "methylnaphthalenes": "2-methylnaphthalene",
    "dimethylnaphthalenes": "2,6-dimethylnaphthalene",
    "limonene": "dipentene",
    "2-ethylhexanol": "2-ethyl-1-hexanol",
    "cresols": "p-cresol",
}
LEVELS = np.linspace(0, 0.9, 19)


def cosines(a, b):
    return (a * b).sum(axis=-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def compare_compounds(folder):
    table = pd.read_csv(folder / "compound_spectra.csv")
    table = table.set_index(table["name"].str.lower())
    known = compounds()
    names = [MEASURED_NAMES.get(name, name) for name in known.names]
    rows = [i for i, name in enumerate(names) if name in table.index]
    measured = table.loc[[names[i] for i in rows]]
    spectra = measured[[f"mz{ion}" for ion in TABLE_IONS]].fillna(0).to_numpy()
    agreement = cosines(known.spectra[rows], spectra)
    errors = abs(known.boiling_celsius[rows] - measured["boiling_point_c"]).dropna()
    row("Compounds with a measured spectrum", f"{len(rows)} of {len(names)}")
    row("Cosine: median", f"{np.median(agreement):.3f}")
    row("Cosine of 0.9 or more", int((agreement >= 0.9).sum()))
    row("Same base peak", int((known.spectra[rows].argmax(1) == spectra.argmax(1)).sum()))
    worst = np.argsort(agreement)[:5]
    row("Worst", "; ".join(f"{measured.index[i]} {agreement[i]:.2f}" for i in worst))
    row("Boiling point error, median and largest", f"{errors.median():.1f}, {errors.max():.1f} C")


def compare_mixtures(folder):
    measured = read_spectra(folder / "measured_tis.csv")
    ions = without_background(TABLE_IONS)
    liquids, substrates = demonstration_library("liquids"), demonstration_library("substrates")
    residues = weathered(liquids, LEVELS)[..., np.searchsorted(TABLE_IONS, ions)]
    for name, spectrum in zip(measured.samples, measured.at(ions), strict=True):
        fits = cosines(residues, spectrum)
        liquid, level = np.unravel_index(fits.argmax(), fits.shape)
        backgrounds = cosines(substrates.at(ions), spectrum)
        row(
            name,
            f"{liquids.names[liquid]}, {LEVELS[level]:.0%} evaporated: {fits.max():.3f}",
            f"{substrates.names[backgrounds.argmax()]}: {backgrounds.max():.3f}",
        )


def compare_weathering():
    """Weathering estimated from a spectrum alone, against that of the known recipe."""
    known = demonstration_library("liquids")
    noise = np.random.default_rng(0).lognormal(0, 0.05, known.spectra.shape)
    guessed = user_library(Spectra(TABLE_IONS, known.spectra * noise, known.names))
    for lost in (0.5, 0.9):
        truth = weathered(known, np.array([lost]))[:, 0]
        agreement = cosines(weathered(guessed, np.array([lost]))[:, 0], truth)
        unweathered = cosines(guessed.spectra, truth)
        row(
            f"Estimated weathering at {lost:.0%}: median and least cosine",
            f"{np.median(agreement):.3f}, {agreement.min():.3f}",
            f"with none: {np.median(unweathered):.3f}, {unweathered.min():.3f}",
        )


if __name__ == "__main__":
    compare_compounds(shared("data/fire"))
    compare_mixtures(shared("data/fire"))
    compare_weathering()
