"""Sorting fragments into groups by refractive index."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import evidence_core as ec
from evidence_core import FloatArray, InputError, IntArray
from evidence_core.tables import Table, read_table
from evidence_glass import indices as usual
from evidence_glass.formulas.homogeneity import divide
from evidence_glass.fragments import Fragments, read_fragments, require_few_enough
from evidence_glass.readings import readings_notes

_USUAL_RULE = (
    usual.USUAL_SIGMA * usual.USUAL_SPREAD_LIMIT,
    usual.USUAL_CUT_SIGNIFICANCE,
    usual.USUAL_SPREAD_SIGNIFICANCE,
)


@attrs.frozen(eq=False)
class Grouping:
    """Each fragment's index and its group, in the order given. Groups rise in index from 1.

    Fragments marked as surface cannot be sorted by index. They make one more group, the last.
    """

    fragments: Fragments
    labels: IntArray

    @property
    def indices(self) -> FloatArray:
        return self.fragments.indices

    @property
    def groups(self) -> tuple[FloatArray, ...]:
        return split(self.indices, self.labels)

    def table(self) -> Table:
        """The rows of the readings that were not rejected, with `group` added."""
        readings = self.fragments.readings
        if readings is None:
            return read_table({"ri": self.indices, "group": self.labels})
        if "group" in readings.kept:
            raise InputError(f"{readings.kept.source}: rename the column 'group': it is a result")
        return readings.kept.with_columns({"group": self.labels[readings.fragment]})

    def to_dict(self) -> dict[str, Any]:
        return {
            "groups": summaries(self.groups),
            "ri": self.indices,
            "group": self.labels,
            "surface": self.fragments.surface,
            "notes": readings_notes(self.fragments.rejected, bool(self.fragments.repeats())),
        }


def group_fragments(
    fragments: Any,
    *,
    sigma: float = usual.USUAL_SIGMA,
    spread_limit: float = usual.USUAL_SPREAD_LIMIT,
    spread_significance: float = usual.USUAL_SPREAD_SIGNIFICANCE,
    grouping_significance: float = usual.USUAL_CUT_SIGNIFICANCE,
) -> Grouping:
    """Group refractive indices by Scott and Knott's divisive method.

    `fragments` is a list, a table with the column `ri`, or a mapping of `file`, `column` and
    `where` as in a case file. One glass may spread by `spread_limit` times `sigma`.
    """
    for name, value, domain in (
        ("sigma", sigma, usual.SIGMA),
        ("spread_limit", spread_limit, usual.SPREAD_LIMIT),
        ("grouping_significance", grouping_significance, usual.SIGNIFICANCE),
        ("spread_significance", spread_significance, usual.SIGNIFICANCE),
    ):
        with ec.located(name):
            ec.checked_number(value, domain)
    read = read_fragments(fragments, ec.InputReader(Path(), "ri"))
    require_few_enough(len(read))
    bulk = divide(
        read.indices[~read.surface],
        sigma * spread_limit,
        grouping_significance,
        spread_significance,
    )
    labels = np.full(len(read), bulk.max(initial=0) + 1)
    labels[~read.surface] = bulk
    return Grouping(read, labels)


def glasses_in(fragments: Fragments) -> FloatArray:
    """One index for each glass: the bulk fragments of an item that group together are one."""
    readings, bulk = fragments.readings, ~fragments.surface
    if readings is None or "item" not in readings.kept:
        return fragments.indices[bulk]
    of_item: dict[str | int, list[float]] = {}
    items = readings.kept.text("item")[readings.first][bulk].tolist()
    for row, (item, index) in enumerate(zip(items, fragments.indices[bulk].tolist(), strict=True)):
        of_item.setdefault(item or row, []).append(index)
    glasses = [values[0] for values in of_item.values() if len(values) == 1]
    for values in (np.array(values) for values in of_item.values() if len(values) > 1):
        labels = divide(values, *_USUAL_RULE)
        glasses += [float(group.mean()) for group in split(values, labels)]
    return np.array(glasses)


def split(indices: FloatArray, labels: IntArray) -> tuple[FloatArray, ...]:
    return tuple(indices[labels == label] for label in np.unique(labels))


def summaries(samples: Sequence[FloatArray]) -> list[dict[str, Any]]:
    """Each sample's number, size, mean, standard deviation and values, as plain data."""
    return [
        {
            "number": number,
            "count": len(values),
            "mean": float(values.mean()),
            "sd": float((values - values[0]).std(ddof=1)) if len(values) > 1 else None,
            "values": sorted(values.tolist()),
        }
        for number, values in enumerate(samples, 1)
    ]
