"""Auditing a case: how near is its conclusion to a cliff?"""

from evidence_core.brittleness.audit.content import audit_content
from evidence_core.brittleness.audit.results import Audit, AuditedEvaluation
from evidence_core.brittleness.audit.scopes import Advance
from evidence_core.brittleness.verdict import VerdictRule
from evidence_core.casework.cases import CaseSource
from evidence_core.casework.evaluation import Evaluation, evaluate, under_settings
from evidence_core.contract.domains import Domain
from evidence_core.contract.values import checked_number
from evidence_core.errors import located
from evidence_core.laboratory import Laboratory
from evidence_core.results.evaluation import RecordedEvaluation

DRAWS = Domain(100, 10_000_000, whole=True)
SEEDS = Domain(0, 2**32 - 1, whole=True)


def audit(
    case: CaseSource,
    laboratory: Laboratory | None = None,
    *,
    seed: int = 0,
    draws: int | None = None,
    advance: Advance | None = None,
) -> list[RecordedEvaluation]:
    """Each evaluation of a case as plain data, with its audit under the key `audit`."""
    evaluations = evaluate(case, laboratory)
    audits = [
        audit_evaluation(e, seed=seed, draws=draws, advance=advance).content for e in evaluations
    ]
    pairs = zip(evaluations, audits, strict=True)
    return [AuditedEvaluation(e.to_dict(), audit=a).content for e, a in pairs]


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
    rule = rule or VerdictRule(**evaluation.laboratory.verdict)
    draws = whole_number("draws", evaluation.model.draws if draws is None else draws, DRAWS)
    seed = whole_number("seed", seed, SEEDS)
    with under_settings(evaluation.laboratory):
        return Audit(audit_content(evaluation, rule, seed, draws, advance))


def whole_number(name: str, value: object, domain: Domain) -> int:
    with located(name):
        return int(checked_number(value, domain))
