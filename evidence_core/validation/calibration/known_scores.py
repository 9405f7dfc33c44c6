"""Scores of known origin: the calibration that they give, and how it fares on held-out sources."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Self

import numpy as np
from attrs import evolve, frozen
from numpy.typing import ArrayLike

from evidence_core.arrays import Array, BoolArray, FloatArray, IntArray
from evidence_core.errors import InputError, unknown
from evidence_core.progress import Advance
from evidence_core.validation.calibration.bounds import Tests, bounds_of
from evidence_core.validation.calibration.calibrator import CURVES, Calibrator, is_gap
from evidence_core.validation.calibration.logistic import logistic_of
from evidence_core.validation.labelled_scores import (
    Classes,
    checked,
    checked_flags,
    checked_labels,
    checked_scores,
)
from evidence_core.validation.metrics.hull import Hull, hull_of
from evidence_core.validation.metrics.roc import DEFAULT_MAX_FPR, Threshold, threshold_of
from evidence_core.validation.sources import Sources, generator

DEFAULT_FOLDS = 5
MAX_FOLDS = 100

# Which rows to fit to: a mask, or how many copies of each row. None is every row once.
Copies = BoolArray | IntArray | None
# How many folds to deal the sources into, or each row's own fold.
Folds = int | IntArray


@frozen(eq=False)
class KnownScores:
    """A validation set. It is sorted once, so that each further fit to some of it is cheap.

    Only the rows that the system `answered` shape the curve, and the others count as an LR of 1.
    """

    scores: FloatArray
    labels: BoolArray
    sources: Sources
    answered: BoolArray
    _shared: "_Rows | None" = None

    @classmethod
    def of(
        cls,
        scores: ArrayLike,
        labels: ArrayLike,
        sources: ArrayLike | Sources | None = None,
        answered: ArrayLike | None = None,
    ) -> Self:
        values, truth = checked_scores(scores, labels)
        given = np.ones_like(truth) if answered is None else checked_flags(answered, "answer")
        return cls(values, truth, Sources.of(sources, truth.size), given)

    def rescored(self, scores: ArrayLike) -> Self:
        """Other scores for the same rows, whose sources need not be counted again."""
        values, _ = checked_scores(scores, self.labels)
        return evolve(self, scores=values, shared=self._rows)

    @cached_property
    def _rows(self) -> "_Rows":
        return self._shared or _Rows(self.labels, self.sources, self.answered)

    @cached_property
    def _ascending(self) -> list[IntArray]:
        """The answered rows of each class, from the lowest score."""
        return [rows[np.argsort(self.scores[rows])] for rows in self._rows.of_classes]

    @cached_property
    def _ordered(self) -> FloatArray:
        return np.sort(self.scores[self.answered])

    @cached_property
    def _sources_by_kind(self) -> list[IntArray]:
        kinds = self.sources.kinds(self.labels)
        return [np.flatnonzero(kinds == kind) for kind in (-1, 0, 1)]

    def _chosen(self, copies: Copies) -> list[IntArray]:
        chosen = [rows if copies is None else rows.repeat(copies[rows]) for rows in self._ascending]
        if not all(rows.size for rows in chosen):
            raise InputError("a calibration needs answered rows of both classes")
        return chosen

    def calibrator(self, method: str = "hull", copies: Copies = None) -> Calibrator:
        """A `hull` (PAV) or `logistic` curve, within the bounds that these sources support."""
        if method not in CURVES:
            raise unknown("calibration method", method, CURVES)
        rows = self._rows
        if copies is None and rows.even:
            # Then the weights need not follow the scores, and sorting alone is much faster.
            chosen = rows.of_classes
            ascending = [np.sort(self.scores[own]) for own in chosen]
        else:
            chosen = self._chosen(copies)
            ascending = [self.scores[own] for own in chosen]
        classes = Classes(*ascending)
        curve = hull_of(classes.tally()) if method == "hull" else logistic_of(classes)
        withheld = [r if copies is None else r.repeat(copies[r]) for r in rows.withheld]
        first, second = (a.size / (a.size + w.size) for a, w in zip(chosen, withheld, strict=True))
        unbounded = Calibrator(curve, (-np.inf, np.inf), (first, second))
        tests = (
            _tests(unbounded, scores, rows.weights[own], rows.weights[others].sum())
            for scores, own, others in zip(ascending, chosen, withheld, strict=True)
        )
        return Calibrator(curve, bounds_of(*tests), unbounded.answered)

    def threshold(self, max_fpr: float = DEFAULT_MAX_FPR, copies: Copies = None) -> Threshold:
        """The Neyman-Pearson threshold of the answered rows."""
        return threshold_of(Classes(*(self.scores[rows] for rows in self._chosen(copies))), max_fpr)

    def in_gap(self, calibrator: Calibrator, scores: FloatArray) -> BoolArray:
        """Where the curve changes side by a great step. A hull gives a gap to the lower side."""
        next_known = self._ordered[np.searchsorted(self._ordered[:-1], scores)]
        return is_gap(calibrator.unbounded(scores), calibrator.unbounded(next_known))

    def redrawn(self, rng: np.random.Generator) -> IntArray:
        """Each row's copies when the sources are drawn again, with replacement.

        Each kind of source keeps its number. A comparison of two sources occurs once for each
        pairing of their copies.
        """
        first, second = self.sources.first, self.sources.second
        drawn = np.concatenate([rng.choice(group, group.size) for group in self._sources_by_kind])
        copies = np.bincount(drawn, minlength=self.sources.count)
        return copies[first] * np.where(first == second, 1, copies[second])

    def held_out_lrs(
        self,
        method: str = "hull",
        folds: Folds = DEFAULT_FOLDS,
        seed: int = 0,
        advance: Advance | None = None,
    ) -> FloatArray:
        """Each row's bounded log10 LR, from a calibrator that saw none of the row's sources."""
        return self._held_out(
            lambda rows: self.calibrator(method, rows).apply, float, folds, seed, advance
        )

    def held_out_decisions(
        self, max_fpr: float = DEFAULT_MAX_FPR, folds: Folds = DEFAULT_FOLDS, seed: int = 0
    ) -> BoolArray:
        """Each row's decision, by a threshold that saw none of the row's sources."""
        return self._held_out(lambda rows: self.threshold(max_fpr, rows).decide, bool, folds, seed)

    def _held_out(
        self,
        fit: Callable[[BoolArray], Callable[[FloatArray], Array]],
        kind: type,
        folds: Folds,
        seed: int,
        advance: Advance | None = None,
    ) -> Array:
        answers: Array = np.zeros(self.scores.size, kind)
        tested = 0
        for train, test in splits(self.labels, self.sources, folds=folds, seed=seed):
            if advance:
                advance(tested, test.size)
                tested += int(np.count_nonzero(test))
            # Where one class alone was answered, the LR stays neutral and nothing is decided.
            if all(train[rows].any() for rows in self._ascending):
                test = test & self.answered
                answers[test] = fit(train)(self.scores[test])
        return answers


@frozen(eq=False)
class _Rows:
    """What a calibration needs to know of its rows, whatever their scores. Positives come first."""

    labels: BoolArray
    sources: Sources
    answered: BoolArray

    @cached_property
    def of_classes(self) -> list[IntArray]:
        return [np.flatnonzero(self.answered & each) for each in (self.labels, ~self.labels)]

    @cached_property
    def withheld(self) -> list[IntArray]:
        return [np.flatnonzero(~self.answered & each) for each in (self.labels, ~self.labels)]

    @cached_property
    def weights(self) -> FloatArray:
        return self.sources.weights(self.labels)

    @cached_property
    def even(self) -> bool:
        """Whether each class has answered rows, and they all weigh the same."""
        return all(rows.size and not np.ptp(self.weights[rows]) for rows in self.of_classes)


def _tests(curve: Calibrator, ascending: FloatArray, weights: FloatArray, withheld: float) -> Tests:
    """The curve rises, so the LRs are still sorted. A hull gives one for each of its segments."""
    if isinstance(curve.curve, Hull):
        firsts = curve.curve.firsts(ascending)
        ascending, weights = ascending[firsts], np.add.reduceat(weights, firsts)
    return Tests(curve.apply(ascending), weights, withheld)


def splits(
    labels: ArrayLike,
    sources: ArrayLike | Sources | None = None,
    *,
    folds: Folds = DEFAULT_FOLDS,
    seed: int = 0,
) -> Iterator[tuple[BoolArray, BoolArray]]:
    """Masks of the rows to train on and to test. Each row is tested exactly once.

    Sources are dealt into folds. A comparison of two sources is tested with both of their folds
    held out, so that k folds give up to k (k + 1) / 2 splits.
    """
    truth = checked_labels(labels)
    sources = Sources.of(sources, truth.size)
    first: Array
    second: Array
    if isinstance(folds, np.ndarray):
        first = second = np.unique(folds, return_inverse=True)[1]
    elif 2 <= folds <= MAX_FOLDS:
        fold = sources.dealt(folds, truth, generator(seed)).astype(np.int16)
        first, second = fold[sources.first], fold[sources.second]
    else:
        raise InputError(f"the number of folds must be from 2 to {MAX_FOLDS}, not {folds}")
    count = int(max(first.max(), second.max())) + 1
    cell = np.minimum(first, second) * count + np.maximum(first, second)
    for each in np.flatnonzero(np.bincount(cell)).tolist():
        one, other = divmod(each, count)
        train = (first != one) & (first != other) & (second != one) & (second != other)
        for label, rows in ((1, truth), (0, ~truth)):
            if not (train & rows).any():
                raise InputError(
                    f"there are too few {'sources' if sources.named else 'rows'} to "
                    f"cross-validate: with one fold held out, no row with label {label} is left"
                )
        yield train, cell == each


def fit_calibrator(
    scores: ArrayLike, labels: ArrayLike, method: str = "hull", *, sources: ArrayLike | None = None
) -> Calibrator:
    """Fit a `hull` (PAV) or `logistic` calibrator, with the bounds that these sources support."""
    return KnownScores.of(scores, labels, sources).calibrator(method)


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
    return KnownScores.of(scores, labels, sources).held_out_lrs(method, folds, seed)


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
    values, truth = checked(scores, labels)  # a threshold takes infinite scores too
    known = KnownScores(values, truth, Sources.of(sources, truth.size), np.ones_like(truth))
    return known.held_out_decisions(max_fpr, folds, seed)
