"""An analysis as plain data, in the case's own terms."""

import math
from typing import Any, cast

import numpy as np

from evidence_core.arrays import BoolArray, FloatArray
from evidence_core.brittleness.audit.monte_carlo import Draws, Share, quantiles, within
from evidence_core.brittleness.audit.rounding import short_inputs, short_point
from evidence_core.brittleness.audit.scopes import Findings
from evidence_core.brittleness.audit.tasks import AuditTask
from evidence_core.brittleness.search.cliffs import Cliff
from evidence_core.brittleness.search.response import Change, Conclusion
from evidence_core.brittleness.search.sweeps import Sweep
from evidence_core.brittleness.verdict import REACH, Stability
from evidence_core.casework.evaluation import Evaluation
from evidence_core.contract.factors import Factor
from evidence_core.contract.outcomes import Results
from evidence_core.results.audit import (
    CliffContent,
    FactorContent,
    ResultContent,
    ScopeContent,
    Spread,
)
from evidence_core.scales import ROUNDING, Scale
from evidence_core.scales.statements import stated_ratio, supported_side

PROBABILITIES = {
    Change.FLIP: "flip",
    Change.BAND_CHANGE: "band_change",
    Change.FOLD_CHANGE: "fold_change",
    Change.WITHHOLDING: "withheld",
}
QUANTILES = {"p2.5": 0.025, "p25": 0.25, "median": 0.5, "p75": 0.75, "p97.5": 0.975}

_NOTHING_VARIES = "no input of this kind is uncertain"
_NO_REFERENCE = "the model draws no reference data again for this case"
NO_DISTANCES = "reference data are drawn again, not moved"
_CASE_WITHHELD = "the case's own LR is withheld"


def describe_scope(findings: Findings | None, task: AuditTask, scope: str) -> ScopeContent:
    """The results of varying the measurements, the assumptions, both, or the reference data."""
    evaluation, reference = task.evaluation, scope == "reference"
    absent = _NO_REFERENCE if reference else _NOTHING_VARIES
    cliffs, draws = (reportable_cliffs(findings), findings.draws) if findings else ({}, None)
    verdict, cause = judged(draws, cliffs, task) if draws else ("not assessed", None)
    spread = _spread(draws.log10_lr) if draws else None
    content: dict[str, Any] = {
        "verdict": verdict,
        "verdict_cause": cause,
        "draws": len(draws or ()),
        "spread": spread,
        "spread_reason": None if spread else "too few draws gave an LR" if draws else absent,
        "raw_spread": _spread(draws.raw) if draws else None,
        "raw_spread_reason": None,
    }
    if not content["raw_spread"]:
        content["raw_spread_reason"] = "too few draws gave a value" if draws else absent
    counts = _counts(draws, task.conclusion) if draws else None
    for name in (*PROBABILITIES.values(), "weaker"):
        content |= _probability(
            name, Share(counts[name], content["draws"]) if counts else None, evaluation
        )
    for change in Change:
        key, cliff = f"distance_to_{change.key}", cliffs.get(change)
        content[key] = cliff and cliff.distance
        why = (
            absent if not findings else NO_DISTANCES if reference else _why_none(change, evaluation)
        )
        content[f"{key}_reason"] = None if cliff else why
    content["cliffs"] = {change.key: None for change in Change} | {
        change.key: _cliff(change, cliff, task, scope == "combined")
        for change, cliff in cliffs.items()
    }
    sobol = findings.sobol if findings else absent
    reason = sobol if isinstance(sobol, str) else None
    return cast(ScopeContent, content | {"sobol": {} if reason else sobol, "sobol_reason": reason})


def describe_result(results: Results, scale: Scale, row: int = 0) -> ResultContent:
    (withheld, excluded), signed = results.why(row), float(results.signed[row])
    stated = math.isfinite(signed)
    return {
        "log10_lr": signed if stated else None,
        "withheld": withheld,
        "excluded": excluded,
        "verbal": scale.label(signed) if stated else None,
        "supports": None if math.isnan(signed) else supported_side(signed, scale),
        "stated": stated_ratio(signed, scale) if stated else None,
    }


def reportable_cliffs(findings: Findings) -> dict[Change, Cliff]:
    """Cliffs within reach, and any farther one that an ordinary draw crossed."""
    return {
        change: cliff
        for change, cliff in findings.cliffs.items()
        if cliff.distance <= REACH or findings.draws.counts[change]
    }


def describe_factor(factor: Factor, sweep: Sweep | None, task: AuditTask) -> FactorContent:
    """A factor's uncertainty, and what moving it alone does."""
    evaluation, varied, on_raw = task.evaluation, task.varied, task.on_raw
    quantities = varied.case.quantities
    below, above = (0.0, 0.0)
    if sweep:
        values = sweep.at_one_sd.raw if on_raw else sweep.at_one_sd.log10_lr
        values = np.where(np.isfinite(values), values, np.nan)
        at_case = evaluation.raw_log10_lr if on_raw else evaluation.log10_lr
        below, above = map(float, values - (math.nan if at_case is None else at_case))
    # A central difference over a whole standard deviation, so that a step shows in it too.
    slope = math.nan if factor.categories else (above - below) / 2
    no_slope = "there is no LR one standard deviation away"
    if factor.categories:
        no_slope = "a category has no standard deviation"
    return {
        "name": factor.name,
        "role": factor.role,
        "meaning": factor.meaning,
        "group": factor.group,
        "dimensions": factor.dimensions,
        "value": factor.value_in(quantities).item() if factor.dimensions == 1 else None,
        "uncertainty": str(factor.uncertainty_in(quantities)) if sweep else "held fixed",
        "default": factor.default,
        "fixed": sweep is None,
        "change_below": below,
        "change_above": above,
        "change_per_sd": slope,
        "change_per_sd_reason": None if math.isfinite(slope) else no_slope,
        "cliffs": {
            change.key: {
                "distance": cliff.distance,
                "kind": cliff.kind,
                "value": (
                    varied.values_of(factor, cliff.scores[None])[0]
                    if factor.dimensions == 1
                    else None
                ),
            }
            for change, cliff in (sweep.cliffs if sweep else {}).items()
        },
    }


def judged(draws: Draws, cliffs: dict[Change, Cliff], task: AuditTask) -> tuple[str, str | None]:
    """The verdict on these draws and cliffs, and its cause."""
    if task.evaluation.withheld:
        return "withheld", None
    if task.evaluation.supports == "neither":
        return "neutral", None
    counts = _counts(draws, task.conclusion)
    shares = {f"{name}_share": counts[name] / len(draws) for name in ("flip", "weaker", "withheld")}
    distances = {c.key: cliff.distance for c, cliff in cliffs.items() if c != Change.BAND_CHANGE}
    return task.rule.judge(Stability(**shares, **distances))


def _counts(draws: Draws, conclusion: Conclusion) -> dict[str, int]:
    counts = {name: int(draws.counts[change]) for change, name in PROBABILITIES.items()}
    if math.isnan(conclusion.log10_lr):
        return counts | {"weaker": 0, "withheld": len(draws) - counts["withheld"]}
    return counts | {"weaker": int(np.count_nonzero(conclusion.weaker(draws.log10_lr)))}


def _spread(ordered: FloatArray) -> Spread | None:
    # The square of a larger value could overflow.
    if (count := len(stated := within(ordered, 1e50))) < 2:
        return None
    # Measured from one of the values, so that equal values have a spread of exactly 0.
    middle = stated[count // 2]
    mean = middle + (scratch := stated - middle).mean()
    squares = np.square(np.subtract(stated, mean, out=scratch), out=scratch)
    sd = math.sqrt((total := squares.sum()) / (count - 1))
    squares -= total / count
    sd_of_squares = math.sqrt(np.square(squares, out=scratch).mean())
    levels = np.array(list(QUANTILES.values()))
    # A quantile's rank is binomial, which gives its error without assuming a distribution.
    rank_errors = np.sqrt(levels * (1 - levels) / count)
    errors = (quantiles(stated, levels + rank_errors) - quantiles(stated, levels - rank_errors)) / 2
    return {
        "mean": mean,
        "mean_error": sd / math.sqrt(count),
        "sd": sd,
        "sd_error": sd_of_squares / (2 * sd * math.sqrt(count)) if sd else 0.0,
        "quantiles": dict(zip(QUANTILES, quantiles(stated, levels), strict=True)),
        "quantile_errors": dict(zip(QUANTILES, errors, strict=True)),
    }


def _probability(name: str, share: Share | None, evaluation: Evaluation) -> dict[str, Any]:
    keys = [f"{name}_probability{ending}" for ending in ("", "_error", "_ci", "_reason")]
    withheld = float(bool(evaluation.withheld))
    values: list[Any]
    if withheld and name != "withheld":
        values = [None, None, None, _CASE_WITHHELD]
    elif share:
        values = [share.estimate, share.error, share.interval, None]
    else:
        values = [withheld, 0.0, [withheld] * 2, None]
    return dict(zip(keys, values, strict=True))


def _why_none(change: Change, evaluation: Evaluation) -> str:
    if evaluation.withheld and change != Change.WITHHOLDING:
        return _CASE_WITHHELD
    if change == Change.FLIP and abs(evaluation.signed_log10_lr) <= ROUNDING:
        return "an LR of 1 has no side to change"
    return f"none was found within {REACH:g} standard deviations"


def _cliff(change: Change, cliff: Cliff, task: AuditTask, printed: bool) -> CliffContent:
    evaluation, varied = task.evaluation, task.varied
    moved, here = varied.moved_quantities(cliff.scores), varied.case.quantities
    inputs = evaluation.model.inputs_giving(varied.case, moved)
    results = varied.case.run(varied.at(cliff.scores[None]))

    def changes(log10_lr: FloatArray) -> BoolArray:
        return np.asarray(task.conclusion.changes(log10_lr)[change])

    short = short_point(varied.case, moved, changes)
    # Only the combined scope's cliffs are printed, and each try prepares the case again.
    derived = inputs and len(inputs) < len(moved) and printed
    return {
        "distance": cliff.distance,
        "kind": cliff.kind,
        "size": cliff.size,
        "size_reason": "no figure is given on one side" if math.isnan(cliff.size) else None,
        **describe_result(results, evaluation.scale),
        "inputs": inputs,
        "inputs_reason": "the model derives these quantities" if inputs is None else None,
        "quantities": moved,
        "quantities_in_case": {name: here[name][0] for name in moved if name in here},
        "rounded_quantities": short,
        "rounded_inputs": short_inputs(varied.case, moved, inputs or {}, changes)
        if derived
        else None,
        "scores": cliff.scores.tolist(),
    }
