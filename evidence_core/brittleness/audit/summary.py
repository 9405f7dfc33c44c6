"""An analysis as plain data, in the case's own terms."""

import math
from typing import Any, cast

import numpy as np

from evidence_core.arrays import FloatArray
from evidence_core.brittleness.audit.monte_carlo import Share
from evidence_core.brittleness.audit.rounding import short_point
from evidence_core.brittleness.audit.scopes import Findings
from evidence_core.brittleness.perturbed_case import PerturbedCase
from evidence_core.brittleness.search.cliffs import Cliff
from evidence_core.brittleness.search.response import Change, Conclusion
from evidence_core.brittleness.search.sweeps import Sweep
from evidence_core.brittleness.verdict import REACH, VerdictRule
from evidence_core.casework.evaluation import Evaluation
from evidence_core.contract.factors import Factor
from evidence_core.results.audit import CliffContent, FactorContent, ScopeContent, Spread
from evidence_core.scales import ROUNDING
from evidence_core.scales.statements import supported_side

PROBABILITY_KEYS = {
    Change.FLIP: "flip_probability",
    Change.BAND_CHANGE: "band_change_probability",
    Change.FOLD_CHANGE: "fold_change_probability",
    Change.WITHHOLDING: "withheld_probability",
}
QUANTILES = {"p2.5": 0.025, "p25": 0.25, "median": 0.5, "p75": 0.75, "p97.5": 0.975}

_NOTHING_VARIES = "no input of this kind is uncertain"
_CASE_WITHHELD = "the case's own LR is withheld"


def conclusion_of(evaluation: Evaluation, rule: VerdictRule) -> Conclusion:
    log10_lr = math.nan if evaluation.log10_lr is None else evaluation.log10_lr
    return Conclusion(log10_lr, evaluation.scale.signed_band, math.log10(rule.fold_change))


def describe_scope(
    findings: Findings | None, varied: PerturbedCase, evaluation: Evaluation, rule: VerdictRule
) -> ScopeContent:
    """The results of varying the measurements, the assumptions or both."""
    cliffs = reportable_cliffs(findings) if findings else {}
    verdict, cause = _verdict(cliffs, evaluation, rule) if findings else ("not assessed", None)
    content: dict[str, Any] = {"verdict": verdict, "verdict_cause": cause}
    content |= _spread(findings)
    for change in Change:
        content |= _probability(change, findings, evaluation)
    for change in Change:
        key, cliff = f"distance_to_{change.key}", cliffs.get(change)
        content[key] = cliff and cliff.distance
        content[f"{key}_reason"] = None if cliff else _why_no_cliff(change, findings, evaluation)
    content["cliffs"] = {
        change.key: _cliff(change, cliffs[change], varied, evaluation, rule)
        if change in cliffs
        else None
        for change in Change
    }
    sobol = findings.sobol if findings else _NOTHING_VARIES
    reason = sobol if isinstance(sobol, str) else None
    return cast(ScopeContent, content | {"sobol": {} if reason else sobol, "sobol_reason": reason})


def reportable_cliffs(findings: Findings) -> dict[Change, Cliff]:
    """Cliffs within reach, and any farther one that an ordinary draw crossed."""
    return {
        change: cliff
        for change, cliff in findings.cliffs.items()
        if cliff.distance <= REACH or findings.draws.counts[change]
    }


def describe_factor(
    factor: Factor, sweep: Sweep | None, varied: PerturbedCase, evaluation: Evaluation, on_raw: bool
) -> FactorContent:
    """A factor's uncertainty, and what moving it alone does."""
    quantities = varied.case.quantities
    below, above = (0.0, 0.0)
    if sweep:
        values = sweep.at_one_sd.raw if on_raw else sweep.at_one_sd.log10_lr
        at_case = evaluation.raw_log10_lr if on_raw else evaluation.log10_lr
        below, above = map(float, values - (math.nan if at_case is None else at_case))
    # A central difference over a whole standard deviation, so that a step shows in it too.
    slope = (above - below) / 2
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
        "change_per_sd_reason": (
            None if math.isfinite(slope) else "there is no LR one standard deviation away"
        ),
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


def _verdict(
    cliffs: dict[Change, Cliff], evaluation: Evaluation, rule: VerdictRule
) -> tuple[str, str | None]:
    if evaluation.log10_lr is None:
        return "withheld", None
    if supported_side(evaluation.log10_lr, evaluation.scale) == "neither":
        return "neutral", None
    return rule.judge(
        **{c.key: cliff.distance for c, cliff in cliffs.items() if c != Change.BAND_CHANGE}
    )


def _spread(findings: Findings | None) -> dict[str, Any]:
    stated = findings.draws.stated if findings else np.empty(0)
    if len(stated) < 2:
        reason = "too few draws gave an LR" if findings else _NOTHING_VARIES
        return {"spread": None, "spread_reason": reason}
    stated = np.sort(stated)
    # Measured from one of the values, so that equal values have a spread of exactly 0.
    middle = stated[len(stated) // 2]
    mean = middle + (stated - middle).mean()
    squares = (stated - mean) ** 2
    sd = math.sqrt(squares.sum() / (len(stated) - 1))
    levels = np.array(list(QUANTILES.values()))
    # A quantile's rank is binomial, which gives its error without assuming a distribution.
    rank_errors = np.sqrt(levels * (1 - levels) / len(stated))
    errors = (_at(stated, levels + rank_errors) - _at(stated, levels - rank_errors)) / 2
    spread: Spread = {
        "mean": mean,
        "mean_error": sd / math.sqrt(len(stated)),
        "sd": sd,
        "sd_error": squares.std() / (2 * sd * math.sqrt(len(stated))) if sd else 0.0,
        "quantiles": dict(zip(QUANTILES, _at(stated, levels), strict=True)),
        "quantile_errors": dict(zip(QUANTILES, errors, strict=True)),
    }
    return {"spread": spread, "spread_reason": None}


def _at(ordered: FloatArray, levels: FloatArray) -> FloatArray:
    return np.interp(levels * (len(ordered) - 1), np.arange(len(ordered)), ordered)


def _probability(
    change: Change, findings: Findings | None, evaluation: Evaluation
) -> dict[str, Any]:
    key, withheld = PROBABILITY_KEYS[change], evaluation.log10_lr is None
    keys = [key, f"{key}_error", f"{key}_ci", f"{key}_reason"]
    values: list[Any]
    if withheld and change != Change.WITHHOLDING:
        values = [None, None, None, _CASE_WITHHELD]
    elif findings is None:
        values = [float(withheld), 0.0, [float(withheld)] * 2, None]
    else:
        count, draws = int(findings.draws.counts[change]), len(findings.draws.log10_lr)
        share = Share(draws - count if withheld else count, draws)
        values = [share.estimate, share.error, share.interval, None]
    return dict(zip(keys, values, strict=True))


def _why_no_cliff(change: Change, findings: Findings | None, evaluation: Evaluation) -> str:
    if findings is None:
        return _NOTHING_VARIES
    if evaluation.log10_lr is None:
        if change != Change.WITHHOLDING:
            return _CASE_WITHHELD
    elif change == Change.FLIP and abs(evaluation.log10_lr) <= ROUNDING:
        return "an LR of 1 has no side to change"
    return f"none was found within {REACH:g} standard deviations"


def _cliff(
    change: Change, cliff: Cliff, varied: PerturbedCase, evaluation: Evaluation, rule: VerdictRule
) -> CliffContent:
    moved, here = varied.moved_quantities(cliff.scores), varied.case.quantities
    inputs, withheld = varied.inputs_giving(moved), math.isnan(cliff.log10_lr)
    results = varied.case.run(varied.at(cliff.scores[None]))
    conclusion = conclusion_of(evaluation, rule)
    short = short_point(varied.case, moved, lambda lrs: conclusion.changes(lrs)[change])
    return {
        "distance": cliff.distance,
        "kind": cliff.kind,
        "size": cliff.size,
        "size_reason": "the LR is withheld on one side" if math.isnan(cliff.size) else None,
        "log10_lr": cliff.log10_lr,
        "withheld": results.reasons[results.reason[0]] or None,
        "verbal": None if withheld else evaluation.scale.label(cliff.log10_lr),
        "supports": None if withheld else supported_side(cliff.log10_lr, evaluation.scale),
        "inputs": inputs,
        "inputs_reason": "the model derives these quantities" if inputs is None else None,
        "quantities": moved,
        "quantities_in_case": {name: here[name][0] for name in moved if name in here},
        "rounded_quantities": short,
        "scores": cliff.scores.tolist(),
    }
