"""The inputs that Evett's and Walsh's models share."""

from collections.abc import Callable
from functools import partial
from typing import Any

import attrs
import numpy as np

import evidence_core as ec
from evidence_core import BoolArray, FloatArray
from evidence_glass import indices
from evidence_glass.models import kinds
from evidence_glass.models.fitted import Settings
from evidence_glass.models.single_readings import mean_error
from evidence_glass.models.transfer_terms import Transfer

# Probabilities typed to add up to 1 can exceed it by rounding.
ONE = 1 + 1e-9
# Over more refractive index than this, the density of real glass can change several times over.
SAME_DENSITY_WITHIN = 1e-3
_WINDOWS = kinds.Samples(one=kinds.CONTROL, each="window")
GROUPS = kinds.Samples(
    one=kinds.RECOVERED, each="group, or [] if no glass was found", none="No glass was found"
)


def side_input(side: str, **default: Any) -> Any:
    """The input `control` or `recovered`."""
    what, kind = ("glass", _WINDOWS) if side == "control" else ("fragments", GROUPS)
    meaning = f"refractive indices of the {side} {what}"
    return ec.measurement(
        meaning, kind, partial(mean_error, side, sigma=indices.USUAL_SIGMA), **default
    )


def within(tolerance: float) -> Callable[[FloatArray], bool]:
    """Whether one typed term serves findings that differ so much. No glass needs no term."""
    return lambda values: not values.any() or bool(np.ptp(values[values > 0]) <= tolerance)


def at_most_one(*names: str) -> ec.Constraint:
    """The rule that these probabilities of exclusive events add up to no more than 1."""

    def holds(q: ec.Quantities) -> BoolArray:
        total = sum(q[name] if q[name].ndim == 1 else q[name].sum(axis=-1) for name in names)
        return np.asarray(total <= ONE)

    return ec.Constraint(names, f"{' + '.join(names)} must not add up to more than 1", holds)


@attrs.frozen(slots=False)
class ActivityAssumptions:
    expected_fragments: FloatArray | None = ec.assumption(
        "expected number of fragments transferred from the window, kept and found",
        kinds.OneOrMore(ec.Domain(0, 1e6), each="window"),
        ec.LogNormal(1.5),
        default=None,
    )
    transfer: Any = ec.assumption(
        "probabilities that 0, 1, 2, ... fragments were transferred, kept and found, or the "
        "circumstances that give them",
        Transfer(),
        ec.LogNormal(1.5),
        default=None,
    )
    p0: float | None = ec.assumption(
        "probability that a person carries no glass by chance",
        ec.POSITIVE_PROBABILITY,
        ec.LogNormal(1.1),
        default=None,
    )
    p1: float | None = ec.assumption(
        "probability that a person carries one group of glass by chance",
        ec.POSITIVE_PROBABILITY,
        ec.LogNormal(1.2),
        default=None,
    )
    p2: FloatArray | None = ec.assumption(
        "probabilities that a person carries 2, 3, ... groups of glass by chance",
        kinds.OneOrMore(ec.POSITIVE_PROBABILITY, each="number of groups from 2 up"),
        ec.LogNormal(1.3),
        default=None,
    )
    p_survey: Any = ec.assumption(
        "survey of how many groups of glass people carry by chance",
        kinds.SurveyCounts("P"),
        lambda q: ec.Normal(q.p_survey_error),
        default=None,
    )
    s_survey: Any = ec.assumption(
        "survey of how many fragments there are in groups carried by chance",
        kinds.SurveyCounts("S"),
        lambda q: ec.Normal(q.s_survey_error),
        default=None,
    )


@attrs.frozen(slots=False)
class ActivitySettings(Settings):
    sigma: float = ec.setting(
        "standard deviation of measurements on one glass, used to tell glasses apart",
        indices.SIGMA,
        default=indices.USUAL_SIGMA,
    )
    transfer_law: str | None = ec.setting(
        "law of the number of fragments, given its expected value; geometric by default",
        ec.Choice("geometric", "poisson"),
        default=None,
    )
    grouping: bool = ec.setting(
        "whether the software sorts the recovered fragments into groups", ec.Flag(), default=False
    )
    grouping_significance: float = ec.setting(
        "significance level of each cut in grouping",
        indices.SIGNIFICANCE,
        default=indices.USUAL_CUT_SIGNIFICANCE,
    )
