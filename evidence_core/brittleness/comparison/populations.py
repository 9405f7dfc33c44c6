"""Random cases of a model: from its simulator, from its plausible ranges, or near its example."""

from collections.abc import Mapping

import numpy as np

from evidence_core.arrays import FloatArray
from evidence_core.brittleness.perturbed_case import PerturbedCase
from evidence_core.contract.model import Model, PreparedCase, Span
from evidence_core.contract.quantities import Quantities, breaks_any
from evidence_core.errors import InputError

NEARBY_SD = 3.0
MOST_REDRAWS = 200


def draw_populations(
    varied: PerturbedCase, ranges: Mapping[str, Span], size: int, rng: np.random.Generator
) -> dict[str, Quantities]:
    """`size` cases from each source: "prosecution" and "defence", "ranges", or else "example"."""
    case, populations = varied.case, {}
    for name in ("prosecution", "defence"):
        findings = case.model.simulate(rng, size, name == "prosecution", case)
        if findings is not None:
            populations[name] = Quantities({**case.quantities, **findings}, size)
    # A quantity that the case does without would change which form of the model is in use.
    used = {
        name: span
        for name, span in ranges.items()
        if name in case.quantities and not np.isnan(case.quantities[name]).all()
    }
    if used:
        populations["ranges"] = within_ranges(case, used, size, rng)
    if not populations:
        scores = rng.uniform(-NEARBY_SD, NEARBY_SD, (size, varied.dimensions))
        populations["example"] = case.perturbed(varied.factors, scores)
    return populations


def within_ranges(
    case: PreparedCase, ranges: Mapping[str, Span], size: int, rng: np.random.Generator
) -> Quantities:
    """Cases drawn evenly over the ranges. One that breaks a constraint is drawn again."""
    shares = {name: np.empty((size, *case.quantities[name].shape[1:])) for name in ranges}
    redraw = np.ones(size, dtype=bool)
    for _ in range(MOST_REDRAWS):
        for share in shares.values():
            share[redraw] = rng.random(share[redraw].shape)
        drawn = {name: across(case.model, name, ranges[name], shares[name]) for name in ranges}
        cases = Quantities({**case.quantities, **drawn}, size)
        redraw = breaks_any(case.model.constraints, cases)
        if not redraw.any():
            return cases
    raise InputError("hardly any values in these ranges meet the model's constraints")


def across(model: Model, name: str, span: Span, shares: FloatArray) -> FloatArray:
    """The values of a quantity that lie these shares of the way across its range."""
    whole = model.declared_quantities[name].domain.whole
    low, high = (
        (span.low - 0.499, span.high + 0.499) if whole and not span.log else (span.low, span.high)
    )
    values = low * (high / low) ** shares if span.log else low + (high - low) * shares
    return np.clip(np.round(values) if whole else values, span.low, span.high)
