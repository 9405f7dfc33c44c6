"""What the outlier check withholds, and what the ensemble's uncertainty alone would have."""

from collections import defaultdict

import attrs
import numpy as np

from evidence_fire_debris.ensemble.assessment import assess
from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.instruments.formats import read_run
from evidence_fire_debris.instruments.spectrum import total_ion_spectrum
from evidence_fire_debris.instruments.window import Window
from evidence_fire_debris.simulation.debris import simulate_spectra
from evidence_fire_debris.simulation.libraries import demonstration_library, user_library
from evidence_fire_debris.spectra.reading import read_spectra
from evidence_fire_debris.spectra.tables import TABLE_IONS, unnamed
from evidence_fire_debris.training.train import train
from harness import row, shared

SPLITS, ROWS, TRIALS = 20, 2000, 1000
SETTINGS = Settings(members=30, trees=100, mtry=5)


def reshuffled(library, split):
    """Parts go by name, so new names give a new split."""
    return attrs.evolve(library, names=tuple(f"{name}/{split}" for name in library.names))


def of_classes(library, keep):
    rows = [i for i, kind in enumerate(library.classes) if keep(kind)]
    return attrs.evolve(
        library,
        names=tuple(library.names[i] for i in rows),
        classes=tuple(library.classes[i] for i in rows),
        spectra=library.spectra[rows],
    )


def nonsense(training, rng):
    shape = (TRIALS, len(TABLE_IONS))
    base_peaks = np.unique(training.intensities.argmax(axis=1))
    return {
        "Flat, with up to 10% noise": rng.lognormal(0, np.linspace(0, 0.1, TRIALS)[:, None], shape),
        "Random, uniform": rng.random(shape),
        "Random, exponential": rng.exponential(size=shape),
        "Random, on a fifth of the ions": rng.random(shape) * (rng.random(shape) < 0.2),
        "Single ions that are no base peak": np.delete(np.eye(shape[1]), base_peaks, axis=0),
    }


def caught(ensemble, spectra):
    found = assess(ensemble, spectra, jobs=1)
    return (found.outlier_score > 1).mean(), (~found.eligible).mean()


def over_splits(liquids, substrates, gasoline):
    rates, scores = defaultdict(list), []
    for split in range(SPLITS):
        libraries = {
            "liquids": reshuffled(liquids, split),
            "substrates": reshuffled(substrates, split),
        }
        training = simulate_spectra(ROWS, part="training", seed=split, **libraries)
        ensemble = train(training, settings=attrs.evolve(SETTINGS, seed=split))
        unseen = simulate_spectra(TRIALS, part="validation", seed=split, **libraries)
        rates["Unseen liquids and substrates (false alarms)"].append(caught(ensemble, unseen))
        for name, spectra in nonsense(training, np.random.default_rng(split)).items():
            rates[name].append(caught(ensemble, unnamed(TABLE_IONS, spectra)))
        rates["Measured gasoline"].append(caught(ensemble, gasoline))
        scores.append(ensemble.outliers.scores(gasoline)[0])
    for name, values in rates.items():
        check, uncertainty = np.transpose(values)
        spread = f"{check.min():.1%} to {check.max():.1%}"
        row(name, f"{check.mean():.2%}", spread, f"{uncertainty.mean():.1%}")
    row(
        "Measured gasoline's outlier score",
        f"{np.mean(scores):.2f}",
        f"{min(scores):.2f} to {max(scores):.2f}",
        "",
    )


def left_out_families(liquids, substrates):
    for family in sorted(set(substrates.classes)):
        others = of_classes(substrates, lambda kind, family=family: kind != family)
        only = of_classes(substrates, lambda kind, family=family: kind == family)
        training = simulate_spectra(ROWS, liquids=liquids, substrates=others)
        ensemble = train(training, settings=SETTINGS)
        debris = simulate_spectra(2 * TRIALS, liquids=liquids, substrates=only, seed=1)
        blanks = debris.take(~debris.labels)
        found = assess(ensemble, blanks, jobs=1)
        misleading = (found.answered & (found.opinions.score > 0)).mean()
        row(family, *(f"{rate:.1%}" for rate in (*caught(ensemble, blanks), misleading)))


if __name__ == "__main__":
    folder = shared("data/fire")
    gasoline = total_ion_spectrum(read_run(folder / "runs/gasoline.cdf"), Window(2.3, 25))
    kinds = ("liquids", "substrates")
    for title, libraries in {
        "SPECIATE": [user_library(read_spectra(folder / f"{kind}.csv")) for kind in kinds],
        "Demonstration": [demonstration_library(kind) for kind in kinds],
    }.items():
        print(f"\n{title} library, {SPLITS} splits")
        row("Spectra", "Outliers", "Range over splits", "Too uncertain")
        over_splits(*libraries, gasoline)
        row("Family left out (no liquid)", "Outliers", "Too uncertain", "Answered, toward a liquid")
        left_out_families(*libraries)
