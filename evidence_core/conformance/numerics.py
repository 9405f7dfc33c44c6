"""Checks of what a model computes."""

from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

import attrs
import numpy as np

from evidence_core.arrays import FloatArray
from evidence_core.casework.evaluation import evaluate_request
from evidence_core.casework.preparation import fit_settings, read_inputs
from evidence_core.casework.specifications import reference_results, specification_results
from evidence_core.conformance.example_cases import ExampleCases, Excused
from evidence_core.contract.reader import InputReader
from evidence_core.errors import ModelError
from evidence_core.files import sha256_of
from evidence_core.json_values import to_json
from evidence_core.tables import Table
from evidence_core.validation import cllr

_ROWS = 32
_DOMAIN_ROWS = 4000
# A calibrated model fails about once in 15,000 seeds.
_STANDARD_ERRORS = 4


def inputs_unchanged(given: ExampleCases) -> None:
    (request, written), case = given.written, given.case
    # The quantities are read-only, so a model that writes to them raises here.
    case.run(given.nearby_cases(_ROWS))
    list(specification_results(case))
    list(reference_results(case, 1, given.seed))
    if sha256_of(request.folder / ".") != written:
        raise ModelError("the model changed a file of its case")
    fresh = read_inputs(given.model, request.inputs, InputReader(request.folder))
    for name, value in fresh.items():
        if _content(value) != _content(getattr(case.inputs, name)):
            raise ModelError(f"the model changed its input {name}")
    used = dict(_arrays(case.fitted_settings))
    if any(used.get(place) != held for place, held in _arrays(fit_settings(given.model, fresh))):
        raise ModelError("the model changed an array that its `fit` gave")


def _arrays(value: Any, place: tuple[Any, ...] = ()) -> Iterator[tuple[Any, Any]]:
    """Each array that a fitted value holds, by its place. Anything else may be a cache."""
    if isinstance(value, np.ndarray):
        yield place, _content(value)
    elif attrs.has(type(value)):
        yield from _arrays(attrs.asdict(value, recurse=False), place)
    elif isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _arrays(item, (*place, key))


def _content(value: Any) -> Any:
    """All that a value holds, however large, in a form that compares."""
    match value:
        case Table():
            return [(name, value.text(name).tolist()) for name in value.names]
        case np.ndarray() if value.dtype != object:
            return value.shape, value.tobytes()
        case Mapping():
            return [(key, _content(item)) for key, item in value.items()]
        case list() | tuple() | np.ndarray():
            return [_content(item) for item in value]
        case float():
            return repr(value)
        case str() | int() | PurePath() | None:
            return value
    if attrs.has(type(value)):
        return _content(attrs.asdict(value, recurse=False, filter=lambda field, _: field.init))
    # The attributes of any other object may be caches, which are filled by use.
    return _content(value.to_dict()) if hasattr(value, "to_dict") else None


def results_repeat(given: ExampleCases) -> None:
    cases = given.nearby_cases(_ROWS)
    first, second = given.case.run(cases), given.case.run(cases)
    if not np.array_equal(first.log10_lr, second.log10_lr, equal_nan=True):
        raise ModelError("the same batch gave other LRs the second time")
    if to_json(evaluate_request(given.example.request, model=given.model)) != to_json(
        given.example
    ):
        raise ModelError("the example gave another result the second time")
    if to_json(given.simulated_cases(_ROWS, True)) != to_json(given.simulated_cases(_ROWS, True)):
        raise ModelError("the simulator gave other cases for the same seed")


def batch_equals_rows(given: ExampleCases) -> None:
    simulated = [cases for side in (True, False) for cases in given.simulated_cases(_ROWS, side)]
    for cases in [given.nearby_cases(_ROWS), *simulated]:
        together = given.case.run(cases)
        for row in range(cases.cases):
            alone = given.case.run(cases.take(slice(row, row + 1)))
            values = together.log10_lr[row], alone.log10_lr[0]
            reasons = together.reasons[together.reason[row]], alone.reasons[alone.reason[0]]
            if not np.isclose(*values, rtol=1e-7, atol=1e-7, equal_nan=True) or len({*reasons}) > 1:
                raise ModelError(
                    f"log10 LR is {values[0]} in a batch and {values[1]} alone, "
                    f"for {cases.case(row)}"
                )


def no_nan_in_domain(given: ExampleCases) -> str:
    cases = given.cases_across_domain(min(_DOMAIN_ROWS, given.model.draws))
    results = given.case.run(cases)
    excluded = int(results.excluded.sum())
    withheld = np.count_nonzero(results.reason) - excluded
    return f"{cases.cases:,} cases, {withheld:,} withheld" + f", {excluded:,} excluded" * (
        excluded > 0
    )


def calibrated(given: ExampleCases) -> str:
    """The mean of 1/(1 + LR) under the first proposition is that of LR/(1 + LR) under the second.

    That holds within any region of the findings, so withheld cases add nothing to either mean.
    """
    size = given.model.draws
    sides = [list(map(given.case.run, given.simulated_cases(size, side))) for side in (True, False)]
    if not all(sides):
        raise Excused("the model has no simulator")
    first, second = (np.concatenate([each.signed for each in side]) for side in sides)
    cost = f"Cllr {_cllr(first, second):.3g} on {2 * size:,} simulated cases"
    if any(np.any(each.limits.get("", False)) for side in sides for each in side):
        raise Excused(f"its LRs are bounded; {cost}")
    if not (fault := _imbalance(first, second)):
        # Where hardly any case misleads, LRs that are all ten times too strong would pass too.
        if not all(_imbalance(first + slip, second + slip) for slip in (-1, 1)):
            raise Excused(f"this check has no power here, as too few cases mislead; {cost}")
        return cost
    if given.model.departure:
        raise Excused(f"declared departure: {given.model.departure} {cost}")
    raise ModelError(f"{fault}; {cost}")


def _imbalance(first: FloatArray, second: FloatArray) -> str | None:
    """How the two means differ, where they differ by more than chance allows."""
    wrong, size = (_share(-first), _share(second)), len(first)
    # The last term allows for misleading cases too rare to have been drawn.
    allowed = _STANDARD_ERRORS * np.sqrt((wrong[0].var() + wrong[1].var()) / size) + 4 / size
    if abs(wrong[0].mean() - wrong[1].mean()) <= allowed:
        return None
    return (
        f"1/(1 + LR) averages {wrong[0].mean():.4g} under the prosecution proposition and "
        f"LR/(1 + LR) {wrong[1].mean():.4g} under the defence's, which should agree within "
        f"{allowed:.2g}"
    )


def _share(log10_lr: FloatArray) -> FloatArray:
    """LR/(1 + LR), and 0 where the LR is withheld."""
    share: FloatArray = 0.5 + 0.5 * np.tanh(log10_lr * np.log(10) / 2)
    return np.nan_to_num(share)


def _cllr(first: FloatArray, second: FloatArray) -> float:
    """A withheld LR says nothing, so it costs as much as an LR of 1."""
    log10_lr = np.concatenate([first, second])
    truth = np.arange(len(log10_lr)) < len(first)
    return cllr(np.where(np.isnan(log10_lr), 0, log10_lr), truth)
