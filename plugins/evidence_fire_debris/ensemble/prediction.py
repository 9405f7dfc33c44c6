"""An ensemble's answer on each sample: the opinion always, and the LR unless it is withheld."""

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from evidence_core import Array, BoolArray, FloatArray, PathLike
from evidence_fire_debris.ensemble.opinions import Opinions
from evidence_fire_debris.ensemble.storage import load_ensemble
from evidence_fire_debris.ensemble.trained import Ensemble
from evidence_fire_debris.spectra.tables import Spectra, SpectraSource, read_spectra

if TYPE_CHECKING:
    import pandas as pd

# Rows times members at a time, so that memory does not grow with the table.
_BATCH_CELLS = 2_000_000

NO_SIGNAL = "The spectrum has no signal at any ion that the ensemble uses."
OUTLIER = (
    "The spectrum is an outlier: it is unlike every training spectrum, so the ensemble's "
    "validation does not apply to it."
)
NOT_VALIDATED = "The ensemble was trained with no validation set, so its score is not calibrated."
TOO_FEW_ANSWERED = "Too few of the ensemble's validation samples were eligible to calibrate it."
DECISIONS = ("no liquid found", "liquid found")


@attrs.frozen(eq=False)
class Assessment:
    """One entry a sample. `eligible` is by uncertainty alone; `answered` also needs no outlier.

    `reasons` maps each cause of withholding, the most basic first, to its rows. `log10_lr` is NaN
    in those rows.
    """

    opinions: Opinions
    outlier_score: FloatArray
    eligible: BoolArray
    answered: BoolArray
    log10_lr: FloatArray
    reasons: Mapping[str, BoolArray]

    @property
    def withheld(self) -> Array:
        """Each row's first reason, or an empty text."""
        return np.select(list(self.reasons.values()), list(self.reasons), "")


def assess(
    ensemble: Ensemble, spectra: Spectra, *, allow_outliers: bool = False, jobs: int | None = None
) -> Assessment:
    """Opinions and LRs. A missing ion is refused; nothing is raised for any one row."""
    opinions = ensemble.opinions(spectra, jobs)
    outlier_score = ensemble.outliers.scores(spectra)
    limit = ensemble.settings.max_uncertainty
    eligible = opinions.uncertainty <= limit
    outlying = (outlier_score > 1) & (not allow_outliers)
    silent = spectra.at(ensemble.ions).max(axis=1) == 0
    answered = eligible & ~outlying & ~silent

    reasons = {NO_SIGNAL: silent, OUTLIER: outlying}
    log10_lr = np.full(len(spectra), np.nan)
    if ensemble.calibration is None:
        reasons[_why_uncalibrated(ensemble)] = np.ones_like(eligible)
    else:
        log10_lr[answered] = ensemble.calibration.calibrator.apply(opinions.score[answered])
    reasons[f"The opinion's uncertainty is above the limit of {limit:g}."] = ~eligible
    return Assessment(opinions, outlier_score, eligible, answered, log10_lr, reasons)


def decisions(ensemble: Ensemble, assessment: Assessment) -> Array:
    """The Neyman-Pearson decision in words, and an empty text wherever the LR is withheld."""
    if ensemble.calibration is None:
        return np.full(len(assessment.answered), "")
    found = ensemble.calibration.threshold.decide(assessment.opinions.score)
    return np.where(assessment.answered, np.take(DECISIONS, found.astype(int)), "")


def predict(
    ensemble: Ensemble | PathLike,
    table: SpectraSource,
    *,
    decide: bool = False,
    allow_outliers: bool = False,
    jobs: int | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> "pd.DataFrame":
    """An opinion for each row of a spectra table, with its flags and its LR or why it has none."""
    import pandas as pd

    loaded = load_ensemble(ensemble) if isinstance(ensemble, str | os.PathLike) else ensemble
    spectra = read_spectra(table)
    step = _BATCH_CELLS // loaded.members.count + 1
    frames = []
    for start in range(0, len(spectra), step):
        batch = spectra.take(slice(start, start + step))
        assessment = assess(loaded, batch, allow_outliers=allow_outliers, jobs=jobs)
        columns = {"sample": batch.samples, **assessment_columns(assessment)}
        if decide:
            columns["decision"] = decisions(loaded, assessment)
        if loaded.marks:
            columns["caution"] = "; ".join(loaded.marks)
        frames.append(pd.DataFrame(columns))
        if progress:
            progress(start + len(batch), len(spectra))
    return pd.concat(frames, ignore_index=True)


def prediction_summary(ensemble: Ensemble, answers: "pd.DataFrame") -> dict[str, Any]:
    """What goes with the table of `predict`: counts, marks, and the error rates of a decision."""
    return {
        "samples": len(answers),
        "with_lr": int((answers["withheld"] == "").sum()),
        "ineligible": int((~answers["eligible"]).sum()),
        "outliers": int(answers["outlier"].sum()),
        "uncalibrated": None if ensemble.calibration else _why_uncalibrated(ensemble),
        "decision_rule": decision_rule(ensemble) if "decision" in answers else None,
        "marks": list(ensemble.marks),
        "notes": list(ensemble.notes),
    }


def decision_rule(ensemble: Ensemble) -> dict[str, Any] | None:
    """The threshold with its cross-validated rates; None for an ensemble that decides nothing."""
    if ensemble.calibration is None or ensemble.validation is None:
        return None
    rule = {"threshold": ensemble.calibration.threshold.to_json()["score"]}
    for name, group in (("true_positive_rate", "liquid"), ("false_positive_rate", "none")):
        rates = ensemble.validation["rates"][group]
        rule |= {name: rates["decided_liquid"], f"{name}_ci": rates["decided_liquid_ci"]}
    return rule


def _why_uncalibrated(ensemble: Ensemble) -> str:
    return NOT_VALIDATED if ensemble.validation is None else TOO_FEW_ANSWERED


def assessment_columns(assessment: Assessment) -> dict[str, Any]:
    """The columns of `predict`, but for those on the sample and the decision."""
    opinions = assessment.opinions
    measures = ("belief", "disbelief", "uncertainty", "projected_probability", "score")
    return {
        **{name: getattr(opinions, name) for name in ("alpha", "beta", *measures, "ks_distance")},
        "eligible": assessment.eligible,
        "log10_lr": assessment.log10_lr,
        "withheld": assessment.withheld,
        "shape_raised": opinions.raised,
        "bimodal": opinions.bimodal,
        "poor_fit": opinions.poor_fit,
        "outlier_score": assessment.outlier_score,
        "outlier": assessment.outlier_score > 1,
    }
