"""Fitting the members, the outlier check and the components to one training table."""

from collections.abc import Callable

import attrs

from evidence_core import Advance, BoolArray, FloatArray, InputError, stage
from evidence_fire_debris.ensemble.outliers import OutlierCheck, fit_outlier_check
from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.ensemble.trained import Ensemble
from evidence_fire_debris.learners import Cost, Members, estimate_cost, train_members
from evidence_fire_debris.spectra.tables import TABLE_IONS
from evidence_fire_debris.spectra.unmixing import Components, learn_components
from evidence_fire_debris.training.material import Material


@attrs.frozen(kw_only=True)
class Running:
    """Where the members are trained, and who is told. None of it changes the result.

    jobs: threads; all cores by default. scheduler: the address of an existing Dask cluster.
    announce: called with the estimated cost before the work starts.
    progress: called with the steps done and their total, as `advance` is elsewhere.
    """

    jobs: int | None = None
    scheduler: str | None = None
    announce: Callable[[Cost], object] | None = None
    progress: Advance | None = None

    def during(self, start: float, end: float) -> "Running":
        """For the part of the work from `start` to `end`, as shares of the whole."""
        return attrs.evolve(self, progress=stage(self.progress, start, end))


def cost_of(material: Material, settings: Settings, jobs: int | None) -> Cost:
    """The time, memory and disk that the members will take."""
    return estimate_cost(
        settings.member(),
        material.features,
        material.training.required_labels(),
        members=settings.members,
        size=settings.size,
        jobs=jobs,
    )


def outlier_check_of(material: Material, settings: Settings) -> OutlierCheck:
    """Water, nitrogen and column bleed lie outside m/z 30 to 160, and would swamp the distances."""
    outside = set(material.training.ions) - {*TABLE_IONS, *material.pretreatment.ions}
    without = outside.union(settings.without_ions)
    check = fit_outlier_check(material.training, without=without, seed=settings.seed)
    return check if material.validation is None else check.validated_on(material.validation)


def components_of(material: Material, outliers: OutlierCheck) -> Components:
    """What unmixing works with, on no ion that the validation samples lack."""
    components = learn_components(outliers.reference)
    ions = components.shared_ions(material.validation or material.training)
    if len(ions) < 2:
        raise InputError(f"{material.training.source}: fewer than two ions are not air or solvent")
    return components.on(ions)


def fit_members(
    material: Material,
    outliers: OutlierCheck,
    components: Components,
    settings: Settings,
    running: Running,
) -> Ensemble:
    """The ensemble before validation."""
    size = len(material.training) // 2 * 2 if settings.size is None else settings.size
    settings = attrs.evolve(settings, size=size)
    members = members_on(material.features, material.training.required_labels(), settings, running)
    return Ensemble(
        settings,
        material.pretreatment,
        members,
        outliers,
        components,
        material.training_data,
        notes=material.notes,
    )


def members_on(
    features: FloatArray, labels: BoolArray, settings: Settings, running: Running
) -> Members:
    return train_members(
        settings.member(),
        features,
        labels,
        members=settings.members,
        size=settings.size,
        seed=settings.seed,
        jobs=running.jobs,
        scheduler=running.scheduler,
        advance=running.progress,
    )
