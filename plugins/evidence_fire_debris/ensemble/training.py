"""Training an ensemble, and validating it on samples that it never saw."""

import itertools
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from evidence_core import BoolArray, InputError, PathLike, protecting_files, require_free
from evidence_core.validation import DataIdentity, KnownScores, splits, validate_lrs
from evidence_fire_debris.classes.trained import ClassEnsemble
from evidence_fire_debris.classes.training import class_ions, train_classes
from evidence_fire_debris.ensemble.calibration import FOUND, Calibration, supports_liquid
from evidence_fire_debris.ensemble.calibration_set import COMPARISONS, CalibrationSet, Score
from evidence_fire_debris.ensemble.error_rates import error_rates, rates_by
from evidence_fire_debris.ensemble.held_out_families import Folds, family_folds, held_out_scores
from evidence_fire_debris.ensemble.outliers import OutlierCheck, fit_outlier_check
from evidence_fire_debris.ensemble.prediction import Assessment, assess
from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.ensemble.storage import require_storable, save_ensemble
from evidence_fire_debris.ensemble.trained import Ensemble
from evidence_fire_debris.ensemble.training_data import Material, prepare
from evidence_fire_debris.learners import Cost, estimate_cost, require_room, train_members
from evidence_fire_debris.spectra.ingredients import SEPARATOR, sources_of
from evidence_fire_debris.spectra.tables import TABLE_IONS, Labels, Spectra, SpectraSource
from evidence_fire_debris.spectra.unmixing import Components, learn_components

# Fewer families than this say too little of the next, unless a comparison sample shows it.
LEAST_FAMILIES = 3
# Enough for a beta fit, and with five folds no more work than the paper's 100 members.
MEMBERS_A_FOLD = 20
FAMILIES_FOUND = (
    "The two tables name no families of substrate in common, so families were found by clustering "
    "the spectra. A column `family` in both is more reliable."
)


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
    classes = _class_members(material, settings, running.jobs) if settings.classes else None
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
    total = settings.members + more
    ensemble = fit_members(material, outliers, settings, _counting(running, 0, total))
    if design:
        ensemble = _validated_on_families(ensemble, material, design, running, total)
    elif material.validation is not None:
        ensemble = validated(
            ensemble, material, assess(ensemble, material.validation, jobs=running.jobs)
        )
    ensemble = attrs.evolve(ensemble, classes=classes)
    if out is not None:
        save_ensemble(ensemble, out, force)
    return ensemble


def _class_members(material: Material, settings: Settings, jobs: int | None) -> ClassEnsemble:
    training, ions = material.training, material.pretreatment.ions
    if isinstance(settings.ions, str):
        ions = tuple(class_ions(training, ions, settings.without_ions))
    member, count = settings.member(), settings.members
    return train_classes(training, ions, member, members=count, seed=settings.seed, jobs=jobs)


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


def components_of(material: Material, outliers: OutlierCheck) -> Components:
    """What unmixing works with, on no ion that the validation samples lack."""
    components = learn_components(outliers.reference)
    ions = components.shared_ions(material.validation or material.training)
    if len(ions) < 2:
        raise InputError(f"{material.training.source}: fewer than two ions are not air or solvent")
    return components.on(ions)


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
        components_of(material, outliers),
        material.training_data,
        notes=material.notes,
    )


def _counting(running: Running, before: int, total: int) -> Running:
    """Turns one set of members' progress into that of them all."""
    if (report := running.progress) is None:
        return running
    return attrs.evolve(running, progress=lambda done, _: report(before + done, total))


def validated(ensemble: Ensemble, material: Material, assessment: Assessment) -> Ensemble:
    """The paper's protocol: the opinion's score, calibrated on the validation set as it is."""
    spectra = material.validation
    assert spectra is not None
    sources, absent = sources_of(spectra), np.full((len(spectra), len(COMPARISONS)), np.nan)
    known = CalibrationSet(
        spectra.required_labels(),
        np.arange(len(spectra)) if sources is None else sources,
        assessment.answered,
        assessment.opinions.score,
        absent,
        absent,
    )
    settings = attrs.evolve(ensemble.settings, calibrate_on="familiar")
    ensemble = attrs.evolve(ensemble, settings=settings, validation_data=material.validation_data)
    ensemble = _calibrated(attrs.evolve(ensemble, known=known), spectra, "opinion", 0)
    return _with_results(ensemble, _overview(assessment))


def _validated_on_families(
    ensemble: Ensemble, material: Material, design: Folds, running: Running, total: int
) -> Ensemble:
    """Calibrated on held-out families, for each number of comparison samples."""
    assert material.validation is not None
    settings = attrs.evolve(ensemble.settings, members=min(ensemble.members.count, MEMBERS_A_FOLD))
    before = itertools.count(ensemble.members.count, settings.members)

    def fit(mask: BoolArray) -> Ensemble:
        rows = np.flatnonzero(mask)
        part = attrs.evolve(
            material, training=material.training.take(rows), features=material.features[rows]
        )
        counting = _counting(running, next(before), total)
        return fit_members(part, outlier_check_of(part, settings), settings, counting)

    spectra, known = held_out_scores(design, ensemble, fit, running.jobs)
    if running.progress:
        running.progress(total, total)
    tried = np.array(spectra.column("family"))[~known.labels & ~np.isnan(known.opinion)]
    families = sorted({name for row in set(tried.tolist()) for name in row.split(SEPARATOR)})
    notes = (*ensemble.notes, *([FAMILIES_FOUND] if design.found else []))
    ensemble = attrs.evolve(
        ensemble, validation_data=material.validation_data, known=known, notes=notes
    )
    if too_few := len(families) < LEAST_FAMILIES:
        ensemble = attrs.evolve(ensemble, validations={0: {}})
    for comparisons in COMPARISONS[too_few:]:
        ensemble = _calibrated(
            ensemble, spectra, "unmixing" if comparisons else "both", comparisons
        )
    found = assess(ensemble, material.validation, jobs=running.jobs)
    results = _overview(found) | {"families": families, "too_few_families": too_few}
    if found.calibration:
        answers = found.log10_lr, found.decisions == FOUND
        results["familiar_rates"] = error_rates(
            material.validation, found.score, found.answered, answers, settings.seed
        )
    return _with_results(ensemble, results)


def _overview(found: Assessment) -> dict[str, Any]:
    return {
        "median_uncertainty": float(np.median(found.opinions.uncertainty)),
        "outliers": int((found.outlier_score > 1).sum()),
    }


def _with_results(ensemble: Ensemble, results: dict[str, Any]) -> Ensemble:
    validations = {**ensemble.validations, 0: {**ensemble.validations[0], **results}}
    return attrs.evolve(ensemble, validations=validations)


def _calibrated(ensemble: Ensemble, spectra: Spectra, kind: Score, comparisons: int) -> Ensemble:
    """The ensemble with one more calibration, if its known samples allow it, and its rates."""
    data, settings, seed = ensemble.validation_data, ensemble.settings, ensemble.settings.seed
    assert data is not None and ensemble.known is not None
    known = ensemble.known.known(kind, comparisons)
    if known is None or not _divisible(known, seed):
        results = {}
        if ensemble.familiar:
            scores, answered = ensemble.known.opinion, ensemble.known.answered
            results["rates"] = error_rates(spectra, scores, answered, None, seed)
        return attrs.evolve(ensemble, validations={**ensemble.validations, comparisons: results})
    spectra = spectra.take(~np.isnan(ensemble.known.scores(kind, comparisons)))
    calibration = Calibration.of(known, settings.max_fpr, kind)
    answered, sources = known.answered, sources_of(spectra)
    log10_lrs = known.held_out_lrs(seed=seed)
    found = supports_liquid(log10_lrs) & known.held_out_decisions(settings.max_fpr, seed=seed)
    measured = validate_lrs(
        log10_lrs[answered],
        known.labels[answered],
        None if sources is None else sources[answered],
        max_fpr=settings.max_fpr,
        seed=seed,
        scores=known.scores[answered],
    )
    summary = attrs.evolve(measured, elub=calibration.calibrator.bounds).summary(
        data=[DataIdentity(name=data.name, sha256=data.sha256, rows=data.rows)],
        notes=[*(f"{mark}." for mark in ensemble.marks), *ensemble.notes],
    )
    stated = np.where(answered, log10_lrs, np.nan)
    results = {
        **summary,
        "rates": error_rates(spectra, known.scores, answered, (log10_lrs, found), seed),
        "rates_by_class": rates_by("class", spectra, True, stated, found),
        "rates_by_family": rates_by("family", spectra, False, stated, found),
    }
    return attrs.evolve(
        ensemble,
        calibrations={**ensemble.calibrations, comparisons: calibration},
        validations={**ensemble.validations, comparisons: results},
    )


def _divisible(known: KnownScores, seed: int) -> bool:
    """Whether each class has the sources for cross-validation."""
    try:
        return bool(list(splits(known.labels, known.sources.first, seed=seed)))
    except InputError:
        return False
