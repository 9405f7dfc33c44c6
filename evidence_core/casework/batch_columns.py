"""Refusing a batch table whose columns would be passed over, or would not take effect."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

import numpy as np

from evidence_core.arrays import FloatArray
from evidence_core.casework.preparation import (
    prepare_values,
)
from evidence_core.contract.inputs import Input
from evidence_core.contract.kinds import Replicates
from evidence_core.contract.model import Model, PreparedCase
from evidence_core.errors import InputError, listed
from evidence_core.tables import Table, column_key


def refuse_stale_quantities(
    case: PreparedCase, values: Mapping[str, Any], table: Table, given: Collection[str]
) -> None:
    """`prepare` runs once, so what it works out from an input cannot follow that input's column."""
    kept = [name for name in case.reduction.quantities if name not in given]
    for name in values if kept else ():
        stale = set()
        for value in _extremes(case.model.declared[name], values[name], table):
            with suppress(InputError):
                changed = {**values, name: case.model.declared[name].kind.parse(value, case.reader)}
                other = prepare_values(case.model, changed, case.reader).quantities
                stale |= {q for q in kept if q in other and not _same(case.quantities[q], other[q])}
        if stale:
            raise InputError(
                f"{table.source}: {case.model.name} works out {listed(sorted(stale))} from {name} "
                "once, for the shared case; add that as a column, or evaluate each case on its own"
            )


def _extremes(declared: Input, shared: Any, table: Table) -> list[Any]:
    """The input as the rows with its least and greatest value give it."""
    name, first = declared.name, next(iter(declared.quantities), None)
    if first is None or not (name in table or first in table):
        return []
    column = table.numbers(name if name in table else first, blank=True)
    if name in table:
        return [column.min(), column.max()]
    if not isinstance(declared.kind, Replicates) or not isinstance(shared, np.ndarray):
        return []
    return [shared - shared.mean() + mean for mean in (column.min(), column.max())]


def _same(first: FloatArray, second: FloatArray) -> bool:
    return first.shape == second.shape and np.allclose(first, second, 1e-9, 0, equal_nan=True)


def require_clear_headers(model: Model, table: Table) -> None:
    """Refuse a column that looks like an input but would be passed over."""
    quantities, declared = model.declared_quantities, model.declared
    known = {column_key(name): name for name in [*declared, *quantities]}
    absent = {key: name for key, name in known.items() if key not in table}
    for one in declared.values():
        if isinstance(one.kind, Replicates):
            usual = zip(Replicates().names(one.name), one.kind.names(one.name), strict=True)
            absent |= {column_key(alias): own for alias, own in usual if own not in table}
    spanning = tuple(
        name for name, one in declared.items() if one.role == "measurement" and not one.quantities
    )
    for header in table.names:
        name = known.get(column_key(header))
        if name is None:
            # Such a column is one of several that the model itself gathers into an input.
            gathered = header.casefold().startswith(spanning)
            if not gathered and (meant := _meant(header, absent)):
                raise InputError(
                    f"{table.source}: is the column {header!r} meant to be {meant!r}? "
                    "Spell it so, or give it a less alike name"
                )
        elif name not in quantities and declared[name].role == "setting":
            raise InputError(f"{table.source}: {header!r} is a setting; give it in a case file")


def _meant(header: str, names: Mapping[str, str]) -> str | None:
    """The name that a header nearly spells: with a slip, a unit, a number or in another order."""
    key = column_key(re.sub(r"[(\[].*", "", header))
    letters = [sorted(key), sorted(key.rstrip("0123456789"))]
    near = [k for k in names if sorted(k) in letters] or get_close_matches(key, names, 1, 0.8)
    return names[near[0]] if near else None
