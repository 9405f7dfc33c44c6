"""The numbers behind an audit's figures, so that a report can draw them from its record."""

from typing import Any

import numpy as np

from evidence_core.brittleness.audit.curves import cliff_scores, stops_along, urgency
from evidence_core.brittleness.audit.monte_carlo import Draws, quantiles
from evidence_core.brittleness.audit.scopes import Analysis
from evidence_core.brittleness.audit.tasks import AuditTask
from evidence_core.casework.evaluation import Evaluation
from evidence_core.scales import MAX_STATED_LOG10_LR

BINS = 80


def _plotted_limit(log10_lr: float) -> float:
    """A figure shows LRs past the greatest that is stated and past the case's, and no further."""
    return max(MAX_STATED_LOG10_LR + 1, 1.5 * abs(log10_lr))


def histogram(
    analysis: Analysis, reference: Draws | None, evaluation: Evaluation
) -> dict[str, Any] | None:
    """The share of each scope's draws in each bin of log10 LR, and the verbal bands."""
    if (at_case := evaluation.log10_lr) is None or not analysis.scopes:
        return None
    limit = _plotted_limit(at_case)
    scopes = {
        scope: findings.draws
        for scope, findings in analysis.scopes.items()
        if scope == "combined" or len(analysis.scopes) > 2
    } | ({"reference": reference} if reference else {})
    stated = {scope: draws.stated.clip(-limit, limit) for scope, draws in scopes.items()}
    with_case = np.insert(stated["combined"], stated["combined"].searchsorted(at_case), at_case)
    low, high = quantiles(with_case, np.array([0.001, 0.999]))
    redrawn = stated.get("reference", np.empty(0))
    low, high = redrawn.min(initial=low), redrawn.max(initial=high)
    low, high = min(low, at_case, 0) - 0.5, max(high, at_case, 0) + 0.5
    edges = np.unique([low, high, 0, *evaluation.scale.log10_edges, *-evaluation.scale.log10_edges])
    edges = edges[(edges >= low) & (edges <= high)]
    if evaluation.scale.bands[0].neutral:
        edges = edges[edges != 0]
    bins = np.linspace(low, high, BINS + 1)
    return {
        "case": at_case,
        "edges": bins,
        "shares": {
            scope: np.diff([0, *values.searchsorted(bins[1:-1]), len(values)]) / len(scopes[scope])
            for scope, values in stated.items()
        },
        "band_edges": edges,
        "band_labels": [evaluation.scale.label(middle) for middle in (edges[1:] + edges[:-1]) / 2],
    }


def profile(analysis: Analysis, task: AuditTask) -> dict[str, Any] | None:
    """The LR along the factor that alone comes nearest to a cliff."""
    evaluation, varied = task.evaluation, task.varied
    if evaluation.log10_lr is None or not analysis.sweeps:
        return None
    factor = min(varied.factors, key=lambda factor: urgency(analysis.sweeps[factor.name]))
    sweep = analysis.sweeps[factor.name]
    marked, stops = cliff_scores(sweep), stops_along(sweep, task.draws)
    points = np.array([*stops, 0.0, *marked.values()])
    places = points
    if factor.dimensions == 1:
        places = varied.values_of(factor, points[:, None] * sweep.direction)
    reading = varied.respond(stops[:, None] * sweep.direction)
    log10_lr, limit = reading.log10_lr, _plotted_limit(evaluation.log10_lr)
    return {
        "factor": factor.name,
        "in_sd": factor.dimensions > 1,
        "positions": places[: len(stops)],
        "log10_lr": log10_lr.clip(-limit, limit),
        "clipped": bool((abs(log10_lr) > limit).any()),
        "case": [places[len(stops)], evaluation.log10_lr],
        "cliffs": dict(zip(marked, places[len(stops) + 1 :], strict=True)),
    }
