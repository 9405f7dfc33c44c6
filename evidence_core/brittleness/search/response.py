"""A case's LR as a function of normal scores, and the nearest change seen at any evaluation."""

import math
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cached_property, partial

import attrs
import numpy as np

from evidence_core.arrays import BoolArray, FloatArray, IntArray
from evidence_core.contract.outcomes import Results
from evidence_core.scales import MAX_STATED_LOG10_LR, ROUNDING

BATCH_CELLS = 2**19
MAX_BATCH_ROWS = 2**14
GRADIENT_STEP = 1e-3
_BEYOND_ALL_BANDS = 100.0
# Each round gains 8 bits, so these reach the last digit of a double.
_BAND_ROUNDS = 8


@attrs.frozen(eq=False)
class Reading:
    """A batch's log10 LRs: as reported, and before calibration and bounds.

    `log10_lr` is NaN where it is withheld, and infinite for an exclusion.
    """

    log10_lr: FloatArray
    raw: FloatArray

    @classmethod
    def of(cls, results: Results) -> "Reading":
        return cls(results.signed, results.raw_log10_lr)

    @classmethod
    def joined(cls, parts: Sequence["Reading"]) -> "Reading":
        return cls(*map(np.concatenate, zip(*((p.log10_lr, p.raw) for p in parts), strict=True)))

    @property
    def guide(self) -> FloatArray:
        """A finite value that keeps moving where a bound holds the LR still, to steer a search."""
        finite = np.isfinite(self.raw)
        return self.raw if finite.all() else np.where(finite, self.raw, self.support)

    @property
    def support(self) -> FloatArray:
        """The log10 LR, where one that is withheld counts as 1, and an exclusion as a billion."""
        if np.isfinite(self.log10_lr).all():
            return self.log10_lr
        return np.nan_to_num(self.log10_lr, posinf=MAX_STATED_LOG10_LR, neginf=-MAX_STATED_LOG10_LR)


Response = Callable[[FloatArray], Reading]
"""From normal scores, shape (rows, dimensions), to their reading. Zero is the case itself."""


Test = Callable[[IntArray, FloatArray], BoolArray]
"""Whether each point lies beyond a cliff, given the number of the search that owns it."""


class Change(IntEnum):
    """The ways in which a conclusion can differ from the case's."""

    FLIP = 0
    BAND_CHANGE = 1
    FOLD_CHANGE = 2
    WITHHOLDING = 3

    @property
    def key(self) -> str:
        return self.name.lower()


@attrs.frozen(slots=False)
class Conclusion:
    """The case's reported log10 LR (NaN if withheld), and what counts as departing from it."""

    log10_lr: float
    band_of: Callable[[FloatArray], IntArray]
    log10_fold: float

    @cached_property
    def band_ends(self) -> tuple[float, float]:
        """The least and greatest log10 LR in the case's band, found once to spare each draw."""
        own, ends = self.band_of(np.array([self.log10_lr]))[0], []
        for far in (-_BEYOND_ALL_BANDS, _BEYOND_ALL_BANDS):
            inside, outside = np.clip(self.log10_lr, -_BEYOND_ALL_BANDS, _BEYOND_ALL_BANDS), far
            if self.band_of(np.array([far]))[0] == own:
                inside = outside = far * np.inf
            for _ in range(_BAND_ROUNDS * (inside != outside)):
                stops = np.linspace(inside, outside, 257)
                first = (self.band_of(stops) != own).argmax()
                inside, outside = stops[first - 1], stops[first]
            ends.append(float(inside))
        return ends[0], ends[1]

    def changes(self, log10_lr: FloatArray) -> BoolArray:
        """Which changes each value makes, shape (changes, rows).

        A withheld LR has no side, band or size, so withholding is a change of its own kind only.
        """
        own, changed = self.log10_lr, np.zeros((len(Change), len(log10_lr)), dtype=bool)
        if math.isnan(own):
            changed[Change.WITHHOLDING] = np.isfinite(log10_lr)
            return changed
        most, (low, high) = MAX_STATED_LOG10_LR, self.band_ends
        if abs(own) > ROUNDING:
            changed[Change.FLIP] = log10_lr < -ROUNDING if own > 0 else log10_lr > ROUNDING
        changed[Change.BAND_CHANGE] = (log10_lr < low) | (log10_lr > high)
        moves = abs(log10_lr.clip(-most, most) - min(max(own, -most), most))
        changed[Change.FOLD_CHANGE] = moves >= self.log10_fold
        changed[Change.WITHHOLDING] = np.isnan(log10_lr)
        return changed

    def weaker(self, log10_lr: FloatArray) -> BoolArray:
        """Which values, as they would be stated, give the case's side that many times less."""
        own = min(abs(self.log10_lr), MAX_STATED_LOG10_LR)
        most = own - self.log10_fold + ROUNDING
        return log10_lr <= most if self.log10_lr > 0 else log10_lr >= -most


def opposed(log10_lr: FloatArray, other: FloatArray) -> BoolArray:
    """Whether two LRs lie on opposite sides of 1. One that is 1, or withheld, has no side."""
    return (np.where(other > 0, log10_lr, -log10_lr) < -ROUNDING) & (abs(other) > ROUNDING)


class Probe:
    """Evaluates a response, and remembers the nearest point that made each change.

    Every draw and every step of every search passes through here, so a reported distance cannot
    hide a nearer change that any of them met.
    """

    def __init__(self, response: Response, dimensions: int, conclusion: Conclusion) -> None:
        self._response = response
        self.dimensions = dimensions
        self.conclusion = conclusion
        self.batch_rows = max(1, min(MAX_BATCH_ROWS, BATCH_CELLS // max(dimensions, 1)))
        self.evaluations = 0
        self.distances = np.full(len(Change), np.inf)
        self.nearest = np.zeros((len(Change), dimensions))

    def __call__(self, scores: FloatArray) -> Reading:
        return self.observe(scores)[0]

    def observe(self, scores: FloatArray) -> tuple[Reading, BoolArray]:
        """The reading of one or more rows, and the changes that each makes."""
        reading, radii = self._read(scores), lengths(scores)
        # The case never differs from itself, even where rounding in a batch moves it off an edge.
        changed = self.conclusion.changes(reading.log10_lr) & (radii > 0)
        nearer = (changed & (radii < self.distances[:, None])).any(axis=1)
        for change in np.flatnonzero(nearer).tolist():
            row = np.where(changed[change], radii, np.inf).argmin()
            self._remember(change, radii[row], scores[row])
        return reading, changed

    def _read(self, scores: FloatArray) -> Reading:
        batches = [
            self._response(scores[start : start + self.batch_rows])
            for start in range(0, len(scores), self.batch_rows)
        ]
        self.evaluations += len(scores)
        return batches[0] if len(batches) == 1 else Reading.joined(batches)

    def _remember(self, change: int, distance: float, point: FloatArray) -> None:
        if distance < self.distances[change]:
            self.distances[change], self.nearest[change] = distance, point

    def makes(self, changes: IntArray) -> Test:
        """A test of points against these changes, each point's by its owner."""

        def test(owners: IntArray, points: FloatArray) -> BoolArray:
            return np.asarray(self.observe(points)[1][changes[owners], np.arange(len(points))])

        return test

    def gradients(self, points: FloatArray) -> FloatArray:
        """The direction in which the guide rises at each point; zero where it is flat."""
        return gradients(lambda near: self(near.reshape(-1, self.dimensions)).guide, points)


class RestrictedProbe(Probe):
    """A probe that moves only some columns of another, which sees all that it evaluates."""

    def __init__(self, whole: Probe, columns: IntArray) -> None:
        self._whole, self._embedded = (
            whole,
            partial(embed, columns=columns, dimensions=whole.dimensions),
        )
        super().__init__(
            lambda scores: whole._read(self._embedded(scores)), len(columns), whole.conclusion
        )

    def _remember(self, change: int, distance: float, point: FloatArray) -> None:
        super()._remember(change, distance, point)
        self._whole._remember(change, distance, self._embedded(point))


def gradients(function: Callable[[FloatArray], FloatArray], points: FloatArray) -> FloatArray:
    """Unit gradients of a function that takes several neighbours of each point."""
    dimensions = points.shape[1]
    steps = np.vstack([np.zeros(dimensions), GRADIENT_STEP * np.eye(dimensions)])
    values = function(points[:, None] + steps).reshape(len(points), -1)
    return unit(values[:, 1:] - values[:, :1])


def embed(scores: FloatArray, columns: IntArray, dimensions: int) -> FloatArray:
    """Scores for some columns as scores for all, with the rest held at the case."""
    full = np.zeros((*scores.shape[:-1], dimensions), order="F")
    full[..., columns] = scores
    return full


def lengths(vectors: FloatArray) -> FloatArray:
    """Euclidean length along the last axis."""
    return np.asarray(np.sqrt(np.einsum("...i,...i->...", vectors, vectors)))


def unit(vectors: FloatArray) -> FloatArray:
    """Vectors scaled to length 1; a zero vector stays zero."""
    length = lengths(vectors)[..., None]
    return vectors / np.where(length > 0, length, 1.0)
