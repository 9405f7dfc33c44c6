"""The LR along each uncertain input, while the others stay at the case."""

import math

import attrs
import numpy as np

from evidence_core.arrays import FloatArray
from evidence_core.brittleness.audit.summary import describe_result
from evidence_core.brittleness.audit.tasks import AuditTask
from evidence_core.brittleness.search.line_search import Effort
from evidence_core.brittleness.search.response import Change, Probe, Reading
from evidence_core.brittleness.search.sweeps import Sweep, sweep_factors
from evidence_core.brittleness.verdict import REACH
from evidence_core.casework.evaluation import Evaluation, under_settings
from evidence_core.contract.factors import Factor, columns_of
from evidence_core.contract.inputs import Role
from evidence_core.progress import Advance, stage
from evidence_core.results.audit import ResultContent

MOST_LISTED = 4


@attrs.frozen
class InputCurve:
    """The results as one input moves. `scores` are in standard deviations, and 0 is the case.

    `values` holds the input's number or category at each score. Several numbers move together in
    their steepest direction; a few are listed, and None stands for more. `cliffs` has the score of
    the nearest "flip", "band_change" and "withholding", where one was found.
    """

    name: str
    meaning: str
    role: Role
    uncertainty: str
    scores: list[float]
    values: list[float | str | list[float] | None]
    results: list[ResultContent]
    cliffs: dict[str, float]


def input_curves(evaluation: Evaluation, *, advance: Advance | None = None) -> list[InputCurve]:
    """A curve for each input that an audit would vary, starting with the nearest to a cliff."""
    task = AuditTask.of(evaluation, seed=0, draws=None)
    if not (factors := task.varied.factors):
        return []
    curves, report = list[InputCurve](), stage(advance)

    def respond(scores: FloatArray) -> Reading:
        report(0, len(factors))
        return task.varied.respond(scores)

    with under_settings(evaluation.laboratory):
        probe = Probe(respond, task.varied.dimensions, task.conclusion)
        sweeps = sweep_factors(probe, columns_of(factors, factors), Effort.for_draws(task.draws))
        ranked = sorted(zip(factors, sweeps, strict=True), key=lambda pair: urgency(pair[1]))
        for factor, sweep in ranked:
            curves.append(_curve(factor, sweep, task))
            report(len(curves), len(factors))
    return curves


def _curve(factor: Factor, sweep: Sweep, task: AuditTask) -> InputCurve:
    varied, stops = task.varied, stops_along(sweep, task.draws)
    # The middle one of the even stops can miss 0 by rounding.
    stops = np.unique(np.append(stops[abs(stops) > 1e-12], 0.0))
    scores = stops[:, None] * sweep.direction
    quantities = varied.at(scores)
    results = varied.case.run(quantities)
    values: list[float | str | list[float] | None] = [None] * len(stops)
    if factor.categories:
        values = quantities[factor.quantity].tolist()
    elif factor.dimensions == 1:
        values = varied.values_of(factor, scores).tolist()
    elif factor.dimensions <= MOST_LISTED and not (factor.shift or factor.parts):
        values = [*quantities[factor.quantity].reshape(len(stops), -1).tolist()]
    return InputCurve(
        factor.name,
        varied.case.words.get(factor.name, factor.name),
        factor.role,
        str(factor.uncertainty_in(varied.case.quantities)),
        stops.tolist(),
        values,
        [describe_result(results, task.evaluation.scale, row) for row in range(len(stops))],
        cliff_scores(sweep),
    )


def cliff_scores(sweep: Sweep) -> dict[str, float]:
    return {
        change.key: math.copysign(cliff.distance, cliff.scores @ sweep.direction)
        for change, cliff in sweep.cliffs.items()
    }


def stops_along(sweep: Sweep, draws: int) -> FloatArray:
    """The scores at which a sweep is drawn: out past its cliffs, and close around each."""
    cliffs = cliff_scores(sweep).values()
    width = min(REACH, max([3.0, *(1.3 * abs(score) for score in cliffs)]))
    beside = [score * share for score in cliffs for share in (1 - 1e-4, 1 + 1e-4)]
    return np.sort([*np.linspace(-width, width, 161 if draws >= 10_000 else 41), *beside])


def urgency(sweep: Sweep) -> tuple[float, ...]:
    order = (Change.FLIP, Change.WITHHOLDING, Change.BAND_CHANGE)
    # Rounded, so that two factors that tie are ranked alike on every machine.
    distances = (round(sweep.cliffs[c].distance, 4) if c in sweep.cliffs else np.inf for c in order)
    return *distances, -round(float(np.ptp(sweep.at_one_sd.support)), 6)
