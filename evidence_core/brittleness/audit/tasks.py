"""An audit that is yet to be made, in this process or another."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import attrs

from evidence_core.brittleness.perturbed_case import PerturbedCase
from evidence_core.brittleness.search.response import Conclusion
from evidence_core.brittleness.verdict import VerdictRule
from evidence_core.casework.cases import Request
from evidence_core.casework.evaluation import Evaluation, describe_method, evaluate_request
from evidence_core.casework.reuse import SettingsCache
from evidence_core.contract.domains import Domain
from evidence_core.contract.values import checked_number
from evidence_core.cores import helper_standing_by
from evidence_core.errors import ModelError, located
from evidence_core.helper_process import Spare
from evidence_core.json_values import plain
from evidence_core.laboratory import Laboratory
from evidence_core.loaded_code import described
from evidence_core.registry import installed

DRAWS = Domain(100, 10_000_000, whole=True)
SEEDS = Domain(0, 2**32 - 1, whole=True)
#: A model with no more draws than this is costly.
COSTLY_DRAWS = 10_000

_HELPERS_FITS = SettingsCache()


@attrs.frozen(eq=False)
class AuditTask:
    evaluation: Evaluation
    varied: PerturbedCase
    conclusion: Conclusion
    rule: VerdictRule
    seed: int
    draws: int

    @classmethod
    def of(
        cls, evaluation: Evaluation, seed: int, draws: int | None, rule: VerdictRule | None = None
    ) -> "AuditTask":
        rule = rule or VerdictRule(**evaluation.laboratory.verdict)
        draws = whole_number("draws", evaluation.model.draws if draws is None else draws, DRAWS)
        seed = whole_number("seed", seed, SEEDS)
        with located(evaluation.request.place):
            varied = PerturbedCase.of(evaluation.prepared)
        fold = math.log10(rule.fold_change)
        conclusion = Conclusion(evaluation.signed_log10_lr, evaluation.scale.signed_band, fold)
        return cls(evaluation, varied, conclusion, rule, seed, draws)

    @property
    def on_raw(self) -> bool:
        """An LR that is withheld or held at a bound does not move, so cannot rank the inputs."""
        return self.evaluation.bounded or self.evaluation.withheld is not None

    def __reduce__(self) -> tuple[Any, ...]:
        """A prepared case holds a model's closures, so another process prepares its own."""
        given = self.evaluation
        source = given.request, given.laboratory, _essentials(given)
        return _evaluated_again, (*source, self.seed, self.draws, self.rule)


def fills_the_cores(tasks: Sequence[object]) -> bool:
    """Whether these are one costly audit, whose own parts keep every core busy."""
    match tasks:
        case [AuditTask(evaluation=evaluation)]:
            return evaluation.model.draws <= COSTLY_DRAWS
    return False


def early_help(
    requests: Sequence[Request], laboratory: Laboratory | None, jobs: int | None
) -> AbstractContextManager[None]:
    """For evaluating and auditing these. A helper evaluates one too, if the work will be long or a
    command has started one anyway."""
    model = installed().models.get(requests[-1].model)
    is_long = len(requests) > 1 or (model and model.draws <= COSTLY_DRAWS)
    if not (is_long or Spare.current.get()):
        return nullcontext()
    return helper_standing_by(partial(_evaluated_in_helper, requests[-1], laboratory), jobs)


def _evaluated_in_helper(request: Request, laboratory: Laboratory | None) -> Evaluation:
    with _HELPERS_FITS.in_use():
        return evaluate_request(request, laboratory)


def _evaluated_again(
    request: Request, laboratory: Laboratory, expected: object, *options: Any
) -> AuditTask:
    evaluation = _evaluated_in_helper(request, laboratory)
    # As for a model that was changed in the caller's process, or a file that has changed since.
    if _essentials(evaluation) != expected:
        raise ModelError(f"{request.model} gives another result in this process")
    return AuditTask.of(evaluation, *options)


def _essentials(evaluation: Evaluation) -> object:
    model, case = evaluation.model, evaluation.prepared
    own = {
        name: described(value) for name, value in vars(model).items() if name in dir(type(model))
    }
    method = describe_method(model), own, evaluation.scale
    doubts = [(f.name, str(f.uncertainty_in(case.quantities))) for f in case.factors]
    results = evaluation.log10_lr, evaluation.raw_log10_lr, evaluation.statement, evaluation.terms
    return plain([method, doubts, results, case.quantities.case()])


def whole_number(name: str, value: object, domain: Domain) -> int:
    with located(name):
        return int(checked_number(value, domain))
