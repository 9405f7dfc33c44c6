"""Walsh's model (1996): Evett's sum, with a density in place of the match test."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

import evidence_core as ec
from evidence_core import BoolArray, FloatArray
from evidence_glass.formulas.walsh import log_tail_limit, walsh_lr
from evidence_glass.formulas.welch import Welch
from evidence_glass.formulas.zeta import zeta_log_tail
from evidence_glass.models import activity, activity_inputs
from evidence_glass.models.activity import NO_SPREAD, ActivityModel, Weighed, any_pair, mixtures
from evidence_glass.models.fitted import Fitted, lowest_lr_input
from evidence_glass.models.kinds import OneOrMore
from evidence_glass.models.single_readings import listed_in
from evidence_glass.models.transfer_terms import log_t0_and_tl
from evidence_glass.models.windows_and_groups import (
    Measured,
    chance_groups,
    for_each,
    survey_fit,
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
# The tail of g is limited by a normal density this many times as wide as sigma gives.
_TAIL_WIDTH = 1.5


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
    lowest_lr: float = lowest_lr_input(", where transfer is taken as certain")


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
        "  means, from Welch's t with df degrees of freedom; beyond 2 s it\n"
        "  falls at least as fast as a normal density of standard deviation\n"
        "  s = 1.5 sigma sqrt(1/m + 1/n)\n"
        "f1: density of the population at the recovered mean\n"
        f"{activity.GENERAL_SUM}"
    )
    equations = (
        r"\mathrm{LR} = T_0 + \dfrac{P_0}{P_1}\,L,\quad L = \dfrac{T_L\,g}{S_L\,f_1}",
        activity.GENERAL_EQUATION,
    )
    notation: Mapping[str, tuple[str, str]] = {
        **activity.NOTATION,
        "t_l": ("Tʟ", "probability that three or more fragments were transferred, kept and found"),
        "s_l": ("Sʟ", "probability that a group carried by chance has three or more fragments"),
        "g": ("g", "density of the difference of the means, if the group came from the window"),
        "f1": ("f₁", "density of refractive index in the population, at the group's mean"),
    }
    references = (
        "Walsh, K. A. J., Buckleton, J. S. and Triggs, C. M. (1996). A practical example of the "
        "interpretation of glass evidence.",
        *activity.REFERENCES,
    )
    assumptions = (
        "Measurements on one glass are independent and normal. The two samples' variances may "
        "differ.",
        *ActivityModel.assumptions,
    )
    limits = (
        *ActivityModel.limits,
        "A group of fewer than three fragments counts only as glass carried by chance.",
        "Welch's density only approximates that of the difference between two means. Its tail is "
        "limited here, since as published it favours the prosecution for plainly different glass.",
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
        **ActivityModel.reduced,
        "g": ec.Quantity(
            "density of the difference of the means, in place of Welch's",
            ec.Domain(0, 1e12),
            optional=True,
            depends_on=(),
        ),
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
    sister = ("glass.evett", "Evett's model")

    def weigh(self, q: ec.Quantities, fitted: Fitted, measured: Measured) -> Weighed:
        test, large = measured.welch(), measured.n >= LARGE_GROUP
        error = measured.usual_error(fitted)
        log_g, log_limited = _log_g(q, test, error)
        log_f1 = _log_f1(q, fitted, measured)
        log_t0, log_tl = log_t0_and_tl(q, fitted, measured.sources)
        log_tl, log_sl = log_tl[..., None], _log_sl(q)[..., None]
        chance = chance_groups(q, fitted, measured.sources, measured.n, not measured.regrouped)
        log_published, _ = walsh_lr(log_t0, log_tl, chance, log_sl, log_g, log_f1, large)
        log_lr, log_link = walsh_lr(log_t0, log_tl, chance, log_sl, log_limited, log_f1, large)
        # T0 keeps the LR from vanishing. Without it, a normal tail alone would take it there.
        reported, held = log_lr, np.asarray(False)
        if np.count_nonzero(certain := log_t0 == -np.inf):
            at_limit, held = fitted.at_limit(log_lr)
            held = held & certain.any(axis=1)
            reported = np.where(held, at_limit, log_lr)
        # A group too small to weigh may well be the window's glass.
        present, reach = measured.n > 0, _ALIKE_WITHIN * fitted.settings["spread_limit"] * error
        unweighed = present & ~large & (np.abs(measured.x - measured.y) <= reach)
        withheld = {
            **mixtures(fitted, measured),
            _TOO_FEW: ~any_pair(large) & (present.sum(axis=(1, 2)) == 1),
            NO_SPREAD: any_pair(large & np.isnan(log_g)),
            activity.TOO_ALIKE: any_pair(large & activity.too_alike(fitted, measured)),
            activity.NO_P_TERM: np.isnan(chance.log_ratios[0]),
            _SMALL_AND_ALIKE: any_pair(unweighed) & (log_lr <= 0),
        }
        compared = {"t": test.t, "df": test.df}
        if q.cases == 1:
            compared |= {"g": np.exp(log_limited), "f1": np.exp(log_f1)}
        logs = {"t0": log_t0, "link": log_link, "p": chance.log_p, "t_l": log_tl, "s_l": log_sl}
        pairs = compared | {"small": ~large, "unweighed": unweighed}
        return Weighed(
            reported,
            log_published,
            withheld,
            logs,
            compared,
            measured.sources,
            measured.n,
            pairs,
            held,
        )

    def own_quantities(self, fitted: Fitted) -> dict[str, Any]:
        """With several pairs there is a g for each, so no one number can stand in for it."""
        pairs = len(fitted.findings.windows) * len(fitted.findings.groups)
        unknown = {} if pairs == 1 else {"g": np.full(pairs, np.nan)}
        return super().own_quantities(fitted) | unknown

    def specifications(self, case: ec.PreparedCase) -> Iterator[ec.Specification]:
        """Sigma is a setting here, and decides where the tail of g is cut short."""
        yield from super().specifications(case)
        for words, factor in (
            (("smaller", 0.8), ("larger", 1.25)) if case.fitted.findings.groups else ()
        ):
            sigma = factor * case.inputs.sigma
            yield ec.Specification(f"a {words} spread within one glass", {"sigma": sigma})


def _log_g(q: ec.Quantities, test: Welch, error: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Log g as published, and with its tail limited. A g that is given serves as both."""
    log_g = test.log_density()
    log_limited = log_g + log_tail_limit(test, _TAIL_WIDTH * error)
    if "g" not in q or np.isnan(g := listed_in(q, "g")[..., None]).all():
        return log_g, log_limited
    if log_g.shape[1:] != (1, 1):
        raise ec.InputError("g can be given only for one window and one group")
    return np.where(np.isnan(g), log_g, np.log(g)), np.where(np.isnan(g), log_limited, np.log(g))


def _log_f1(q: ec.Quantities, fitted: Fitted, measured: Measured) -> FloatArray:
    if "f1" in q or not fitted.population:
        return np.log(measured.typed_for_groups(q, "f1"))
    return fitted.population.log_density(measured.y)


def _log_sl(q: ec.Quantities) -> FloatArray:
    if "s_survey_shape" in q:
        return zeta_log_tail(LARGE_GROUP, *survey_fit(q, "s"))
    return np.log(listed_in(q, "s_l"))
