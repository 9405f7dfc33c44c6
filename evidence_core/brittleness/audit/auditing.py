"""Auditing a case: how near is its conclusion to a cliff?"""

from evidence_core.brittleness.audit.content import audit_content
from evidence_core.brittleness.audit.results import Audit, AuditedEvaluation
from evidence_core.brittleness.audit.tasks import AuditTask, early_help
from evidence_core.brittleness.verdict import VerdictRule
from evidence_core.casework.cases import CaseSource, load_case
from evidence_core.casework.evaluation import Evaluation, evaluate, under_settings
from evidence_core.cores import map_on_cores
from evidence_core.laboratory import Laboratory
from evidence_core.progress import Advance
from evidence_core.results.evaluation import RecordedEvaluation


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
    with under_settings(laboratory):
        case = load_case(case)
    with early_help(case.requests, laboratory, jobs):
        evaluations = evaluate(case, laboratory)
        tasks = [AuditTask.of(each, seed, draws) for each in evaluations]
        audits = map_on_cores(audit_content, tasks, jobs=jobs, advance=advance)
    pairs = zip(evaluations, audits, strict=True)
    return [AuditedEvaluation(each.to_dict(), audit=Audit(found)).content for each, found in pairs]


def audit_evaluation(
    evaluation: Evaluation,
    *,
    rule: VerdictRule | None = None,
    seed: int = 0,
    draws: int | None = None,
    jobs: int | None = None,
    advance: Advance | None = None,
) -> Audit:
    """One evaluation's audit as strict JSON. By default, the rule is that of the laboratory that
    it was evaluated for, and `draws` is the model's own number."""
    task = AuditTask.of(evaluation, seed, draws, rule)
    return Audit(map_on_cores(audit_content, [task], jobs=jobs, advance=advance)[0])
