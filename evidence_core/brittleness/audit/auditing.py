"""Auditing a case: how near is its conclusion to a cliff?"""

from functools import cached_property
from typing import Any

import attrs

from evidence_core.brittleness.audit.content import audit_content
from evidence_core.brittleness.audit.results import Audit, AuditedEvaluation
from evidence_core.brittleness.verdict import VerdictRule
from evidence_core.casework.cases import CaseSource, Request
from evidence_core.casework.evaluation import Evaluation, evaluate, evaluate_request, under_settings
from evidence_core.contract.domains import Domain
from evidence_core.contract.values import checked_number
from evidence_core.cores import Advance, map_on_cores
from evidence_core.errors import ModelError, located
from evidence_core.laboratory import Laboratory
from evidence_core.results.audit import AuditContent
from evidence_core.results.evaluation import RecordedEvaluation

DRAWS = Domain(100, 10_000_000, whole=True)
SEEDS = Domain(0, 2**32 - 1, whole=True)


def audit(
    case: CaseSource,
    laboratory: Laboratory | None = None,
    *,
    seed: int = 0,
    draws: int | None = None,
    jobs: int | None = None,
    advance: Advance | None = None,
) -> list[RecordedEvaluation]:
    """Each evaluation of a case as plain data, with its audit under the key `audit`."""
    tasks = [AuditTask.of(each, seed, draws) for each in evaluate(case, laboratory)]
    audits = map_on_cores(AuditTask.run, tasks, jobs=jobs, advance=advance)
    pairs = zip(tasks, audits, strict=True)
    return [AuditedEvaluation(task.result, audit=Audit(found)).content for task, found in pairs]


def audit_evaluation(
    evaluation: Evaluation,
    *,
    rule: VerdictRule | None = None,
    seed: int = 0,
    draws: int | None = None,
    advance: Advance | None = None,
) -> Audit:
    """One evaluation's audit as strict JSON. By default, the rule is that of the laboratory that
    it was evaluated for, and `draws` is the model's own number."""
    task = AuditTask.of(evaluation, seed, draws, rule)
    return Audit(map_on_cores(AuditTask.run, [task], advance=advance)[0])


@attrs.frozen(eq=False, slots=False)
class AuditTask:
    """An audit that is yet to be made, here or in another process."""

    evaluation: Evaluation
    rule: VerdictRule
    seed: int
    draws: int

    @classmethod
    def of(
        cls, evaluation: Evaluation, seed: int, draws: int | None, rule: VerdictRule | None = None
    ) -> "AuditTask":
        rule = rule or VerdictRule(**evaluation.laboratory.verdict)
        draws = whole_number("draws", evaluation.model.draws if draws is None else draws, DRAWS)
        return cls(evaluation, rule, whole_number("seed", seed, SEEDS), draws)

    @cached_property
    def result(self) -> RecordedEvaluation:
        return self.evaluation.to_dict()

    def run(self, advance: Advance) -> AuditContent:
        with under_settings(self.evaluation.laboratory):
            return audit_content(self.evaluation, self.rule, self.seed, self.draws, advance)

    def __reduce__(self) -> tuple[Any, ...]:
        """A prepared case holds a model's closures, so another process prepares its own."""
        source = self.evaluation.request, self.evaluation.laboratory
        return _evaluated_again, (*source, self.fingerprint, self.rule, self.seed, self.draws)

    @property
    def fingerprint(self) -> object:
        model = self.evaluation.model
        return self.result, model.draws, model.resamples


def _evaluated_again(
    request: Request, laboratory: Laboratory, expected: object, *options: Any
) -> AuditTask:
    task = AuditTask(evaluate_request(request, laboratory), *options)
    # As for a model that was changed in the caller's process, or a file that has changed since.
    if task.fingerprint != expected:
        raise ModelError(f"{request.model} gives another result in this process")
    return task


def whole_number(name: str, value: object, domain: Domain) -> int:
    with located(name):
        return int(checked_number(value, domain))
