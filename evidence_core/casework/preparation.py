"""From the inputs as a case gives them to quantities that a model can compute with."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from evidence_core.casework.cases import Request
from evidence_core.contract.factors import Factor
from evidence_core.contract.model import Model, PreparedCase, as_model_error
from evidence_core.contract.quantities import Quantities
from evidence_core.contract.reader import InputReader
from evidence_core.contract.uncertainty import Between, Uncertainty
from evidence_core.contract.values import checked_table
from evidence_core.errors import InputError, listed, located, unknown


def prepare(model: Model, request: Request) -> PreparedCase:
    """Check a request's inputs, fit its settings and reduce its data."""
    with located(request.place):
        reader = InputReader(request.folder)
        values = read_inputs(model, request.inputs, reader)
        with located("inputs"):
            require_inputs(model, values)
        with located("sources"):
            checked_table(request.sources, model.declared)
        case = prepare_values(model, values, reader)
        return attrs.evolve(case, given=request.inputs, factors=_factors(case, request.uncertainty))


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
                values[name] = declared[name].kind.parse(raw, reader)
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
        return model.fit({name: values.get(name, d.default) for name, d in settings.items()})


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


def _factors(case: PreparedCase, stated: Mapping[str, Uncertainty]) -> tuple[Factor, ...]:
    with as_model_error(case.model):
        factors = [factor for factor in case.model.factors(case) if factor.dimensions]
    names = [factor.name for factor in factors]
    # An input's own factors come last, so that they win over one entry for the whole input.
    for name, uncertainty in sorted(stated.items(), key=lambda entry: entry[0] in names):
        with located(f"uncertainty.{name}"):
            parts = [factor.name for factor in factors if name in (factor.name, factor.input)]
            if not parts:
                raise unknown("uncertain input of this case", name, names)
            if name not in names and not uncertainty.fixed:
                raise InputError(f"{name} is perturbed through {listed(parts)}; name one of those")
            for index, factor in enumerate(factors):
                if factor.name == name or (uncertainty.fixed and factor.input == name):
                    _require_range(factor, uncertainty, case.quantities)
                    factors[index] = attrs.evolve(factor, uncertainty=uncertainty, default=False)
    return tuple(factors)


def _require_range(factor: Factor, uncertainty: Uncertainty, quantities: Quantities) -> None:
    if not isinstance(uncertainty, Between):
        return
    low, high, value = uncertainty.low, uncertainty.high, factor.value_in(quantities)
    if low < factor.domain.low or high > factor.domain.high:
        raise InputError(f"{low:g} to {high:g} leaves the domain: it must be {factor.domain}")
    if np.any((value < low) | (value > high)):
        shown = listed(f"{number:.10g}" for number in value.flat)
        raise InputError(f"{low:.10g} to {high:.10g} does not hold the case's own value, {shown}")
