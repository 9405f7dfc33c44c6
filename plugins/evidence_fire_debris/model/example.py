"""The example case: a small ensemble on the demonstration library, and one simulated sample."""

from pathlib import Path

from evidence_core.tables import write_table
from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.simulation.debris import Mixing, simulate_spectra
from evidence_fire_debris.training.train import train

# LDA spares a first run the wait for the forest to be compiled.
_SETTINGS = Settings(learner="lda")
_TRAINING_ROWS, _VALIDATION_ROWS = 2_000, 1_000
_STRONG = Mixing(min_ratio=2, max_ratio=4, max_weathering=0.5)


def write_example(ensemble: Path, sample: Path) -> None:
    """The sample is a gasoline on substrates, none of which training saw."""
    training = simulate_spectra(_TRAINING_ROWS, part="training", seed=1)
    validation = simulate_spectra(_VALIDATION_ROWS, part="validation", seed=2)
    train(training, validation, _SETTINGS, out=ensemble)
    debris = simulate_spectra(200, part="validation", mixing=_STRONG, seed=3)
    write_table(sample, debris.take([debris.columns["class"].index("gasoline")]).to_frame())
