"""Auditing a case: how near is its conclusion to a cliff?"""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING

from evidence_core.brittleness.audit.alternatives import (
    cautious_lr,
    describe_specifications,
    reference_draws,
)
from evidence_core.brittleness.audit.plot_data import histogram, profile
from evidence_core.brittleness.audit.report import audit_sentences, drawings
from evidence_core.brittleness.audit.scopes import SCOPES, Advance, Findings, analyse
from evidence_core.brittleness.audit.summary import (
    NO_DISTANCES,
    conclusion_of,
    describe_factor,
    describe_scope,
)
from evidence_core.brittleness.perturbed_case import PerturbedCase
from evidence_core.brittleness.verdict import REACH, VERDICTS, VerdictRule
from evidence_core.casework.cases import CaseSource
from evidence_core.casework.evaluation import Evaluation, evaluate, under_settings
from evidence_core.contract.domains import Domain
from evidence_core.contract.model import PreparedCase
from evidence_core.contract.reader import is_table
from evidence_core.contract.values import checked_number
from evidence_core.document.figures import Canvas, canvas_of
from evidence_core.errors import located, unknown
from evidence_core.json_values import plain
from evidence_core.laboratory import Laboratory
from evidence_core.results import Result
from evidence_core.results.audit import AuditContent, ScopeContent, SpecificationContent
from evidence_core.results.evaluation import RecordedEvaluation

if TYPE_CHECKING:
    import pandas as pd

DRAWS = Domain(100, 10_000_000, whole=True)
SEEDS = Domain(0, 2**32 - 1, whole=True)


class Audit(Result[AuditContent]):
    """One evaluation's audit. Its keys are those of `AuditContent`."""

    def to_frame(self) -> "pd.DataFrame":
        """A row for each scope, with its verdict, shares of draws and distances."""
        from pandas import DataFrame

        keys = [k for k in ScopeContent.__annotations__ if "probability" in k or "distance" in k]
        scopes = [*SCOPES, "reference"]
        return DataFrame([self[scope] for scope in scopes], scopes, ["verdict", *keys])

    def plot(self, name: str | None = None) -> Canvas:
        """One of the report's figures, by default the first, as a matplotlib figure."""
        drawable = drawings(self.content)
        if (name := name or next(iter(drawable), "histogram")) not in drawable:
            raise unknown("figure of this audit", name, drawable)
        return canvas_of(*drawable[name])

    def __repr__(self) -> str:
        return f"<Audit: {self['verdict']}, from {self['draws']:,} draws>"


class AuditedEvaluation(Result[RecordedEvaluation]):
    """An evaluation's JSON, with its audit under the key `audit`."""

    def to_frame(self) -> "pd.DataFrame":
        """The audit's table."""
        return Audit(self["audit"]).to_frame()

    def plot(self, name: str | None = None) -> Canvas:
        """One of the audit's figures."""
        return Audit(self["audit"]).plot(name)

    def __repr__(self) -> str:
        result = "no LR" if self["log10_lr"] is None else f"log10 LR {self['log10_lr']:.3f}"
        return f"<Evaluation {self['model']}: {result}, {self['audit']['verdict']}>"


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
        return _audited(evaluation, rule, seed, draws, advance)


def _audited(
    evaluation: Evaluation, rule: VerdictRule, seed: int, draws: int, advance: Advance | None
) -> Audit:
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
        advance=advance,
    )
    scopes = {
        scope: describe_scope(analysis.scopes.get(scope), varied, evaluation, rule, scope)
        for scope in SCOPES
    }
    redrawn = reference_draws(evaluation, conclusion, draws, seed)
    findings = Findings(redrawn, NO_DISTANCES, {}) if redrawn else None
    scopes["reference"] = describe_scope(findings, varied, evaluation, rule, "reference")
    specifications = describe_specifications(evaluation, conclusion, rule)
    words = _words(evaluation.prepared)
    assumed = analysis.scopes.get("assumptions")
    tails = {"assumptions": assumed.draws if assumed else None, "reference": redrawn}
    cautious_log10_lr, cautious = cautious_lr(
        evaluation, specifications, tails, _chief_assumption(assumed, words)
    )
    verdict, scope = _worst(scopes, specifications)
    content: AuditContent = {
        "verdict": verdict,
        "verdict_scope": scope,
        "sentences": [],
        "log10_lr": evaluation.log10_lr,
        "supports": evaluation.supports,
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
    result = Audit(plain(content))
    result["sentences"] = audit_sentences(result.content)
    return result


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


def _words(case: PreparedCase) -> dict[str, str]:
    """What a report calls each input, quantity and factor, in place of its name in the code."""
    model = case.model
    words = {name: quantity.meaning for name, quantity in model.declared_quantities.items()}
    words |= {factor.name: factor.meaning for factor in case.factors if factor.meaning}
    words = {name: declared.meaning for name, declared in model.declared.items()} | words
    return words | {name: said for name, (_, said) in model.notation.items()}


def _files_of_settings(case: PreparedCase) -> list[str]:
    return [
        name
        for name, declared in case.model.declared.items()
        if declared.role == "setting"
        and declared.kind.reads_files
        and is_table(case.given.get(name))
    ]


def whole_number(name: str, value: object, domain: Domain) -> int:
    with located(name):
        return int(checked_number(value, domain))
