"""Many cases at once: a row of a table for each."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from evidence_core.arrays import Array
from evidence_core.casework.batch_columns import (
    refuse_shortened_quantities,
    refuse_stale_quantities,
    require_clear_headers,
)
from evidence_core.casework.cases import CaseSource, Request, load_case
from evidence_core.casework.evaluation import require_approved_files, under_settings
from evidence_core.casework.preparation import (
    fit_settings,
    prepare_values,
    read_inputs,
    reduce_inputs,
    require_inputs,
)
from evidence_core.contract.kinds import Choice
from evidence_core.contract.model import Model, as_model_error, run_model
from evidence_core.contract.quantities import MissingQuantity, Quantities, Quantity
from evidence_core.contract.reader import InputReader
from evidence_core.errors import InputError, listed, located
from evidence_core.laboratory import Laboratory
from evidence_core.progress import Advance, stage
from evidence_core.registry import installed
from evidence_core.tables import Table, TableSource, read_cells

if TYPE_CHECKING:
    import pandas as pd

# Small enough for a model's arrays to stay in the processor's cache.
_CHUNK_ROWS = 2**14
_OPINION_COLUMNS = ("belief", "disbelief", "uncertainty")


def batch(
    model: str | Model,
    table: TableSource,
    *,
    case: CaseSource | None = None,
    inputs: Mapping[str, Any] | None = None,
    laboratory: Laboratory | None = None,
    advance: Advance | None = None,
) -> "pd.DataFrame":
    """The table with `log10_lr` and `withheld` added.

    A column gives an input or a reduced quantity. `case` or `inputs` gives what the rows share.
    """
    frame = batch_table(
        model, table, case=case, inputs=inputs, laboratory=laboratory, advance=advance
    ).to_frame()
    if isinstance(table, type(frame)):
        frame.index = table.index
    return frame


def batch_table(
    model: str | Model,
    table: TableSource,
    *,
    case: CaseSource | None = None,
    inputs: Mapping[str, Any] | None = None,
    laboratory: Laboratory | None = None,
    advance: Advance | None = None,
) -> Table:
    """The same as `batch`, with no need of pandas."""
    laboratory = laboratory or Laboratory()
    if isinstance(model, str):
        model = installed().model(model, laboratory.approved)
    with under_settings(laboratory):
        request = _shared_request(model, case, inputs or {})
        with located(request.place):
            require_approved_files(model, request, laboratory)
        return _evaluated(model, table, request, stage(advance))


def _evaluated(model: Model, table: TableSource, request: Request, advance: Advance) -> Table:
    # Each row has its own LR, so one that equals the others' mean changes nothing for them.
    table = read_cells(table, [*model.declared, *model.declared_quantities])
    require_clear_headers(model, table)
    columns, numbers = _columns(model, table)
    with located(request.place):
        values, shared, fitted, read = _shared(model, request)
    in_table = [n for n, one in model.declared.items() if columns.keys() & one.quantities]
    with located(table.source):
        for alternative in model.alternatives:
            alternative.check({*values, *columns, *in_table})
    unknown = {name: np.nan for name, q in model.declared_quantities.items() if q.optional}
    with as_model_error(model):
        spanning = model.batch_quantities(table, values, fitted)
    with located(table.source):
        refuse_shortened_quantities(shared, columns)
        refuse_stale_quantities(model, shared, {**columns, **spanning}, read)
    if not columns and not spanning:
        wanted = listed(model.declared_quantities)
        raise InputError(f"{table.source}: no column is an input of {model.name} ({wanted})")
    quantities = Quantities({**unknown, **shared, **columns, **spanning}, len(table))
    for constraint in model.constraints:
        if (broken := constraint.broken(quantities)).any():
            raise InputError(f"{table.place(int(broken.argmax()))}: {constraint.message}")
    try:
        added = _results(model, quantities, fitted, advance)
    except MissingQuantity as missing:
        raise InputError(
            f"{table.source}: {model.name} needs {missing.args[0]!r}; "
            "add that column, or give the input in a case file"
        ) from None
    if marks := model.marks(fitted):
        added["caution"] = np.full(len(table), "; ".join(marks), object)
    if taken := [name for name in added if name in table]:
        raise InputError(
            f"{table.source}: rename or delete the column {taken[0]!r}: it is a result"
        )
    return table.with_columns({**numbers, **added})


def _shared_request(model: Model, case: CaseSource | None, inputs: Mapping[str, Any]) -> Request:
    if case is None:
        return Request(model.name, inputs, place=model.name)
    request = load_case(case).request_for(model.name)
    return attrs.evolve(request, inputs={**request.inputs, **inputs})


def _shared(
    model: Model, request: Request
) -> tuple[dict[str, Any], Quantities, Any, dict[str, tuple[str, ...]]]:
    """The inputs that rows share, their quantities, the fitted settings, and what each prepared
    quantity may rest on."""
    reader = InputReader(request.folder)
    values = read_inputs(model, request.inputs, reader)
    try:
        require_inputs(model, values)
    except InputError:
        # The table has the rest, so there is no whole case for the model to prepare.
        shared = Quantities.of_case(reduce_inputs(model, values))
        return values, shared, fit_settings(model, values), {}
    read: set[str] = set()

    def note(inputs: object, name: str) -> Any:
        read.add(name)
        return object.__getattribute__(inputs, name)

    noting = type(model.inputs.__name__, (model.inputs,), {"__getattribute__": note})
    case = prepare_values(model, values, reader, noting)
    return (
        values,
        case.quantities,
        case.fitted,
        dict.fromkeys(case.reduction.quantities, tuple(read)),
    )


def _columns(model: Model, table: Table) -> tuple[dict[str, Any], dict[str, Array]]:
    """The quantities that columns give, and those columns as numbers, by header."""
    quantities: dict[str, Any] = {}
    numbers: dict[str, Array] = {}

    def read(name: str, quantity: Quantity) -> Array:
        if quantity.categories:
            return _categories(table, name, Choice(*quantity.categories))
        values = table.numbers(name, blank=quantity.optional)
        outside = ~quantity.domain.contains(values) & ~np.isnan(values)
        table.refuse(outside, name, f"is outside its domain: it must be {quantity.domain}")
        whole = quantity.domain.whole and not quantity.optional
        numbers[table.header(name)] = values.astype(np.int64) if whole else values
        return values

    declared = model.declared
    for name in [name for name in declared if name in table and declared[name].quantities]:
        first = next(iter(declared[name].quantities))
        quantity = model.declared_quantities[first]
        if first != name and first in table:
            raise InputError(f"{table.source}: give the column {name!r} or {first!r}, not both")
        quantities |= declared[name].kind.reduce_column(name, read(name, quantity))
    for name, quantity in model.declared_quantities.items():
        if name in table and table.header(name) not in numbers:
            quantities[name] = read(name, quantity)
    return quantities, numbers


def _categories(table: Table, name: str, choice: Choice) -> Array:
    cells = table.text(name).tolist()
    options = {option.casefold(): option for option in choice.options}
    spelt = {cell: options.get(cell.strip().casefold(), "") for cell in set(cells)}
    names = np.array([spelt[cell] for cell in cells], dtype=str)
    table.refuse(names == "", name, f"is not {choice}")
    return names


def _results(
    model: Model, quantities: Quantities, fitted: Any, advance: Advance
) -> dict[str, Array]:
    parts, excludes = [], False
    for start in range(0, quantities.cases, _CHUNK_ROWS):
        advance(start, quantities.cases)
        results = run_model(model, quantities.take(slice(start, start + _CHUNK_ROWS)), fitted)
        reasons = np.array(results.reasons, object)[results.reason]
        part = {"log10_lr": results.log10_lr, "withheld": reasons, "signed": results.signed}
        excludes |= bool(results.outcome.excluded)
        if opinion := results.outcome.opinion:
            part |= {name: getattr(opinion, name) for name in _OPINION_COLUMNS}
        parts.append({**part, "excluded": results.excluded})
    added = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    excluded, signed = added.pop("excluded"), added.pop("signed")
    if excludes:
        reasons, side = added["withheld"], np.where(signed > 0, "prosecution", "defence")
        added["withheld"] = np.where(excluded, "", reasons)
        added["excluded"] = np.where(excluded, reasons, "")
        added["exclusion_supports"] = np.where(excluded, side, "").astype(object)
    return added
