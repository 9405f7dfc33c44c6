"""Simulated fire debris of the paper's dimensions, for the learners' benchmarks."""

from typing import NamedTuple

import numpy as np

from evidence_fire_debris.simulation.debris import simulate_spectra
from evidence_fire_debris.spectra.pretreatment import learn_pretreatment
from harness import SHARED

TRAINING_ROWS = 60_000
VALIDATION_ROWS = 1117


class Data(NamedTuple):
    name: str
    features: np.ndarray
    labels: np.ndarray
    validation: np.ndarray
    truth: np.ndarray


def simulated(name, **libraries):
    """The paper's 26 ions. Validation rows are mixed from ingredients that training never saw."""
    training = simulate_spectra(TRAINING_ROWS, part="training", seed=1, **libraries)
    validation = simulate_spectra(VALIDATION_ROWS, part="validation", seed=2, **libraries)
    features = learn_pretreatment(training, "paper").features
    return Data(name, features(training), training.labels, features(validation), validation.labels)


def data_sets():
    """Debris from the demonstration library, then from the SPECIATE spectra where present."""
    yield simulated("demonstration")
    folder = SHARED / "data" / "fire"
    if folder.exists():
        yield simulated(
            "SPECIATE", liquids=folder / "liquids.csv", substrates=folder / "substrates.csv"
        )
    else:
        print(f"skipped the second data set: {folder} is absent")
