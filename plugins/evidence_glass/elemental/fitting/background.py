"""A background table, read and fitted: everything that a case or a validation needs from it."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np

from evidence_core import BoolArray, FloatArray, Outcome, located
from evidence_core.tables import Table
from evidence_glass.elemental.fitting.calibration import Calibration
from evidence_glass.elemental.fitting.scope import Precision, Scope, pooled_spread
from evidence_glass.elemental.fitting.strays import without_strays
from evidence_glass.elemental.fitting.system import System, fit_system, require_enough
from evidence_glass.elemental.fitting.trials import Design, MockCases, blocks
from evidence_glass.elemental.fitting.units import ADVICE, in_other_units, powers_of_ten_apart
from evidence_glass.elemental.items import Glasses, Items
from evidence_glass.elemental.measurements import Layout
from evidence_glass.elemental.notes import caution
from evidence_glass.elemental.scores.covariance import whitening
from evidence_glass.elemental.scores.distances import squared_distances
from evidence_glass.elemental.scores.methods import check_method
from evidence_glass.readings import readings_notes

OUTSIDE = (
    "The glass lies so far outside the background that it cannot say what a likeness is worth."
)
UNITS = f"A glass seems to be given in other units than the rest; {ADVICE}."
#: The method of a variant, and its calibration for each design.
Calibrated = tuple[str, Mapping[Design, Calibration]]


def _nothing_stored(name: str) -> None:
    return None


@attrs.frozen(eq=False)
class Background:
    """A fitted system, with what its background can speak for.

    `ranking` holds each method's Cllr on the trials, and is empty if a method was named.
    `rejected` and `strays` are the readings that were left out. `grouping` is the share of one
    item's fragments that lie near enough to be grouped. The audit's variants are not `validated`.
    `identity` is that of a stored system, and `stored` looks up what its file holds of a variant.
    """

    layout: Layout
    precision: Precision
    scope: Scope
    system: System
    ranking: dict[str, float]
    bandwidth: float | None
    rejected: list[dict[str, str]] = attrs.Factory(list)
    strays: list[str] = attrs.Factory(list)
    # At 0.99, one matching fragment was often lost in a group of very alike glass.
    grouping: float = 0.95
    validated: bool = True
    identity: dict[str, Any] | None = None
    stored: Callable[[str], Calibrated | None] = _nothing_stored
    # The audits of several cases on one background ask for the same variants.
    variants: dict[str, Self] = attrs.field(factory=dict, init=False)

    @classmethod
    def of(
        cls,
        layout: Layout,
        system: System,
        ranking: dict[str, float],
        bandwidth: float | None,
        **more: Any,
    ) -> Self:
        precision = Precision.of(system.background)
        scope = Scope.of(system.background, precision.within)
        return cls(layout, precision, scope, system, ranking, bandwidth, **more)

    def resampled(self, rng: np.random.Generator) -> Self:
        """As many items drawn again, with all that was fitted and chosen done again on them."""
        items = self.system.background
        # Only items with two or more fragments can be tried, so their number is kept.
        kinds = np.flatnonzero(items.counts > 1), np.flatnonzero(items.counts == 1)
        drawn = np.sort(np.concatenate([rng.choice(kind, len(kind)) for kind in kinds]))
        name = f"drawn {hashlib.sha256(drawn.astype('<i8').tobytes()).hexdigest()}"
        if name not in self.variants:
            method, calibrations = self.stored(name) or (
                None if self.ranking else self.system.method,
                {},
            )
            system, ranking = fit_system(
                MockCases(items.take(drawn)), method, self.bandwidth, is_resample=True
            )
            system.calibrations.update(calibrations)
            self.variants[name] = self.of(
                self.layout, system, ranking, self.bandwidth, validated=False
            )
        return self.variants[name]

    def with_method(self, method: str, bandwidth: float | None = None, curve: str = "hull") -> Self:
        """The same items under another method, bandwidth or curve for the score."""
        if (name := f"{method} {bandwidth} {curve}") not in self.variants:
            system = self.system
            if method != system.method or bandwidth is not None:
                system, _ = fit_system(system.mock_cases, method, bandwidth)
            system = system.with_curve(curve)
            system.calibrations.update((self.stored(name) or (method, {}))[1])
            self.variants[name] = self.variant(system=system)
        return self.variants[name]

    def variant(self, **changes: Any) -> Self:
        return attrs.evolve(self, validated=False, **changes)

    def compare(self, x: Glasses, y: Glasses) -> Outcome:
        """Row against row: the log10 LRs, with their raw values and all that led to them."""
        system, scorer = self.system, self.system.scorer
        m, n = self.precision.counts(x), self.precision.counts(y)
        distances = self.scope.distance(x.mean), self.scope.distance(y.mean)
        unlikeness, error_scale = self._unlikeness(x, y, *distances)
        squares = np.square((x.mean - y.mean) @ scorer.axes.rotation).sum(axis=1)
        raw, log10_lr = np.empty(len(m)), np.empty(len(m))
        terms: defaultdict[str, FloatArray] = defaultdict(lambda: np.empty(len(m)))
        order = np.lexsort((m, n))
        changes = np.flatnonzero((np.diff(m[order]) != 0) | (np.diff(n[order]) != 0)) + 1
        for rows in filter(len, np.split(order, changes)):
            counts = float(m[rows[0]]), float(n[rows[0]])
            densities = scorer.densities(x.mean[rows], y.mean[rows], *counts)
            raw[rows] = scorer.combined(**densities)
            log10_lr[rows], steps = system.weigh(
                raw[rows], squares[rows], counts, unlikeness[rows], error_scale[rows]
            )
            for name, values in (densities | steps).items():
                terms[name][rows] = values
        outside, unweighable = self._outside(x, y, *distances, log10_lr)
        white = self.precision.whitening
        slip = powers_of_ten_apart(y.mean - x.mean, white, 1 / m + 1 / n, outside)
        for side in (x, y) if outside.any() else ():
            slip[outside] |= in_other_units(side.mean[outside], self.scope)
        return Outcome(
            log10_lr,
            raw_log10_lr=np.where(slip | unweighable, np.nan, raw),
            bounded=(log10_lr == terms["log10_lower_bound"])
            | (log10_lr == terms["log10_upper_bound"]),
            withheld={UNITS: slip, OUTSIDE: unweighable},
            terms={**terms, "unlikeness": unlikeness},
        )

    def compare_all(self, x: Glasses, y: Glasses) -> tuple[FloatArray, FloatArray]:
        """Raw and reported log10 LRs, a row an x and a column a y. Withheld ones are NaN."""
        scorer = self.system.scorer
        raw, reported = np.empty((2, len(x.mean), len(y.mean)))
        from_x, from_y = self.scope.distance(x.mean), self.scope.distance(y.mean)
        for m, n, rows, columns in blocks(self.precision.counts(x), self.precision.counts(y)):
            one, other = x.mean[rows], y.mean[columns]
            pairs = x.take(rows[:, None]), y.take(columns), from_x[rows, None], from_y[columns]
            scores = scorer.all_pairs(one, other, m, n)
            squares = squared_distances(scorer.axes.project(one), scorer.axes.project(other))
            log10_lr, _ = self.system.weigh(scores, squares, (m, n), *self._unlikeness(*pairs))
            withheld = self._outside(*pairs, log10_lr)[1]
            scores[withheld] = log10_lr[withheld] = np.nan
            raw[np.ix_(rows, columns)], reported[np.ix_(rows, columns)] = scores, log10_lr
        return raw, reported

    def error_scales(self, glasses: Glasses) -> FloatArray:
        """Each glass's errors as a multiple of the background's: 1 where that is of its kind."""
        alone = attrs.evolve(glasses, spread=np.full_like(glasses.spread, np.nan))
        distance = self.scope.distance(glasses.mean)
        return self._unlikeness(glasses, alone, distance, distance)[1]

    def describe(self) -> dict[str, Any]:
        """The fit as plain data, for a record."""
        items = self.system.background
        return {
            "method": self.system.method,
            "parameters": self.system.scorer.parameters,
            "cllr_by_method": self.ranking,
            "variables": list(self.layout.variables),
            "transform": self.layout.transform,
            "items": len(items),
            "replicates": [int(items.counts.min()), int(items.counts.max())],
            "readings": self.precision.readings,
            "reading_share": self.precision.reading_share,
            "system": self.identity,
        }

    def notes(self) -> list[str]:
        """Which of the background's readings were left out, and why."""
        strays = [caution("strays", places=self.strays, table="background")] if self.strays else []
        return [*readings_notes(self.rejected, False), *strays]

    def _unlikeness(
        self, x: Glasses, y: Glasses, from_x: FloatArray, from_y: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """How far the background is from each pair's kind, and the scale of the pair's errors."""
        spread, freedom = pooled_spread(x, y)
        of_precision = self.precision.unlikeness(spread, freedom)
        # Were either glass ordinary, so would their common source be.
        of_place = self.scope.unlikeness(np.minimum(from_x, from_y))
        unlikeness = np.maximum(of_precision, of_place)
        return unlikeness, self.precision.own_scale(spread, freedom) ** unlikeness

    def _outside(
        self, x: Glasses, y: Glasses, from_x: FloatArray, from_y: FloatArray, log10_lr: FloatArray
    ) -> tuple[BoolArray, BoolArray]:
        """The pairs with a glass outside the background, and those of them that get no LR.

        A difference counts even there, unless both lie where nothing is known of the errors.
        """
        outside = self.scope.outside(x.mean, from_x) | self.scope.outside(y.mean, from_y)
        off_x, off_y = self.scope.off_scale(x.mean), self.scope.off_scale(y.mean)
        both = (off_x & off_y).any(axis=-1)
        return outside, outside & (~(log10_lr < 0) | both)


def fit_background(
    table: Table,
    *,
    method: str | None = None,
    bandwidth: float | None = None,
    variables: Sequence[str] | None = None,
    source: str | None = None,
    transform: str = "none",
) -> Background:
    check_method(method, bandwidth)
    layout = Layout.of(table, source, variables, transform)
    measured = layout.read(table)
    with located(table.source):
        require_enough(measured.items)
        items, strays = without_strays(measured.items, measured.table)
        system, ranking = fit_system(MockCases(_in_order_of_composition(items)), method, bandwidth)
    return Background.of(
        layout, system, ranking, bandwidth, rejected=measured.rejected, strays=strays
    )


def _in_order_of_composition(items: Items) -> Items:
    """The folds follow this order, which no name, unit or order of rows or columns can change."""
    rows = items.rows - items.rows.mean(axis=0)
    squares = np.square(rows @ whitening(rows.T @ rows)).sum(axis=1)
    ordered = items.take(np.argsort(np.bincount(items.item_of_row, squares), kind="stable"))
    return attrs.evolve(ordered, sources=np.arange(len(items)))
