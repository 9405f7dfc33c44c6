"""From a case's two tables, or a batch's columns, to the quantities that are compared."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core import InputError, Quantities, Reduction, listed, located
from evidence_core.tables import Table, column_key
from evidence_glass.elemental.description import describe_case
from evidence_glass.elemental.fitting.background import UNITS, Background
from evidence_glass.elemental.fitting.strays import require_one_glass_each
from evidence_glass.elemental.fitting.units import ADVICE, require_usual_units
from evidence_glass.elemental.grouping import Grouping
from evidence_glass.elemental.items import SIDES, Glasses
from evidence_glass.elemental.matching.criteria import CaseCriterion
from evidence_glass.elemental.matrix import FIELDS, compare_pairs
from evidence_glass.elemental.measurements import Measured

MAX_PAIRS = 200


def reduce_case(
    control: Table, recovered: Table, background: Background, criterion: CaseCriterion
) -> Reduction:
    known = _measured("control", control, background)
    controls = background.precision.glasses(known.items)
    sides = known, _measured("recovered", recovered, background, controls)
    x, y = (side.items for side in sides)
    if len(x) * len(y) > MAX_PAIRS:
        raise InputError(
            f"inputs: {len(x)} controls against {len(y)} recovered groups are more than the limit "
            f"of {MAX_PAIRS} pairs; select some with `where`, or use `evidence batch`"
        )
    quantities = _quantities("control", sides[0], background)
    quantities |= _quantities("recovered", sides[1], background)
    if not background.validated:
        return Reduction(quantities=quantities)
    pairs = compare_pairs(Quantities.of_case(quantities), background)
    for i, j in np.argwhere(np.reshape(pairs.withheld[UNITS], (len(x), len(y)))):
        apart = np.array(x.variables)[np.round(y.means[j] - x.means[i]) != 0]
        raise InputError(
            f"inputs.recovered: {recovered.source}: {str(y.names[j])!r} would agree with "
            f"{str(x.names[i])!r} but for a power of ten in {listed(apart)}; {ADVICE}"
        )
    return attrs.evolve(describe_case(sides, pairs, background, criterion), quantities=quantities)


def reduce_batch(
    table: Table, shared: Mapping[str, Any], background: Background
) -> dict[str, ArrayLike]:
    """Each side from its columns, such as `control_Sr`, or else from the table that rows share."""
    quantities: dict[str, ArrayLike] = {}
    controls = None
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
                    "the number of fragments behind each row's values"
                )
            layout = attrs.evolve(background.layout, variables=columns)
            quantities[f"{side}_mean"] = layout.values(table)
            unknown = (f"{side}_readings", f"{side}_spread")
            quantities |= {n: np.full(len(table), np.nan) for n in unknown if n not in table}
        elif side in shared:
            _refuse_near_misses(table, side, columns)
            measured = _measured(side, shared[side], background, controls)
            of_case = _quantities(side, measured, background)
            controls = background.precision.glasses(measured.items)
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


def _refuse_near_misses(table: Table, side: str, columns: tuple[str, ...]) -> None:
    """Such as `control_Sr88`: the case's glass would be used in its place, with no sign of it."""
    own = [column_key(f"{side}_{field}") for field in FIELDS]
    for header in table.names:
        key = column_key(header)
        if key not in own and key.startswith(tuple(map(column_key, columns))):
            raise InputError(
                f"{table.source}: is the column {header!r} meant to be a variable of {side}? "
                f"Name those {listed(columns)}, or give it a less alike name"
            )


def _measured(
    side: str, table: Table, background: Background, controls: Glasses | None = None
) -> Measured:
    """A side's glasses: each control item, or each group of recovered fragments."""
    with located(f"inputs.{side}"):
        measured = background.layout.read(table, whole=f"the {side} glass")
        items = measured.items.in_given_order()
        if side == "recovered":
            items = Grouping.of(measured, controls, background).groups()
        # The audit's variants weigh readings that have passed these checks already.
        if background.validated:
            require_usual_units(measured, background.scope)
            require_one_glass_each(items, background.precision, measured.table)
    return attrs.evolve(measured, items=items)


def _quantities(side: str, measured: Measured, background: Background) -> dict[str, ArrayLike]:
    glasses = background.precision.glasses(measured.items)
    # One glass is given as plain numbers, as a batch's row gives it.
    rows = 0 if len(measured.items) == 1 else slice(None)
    return {f"{side}_{field}": getattr(glasses, field)[rows] for field in FIELDS}
