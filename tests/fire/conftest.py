import pytest

from evidence_core.tables import write_table
from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.ensemble.storage import load_ensemble
from evidence_fire_debris.simulation.debris import simulate_spectra
from evidence_fire_debris.training.train import train


@pytest.fixture(scope="session")
def training_spectra():
    return simulate_spectra(600, part="training", seed=1)


@pytest.fixture(scope="session")
def validation_spectra():
    return simulate_spectra(300, part="validation", seed=2)


@pytest.fixture(scope="session")
def fire_files(tmp_path_factory, training_spectra, validation_spectra):
    """A folder with training.csv, validation.csv and lda.npz, calibrated as in the paper."""
    folder = tmp_path_factory.mktemp("fire")
    write_table(folder / "training.csv", training_spectra.to_frame())
    write_table(folder / "validation.csv", validation_spectra.to_frame())
    settings = Settings(learner="lda", members=30, calibrate_on="familiar")
    train(folder / "training.csv", folder / "validation.csv", settings, out=folder / "lda.npz")
    return folder


@pytest.fixture(scope="session")
def lda_ensemble(fire_files):
    return load_ensemble(fire_files / "lda.npz")


@pytest.fixture(scope="session")
def default_file(fire_files):
    """An LDA ensemble with the default calibration, on held-out families."""
    tables = fire_files / "training.csv", fire_files / "validation.csv"
    train(*tables, Settings(learner="lda", members=30), out=fire_files / "default.npz")
    return fire_files / "default.npz"


@pytest.fixture(scope="session")
def default_ensemble(default_file):
    return load_ensemble(default_file)
