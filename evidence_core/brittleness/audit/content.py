"""One evaluation's audit, put together as its JSON."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from operator import attrgetter
from typing import Any

from evidence_core.brittleness.audit.alternatives import (
    cautious_lr,
    describe_specifications,
    reference_count,
    reference_reading,
)
from evidence_core.brittleness.audit.monte_carlo import Draws
from evidence_core.brittleness.audit.plot_data import histogram, profile
from evidence_core.brittleness.audit.report import audit_sentences
from evidence_core.brittleness.audit.scopes import SCOPES, Analysis, Findings, analyse
from evidence_core.brittleness.audit.summary import (
    NO_DISTANCES,
    describe_factor,
    describe_scope,
)
from evidence_core.brittleness.audit.tasks import AuditTask
from evidence_core.brittleness.search.response import Reading
from evidence_core.brittleness.verdict import REACH, VERDICTS
from evidence_core.casework.evaluation import under_settings
from evidence_core.contract.model import PreparedCase
from evidence_core.contract.reader import is_table
from evidence_core.cores import map_on_cores
from evidence_core.json_values import plain
from evidence_core.progress import Advance
from evidence_core.results.audit import AuditContent, ScopeContent, SpecificationContent
from evidence_core.scales.statements import stated_ratio

#: The reference draws are dealt out in this many parts.
REFERENCE_PARTS = 20


def audit_content(task: AuditTask, advance: Advance) -> AuditContent:
    """Vary the inputs, the reference data and the method, and judge what they do."""
    return content_of_parts(task, audit_parts(task, slice(None), advance))


def audit_parts(task: AuditTask, which: slice, advance: Advance) -> list[Any]:
    """The results of some of an audit's parts. The last part varies the inputs, and is longest."""
    # The many short parts come first, since their pace shows whether help is worth starting.
    ends = [reference_count(task) * n // REFERENCE_PARTS for n in range(REFERENCE_PARTS + 1)]
    parts: list[Callable[[AuditTask, Advance], Any]] = [
        *(partial(reference_reading, start, stop) for start, stop in pairwise(ends)),
        describe_specifications,
        _stress,
        _analysis,
    ]
    steps = [1] * REFERENCE_PARTS + [5, 1, 60]
    with under_settings(task.evaluation.laboratory):
        return map_on_cores(partial(_part, task), parts[which], advance=advance, steps=steps[which])


def content_of_parts(task: AuditTask, results: Sequence[Any]) -> AuditContent:
    *readings, specifications, stress, analysis = results
    with under_settings(task.evaluation.laboratory):
        reading = Reading.joined(readings)
        redrawn = Draws.of(reading, task.conclusion) if len(reading.log10_lr) else None
        return _assembled(task, analysis, redrawn, specifications, stress)


def _part(task: AuditTask, part: Callable[[AuditTask, Advance], Any], advance: Advance) -> Any:
    return part(task, advance)


def _stress(task: AuditTask, _: Advance) -> Any:
    return plain(task.evaluation.model.stress(task.evaluation.prepared))


def _analysis(task: AuditTask, advance: Advance) -> Analysis:
    return analyse(
        task.varied.respond,
        task.conclusion,
        task.varied.factors,
        attrgetter("raw" if task.on_raw else "support"),
        draws=task.draws,
        seed=task.seed,
        advance=advance,
    )


def _assembled(
    task: AuditTask,
    analysis: Analysis,
    redrawn: Draws | None,
    specifications: list[SpecificationContent],
    stress: Any,
) -> AuditContent:
    evaluation, varied = task.evaluation, task.varied
    scopes = {scope: describe_scope(analysis.scopes.get(scope), task, scope) for scope in SCOPES}
    findings = Findings(redrawn, NO_DISTANCES, {}) if redrawn else None
    scopes["reference"] = describe_scope(findings, task, "reference")
    words = evaluation.prepared.words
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
        "rule": plain(task.rule),
        "seed": task.seed,
        "draws": task.draws,
        "reach": REACH,
        "sensitivity_of": "raw_log10_lr" if task.on_raw else "log10_lr",
        "default_uncertainties": [factor.name for factor in varied.factors if factor.default],
        "factors": [
            describe_factor(factor, analysis.sweeps.get(factor.name), task)
            for factor in evaluation.prepared.factors
        ],
        "measurement": scopes["measurement"],
        "assumptions": scopes["assumptions"],
        "combined": scopes["combined"],
        "reference": scopes["reference"],
        "words": words,
        "fixed_files": [] if redrawn else _files_of_settings(evaluation.prepared),
        "stress": stress,
        "figures": {
            "histogram": histogram(analysis, redrawn, evaluation),
            "profile": profile(analysis, task),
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
