"""An ensemble's answer on each sample: the opinion always, and the LR unless it is withheld."""

from collections.abc import Mapping
from functools import cached_property

import attrs
import numpy as np

from evidence_core import Array, BoolArray, FloatArray, InputError
from evidence_fire_debris.ensemble.calibration import Calibration, lr_score, supports_liquid
from evidence_fire_debris.ensemble.calibration_set import COMPARISONS
from evidence_fire_debris.ensemble.controls import (
    LIKE_THE_BLANK,
    NO_CONTROLS,
    OWN_COMPARISON,
    Controls,
    unmixed_controls,
)
from evidence_fire_debris.ensemble.opinions import Opinions
from evidence_fire_debris.ensemble.trained import Ensemble
from evidence_fire_debris.spectra.tables import Spectra
from evidence_fire_debris.spectra.unmixing import Unmixed

NO_SIGNAL = "The spectrum has no signal at any ion that the ensemble uses."
OUTLIER = (
    "The spectrum is an outlier: it is unlike every training spectrum, so the ensemble's "
    "validation does not apply to it."
)
LOST_IONS = (
    "The spectrum lacks faint ions that the ensemble's known debris has, so the validation does "
    "not apply to it, and a liquid could be missed. Such ions are lost when a sample is weak "
    "beside the instrument's threshold, or when intensities are rounded. Run the sample again, "
    "more concentrated or with a lower threshold, or give the unrounded spectrum."
)
COMPARISON_LOST_IONS = (
    "A comparison sample lacks faint ions that the ensemble's known debris has, so the burnt "
    "material's own ions could be taken for a liquid. Run it again, more concentrated or with a "
    "lower threshold, or give its unrounded spectrum."
)
NOT_VALIDATED = "The ensemble was trained with no validation set, so its score is not calibrated."
TOO_FEW_ANSWERED = "Too few of the ensemble's validation samples were eligible to calibrate it."
TOO_FEW_FAMILIES = (
    "The ensemble's data hold fewer than three families of substrate, too few to show how it fares "
    "on an unfamiliar one. Give a comparison sample of the burnt material, or train it again with "
    "more families."
)
TOO_FEW_SPECIMENS = (
    "The ensemble's data hold too few specimens of each family of substrate to validate the use "
    "of comparison samples. Train it again with several liquid-free burns of each family."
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
    "The sample scores in a gap between the validation samples without a liquid and those with "
    "one, so none of them is like it."
)
# The share of the components' ions that unmixing needs.
LEAST_IONS = 0.8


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
        return self.calibration.log10_lrs(self.score)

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
        first = np.select(list(self.reasons.values()), range(len(self.reasons)), -1)
        return np.take(np.array([*self.reasons, ""], object), first)

    @property
    def opinion_set_aside(self) -> BoolArray:
        """Where a report must not offer the opinion as a result, as it could be taken for one.

        It stands beside an LR that it is part of, or alone where the ensemble has no validation.
        """
        if self.comparisons or NOT_VALIDATED not in self.refused:
            return np.isnan(self.log10_lr) | bool(self.comparisons)
        basic = list(self.refused.values())[: list(self.refused).index(NOT_VALIDATED)]
        return np.asarray(np.any([*basic, self.one_sided[LIKE_THE_BLANK][0]], axis=0))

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
    recorded: Assessment | None = None,
    jobs: int | None = None,
) -> Assessment:
    """Opinions and LRs. A missing ion is refused; nothing is raised for any one row.

    With comparison samples the LR rests on unmixing alone, so the members' doubts withhold none.
    Spectra that were calculated from one `recorded` case have lost ions only if it has, and are
    their own comparison if it is.
    """
    comparisons = calibrated_comparisons(ensemble, controls)
    calibration = ensemble.calibrations.get(comparisons)
    opinions, outlier_score = ensemble.opinions(spectra, jobs), ensemble.outliers.scores(spectra)
    limit = ensemble.settings.max_uncertainty
    eligible, every = opinions.uncertainty <= limit, np.ones(len(spectra), bool)
    refused = {NO_SIGNAL: spectra.at(ensemble.ions).max(axis=1) == 0, **controls.too_weak(spectra)}
    if comparisons:
        was_own = recorded.refused[OWN_COMPARISON] if recorded else False
        refused[OWN_COMPARISON] = controls.among_comparisons(spectra) | was_own
    one_sided = {}
    unmixed = None
    if calibration and calibration.score != "opinion":
        unmixed, suspect = _unmixed(ensemble, spectra, controls.comparisons)
        refused[TOO_FEW_IONS] = every & (unmixed is None)
        one_sided[SUSPECT_COMPARISON] = (every & suspect, -1)
        known = ensemble.known and ensemble.known.known(calibration.score, comparisons)
        if unmixed and known:
            scores = lr_score(calibration.score, opinions.score, unmixed.score)
            one_sided[BETWEEN_CLASSES] = (known.known.in_gap(calibration.calibrator, scores), -1)
    one_sided[LIKE_THE_BLANK] = (controls.carried_over(spectra, ensemble.components, unmixed), 1)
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
    # The limit lets 99% of the validation samples pass, so the calibration need not count it.
    lost_ions, checked = ensemble.outliers.lost_ions, every & (not allow_outliers)
    refused[LOST_IONS] = checked & (recorded.refused[LOST_IONS] if recorded else lost_ions(spectra))
    if (compared := controls.comparisons) is not None:
        lost = recorded.one_sided[COMPARISON_LOST_IONS][0] if recorded else lost_ions(compared)
        one_sided[COMPARISON_LOST_IONS] = (checked & lost.any(), 1)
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
    return max(number for number in COMPARISONS if number <= controls.distinct_comparisons)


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
    suspect = look_like_a_liquid(ensemble, comparisons, spectra)
    return components.unmix(spectra.at(ions), comparisons.at(ions)), suspect


def look_like_a_liquid(ensemble: Ensemble, controls: Spectra | None, spectra: Spectra) -> bool:
    """Whether any of these controls of `spectra` scores above nearly all liquid-free debris."""
    if controls is None or ensemble.known is None:
        return False
    ions = ensemble.components.shared_ions(spectra, controls)
    own = unmixed_controls(controls, ensemble.components, ions).score.max()
    return bool(own > ensemble.known.highest_without_liquid())


def why_uncalibrated(ensemble: Ensemble, comparisons: int) -> str:
    if ensemble.validation is None:
        return NOT_VALIDATED
    if comparisons:
        return TOO_FEW_SPECIMENS
    return TOO_FEW_FAMILIES if ensemble.validation.get("too_few_families") else TOO_FEW_ANSWERED
