"""Auditing a case: how near is its conclusion to a cliff?"""

from operator import attrgetter
from typing import Any

from evidence_core.brittleness.audit.plot_data import histogram, profile
from evidence_core.brittleness.audit.report import audit_sentences
from evidence_core.brittleness.audit.scopes import SCOPES, Advance, analyse
from evidence_core.brittleness.audit.summary import conclusion_of, describe_factor, describe_scope
from evidence_core.brittleness.perturbed_case import PerturbedCase
from evidence_core.brittleness.verdict import REACH, VerdictRule
from evidence_core.casework.cases import CaseSource
from evidence_core.casework.evaluation import Evaluation, evaluate
from evidence_core.contract.domains import Domain
from evidence_core.contract.values import checked_number
from evidence_core.document.wording import template_overrides
from evidence_core.errors import located
from evidence_core.json_values import plain
from evidence_core.laboratory import Laboratory

DRAWS = Domain(100, 10_000_000, whole=True)
SEEDS = Domain(0, 2**32 - 1, whole=True)


def audit(
    case: CaseSource,
    laboratory: Laboratory | None = None,
    *,
    seed: int = 0,
    draws: int | None = None,
    advance: Advance | None = None,
) -> list[dict[str, Any]]:
    """Each evaluation of a case as plain data, with its audit under the key `audit`."""
    laboratory = laboratory or Laboratory()
    rule = VerdictRule(**laboratory.verdict)
    evaluations = evaluate(case, laboratory)
    with template_overrides(laboratory.templates):
        return [
            {
                **one.to_dict(),
                "audit": audit_evaluation(one, rule=rule, seed=seed, draws=draws, advance=advance),
            }
            for one in evaluations
        ]


def audit_evaluation(
    evaluation: Evaluation,
    *,
    rule: VerdictRule | None = None,
    seed: int = 0,
    draws: int | None = None,
    advance: Advance | None = None,
) -> dict[str, Any]:
    """One evaluation's audit as strict JSON. `draws` is the model's own number by default."""
    rule = rule or VerdictRule()
    draws = whole_number("draws", evaluation.model.draws if draws is None else draws, DRAWS)
    seed = whole_number("seed", seed, SEEDS)
    with located(evaluation.request.place):
        varied = PerturbedCase.of(evaluation.prepared)
    # An LR that is withheld or held at a bound does not move, and so cannot rank the inputs.
    on_raw = evaluation.bounded or evaluation.withheld is not None
    measure = attrgetter("raw" if on_raw else "support")
    analysis = analyse(
        varied.respond,
        conclusion_of(evaluation, rule),
        varied.factors,
        measure,
        draws=draws,
        seed=seed,
        advance=advance,
    )
    scopes = {
        scope: describe_scope(analysis.scopes.get(scope), varied, evaluation, rule)
        for scope in SCOPES
    }
    content: dict[str, Any] = plain(
        {
            "verdict": scopes["combined"]["verdict"],
            "sentences": [],
            "log10_lr": evaluation.log10_lr,
            "rule": rule,
            "seed": seed,
            "draws": draws,
            "reach": REACH,
            "sensitivity_of": "raw_log10_lr" if on_raw else "log10_lr",
            "default_uncertainties": [factor.name for factor in varied.factors if factor.default],
            "factors": [
                describe_factor(
                    factor, analysis.sweeps.get(factor.name), varied, evaluation, on_raw
                )
                for factor in evaluation.prepared.factors
            ],
            **scopes,
            "stress": evaluation.model.stress(evaluation.prepared),
            "figures": {
                "histogram": histogram(analysis, evaluation),
                "profile": profile(analysis, varied, evaluation, draws),
            },
        }
    )
    content["sentences"] = audit_sentences(content)
    return content


def whole_number(name: str, value: object, domain: Domain) -> int:
    with located(name):
        return int(checked_number(value, domain))
