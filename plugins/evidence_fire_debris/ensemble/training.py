"""Training an ensemble, and validating it on samples that it never saw."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from evidence_core import PathLike, require_free
from evidence_core.validation import DataIdentity, KnownScores, validate_lrs
from evidence_fire_debris.ensemble.calibration import Calibration
from evidence_fire_debris.ensemble.error_rates import error_rates
from evidence_fire_debris.ensemble.outliers import OutlierCheck, fit_outlier_check
from evidence_fire_debris.ensemble.prediction import Assessment, assess
from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.ensemble.storage import require_storable, save_ensemble
from evidence_fire_debris.ensemble.trained import Ensemble
from evidence_fire_debris.ensemble.training_data import Material, prepare
from evidence_fire_debris.learners import Cost, estimate_cost, require_room, train_members
from evidence_fire_debris.spectra.ingredients import sources_of
from evidence_fire_debris.spectra.tables import TABLE_IONS, Labels, SpectraSource

# With fewer answered validation samples of either class, the ensemble gives opinions alone.
MIN_ANSWERED = 10


@attrs.frozen(kw_only=True)
class Running:
    """Where the members are trained, and who is told. None of it changes the result.

    jobs: threads; all cores by default. scheduler: the address of an existing Dask cluster.
    announce: called with the estimated cost before the work starts.
    progress: called with the number of members done and their total.
    """

    jobs: int | None = None
    scheduler: str | None = None
    announce: Callable[[Cost], object] | None = None
    progress: Callable[[int, int], object] | None = None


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
    cost = cost_of(material, settings, running.jobs)
    require_room(cost, out)
    if running.announce:
        running.announce(cost)
    ensemble = fit_members(material, outlier_check_of(material, settings), settings, running)
    if material.validation is not None:
        assessment = assess(ensemble, material.validation, jobs=running.jobs)
        ensemble = validated(ensemble, material, assessment)
    if out is not None:
        save_ensemble(ensemble, out, force)
    return ensemble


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
    return fit_outlier_check(material.training, without=without, seed=settings.seed)


def fit_members(
    material: Material, outliers: OutlierCheck, settings: Settings, running: Running
) -> Ensemble:
    """The ensemble before validation."""
    done = 0

    def count(finished: int) -> None:
        nonlocal done
        done += finished
        if running.progress:
            running.progress(done, settings.members)

    size = len(material.training) // 2 * 2 if settings.size is None else settings.size
    members = train_members(
        settings.member(),
        material.features,
        material.training.required_labels(),
        members=settings.members,
        size=size,
        seed=settings.seed,
        jobs=running.jobs,
        scheduler=running.scheduler,
        progress=count,
    )
    return Ensemble(
        attrs.evolve(settings, size=size),
        material.pretreatment,
        members,
        outliers,
        material.training_data,
        notes=material.notes,
    )


def validated(ensemble: Ensemble, material: Material, assessment: Assessment) -> Ensemble:
    """The ensemble with its calibration and error rates, from its answers on the validation set."""
    spectra, data, settings = material.validation, material.validation_data, ensemble.settings
    assert spectra is not None and data is not None
    labels, sources = spectra.required_labels(), sources_of(spectra)
    scores, answered = assessment.opinions.score, assessment.answered
    calibration = held_out = None
    results: dict[str, Any] = {
        "median_uncertainty": float(np.median(assessment.opinions.uncertainty)),
        "outliers": int((assessment.outlier_score > 1).sum()),
    }
    ensemble = attrs.evolve(ensemble, validation_data=data)
    if min(answered[labels].sum(), answered[~labels].sum()) >= MIN_ANSWERED:
        known = KnownScores.of(scores, labels, sources, answered)
        calibration = Calibration.of(known, settings.max_fpr)
        held_out = (
            known.held_out_lrs(seed=settings.seed),
            known.held_out_decisions(settings.max_fpr, seed=settings.seed),
        )
        measured = validate_lrs(
            held_out[0][answered],
            labels[answered],
            None if sources is None else sources[answered],
            max_fpr=settings.max_fpr,
            seed=settings.seed,
            scores=scores[answered],
        )
        results |= attrs.evolve(measured, elub=calibration.calibrator.bounds).summary(
            data=[DataIdentity(name=data.name, sha256=data.sha256, rows=data.rows)],
            notes=[*(f"{mark}." for mark in ensemble.marks), *ensemble.notes],
        )
    results["rates"] = error_rates(spectra, scores, answered, held_out, settings.seed)
    return attrs.evolve(ensemble, calibration=calibration, validation=results)
