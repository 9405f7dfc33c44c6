"""Checks of what a model computes."""

import numpy as np

from evidence_core.arrays import FloatArray
from evidence_core.casework.evaluation import evaluate_request
from evidence_core.casework.preparation import read_inputs
from evidence_core.conformance.example_cases import ExampleCases, Excused
from evidence_core.contract.outcomes import Results
from evidence_core.contract.reader import InputReader
from evidence_core.errors import ModelError
from evidence_core.json_values import to_json
from evidence_core.validation import cllr

_ROWS = 32
_DOMAIN_ROWS = 4000
# A calibrated model fails about once in 15,000 seeds.
_STANDARD_ERRORS = 4


def inputs_unchanged(given: ExampleCases) -> None:
    request, case = given.example.request, given.case
    # The quantities are read-only, so a model that writes to them raises here.
    case.run(given.nearby_cases(_ROWS))
    for name, fresh in read_inputs(
        given.model, request.inputs, InputReader(request.folder)
    ).items():
        kind = given.model.declared[name].kind
        if to_json(kind.shown(fresh)) != to_json(kind.shown(getattr(case.inputs, name))):
            raise ModelError(f"the model changed its input {name}")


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
    simulated = [given.simulated_cases(_ROWS, side) for side in (True, False)]
    for cases in filter(None, [given.nearby_cases(_ROWS), *simulated]):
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
    withheld = int(np.count_nonzero(given.case.run(cases).reason))
    return f"{cases.cases:,} cases, {withheld:,} withheld"


def calibrated(given: ExampleCases) -> str:
    """The mean of 1/(1 + LR) under the first proposition is that of LR/(1 + LR) under the second.

    That holds within any region of the findings, so withheld cases add nothing to either mean.
    """
    size = given.model.draws
    cases = [given.simulated_cases(size, side) for side in (True, False)]
    if cases[0] is None or cases[1] is None:
        raise Excused("the model has no simulator")
    first, second = given.case.run(cases[0]), given.case.run(cases[1])
    cost = f"Cllr {_cllr(first, second):.3g} on {2 * size:,} simulated cases"
    if np.any(first.outcome.bounded) or np.any(second.outcome.bounded):
        raise Excused(f"its LRs are bounded; {cost}")
    wrong = _share(-first.log10_lr), _share(second.log10_lr)
    # The last term allows for misleading cases too rare to have been drawn.
    allowed = _STANDARD_ERRORS * np.sqrt((wrong[0].var() + wrong[1].var()) / size) + 4 / size
    if abs(wrong[0].mean() - wrong[1].mean()) <= allowed:
        return cost
    if given.model.departure:
        raise Excused(f"declared departure: {given.model.departure} {cost}")
    raise ModelError(
        f"1/(1 + LR) averages {wrong[0].mean():.4g} under the prosecution proposition and "
        f"LR/(1 + LR) {wrong[1].mean():.4g} under the defence's, which should agree within "
        f"{allowed:.2g}; {cost}"
    )


def _share(log10_lr: FloatArray) -> FloatArray:
    """LR/(1 + LR), and 0 where the LR is withheld."""
    share: FloatArray = 0.5 + 0.5 * np.tanh(log10_lr * np.log(10) / 2)
    return np.nan_to_num(share)


def _cllr(first: Results, second: Results) -> float:
    """A withheld LR says nothing, so it costs as much as an LR of 1."""
    log10_lr = np.nan_to_num(np.concatenate([first.log10_lr, second.log10_lr]))
    return cllr(log10_lr, np.arange(len(log10_lr)) < len(first.log10_lr))
