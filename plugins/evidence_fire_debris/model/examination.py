"""The once-a-case step: one sample's spectrum, and all that a report says of it."""

import math
from collections.abc import Mapping
from typing import Any

import attrs

from evidence_core import InputError, Opinion, Reduction, plain
from evidence_core.document import blocks_from
from evidence_fire_debris.classes.findings import class_details, less_comparisons
from evidence_fire_debris.ensemble.assessment import (
    BETWEEN_CLASSES,
    COMPARISON_LOST_IONS,
    LOST_IONS,
    SUSPECT_COMPARISON,
    Assessment,
    assess,
    look_like_a_liquid,
)
from evidence_fire_debris.ensemble.beta_fits import ks_critical_distance
from evidence_fire_debris.ensemble.calibration import Calibration
from evidence_fire_debris.ensemble.controls import Controls
from evidence_fire_debris.ensemble.prediction import assessment_columns, decision_rule
from evidence_fire_debris.ensemble.samples import read_controls, require_runs
from evidence_fire_debris.explanation.sample_chemistry import control_findings, explain_sample
from evidence_fire_debris.explanation.stress_tests import stress_sample, stress_sentences
from evidence_fire_debris.instruments.run import Run
from evidence_fire_debris.instruments.spectrum import total_ion_spectrum
from evidence_fire_debris.instruments.window import Window
from evidence_fire_debris.model.inputs import Inputs
from evidence_fire_debris.model.weighing import Weighing
from evidence_fire_debris.spectra.tables import Spectra, scale_to_base_peak

# Jøsang's degree of conflict, from which two opinions that do not lean the same way are not fused.
CONFLICT = 0.2
_RATES = ("rates", "familiar_rates", "rates_by_class", "rates_by_family", "hardest_families")


def examine(inputs: Inputs, fitted: Mapping[str, Any]) -> Reduction:
    """Reduce the sample to a spectrum, refusing one that lacks an ion which the ensemble needs."""
    if "weighing" in fitted:
        return Reduction(quantities=fitted["weighing"].quantities)
    ensemble, examiner = inputs.ensemble, inputs.examiner_opinion
    spectrum, run, window = _observed(inputs)
    controls = read_controls(inputs.comparison, inputs.blank, inputs.least_signal, window)
    found = assess(ensemble, spectrum, controls, allow_outliers=inputs.allow_outliers)
    calibration, validation = found.calibration, ensemble.validations.get(found.comparisons, {})
    conflict = bool(examiner and in_conflict(found.opinions.opinion[0], examiner))
    overridden = assess(ensemble, spectrum, controls).withheld[0] if inputs.allow_outliers else ""

    def opinions(spectra: Spectra) -> dict[str, Any]:
        return {"projected_probability": ensemble.opinions(spectra).projected_probability}

    details = plain(
        {
            "sample": spectrum.samples[0],
            "sample_note": spectrum.column("note")[0] if run else "",
            **{name: column[0] for name, column in assessment_columns(found, spectrum).items()},
            "ks_critical_distance": ks_critical_distance(ensemble.members.count),
            "member_probabilities": found.opinions.probabilities[0],
            "ensemble": ensemble.description(),
            "calibration": calibration and calibration.to_json(),
            "calibrated_comparisons": found.comparisons,
            "factors": _factors(calibration, found)
            if calibration and not found.withheld[0]
            else None,
            **{name: validation.get(name) for name in _RATES},
            "controls": control_findings(
                spectrum, controls, inputs.comparison, inputs.blank, window
            ),
            "too_weak": any(rows[0] for rows in controls.too_weak(spectrum).values()),
            "opinion_set_aside": found.opinion_set_aside[0],
            "unvalidated": bool(overridden),
            "decision": str(found.decisions[0]) or None if inputs.decide else None,
            "decision_rule": decision_rule(ensemble, found.comparisons) if inputs.decide else None,
            "examiner_opinion": examiner,
            "conflict": conflict,
            "consensus": None
            if conflict
            else examiner and found.opinions.opinion[0].fused_with(examiner),
            "explanation": explain_sample(
                spectrum, ensemble.outliers, ensemble.ions, opinions, run, window
            ),
            "classes": ensemble.classes
            and class_details(
                ensemble.classes,
                less_comparisons(spectrum, controls.comparisons, ensemble.components),
                bool(found.supported[0]),
                ensemble.outliers.reference,
            ),
        }
    )
    unmixed = found.unmixed is not None
    # The defence must hear of a result in its favour that is withheld, and of a doubtful control.
    notes = blocks_from(
        "evidence_fire_debris/model/notes.jinja",
        **details,
        decide=inputs.decide,
        lost_ions=overridden == LOST_IONS,
        comparison_lost_ions=overridden == COMPARISON_LOST_IONS,
        withheld_absence=found.withheld[0] in (SUSPECT_COMPARISON, BETWEEN_CLASSES),
        suspect_comparison=unmixed and look_like_a_liquid(ensemble, controls.comparisons, spectrum),
        suspect_blank=unmixed and look_like_a_liquid(ensemble, controls.blanks, spectrum),
    )
    known = None
    if ensemble.known and calibration:
        known = ensemble.known.known(calibration.score, found.comparisons)
    weighing = Weighing(spectrum, controls, found, known)
    return Reduction(
        quantities=weighing.quantities,
        details=details,
        notes=[note.text for note in notes],  # type: ignore[union-attr]
        validation=validation if calibration else None,
        fitted={**fitted, "weighing": weighing},
    )


def in_conflict(one: Opinion, other: Opinion) -> bool:
    """Whether an average would hide a real disagreement."""
    first, second = one.projected_probability - 0.5, other.projected_probability - 0.5
    degree = abs(first - second) * (1 - one.uncertainty) * (1 - other.uncertainty)
    return bool(first * second <= 0 and degree >= CONFLICT)


def stress(inputs: Inputs, case: Weighing) -> dict[str, Any] | None:
    """How far the conclusion, if any, survives dilution and, given the run, evaporation."""
    found, ensemble, compared = case.found, inputs.ensemble, case.controls.comparisons
    if found.withheld[0] and found.opinion_set_aside[0]:
        return None
    _, run, window = _observed(inputs)
    runs = [one for one in inputs.comparison or () if isinstance(one, Run)]

    def answers(spectra: Spectra, start: float | None = None) -> dict[str, Any]:
        """With `start`, the comparison runs lose their early part as the sample has."""
        controls = Controls(compared)
        if start is not None:
            try:
                later = Window(start, window.end, keep_solvent=True)
                controls = read_controls(inputs.comparison, None, None, later)
            except InputError:  # a comparison run has nothing left
                return {"score": [math.nan], "log10_lr": [math.nan]}
        again = assess(
            ensemble, spectra, controls, allow_outliers=inputs.allow_outliers, recorded=found
        )
        return {"score": again.opinions.score, "log10_lr": again.log10_lr}

    components = ensemble.components.on(ensemble.components.shared_ions(case.spectrum))
    results = stress_sample(
        case.spectrum,
        ensemble.outliers,
        answers,
        run,
        window,
        comparisons=compared,
        predict_from=answers if runs and len(runs) == len(inputs.comparison or ()) else None,
        liquid_share=components.room(case.spectrum.at(components.ions)).max(),
    )
    return results | {"sentences": stress_sentences(results)}


def _observed(inputs: Inputs) -> tuple[Spectra, Run | None, Window]:
    window, sample = Window(inputs.start, inputs.end, inputs.keep_solvent), inputs.sample
    if isinstance(sample, Run):
        return total_ion_spectrum(sample, window), sample, window
    require_runs(window, inputs.comparison, inputs.blank)
    return attrs.evolve(sample, intensities=scale_to_base_peak(sample.intensities)), None, window


def _factors(calibration: Calibration, found: Assessment) -> dict[str, Any]:
    """The two factors of the LR, with the counts behind the slope."""
    hull, calibrator = calibration.hull, calibration.calibrator
    segment = int(hull.segment(found.score)[0])
    with_liquid, without_liquid = hull.positives[segment], hull.negatives[segment]
    two_classes = with_liquid and without_liquid
    return {
        "hull_slope": 10 ** hull.log10_lr[segment] if two_classes else None,
        **({} if two_classes else {"hull_slope_reason": "its segment holds one class only"}),
        "segment_with_liquid": with_liquid,
        "segment_without_liquid": without_liquid,
        "answered_with_liquid": calibrator.answered[0],
        "answered_without_liquid": calibrator.answered[1],
        "eligibility_factor": calibrator.eligibility_factor,
        "bounds": [10**bound for bound in calibrator.bounds],
        "hardest_family_limit": calibration.hardest
        and 10 ** calibration.upper_bounds(found.score)[0],
    }
