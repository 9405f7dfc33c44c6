"""Evett's model (1995): groups either match a window or do not."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

import evidence_core as ec
from evidence_core import BoolArray, FloatArray
from evidence_glass.formulas.evett import evett_lr, poisson_log_transfer
from evidence_glass.formulas.zeta import zeta_log_probability
from evidence_glass.indices import SIGNIFICANCE
from evidence_glass.models import activity, activity_inputs
from evidence_glass.models.activity import NO_SPREAD, ActivityModel, mixtures, pairs_of
from evidence_glass.models.base import Fitted, outcome
from evidence_glass.models.kinds import OneOrMore
from evidence_glass.models.windows_and_groups import (
    MAX_WINDOWS,
    Measured,
    for_each,
    listed_in,
    log_chance_groups,
)

_BEYOND_TABLE = "A matching group has more fragments than the transfer table has terms for."
_NO_SUCH_WINDOW = "matches names a window for which no transfer probabilities are given."
_EMPTY_GROUP = "fragments lists a group of no fragments; leave it out."
# Two fragments leave Welch's test about one degree of freedom, and it would match almost any glass.
_NEVER_MATCHES_BEYOND = 5.0
# Group sizes in simulated cases follow a zeta distribution of about the shape that surveys give.
_SIMULATED_SHAPE = 2.0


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
        "significance level of Welch's match test, where measurements are given",
        SIGNIFICANCE,
        default=0.01,
    )


@attrs.frozen(eq=False)
class _Matching:
    """Which groups match which windows. Arrays broadcast to (rows, windows, groups)."""

    sizes: FloatArray
    match: BoolArray
    f: FloatArray
    withheld: Mapping[str, ArrayLike]
    terms: Mapping[str, FloatArray] = attrs.Factory(dict)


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
    references = (
        "Evett, I. W., Lambert, J. A. and Buckleton, J. S. (1995). Further observations on glass "
        "evidence interpretation. Science & Justice 35, 283-289.",
        activity.EVETT_AND_BUCKLETON,
    )
    assumptions = (
        "A group from a window always matches it, and f belongs to the same rule of matching.",
        *ActivityModel.assumptions,
    )
    limits = (
        "A group either matches or does not, so the result jumps at the edge of the match test.",
        *ActivityModel.limits,
    )
    example: Mapping[str, Any] = {
        "fragments": 2,
        "expected_fragments": 3.0,
        "p0": 0.636,
        "p1": 0.238,
        "s_n": 0.15,
        "f": 0.1,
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

    def compute(self, q: ec.Quantities, fitted: Fitted) -> ec.Outcome:
        found = _matching(q, fitted)
        log_t0, log_tn = _log_transfer(q, found.sizes, found.match.shape[1])
        log_s = _log_s(q, found)
        log_p = log_chance_groups(q, *found.match.shape[1:])
        log_sum, terms = evett_lr(log_t0, log_tn, log_p, log_s, found.f, found.match)
        # With no fragments there is no group, and the sum has only its first term.
        nothing = (found.sizes == 0).all(axis=(1, 2))
        log_lr = np.where(nothing, log_t0.sum(axis=1), log_sum)
        beyond = (found.match & np.isnan(log_tn)).any(axis=(1, 2))
        terms |= {"t_n": np.exp(log_tn), "s_n": np.exp(log_s), "f": found.f, **found.terms}
        return outcome(q, log_lr, {**found.withheld, _BEYOND_TABLE: beyond}, terms)

    def comparisons(self, q: ec.Quantities, fitted: Fitted) -> dict[str, Any]:
        found = _matching(q, fitted)
        sizes = found.sizes[found.sizes > 0].astype(int).tolist()
        return {
            "window_count": found.match.shape[1],
            "sizes": sizes,
            "pairs": pairs_of(match=found.match, f=found.f, **found.terms) if sizes else [],
        }

    def factors(self, case: ec.PreparedCase) -> Sequence[ec.Factor]:
        # One of several groups cannot vanish: that would change which P terms apply.
        return [
            attrs.evolve(factor, domain=attrs.evolve(factor.domain, low=1))
            if factor.name == "fragments" and factor.dimensions > 1
            else factor
            for factor in super().factors(case)
        ]

    def simulate(
        self, rng: np.random.Generator, size: int, prosecution: bool, case: ec.PreparedCase
    ) -> Mapping[str, ArrayLike] | None:
        """The paper's setting, of one group at most: by chance, P1/P0 of people carry one."""
        q = case.quantities
        needed = ("fragments", "expected_fragments", "p0", "p1", "s_n", "f")
        if any(name not in q or q[name].ndim > 1 for name in needed) or q.p1[0] > q.p0[0]:
            return None
        transferred = rng.poisson(q.expected_fragments * prosecution, size)
        by_chance = rng.zipf(_SIMULATED_SHAPE, size) * (rng.random(size) < q.p1 / q.p0)
        fragments = np.where(transferred > 0, transferred, by_chance).clip(max=10**6)
        log_s = zeta_log_probability(fragments.clip(min=1), np.array(_SIMULATED_SHAPE))
        return {
            "fragments": fragments,
            "matches": (transferred > 0) | ((fragments > 0) & (rng.random(size) < q.f)),
            "s_n": np.exp(log_s),
        }


def _matching(q: ec.Quantities, fitted: Fitted) -> _Matching:
    return _as_declared(q, fitted) if "fragments" in q else _by_welch(q, fitted)


def _as_declared(q: ec.Quantities, fitted: Fitted) -> _Matching:
    if fitted.population:
        raise ec.InputError("a background gives f only with measurements; give f with fragments")
    sizes = listed_in(q, "fragments")
    windows = listed_in(q, "transfer" if "transfer" in q else "expected_fragments").shape[1]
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
    return _Matching(
        sizes[:, None], match, for_each(q, "f", windows, "window")[..., None], withheld
    )


def _by_welch(q: ec.Quantities, fitted: Fitted) -> _Matching:
    measured = Measured.of(q)
    test = measured.welch()
    furthest = _NEVER_MATCHES_BEYOND * activity.tolerated_error(fitted, measured)
    critical = np.minimum(
        test.critical_t(fitted.settings["match_significance"]), furthest / test.standard_error
    )
    if fitted.population:
        reach = critical * test.standard_error
        f = fitted.population.share_between(measured.x - reach, measured.x + reach)
    else:
        f = for_each(q, "f", measured.windows, "window")[..., None]
    withheld = {
        **mixtures(fitted, measured),
        NO_SPREAD: np.isnan(test.df).any(axis=(1, 2)),
        activity.TOO_ALIKE: activity.too_alike(fitted, measured).any(axis=(1, 2)),
    }
    terms = {"t": test.t, "df": test.df, "critical_t": critical}
    return _Matching(measured.n, np.abs(test.t) <= critical, f, withheld, terms)


def _log_transfer(
    q: ec.Quantities, sizes: FloatArray, windows: int
) -> tuple[FloatArray, FloatArray]:
    """Log T0 of each window, and log Tn of each pair: NaN where the table ends before n."""
    if "transfer" not in q:
        expected = for_each(q, "expected_fragments", windows, "window")
        return -expected, poisson_log_transfer(sizes, expected[..., None])
    table = for_each(q, "transfer", windows, "window")
    last = table.shape[2] - 1
    t_n = np.take_along_axis(table, sizes.clip(max=last).astype(np.intp), axis=2)
    return np.log(table[..., 0]), np.where(sizes > last, np.nan, np.log(t_n))


def _log_s(q: ec.Quantities, found: _Matching) -> FloatArray:
    if "s_survey_shape" in q:
        return zeta_log_probability(found.sizes, listed_in(q, "s_survey_shape")[..., None])
    groups = found.sizes.shape[2]
    what = f"group, in the order of their sizes {found.sizes[0, 0].astype(int).tolist()}"
    return np.log(for_each(q, "s_n", groups, what, or_all=groups < 2))[:, None]
