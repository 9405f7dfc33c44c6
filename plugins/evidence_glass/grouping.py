"""Sorting fragments into groups by refractive index."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import evidence_core as ec
from evidence_core import FloatArray, InputError, IntArray
from evidence_core.tables import Table, read_table
from evidence_glass import indices as usual
from evidence_glass.formulas.homogeneity import divide
from evidence_glass.indices import INDEX, MAX_FRAGMENTS


@attrs.frozen(eq=False)
class Grouping:
    """Each fragment's index and its group, in the order given. Groups rise in index from 1.

    `rows` are the fragments' rows, where they came from a table.
    """

    indices: FloatArray
    labels: IntArray
    rows: Table | None = None

    @property
    def groups(self) -> tuple[FloatArray, ...]:
        return tuple(self.indices[self.labels == label] for label in np.unique(self.labels))

    def table(self) -> Table:
        """The fragments' rows, with `group` added."""
        if self.rows is None:
            return read_table({"ri": self.indices, "group": self.labels})
        if "group" in self.rows:
            raise InputError(f"{self.rows.source}: rename the column 'group': it is a result")
        return self.rows.with_columns({"group": self.labels})

    def to_dict(self) -> dict[str, Any]:
        return {"groups": summaries(self.groups), "ri": self.indices, "group": self.labels}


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
    reader = ec.InputReader(Path(), "ri")
    indices = reader.numbers(fragments, INDEX)
    require_few_enough(len(indices))
    if isinstance(fragments, Mapping):
        fragments = {key: value for key, value in fragments.items() if key != "column"}
    rows = reader.table(fragments) if ec.is_table(fragments) else None
    labels = divide(indices, sigma * spread_limit, grouping_significance, spread_significance)
    return Grouping(indices, labels, rows)


def require_few_enough(fragments: int) -> None:
    if fragments > MAX_FRAGMENTS:
        raise InputError(f"{fragments:,} measurements are more than the limit of {MAX_FRAGMENTS:,}")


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
