"""The ROC convex hull, whose slopes are the pool-adjacent-violators (PAV) likelihood ratios."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, NotRequired, Self, TypedDict

import msgspec
import numpy as np
from attrs import asdict, frozen
from numpy.typing import ArrayLike

from evidence_core.arrays import FloatArray, IntArray
from evidence_core.json_values import plain
from evidence_core.validation.labelled_scores import MAX_ROWS, Classes, Tally
from evidence_core.validation.stored import Finite, Share, parsed, require

# A vertex is a validation row's score. Worked out again at another scale or on another machine,
# that score may come out a rounding error lower, and must not fall a whole step.
ROUNDING = 1e-9
# Where vertices lie close, as on a small scale, the allowance is at most this share of their gap.
SHARE_OF_GAP = 1e-4

_FEW_BINS = 50

_Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_ROWS)]


class _StoredHull(TypedDict):
    score: list[Finite]
    positives: list[_Count]
    negatives: list[_Count]


class Vertex(TypedDict):
    """A point of the hull. `reason` says why its score or slope is null."""

    fpr: Share
    tpr: Share
    score: float | None
    lr: float | None
    reason: NotRequired[str]


@frozen(eq=False)
class Hull:
    """One entry a segment, highest scores first: its lowest score and its count of each class."""

    score: FloatArray
    positives: IntArray
    negatives: IntArray

    @property
    def fpr(self) -> FloatArray:
        return np.asarray(np.cumsum(self.negatives) / self.negatives.sum())

    @property
    def tpr(self) -> FloatArray:
        return np.asarray(np.cumsum(self.positives) / self.positives.sum())

    @cached_property
    def log10_lr(self) -> FloatArray:
        """The slopes, unbounded: infinite for a segment that holds one class only."""
        rise, run = self.positives * self.negatives.sum(), self.negatives * self.positives.sum()
        with np.errstate(divide="ignore"):
            return np.asarray(np.log10(rise / run))

    @cached_property
    def _lowered_ends(self) -> FloatArray:
        ends = self.score[:-1]
        gaps = ends - self.score[1:]
        room = SHARE_OF_GAP * np.minimum(gaps, np.append(np.inf, gaps[:-1]))
        allowance = np.minimum(ROUNDING * np.maximum(np.abs(ends), 1), room)
        return np.asarray(ends - np.where(np.isfinite(ends), allowance, 0))

    def segment(self, scores: ArrayLike) -> IntArray:
        """The segment that covers each score: the first to end at or below it, or else the last."""
        return np.asarray(np.searchsorted(-self._lowered_ends, -np.asarray(scores, np.float64)))

    def firsts(self, ascending: FloatArray) -> IntArray:
        """The place of the first of these scores in each segment that covers any."""
        places = np.unique(np.append(0, np.searchsorted(ascending, self._lowered_ends)))
        return places[places < len(ascending)]

    def apply(self, scores: FloatArray) -> FloatArray:
        return np.where(np.isnan(scores), np.nan, self.log10_lr[self.segment(scores)])

    def rows(self) -> list[Vertex]:
        """A row a vertex, from (0, 0), with the slope of the segment that ends there."""
        rows = [Vertex(fpr=0.0, tpr=0.0, score=None, lr=None, reason="the origin")]
        vertices = np.column_stack([self.fpr, self.tpr, self.score, 10**self.log10_lr])
        for fpr, tpr, score, lr in plain(vertices):
            rows.append(Vertex(fpr=fpr, tpr=tpr, score=score, lr=lr))
            if infinite := [key for key, value in rows[-1].items() if value is None]:
                rows[-1]["reason"] = f"infinite {' and '.join(infinite)}"
        return rows

    def to_json(self) -> dict[str, Any]:
        return {name: column.tolist() for name, column in asdict(self, recurse=False).items()}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        stored = parsed(data, _StoredHull, "hull")
        score = np.array(stored["score"], dtype=np.float64)
        positives, negatives = np.array(stored["positives"]), np.array(stored["negatives"])
        require(score.size == positives.size == negatives.size, "hull", "its lengths differ")
        require(positives.any() and negatives.any(), "hull", "it lacks one class")
        require((score[1:] < score[:-1]).all(), "hull", "its scores do not fall")
        require(_turns(positives[::-1], negatives[::-1]).all(), "hull", "its slopes do not fall")
        return cls(score, positives, negatives)


def _turns(positives: IntArray, negatives: IntArray) -> Any:
    """Whether each slope is steeper than the one before it, compared without rounding."""
    return positives[1:] * negatives[:-1] > positives[:-1] * negatives[1:]


def pool_adjacent_violators(
    positives: IntArray, negatives: IntArray
) -> tuple[IntArray, IntArray, IntArray]:
    """Pool ascending bins until their slopes rise. Gives each pool's first bin and its counts."""
    starts = np.flatnonzero(positives + negatives)
    bins = starts, positives[starts], negatives[starts]
    # Pooling every run of violators at once is fast, but may come to remove one bin at a time.
    while (size := bins[0].size) > _FEW_BINS:
        kept = np.flatnonzero(np.append(True, _turns(*bins[1:])))
        bins = bins[0][kept], np.add.reduceat(bins[1], kept), np.add.reduceat(bins[2], kept)
        if kept.size > 0.9 * size:
            break
    pools: list[tuple[int, int, int]] = []
    for start, rise, run in zip(*(column.tolist() for column in bins), strict=True):
        pool = start, rise, run
        while pools and pool[1] * pools[-1][2] <= pools[-1][1] * pool[2]:
            below = pools.pop()
            pool = below[0], below[1] + pool[1], below[2] + pool[2]
        pools.append(pool)
    starts, positives, negatives = np.array(pools, np.int64).reshape(-1, 3).T.copy()
    return starts, positives, negatives


def hull_of(tally: Tally) -> Hull:
    starts, positives, negatives = pool_adjacent_violators(tally.positives, tally.negatives)
    # A bin of negatives alone joins the pool below it, so later pools start at an edge.
    score = np.append(tally.lowest_score, tally.edges[starts[1:] // 2])
    return Hull(score[::-1], positives[::-1], negatives[::-1])


def convex_hull(scores: ArrayLike, labels: ArrayLike) -> Hull:
    """The upper convex hull of the ROC curve. Tied scores always share a segment."""
    return hull_of(Classes.of(scores, labels).tally())
