"""What a background can speak for: glass like its own, measured as precisely."""

from typing import Self

import attrs
import numpy as np

from evidence_core import BoolArray, FloatArray, InputError
from evidence_core.tables import Table
from evidence_glass.elemental.items import Items
from evidence_glass.elemental.scores.covariance import whitening, within_covariance
from evidence_glass.elemental.scores.distances import reduce_distances

# Each limit is a multiple of what 99% of the background's own items stay within, or its floor.
USUAL_SHARE = 0.99
DISTANCE_MULTIPLE, LEAST_DISTANCE_LIMIT = 2.0, 6.0
SPREAD_MULTIPLE, LEAST_SPREAD_LIMIT = 3.0, 4.0
MOST_SHARE_OF_ERROR = 0.9

ADVICE = "check the units, and that all tables hold logarithms to the same base or none does"
OUTSIDE = f"A glass lies far outside the background; {ADVICE}."


@attrs.frozen(eq=False)
class Scope:
    """Distances are in the background's overall standard deviations, spreads in those of U."""

    variables: tuple[str, ...]
    lowest: FloatArray
    highest: FloatArray
    origin: FloatArray
    overall_whitening: FloatArray
    centres: FloatArray
    distance_limit: float
    within: FloatArray
    spread_limit: float

    @classmethod
    def of(cls, background: Items) -> Self:
        within = within_covariance(background)
        origin = background.means.mean(axis=0)
        white = whitening(np.cov(background.means, rowvar=False) + within)
        centres = (background.means - origin) @ white
        # An item's nearest centre is its own.
        neighbours = reduce_distances(centres, centres, lambda rows: np.partition(rows, 1)[:, 1])
        usual_distance = float(np.quantile(np.sqrt(neighbours), USUAL_SHARE))
        repeated = background.select(background.counts > 1)
        usual_spread = float(np.quantile(spreads(repeated, within), USUAL_SHARE))
        return cls(
            variables=background.variables,
            lowest=background.values.min(axis=0),
            highest=background.values.max(axis=0),
            origin=origin,
            overall_whitening=white,
            centres=centres,
            distance_limit=max(DISTANCE_MULTIPLE * usual_distance, LEAST_DISTANCE_LIMIT),
            within=within,
            spread_limit=max(SPREAD_MULTIPLE * usual_spread, LEAST_SPREAD_LIMIT),
        )

    def distance(self, values: FloatArray) -> FloatArray:
        """From each row to the nearest background item."""
        points = (values - self.origin) @ self.overall_whitening
        return np.sqrt(reduce_distances(points, self.centres, lambda rows: rows.min(axis=1)))

    def unlike_any(self, values: FloatArray) -> BoolArray:
        """The rows that no background item is near."""
        return self.distance(values) > self.distance_limit

    def off_scale(self, values: FloatArray) -> BoolArray:
        """The values that lie outside the background's range by more than its whole width."""
        width = self.highest - self.lowest
        return (values < self.lowest - width) | (values > self.highest + width)

    def outside(self, values: FloatArray) -> BoolArray:
        return self.unlike_any(values) | self.off_scale(values).any(axis=1)

    def require_on_scale(self, table: Table, values: FloatArray) -> None:
        if (cells := np.argwhere(self.off_scale(values))).size:
            row, i = cells[0]
            raise InputError(
                f"{table.place(row, self.variables[i])}: {values[row, i]:.4g} (after any "
                f"transform) is far outside the background, which runs from "
                f"{self.lowest[i]:.4g} to {self.highest[i]:.4g}; {ADVICE}"
            )

    def require_inside(self, table: Table, values: FloatArray) -> None:
        self.require_on_scale(table, values)
        if (rows := np.flatnonzero(self.unlike_any(values))).size:
            raise InputError(
                f"{table.place(rows[0])}: this glass is far outside the background, "
                f"{self.distance(values[rows[:1]])[0]:.3g} standard deviations from its nearest "
                f"item where the limit is {self.distance_limit:.3g}; {ADVICE}"
            )

    def require_one_glass(self, table: Table, values: FloatArray) -> None:
        """Refuse replicates that disagree: their mean would be a glass that does not exist."""
        if len(values) < 2:
            return
        item = Items.from_rows(values, np.zeros(len(values)), self.variables)
        (spread,) = spreads(item, self.within)
        if spread > self.spread_limit:
            raise InputError(
                f"{table.source}: the replicates spread {spread:.3g} times as widely as the "
                f"background's, where the limit is {self.spread_limit:.3g}, so they are a mixture "
                "of glasses or hold an error; compare each glass on its own"
            )


def refuse_gross_errors(background: Items) -> None:
    """One mistyped cell would widen U, and make different glasses look alike."""
    squares = np.add.reduceat(np.square(background.residuals), background.starts)
    if (found := np.argwhere(squares > MOST_SHARE_OF_ERROR * squares.sum(axis=0))).size:
        item, i = found[0]
        raise InputError(
            f"item {background.names[item]!r} alone gives over {MOST_SHARE_OF_ERROR:.0%} of the "
            f"variation between replicates in {background.variables[i]}; "
            "correct any mistyped value, or leave the item out"
        )


def spreads(items: Items, within: FloatArray) -> FloatArray:
    """Each item's root mean square scatter, which is near 1 if its replicates vary as U says."""
    squares = np.square(items.residuals @ whitening(within)).mean(axis=1)
    return np.asarray(np.sqrt(np.add.reduceat(squares, items.starts) / (items.counts - 1)))
