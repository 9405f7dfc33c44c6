"""One evaluation's audit, put together as its JSON."""

from collections.abc import Mapping, Sequence
from operator import attrgetter

from evidence_core.brittleness.audit.alternatives import (
    cautious_lr,
    describe_specifications,
    reference_draws,
)
from evidence_core.brittleness.audit.plot_data import histogram, profile
from evidence_core.brittleness.audit.report import audit_sentences
from evidence_core.brittleness.audit.scopes import SCOPES, Findings, analyse
from evidence_core.brittleness.audit.summary import (
    NO_DISTANCES,
    conclusion_of,
    describe_factor,
    describe_scope,
)
from evidence_core.brittleness.perturbed_case import PerturbedCase
from evidence_core.brittleness.verdict import REACH, VERDICTS, VerdictRule
from evidence_core.casework.evaluation import Evaluation
from evidence_core.contract.model import PreparedCase
from evidence_core.contract.reader import is_table
from evidence_core.cores import Advance
from evidence_core.errors import located
from evidence_core.json_values import plain
from evidence_core.results.audit import AuditContent, ScopeContent, SpecificationContent
from evidence_core.scales.statements import stated_ratio


def audit_content(
    evaluation: Evaluation, rule: VerdictRule, seed: int, draws: int, advance: Advance
) -> AuditContent:
    """Vary the inputs, the reference data and the method, and judge what they do."""
    with located(evaluation.request.place):
        varied = PerturbedCase.of(evaluation.prepared)
    # An LR that is withheld or held at a bound does not move, and so cannot rank the inputs.
    on_raw = evaluation.bounded or evaluation.withheld is not None
    conclusion = conclusion_of(evaluation, rule)
    measure = attrgetter("raw" if on_raw else "support")
    analysis = analyse(
        varied.respond,
        conclusion,
        varied.factors,
        measure,
        draws=draws,
        seed=seed,
        advance=lambda done, total: advance(70 * done // total, 100),
    )
    scopes = {
        scope: describe_scope(analysis.scopes.get(scope), varied, evaluation, rule, scope)
        for scope in SCOPES
    }
    redrawn = reference_draws(
        evaluation,
        conclusion,
        draws,
        seed,
        lambda done, total: advance(70 + 25 * done // total, 100),
    )
    findings = Findings(redrawn, NO_DISTANCES, {}) if redrawn else None
    scopes["reference"] = describe_scope(findings, varied, evaluation, rule, "reference")
    words = evaluation.prepared.words
    specifications = describe_specifications(evaluation, conclusion, rule, lambda: advance(95, 100))
    assumed = analysis.scopes.get("assumptions")
    tails = {"assumptions": assumed.draws if assumed else None, "reference": redrawn}
    cautious_log10_lr, cautious = cautious_lr(
        evaluation, specifications, tails, _chief_assumption(assumed, words)
    )
    given = evaluation.log10_lr
    verdict, scope = _worst(scopes, specifications)
    content: AuditContent = {
        "verdict": verdict,
        "verdict_scope": scope,
        "sentences": [],
        "log10_lr": given,
        "supports": evaluation.supports,
        "verbal": evaluation.verbal,
        "stated": None if given is None else stated_ratio(given, evaluation.scale),
        "cautious_log10_lr": cautious_log10_lr,
        "cautious": cautious,
        "specifications": specifications,
        "rule": plain(rule),
        "seed": seed,
        "draws": draws,
        "reach": REACH,
        "sensitivity_of": "raw_log10_lr" if on_raw else "log10_lr",
        "default_uncertainties": [factor.name for factor in varied.factors if factor.default],
        "factors": [
            describe_factor(factor, analysis.sweeps.get(factor.name), varied, evaluation, on_raw)
            for factor in evaluation.prepared.factors
        ],
        "measurement": scopes["measurement"],
        "assumptions": scopes["assumptions"],
        "combined": scopes["combined"],
        "reference": scopes["reference"],
        "words": words,
        "fixed_files": [] if redrawn else _files_of_settings(evaluation.prepared),
        "stress": plain(evaluation.model.stress(evaluation.prepared)),
        "figures": {
            "histogram": histogram(analysis, redrawn, evaluation),
            "profile": profile(analysis, varied, evaluation, draws),
        },
    }
    strict: AuditContent = plain(content)
    strict["sentences"] = audit_sentences(strict)
    return strict


def _worst(
    scopes: Mapping[str, ScopeContent], specifications: Sequence[SpecificationContent]
) -> tuple[str, str | None]:
    """The worst verdict, and where it arose. Nothing is robust whose inputs were all held fixed."""
    found = [("specifications", row["verdict"]) for row in specifications]
    found += [(name, scopes[name]["verdict"]) for name in ("combined", "reference", *SCOPES)]
    for worst in VERDICTS[:-1]:
        if where := [name for name, verdict in found if verdict == worst]:
            return worst, where[0]
    return scopes["combined"]["verdict"], None


def _chief_assumption(findings: Findings | None, words: Mapping[str, str]) -> str | None:
    """The meaning of the assumption that causes most of the spread."""
    if findings is None or isinstance(sobol := findings.sobol, str):
        return None
    group = max(sobol, key=lambda name: round(sobol[name].total, 6))
    return words.get(group, group)


def _files_of_settings(case: PreparedCase) -> list[str]:
    return [
        name
        for name, declared in case.model.declared.items()
        if declared.role == "setting"
        and declared.kind.reads_files
        and is_table(case.given.get(name))
    ]
