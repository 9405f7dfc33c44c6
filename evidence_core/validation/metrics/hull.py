"""The ROC convex hull, whose slopes are the pool-adjacent-violators (PAV) likelihood ratios."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from attrs import frozen
from numpy.typing import ArrayLike

from evidence_core.arrays import FloatArray, IntArray
from evidence_core.validation.labelled_scores import MAX_ROWS, Classes, Tally
from evidence_core.validation.stored import finite_numbers, reading, require


def log10_slopes(positives: IntArray | FloatArray, negatives: IntArray | FloatArray) -> FloatArray:
    """Each segment's share of the positives over its share of the negatives."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log10(positives * negatives.sum() / (negatives * positives.sum())))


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

    @property
    def log10_lr(self) -> FloatArray:
        """The slopes, unbounded: infinite for a segment that holds one class only."""
        return log10_slopes(self.positives, self.negatives)

    def segment(self, scores: ArrayLike) -> IntArray:
        """The segment that covers each score: the first to end at or below it, or else the last."""
        return np.asarray(np.searchsorted(-self.score[:-1], -np.asarray(scores, dtype=np.float64)))

    def apply(self, scores: FloatArray) -> FloatArray:
        return np.where(np.isnan(scores), np.nan, self.log10_lr[self.segment(scores)])

    def rows(self) -> list[dict[str, Any]]:
        """A row a vertex, from (0, 0), with the slope of the segment that ends there."""
        origin = {"fpr": 0.0, "tpr": 0.0, "score": None, "lr": None, "reason": "the origin"}
        vertices = np.column_stack([self.fpr, self.tpr, self.score, 10**self.log10_lr])
        return [origin, *(_vertex_row(*vertex) for vertex in vertices.tolist())]

    def to_json(self) -> dict[str, Any]:
        return {
            "score": self.score.tolist(),
            "positives": self.positives.tolist(),
            "negatives": self.negatives.tolist(),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        with reading("hull"):
            score = finite_numbers(data["score"])
            positives, negatives = _counts(data["positives"]), _counts(data["negatives"])
            require(score.size == positives.size == negatives.size, "its lists differ in length")
            require((score[1:] < score[:-1]).all(), "its scores do not fall")
            require(_turns(positives[::-1], negatives[::-1]).all(), "its slopes do not fall")
            return cls(score, positives, negatives)


def _vertex_row(fpr: float, tpr: float, score: float, lr: float) -> dict[str, Any]:
    row: dict[str, Any] = {"fpr": fpr, "tpr": tpr, "score": score, "lr": lr}
    infinite = [key for key, value in row.items() if math.isinf(value)]
    if infinite:
        row |= dict.fromkeys(infinite) | {"reason": f"infinite {' and '.join(infinite)}"}
    return row


def _counts(values: Any) -> IntArray:
    counts = finite_numbers(values)
    require(((counts >= 0) & (counts <= MAX_ROWS) & (counts % 1 == 0)).all(), "expected counts")
    require(counts.any(), "it lacks one class")
    return counts.astype(np.int64)


def _turns(positives: IntArray, negatives: IntArray) -> Any:
    """Whether each slope is steeper than the one before it, compared without rounding."""
    return positives[1:] * negatives[:-1] > positives[:-1] * negatives[1:]


def pool_adjacent_violators(
    positives: IntArray, negatives: IntArray
) -> tuple[IntArray, IntArray, IntArray]:
    """Pool ascending bins until their slopes rise. Gives each pool's first bin and its counts."""
    from scipy.optimize import isotonic_regression

    totals = positives + negatives
    occupied = np.flatnonzero(totals > 0)
    weights = totals[occupied].astype(np.float64)
    starts = occupied[
        isotonic_regression(positives[occupied] / weights, weights=weights).blocks[:-1]
    ]
    # Rounding can leave two pools with one slope.
    turns = _turns(np.add.reduceat(positives, starts), np.add.reduceat(negatives, starts))
    starts = starts[np.append(True, turns)]
    return starts, np.add.reduceat(positives, starts), np.add.reduceat(negatives, starts)


def hull_of(tally: Tally) -> Hull:
    starts, positives, negatives = pool_adjacent_violators(tally.positives, tally.negatives)
    # A bin of negatives alone joins the pool below it, so later pools start at an edge.
    score = np.append(tally.lowest_score, tally.edges[starts[1:] // 2])
    return Hull(score[::-1], positives[::-1], negatives[::-1])


def convex_hull(scores: ArrayLike, labels: ArrayLike) -> Hull:
    """The upper convex hull of the ROC curve. Tied scores always share a segment."""
    return hull_of(Classes.of(scores, labels).tally())
