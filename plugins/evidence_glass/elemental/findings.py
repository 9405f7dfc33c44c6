"""From a case's two tables, or a batch's columns, to the means and counts that are compared."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core import FloatArray, InputError, Reduction, listed, located
from evidence_core.tables import Table, column_key
from evidence_glass.elemental.fitting.background import Background
from evidence_glass.elemental.notes import note

SIDES = ("control", "recovered")


def reduce_case(control: Table, recovered: Table, background: Background) -> Reduction:
    x, y = (
        _replicates("control", control, background),
        _replicates("recovered", recovered, background),
    )
    m, n = len(x), len(y)
    standard_errors = np.sqrt(np.diag(background.scope.within) * (1 / m + 1 / n))
    most = int(background.system.background.counts.max())
    notes = _cautions(x, y, background)
    if m + n > most:
        notes.append(note("extrapolated", replicates=m + n, most=most))
    in_both = [name for name in background.layout.unused(control) if name in recovered]
    if in_both:
        notes.append(note("unused", names=in_both))
    return Reduction(
        quantities=_quantities("control", x) | _quantities("recovered", y),
        details=background.describe()
        | {
            "standardised_differences": (y.mean(axis=0) - x.mean(axis=0)) / standard_errors,
            "lowest": background.scope.lowest,
            "highest": background.scope.highest,
        },
        notes=notes,
        validation=background.system.validation(m, n).summary(notes=[note("cross-validation")]),
    )


def reduce_batch(
    table: Table, shared: Mapping[str, Any], background: Background
) -> dict[str, ArrayLike]:
    """Each side from its columns, such as `control_Sr`, or else from the table that rows share."""
    quantities: dict[str, ArrayLike] = {}
    for side in SIDES:
        columns = tuple(f"{side}_{name}" for name in background.layout.variables)
        if f"{side}_mean" in table:
            raise InputError(
                f"{table.source}: one column cannot hold {side}_mean; "
                f"give a column for each variable, such as {columns[0]!r}"
            )
        if any(name in table for name in columns):
            if f"{side}_count" not in table:
                raise InputError(
                    f"{table.source}: add the column '{side}_count': "
                    "the number of replicates behind each row's values"
                )
            layout = attrs.evolve(background.layout, variables=columns)
            quantities[f"{side}_mean"] = layout.values(table)
        elif side in shared:
            _refuse_near_misses(table, side, columns)
            of_case = _quantities(side, _replicates(side, shared[side], background))
            quantities |= {n: np.asarray(v)[None] for n, v in of_case.items() if n not in table}
        else:
            raise InputError(
                f"{table.source}: add a column for each variable, such as {columns[0]!r}, "
                f"or give {side} in the case file"
            )
    if not any(f"{side}_{name}" in table for side in SIDES for name in background.layout.variables):
        raise InputError(
            f"{table.source}: no column holds a measurement, such as "
            f"'recovered_{background.layout.variables[0]}'"
        )
    return quantities


def _cautions(x: FloatArray, y: FloatArray, background: Background) -> list[str]:
    """Notes on findings that are possible, but more often a slip."""
    scope, means = background.scope, np.array([x.mean(axis=0), y.mean(axis=0)])
    rows = [{row.tobytes() for row in side} for side in (x, y)]
    notes = [note("identical")] if rows[0] <= rows[1] or rows[1] <= rows[0] else []
    if (beyond := ((means < scope.lowest) | (means > scope.highest)).any(axis=0)).any():
        notes.append(note("beyond", names=np.array(scope.variables)[beyond].tolist()))
    return notes


def _refuse_near_misses(table: Table, side: str, columns: tuple[str, ...]) -> None:
    """Such as `control_Sr88`: the case's glass would be used in its place, with no sign of it."""
    for header in table.names:
        key = column_key(header)
        if key != f"{side}count" and key.startswith(tuple(map(column_key, columns))):
            raise InputError(
                f"{table.source}: is the column {header!r} meant to be a variable of {side}? "
                f"Name those {listed(columns)}, or give it a less alike name"
            )


def _replicates(side: str, table: Table, background: Background) -> FloatArray:
    with located(f"inputs.{side}"):
        values = background.layout.one_item(table)
        background.scope.require_inside(table, values)
        background.scope.require_one_glass(table, values)
    return values


def _quantities(side: str, replicates: FloatArray) -> dict[str, ArrayLike]:
    return {f"{side}_mean": replicates.mean(axis=0), f"{side}_count": len(replicates)}
