"""Mock cases made from the background, each scored by a fit that saw neither of its items."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import combinations_with_replacement, product

import attrs
import numpy as np

from evidence_core import Array, BoolArray, FloatArray, IntArray
from evidence_core.validation import KnownScores
from evidence_glass.elemental.items import Items
from evidence_glass.elemental.scores.covariance import Levels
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
class HeldOut:
    """A set of one fold's items, with their fragments divided between control and recovered.

    `x` and `y` are means of `m` and `n` fragments, by division and source. The first division
    gives the `pairs`, as cells of a matrix of sources. In the others, each item is compared only
    with itself, and `own` is its source.
    """

    fold: int
    x: FloatArray
    y: FloatArray
    m: IntArray
    n: IntArray
    pairs: IntArray
    own: IntArray
    items: IntArray  # (comparisons, 2)

    @classmethod
    def of(cls, background: Items, fold: int, members: IntArray, sizes: IntArray) -> "HeldOut":
        # Copies of an item get the same scores, which are worked out once.
        _, firsts, own = np.unique(background.sources[members], True, True)
        m, n = sizes[members[firsts]].T
        # Each pair is tried once, and two copies of one item are no pair.
        i, j = np.nonzero(np.eye(len(members), dtype=bool) | np.less.outer(own, own))
        items = [np.concatenate([members[k], *[members] * (DIVISIONS - 1)]) for k in (i, j)]
        x, y = _divided_means(background, members[firsts], m, n)
        return cls(fold, x, y, m, n, own[i] * len(m) + own[j], own, np.array(items).T)

    def scored(self, scorer: Scorer) -> tuple[FloatArray, FloatArray]:
        """Each comparison's raw value and closeness."""
        sources = len(self.m)
        raw, later = np.empty((sources, sources)), np.empty((DIVISIONS - 1, sources))
        for m, n, rows, columns in blocks(self.m, self.n):
            x, y = self.x[0, rows], self.y[0, columns]
            raw[rows[:, None], columns] = scorer.all_pairs(x, y, m, n)
            if (both := np.intersect1d(rows, columns, assume_unique=True)).size:
                densities = scorer.densities(self.x[1:, both], self.y[1:, both], m, n)
                later[:, both] = scorer.combined(**densities)
        x, y = scorer.axes.project(self.x), scorer.axes.project(self.y)
        variance = 1 / self.m[:, None] + 1 / self.n
        closeness = scorer.closeness(squared_distances(x[0], y[0]), variance)
        later_squares = np.square(x[1:] - y[1:]).sum(axis=2)
        later_closeness = scorer.closeness(later_squares, variance.diagonal())
        return (
            np.append(raw.take(self.pairs), later[:, self.own]),
            np.append(closeness.take(self.pairs), later_closeness[:, self.own]),
        )


@attrs.frozen(eq=False)
class Comparisons:
    """The mock cases of one design, from one or more splits of the items into folds."""

    sets: Sequence[HeldOut]

    @cached_property
    def items(self) -> IntArray:
        return np.concatenate([each.items for each in self.sets])

    @cached_property
    def fold(self) -> IntArray:
        return np.concatenate([np.full(len(each.items), each.fold) for each in self.sets])

    @cached_property
    def known(self) -> KnownScores:
        """Without their scores. Trying a pair again does not widen the bounds."""
        same_source = self.items[:, 0] == self.items[:, 1]
        return KnownScores.of(np.zeros(len(same_source)), same_source, self.items)


@attrs.frozen(eq=False)
class Trials:
    """Each comparison's raw value and closeness, by one method."""

    comparisons: Comparisons
    raw: FloatArray
    closeness: FloatArray

    @property
    def same_source(self) -> BoolArray:
        return self.comparisons.known.labels

    def known(self) -> list[KnownScores]:
        return [self.comparisons.known.rescored(each) for each in (self.raw, self.closeness)]


class MockCases:
    """A background's folds and mock cases, made when first needed. All the methods share them."""

    def __init__(self, background: Items) -> None:
        self.background = background
        self.training = cache(self._training)
        self.split = cache(self._split)
        self.comparisons = cache(self._comparisons)

    def __reduce__(self) -> tuple[type, tuple[Items]]:
        """Another process makes its own."""
        return MockCases, (self.background,)

    @cached_property
    def levels(self) -> Levels:
        return Levels.of(self.background)

    def forget(self) -> None:
        for kept in (self.training, self.split, self.comparisons):
            kept.cache_clear()

    def _training(self, repeat: int) -> list[Levels]:
        """For each fold of this split, the items outside it."""
        fold = assign_folds(self.background, repeat)
        return [Levels.of(self.background.take(fold != number)) for number in range(FOLDS)]

    def _split(self, design: Design, repeat: int) -> list[HeldOut]:
        items, sizes = self.background, sizes_tried(self.background, design)
        return [HeldOut.of(items, *each, sizes) for each in _sets(assign_folds(items, repeat))]

    def _comparisons(self, design: Design, repeats: int) -> Comparisons:
        return Comparisons([each for r in range(repeats) for each in self.split(design, r)])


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


def all_designs(background: Items) -> list[Design]:
    """Those that cases of any numbers of fragments can have."""
    sides = combinations_with_replacement(SIDES, 2)
    return list(dict.fromkeys(design_for(background, m, n) for m, n in sides))


def sizes_tried(background: Items, design: Design) -> IntArray:
    """How many of each item's fragments play the control and the recovered glass."""
    sizes = np.zeros((background.counts.max() + 1, 2), dtype=np.int64)
    for fragments, parts in design:
        sizes[fragments] = parts
    return sizes[background.counts]


def blocks(m: Array, n: Array) -> Iterator[tuple[float, float, IntArray, IntArray]]:
    """Blocks of pairs that share their counts: the two counts, the rows and the columns."""
    for (one, rows), (other, columns) in product(_runs(m), _runs(n)):
        yield one, other, rows, columns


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
    background: Items, members: IntArray, m: IntArray, n: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Means of two separate runs of each item's fragments, as far apart as they can lie.

    Neighbouring rows were often measured together, and would flatter the method if divided.
    """
    counts, division = background.counts[members], np.arange(DIVISIONS)[:, None]

    def mean_of_run(start: IntArray, length: IntArray) -> FloatArray:
        steps = np.arange(length.max())
        rows = background.starts[members, None] + (start[..., None] + steps) % counts[:, None]
        weights = (steps < length[:, None]) / length[:, None]
        return np.asarray(np.einsum("is,disv->div", weights, background.values.take(rows, axis=0)))

    second = (division + 1) * m + (counts - m - n) // 2
    return mean_of_run(division * m, m), mean_of_run(second, n)
