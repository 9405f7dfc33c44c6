"""From two tables to a calibrated ensemble."""

import attrs
import numpy as np

from evidence_core import PathLike, protecting_files, require_free, stage
from evidence_fire_debris.classes.trained import ClassEnsemble
from evidence_fire_debris.classes.training import class_ions, classed_samples, train_classes
from evidence_fire_debris.ensemble.assessment import assess
from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.ensemble.storage import require_storable, save_ensemble
from evidence_fire_debris.ensemble.trained import Ensemble
from evidence_fire_debris.learners import require_room
from evidence_fire_debris.spectra.reading import Labels, SpectraSource
from evidence_fire_debris.training.fitting import (
    Running,
    components_of,
    cost_of,
    fit_members,
    outlier_check_of,
)
from evidence_fire_debris.training.held_out_families import family_folds
from evidence_fire_debris.training.material import Material, prepare
from evidence_fire_debris.training.validating import (
    seconds_on_families,
    validated,
    validated_on_families,
)

# For progress: the shares of the work at which training members starts and ends.
PREPARING, FINISHING = 0.1, 0.95


@protecting_files()
def train(
    training: SpectraSource,
    validation: SpectraSource | None = None,
    settings: Settings | None = None,
    *,
    labels: Labels | None = None,
    running: Running | None = None,
    out: PathLike | None = None,
    force: bool = False,
) -> Ensemble:
    """Train on one labelled spectra table, calibrate on another, and save to `out` if given.

    Without `validation` the ensemble gives opinions, but no LRs and no decisions. A run that
    would not fit in memory or on the disk is refused before it starts.
    """
    settings, running = settings or Settings(), running or Running()
    if out is not None:
        require_free(out, force)
        require_storable(settings)
    preparing = stage(running.progress, 0, PREPARING)
    material = prepare(training, validation, settings, labels or Labels())
    preparing(2, 4)
    if settings.classes:
        classed_samples(material.training)  # Refuses unusable classes before the long work.
    outliers = outlier_check_of(material, settings)
    components = components_of(material, outliers)
    preparing(3, 4)
    design = None
    if material.validation is not None and settings.calibrate_on == "unfamiliar":
        design = family_folds(material, components)
    cost = cost_of(material, settings, running.jobs)
    more = seconds_on_families(cost, settings, design) if design else 0
    require_room(cost, out)
    if running.announce:
        running.announce(attrs.evolve(cost, seconds=cost.seconds + more))
    # The class members count as one more ensemble.
    ends = np.cumsum([cost.seconds, more, cost.seconds * settings.classes])
    fitted, calibrated, _ = np.interp(ends, [0, ends[-1]], [PREPARING, FINISHING]).tolist()
    ensemble = fit_members(
        material, outliers, components, settings, running.during(PREPARING, fitted)
    )
    if design:
        folding = running.during(fitted, calibrated)
        ensemble = validated_on_families(ensemble, material, design, folding)
    elif material.validation is not None:
        ensemble = validated(
            ensemble, material, assess(ensemble, material.validation, jobs=running.jobs)
        )
    if settings.classes:
        classes = _class_members(material, settings, running.during(calibrated, FINISHING))
        ensemble = attrs.evolve(ensemble, classes=classes)
    if out is not None:
        save_ensemble(ensemble, out, force)
    stage(running.progress)(1, 1)
    return ensemble


def _class_members(material: Material, settings: Settings, running: Running) -> ClassEnsemble:
    training, ions = material.training, material.pretreatment.ions
    if isinstance(settings.ions, str):
        ions = tuple(class_ions(training, ions, settings.without_ions))
    return train_classes(
        training,
        ions,
        settings.member(),
        members=settings.members,
        seed=settings.seed,
        jobs=running.jobs,
        advance=running.progress,
    )
