"""Every known item against every questioned one, by a match criterion."""

import math
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import attrs
import numpy as np

from evidence_core import Advance, InputError, listed, stage
from evidence_core.document import (
    ACCENT,
    DARK,
    LIGHT,
    MID,
    Block,
    Canvas,
    Document,
    Figure,
    blocks_from,
    figure,
)
from evidence_core.tables import Table, TableSource, read_table
from evidence_glass.elemental.items import Items
from evidence_glass.elemental.matching.criteria import (
    LARGEST_LOGARITHM,
    Criterion,
    Intervals,
    look_like_logarithms,
)
from evidence_glass.elemental.measurements import SOURCE_COLUMNS, Layout, Measured
from evidence_glass.elemental.notes import TEMPLATES, caution
from evidence_glass.readings import readings_notes

MAX_PAIRS = 20_000
# More pairs than this are a study, whose intervals are read from the JSON.
MOST_PAIRS_SHOWN = 60
MOST_MATRIX_COLUMNS = 5
PANELS_A_ROW, MOST_ITEMS_A_PANEL = 4, 8


@attrs.frozen(eq=False)
class Comparison:
    """`intervals[i][j]` sets questioned item j against known item i."""

    criterion: Criterion
    variables: tuple[str, ...]
    known: list[str]
    questioned: list[str]
    intervals: list[list[Intervals]]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Plain data. A pair's `elements` are those that differ."""
        pairs = [
            {
                "known": known,
                "questioned": questioned,
                "distinguishable": bool(each.differs.any()),
                "elements": [v for v, d in zip(self.variables, each.differs, strict=True) if d],
                "intervals": {k: v.tolist() for k, v in attrs.asdict(each).items()},
            }
            for known, row in zip(self.known, self.intervals, strict=True)
            for questioned, each in zip(self.questioned, row, strict=True)
        ]
        return {
            "criterion": attrs.asdict(self.criterion),
            "variables": list(self.variables),
            "known": self.known,
            "questioned": self.questioned,
            "notes": self.notes,
            "pairs": pairs,
        }

    def blocks(self) -> list[Block]:
        """The matrix and, for each pair, the elements against their intervals."""
        shown = len(self.known) * len(self.questioned) <= MOST_PAIRS_SHOWN
        return blocks_from(
            f"{TEMPLATES}/comparison.jinja",
            result=self.to_dict(),
            columns=MOST_MATRIX_COLUMNS,
            figures=[self._figure(i) for i in range(len(self.known))] if shown else [],
        )

    def report(self) -> Document:
        return Document(caution("comparison title"), self.blocks())

    def _figure(self, known: int) -> Figure:
        row = self.intervals[known]
        across = PANELS_A_ROW if len(row) <= MOST_ITEMS_A_PANEL else 2
        lines = math.ceil(len(self.variables) / across)

        def draw(canvas: Canvas) -> None:
            for i, name in enumerate(self.variables):
                axes = canvas.add_subplot(lines, across, i + 1)
                axes.axhspan(row[0].low[i], row[0].high[i], color=LIGHT, linewidth=0)
                axes.axhline(row[0].known_mean[i], color=MID, linewidth=0.8)
                for j, each in enumerate(row, 1):
                    mark, colour = ("X", ACCENT) if each.differs[i] else ("o", DARK)
                    axes.plot([j, j], each.questioned_range[i], "-", color=DARK, linewidth=0.8)
                    axes.plot(j, each.questioned_mean[i], mark, color=colour, ms=6)
                axes.set_xticks(range(1, len(row) + 1, math.ceil(len(row) / MOST_ITEMS_A_PANEL)))
                axes.margins(y=0.15)
                axes.set(title=name, xlim=(0.4, len(row) + 0.6))

        caption = caution("comparison figure", known=self.known[known], names=self.questioned)
        return figure(draw, caption, (6.3, min(1.3 * lines, 8.0)))


def compare_items(
    known: TableSource,
    questioned: TableSource,
    *,
    criterion: str = "e2927",
    logarithms: bool | None = None,
    multiplier: float | None = None,
    least_rsd: float | None = None,
    variables: Sequence[str] | None = None,
    by_fragment: bool = False,
    advance: Advance | None = None,
) -> Comparison:
    """Apply a match criterion to every known item against every questioned one.

    `logarithms` says whether both tables hold base-10 logarithms; tables that look so are refused
    until it is given. `by_fragment` compares each questioned fragment on its own.
    """
    rule = Criterion.of(criterion, multiplier, least_rsd)
    tables = [
        read_table(each, [*SOURCE_COLUMNS, *(variables or ())]) for each in (known, questioned)
    ]
    layout = Layout.of(tables[0], variables=variables, items_optional=True)
    other = Layout.of(tables[1], variables=layout.variables, items_optional=True)
    first, second = layout.read(tables[0], "known"), other.read(tables[1], "questioned")
    sources, whole = _concentrations(first, logarithms), _concentrations(second, logarithms)
    samples = whole.regrouped(second.fragment_names) if by_fragment else whole
    if (pairs := len(sources) * len(samples)) > MAX_PAIRS:
        raise InputError(f"{pairs:,} pairs are more than the limit of {MAX_PAIRS:,}")
    _require_enough(rule, sources, samples, tables)
    known_rows, questioned_rows = sources.rows_by_item(), samples.rows_by_item()
    intervals, report = [], stage(advance)
    for rows in known_rows:
        intervals.append([rule.apply(rows, other) for other in questioned_rows])
        report(len(intervals), len(known_rows))
    notes = readings_notes([*first.rejected, *second.rejected])
    if "fragment" in tables[1] and (hidden := _hidden_matches(sources, samples, intervals)):
        notes.append(caution("hidden matches", pairs=listed(hidden, 8)))
    if first.unassigned:
        notes.append(caution("known unassigned"))
    if unused := other.unused(tables[1]):
        notes.append(caution("not compared", names=unused))
    names = list(map(str, sources.names)), list(map(str, samples.names))
    return Comparison(rule, layout.variables, *names, intervals, notes)


def _concentrations(measured: Measured, logarithms: bool | None) -> Items:
    items, source = measured.items.in_given_order(), measured.table.source
    if logarithms is None and look_like_logarithms(items.variables, items.rows):
        raise InputError(
            f"{source}: these values look like logarithms, and a match criterion applies to "
            "concentrations. Give --logarithms if they are to base 10, or else --concentrations"
        )
    if logarithms and items.rows.max() > 2 * LARGEST_LOGARITHM:
        raise InputError(
            f"{source}: {items.rows.max():g} is no logarithm of a concentration; "
            "leave out --logarithms"
        )
    return attrs.evolve(items, rows=10**items.rows) if logarithms else items


def _require_enough(rule: Criterion, known: Items, questioned: Items, tables: list[Table]) -> None:
    readings = np.bincount(questioned.item_of_row)
    for name, rows, fragments in zip(
        known.names, np.bincount(known.item_of_row), known.counts, strict=True
    ):
        if lack := rule.shortfall(rows, fragments, readings.min()):
            other = str(questioned.names[readings.argmin()])
            files = " against ".join(PurePath(table.source).name for table in tables)
            raise InputError(f"{files}: {str(name)!r} against {other!r}: {lack}")


def _hidden_matches(known: Items, questioned: Items, intervals: list[list[Intervals]]) -> list[str]:
    """The distinguishable pairs in which some questioned fragment, on its own, is not."""
    found = []
    for name, row in zip(known.names, intervals, strict=True):
        means = questioned.values
        inside = ((means >= row[0].low) & (means <= row[0].high)).all(axis=1)
        some = np.logical_or.reduceat(inside, questioned.starts) & (questioned.counts > 1)
        found += [
            f"{other} against {name}"
            for other, each, matches in zip(questioned.names, row, some, strict=True)
            if matches and each.differs.any()
        ]
    return found
