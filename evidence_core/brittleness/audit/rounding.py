"""A cliff's point in few digits, for a reader who will type it in."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from evidence_core.arrays import BoolArray, FloatArray
from evidence_core.casework.specifications import results_under
from evidence_core.contract.model import PreparedCase, Specification
from evidence_core.contract.quantities import Quantities, breaks_any, is_categorical

MOST_NUMBERS = 12
MOST_READINGS = 40
DIGITS_OF_MOVE = (3, 4, 6)


def short_point(
    case: PreparedCase, moved: dict[str, FloatArray], changes: Callable[[FloatArray], BoolArray]
) -> dict[str, FloatArray] | None:
    """The moved quantities, rounded as far as still `changes` the conclusion.

    None where there are too many numbers to print.
    """
    if sum(values.size for values in moved.values()) > MOST_NUMBERS:
        return None
    model, declared = case.model, case.model.declared_quantities
    if not all(name in case.quantities and name in declared for name in moved):
        return moved
    for digits in DIGITS_OF_MOVE:
        point = {n: rounded_outward(v, case.quantities[n][0], digits) for n, v in moved.items()}
        there = case.quantities.replace(Quantities.of_case(point))
        numbers = [name for name in point if not is_categorical(point[name])]
        allowed = all(declared[name].domain.contains(point[name]).all() for name in numbers)
        if allowed and not breaks_any(model.constraints, there) and changes(case.run(there).signed):
            return point
    return moved


def short_inputs(
    case: PreparedCase,
    moved: dict[str, FloatArray],
    inputs: Mapping[str, Any],
    changes: Callable[[FloatArray], BoolArray],
) -> dict[str, list[Any]] | None:
    """Each input in the case and past the cliff, rounded as far as still `changes` the conclusion.

    This serves where several quantities stand for one input, as for single readings.
    """
    start = case.model.inputs_giving(case, {name: case.quantities[name][0] for name in moved})
    if start is None or sum(np.size(value) for value in _parts(inputs)) > MOST_READINGS:
        return None

    def rounded(value: Any, own: Any, digits: int) -> Any:
        if isinstance(value, list):
            return [rounded(*pair, digits) for pair in zip(value, own, strict=True)]
        return rounded_outward(value, own, digits).astype(np.asarray(value).dtype)

    for digits in (2, *DIGITS_OF_MOVE):
        point = {name: rounded(inputs[name], start[name], digits) for name in inputs}
        if changes(results_under(case, Specification("", point)).signed):
            return {name: [start[name], point[name]] for name in point}
    return None


def _parts(inputs: Mapping[str, Any]) -> list[Any]:
    return [
        part
        for value in inputs.values()
        for part in (value if isinstance(value, list) else [value])
    ]


def rounded_outward(values: FloatArray, start: FloatArray, digits: int) -> FloatArray:
    """Values rounded away from their start, to this many digits of the distance from it."""
    if is_categorical(np.asarray(values)):
        return np.asarray(values)
    move = np.where(values == start, 1.0, values - start)
    step = 10 ** (np.floor(np.log10(abs(move))) - digits + 1)
    # The allowance leaves a figure alone that is round already.
    steps = np.sign(move) * np.ceil(np.sign(move) * values / step - 1e-6)
    exact = np.where(step < 1, steps / np.round(1 / step.clip(1e-300, 1)), steps * step)
    return np.where(values == start, values, exact)
