"""Everything that is settled before any member is trained, and can be refused quickly."""

import attrs
import numpy as np

from evidence_core import FloatArray, InputError, located
from evidence_core.validation import splits
from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.spectra.holdout import hold_out
from evidence_fire_debris.spectra.ingredients import sources_of
from evidence_fire_debris.spectra.pretreatment import Pretreatment, learn_pretreatment
from evidence_fire_debris.spectra.provenance import Provenance, provenance_of
from evidence_fire_debris.spectra.reading import Labels, SpectraSource, read_spectra
from evidence_fire_debris.spectra.tables import Spectra


@attrs.frozen(eq=False)
class Material:
    """Checked training and validation spectra, kept apart, and the training rows' features."""

    training: Spectra
    training_data: Provenance
    pretreatment: Pretreatment
    features: FloatArray
    validation: Spectra | None = None
    validation_data: Provenance | None = None
    notes: tuple[str, ...] = ()


def prepare(
    training: SpectraSource, validation: SpectraSource | None, settings: Settings, labels: Labels
) -> Material:
    """Read both tables, and learn the pretreatment from the training rows alone."""
    spectra = read_spectra(training, labels=labels)
    spectra.require_one_range(settings.without_ions)
    if validation is None:
        return _training_material(training, spectra, settings)

    tested = read_spectra(validation, labels=labels)
    tested.require_one_range(settings.without_ions)
    held = hold_out(spectra, tested)
    material = _training_material(training, held.training, settings)
    untrained = _without_training_rows(held.validation, material)
    unseen = _without_copies(untrained, material)
    with located(unseen.source):
        list(splits(unseen.required_labels(), sources_of(unseen), seed=settings.seed))
    notes = [held.note] if held.note else []
    if repeated := len(held.validation) - len(untrained):
        notes.append(f"Validation spectra left out for being in the training table: {repeated:,}.")
    if copies := len(untrained) - len(unseen):
        notes.append(f"Validation spectra left out for repeating an earlier row: {copies:,}.")
    return attrs.evolve(
        material,
        validation=unseen,
        validation_data=provenance_of(validation, unseen),
        notes=tuple(notes),
    )


def _training_material(source: SpectraSource, spectra: Spectra, settings: Settings) -> Material:
    spectra.required_labels()
    pretreatment = learn_pretreatment(spectra, settings.ions, settings.without_ions)
    features = pretreatment.features(spectra)
    return Material(spectra, provenance_of(source, spectra), pretreatment, features)


def _without_training_rows(validation: Spectra, material: Material) -> Spectra:
    """Members remember their training rows, so LRs calibrated on those would be far too strong."""
    labels = validation.required_labels()
    seen = set(_keys(material.features))
    keys = _keys(material.pretreatment.features(validation))
    unseen = np.array([key not in seen for key in keys])
    if len(np.unique(labels[unseen])) < 2:
        raise InputError(
            f"{validation.source}: {(~unseen).sum():,} of its {len(unseen):,} spectra are also in "
            "the training table; validation needs samples of both classes that training never saw"
        )
    return validation.take(unseen)


def _without_copies(validation: Spectra, material: Material) -> Spectra:
    """A row entered twice is one test, and must not widen the bounds as two would."""
    features = material.pretreatment.features(validation)
    first: dict[bytes, int] = {}
    for row, key in enumerate(_keys(np.column_stack([features, validation.required_labels()]))):
        first.setdefault(key, row)
    return validation.take(list(first.values()))


def _keys(features: FloatArray) -> list[bytes]:
    return [row.tobytes() for row in features.round(9)]
