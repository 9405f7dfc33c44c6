"""What trials of known origin say that a raw value is worth, and how well that works."""

from collections.abc import Sequence

import attrs
import numpy as np

from evidence_core import BoolArray, FloatArray
from evidence_core.validation import Calibrator, Validation, elub, fit_calibrator, validate_lrs
from evidence_glass.elemental.trials import FOLDS, Trials

# Fewer than a validation report takes, since every case waits for these.
RESAMPLES = 200


def calibrate(deals: Sequence[Trials]) -> Calibrator:
    """One hull through the trials of several deals into folds."""
    once = np.concatenate([trials.once for trials in deals])
    # A later deal brings back every item, and some of the pairs.
    first, second = np.concatenate([trials.items[trials.once] for trials in deals]).T
    _, earliest = np.unique(first * (second.max() + 1) + second, return_index=True)
    counted = np.zeros_like(once)
    counted[np.flatnonzero(once)[earliest]] = True
    scores = np.concatenate([trials.scores for trials in deals])
    return _bounded_hull(scores, np.concatenate([t.same_source for t in deals]), counted)


def held_out_log10_lrs(trials: Trials) -> FloatArray:
    """Each trial's LR, from a calibrator fitted to the other folds' trials."""
    log10_lrs, same = np.empty_like(trials.scores), trials.same_source
    for fold in range(FOLDS):
        others = trials.fold != fold
        calibrator = _bounded_hull(trials.scores[others], same[others], trials.once[others])
        log10_lrs[~others] = calibrator.apply(trials.scores[~others])
    return log10_lrs


def validate_trials(trials: Trials, calibrator: Calibrator) -> Validation:
    """The held-out LRs' measures, beside the calibration and bounds that a case gets."""
    measured = validate_lrs(
        held_out_log10_lrs(trials),
        trials.same_source,
        trials.items,
        resamples=RESAMPLES,
        scores=trials.scores,
    )
    design = attrs.evolve(measured.design, folds=FOLDS)
    return attrs.evolve(measured, calibrator=calibrator, elub=calibrator.bounds, design=design)


def _bounded_hull(scores: FloatArray, same: BoolArray, counted: BoolArray) -> Calibrator:
    calibrator = fit_calibrator(scores, same, "hull")
    # Trying the same items again steadies the curve, but is no reason for wider bounds.
    low, high = elub(calibrator.unbounded(scores[counted]), same[counted])
    bounds = max(low, calibrator.bounds[0]), min(high, calibrator.bounds[1])
    return attrs.evolve(calibrator, bounds=bounds)
