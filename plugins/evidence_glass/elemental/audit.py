"""What the audit varies in an elemental case: the measurements, and the way of weighing them."""

from collections.abc import Iterator

import attrs
import numpy as np

from evidence_core import Factor, FloatArray, Normal, PreparedCase, Quantities, Specification
from evidence_glass.elemental.fitting.background import Background
from evidence_glass.elemental.grouping import Grouping
from evidence_glass.elemental.items import SIDES, Glasses
from evidence_glass.elemental.matrix import FIELDS, glasses_in
from evidence_glass.elemental.scores.covariance import square_root
from evidence_glass.elemental.scores.methods import MAX_BANDWIDTH, METHODS, MIN_BANDWIDTH

OTHER_GROUPINGS = {"stricter": 0.9, "looser": 0.975}
# Grouping a draw takes time with the cube of its pieces. With more, only the groups' means move.
MOST_REGROUPED = 20


def error_factor(side: str, case: PreparedCase) -> Factor:
    """Errors with covariance U/m, so that elements move together.

    They move each glass's mean, or else each recovered piece, and the pieces are grouped again.
    """
    background = case.fitted
    precision, root = background.precision, square_root(background.precision.within)

    def moved(glasses: Glasses, errors: FloatArray) -> Glasses:
        # Fragments that scatter widen the error. Those that happen to agree do not narrow it.
        size = np.fmax(glasses.spread, 1) / np.sqrt(precision.counts(glasses))
        shifts = errors.reshape(glasses.mean.shape) @ root * size[..., None]
        return attrs.evolve(glasses, mean=glasses.mean + shifts)

    def move_means(q: Quantities, errors: FloatArray) -> dict[str, FloatArray]:
        means = moved(glasses_in(q, side), errors).mean
        return {f"{side}_mean": means.reshape(q[f"{side}_mean"].shape)}

    factor = Factor(
        f"{side}_error",
        "measurement",
        Normal(1.0),
        quantity=f"{side}_mean",
        dimensions=case.quantities[f"{side}_mean"].size,
        shift=move_means,
        meaning=f"Error of the {side} mean, in standard errors",
        input=side,
    )
    if side == "control" or not 1 < case.reduction.details["pieces"] <= MOST_REGROUPED:
        return factor
    recovered = background.layout.read(case.inputs.recovered, whole=side)
    grouping = Grouping.of(recovered, glasses_in(case.quantities, "control").take((0,)), background)
    pieces = precision.glasses(grouping.pieces)
    group = grouping.numbers(pieces.mean[None])[0]
    offsets = pieces.mean - glasses_in(case.quantities, side).mean[0, group]

    def move_pieces(q: Quantities, errors: FloatArray) -> dict[str, FloatArray]:
        own = glasses_in(q, side).take((slice(None), group))
        drawn = moved(attrs.evolve(pieces, mean=own.mean + offsets, spread=own.spread), errors)
        groups = drawn.pooled(grouping.numbers(drawn.mean))
        return {f"{side}_{field}": getattr(groups, field) for field in FIELDS}

    meaning = "Error of each recovered fragment, in standard errors"
    return attrs.evolve(factor, dimensions=offsets.size, shift=move_pieces, meaning=meaning)


def specifications(case: PreparedCase) -> Iterator[Specification]:
    background = case.fitted
    yield from other_systems(background)
    details = case.reduction.details
    if details["pieces"] > 1:
        for words, share in OTHER_GROUPINGS.items():
            label = f"a {words} limit for grouping the recovered fragments"
            yield Specification(label, fitted=background.variant(grouping=share))
    results = [{True: -1, False: 1, None: 0}[pair["distinguishable"]] for pair in details["pairs"]]
    if any(results):
        label = "the match criterion deciding which pairs are different glass"
        yield Specification(label, quantities={"criterion_result": results})


def other_systems(background: Background) -> Iterator[Specification]:
    """The other methods, bandwidths and calibrator, each with its own trials and bounds."""
    used = background.system
    for method in METHODS:
        if method != used.method:
            yield Specification(f"the {method} method", fitted=background.with_method(method))
    for words, factor in (("half", 0.5), ("twice", 2)):
        bandwidth = factor * used.scorer.parameters.get("bandwidth", 0)
        if MIN_BANDWIDTH <= bandwidth <= MAX_BANDWIDTH:
            fitted = background.with_method(used.method, bandwidth)
            yield Specification(f"{words} the kernel bandwidth", fitted=fitted)
    fitted = background.with_method(used.method, curve="logistic")
    yield Specification("the score calibrated by a logistic curve", fitted=fitted)


def simulate_means(
    rng: np.random.Generator, size: int, same_source: bool, q: Quantities, background: Background
) -> dict[str, FloatArray]:
    """Background items measured anew, with normal errors and the case's numbers of fragments.

    Every glass has a source of its own, but for one pair where `same_source`.
    """
    sources, root = background.system.background.means, square_root(background.precision.within)
    counts = [background.precision.counts(glasses_in(q, side))[0] for side in SIDES]
    controls, groups = map(len, counts)
    # Steps that cannot add up to a whole turn of the list keep the sources apart.
    longest = max((len(sources) - 1) // (controls + groups - 1), 1)
    steps = rng.integers(1, longest + 1, (size, controls + groups)).cumsum(axis=1)
    items = rng.permutation(len(sources))[
        (rng.integers(len(sources), size=(size, 1)) + steps) % len(sources)
    ]
    if same_source:
        cases, control = np.arange(size), rng.integers(controls, size=size)
        items[cases, controls + rng.integers(groups, size=size)] = items[cases, control]
    drawn = {}
    for side, own, count in zip(SIDES, np.split(items, [controls], axis=1), counts, strict=True):
        errors = rng.standard_normal((*own.shape, len(root))) @ root / np.sqrt(count)[:, None]
        drawn[f"{side}_mean"] = (sources[own] + errors).reshape(size, *q[f"{side}_mean"].shape[1:])
        drawn[f"{side}_spread"] = np.full((size, *q[f"{side}_spread"].shape[1:]), np.nan)
    return drawn
