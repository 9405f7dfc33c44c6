"""From two tables to a calibrated ensemble."""

import attrs

from evidence_core import PathLike, protecting_files, require_free
from evidence_fire_debris.classes.trained import ClassEnsemble
from evidence_fire_debris.classes.training import class_ions, classed_samples, train_classes
from evidence_fire_debris.ensemble.assessment import assess
from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.ensemble.storage import require_storable, save_ensemble
from evidence_fire_debris.ensemble.trained import Ensemble
from evidence_fire_debris.learners import require_room
from evidence_fire_debris.spectra.tables import Labels, SpectraSource
from evidence_fire_debris.training.fitting import (
    Running,
    components_of,
    cost_of,
    counting,
    fit_members,
    outlier_check_of,
)
from evidence_fire_debris.training.held_out_families import family_folds
from evidence_fire_debris.training.material import Material, prepare
from evidence_fire_debris.training.validating import (
    MEMBERS_A_FOLD,
    validated,
    validated_on_families,
)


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
    material = prepare(training, validation, settings, labels or Labels())
    if settings.classes:
        classed_samples(material.training)  # Refuses unusable classes before the long work.
    outliers = outlier_check_of(material, settings)
    components = components_of(material, outliers)
    design = None
    if material.validation is not None and settings.calibrate_on == "unfamiliar":
        design = family_folds(material, components)
    more = min(settings.members, MEMBERS_A_FOLD) * len(design.folds if design else ())
    cost = cost_of(material, settings, running.jobs)
    cost = attrs.evolve(cost, seconds=cost.seconds * (1 + more / settings.members))
    require_room(cost, out)
    if running.announce:
        running.announce(cost)
    # The class members count as one more ensemble.
    done, total = settings.members + more, settings.members * (1 + settings.classes) + more
    ensemble = fit_members(material, outliers, settings, counting(running, 0, total), components)
    if design:
        ensemble = validated_on_families(ensemble, material, design, counting(running, 0, total))
    elif material.validation is not None:
        ensemble = validated(
            ensemble, material, assess(ensemble, material.validation, jobs=running.jobs)
        )
    if settings.classes:
        classes = _class_members(material, settings, counting(running, done, total))
        ensemble = attrs.evolve(ensemble, classes=classes)
    if out is not None:
        save_ensemble(ensemble, out, force)
    return ensemble


def _class_members(material: Material, settings: Settings, running: Running) -> ClassEnsemble:
    training, ions, count = material.training, material.pretreatment.ions, settings.members
    if isinstance(settings.ions, str):
        ions = tuple(class_ions(training, ions, settings.without_ions))

    def advance(done: int, total: int) -> None:
        if running.progress:
            running.progress(count * done // total, count)

    return train_classes(
        training,
        ions,
        settings.member(),
        members=count,
        seed=settings.seed,
        jobs=running.jobs,
        advance=advance,
    )
