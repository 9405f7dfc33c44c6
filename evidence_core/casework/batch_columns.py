"""Refusing a batch table whose columns would be passed over, or would not take effect."""

import re
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from evidence_core.contract.kinds import Names, Replicates
from evidence_core.contract.model import Model
from evidence_core.contract.quantities import Quantities
from evidence_core.errors import InputError
from evidence_core.tables import Table, column_key


def refuse_stale_quantities(
    model: Model, shared: Quantities, rows: Mapping[str, Any], read: Mapping[str, Sequence[str]]
) -> None:
    """Refuse rows that change what a shared quantity depends on.

    `read` gives, for each quantity from `prepare`, the inputs that `prepare` read.
    """
    declared = model.declared_quantities
    for name in [name for name in shared if name not in rows]:
        needs = declared[name].depends_on if name in declared else None
        needs = read.get(name, ()) if needs is None else needs
        for needed in needs:
            serves = needs[needed] if isinstance(needs, Mapping) else lambda v: all(v == v[0])
            own = model.declared[needed].quantities if needed in model.declared else [needed]
            for column in [column for column in own if column in rows]:
                values = np.append(rows[column], shared.get(column, rows[column]))
                # NaN alone differs from itself, and a category's name is never one.
                if len(values := values[values == values]) and not serves(values):
                    raise InputError(
                        f"{name} depends on {needed}, which the rows change; "
                        f"add the column {name!r}, or evaluate each case on its own"
                    )


def refuse_shortened_quantities(shared: Quantities, columns: Collection[str]) -> None:
    """Refuse a column in place of a quantity that holds several numbers, such as one a window."""
    for name in columns:
        if name in shared and (count := shared[name][0].size) > 1:
            raise InputError(
                f"the column {name!r} has one value a row, and the case has {count}; "
                "leave the column out, or evaluate each case on its own"
            )


def require_clear_headers(model: Model, table: Table) -> None:
    """Refuse a column that looks like an input but would be passed over."""
    quantities, declared = model.declared_quantities, model.declared
    known = {column_key(name): name for name in [*declared, *quantities]}
    absent = {key: name for key, name in known.items() if key not in table}
    for one in declared.values():
        # No cell holds a list of names, so `source_a` is no slip for `sources`.
        if isinstance(one.kind, Names):
            absent.pop(column_key(one.name), None)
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
