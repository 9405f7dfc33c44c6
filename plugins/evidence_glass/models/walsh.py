"""Walsh's model (1996): Evett's sum, with a density in place of the match test."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

import evidence_core as ec
from evidence_core import BoolArray, FloatArray
from evidence_glass.formulas.population import NormalPopulation
from evidence_glass.formulas.walsh import walsh_lr
from evidence_glass.formulas.welch import Welch
from evidence_glass.formulas.zeta import zeta_log_tail
from evidence_glass.models import activity, activity_inputs
from evidence_glass.models.activity import NO_SPREAD, ActivityModel, mixtures, pairs_of
from evidence_glass.models.base import Fitted, outcome
from evidence_glass.models.kinds import OneOrMore
from evidence_glass.models.windows_and_groups import (
    Measured,
    for_each,
    listed_in,
    log_chance_groups,
)
from evidence_glass.surveys import LARGE_GROUP

_TOO_FEW = (
    "Walsh's TL and SL are for groups of three or more fragments, and fewer were recovered. "
    "The model glass.evett takes smaller groups."
)
_SMALL_AND_ALIKE = (
    "A group of fewer than three fragments resembles a window. Walsh's terms cannot weigh it, and "
    "without it the result would wrongly favour the defence. The model glass.evett takes it."
)
_ALIKE_WITHIN = 3.0
# Simulated cases that have no background table come from this population.
_TYPICAL_GLASS = NormalPopulation(np.array(1.5182), np.array(4e-3))


@attrs.frozen(slots=False)
class _Findings:
    control: Any = activity_inputs.side_input("control")
    recovered: Any = activity_inputs.side_input("recovered")
    t0: FloatArray | None = ec.assumption(
        "probability that no fragment was transferred from the window, kept and found",
        OneOrMore(ec.PROBABILITY, each="window"),
        ec.LogNormal(1.5),
        default=None,
    )
    t_l: FloatArray | None = ec.assumption(
        "probability that three or more fragments were transferred, kept and found",
        OneOrMore(ec.PROBABILITY, each="window"),
        ec.LogNormal(1.3),
        default=None,
    )


@attrs.frozen(slots=False)
class _Assumptions(activity_inputs.ActivityAssumptions):
    s_l: float | None = ec.assumption(
        "probability that a group carried by chance has three or more fragments",
        ec.POSITIVE_PROBABILITY,
        ec.LogNormal(1.5),
        default=None,
    )
    f1: FloatArray | None = ec.assumption(
        "density of refractive index in the population at the recovered mean",
        OneOrMore(ec.Domain(1e-6, 1e6), each="group"),
        ec.LogNormal(1.3),
        default=None,
        depends_on={"recovered_mean": activity_inputs.within(activity_inputs.SAME_DENSITY_WITHIN)},
    )


@attrs.frozen(slots=False)
class WalshInputs(activity_inputs.ActivitySettings, _Assumptions, _Findings):
    pass


def _transfer_is_possible(q: ec.Quantities) -> BoolArray:
    if q.t0.shape == q.t_l.shape:
        return q.t0 + q.t_l <= activity_inputs.ONE
    windows = max(listed_in(q, "t0").shape[1], listed_in(q, "t_l").shape[1])
    total = for_each(q, "t0", windows, "window") + for_each(q, "t_l", windows, "window")
    return np.broadcast_to(total <= activity_inputs.ONE, (q.cases, windows))


class Walsh(ActivityModel):
    name = "glass.walsh"
    title = "Glass on clothing: Walsh's continuous likelihood ratio"
    inputs = WalshInputs
    formula = (
        "LR = t0 + link · p0 / p1\n"
        "link = t_l g / (s_l f1)\n"
        "g: density of the difference between the control and recovered\n"
        "  means, from Welch's t with df degrees of freedom\n"
        "f1: density of the population at the recovered mean\n"
        f"{activity.GENERAL_SUM}"
    )
    references = (
        "Walsh, K. A. J., Buckleton, J. S. and Triggs, C. M. (1996). A practical example of the "
        "interpretation of glass evidence. Science & Justice 36, 213-218.",
        activity.EVETT_AND_BUCKLETON,
    )
    assumptions = (
        "Measurements on one glass are independent and normal. The two samples' variances may "
        "differ.",
        *ActivityModel.assumptions,
    )
    limits = (
        "A group of fewer than three fragments counts only as glass carried by chance.",
        "Welch's density only approximates that of the difference between two means.",
        *ActivityModel.limits,
    )
    example: Mapping[str, Any] = {
        "control": [1.51950, 1.51953, 1.51956, 1.51959, 1.51962, 1.51955],
        "recovered": [1.51948, 1.51952, 1.51957, 1.51954, 1.51958],
        "t0": 0.2,
        "t_l": 0.6,
        "p0": 0.636,
        "p1": 0.238,
        "s_l": 0.029,
        "f1": 95.0,
    }
    reduced: Mapping[str, ec.Quantity] = {
        "g": ec.Quantity(
            "density of the difference of the means, in place of Welch's",
            ec.Domain(0, 1e12),
            optional=True,
        )
    }
    alternatives = (
        ec.Either(("t0", "t_l"), ("expected_fragments",), ("transfer",)),
        *ActivityModel.alternatives,
        ec.Either(("s_l",), ("s_survey",)),
        ec.Either(("f1",), ("background",)),
    )
    constraints = (
        *ActivityModel.constraints,
        ec.Constraint(
            ("t0", "t_l"), "t0 + t_l must not add up to more than 1", _transfer_is_possible
        ),
    )
    refusals = (_TOO_FEW, *ActivityModel.refusals)
    ranges: Mapping[str, ec.Span] = {
        "control_mean": ec.Span(1.5190, 1.5200),
        "recovered_mean": ec.Span(1.5190, 1.5200),
        "f1": ec.Span(1, 200, log=True),
        "g": ec.Span(0.01, 20_000, log=True),
        "t0": ec.Span(0.01, 0.3),
        "t_l": ec.Span(0.3, 0.7),
        "p0": ec.Span(0.4, 0.7),
        "p1": ec.Span(0.1, 0.3),
        "s_l": ec.Span(0.01, 0.3, log=True),
    }
    axes = ("f1", "g")
    surface: Mapping[str, float] = {"t0": 0.0}

    def compute(self, q: ec.Quantities, fitted: Fitted) -> ec.Outcome:
        measured = Measured.of(q)
        test, large = measured.welch(), measured.n >= LARGE_GROUP
        log_g, log_f1 = _log_g(q, test), _log_f1(q, fitted, measured)
        log_t0, log_tl = _log_transfer(q, measured.windows)
        log_tl, log_sl = log_tl[..., None], _log_sl(q)[..., None]
        log_p = log_chance_groups(q, measured.windows, measured.groups)
        log_lr, terms = walsh_lr(log_t0, log_tl, log_p, log_sl, log_g, log_f1, large)
        withheld = {
            **mixtures(fitted, measured),
            _TOO_FEW: (~large & (measured.n > 0)).any(axis=(1, 2)) & (measured.groups == 1),
            NO_SPREAD: (large & np.isnan(log_g)).any(axis=(1, 2)),
            activity.TOO_ALIKE: (large & activity.too_alike(fitted, measured)).any(axis=(1, 2)),
            _SMALL_AND_ALIKE: _small_and_alike(fitted, measured).any(axis=(1, 2)) & (log_lr <= 0),
        }
        logs = {"g": log_g, "f1": log_f1, "t_l": log_tl, "s_l": log_sl}
        terms |= {"t": test.t, "df": test.df} | {name: np.exp(log) for name, log in logs.items()}
        return outcome(q, log_lr, withheld, terms)

    def comparisons(self, q: ec.Quantities, fitted: Fitted) -> dict[str, Any]:
        measured = Measured.of(q)
        test = measured.welch()
        return {
            "window_count": measured.windows,
            "sizes": measured.n.ravel().astype(int).tolist(),
            "pairs": pairs_of(
                t=test.t,
                df=test.df,
                g=np.exp(test.log_density()),
                f1=np.exp(_log_f1(q, fitted, measured)),
                small=measured.n < LARGE_GROUP,
                unweighed=_small_and_alike(fitted, measured),
            ),
        }

    def simulate(
        self, rng: np.random.Generator, size: int, prosecution: bool, case: ec.PreparedCase
    ) -> Mapping[str, ArrayLike] | None:
        """One window and at most one group. n is 0 for no glass, and 2 for a small group.

        As in Evett's simulation, P1/P0 of those to whom nothing was transferred carry a group.
        """
        q, sigma = case.quantities, case.inputs.sigma
        if q.m.ndim > 1 or q.n.ndim > 1:
            return None
        p0, p1 = np.exp(log_chance_groups(q, 1, 1)[0])
        if p1 > p0:
            return None
        with np.errstate(divide="ignore"):
            t0, t_l, s_l = (np.exp(log.item()) for log in (*_log_transfer(q, 1), _log_sl(q)))
        transfer, chance = rng.random((2, size))
        transferred = prosecution & (transfer >= t0)
        found = transferred | (chance < p1 / p0)
        large = np.where(transferred, transfer < t0 + t_l, chance < s_l * p1 / p0)
        findings = {"n": np.where(large, q.n, (LARGE_GROUP - 1) * found)}
        population = case.fitted.population or _TYPICAL_GLASS
        control = population.draw(rng, size)
        recovered = np.where(transferred, control, population.draw(rng, size))
        for side, index, count in (
            ("control", control, q.m),
            ("recovered", recovered, np.maximum(findings["n"], 2)),
        ):
            findings[f"{side}_mean"] = rng.normal(index, sigma / np.sqrt(count))
            findings[f"{side}_sd"] = sigma * np.sqrt(rng.chisquare(count - 1, size) / (count - 1))
        if "f1" in q:
            findings["f1"] = np.exp(population.log_density(findings["recovered_mean"]))
        return findings


def _log_g(q: ec.Quantities, test: Welch) -> FloatArray:
    log_g = test.log_density()
    if "g" not in q:
        return log_g
    g = listed_in(q, "g")[..., None]
    if log_g.shape[1:] != (1, 1) and not np.isnan(g).all():
        raise ec.InputError("g can be given only for one window and one group")
    return np.where(np.isnan(g), log_g, np.log(g))


def _log_f1(q: ec.Quantities, fitted: Fitted, measured: Measured) -> FloatArray:
    if fitted.population:
        return fitted.population.log_density(measured.y)
    groups = measured.groups
    return np.log(for_each(q, "f1", groups, "group", or_all=groups < 2))[:, None]


def _log_transfer(q: ec.Quantities, windows: int) -> tuple[FloatArray, FloatArray]:
    """Log T0 and log TL of each window."""
    if "expected_fragments" in q:
        from scipy.special import gammainc

        expected = for_each(q, "expected_fragments", windows, "window")
        return -expected, np.log(gammainc(LARGE_GROUP, expected))
    if "transfer" in q:
        table = for_each(q, "transfer", windows, "window")
        if table.shape[2] < LARGE_GROUP:
            raise ec.InputError("transfer must list T0, T1 and T2 at least, since TL is the rest")
        return np.log(table[..., 0]), np.log1p(-table[..., :LARGE_GROUP].sum(axis=2).clip(max=1))
    t0, t_l = (for_each(q, name, windows, "window") for name in ("t0", "t_l"))
    return np.log(t0), np.log(t_l)


def _log_sl(q: ec.Quantities) -> FloatArray:
    if "s_survey_shape" in q:
        return zeta_log_tail(LARGE_GROUP, listed_in(q, "s_survey_shape"))
    return np.log(listed_in(q, "s_l"))


def _small_and_alike(fitted: Fitted, measured: Measured) -> BoolArray:
    """The pairs in which a group too small to weigh may well be the window's glass."""
    reach = _ALIKE_WITHIN * activity.tolerated_error(fitted, measured)
    return (
        (measured.n > 0) & (measured.n < LARGE_GROUP) & (np.abs(measured.x - measured.y) <= reach)
    )
