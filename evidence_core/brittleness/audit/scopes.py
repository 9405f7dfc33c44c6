"""All of an audit's numerics, on a plain function of normal scores."""

from collections.abc import Callable, Sequence

import attrs
import numpy as np

from evidence_core.arrays import FloatArray, IntArray
from evidence_core.brittleness.audit.monte_carlo import Draws, draw
from evidence_core.brittleness.audit.sobol import (
    NotFinite,
    SobolIndex,
    power_of_two_below,
    sobol_indices,
)
from evidence_core.brittleness.search.cliffs import Cliff, nearest_cliffs, search
from evidence_core.brittleness.search.line_search import Effort
from evidence_core.brittleness.search.response import (
    Change,
    Conclusion,
    Probe,
    Reading,
    Response,
    RestrictedProbe,
    embed,
)
from evidence_core.brittleness.search.starting_points import StartingPoints
from evidence_core.brittleness.search.sweeps import Sweep, sweep_factors
from evidence_core.contract.factors import Factor, columns_of
from evidence_core.progress import Advance

SCOPES = {
    "measurement": ("measurement",),
    "assumptions": ("assumption",),
    "combined": ("measurement", "assumption"),
}
LEAST_SOBOL_SIZE = 64
#: A cliff this near can hold much of the variance, though few draws cross it.
RARE_DISTANCE = 4.0

Measure = Callable[[Reading], FloatArray]


@attrs.frozen(eq=False)
class Findings:
    """What varying one scope's factors showed. The cliffs' scores cover every factor.

    `sobol` is text, the reason, where there are no indices.
    """

    draws: Draws
    sobol: dict[str, SobolIndex] | str
    cliffs: dict[Change, Cliff]


@attrs.frozen(eq=False)
class Analysis:
    """Findings for each scope that has a factor, and a sweep for each factor."""

    scopes: dict[str, Findings]
    sweeps: dict[str, Sweep]


def analyse(
    response: Response,
    conclusion: Conclusion,
    factors: Sequence[Factor],
    measure: Measure,
    *,
    draws: int,
    seed: int,
    advance: Advance,
) -> Analysis:
    """Audit a response whose columns are these factors'. Sobol indices are of `measure`."""
    if not factors:
        return Analysis({}, {})
    effort = Effort.for_draws(draws)
    # A scope's draws, its search and its Sobol indices take at most about this many rows.
    rows_each, finished, rows_before = draws + effort.rows + draws // 2, 0, 0

    def reporting(scores: FloatArray) -> Reading:
        rows = min(whole.evaluations - rows_before, rows_each)
        advance(finished * rows_each + rows, len(probes) * rows_each)
        return response(scores)

    whole = Probe(reporting, sum(factor.dimensions for factor in factors), conclusion)
    members = {scope: [f for f in factors if f.role in roles] for scope, roles in SCOPES.items()}
    # Where all the factors have one role, that scope and the combined one are the same.
    columns = {
        scope: np.concatenate(columns_of(own, factors))
        for scope, own in members.items()
        if 0 < len(own) < len(factors)
    }
    probes: dict[str, Probe] = {
        scope: RestrictedProbe(whole, own) for scope, own in columns.items()
    }
    probes["combined"], columns["combined"] = whole, np.arange(whole.dimensions)

    sweeps, sampled, sobol = {}, {}, {}
    for scope, probe in probes.items():
        own = members[scope]
        rng = np.random.default_rng([seed, list(SCOPES).index(scope)])
        # Rounding can give the search one more round, which must not move the indices' points.
        (sobol_rng,) = rng.spawn(1)
        candidates = StartingPoints(probe, effort)
        sampled[scope] = draw(candidates, draws, rng)
        if scope != "combined" or len(probes) == 1:
            for factor, sweep in zip(
                own, sweep_factors(probe, columns_of(own, own), effort), strict=True
            ):
                sweeps[factor.name] = attrs.evolve(
                    sweep,
                    direction=embed(sweep.direction, columns[scope], whole.dimensions),
                    cliffs=_embedded(sweep.cliffs, columns[scope], whole.dimensions),
                )
        search(candidates, sampled[scope].trend, rng)
        # The search may have met an outcome too rare for any draw.
        near = probe.nearest[probe.distances <= RARE_DISTANCE]
        met = [sampled[scope].extremes, *([probe(near)] if len(near) else [])]
        sobol[scope] = _sobol(probe, own, measure, draws, sobol_rng, measure(Reading.joined(met)))
        finished, rows_before = finished + 1, whole.evaluations

    scopes = {}
    for scope, probe in probes.items():
        # A point that the combined search found may need the factors of one role alone.
        probe(whole.nearest[:, columns[scope]])
        cliffs = _embedded(nearest_cliffs(probe, effort), columns[scope], whole.dimensions)
        scopes[scope] = Findings(sampled[scope], sobol[scope], cliffs)
    return Analysis(
        {scope: scopes.get(scope, scopes["combined"]) for scope in SCOPES if members[scope]}, sweeps
    )


def _sobol(
    probe: Probe,
    factors: Sequence[Factor],
    measure: Measure,
    draws: int,
    rng: np.random.Generator,
    met: FloatArray,
) -> dict[str, SobolIndex] | str:
    groups = {
        group: np.concatenate(columns_of([f for f in factors if f.group == group], factors))
        for group in dict.fromkeys(factor.group for factor in factors)
    }
    size = max(LEAST_SOBOL_SIZE, power_of_two_below(draws // 2 // (len(groups) + 2)))
    met = met[np.isfinite(met)]
    try:
        seen = [extreme(met) for extreme in (np.min, np.max) if len(met)]
        indices = sobol_indices(lambda scores: measure(probe(scores)), groups, size, rng, seen)
    except NotFinite:
        return "the LR before calibration and bounds is not finite in every draw"
    return indices or "the LR did not vary in the draws made for these indices"


def _embedded(
    cliffs: dict[Change, Cliff], columns: IntArray, dimensions: int
) -> dict[Change, Cliff]:
    return {
        change: attrs.evolve(cliff, scores=embed(cliff.scores, columns, dimensions))
        for change, cliff in cliffs.items()
    }
