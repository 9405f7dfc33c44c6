"""An ensemble's answer on each sample: the opinion always, and the LR unless it is withheld."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from evidence_core import Array, BoolArray, FloatArray, InputError, IntArray, PathLike
from evidence_fire_debris.classes.findings import class_columns
from evidence_fire_debris.ensemble.calibration import LEAST_SUPPORT, Calibration, supports_liquid
from evidence_fire_debris.ensemble.calibration_set import COMPARISONS, lr_score
from evidence_fire_debris.ensemble.controls import LIKE_THE_BLANK, NO_CONTROLS, Controls
from evidence_fire_debris.ensemble.opinions import Opinions
from evidence_fire_debris.ensemble.storage import load_ensemble
from evidence_fire_debris.ensemble.trained import Ensemble
from evidence_fire_debris.instruments.formats import is_run
from evidence_fire_debris.instruments.run import Run
from evidence_fire_debris.instruments.spectrum import WHOLE_RUN, Window, run_spectra
from evidence_fire_debris.spectra.tables import Spectra, SpectraSource, joined, read_by_range
from evidence_fire_debris.spectra.unmixing import Unmixed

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
TOO_FEW_FAMILIES = (
    "The ensemble's data hold too few families of substrate to show how it fares on an unfamiliar "
    "one, so a sample needs a comparison sample."
)
TOO_FEW_SPECIMENS = (
    "The ensemble's data hold too few specimens of each family of substrate to validate the use "
    "of comparison samples."
)
TOO_FEW_IONS = "The sample or a comparison sample lacks too many of the ions that were validated."
UNEXPLAINED = (
    "The spectrum is an outlier: its comparison samples and the known substrates and liquids "
    "together explain it too poorly for the validation to apply."
)
SUSPECT_COMPARISON = (
    "A comparison sample itself looks as though it held a liquid, and so could hide one in the "
    "sample."
)
BETWEEN_CLASSES = (
    "The sample scores above every validation sample without a liquid, and below those with one."
)
# The share of the components' ions that unmixing needs.
LEAST_IONS = 0.8

# Tables, runs and folders of runs: one, or a list.
Samples = SpectraSource | Run | list[Any] | tuple[Any, ...]


@attrs.frozen(eq=False, slots=False)
class Assessment:
    """One entry a sample. `eligible` is by uncertainty alone.

    `comparisons` names the ensemble's calibration that applies. `refused` maps each cause of
    withholding, the most basic first, to its rows; and `one_sided` to its rows and to the sign of
    the log10 LRs that it withholds.
    """

    opinions: Opinions
    outlier_score: FloatArray
    eligible: BoolArray
    answered: BoolArray
    unmixed: Unmixed | None
    comparisons: int
    calibration: Calibration | None
    refused: Mapping[str, BoolArray]
    one_sided: Mapping[str, tuple[BoolArray, int]]

    @cached_property
    def score(self) -> FloatArray:
        """What is calibrated."""
        if self.calibration is None or self.unmixed is None:
            return self.opinions.score
        return lr_score(self.calibration.score, self.opinions.score, self.unmixed.score)

    @cached_property
    def _calibrated(self) -> FloatArray:
        if self.calibration is None:
            return np.full(len(self.score), np.nan)
        return self.calibration.calibrator.apply(self.score)

    @cached_property
    def reasons(self) -> dict[str, BoolArray]:
        return dict(self.refused) | {
            reason: rows & (side * self._calibrated > 0)
            for reason, (rows, side) in self.one_sided.items()
        }

    @cached_property
    def log10_lr(self) -> FloatArray:
        """NaN where it is withheld."""
        return np.where(np.any(list(self.reasons.values()), axis=0), np.nan, self._calibrated)

    @property
    def withheld(self) -> Array:
        """Each row's first reason, or an empty text."""
        return np.select(list(self.reasons.values()), list(self.reasons), "")

    @property
    def supported(self) -> BoolArray:
        """Where the LR supports a liquid."""
        return supports_liquid(self.log10_lr)

    @property
    def decisions(self) -> Array:
        if self.calibration is None:
            return np.full(len(self.score), "")
        return self.calibration.decisions(self.score, self.log10_lr)


def assess(
    ensemble: Ensemble,
    spectra: Spectra,
    controls: Controls = NO_CONTROLS,
    *,
    allow_outliers: bool = False,
    jobs: int | None = None,
) -> Assessment:
    """Opinions and LRs. A missing ion is refused; nothing is raised for any one row.

    With comparison samples the LR rests on unmixing alone, so the members' doubts withhold none.
    """
    comparisons = calibrated_comparisons(ensemble, controls)
    calibration = ensemble.calibrations.get(comparisons)
    opinions, outlier_score = ensemble.opinions(spectra, jobs), ensemble.outliers.scores(spectra)
    limit = ensemble.settings.max_uncertainty
    eligible, every = opinions.uncertainty <= limit, np.ones(len(spectra), bool)
    refused = {NO_SIGNAL: spectra.at(ensemble.ions).max(axis=1) == 0, **controls.too_weak(spectra)}
    one_sided = {LIKE_THE_BLANK: (controls.carried_over(spectra, ensemble.components), 1)}
    unmixed = None
    if calibration and calibration.score != "opinion":
        unmixed, suspect = _unmixed(ensemble, spectra, controls.comparisons)
        refused[TOO_FEW_IONS] = every & (unmixed is None)
        one_sided[SUSPECT_COMPARISON] = (every & suspect, -1)
        if unmixed and ensemble.known:
            # The hull gives a gap between the classes to the lower one, however wide it is.
            known = ensemble.known.scores(calibration.score, comparisons)[~ensemble.known.labels]
            scores = lr_score(calibration.score, opinions.score, unmixed.score)
            one_sided[BETWEEN_CLASSES] = (scores > np.nanmax(known), -1)
    if not comparisons:
        refused[OUTLIER] = (outlier_score > 1) & (not allow_outliers)
    elif unmixed and ensemble.known and not allow_outliers:
        refused[UNEXPLAINED] = unmixed.misfit > ensemble.known.max_misfit(comparisons)
    doubted = (
        {}
        if comparisons
        else {f"The opinion's uncertainty is above the limit of {limit:g}.": ~eligible}
    )
    answered = ~np.any([*refused.values(), *doubted.values()], axis=0)
    if calibration is None:
        refused[why_uncalibrated(ensemble, comparisons)] = every
    return Assessment(
        opinions,
        outlier_score,
        eligible,
        answered,
        unmixed,
        comparisons,
        calibration,
        refused | doubted,
        one_sided,
    )


def calibrated_comparisons(ensemble: Ensemble, controls: Controls) -> int:
    """The number of comparison samples whose calibration applies."""
    if controls.comparisons is None:
        return 0
    if ensemble.familiar:
        raise InputError(
            f"{ensemble.source} was calibrated on familiar substrates only, and has no validated "
            "way to use comparison samples; train it again, with the default calibration"
        )
    # A sample that is given twice is one comparison.
    count = len(np.unique(controls.comparisons.intensities, axis=0))
    return max(number for number in COMPARISONS if number <= count)


def _unmixed(
    ensemble: Ensemble, spectra: Spectra, comparisons: Spectra | None
) -> tuple[Unmixed | None, bool]:
    """None with too few ions; and whether a comparison sample looks as though it held a liquid."""
    ions = ensemble.components.shared_ions(spectra, comparisons or spectra)
    if len(ions) < LEAST_IONS * len(ensemble.components.ions):
        return None, False
    components = ensemble.components.on(ions)
    if comparisons is None or ensemble.known is None:
        return components.unmix(spectra.at(ions)), False
    own = components.unmix(comparisons.at(ions)).score.max()
    suspect = bool(own > ensemble.known.highest_without_liquid())
    return components.unmix(spectra.at(ions), comparisons.at(ions)), suspect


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
    progress: Callable[[int, int], object] | None = None,
) -> "pd.DataFrame":
    """An opinion for each sample, with its flags and its LR or why it has none.

    `table`, `comparison` and `blank` are each a spectra table, a run, a folder of runs or a list
    of those. The controls go with every sample, and the window in minutes with every run.
    """
    import pandas as pd

    loaded = load_ensemble(ensemble) if isinstance(ensemble, str | os.PathLike) else ensemble
    window = Window(start, end, keep_solvent)
    require_runs(window, [x for given in (table, comparison, blank) for x in _listed(given)])
    controls = read_controls(comparison, blank, least_signal, window)
    if not (groups := _by_range(table, window)):
        raise InputError("no sample was given")
    total, step = sum(len(rows) for rows, _ in groups), _BATCH_CELLS // loaded.members.count + 1
    frames = []
    for rows, spectra in groups:
        for first in range(0, len(rows), step):
            batch = spectra.take(slice(first, first + step))
            found = assess(loaded, batch, controls, allow_outliers=allow_outliers, jobs=jobs)
            columns = {"sample": batch.samples, **assessment_columns(found, batch)}
            if loaded.classes:
                columns |= class_columns(loaded.classes, batch, found.supported, jobs)
            if decide:
                columns["decision"] = found.decisions
            if loaded.marks:
                columns["caution"] = "; ".join(loaded.marks)
            frames.append(pd.DataFrame(columns, index=rows[first : first + step]))
            if progress:
                progress(sum(map(len, frames)), total)
    answers = pd.concat(frames).sort_index().reset_index(drop=True)
    answers.attrs["comparisons"] = calibrated_comparisons(loaded, controls)
    return answers


def read_controls(
    comparison: Samples | None, blank: Samples | None, least_signal: float | None, window: Window
) -> Controls:
    # A clean blank holds little but its solvent, which is no reason to refuse it.
    lenient = attrs.evolve(window, keep_solvent=True)
    tables = (_by_range(comparison, window), _by_range(blank, lenient))
    comparisons, blanks = (joined(*(x for _, x in groups)) if groups else None for groups in tables)
    return Controls(comparisons, blanks, least_signal)


def require_runs(window: Window, given: Iterable[Any]) -> None:
    if window != WHOLE_RUN and not any(map(_holds_runs, given)):
        raise InputError(
            "`start`, `end` and `keep_solvent` are for an instrument's run, but `sample` is a table"
        )


def _listed(given: Samples | None) -> list[Any]:
    return [] if given is None else [*given] if isinstance(given, list | tuple) else [given]


def _holds_runs(item: Any) -> bool:
    if isinstance(item, str | os.PathLike):
        return is_run(item) or Path(item).is_dir()
    return isinstance(item, Run)


def _by_range(given: Samples | None, window: Window) -> list[tuple[IntArray, Spectra]]:
    """Groups of samples with one scan range, each with its rows' places among them all."""
    groups: list[tuple[IntArray, Spectra]] = []
    for item in _listed(given):
        before = sum(len(rows) for rows, _ in groups)
        if _holds_runs(item):
            groups += [(np.array([n]), x) for n, x in enumerate(run_spectra(item, window), before)]
        else:
            groups += [(before + rows, spectra) for rows, spectra in read_by_range(item)]
    return groups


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
        "marks": list(ensemble.marks),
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


def why_uncalibrated(ensemble: Ensemble, comparisons: int) -> str:
    if ensemble.validation is None:
        return NOT_VALIDATED
    if comparisons:
        return TOO_FEW_SPECIMENS
    return TOO_FEW_FAMILIES if ensemble.validation.get("too_few_families") else TOO_FEW_ANSWERED


def assessment_columns(found: Assessment, spectra: Spectra) -> dict[str, Any]:
    """The columns of `predict`, but for those on the sample and the decision."""
    opinions, unmixed = found.opinions, found.unmixed
    measures = ("belief", "disbelief", "uncertainty", "projected_probability", "score")
    columns = {
        **{name: getattr(opinions, name) for name in ("alpha", "beta", *measures, "ks_distance")},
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
