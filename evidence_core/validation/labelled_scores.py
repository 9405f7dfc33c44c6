"""Labelled scores: checked, split by class, and counted in bins."""

from typing import Self

import numpy as np
from attrs import frozen
from numpy.typing import ArrayLike

from evidence_core.arrays import BoolArray, FloatArray, IntArray
from evidence_core.errors import InputError

MAX_ROWS = 100_000_000
# The difference of two scores must not overflow.
MAX_SCORE = 1e300


def refuse_rows(bad: BoolArray, cause: str) -> None:
    """Raise for the first bad row, counted from 1."""
    if bad.any():
        raise InputError(f"row {int(bad.argmax()) + 1}: {cause}")


def _column(values: ArrayLike, name: str) -> FloatArray:
    try:
        column = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"each {name} must be a number: {error}") from error
    if column.ndim != 1:
        raise InputError(f"expected one {name} a row, but got an array of shape {column.shape}")
    if not 0 < column.size <= MAX_ROWS:
        raise InputError(f"validation takes 1 to {MAX_ROWS:,} rows, but there are {column.size:,}")
    refuse_rows(np.isnan(column), f"the {name} is blank or NaN")
    return column


def checked_flags(values: ArrayLike, name: str) -> BoolArray:
    """A column of ones and zeros, as booleans."""
    column = _column(values, name)
    flags: BoolArray = column == 1
    refuse_rows(~flags & (column != 0), f"the {name} must be 1 or 0")
    return flags


def checked_labels(labels: ArrayLike) -> BoolArray:
    """True where the first proposition holds. Both classes must be present."""
    truth = checked_flags(labels, "label")
    if truth.all() or not truth.any():
        raise InputError(
            f"every label is {int(truth[0])}, so there is only one class; validation needs rows "
            "where the first proposition is true (1) and rows where the second is (0)"
        )
    return truth


def checked(
    scores: ArrayLike, labels: ArrayLike, name: str = "score"
) -> tuple[FloatArray, BoolArray]:
    """Scores and labels as arrays of one length. Scores may be infinite, but not NaN."""
    values, truth = _column(scores, name), checked_labels(labels)
    if values.size != truth.size:
        raise InputError(f"there are {values.size:,} values of {name} but {truth.size:,} labels")
    return values, truth


def checked_scores(scores: ArrayLike, labels: ArrayLike) -> tuple[FloatArray, BoolArray]:
    """Scores that a calibrator can be fitted to."""
    values, truth = checked(scores, labels)
    refuse_rows(
        np.abs(values) > MAX_SCORE,
        f"the score is infinite or beyond {MAX_SCORE:g}, so it cannot be calibrated",
    )
    return values, truth


def bin_of(edges: FloatArray, scores: FloatArray) -> IntArray:
    """Bin 2i + 1 holds the scores equal to edge i; the even bins hold those between edges."""
    below = np.searchsorted(edges, scores)
    return np.asarray(2 * below + (edges.take(below, mode="clip") == scores))


@frozen(eq=False)
class Tally:
    """Each class's count in the bins of `bin_of`, with an edge at every distinct positive score.

    The ROC curve turns nowhere else, so these counts fix it, its area and its hull exactly.
    """

    edges: FloatArray
    positives: IntArray
    negatives: IntArray
    lowest_score: float


@frozen(eq=False)
class Classes:
    """The scores under the first proposition (positives) and the second, each sorted upward."""

    positives: FloatArray
    negatives: FloatArray

    @classmethod
    def split(cls, scores: FloatArray, truth: BoolArray) -> Self:
        positives, negatives = scores.compress(truth), scores.compress(~truth)
        positives.sort()
        negatives.sort()
        return cls(positives, negatives)

    @classmethod
    def of(cls, scores: ArrayLike, labels: ArrayLike) -> Self:
        return cls.split(*checked(scores, labels))

    def tally(self) -> Tally:
        starts = np.flatnonzero(np.append(True, self.positives[1:] != self.positives[:-1]))
        edges = self.positives[starts]
        below = np.searchsorted(self.negatives, edges)
        tied = np.flatnonzero(self.negatives.take(below, mode="clip") == edges)

        passed = np.empty(2 * edges.size + 2, dtype=np.int64)  # negatives below each bin
        passed[0], passed[-1] = 0, self.negatives.size
        passed[1:-1:2] = passed[2:-1:2] = below
        passed[2 * tied + 2] = np.searchsorted(self.negatives, edges[tied], side="right")

        positives = np.zeros(2 * edges.size + 1, dtype=np.int64)
        positives[1::2] = np.diff(starts, append=self.positives.size)
        lowest = min(self.positives[0], self.negatives[0])
        return Tally(edges, positives, np.diff(passed), float(lowest))
