"""What other specifications and other reference data make of a conclusion, and the cautious LR."""

from collections.abc import Mapping, Sequence

import numpy as np

from evidence_core.brittleness.audit.monte_carlo import Draws
from evidence_core.brittleness.audit.summary import describe_result, judged
from evidence_core.brittleness.audit.tasks import AuditTask
from evidence_core.brittleness.search.response import Reading, opposed
from evidence_core.casework.evaluation import Evaluation
from evidence_core.casework.specifications import reference_results, specification_results
from evidence_core.progress import Advance
from evidence_core.results.audit import CautiousContent, SpecificationContent
from evidence_core.scales.statements import stated_ratio, supported_side

LEAST_RESAMPLES = 20
MOST_RESAMPLES = 2000
TAIL = 0.05


def reference_count(task: AuditTask) -> int:
    """How often the reference data are drawn again, in proportion to the audit's draws."""
    model = task.evaluation.model
    return min(max(model.resamples * task.draws // model.draws, LEAST_RESAMPLES), MOST_RESAMPLES)


def reference_reading(start: int, stop: int, task: AuditTask, advance: Advance) -> Reading:
    """The LRs on these draws of the reference data; none where the model has no such data."""
    readings = [Reading(np.empty(0), np.empty(0))]
    for results in reference_results(task.evaluation.prepared, stop, task.seed, start):
        readings.append(Reading.of(results))
        advance(len(readings) - 1, stop - start)
    return Reading.joined(readings)


def describe_specifications(task: AuditTask, advance: Advance) -> list[SpecificationContent]:
    evaluation, rows = task.evaluation, list[SpecificationContent]()
    for label, results in specification_results(evaluation.prepared):
        as_draw = Draws.of(Reading.of(results), task.conclusion)
        verdict, cause = judged(as_draw, {}, task)
        result = describe_result(results, evaluation.scale)
        rows.append({"label": label, **result, "verdict": verdict, "verdict_cause": cause})
        # A model does not say beforehand how many it has.
        advance(len(rows), len(rows) + 3)
    return rows


def cautious_lr(
    evaluation: Evaluation,
    specifications: Sequence[SpecificationContent],
    scopes: Mapping[str, Draws | None],
    chief_assumption: str | None,
) -> tuple[float | None, CautiousContent | None]:
    """The log10 LR nearest to 1 among the case's own, the specifications' and the scopes' 5% tails.

    It is 0 where any passes 1. It is None where the case is withheld, or every one is an exclusion.
    """
    own = evaluation.signed_log10_lr
    if evaluation.withheld:
        return None, None
    candidates: list[tuple[float, str | None, str | None]] = [(own, None, None)]
    for row in specifications:
        if row["log10_lr"] is not None:
            candidates.append((row["log10_lr"], "specifications", row["label"]))
        elif row["supports"]:
            side = 1 if row["supports"] == "prosecution" else -1
            candidates.append((side * np.inf, "specifications", row["label"]))
    for scope, draws in scopes.items():
        if draws and len(given := draws.log10_lr[: draws.log10_lr.searchsorted(np.nan)]):
            # A value that was really drawn, since exclusions cannot be interpolated.
            ordered = given[:: 1 if own > 0 else -1]
            # The k-th of n draws lies on average at the quantile k / (n + 1).
            tail = ordered[max(int(TAIL * (len(ordered) + 1)) - 1, 0)]
            candidates.append((tail, scope, chief_assumption if scope == "assumptions" else None))
    # The case's own value comes first, so that it wins a tie.
    weakest, source, label = min(candidates, key=lambda each: np.sign(own) * each[0] if own else 0)
    if weakest == own or np.isclose(weakest, own, rtol=0, atol=1e-9):
        weakest, source, label = own, None, None
    log10_lr = 0.0 if opposed(np.array(weakest), np.array(own)) else float(weakest)
    if np.isinf(log10_lr):
        return None, None
    scale = evaluation.scale
    return log10_lr, {
        "stated": stated_ratio(log10_lr, scale),
        "verbal": scale.label(log10_lr),
        "supports": supported_side(log10_lr, scale),
        "weakened_by": source,
        "label": label,
    }
