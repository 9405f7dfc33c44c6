"""Evett's model: groups either match a window or do not."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import NormalDist
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

import evidence_core as ec
from evidence_core import BoolArray, FloatArray
from evidence_glass.formulas.evett import evett_lr
from evidence_glass.formulas.outliers import OUTLIER_SHARE, log_outlier_factor
from evidence_glass.formulas.population import log_normal
from evidence_glass.formulas.zeta import zeta_log_probability
from evidence_glass.indices import SIGNIFICANCE
from evidence_glass.models import activity, activity_inputs, transfer_terms
from evidence_glass.models.activity import NO_SPREAD, ActivityModel, Weighed, any_pair, mixtures
from evidence_glass.models.fitted import Fitted
from evidence_glass.models.kinds import OneOrMore
from evidence_glass.models.single_readings import listed_in
from evidence_glass.models.windows_and_groups import (
    MAX_WINDOWS,
    Measured,
    Sources,
    chance_groups,
    each_apart,
    for_each,
    survey_fit,
)
from evidence_glass.surveys import LARGE_GROUP

_BEYOND_TABLE = (
    "A matching group has more fragments than the transfer table has terms for. The limit is 500 "
    "for Curran's law, and for windows that cannot be told apart."
)
_NO_SUCH_WINDOW = "matches names a window for which no transfer probabilities are given."
_EMPTY_GROUP = "fragments lists a group of no fragments; leave it out."
_USUAL_MATCH_LEVELS = (0.05, 0.01, 0.001)


@attrs.frozen(slots=False)
class _Findings:
    fragments: FloatArray | None = ec.measurement(
        "number of fragments recovered in each group",
        OneOrMore(ec.Domain(0, 10**6, whole=True), each="group"),
        lambda q: ec.Normal(0.3 * (q.fragments > 0)),
        default=None,
    )
    matches: FloatArray | None = ec.measurement(
        "the window that each group matches (0 for none)",
        OneOrMore(ec.Domain(0, MAX_WINDOWS, whole=True), each="group"),
        ec.FIXED,
        default=None,
    )
    control: Any = activity_inputs.side_input("control", default=None)
    recovered: Any = activity_inputs.side_input("recovered", default=None)


@attrs.frozen(slots=False)
class _Assumptions(activity_inputs.ActivityAssumptions):
    s_n: FloatArray | None = ec.assumption(
        "probability that a group carried by chance has this many fragments",
        OneOrMore(ec.POSITIVE_PROBABILITY, each="group"),
        ec.LogNormal(1.5),
        default=None,
        depends_on=dict.fromkeys(("fragments", "n"), activity_inputs.within(0)),
    )
    f: FloatArray | None = ec.assumption(
        "probability that a group carried by chance matches the window",
        OneOrMore(ec.POSITIVE_PROBABILITY, each="window"),
        ec.LogNormal(1.3),
        default=None,
        depends_on={"control_mean": activity_inputs.within(activity_inputs.SAME_DENSITY_WITHIN)},
    )


@attrs.frozen(slots=False)
class EvettInputs(activity_inputs.ActivitySettings, _Assumptions, _Findings):
    match_significance: float = ec.setting(
        "significance level of the match test, where measurements are given",
        SIGNIFICANCE,
        default=0.01,
    )
    count_unmeasured: bool = ec.setting(
        "whether fragments that were found but not measured join the groups, in proportion",
        ec.Flag(),
        default=False,
    )


@attrs.frozen(eq=False)
class _Matching:
    """Which groups match which windows. Arrays broadcast to (rows, windows, groups)."""

    sources: Sources
    sizes: FloatArray
    match: BoolArray
    f: FloatArray
    withheld: Mapping[str, ArrayLike]
    terms: Mapping[str, FloatArray] = attrs.Factory(dict)
    measured: Measured | None = None


class Evett(ActivityModel):
    name = "glass.evett"
    title = "Glass on clothing: Evett's likelihood ratio"
    inputs = EvettInputs
    formula = (
        "LR = t0 + link · p0 / p1\n"
        "link = t_n / (s_n f) for a match, and otherwise 0\n"
        "t0, t_n: probability that no fragment, or the number in the\n"
        "  group, was transferred, kept and found\n"
        f"{activity.GENERAL_SUM}"
    )
    equations = (
        r"\mathrm{LR} = T_0 + \dfrac{P_0}{P_1}\,L,\quad L = \dfrac{T_n}{S_n\,f}"
        r"\ \ \mathrm{for\ a\ match,\ and\ otherwise}\ 0",
        activity.GENERAL_EQUATION,
    )
    notation: Mapping[str, tuple[str, str]] = {
        **activity.NOTATION,
        "t_n": ("Tₙ", "probability that this many fragments were transferred, kept and found"),
        "s_n": ("Sₙ", "probability that a group carried by chance has this many fragments"),
        "f": ("f", "probability that a group carried by chance matches the window"),
        "critical_t": ("", "largest size of Welch's statistic that counts as a match"),
    }
    references = activity.REFERENCES
    assumptions = (
        "A group from a window always matches it, and f belongs to the same rule of matching.",
        *ActivityModel.assumptions,
    )
    limits = (
        *ActivityModel.limits,
        "A group either matches or does not, so the result jumps at the edge of the match test.",
        "Welch's test accepts plainly different glass where fragments are few. So its limit is "
        "here never wider than that of a normal test, for the widest spread that one glass has.",
    )
    example: Mapping[str, Any] = {
        "fragments": 2,
        "expected_fragments": 3.0,
        "p0": 0.636,
        "p1": 0.238,
        "s_n": 0.15,
        "f": 0.1,
    }
    reduced: Mapping[str, ec.Quantity] = {
        **ActivityModel.reduced,
        "closeness": ec.Quantity(
            "1 to weigh each measured match by how closely its means agree",
            ec.Domain(0, 1, whole=True),
            optional=True,
        ),
    }
    alternatives = (
        ec.Either(("fragments",), ("fragments", "matches"), ("control", "recovered")),
        ec.Either(("expected_fragments",), ("transfer",)),
        *ActivityModel.alternatives,
        ec.Either(("s_n",), ("s_survey",)),
        ec.Either(("f",), ("background",)),
    )
    refusals = (*ActivityModel.refusals, _BEYOND_TABLE, _NO_SUCH_WINDOW, _EMPTY_GROUP)
    ranges: Mapping[str, ec.Span] = {
        "fragments": ec.Span(1, 10),
        "expected_fragments": ec.Span(0.1, 15),
        "p0": ec.Span(0.4, 0.7),
        "p1": ec.Span(0.1, 0.3),
        "s_n": ec.Span(0.01, 0.7, log=True),
        "f": ec.Span(0.005, 0.2),
    }
    axes = ("expected_fragments", "f")
    surface: Mapping[str, float] = {"poisson": 1}
    sister = ("glass.walsh", "Walsh's model")
    spread_limit_decides = "grouping and matching fragments"

    def weighings(self, q: ec.Quantities, fitted: Fitted) -> list[tuple[FloatArray, Weighed]]:
        if "fragments" in q:
            return [(np.ones(1), _weighed(q, fitted, _as_declared(q, fitted)))]
        return super().weighings(q, fitted)

    def weigh(self, q: ec.Quantities, fitted: Fitted, measured: Measured) -> Weighed:
        return _weighed(q, fitted, _by_welch(q, fitted, measured))

    def specifications(self, case: ec.PreparedCase) -> Iterator[ec.Specification]:
        yield from super().specifications(case)
        inputs, details = case.inputs, case.reduction.details
        for level in _USUAL_MATCH_LEVELS if case.fitted.findings.groups else ():
            if level != inputs.match_significance:
                label = f"the match test at the {100 * level:g}% level"
                yield ec.Specification(label, {"match_significance": level})
        measured = case.fitted.findings.groups and any(pair["match"] for pair in details["pairs"])
        if measured and not self.sister_applies(case):
            # Nothing else would tell a bare match from a close one.
            label = "each match weighed by its closeness"
            yield ec.Specification(label, quantities={"closeness": 1})
        if details["found"] > details["measured"] and inputs.s_survey:
            counted = not inputs.count_unmeasured
            label = (
                f"the unmeasured fragments {'taken to be like the rest' if counted else 'left out'}"
            )
            yield ec.Specification(label, {"count_unmeasured": counted})

    def sister_applies(self, case: ec.PreparedCase) -> bool:
        """Walsh's model cannot weigh a small group, so it would be wrong where one matches."""
        details = case.reduction.details
        matching = [
            details["sizes"][pair["group"] - 1] for pair in details["pairs"] if pair["match"]
        ]
        sizes = [len(group) for group in case.fitted.findings.groups]
        large = min(matching, default=max(sizes, default=0)) >= LARGE_GROUP
        return large and super().sister_applies(case)

    def factors(self, case: ec.PreparedCase) -> Sequence[ec.Factor]:
        # One of several groups cannot vanish: that would change which P terms apply.
        return [
            attrs.evolve(factor, domain=attrs.evolve(factor.domain, low=1))
            if factor.name == "fragments" and factor.dimensions > 1
            else factor
            for factor in super().factors(case)
        ]


def _weighed(q: ec.Quantities, fitted: Fitted, found: _Matching) -> Weighed:
    sizes, match = found.sizes, found.match & (found.sizes > 0)
    if fitted.settings["count_unmeasured"] and "fragments_found" in q:
        # Surfaces that cannot be weighed were measured too, and take their share of the rest.
        measured = sizes.sum(axis=2, keepdims=True) + sum(map(len, fitted.findings.unweighed))
        each = listed_in(q, "fragments_found")[..., None] / measured
        sizes = np.round(sizes * np.nan_to_num(each, posinf=1).clip(min=1))
    log_t0, log_tn = transfer_terms.log_t0_and_tn(q, fitted, found.sources, sizes)
    log_s = _log_s(q, sizes, found.measured)
    own = found.measured is None or not found.measured.regrouped
    chance = chance_groups(q, fitted, found.sources, sizes, own)
    log_lr, log_link = evett_lr(log_t0, log_tn, chance, log_s, found.f, match)
    withheld = {
        **found.withheld,
        _BEYOND_TABLE: any_pair(match & np.isnan(log_tn)),
        activity.NO_P_TERM: np.isnan(chance.log_ratios[0]),
    }
    logs = {"t0": log_t0, "link": log_link, "p": chance.log_p, "t_n": log_tn, "s_n": log_s}
    terms = {"f": found.f, **found.terms}
    pairs = {"match": match, **terms}
    return Weighed(log_lr, log_lr, withheld, logs, terms, found.sources, found.sizes, pairs)


def _as_declared(q: ec.Quantities, fitted: Fitted) -> _Matching:
    if fitted.population:
        raise ec.InputError("a background gives f only with measurements; give f with fragments")
    sizes = listed_in(q, "fragments")
    windows = transfer_terms.windows_given(q)
    groups = sizes.shape[1]
    if "matches" in q:
        matches = for_each(q, "matches", groups, "group", or_all=False)
    elif groups > 1 or (windows > 1 and sizes.any()):
        raise ec.InputError("with several windows or groups, give matches: each group's window")
    else:
        matches = np.ones((1, 1))
    match = matches[:, None, :] == np.arange(1, windows + 1)[:, None]
    withheld = {
        _NO_SUCH_WINDOW: (matches > windows).any(axis=1),
        _EMPTY_GROUP: (sizes == 0).any(axis=1) & (groups > 1),
    }
    f = for_each(q, "f", windows, "window")[..., None]
    return _Matching(each_apart(windows), sizes[:, None], match, f, withheld)


def _by_welch(q: ec.Quantities, fitted: Fitted, measured: Measured) -> _Matching:
    test, present = measured.welch(), measured.n > 0
    level = fitted.settings["match_significance"]
    # With few fragments Welch's test has few degrees of freedom, and would match plainly different
    # glass. So the means must also pass a normal test, for the widest spread that one glass has.
    widest_error = fitted.settings["spread_limit"] * measured.usual_error(fitted)
    furthest = -NormalDist().inv_cdf(level / 2) * widest_error
    # A group may be wholly from one of the pooled windows, and so lie about that window's mean.
    reach = np.minimum(test.critical_t(level) * test.standard_error, furthest)
    reach = reach + measured.pooled_within
    critical = reach / test.standard_error
    match = np.abs(test.t) <= critical
    if "f" in q or not fitted.population:
        typed = for_each(q, "f", sum(map(len, measured.sources)), "window")
        f = np.stack([typed[:, list(one)].max(axis=1) for one in measured.sources], axis=1)[
            ..., None
        ]
    else:
        # Only a match has any use for f, though a single case shows it for every pair.
        wanted, f = (match | (q.cases == 1)).T, np.ones_like(match, dtype=float)
        x, half = (np.broadcast_to(one, f.shape).T[wanted] for one in (measured.x, reach))
        f.T[wanted] = fitted.population.share_between(x - half, x + half)
    if "closeness" in q:
        weighed = match & (listed_in(q, "closeness")[..., None] == 1)
        f = np.where(weighed, f / (2 * reach * _density_of_difference(fitted, measured)), f)
    withheld = {
        **mixtures(fitted, measured),
        NO_SPREAD: any_pair(present & np.isnan(test.df)),
        activity.TOO_ALIKE: any_pair(present & activity.too_alike(fitted, measured)),
    }
    terms = {"t": test.t, "df": test.df, "critical_t": critical}
    return _Matching(measured.sources, measured.n, match, f, withheld, terms, measured)


def _density_of_difference(fitted: Fitted, measured: Measured) -> FloatArray:
    """Walsh's g, but by sigma with an occasional outlier: a small group shows little spread.

    Other glass has a density of about f / (2 reach), so g over that takes the place of 1 / f.
    """
    m, n, error = measured.m, measured.n, measured.usual_error(fitted)
    difference = np.maximum(np.abs(measured.x - measured.y) - measured.pooled_within, 0)
    sigma = error / np.sqrt(1 / m + 1 / n)
    log_outliers = log_outlier_factor(difference, m, n, sigma, np.array(OUTLIER_SHARE))
    return np.asarray(np.exp(log_normal(difference, 0.0, error**2) + log_outliers))


def _log_s(q: ec.Quantities, sizes: FloatArray, measured: Measured | None) -> FloatArray:
    if "s_survey_shape" in q:
        shape, share = survey_fit(q, "s")
        return zeta_log_probability(sizes, shape[..., None], share[..., None])
    what = f"group, in the order of their sizes {sizes[0, 0].astype(int).tolist()}"
    if measured:
        return np.log(measured.typed_for_groups(q, "s_n", what))
    return np.log(for_each(q, "s_n", sizes.shape[2], what, or_all=sizes.shape[2] < 2))[:, None]
