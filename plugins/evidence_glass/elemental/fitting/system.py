"""One method, fitted to a background and calibrated by cross-validation on it."""

import math
from functools import cached_property, partial, reduce
from typing import Any

import attrs
import numpy as np

from evidence_core import FloatArray, InputError
from evidence_core.validation import Summary, cllr, validate_lrs
from evidence_glass.elemental.fitting.calibration import (
    Calibration,
    held_out_log10_lrs,
    nearest_to_one,
)
from evidence_glass.elemental.fitting.trials import (
    FOLDS,
    Design,
    MockCases,
    Trials,
    design_for,
    sizes_tried,
)
from evidence_glass.elemental.items import Items
from evidence_glass.elemental.scores.methods import METHODS, Scorer, fit_scorer

MIN_ITEMS = 20
MIN_ITEMS_A_VARIABLE = 3
MAX_ITEMS = 10_000
# One split into folds tries a fifth of the pairs, and which fifth would sway a case's LR.
# So the items are split again, until this many have been tried.
ENOUGH_ITEMS_TRIED = 2_500
MOST_REPEATS = 4
# A resampled background is split once if it is large: that adds noise, and saves most of the time.
ITEMS_TRIED_IN_A_RESAMPLE = 400
# Fewer than a validation report takes, since every case waits for these.
RESAMPLES = 200


@attrs.frozen(eq=False)
class System:
    """A scorer, with a calibration and a validation for each design, made when first needed."""

    mock_cases: MockCases
    method: str
    scorer: Scorer
    curve: str = "hull"
    is_resample: bool = False
    calibrations: dict[Design, Calibration] = attrs.Factory(dict)
    validations: dict[Design, Summary] = attrs.Factory(dict)
    _scorers: dict[int, list[Scorer]] = attrs.Factory(dict)
    _scores: dict[tuple[Design, int], FloatArray] = attrs.Factory(dict)
    _curves: dict[tuple[Design, int], Calibration] = attrs.field(factory=dict, init=False)

    @property
    def background(self) -> Items:
        return self.mock_cases.background

    def trials(self, design: Design, repeats: int = 1) -> Trials:
        """Held-out items against themselves and each other, by fits that never saw them."""
        scores = np.hstack([self._scored(design, repeat) for repeat in range(repeats)])
        return Trials(self.mock_cases.comparisons(design, repeats), *scores)

    def design(self, m: float, n: float) -> Design:
        """Mock cases as like one of m against n fragments as the background allows."""
        return design_for(self.background, m, n)

    def calibration(self, design: Design) -> Calibration:
        if design not in self.calibrations:
            enough = ITEMS_TRIED_IN_A_RESAMPLE if self.is_resample else ENOUGH_ITEMS_TRIED
            repeated = int((self.background.counts > 1).sum())
            repeats = min(math.ceil(enough / repeated), MOST_REPEATS)
            self.calibrations[design] = self._calibrated(design, repeats)
            if self.is_resample:
                self.forget_trials()
        return self.calibrations[design]

    def validation(self, design: Design, seed: int = 0) -> Summary:
        """The held-out LRs' measures, beside the bounds that a case gets."""
        if design not in self.validations:
            trials, calibration = self.trials(design), self.calibration(design)
            closeness = partial(self.scorer.closeness, variance=calibration.variance)
            self.validations[design] = (
                validate_lrs(
                    held_out_log10_lrs(trials, closeness),
                    trials.same_source,
                    trials.comparisons.items,
                    resamples=RESAMPLES,
                    seed=seed,
                    calibrator=attrs.evolve(calibration.raw.calibrator, bounds=calibration.bounds),
                    folds=FOLDS,
                )
                .summary()
                .content
            )
        return self.validations[design]

    @property
    def halved(self) -> Design:
        """The design that halves every item's fragments. It depends on no case."""
        most = int(self.background.counts.max())
        return self.design(most, most)

    @cached_property
    def cllr(self) -> float:
        """Of one split's trials, with every item's fragments halved."""
        trials, calibration = self.trials(self.halved), self._calibrated(self.halved, 1)
        log10_lrs = calibration.log10_lrs(trials.closeness, trials.raw - trials.closeness)
        return cllr(np.minimum(*log10_lrs), trials.same_source)

    def weigh(
        self,
        raw: FloatArray,
        squares: FloatArray,
        counts: tuple[float, float],
        unlikeness: FloatArray,
        error_scale: FloatArray,
    ) -> tuple[FloatArray, dict[str, Any]]:
        """The log10 LRs of pairs with these raw values and squared distances, and their steps.

        As `unlikeness` goes from 0 to 1, the background ceases to be of a pair's kind. The pair is
        then also weighed as common glass whose errors are `error_scale` times the background's,
        and the weaker result stands.
        """
        calibration = self.calibration(self.design(*counts))
        variance = 1 / counts[0] + 1 / counts[1]
        # More fragments than the trials had can show a difference, but add no support.
        variances = {variance, max(variance, calibration.variance)}

        def closeness_of(squares: FloatArray) -> FloatArray:
            return reduce(np.minimum, [self.scorer.closeness(squares, v) for v in variances])

        closeness, rarity = closeness_of(squares), raw - self.scorer.closeness(squares, variance)
        of_score, of_closeness = calibration.log10_lrs(closeness, rarity)
        log10_lr = np.minimum(of_score, of_closeness)
        if (rows := unlikeness > 0).any():
            excess = unlikeness[rows] * np.maximum(rarity[rows] - calibration.common_rarity, 0)
            rescaled = closeness_of(squares[rows] / error_scale[rows] ** 2)
            as_common = np.minimum(*calibration.log10_lrs(rescaled, rarity[rows] - excess))
            log10_lr[rows] = nearest_to_one(log10_lr[rows], as_common)
        low, high = calibration.bounds
        # Pairs of items say nothing of another kind of glass, and k items can show 1 in k.
        highest = high - unlikeness * max(high - math.log10(len(self.background)), 0)
        return np.minimum(log10_lr, highest), {
            "log10_score": closeness + rarity,
            "log10_closeness": closeness,
            "log10_lr_of_score": of_score,
            "log10_lr_of_closeness": of_closeness,
            "log10_lower_bound": low,
            "log10_upper_bound": highest,
        }

    def forget_trials(self) -> None:
        """Free the trials' memory, once their design is calibrated and validated."""
        self._scores.clear()
        self.mock_cases.forget()

    def with_curve(self, curve: str) -> "System":
        """The same trials under another curve for the score."""
        return attrs.evolve(self, curve=curve, calibrations={}, validations={})

    def _scored(self, design: Design, repeat: int) -> FloatArray:
        if repeat not in self._scorers:
            self._scorers[repeat] = list(
                map(self.scorer.refitted, self.mock_cases.training(repeat))
            )
        if (scores := self._scores.get((design, repeat))) is None:
            scorers, sets = self._scorers[repeat], self.mock_cases.split(design, repeat)
            scores = self._scores[design, repeat] = np.hstack(
                [each.scored(scorers[each.fold]) for each in sets]
            )
        return scores

    def _calibrated(self, design: Design, repeats: int) -> Calibration:
        if (design, repeats) not in self._curves:
            sizes = sizes_tried(self.background, design)[self.background.counts > 1]
            trials = self.trials(design, repeats)
            variance = float(np.median((1 / sizes).sum(axis=1)))
            closeness = partial(self.scorer.closeness, variance=variance)
            self._curves[design, repeats] = Calibration.of(trials, variance, closeness, self.curve)
        return self._curves[design, repeats]


def fit_system(
    mock_cases: MockCases,
    method: str | None = None,
    bandwidth: float | None = None,
    is_resample: bool = False,
) -> tuple[System, dict[str, float]]:
    """The named method, or else the one with the lowest Cllr, and the Cllr of each one tried."""
    systems = [
        System(
            mock_cases,
            name,
            fit_scorer(mock_cases.levels, name, bandwidth),
            is_resample=is_resample,
        )
        for name in (METHODS if method is None else [method])
    ]
    if method is not None:
        return systems[0], {}
    return min(systems, key=lambda each: each.cllr), {each.method: each.cllr for each in systems}


def require_enough(background: Items) -> None:
    if len(background) > MAX_ITEMS:
        raise InputError(f"{len(background):,} items are more than the limit of {MAX_ITEMS:,}")
    variables = len(background.variables)
    needed = max(MIN_ITEMS, MIN_ITEMS_A_VARIABLE * variables)
    repeated = int((background.counts > 1).sum())
    if repeated < needed:
        raise InputError(
            f"a background for {variables} variable(s) needs at least {needed} items with two "
            f"or more replicates each, and this one has {repeated}; readings of one fragment "
            "are one replicate"
        )
