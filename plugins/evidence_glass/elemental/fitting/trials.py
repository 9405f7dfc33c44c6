"""Mock cases made from the background, each scored by a fit that saw neither of its items."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Self

import attrs
import numpy as np

from evidence_core import Array, BoolArray, FloatArray, IntArray
from evidence_core.validation import KnownScores
from evidence_glass.elemental.items import Items
from evidence_glass.elemental.scores.distances import squared_distances
from evidence_glass.elemental.scores.methods import Scorer

FOLDS = 5
# How many times each item's fragments are divided between control and recovered.
DIVISIONS = 3
# Items are compared within sets of at most this many, so that the work grows in step with them.
SET_ITEMS = 150
BLOCK_SIDE = 1024
# The numbers of fragments a side that are tried. A case takes the largest that it reaches.
SIDES = (1, 2, 3, 5, 8)

# For each number of fragments that background items have: how many play control and recovered.
Design = tuple[tuple[int, tuple[int, int]], ...]


@attrs.frozen(eq=False)
class Trials:
    """A row a comparison, with its raw value and its closeness."""

    raw: FloatArray
    closeness: FloatArray
    items: IntArray  # (comparisons, 2)
    fold: IntArray

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*map(attrs.astuple, parts), strict=True)))

    @property
    def same_source(self) -> BoolArray:
        return np.equal(self.items[:, 0], self.items[:, 1])

    def known(self) -> list[KnownScores]:
        """The raw values and the closenesses. Trying a pair again does not widen the bounds."""
        raw = KnownScores.of(self.raw, self.same_source, self.items)
        return [raw, attrs.evolve(raw, scores=self.closeness)]


def assign_folds(background: Items, repeat: int) -> IntArray:
    """Each item's fold, which its copies share. One with a single fragment always trains (-1)."""
    repeated = background.counts > 1
    sources, source = np.unique(background.sources[repeated], return_inverse=True)
    fold = np.full(len(background), -1)
    # Unlike a Generator's, RandomState's stream is the same in every version of numpy,
    # so a reported LR can be recomputed years later.
    fold[repeated] = (np.random.RandomState(repeat).permutation(len(sources)) % FOLDS)[source]
    return fold


def divide(fragments: int, m: int, n: int) -> tuple[int, int]:
    """The nearest that an item comes to a case of m against n fragments, smaller side first."""
    fewer, more = sorted((m, n))
    if fewer + more <= fragments:
        return fewer, more
    fewer = max(fragments * fewer // (fewer + more), 1)
    return fewer, fragments - fewer


def design_for(background: Items, m: float, n: float) -> Design:
    m, n = (max(side for side in SIDES if side <= max(count + 0.5, 1)) for count in (m, n))
    return tuple((r, divide(r, m, n)) for r in background.distinct_counts if r > 1)


def sizes_tried(background: Items, design: Design) -> IntArray:
    """How many of each item's fragments play the control and the recovered glass."""
    sizes = np.zeros((background.counts.max() + 1, 2), dtype=np.int64)
    for fragments, parts in design:
        sizes[fragments] = parts
    return sizes[background.counts]


def run_trials(
    background: Items, fold: IntArray, scorers: Sequence[Scorer], design: Design
) -> Trials:
    """Compare held-out items with themselves and each other. `scorers[i]` never saw fold i."""
    sizes, parts = sizes_tried(background, design), []
    for number, members in _sets(fold):
        # Copies of an item get the same scores, which are worked out once.
        _, firsts, copy = np.unique(background.sources[members], True, True)
        (m, n), scorer = sizes[members[firsts]].T, scorers[number]
        own = np.eye(len(members), dtype=bool)
        for division in range(DIVISIONS):
            x, y = _divided_means(background, members[firsts], m, n, division)
            # Each pair is tried once, and two copies of one item are no pair.
            rows = np.nonzero(own if division else own | np.less.outer(copy, copy))
            i, j = copy[rows[0]], copy[rows[1]]
            squares = squared_distances(scorer.axes.project(x), scorer.axes.project(y))[i, j]
            closeness = scorer.closeness(squares, 1 / m[i] + 1 / n[j])
            raw = _raw_values(scorer, x, y, m, n)[i, j]
            parts.append(
                Trials(raw, closeness, members[np.stack(rows, 1)], np.full(len(i), number))
            )
    return Trials.joined(parts)


def blocks(m: Array, n: Array) -> Iterator[tuple[float, float, IntArray, IntArray]]:
    """Blocks of pairs that share their counts: the two counts, the rows and the columns."""
    for (one, rows), (other, columns) in product(_runs(m), _runs(n)):
        yield one, other, rows, columns


def _raw_values(
    scorer: Scorer, x: FloatArray, y: FloatArray, m: IntArray, n: IntArray
) -> FloatArray:
    """Every x against every y, where each mean has its own number of fragments."""
    if not (np.ptp(m) or np.ptp(n)):
        return scorer.all_pairs(x, y, m[0], n[0])
    raw = np.empty((len(x), len(y)))
    for one, other, rows, columns in blocks(m, n):
        raw[np.ix_(rows, columns)] = scorer.all_pairs(x[rows], y[columns], one, other)
    return raw


def _runs(counts: Array) -> Iterator[tuple[float, IntArray]]:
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
    background: Items, members: IntArray, m: IntArray, n: IntArray, division: int
) -> tuple[FloatArray, FloatArray]:
    """Means of two separate runs of each item's fragments, as far apart as they can lie.

    Neighbouring rows were often measured together, and would flatter the method if divided.
    """
    counts = background.counts[members]

    def mean_of_run(start: IntArray, length: IntArray) -> FloatArray:
        steps = np.arange(length.max())
        rows = background.starts[members, None] + (start[:, None] + steps) % counts[:, None]
        weights = (steps < length[:, None]) / length[:, None]
        return np.asarray(np.einsum("is,isv->iv", weights, background.values[rows]))

    second = (division + 1) * m + (counts - m - n) // 2
    return mean_of_run(division * m, m), mean_of_run(second, n)
