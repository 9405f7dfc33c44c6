"""What a background can speak for: glass like its own, measured as precisely."""

from typing import Self

import attrs
import numpy as np

from evidence_core import BoolArray, FloatArray
from evidence_glass.elemental.items import Glasses, Items
from evidence_glass.elemental.scores.covariance import whitening, within_covariance
from evidence_glass.elemental.scores.distances import reduce_distances

# The background is of a case's kind within these quantiles of its own items' distances to their
# nearest neighbours, and of their spreads. It is wholly unlike at this multiple of any limit.
USUAL_DISTANCE, USUAL_SPREADS, WHOLLY_UNLIKE = 0.9, (0.025, 0.5, 0.99), 1.25
# No LR is given past a multiple of what 99% of the items stay within, or past its floor.
DISTANCE_MULTIPLE, LEAST_DISTANCE_LIMIT = 2.0, 6.0
SPREAD_MULTIPLE, LEAST_SPREAD_LIMIT = 3.0, 4.0
# Where items lie evenly or close, the quantile marks no gap, so the distance has floors: a
# multiple of the median, and one standard deviation.
MEDIAN_MULTIPLE, LEAST_USUAL_DISTANCE = 2.0, 1.0
# A spread within this factor of the median is usual, however alike the items' own spreads are.
LEAST_SPREAD_FACTOR = 1.75
# Rows that repeat each other have no spread, and no logarithm of it.
SMALLEST_SPREAD = 0.01


@attrs.frozen(eq=False)
class Precision:
    """How the background's fragments scatter about their items, and readings about fragments.

    U is the covariance of a fragment read `readings` times, and `reading_share` is the share of
    it that comes from the readings. Spreads are in the standard deviations of U.
    """

    within: FloatArray
    whitening: FloatArray
    readings: float
    reading_share: float
    freedom: float
    usual_spreads: FloatArray
    usual_deviation: float = 0.0

    @classmethod
    def of(cls, background: Items) -> Self:
        within = within_covariance(background)
        white, readings = whitening(within), 1 / float(np.mean(1 / background.readings))
        errors = background.rows - np.repeat(background.values, background.readings, axis=0)
        repeats = max(len(background.rows) - len(background.values), 1)
        share = np.square(errors @ white).mean(axis=1).sum() / repeats / readings
        # The inverse of an estimated covariance is too large, by the reciprocal of this.
        share *= 1 - (len(within) + 1) / (len(background.values) - len(background))
        repeated = background.counts > 1
        usual = np.quantile(_scatter(background, white)[repeated], USUAL_SPREADS)
        freedom = float(np.median(background.counts[repeated])) - 1
        precision = cls(
            within, white, readings, min(float(share), 1), freedom, usual.clip(SMALLEST_SPREAD)
        )
        distances = precision.size(precision.deviations(background))
        return attrs.evolve(precision, usual_deviation=float(np.quantile(distances, 0.99)))

    @property
    def spread_limit(self) -> float:
        return max(SPREAD_MULTIPLE * float(self.usual_spreads[-1]), LEAST_SPREAD_LIMIT)

    @property
    def reading_limit(self) -> float:
        """How far one reading may lie from the median of its glass."""
        return max(SPREAD_MULTIPLE * self.usual_deviation, self.spread_limit)

    def variance(self, readings: FloatArray) -> FloatArray:
        """That of a fragment with this many readings, as a multiple of U."""
        ratio = np.where(np.isnan(readings), 1, self.readings / readings)
        return 1 - self.reading_share + self.reading_share * ratio

    def counts(self, glasses: Glasses) -> FloatArray:
        """How many of the background's fragments each glass's fragments are worth."""
        worth: FloatArray = glasses.count / self.variance(glasses.readings)
        # Rounded, since pairs that share their counts are weighed together.
        return np.asarray(worth.round(2).clip(0.01))

    def glasses(self, items: Items) -> Glasses:
        readings = items.counts / np.add.reduceat(1 / items.readings, items.starts)
        spread = _scatter(items, self.whitening) / np.sqrt(self.variance(readings))
        return Glasses(items.means, items.counts.astype(np.float64), readings, spread)

    def deviations(self, items: Items) -> FloatArray:
        """Each reading less the median of its item, scaled to a fragment's error."""
        item, lengths = items.item_of_row, np.bincount(items.item_of_row)
        medians = np.empty((len(items), len(items.variables)))
        for length in set(lengths.tolist()):
            rows = items.rows[lengths[item] == length].reshape(-1, length, medians.shape[1])
            medians[lengths == length] = np.median(rows, axis=1)
        return np.asarray((items.rows - medians[item]) / np.sqrt(self.variance(np.ones(1))))

    def size(self, deviations: FloatArray) -> FloatArray:
        """Each row's root mean square, in the standard deviations of U."""
        return np.asarray(np.sqrt(np.square(deviations @ self.whitening).mean(axis=1)))

    def own_scale(self, spread: FloatArray, freedom: FloatArray) -> FloatArray:
        """A case's errors as a multiple of the usual ones, which count as one more fragment."""
        squares = freedom * (spread / self.usual_spreads[1]) ** 2
        return np.asarray(np.nan_to_num(np.sqrt((squares + 1) / (freedom + 1)), nan=1))

    def unlikeness(self, spread: FloatArray, freedom: FloatArray) -> FloatArray:
        """From 0 to 1. A spread that rests on fewer fragments than an item's must stray further."""
        low, middle, high = np.log(self.usual_spreads)
        offset = np.log(spread) - middle
        width = np.where(offset < 0, middle - low, high - middle).clip(np.log(LEAST_SPREAD_FACTOR))
        width = width * np.sqrt(np.maximum(self.freedom / freedom, 1))
        return _ramp(np.abs(offset) - width)


@attrs.frozen(eq=False)
class Scope:
    """Where the background's items lie. Distances are in their overall standard deviations."""

    lowest: FloatArray
    highest: FloatArray
    origin: FloatArray
    whitening: FloatArray
    centres: FloatArray
    usual_distance: float
    distance_limit: float

    @classmethod
    def of(cls, background: Items, within: FloatArray) -> Self:
        white = whitening(np.cov(background.means, rowvar=False) + within)
        means = background.means[background.distinct[0]]
        centres = (means - (origin := means.mean(axis=0))) @ white
        neighbours = reduce_distances(centres, centres, _second_least)
        median, usual, rare = np.quantile(np.sqrt(neighbours), [0.5, USUAL_DISTANCE, 0.99]).tolist()
        return cls(
            lowest=background.rows.min(axis=0),
            highest=background.rows.max(axis=0),
            origin=origin,
            whitening=white,
            centres=centres,
            usual_distance=max(usual, MEDIAN_MULTIPLE * median, LEAST_USUAL_DISTANCE),
            distance_limit=max(DISTANCE_MULTIPLE * rare, LEAST_DISTANCE_LIMIT),
        )

    def distance(self, values: FloatArray) -> FloatArray:
        """From each row to the nearest item. A usual one may be overstated, but stays usual."""
        points = (values - self.origin) @ self.whitening
        if not len(points):
            return np.zeros(0)
        # An audit's draws lie together, so the item nearest to one vouches for most of the rest.
        nearest = self.centres[np.square(self.centres - points[0]).sum(axis=1).argmin()]
        squares: FloatArray = np.square(points - nearest).sum(axis=1)
        far = ~(squares <= min(self.usual_distance, self.distance_limit / 2) ** 2)
        squares[far] = reduce_distances(points[far], self.centres, lambda rows: rows.min(axis=1))
        return np.sqrt(np.abs(squares))

    def unlikeness(self, distance: FloatArray) -> FloatArray:
        return _ramp(np.log(np.maximum(distance / self.usual_distance, 1)))

    def off_scale(self, values: FloatArray) -> BoolArray:
        """The values that lie outside the background's range by more than its whole width."""
        width = self.highest - self.lowest
        return (values < self.lowest - width) | (values > self.highest + width)

    def outside(self, values: FloatArray, distance: FloatArray) -> BoolArray:
        return (distance > self.distance_limit) | self.off_scale(values).any(axis=-1)


def pooled_spread(x: Glasses, y: Glasses) -> tuple[FloatArray, FloatArray]:
    """The spread of both glasses' fragments and its degrees of freedom, or else NaN."""
    freedoms = [np.where(np.isnan(g.spread), 0, g.count - 1) for g in (x, y)]
    squares = [np.nan_to_num(g.spread) ** 2 * f for g, f in zip((x, y), freedoms, strict=True)]
    freedom = np.where((total := np.add(*freedoms)) > 0, total, np.nan)
    return np.sqrt(np.add(*squares) / freedom).clip(SMALLEST_SPREAD), freedom


def _second_least(squares: FloatArray) -> FloatArray:
    """Each item's squared distance to its neighbour. The nearest centre of all is its own."""
    squares[np.arange(len(squares)), squares.argmin(axis=1)] = np.inf
    return np.asarray(np.abs(squares.min(axis=1)))


def _scatter(items: Items, white: FloatArray) -> FloatArray:
    """Each item's root mean square scatter, which is near 1 if its fragments vary as U says."""
    squares = np.add.reduceat(np.square(items.residuals @ white).mean(axis=1), items.starts)
    return np.asarray(np.sqrt(squares / np.where(items.counts > 1, items.counts - 1, np.nan)))


def _ramp(log_excess: FloatArray) -> FloatArray:
    """A slope, so that no small change of a measurement moves an LR far."""
    return np.asarray(np.nan_to_num(log_excess / np.log(WHOLLY_UNLIKE)).clip(0, 1))
