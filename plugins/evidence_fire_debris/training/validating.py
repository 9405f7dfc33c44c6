"""Calibrating a fitted ensemble, on familiar substrates or on held-out families."""

from typing import Any

import attrs
import numpy as np

from evidence_core import InputError
from evidence_core.validation import DataIdentity, KnownScores, splits, validate_lrs
from evidence_fire_debris.ensemble.assessment import Assessment, assess
from evidence_fire_debris.ensemble.calibration import FOUND, Score
from evidence_fire_debris.ensemble.calibration_set import COMPARISONS, CalibrationSet
from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.ensemble.trained import Ensemble
from evidence_fire_debris.learners import Cost, Members
from evidence_fire_debris.spectra.ingredients import SEPARATOR, sources_of
from evidence_fire_debris.spectra.tables import Spectra
from evidence_fire_debris.training.error_rates import error_rates, rates_by
from evidence_fire_debris.training.fitting import Running, members_on
from evidence_fire_debris.training.held_out_families import Folds, held_out_scores
from evidence_fire_debris.training.material import Material

# Fewer families than this say too little of the next, unless a comparison sample shows it.
LEAST_FAMILIES = 3
# Enough for a beta fit, and with five folds no more work than the paper's 100 members.
MEMBERS_A_FOLD = 20
FAMILIES_FOUND = (
    "The two tables name no families of substrate in common, so families were found by clustering "
    "the spectra. A column `family` in both is more reliable."
)


def validated(ensemble: Ensemble, material: Material, assessment: Assessment) -> Ensemble:
    """The paper's protocol: the opinion's score, calibrated on the validation set as it is."""
    spectra = material.validation
    assert spectra is not None
    sources, absent = sources_of(spectra), np.full((len(spectra), len(COMPARISONS)), np.nan)
    known = CalibrationSet(
        spectra.required_labels(),
        np.arange(len(spectra)) if sources is None else sources,
        np.zeros(len(spectra), int),
        assessment.answered,
        assessment.opinions.score,
        absent,
        absent,
    )
    settings = attrs.evolve(ensemble.settings, calibrate_on="familiar")
    ensemble = attrs.evolve(ensemble, settings=settings, validation_data=material.validation_data)
    ensemble = _calibrated(attrs.evolve(ensemble, known=known), spectra, "opinion", 0)
    return _with_results(ensemble, _overview(assessment))


def seconds_on_families(whole: Cost, settings: Settings, design: Folds) -> float:
    """What the folds' members will take. Each fold searches for its own SVM settings."""
    share = min(MEMBERS_A_FOLD / settings.members, 1)
    return len(design.folds) * (share * whole.seconds + (1 - share) * whole.shared_seconds)


def validated_on_families(
    ensemble: Ensemble, material: Material, design: Folds, running: Running
) -> Ensemble:
    """Calibrated on held-out families, for each number of comparison samples."""
    assert material.validation is not None
    settings = attrs.evolve(ensemble.settings, members=min(ensemble.members.count, MEMBERS_A_FOLD))
    labels, folds = material.training.required_labels(), len(design.folds)

    def fit(number: int) -> Members:
        rows = design.folds[number].training
        told = running.during(number / folds, (number + 1) / folds)
        return members_on(material.features[rows], labels[rows], settings, told)

    spectra = design.spectra
    known = held_out_scores(design, ensemble, material.training, fit, running.jobs)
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
    debris = ensemble.known.known(kind, comparisons)
    if debris is None or not _divisible(debris.known, seed):
        rates = {}
        if ensemble.familiar:
            scores, answered = ensemble.known.opinion, ensemble.known.answered
            rates["rates"] = error_rates(spectra, scores, answered, None, seed)
        return attrs.evolve(ensemble, validations={**ensemble.validations, comparisons: rates})
    spectra = spectra.take(~np.isnan(ensemble.known.scores(kind, comparisons)))
    known, calibration = debris.known, debris.calibration(settings.max_fpr)
    answered, sources = known.answered, sources_of(spectra)
    log10_lrs, found = debris.held_out(settings.max_fpr, seed)
    measured = validate_lrs(
        log10_lrs[answered],
        known.labels[answered],
        None if sources is None else sources[answered],
        max_fpr=settings.max_fpr,
        seed=seed,
        scores=known.scores[answered],
    )
    summary = attrs.evolve(measured, elub=calibration.bounds).summary(
        data=[DataIdentity(name=data.name, sha256=data.sha256, rows=data.rows)],
        notes=[*(f"{mark}." for mark in ensemble.marks), *ensemble.notes],
    )
    stated = np.where(answered, log10_lrs, np.nan)
    results: dict[str, Any] = {
        **summary,
        "rates": error_rates(spectra, known.scores, answered, (log10_lrs, found), seed),
        "rates_by_class": rates_by("class", spectra, True, stated, found),
        "rates_by_family": rates_by("family", spectra, False, stated, found),
    }
    if not ensemble.familiar:
        hardest = spectra.take(debris.hardest(np.ones(len(spectra), int)))
        results["hardest_families"] = sorted(set(hardest.column("family")))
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
