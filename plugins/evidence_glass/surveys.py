"""P and S terms from the counts of a clothing survey."""

from typing import Any

import attrs
import numpy as np

from evidence_core import Domain, FloatArray, InputError, LogNormal, Normal, unknown
from evidence_core.tables import Table, TableSource, read_table
from evidence_glass.formulas.zeta import (
    fit_inflated_zeta,
    fit_zeta,
    inflation,
    zeta_log_probability,
    zeta_log_tail,
)

MAX_COUNT = 10**9
LARGE_GROUP = 3
SHAPE = Domain(1.001, 100)
SHARE = Domain(0, 1, open_low=True, open_high=True)
FITS = ("zeta", "inflated")
# The 5% point of chi-square with one degree of freedom.
_PREFERRED_GAIN = 3.841
# A person may carry no groups, but a group has at least one fragment.
SMALLEST_N = {"P": 0, "S": 1}
_NO_ESTIMATE = {
    "P": "nobody surveyed carried glass, so the likelihood has no finite maximum",
    "S": "every group was a single fragment, so the likelihood has no finite maximum",
}
_NORMAL_95 = 1.959964


@attrs.frozen
class Survey:
    """A distribution fitted to groups a person (type P) or fragments a group (type S).

    `counts` pairs each n with how often it was seen. `fit` is "zeta" or "inflated", and `gain` is
    twice what the inflated form gains in log likelihood. `share` is that form's probability of
    more than the smallest n. Where there is no finite estimate, `shape` is None, with a `reason`.
    """

    type: str
    name: str | None
    counts: tuple[tuple[int, int], ...]
    fit: str | None = None
    shape: float | None = None
    standard_error: float | None = None
    share: float | None = None
    gain: float = 0.0
    reason: str | None = None
    #: The fit that was asked for, if the test was not left to choose.
    asked: str | None = None

    @property
    def size(self) -> int:
        return sum(count for _, count in self.counts)

    @property
    def share_uncertainty(self) -> LogNormal:
        """The binomial error of `share`."""
        share = self.share or 1
        return LogNormal(float(np.exp(np.sqrt((1 - share) / (share * self.size)))))

    def fitted(self, fit: str | None = None) -> "Survey":
        """These counts with this fit, or with the one that the likelihood ratio test prefers.

        Where the counts show no inflation, the inflated form is the plain one.
        """
        n, counts = np.array(self.counts, dtype=float).T
        j, bare = n + 1 - SMALLEST_N[self.type], Survey(self.type, self.name, self.counts)
        if not counts[j > 1].any():
            reason = _NO_ESTIMATE[self.type] if self.size else "all its counts are 0"
            return attrs.evolve(bare, reason=reason)
        plain, inflated = fit_zeta(j, counts), fit_inflated_zeta(j, counts)
        gain = 2 * (inflated.log_likelihood - plain.log_likelihood) if inflated else 0.0
        if inflated and (fit == "inflated" if fit else gain > _PREFERRED_GAIN):
            return Survey(
                self.type, self.name, self.counts, "inflated", *inflated[:3], gain, asked=fit
            )
        return Survey(self.type, self.name, self.counts, "zeta", *plain[:2], None, gain, asked=fit)

    def resampled(self, rng: np.random.Generator) -> "Survey":
        """As many people or groups drawn again and fitted again, until there is an estimate."""
        n, counts = np.array(self.counts).T
        while True:
            drawn = zip(
                n.tolist(), rng.multinomial(self.size, counts / self.size).tolist(), strict=True
            )
            survey = attrs.evolve(self, counts=tuple(drawn)).fitted(self.asked)
            if survey.fit or self.reason:
                return survey

    def terms(self, count: int = 3) -> dict[str, dict[str, float]]:
        """The first `count` probabilities, and SL for type S.

        Each has a 95% interval, and the `observed` and `fitted` numbers of people or groups.
        """
        if self.shape is None or self.standard_error is None:
            return {}
        # Scores round a circle, after the estimate's own.
        angles = np.linspace(0, 2 * np.pi, 401)
        scores = np.insert(_NORMAL_95 * np.array([np.cos(angles), np.sin(angles)]), 0, 0, axis=1)
        shapes = Normal(self.standard_error).at(self.shape, scores[0], SHAPE)
        shares = self.share_uncertainty.at(self.share or np.nan, scores[1], SHARE)
        first, seen = SMALLEST_N[self.type], dict(self.counts)
        terms = {
            f"{self.type}{first + j}": self._term(
                zeta_log_probability(np.array(j + 1.0), shapes, shares), seen.get(first + j, 0)
            )
            for j in range(count)
        }
        if self.type == "S":
            large = sum(count for n, count in self.counts if n >= LARGE_GROUP)
            terms["SL"] = self._term(zeta_log_tail(LARGE_GROUP, shapes, shares), large)
        return terms

    def to_dict(self, terms: int = 3) -> dict[str, Any]:
        fields = attrs.asdict(self)
        pi = inflation(self.shape, self.share) if self.shape and self.share else None
        more = {"size": self.size, "inflation": pi, "terms": self.terms(terms)}
        return {"survey": fields.pop("name"), **fields, **more}

    def _term(self, logs: FloatArray, observed: int) -> dict[str, float]:
        values = np.exp(logs)
        return {
            "estimate": float(values[0]),
            "low": float(values.min()),
            "high": float(values.max()),
            "observed": observed,
            "fitted": float(values[0]) * self.size,
        }


def fit_surveys(table: TableSource, fit: str | None = None) -> list[Survey]:
    """A fit for each type and survey in a table of `type`, `n`, `count` and optionally `survey`.

    `fit` is "zeta" or "inflated". By default, the likelihood ratio test chooses for each.
    """
    if fit is not None and fit not in FITS:
        raise unknown("fit", fit, FITS)
    rows = read_table(table, ["type", "survey", "n", "count"])
    kinds = np.array([kind.upper() for kind in rows.text("type")], dtype=object)
    rows.refuse((kinds != "P") & (kinds != "S"), "type", "is neither P nor S")
    names = _survey_names(rows)
    members: dict[tuple[str, str | None], list[int]] = {}
    for index, key in enumerate(zip(kinds.tolist(), names, strict=True)):
        members.setdefault(key, []).append(index)
    return [_fit(rows.take(np.array(indices)), *key, fit) for key, indices in members.items()]


def only_survey(table: TableSource, kind: str, fit: str | None = None) -> Survey:
    """The table's one survey of this type, which must have an estimate."""
    rows = read_table(table)
    surveys = [survey for survey in fit_surveys(rows, fit) if survey.type == kind]
    if len(surveys) != 1:
        raise InputError(
            f"{rows.source} gives {len(surveys)} surveys of type {kind}, and one is needed; "
            'pick it with where = { survey = "name" }'
        )
    if surveys[0].reason:
        raise InputError(
            f"{rows.source}: {surveys[0].reason}; use another survey or type the terms"
        )
    return surveys[0]


def _survey_names(rows: Table) -> list[str | None]:
    """A blank name or a second spelling would split one survey's counts between two fits."""
    if "survey" not in rows or not any(rows.text("survey")):
        return [None] * len(rows)
    return list(rows.labels("survey"))


def _fit(rows: Table, kind: str, name: str | None, fit: str | None) -> Survey:
    n, counts = _whole(rows, "n", SMALLEST_N[kind]), _whole(rows, "count", 0)
    repeated = np.ones(len(n), dtype=bool)
    repeated[np.unique(n, return_index=True)[1]] = False
    rows.refuse(repeated, "n", "is given twice for one survey")
    pairs = sorted(zip(map(int, n), map(int, counts), strict=True))
    return Survey(kind, name, tuple(pairs)).fitted(fit)


def _whole(rows: Table, column: str, smallest: int) -> FloatArray:
    values = rows.numbers(column)
    bad = (values < smallest) | (values > MAX_COUNT) | (values != np.round(values))
    rows.refuse(bad, column, f"is not a whole number from {smallest} to {MAX_COUNT:,}")
    return values
