"""The checks of scope: how far a spectrum lies from training, and whether it has lost faint ions.

Distances are between square-root intensities scaled to unit length, so they run from 0 (the same
proportions) to the square root of 2 (no ion in common).
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import attrs
import numpy as np

from evidence_core import Array, BoolArray, FloatArray, InputError, IntArray
from evidence_fire_debris.spectra.ions import without_background
from evidence_fire_debris.spectra.nearest_neighbours import cosine_blocks, nearest_rows
from evidence_fire_debris.spectra.reference import (
    Reference,
    checked_reference,
    evenly_spaced,
    reference_from,
)
from evidence_fire_debris.spectra.tables import Spectra, over, root_shares, row_blocks, unit_signal

FALSE_ALARM_RATE = 0.01
THRESHOLD_SAMPLES = 2000
FARTHEST = math.sqrt(2)
# A threshold must exceed the rounding of the stored spectra, and must catch an empty spectrum.
THRESHOLD_LIMITS = (0.02, 1.4)
# An ion is missing below this share of the base peak, which the stored spectra cannot resolve.
MISSING = 1e-5
# Whole spectra have zeros too, though simulated debris with its baseline shows none.
HARMLESS_LOSS = 0.05
_SAME_SPECTRUM = 1 - 1e-6
_FIRST_ROWS, _AT_ONCE = 4000, 64

SplitBy = Literal["ingredients", "rows"]


@attrs.frozen
class Limits:
    """An outlier lies farther from training than `threshold`, or than `flat_ratio` times its own
    distance from a flat spectrum.

    A few odd substrates can widen the threshold until it admits noise. The second limit says
    that a sample must be more like some training spectrum than like a featureless one.
    """

    threshold: float
    flat_ratio: float
    split_by: SplitBy


@attrs.frozen(eq=False)
class Comparison:
    """The training spectra on one set of ions, with the limits that belong to those ions.

    Spectra are given to it as `root_shares`.
    """

    ions: tuple[int, ...]
    points: Array
    limits: Limits

    def allowed(self, points: FloatArray) -> FloatArray:
        """The greatest distance at which each spectrum is not an outlier."""
        by_flatness = self.limits.flat_ratio * _distance_from_flat(points)
        return np.minimum(self.limits.threshold, by_flatness)

    def distances(self, points: FloatArray) -> FloatArray:
        """From each spectrum to the training spectrum nearest to it."""
        nearest = nearest_rows(points.astype(np.float32), self.points)
        # Single precision finds the neighbour; the distance must not depend on the batch.
        return _distance(points, self.points[nearest])

    def neighbours(self, point: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
        """The training rows nearest to one spectrum, and their distances."""
        blocks = row_blocks(len(self.points))
        distances = np.concatenate([_distance(point[None], self.points[rows]) for rows in blocks])
        rows = np.argsort(distances, kind="stable")[:count]
        return rows, distances[rows]


@attrs.frozen(eq=False)
class OutlierCheck:
    """`limits` hold for a sample that has all the training ions.

    `validated_loss` is the loss that few validation samples exceed. Older files do not give it.
    """

    reference: Reference
    limits: Limits
    false_alarm_rate: float
    seed: int
    validated_loss: float = 0.0
    _comparisons: dict[tuple[int, ...], Comparison] = attrs.field(factory=dict, init=False)

    def comparison(self, spectra: Spectra) -> Comparison:
        """Spectra that lack some ions are compared on the rest, against limits set anew."""
        return self._on(self._shared_ions(spectra))

    def _shared_ions(self, spectra: Spectra) -> tuple[int, ...]:
        return without_background(set(spectra.ions) & set(self.reference.ions))

    def on_rows(self, rows: BoolArray) -> "OutlierCheck":
        """The check that the marked training rows alone would give."""
        points = self._on(without_background(self.reference.ions)).points
        return _fitted(self.reference.take(rows), points[rows], self.seed)

    def _on(self, ions: tuple[int, ...]) -> Comparison:
        if ions not in self._comparisons:
            points = _points(self.reference, ions)
            limits = self.limits
            if ions != without_background(self.reference.ions):
                limits = _limits(points, self.reference.sources, self.false_alarm_rate, self.seed)
            self._comparisons[ions] = Comparison(ions, points, limits)
        return self._comparisons[ions]

    def scores(self, spectra: Spectra) -> FloatArray:
        """Each spectrum's distance over its limit. Above 1, it is an outlier."""
        comparison = self.comparison(spectra)
        points = root_shares(spectra.at(comparison.ions))
        return comparison.distances(points) / comparison.allowed(points)

    def lost_ions(self, spectra: Spectra) -> BoolArray:
        """Which spectra may have lost more signal than nearly all the known debris."""
        ions = self._shared_ions(spectra)
        losses = _losses(spectra.at(ions))
        lost = losses > max(HARMLESS_LOSS, self.validated_loss)
        if lost.any():
            rows = evenly_spaced(np.ones(len(self.reference), bool), THRESHOLD_SAMPLES)
            lost &= losses > self._usual_loss(self.reference.intensities(rows, ions))
        return lost

    def validated_on(self, spectra: Spectra) -> "OutlierCheck":
        """The check that also allows as much loss as these validation samples show."""
        loss = self._usual_loss(spectra.at(self._shared_ions(spectra)))
        check = attrs.evolve(self, validated_loss=loss)
        check._comparisons.update(self._comparisons)
        return check

    def _usual_loss(self, known: FloatArray) -> float:
        return float(np.quantile(_losses(known), 1 - self.false_alarm_rate))

    def to_parts(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """JSON values and arrays, for the ensemble's file."""
        settings = {
            "ions": list(self.reference.ions),
            **attrs.asdict(self.limits),
            "false_alarm_rate": self.false_alarm_rate,
            "seed": self.seed,
            "validated_loss": self.validated_loss,
        }
        return settings, self.reference.arrays()

    @classmethod
    def from_parts(cls, settings: Mapping[str, Any], arrays: Mapping[str, Array]) -> "OutlierCheck":
        """The reverse of `to_parts`. Parts that are damaged are refused."""
        match {"validated_loss": 0.0, **settings}:
            case {
                "ions": ions,
                "threshold": float(threshold),
                "flat_ratio": float(flat_ratio),
                "split_by": "ingredients" | "rows" as split_by,
                "false_alarm_rate": float(rate),
                "seed": int(seed),
                "validated_loss": float(loss),
            } if (
                THRESHOLD_LIMITS[0] <= threshold <= THRESHOLD_LIMITS[1]
                and 1 <= flat_ratio < math.inf
                and 0 < rate < 1
                and seed >= 0
                and 0 <= loss < math.inf
            ):
                limits = Limits(threshold, flat_ratio, split_by)
                return cls(checked_reference(ions, arrays), limits, rate, seed, loss)
        raise InputError("the outlier check's settings are missing or out of range")


def fit_outlier_check(
    training: Spectra, *, without: Iterable[int] = (), seed: int = 0
) -> OutlierCheck:
    """The check for an ensemble trained on these labelled spectra, leaving out ions `without`."""
    reference = reference_from(training, tuple(sorted(set(training.ions) - set(without))))
    return _fitted(reference, _points(reference, without_background(reference.ions)), int(seed))


def _fitted(reference: Reference, points: Array, seed: int) -> OutlierCheck:
    ions = without_background(reference.ions)
    limits = _limits(points, reference.sources, FALSE_ALARM_RATE, seed)
    check = OutlierCheck(reference, limits, FALSE_ALARM_RATE, seed)
    check._comparisons[ions] = Comparison(ions, points, limits)
    return check


def _losses(spectra: FloatArray) -> FloatArray:
    """What each spectrum's missing ions could hold, over the signal that it has.

    An instrument stores no peak under its threshold. That hardly moves a spectrum, but unmixing
    takes each missing ion as proof that no liquid which gives it is there. The faintest ions that
    are left show the threshold: their first decile is taken, as the least may be a stray spike.
    """
    if not spectra.size:
        return np.zeros(len(spectra))
    shares = np.sort(unit_signal(spectra), axis=1)
    missing = (shares < MISSING * shares[:, -1:]).sum(axis=1)
    faint = shares[np.arange(len(shares)), missing + (shares.shape[1] - missing) // 10]
    losses: FloatArray = missing * faint
    return losses


def _unit_length(rows: Array) -> Array:
    return over(rows, np.sqrt(np.einsum("ij,ij->i", rows, rows)))


def _points(reference: Reference, ions: tuple[int, ...]) -> Array:
    points, columns = np.empty((len(reference), len(ions)), np.float32), reference.columns(ions)
    for rows in row_blocks(len(points)):
        points[rows] = _unit_length(reference.roots[rows].take(columns, axis=1).astype(np.float32))
    return points


def _distance(points: FloatArray, training: Array) -> FloatArray:
    distance = np.linalg.norm(points - training, axis=1)
    return np.where(points.any(axis=1) & training.any(axis=1), distance, FARTHEST)


def _distance_from_flat(points: FloatArray) -> FloatArray:
    flat = _unit_length(np.ones((1, points.shape[1])))
    return np.maximum(_distance(points, flat), THRESHOLD_LIMITS[0])


def _limits(points: Array, sources: Array, rate: float, seed: int) -> Limits:
    """Limits that a share `rate` of samples exceed when their ingredients are left out."""
    tried = np.random.default_rng(seed).permutation(len(points))[:THRESHOLD_SAMPLES]
    from_flat = _distance_from_flat(points[tried].astype(float))
    split_by: SplitBy = "ingredients"
    distances = np.full(len(tried), np.inf)
    if sources.max() >= 0:
        distances = _left_out_distances(points, sources, tried, rate, from_flat)
    # With no ingredients on record, or one common to most samples, only a row can be left out.
    if np.isfinite(distances).mean() <= 0.5:
        split_by = "rows"
        distances = _left_out_distances(points, np.full_like(sources, -1), tried, rate, from_flat)
    if not (found := np.isfinite(distances)).any():
        return Limits(THRESHOLD_LIMITS[0], 1.0, split_by)
    rank = min(math.ceil((found.sum() + 1) * (1 - rate)), found.sum())
    return Limits(
        threshold=float(np.clip(np.sort(distances)[rank - 1], *THRESHOLD_LIMITS)),
        # No left-out sample exceeds this, so the threshold alone sets the false-alarm rate.
        flat_ratio=float((distances / from_flat)[found].max(initial=1)),
        split_by=split_by,
    )


def _left_out_distances(
    points: Array, sources: Array, tried: IntArray, rate: float, from_flat: FloatArray
) -> FloatArray:
    """From each tried sample to the nearest that shares no ingredient with it; infinite if none.

    A part of the table gives upper limits. Only those that could be among the greatest share
    `rate`, or the greatest in proportion to `from_flat`, are then made exact.
    """
    stride = max(1, len(points) // _FIRST_ROWS)
    distances = _to_unrelated(points, sources, tried, stride)
    rough = np.full(len(tried), stride > 1)
    while rough.any():
        order = np.argsort(-distances, kind="stable")
        greatest = order[: np.isinf(distances).sum() + math.ceil(rate * len(tried)) + 1]
        ratios = np.where(np.isinf(distances), 0, distances / from_flat)
        needed = np.union1d(greatest, np.flatnonzero(ratios > ratios[~rough].max(initial=1)))
        if not rough[needed].any():
            break
        likeliest = [x[rough[x]][:_AT_ONCE] for x in (order, np.argsort(-ratios, kind="stable"))]
        rows = np.union1d(likeliest[0], np.intersect1d(likeliest[1], needed))
        distances[rows], rough[rows] = _to_unrelated(points, sources, tried[rows], 1), False
    return distances


def _to_unrelated(points: Array, sources: Array, tried: IntArray, stride: int) -> FloatArray:
    """As `_left_out_distances`, among every `stride`th row."""
    others, made_of = points[::stride], sources[::stride]
    order = np.argsort(made_of, axis=None)
    holders, numbers = order // made_of.shape[1], made_of.ravel()[order]
    first, last = (np.searchsorted(numbers, sources[tried], side) for side in ("left", "right"))
    spans = np.stack([np.where(sources[tried] >= 0, first, last), last], axis=-1).tolist()
    nearest = np.empty(len(tried), np.int64)
    for rows, cosines in cosine_blocks(points[tried], others):
        for cosine, own in zip(cosines, spans[rows], strict=True):
            for start, end in own:
                cosine[holders[start:end]] = -1
        # The sample itself, or a copy of it, is no test of it.
        cosines[cosines > _SAME_SPECTRUM] = -1
        nearest[rows] = np.where(cosines.max(axis=1) >= 0, cosines.argmax(axis=1), -1)
    return np.where(nearest >= 0, _distance(points[tried].astype(float), others[nearest]), np.inf)
