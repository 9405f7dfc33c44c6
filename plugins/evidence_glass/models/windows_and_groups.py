"""Reading windows, groups and the P and S terms from a batch of quantities.

Arrays here have an axis of windows or of groups after the first, which is 1 long where all the
cases share a value.
"""

from collections.abc import Iterator
from itertools import product

import attrs
import numpy as np

import evidence_core as ec
from evidence_core import FloatArray, IntArray
from evidence_glass.formulas.evett_buckleton import Chance
from evidence_glass.formulas.homogeneity import divide_sorted, least_sd, too_wide
from evidence_glass.formulas.welch import Welch, welch
from evidence_glass.formulas.zeta import zeta_log_probability
from evidence_glass.models.fitted import Fitted
from evidence_glass.models.single_readings import COUNTS, layout_of, listed_in, moved_sds

MAX_WINDOWS = 6
MAX_GROUPS = 30
# Two controls are one glass up to the first of these many standard errors, and two from the second.
_TWINS_WITHIN, _APART_FROM = 3.0, 5.0
_WIDER_WITH_CONFIDENCE = 0.995

#: The windows, numbered from 0, that make up each source of glass.
Sources = tuple[tuple[int, ...], ...]


def each_apart(windows: int) -> Sources:
    if not 1 <= windows <= MAX_WINDOWS:
        raise ec.InputError(f"a case takes from 1 to {MAX_WINDOWS} windows, and this has {windows}")
    return tuple((window,) for window in range(windows))


def for_each(
    q: ec.Quantities, name: str, count: int, what: str, *, or_all: bool = True
) -> FloatArray:
    """A quantity with a value for each window or group. With `or_all`, one may serve for all."""
    values = listed_in(q, name)
    if values.shape[1] != count and not (or_all and values.shape[1] == 1):
        raise ec.InputError(
            f"{name} needs a value for each {what} ({count} here), and has {values.shape[1]}"
        )
    return values if values.shape[1] == count else values.repeat(count, axis=1)


@attrs.frozen(eq=False)
class Measured:
    """Means, counts and deviations. Controls are (rows, sources, 1), groups (rows, 1, groups).

    Where an audit has `regrouped` the fragments, a row with fewer groups has an n of 0 for the
    rest. Where the case also types a term for each group, `origin` gives the case's own group from
    which each mostly came. The means of a source's windows lie within `pooled_within` of x.
    """

    x: FloatArray
    m: FloatArray
    control_sd: FloatArray
    y: FloatArray
    n: FloatArray
    recovered_sd: FloatArray
    sources: Sources
    regrouped: bool = False
    origin: IntArray | None = None
    pooled_within: FloatArray | float = 0.0

    @classmethod
    def of(cls, q: ec.Quantities, fitted: Fitted) -> "Measured":
        def side(name: str, what: str) -> list[FloatArray]:
            means = listed_in(q, f"{name}_mean")
            counts, _ = (
                for_each(q, key, means.shape[1], what, or_all=False)
                for key in (COUNTS[name], f"{name}_sd")
            )
            return [means, counts, moved_sds(q, name, fitted.findings)]

        # The cases lie side by side in memory, or numpy would loop over a few groups at a time.
        x, m, control_sd = (
            np.asfortranarray(values)[:, :, None] for values in side("control", "window")
        )
        again = _grouped_again(q, fitted)
        recovered, origin = again or (side("recovered", "group"), None)
        y, n, recovered_sd = (np.asfortranarray(values)[:, None] for values in recovered)
        return cls(
            x, m, control_sd, y, n, recovered_sd, each_apart(x.shape[1]), bool(again), origin
        )

    def welch(self) -> Welch:
        control_sd = np.where(self.m > 1, self.control_sd, np.nan)
        return welch(self.x - self.y, control_sd, self.recovered_sd, self.m, self.n)

    def usual_error(self, fitted: Fitted) -> FloatArray:
        """The standard error of each difference of means, by sigma and not by a few readings.

        A control that shows that its glass varies more, as toughened glass does, raises it.
        """
        sigma = shown = np.array(fitted.findings.sigma)
        if np.count_nonzero(too_wide(self.control_sd, self.m, sigma, 1 - _WIDER_WITH_CONFIDENCE)):
            shown = np.fmax(least_sd(self.control_sd, self.m, _WIDER_WITH_CONFIDENCE), sigma)
        error: FloatArray = shown * np.sqrt(1 / self.m + 1 / self.n)
        return error

    def typed_for_groups(self, q: ec.Quantities, name: str, what: str = "group") -> FloatArray:
        """A term that the case gives for each group, of shape (rows, 1, groups)."""
        groups = listed_in(q, "n").shape[1]
        values = for_each(q, name, groups, what, or_all=groups < 2)
        return (values if self.origin is None else np.take_along_axis(values, self.origin, 1))[
            :, None
        ]

    def poolings(self, fitted: Fitted) -> Iterator[tuple[FloatArray, "Measured"]]:
        """Each way to pool windows that cannot be told apart, and its weight in each row.

        Neighbours in index are pooled where their difference is under a limit. The weights are
        those of a limit that lies evenly between two values, so the result has no jump. The
        windows apart always come first.
        """
        if len(self.sources) == 1:
            yield np.ones(1), self
            return
        windows = fitted.findings.windows
        order = (
            layout_of(fitted.findings, "control").means if windows else self.x[0, :, 0]
        ).argsort()
        x = self.x[:, order, 0]
        variance = (np.fmax(self.control_sd, fitted.findings.sigma) ** 2 / self.m)[:, order, 0]
        z = np.abs(x[:, 1:] - x[:, :-1]) / np.sqrt(variance[:, 1:] + variance[:, :-1])
        if (z >= _APART_FROM).all():
            yield np.ones(len(z)), self
            return
        alike = np.clip((_APART_FROM - z) / (_APART_FROM - _TWINS_WITHIN), 0, 1)
        for joined in product(*([False, True][: 1 + bool(any_)] for any_ in alike.any(axis=0))):
            mask = np.array(joined, dtype=bool)
            weight = alike[:, mask].min(axis=1, initial=1) - alike[:, ~mask].max(axis=1, initial=0)
            if not mask.any():
                yield weight, self
            elif (weight > 0).any():
                runs = np.split(order, np.flatnonzero(~mask) + 1)
                yield (
                    weight.clip(min=0),
                    self._pooled(tuple(sorted(tuple(sorted(r.tolist())) for r in runs))),
                )

    def _pooled(self, sources: Sources) -> "Measured":
        def pool(windows: list[int]) -> tuple[FloatArray, ...]:
            x, m, sd = (values[:, windows] for values in (self.x, self.m, self.control_sd))
            count = m.sum(axis=1, keepdims=True)
            mean = (m * x).sum(axis=1, keepdims=True) / count
            squares = np.where(m > 1, (m - 1) * sd**2, 0) + m * (x - mean) ** 2
            pooled_sd = np.sqrt(squares.sum(axis=1, keepdims=True) / (count - 1))
            return mean, count, pooled_sd, np.abs(x - mean).max(axis=1, keepdims=True)

        x, m, sd, within = map(np.hstack, zip(*(pool(list(one)) for one in sources), strict=True))
        return attrs.evolve(self, x=x, m=m, control_sd=sd, sources=sources, pooled_within=within)


def chance_groups(
    q: ec.Quantities, fitted: Fitted, sources: Sources, sizes: FloatArray, own: bool
) -> Chance:
    """The P terms for these groups. Unless they are the case's `own`, a term may be NaN.

    Recovered surfaces that cannot be weighed count as one more group.
    """
    more = bool(fitted.findings.unweighed)
    most, found = sizes.shape[2] + more, (sizes[:, 0] > 0).sum(axis=1) + more
    if own and most > MAX_GROUPS:
        raise ec.InputError(f"a case takes at most {MAX_GROUPS} groups, and this has {most}")
    if "p_survey_shape" in q:
        log_p = zeta_log_probability(np.arange(1.0, most + 2), *survey_fit(q, "p"))
        return Chance(log_p, found, len(sources))
    parts = [listed_in(q, name) for name in ["p0", "p1", *["p2"] * ("p2" in q)]]
    if own and sum(part.shape[1] for part in parts) <= most:
        raise ec.InputError(
            f"{most} groups need the terms up to P{most}: "
            "give p2 as the list of P2, P3 and so on, or give p_survey"
        )
    p = np.full((max(map(len, parts)), most + 1), np.nan)
    p[:, :1], p[:, 1:2] = parts[:2]
    for later in parts[2:]:
        p[:, 2 : 2 + later.shape[1]] = later[:, : max(most - 1, 0)]
    return Chance(np.log(p), found, len(sources))


def survey_fit(q: ec.Quantities, kind: str) -> tuple[FloatArray, FloatArray]:
    """The shape and share of the survey "p" or "s", each of shape (rows, 1)."""
    share = f"{kind}_survey_share"
    plain = np.full((1, 1), np.nan)
    return listed_in(q, f"{kind}_survey_shape"), listed_in(q, share) if share in q else plain


def _grouped_again(
    q: ec.Quantities, fitted: Fitted
) -> tuple[list[FloatArray], IntArray | None] | None:
    """Each row's groups, where the software grouped the case's fragments and they have moved."""
    groups = fitted.findings.groups
    if not fitted.settings["grouping"] or "recovered_errors" not in q:
        return None
    layout, means = layout_of(fitted.findings, "recovered"), listed_in(q, "recovered_mean")
    if (abs(means - layout.means) <= 1e-14).all() and not q.compact("recovered_errors").any():
        return None
    readings = layout.readings(q)
    ordered, rows = np.sort(readings), len(readings)
    labels = divide_sorted(ordered, *fitted.grouping_rule)
    most = int(labels[:, -1].max())
    cells = (labels * rows + np.arange(-rows, 0)[:, None]).ravel()

    def totals(values: FloatArray | None = None) -> FloatArray:
        weights = None if values is None else values.ravel()
        sums = np.bincount(cells, weights, most * rows)
        return sums.reshape(most, rows).T.astype(float, copy=False)

    n = totals()
    y = np.where(n > 0, totals(ordered) / n, groups[0][0])
    sd = np.sqrt(totals((ordered.ravel() - y.T.take(cells)) ** 2) / (n - 1))
    found, origin = [y, n, np.where(n > 1, sd, np.nan)], None
    if "f1" in q or "s_n" in q:
        own = (np.arange(len(groups)) @ layout.member)[readings.argsort()]
        origin = np.rint(totals(own) / n.clip(min=1)).astype(np.intp)
    # A simulated case with another number of fragments keeps its one group.
    if (other := (listed_in(q, "n") != layout.counts.T).any(axis=1, keepdims=True)).any():
        first = np.arange(most) == 0
        for index, name in enumerate(("recovered_mean", "n", "recovered_sd")):
            found[index] = np.where(other & first, listed_in(q, name), found[index])
        found[1] *= first | ~other
    return found, origin
