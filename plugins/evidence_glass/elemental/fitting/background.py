"""A background table, read and fitted: everything that a case or a validation needs from it."""

from collections.abc import Sequence
from typing import Any

import attrs

from evidence_core import located
from evidence_core.tables import Table
from evidence_glass.elemental.fitting.scope import Scope, refuse_gross_errors
from evidence_glass.elemental.fitting.system import System, fit_system
from evidence_glass.elemental.measurements import Layout
from evidence_glass.elemental.scores.methods import check_method


@attrs.frozen(eq=False)
class Background:
    """`ranking` holds each method's cross-validated Cllr, and is empty if a method was named."""

    layout: Layout
    scope: Scope
    system: System
    ranking: dict[str, float]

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
        }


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
    items = layout.items(table)
    with located(table.source):
        system, ranking = fit_system(items, method, bandwidth)
        refuse_gross_errors(items)
    return Background(layout, Scope.of(items), system, ranking)
