"""The table of `predict`, a row a sample, and what goes with it."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from evidence_core import Advance, BoolArray, InputError, IntArray, PathLike, stage
from evidence_fire_debris.classes.findings import class_columns, less_comparisons
from evidence_fire_debris.ensemble.assessment import (
    LOST_IONS,
    Assessment,
    assess,
    calibrated_comparisons,
    why_uncalibrated,
)
from evidence_fire_debris.ensemble.calibration import LEAST_SUPPORT, supports_liquid
from evidence_fire_debris.ensemble.controls import Controls
from evidence_fire_debris.ensemble.opinions import MEASURES
from evidence_fire_debris.ensemble.samples import (
    Samples,
    read_controls,
    require_runs,
    samples_by_range,
)
from evidence_fire_debris.ensemble.storage import load_ensemble
from evidence_fire_debris.ensemble.trained import Ensemble
from evidence_fire_debris.instruments.window import Window
from evidence_fire_debris.learners.parallel import on_threads
from evidence_fire_debris.spectra.tables import Spectra, row_blocks

if TYPE_CHECKING:
    import pandas as pd

# The most rows at a time, and rows times members, so that memory does not grow with the table.
_BATCH_ROWS, _BATCH_CELLS = 8192, 2_000_000


def predict(
    ensemble: Ensemble | PathLike,
    table: Samples,
    *,
    comparison: Samples | None = None,
    blank: Samples | None = None,
    least_signal: float | None = None,
    start: float | None = None,
    end: float | None = None,
    keep_solvent: bool = False,
    decide: bool = False,
    allow_outliers: bool = False,
    jobs: int | None = None,
    advance: Advance | None = None,
) -> "pd.DataFrame":
    """An opinion for each sample, with its flags and its LR or why it has none.

    `table`, `comparison` and `blank` are each a spectra table, a run, a folder of runs or a list
    of those. The controls go with every sample, and the window in minutes with every run.
    """
    import pandas as pd
    from threadpoolctl import threadpool_limits

    loaded = load_ensemble(ensemble) if isinstance(ensemble, str | os.PathLike) else ensemble
    window = Window(start, end, keep_solvent)
    require_runs(window, table, comparison, blank)
    controls = read_controls(comparison, blank, least_signal, window)
    if not (groups := samples_by_range(table, window, stage(advance, 0, 0.5))):
        raise InputError("no sample was given")
    marks = loaded.marks_on(*(group for _, group in groups), controls.comparisons, controls.blanks)
    noted = any(any(group.column("note")) for _, group in groups)
    size = min(_BATCH_ROWS, _BATCH_CELLS // loaded.members.count)
    batches = [(*group, part) for group in groups for part in row_blocks(len(group[0]), size)]
    # The threads go to the batches, or else to the members.
    own_jobs = jobs if len(batches) == 1 else 1

    def answered(batch: tuple[IntArray, Spectra, slice]) -> pd.DataFrame:
        rows, group, part = batch
        spectra = group.take(part)
        found = assess(loaded, spectra, controls, allow_outliers=allow_outliers, jobs=own_jobs)
        columns = {"sample": spectra.samples, **assessment_columns(found, spectra)}
        if loaded.classes:
            left = less_comparisons(spectra, controls.comparisons, loaded.components)
            rows_of = _classed(found, spectra, controls), found.supported
            reference = loaded.outliers.reference
            columns |= class_columns(loaded.classes, left, *rows_of, reference, own_jobs)
        if decide:
            columns["decision"] = found.decisions
        if noted:
            columns["note"] = spectra.column("note")
        if marks:
            columns["caution"] = "; ".join(marks)
        return pd.DataFrame(columns, index=rows[part])

    frames, done, total = [], 0, sum(len(rows) for rows, _ in groups)
    answering = stage(advance, 0.5, 1)
    with threadpool_limits(1, user_api="blas"):
        for frame in on_threads(answered, batches, jobs):
            frames.append(frame)
            done += len(frame)
            answering(done, total)
    answers = pd.concat(frames).sort_index().reset_index(drop=True)
    answers.attrs["comparisons"] = calibrated_comparisons(loaded, controls)
    answers.attrs["marks"] = marks
    return answers


def _classed(found: Assessment, spectra: Spectra, controls: Controls) -> BoolArray:
    """Where a liquid is supported, or left open by a spectrum that the members can judge."""
    absent = supports_liquid(-found.log10_lr)
    unlike = ~(found.outlier_score <= 1) | found.refused[LOST_IONS]
    unusable = [absent, unlike, *controls.too_weak(spectra).values()]
    return np.asarray(found.supported | ~np.any(unusable, axis=0))


def prediction_summary(ensemble: Ensemble, answers: "pd.DataFrame") -> dict[str, Any]:
    """What goes with the table of `predict`: counts, marks, and the error rates of a decision."""
    comparisons = answers.attrs["comparisons"]
    calibrated = comparisons in ensemble.calibrations
    return {
        "samples": len(answers),
        "with_lr": int((answers["withheld"] == "").sum()),
        "ineligible": int((~answers["eligible"]).sum()),
        "outliers": int(answers["outlier"].sum()),
        "uncalibrated": None if calibrated else why_uncalibrated(ensemble, comparisons),
        "decision_rule": decision_rule(ensemble, comparisons) if "decision" in answers else None,
        "marks": list(answers.attrs["marks"]),
        "notes": list(ensemble.notes),
    }


def decision_rule(ensemble: Ensemble, comparisons: int = 0) -> dict[str, Any] | None:
    """The threshold with its cross-validated rates; None for an ensemble that decides nothing."""
    if comparisons not in ensemble.calibrations:
        return None
    rule = {
        "threshold": ensemble.calibrations[comparisons].threshold.to_json()["score"],
        "least_support": LEAST_SUPPORT,
        "substrates": ensemble.settings.calibrate_on,
    }
    for name, group in (("true_positive_rate", "liquid"), ("false_positive_rate", "none")):
        rates = ensemble.validations[comparisons]["rates"][group]
        rule |= {name: rates["decided_liquid"], f"{name}_ci": rates["decided_liquid_ci"]}
    return rule


def assessment_columns(found: Assessment, spectra: Spectra) -> dict[str, Any]:
    """The columns of `predict`, but for those on the sample and the decision."""
    opinions, unmixed = found.opinions, found.unmixed
    columns = {
        **{name: getattr(opinions, name) for name in ("alpha", "beta", *MEASURES, "ks_distance")},
        "eligible": found.eligible,
        "log10_lr": found.log10_lr,
        "withheld": found.withheld,
        "shape_raised": opinions.raised,
        "bimodal": opinions.bimodal,
        "poor_fit": opinions.poor_fit,
        "outlier_score": found.outlier_score,
        "outlier": found.outlier_score > 1,
    }
    if unmixed:
        columns |= {"unmixing_score": unmixed.score, "misfit": unmixed.misfit}
        columns["lr_score"] = found.score
    if "total_signal" in spectra.columns:
        columns["total_signal"] = spectra.total_signal()
    return columns
