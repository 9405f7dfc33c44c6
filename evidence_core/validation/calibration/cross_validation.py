"""Cross-validation in which no source is on both sides of a split."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from evidence_core.arrays import BoolArray, FloatArray
from evidence_core.errors import InputError
from evidence_core.validation.calibration.calibrator import calibrator_of, checked_scores
from evidence_core.validation.labelled_scores import Classes, checked, checked_labels
from evidence_core.validation.metrics.roc import DEFAULT_MAX_FPR, threshold_of
from evidence_core.validation.sources import Sources, generator

DEFAULT_FOLDS = 5
MAX_FOLDS = 100


def splits_of(
    truth: BoolArray, sources: Sources, folds: int, seed: int
) -> Iterator[tuple[BoolArray, BoolArray]]:
    if not 2 <= folds <= MAX_FOLDS:
        raise InputError(f"the number of folds must be from 2 to {MAX_FOLDS}, not {folds}")
    fold = sources.dealt(folds, truth, generator(seed)).astype(np.int16)
    first, second = fold[sources.first], fold[sources.second]
    cell = np.minimum(first, second) * folds + np.maximum(first, second)
    for each in np.flatnonzero(np.bincount(cell)).tolist():
        one, other = divmod(each, folds)
        train = (first != one) & (first != other) & (second != one) & (second != other)
        for label, rows in ((1, truth), (0, ~truth)):
            if not (train & rows).any():
                raise InputError(
                    f"there are too few {'sources' if sources.named else 'rows'} to "
                    f"cross-validate: with one fold held out, no row with label {label} is left"
                )
        yield train, cell == each


def splits(
    labels: ArrayLike,
    sources: ArrayLike | None = None,
    *,
    folds: int = DEFAULT_FOLDS,
    seed: int = 0,
) -> Iterator[tuple[BoolArray, BoolArray]]:
    """Masks of the rows to train on and to test. Each row is tested exactly once.

    Sources are dealt into folds. A comparison of two sources is tested with both of their folds
    held out, so that k folds give up to k (k + 1) / 2 splits.
    """
    truth = checked_labels(labels)
    return splits_of(truth, Sources.of(sources, truth.size), folds, seed)


def held_out_lrs(
    scores: FloatArray, truth: BoolArray, sources: Sources, method: str, folds: int, seed: int
) -> FloatArray:
    log10_lrs = np.empty_like(scores)
    for train, test in splits_of(truth, sources, folds, seed):
        calibrator = calibrator_of(Classes.split(scores[train], truth[train]), method)
        log10_lrs[test] = calibrator.apply(scores[test])
    return log10_lrs


def cross_validated_lrs(
    scores: ArrayLike,
    labels: ArrayLike,
    sources: ArrayLike | None = None,
    *,
    method: str = "hull",
    folds: int = DEFAULT_FOLDS,
    seed: int = 0,
) -> FloatArray:
    """Each row's bounded log10 LR, from a calibrator that saw none of the row's sources."""
    values, truth = checked_scores(scores, labels)
    return held_out_lrs(values, truth, Sources.of(sources, truth.size), method, folds, seed)


def cross_validated_decisions(
    scores: ArrayLike,
    labels: ArrayLike,
    sources: ArrayLike | None = None,
    *,
    max_fpr: float = DEFAULT_MAX_FPR,
    folds: int = DEFAULT_FOLDS,
    seed: int = 0,
) -> BoolArray:
    """Each row's decision, by a Neyman-Pearson threshold that saw none of the row's sources."""
    values, truth = checked(scores, labels)
    decisions = np.empty_like(truth)
    for train, test in splits(truth, sources, folds=folds, seed=seed):
        threshold = threshold_of(Classes.split(values[train], truth[train]), max_fpr)
        decisions[test] = threshold.decide(values[test])
    return decisions
