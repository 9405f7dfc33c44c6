"""Validation on new items: every control against every recovered item."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from evidence_core import Advance, Array, BoolArray, InputError, listed, stage
from evidence_core.document import Block, Document, blocks_from
from evidence_core.laboratory import Laboratory
from evidence_core.tables import Table, TableSource, name_key, read_table
from evidence_core.validation import (
    DataIdentity,
    Validation,
    identify,
    summary_blocks,
    validate_lrs,
    validation_report,
)
from evidence_glass.elemental.fitting.background import OUTSIDE, Background, fit_background
from evidence_glass.elemental.fitting.strays import Strays
from evidence_glass.elemental.fitting.units import in_other_units, require_usual_units
from evidence_glass.elemental.items import Items
from evidence_glass.elemental.measurements import SOURCE_COLUMNS
from evidence_glass.elemental.notes import TEMPLATES, caution, note
from evidence_glass.readings import readings_notes

MAX_PAIRS = 20_000_000
# More items than this in other units are a fault of the whole table.
MAX_SHARE_WITHHELD = 0.05
REFUSED = "A case would refuse one of the items, for readings that disagree or for their units."


@attrs.frozen(eq=False)
class PairValidation:
    """The LRs as a case would report them, and the `raw` values before calibration and bounds.

    In both, the pairs run through all recovered items for each control in turn.
    """

    background: Background
    controls: Items
    recovered: Items
    reported: Validation
    raw: Validation
    data: tuple[DataIdentity, ...]
    withheld: BoolArray
    refused: BoolArray
    withheld_items: list[str]
    notes: list[str]

    def summary(self, laboratory: Laboratory | None = None) -> dict[str, Any]:
        """Plain data, judged by the laboratory's criteria where it has any."""
        criteria = laboratory.criteria if laboratory else None
        return self.reported.summary(self.data, self.notes, criteria) | {
            "raw": self.raw.summary(),
            "model": self.background.describe(),
            "log10_lr_range": [float(f(self.reported.log10_lrs)) for f in (np.min, np.max)],
            "withheld": {"pairs": int(self.withheld.sum()), "items": self.withheld_items},
        }

    def columns(self) -> dict[str, Array]:
        """A row a pair."""
        reasons = np.array(["", OUTSIDE, REFUSED], dtype=object)
        return {
            "control": np.repeat(self.controls.names, len(self.recovered)),
            "recovered": np.tile(self.recovered.names, len(self.controls)),
            "label": self.reported.labels.astype(np.int8),
            "log10_lr": np.where(self.withheld, np.nan, self.reported.log10_lrs),
            "raw_log10_lr": np.where(self.withheld, np.nan, self.raw.log10_lrs),
            "withheld": reasons[self.withheld.astype(np.int8) + self.refused],
        }

    def report(self, summary: Mapping[str, Any]) -> Document:
        extra = _method_blocks(summary)
        return validation_report(self.reported, summary, title=note("title"), extra=extra)


def validate_pairs(
    background: TableSource,
    controls: TableSource,
    recovered: TableSource,
    *,
    method: str | None = None,
    bandwidth: float | None = None,
    variables: Sequence[str] | None = None,
    source: str | None = None,
    transform: str = "none",
    seed: int = 0,
    advance: Advance | None = None,
) -> PairValidation:
    """Fit and calibrate on the background alone, then measure the LRs of all pairs.

    A control and a recovered item have one source when they have one name. `seed` moves only the
    intervals, which resample items.
    """
    given = (background, controls, recovered)
    expected = [*SOURCE_COLUMNS, *filter(None, [source]), *(variables or ())]
    tables = [read_table(each, expected) for each in given]
    fitted = fit_background(
        tables[0],
        method=method,
        bandwidth=bandwidth,
        variables=variables,
        source=source,
        transform=transform,
    )
    first, refused_first, first_notes = _checked_items(fitted, tables[1])
    second, refused_second, second_notes = _checked_items(fitted, tables[2])
    _require_comparable(first, second, f"{tables[1].source} and {tables[2].source}")
    stage(advance)(1, 10)
    raw, reported = fitted.compare_all(*map(fitted.precision.glasses, (first, second)))
    refused = refused_first[:, None] | refused_second
    # Leaving out the pairs that get no LR would flatter the method, so they count as an LR of 1.
    withheld = refused | np.isnan(reported)
    raw[withheld] = reported[withheld] = 0
    named = {*first.names[refused_first], *second.names[refused_second]}
    for items, rows in ((first, withheld.any(axis=1)), (second, withheld.any(axis=0))):
        outside = fitted.scope.outside(items.means, fitted.scope.distance(items.means))
        named |= {*items.names[rows & outside]}
    notes = [*fitted.notes(), *first_notes, *second_notes]
    if named:
        notes.insert(0, note("withheld", items=listed(sorted(named)), pairs=int(withheld.sum())))
    if any(_share_of_rows_in(fitted.system.background, each) for each in (first, second)):
        notes.insert(0, note("overlap"))
    sources = _sources(first, second)
    same = sources[:, 0] == sources[:, 1]
    return PairValidation(
        fitted,
        first,
        second,
        reported=validate_lrs(
            reported.ravel(), same, sources, seed=seed, advance=stage(advance, 0.2, 0.6)
        ),
        raw=validate_lrs(raw.ravel(), same, sources, seed=seed, advance=stage(advance, 0.6, 1)),
        data=tuple(map(identify, given, tables)),
        withheld=withheld.ravel(),
        refused=refused.ravel(),
        withheld_items=sorted(map(str, named)),
        notes=notes,
    )


def _checked_items(background: Background, table: Table) -> tuple[Items, BoolArray, list[str]]:
    """A table's items less their stray readings, those that a case would refuse, and notes."""
    measured = background.layout.read(table)
    items, notes = measured.items, readings_notes(measured.rejected, False)
    strays = Strays.of(items, background.precision)
    # A case would name such a reading, and go on once the examiner had rejected it.
    if strays.alone.any():
        places = strays.places(items, measured.table, strays.alone)
        notes.append(caution("strays", places=places, table="validation"))
        items = items.without(strays.alone)
    slips = np.bincount(items.item_of_row, in_other_units(items.rows, background.scope)) > 0
    if slips.sum() > max(MAX_SHARE_WITHHELD * len(items), 1):
        require_usual_units(measured, background.scope)
    strays = Strays.of(items, background.precision)
    if (mixed := strays.worst_of_mixed(items)).any():
        notes.append(caution("mixed", places=strays.places(items, measured.table, mixed)))
    return items, slips | strays.mixed, notes


def _require_comparable(controls: Items, recovered: Items, place: str) -> None:
    pairs = len(controls) * len(recovered)
    if pairs > MAX_PAIRS:
        raise InputError(f"{place}: {pairs:,} pairs are more than the limit of {MAX_PAIRS:,}")
    spellings = {name_key(name): name for name in controls.names.tolist()}
    for name in recovered.names.tolist():
        if (other := spellings.get(name_key(name), name)) != name:
            raise InputError(
                f"{place}: are {other!r} and {name!r} one item? Spell them alike, or less alike"
            )
    if set(controls.names.tolist()).isdisjoint(recovered.names.tolist()):
        raise InputError(f"{place}: no item is named in both, so no pair has one source")
    if pairs == 1:
        raise InputError(f"{place}: there is only one item, so no pair has different sources")
    if repeated := _share_of_rows_in(controls, recovered):
        raise InputError(
            f"{place}: {repeated:.0%} of the rows of one stand in the other too; "
            "a measurement compared with itself validates nothing"
        )


def _share_of_rows_in(one: Items, other: Items) -> float:
    """The share of the smaller table's rows that the other repeats, if chance cannot explain it.

    Rounded measurements of a few variables do coincide, but then within a table as well.
    """
    rows = [{row.tobytes() for row in each.rows} for each in (one, other)]
    if any(len(r) < 0.99 * len(each.rows) for r, each in zip(rows, (one, other), strict=True)):
        return 0.0
    share = len(rows[0] & rows[1]) / min(map(len, rows))
    return share if share > 0.1 else 0.0


def _sources(controls: Items, recovered: Items) -> Array:
    """The two items of each pair, in one numbering."""
    names = np.concatenate([controls.names, recovered.names])
    numbers = np.unique(names, return_inverse=True)[1].astype(np.int32)
    first, second = np.split(numbers, [len(controls)])
    return np.column_stack([np.repeat(first, len(second)), np.tile(second, len(first))])


def pair_blocks(summary: Mapping[str, Any]) -> list[Block]:
    """The results in words and tables."""
    return [*summary_blocks(summary), *_method_blocks(summary)]


def _method_blocks(summary: Mapping[str, Any]) -> list[Block]:
    return blocks_from(f"{TEMPLATES}/pairs.jinja", summary=summary, model=summary["model"])
