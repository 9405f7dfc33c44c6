"""From a background to reported LRs: a method, calibrated and bounded by cross-validation."""

import math
from collections import defaultdict
from functools import cached_property

import numpy as np

from evidence_core import FloatArray, InputError, IntArray, Outcome
from evidence_core.validation import Calibrator, Validation, cllr, validate_lrs
from evidence_glass.elemental.fitting.trials import (
    FOLDS,
    Design,
    Trials,
    assign_folds,
    design_for,
    known_scores,
    run_trials,
)
from evidence_glass.elemental.items import Items
from evidence_glass.elemental.scores.methods import METHODS, Scorer, check_method, fit_scorer

MIN_ITEMS = 20
MIN_ITEMS_A_VARIABLE = 3
MAX_ITEMS = 10_000
# One split into folds tries a fifth of the pairs, and which fifth would sway a case's LR.
# So the items are split again, until this many have been tried.
ENOUGH_ITEMS_TRIED = 2_500
MOST_REPEATS = 4
# Fewer than a validation report takes, since every case waits for these.
RESAMPLES = 200


class System:
    """One method fitted to a background, with a calibration for each number of replicates."""

    def __init__(self, background: Items, method: str, bandwidth: float | None = None) -> None:
        self.background = background
        self.method = method
        self.scorer = fit_scorer(background, method, bandwidth)
        self._bandwidth = bandwidth
        self._folds: dict[int, tuple[IntArray, list[Scorer]]] = {}
        self._calibrators: dict[Design, Calibrator] = {}

    def trials(self, m: int, n: int, repeat: int = 0) -> Trials:
        """Mock cases as like one of m against n replicates as the background allows."""
        if repeat not in self._folds:
            folds = assign_folds(self.background, repeat)
            training = (self.background.select(folds != fold) for fold in range(FOLDS))
            scorers = [fit_scorer(items, self.method, self._bandwidth) for items in training]
            self._folds[repeat] = folds, scorers
        return run_trials(self.background, *self._folds[repeat], design_for(self.background, m, n))

    def calibrator(self, m: int, n: int) -> Calibrator:
        design = design_for(self.background, m, n)
        if design not in self._calibrators:
            repeated = int((self.background.counts > 1).sum())
            repeats = min(math.ceil(ENOUGH_ITEMS_TRIED / repeated), MOST_REPEATS)
            known = known_scores([self.trials(m, n, repeat) for repeat in range(repeats)])
            self._calibrators[design] = known.calibrator()
        return self._calibrators[design]

    def validation(self, m: int, n: int) -> Validation:
        """The held-out LRs' measures, beside the calibration and bounds that a case gets."""
        trials = self.trials(m, n)
        return validate_lrs(
            trials.held_out_log10_lrs(),
            trials.same_source,
            trials.items,
            resamples=RESAMPLES,
            scores=trials.scores,
            calibrator=self.calibrator(m, n),
            folds=FOLDS,
        )

    def compare(self, x: FloatArray, y: FloatArray, m: FloatArray, n: FloatArray) -> Outcome:
        """Row against row: the log10 LRs, with their raw values, densities and bounds."""
        raw, log10_lr = np.empty(len(x)), np.empty(len(x))
        terms: defaultdict[str, FloatArray] = defaultdict(lambda: np.empty(len(x)))
        order = np.lexsort((m, n))
        changes = np.flatnonzero((np.diff(m[order]) != 0) | (np.diff(n[order]) != 0)) + 1
        for rows in filter(len, np.split(order, changes)):
            counts = int(m[rows[0]]), int(n[rows[0]])
            calibrator = self.calibrator(*counts)
            densities = self.scorer.densities(x[rows], y[rows], *counts)
            raw[rows] = self.scorer.combined(**densities)
            log10_lr[rows] = calibrator.apply(raw[rows])
            for name, values in densities.items():
                terms[name][rows] = values
            terms["log10_lower_bound"][rows], terms["log10_upper_bound"][rows] = calibrator.bounds
        bounded = (log10_lr == terms["log10_lower_bound"]) | (
            log10_lr == terms["log10_upper_bound"]
        )
        return Outcome(log10_lr, raw_log10_lr=raw, bounded=bounded, terms=dict(terms))

    @cached_property
    def cllr(self) -> float:
        """Cross-validated, with every item's replicates halved. It does not depend on a case."""
        most = int(self.background.counts.max())
        trials = self.trials(most, most)
        return cllr(trials.held_out_log10_lrs(), trials.same_source)


def fit_system(
    background: Items, method: str | None = None, bandwidth: float | None = None
) -> tuple[System, dict[str, float]]:
    """The named method, or else the one with the lowest Cllr, and the Cllr of each one tried."""
    check_method(method, bandwidth)
    _require_enough(background)
    if method is not None:
        return System(background, method, bandwidth), {}
    systems = [System(background, name) for name in METHODS]
    return min(systems, key=lambda each: each.cllr), {each.method: each.cllr for each in systems}


def _require_enough(background: Items) -> None:
    if len(background) > MAX_ITEMS:
        raise InputError(f"{len(background):,} items are more than the limit of {MAX_ITEMS:,}")
    variables = len(background.variables)
    needed = max(MIN_ITEMS, MIN_ITEMS_A_VARIABLE * variables)
    repeated = int((background.counts > 1).sum())
    if repeated < needed:
        raise InputError(
            f"a background for {variables} variable(s) needs at least {needed} items with two "
            f"or more replicates each, and this one has {repeated}"
        )
