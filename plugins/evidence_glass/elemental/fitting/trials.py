"""Mock cases made from the background, each scored by a fit that saw neither of its items."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import attrs
import numpy as np

from evidence_core import BoolArray, FloatArray, IntArray
from evidence_core.validation import KnownScores
from evidence_glass.elemental.items import Items
from evidence_glass.elemental.scores.methods import Scorer

FOLDS = 5
# How many times each item's replicates are divided between control and recovered.
DIVISIONS = 3
# Items are compared within sets of at most this many, so that the work grows in step with them.
SET_ITEMS = 150
BLOCK_SIDE = 1024

# For each number of replicates that background items have: how many play control and recovered.
Design = tuple[tuple[int, tuple[int, int]], ...]


@attrs.frozen(eq=False)
class Trials:
    """A row a comparison."""

    scores: FloatArray
    items: IntArray  # (comparisons, 2)
    fold: IntArray

    @property
    def same_source(self) -> BoolArray:
        return np.equal(self.items[:, 0], self.items[:, 1])

    def held_out_log10_lrs(self) -> FloatArray:
        """Each trial's LR, from a calibrator fitted to the other folds' trials."""
        return known_scores([self]).held_out_lrs(folds=self.fold)


def known_scores(repeats: Sequence[Trials]) -> KnownScores:
    """The trials of several splits into folds. Trying a pair again does not widen the bounds."""
    scores = np.concatenate([trials.scores for trials in repeats])
    items = np.concatenate([trials.items for trials in repeats])
    return KnownScores.of(scores, items[:, 0] == items[:, 1], items)


def assign_folds(background: Items, repeat: int) -> IntArray:
    """Each item's fold. An item with one replicate cannot be tried, and always trains (-1)."""
    repeated = np.flatnonzero(background.counts > 1)
    fold = np.full(len(background), -1)
    # Unlike a Generator's, RandomState's stream is the same in every version of numpy,
    # so a reported LR can be recomputed years later.
    fold[repeated] = np.random.RandomState(repeat).permutation(len(repeated)) % FOLDS
    return fold


def divide(replicates: int, m: int, n: int) -> tuple[int, int]:
    """The nearest that an item comes to a case of m against n replicates, smaller side first."""
    fewer, more = sorted((m, n))
    if fewer + more <= replicates:
        return fewer, more
    fewer = max(replicates * fewer // (fewer + more), 1)
    return fewer, replicates - fewer


def design_for(background: Items, m: int, n: int) -> Design:
    return tuple((r, divide(r, m, n)) for r in sorted(set(background.counts.tolist())) if r > 1)


def run_trials(
    background: Items, fold: IntArray, scorers: Sequence[Scorer], design: Design
) -> Trials:
    """Compare held-out items with themselves and each other. `scorers[i]` never saw fold i."""
    sizes = np.array([dict(design).get(r, (0, 0)) for r in background.counts.tolist()])
    scores, items, folds = [], [], []
    for number, members in _sets(fold):
        first, second = np.repeat(members, len(members)), np.tile(members, len(members))
        for division in range(DIVISIONS):
            x, y = _divided_means(background, members, sizes[members], division)
            matrix = score_all_pairs(scorers[number], x, y, sizes[members, 0], sizes[members, 1])
            scores.append(matrix.ravel())
            items.append(np.column_stack([first, second]))
            folds.append(np.full(matrix.size, number))
    return Trials(*map(np.concatenate, (scores, items, folds)))


def blocks(m: IntArray, n: IntArray) -> Iterator[tuple[int, int, IntArray, IntArray]]:
    """Blocks of pairs that share their counts: the two counts, the rows and the columns."""
    for (one, rows), (other, columns) in product(_runs(m), _runs(n)):
        yield one, other, rows, columns


def score_all_pairs(
    scorer: Scorer, x: FloatArray, y: FloatArray, m: IntArray, n: IntArray
) -> FloatArray:
    """Every x against every y, where each mean has its own number of replicates."""
    scores = np.empty((len(x), len(y)))
    for one, other, rows, columns in blocks(m, n):
        scores[np.ix_(rows, columns)] = scorer.all_pairs(x[rows], y[columns], one, other)
    return scores


def _runs(counts: IntArray) -> Iterator[tuple[int, IntArray]]:
    for count in sorted(set(counts.tolist())):
        places = np.flatnonzero(counts == count)
        for start in range(0, len(places), BLOCK_SIDE):
            yield count, places[start : start + BLOCK_SIDE]


def _sets(fold: IntArray) -> Iterator[tuple[int, IntArray]]:
    for number in range(FOLDS):
        members = np.flatnonzero(fold == number)
        sets = math.ceil(len(members) / SET_ITEMS)
        for first in range(sets):
            yield number, members[first::sets]


def _divided_means(
    background: Items, members: IntArray, sizes: IntArray, division: int
) -> tuple[FloatArray, FloatArray]:
    """Means of two separate runs of each item's replicates, as far apart as they can lie.

    Neighbouring rows often come from one fragment, and would flatter the method if divided.
    """
    counts = background.counts[members]
    m, n = sizes.T

    def mean_of_run(start: IntArray, length: IntArray) -> FloatArray:
        steps = np.arange(length.max())
        rows = background.starts[members, None] + (start[:, None] + steps) % counts[:, None]
        weights = (steps < length[:, None]) / length[:, None]
        return np.asarray(np.einsum("is,isv->iv", weights, background.values[rows]))

    return mean_of_run(division * m, m), mean_of_run((division + 1) * m + (counts - m - n) // 2, n)
