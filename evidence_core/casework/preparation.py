"""From the inputs as a case gives them to quantities that a model can compute with."""

from collections.abc import Mapping
from typing import Any

import attrs

from evidence_core.casework.cases import Request
from evidence_core.casework.reuse import fitted_once, parsed
from evidence_core.casework.uncertainties import factors_of
from evidence_core.contract.model import Model, PreparedCase, as_model_error
from evidence_core.contract.quantities import Quantities
from evidence_core.contract.reader import InputReader
from evidence_core.contract.values import checked_table
from evidence_core.errors import InputError, listed, located


def prepare(model: Model, request: Request, *, with_factors: bool = True) -> PreparedCase:
    """Check a request's inputs, fit its settings and reduce its data."""
    with located(request.place):
        reader = InputReader(request.folder)
        values = read_inputs(model, request.inputs, reader)
        with located("inputs"):
            require_inputs(model, values)
            for name in request.own_inputs:
                if model.declared[name].role == "measurement":
                    raise InputError(
                        f"{name} is a finding, and every defence is weighed on the same findings; "
                        "give it under [evaluation.inputs]"
                    )
        with located("sources"):
            checked_table(request.sources, model.declared)
        case = prepare_values(model, values, reader)
        factors = factors_of(case, request.uncertainty) if with_factors else ()
        return attrs.evolve(case, given=request.inputs, factors=factors)


def read_inputs(model: Model, given: Mapping[str, Any], reader: InputReader) -> dict[str, Any]:
    """The checked values of the inputs that are given."""
    declared = model.declared
    with located("inputs"):
        checked_table(given, declared)
    values = {}
    for name, raw in given.items():
        if raw is not None:
            reader.name, reader.findings = name, declared[name].role == "measurement"
            with located(f"inputs.{name}"):
                values[name] = parsed(declared[name], raw, reader)
    return values


def require_inputs(model: Model, values: Mapping[str, Any]) -> None:
    """Refuse a case that lacks an input, or gives two that exclude each other."""
    for name, declared in model.declared.items():
        if declared.required and name not in values:
            raise InputError(f"{name!r} is missing: {declared.meaning}")
    for alternative in model.alternatives:
        alternative.check(values)


def fit_settings(model: Model, values: Mapping[str, Any]) -> Any:
    settings = {n: d for n, d in model.declared.items() if d.role == "setting"}
    for name, declared in settings.items():
        if declared.required and name not in values:
            raise InputError(f"the setting {name!r} is missing; give it in a case file")
    with as_model_error(model):
        return fitted_once(
            model, {name: values.get(name, d.default) for name, d in settings.items()}
        )


def reduce_inputs(model: Model, values: Mapping[str, Any]) -> dict[str, Any]:
    """The quantities that the inputs' kinds give, defaults included."""
    quantities: dict[str, Any] = {}
    for name, declared in model.declared.items():
        value = values.get(name, None if declared.required else declared.default)
        if value is not None and declared.role != "setting":
            quantities |= declared.kind.reduce(name, value)
    return quantities


def prepare_values(
    model: Model,
    values: Mapping[str, Any],
    reader: InputReader,
    inputs_class: type | None = None,
    fitted: Any = None,
) -> PreparedCase:
    """Run a model's once-a-case step on a whole set of checked inputs."""
    of_inputs = reduce_inputs(model, values)
    _require_constraints(model, Quantities.of_case(of_inputs))
    fitted = fit_settings(model, values) if fitted is None else fitted
    inputs = (inputs_class or model.inputs)(**values)
    with as_model_error(model):
        reduction = model.prepare(inputs, fitted)
    quantities = Quantities.of_case({**of_inputs, **reduction.quantities})
    _require_constraints(model, quantities)
    used = fitted if reduction.fitted is None else reduction.fitted
    return PreparedCase(model, inputs, used, quantities, reduction, reader, values, fitted)


def _require_constraints(model: Model, quantities: Quantities) -> None:
    for constraint in model.constraints:
        if constraint.broken(quantities).any():
            values = listed(f"{name} = {quantities.case()[name]}" for name in constraint.names)
            raise InputError(f"inputs: {constraint.message} ({values})")
