"""The once-a-case step: one sample's spectrum, and all that a report says of it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from evidence_core import InputError, Reduction, plain
from evidence_core.document import blocks_from
from evidence_fire_debris.ensemble.beta_fits import ks_critical_distance
from evidence_fire_debris.ensemble.calibration import Calibration
from evidence_fire_debris.ensemble.prediction import (
    Assessment,
    assess,
    assessment_columns,
    decision_rule,
    decisions,
    predict,
)
from evidence_fire_debris.explanation.sample_chemistry import explain_sample
from evidence_fire_debris.explanation.stress_tests import stress_sample, stress_sentences
from evidence_fire_debris.instruments.run import Run
from evidence_fire_debris.instruments.spectrum import Window, total_ion_spectrum
from evidence_fire_debris.model.inputs import Inputs
from evidence_fire_debris.spectra.tables import Spectra, scale_to_base_peak


def examine(inputs: Inputs) -> Reduction:
    """Reduce the sample to a spectrum, refusing one that lacks an ion which the ensemble needs."""
    ensemble = inputs.ensemble
    spectrum, run, window = _observed(inputs)
    found = assess(ensemble, spectrum, allow_outliers=inputs.allow_outliers)
    calibration, examiner = ensemble.calibration, inputs.examiner_opinion
    answered = calibration if found.answered[0] else None
    details = plain(
        {
            "sample": spectrum.samples[0],
            "sample_note": spectrum.column("note")[0] if run else "",
            **{name: column[0] for name, column in assessment_columns(found).items()},
            "ks_critical_distance": ks_critical_distance(ensemble.members.count),
            "member_probabilities": found.opinions.probabilities[0],
            "ensemble": ensemble.description(),
            "calibration": calibration and calibration.to_json(),
            "factors": answered and _factors(answered, found),
            "rates": ensemble.validation and ensemble.validation["rates"],
            "decision": str(decisions(ensemble, found)[0]) or None if inputs.decide else None,
            "decision_rule": decision_rule(ensemble) if inputs.decide else None,
            "examiner_opinion": examiner,
            "consensus": examiner and found.opinions.opinion[0].fused_with(examiner),
            "explanation": explain_sample(
                spectrum, ensemble.outliers, ensemble.ions, _predictor(inputs), run, window
            ),
        }
    )
    notes = blocks_from("evidence_fire_debris/model/notes.jinja", **details, decide=inputs.decide)
    return Reduction(
        quantities={
            "spectrum": scale_to_base_peak(spectrum.intensities[0]),
            "spectrum_mz": spectrum.ions,
        },
        details=details,
        notes=[note.text for note in notes],  # type: ignore[union-attr]
        validation=ensemble.validation if calibration else None,
    )


def stress(inputs: Inputs) -> dict[str, Any]:
    """How far the conclusion survives dilution and, where the run is at hand, evaporation."""
    spectrum, run, window = _observed(inputs)
    results = stress_sample(spectrum, inputs.ensemble.outliers, _predictor(inputs), run, window)
    return results | {"sentences": stress_sentences(results)}


def _observed(inputs: Inputs) -> tuple[Spectra, Run | None, Window]:
    window = Window(inputs.start, inputs.end, inputs.keep_solvent)
    if isinstance(inputs.sample, Run):
        return total_ion_spectrum(inputs.sample, window), inputs.sample, window
    if window != Window():
        raise InputError(
            "inputs: `start`, `end` and `keep_solvent` are for an instrument's run, "
            "but `sample` is a table"
        )
    return inputs.sample, None, window


def _predictor(inputs: Inputs) -> Callable[[Spectra], Any]:
    return partial(predict, inputs.ensemble, allow_outliers=inputs.allow_outliers)


def _factors(calibration: Calibration, found: Assessment) -> dict[str, Any]:
    """The two factors of the LR, with the counts behind the slope."""
    hull, calibrator = calibration.hull, calibration.calibrator
    segment = int(hull.segment(found.opinions.score)[0])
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
    }
