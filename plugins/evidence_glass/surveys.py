"""P and S terms from the counts of a clothing survey."""

from typing import Any

import attrs
import numpy as np

from evidence_core import Domain, FloatArray, InputError, Normal
from evidence_core.tables import Table, TableSource, read_table
from evidence_glass.formulas.zeta import fit_zeta, zeta_log_probability, zeta_log_tail

MAX_COUNT = 10**9
LARGE_GROUP = 3
SHAPE = Domain(1.001, 100)
# A person may carry no groups, but a group has at least one fragment.
SMALLEST_N = {"P": 0, "S": 1}
_NO_ESTIMATE = {
    "P": "nobody surveyed carried glass, so the likelihood has no finite maximum",
    "S": "every group was a single fragment, so the likelihood has no finite maximum",
}
_NORMAL_95 = 1.959964


@attrs.frozen
class Survey:
    """A zeta distribution fitted to groups a person (type P) or fragments a group (type S).

    Where the counts have no finite estimate, `shape` is None and `reason` says why.
    """

    type: str
    name: str | None
    size: int
    shape: float | None = None
    standard_error: float | None = None
    reason: str | None = None

    def terms(self, count: int = 3) -> dict[str, dict[str, float]]:
        """The first `count` probabilities, and SL for type S, each with a 95% interval."""
        if self.shape is None or self.standard_error is None:
            return {}
        scores = np.linspace(-_NORMAL_95, _NORMAL_95, 201)
        shapes = Normal(self.standard_error).at(self.shape, scores, SHAPE)
        first = SMALLEST_N[self.type]
        logs = {
            f"{self.type}{first + j}": zeta_log_probability(np.array(j + 1.0), shapes)
            for j in range(count)
        }
        if self.type == "S":
            logs["SL"] = zeta_log_tail(LARGE_GROUP, shapes)
        return {name: _with_interval(np.exp(log)) for name, log in logs.items()}

    def to_dict(self, terms: int = 3) -> dict[str, Any]:
        fields = attrs.asdict(self)
        return {"survey": fields.pop("name"), **fields, "terms": self.terms(terms)}


def fit_surveys(table: TableSource) -> list[Survey]:
    """A fit for each type and survey in a table of `type`, `n`, `count` and optionally `survey`."""
    rows = read_table(table, ["type", "survey", "n", "count"])
    kinds = np.array([kind.upper() for kind in rows.text("type")], dtype=object)
    rows.refuse((kinds != "P") & (kinds != "S"), "type", "is neither P nor S")
    names = _survey_names(rows)
    members: dict[tuple[str, str | None], list[int]] = {}
    for index, key in enumerate(zip(kinds.tolist(), names, strict=True)):
        members.setdefault(key, []).append(index)
    return [_fit(rows.take(np.array(indices)), *key) for key, indices in members.items()]


def only_survey(table: TableSource, kind: str) -> Survey:
    """The table's one survey of this type, which must have an estimate."""
    rows = read_table(table)
    surveys = [survey for survey in fit_surveys(rows) if survey.type == kind]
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
    if "survey" not in rows or not any(names := rows.text("survey").tolist()):
        return [None] * len(rows)
    rows.refuse(np.array([not name for name in names]), "survey", "names no survey")
    first: dict[str, str] = {}
    respelt = np.array([first.setdefault(name.casefold(), name) != name for name in names])
    rows.refuse(respelt, "survey", "differs from an earlier name only in letter case")
    return list(names)


def _fit(rows: Table, kind: str, name: str | None) -> Survey:
    n, counts = _whole(rows, "n", SMALLEST_N[kind]), _whole(rows, "count", 0)
    repeated = np.ones(len(n), dtype=bool)
    repeated[np.unique(n, return_index=True)[1]] = False
    rows.refuse(repeated, "n", "is given twice for one survey")
    j, size = n + 1 - SMALLEST_N[kind], int(counts.sum())
    if not size:
        return Survey(kind, name, size, reason="all its counts are 0")
    if not counts[j > 1].any():
        return Survey(kind, name, size, reason=_NO_ESTIMATE[kind])
    return Survey(kind, name, size, *fit_zeta(j, counts))


def _whole(rows: Table, column: str, smallest: int) -> FloatArray:
    values = rows.numbers(column)
    bad = (values < smallest) | (values > MAX_COUNT) | (values != np.round(values))
    rows.refuse(bad, column, f"is not a whole number from {smallest} to {MAX_COUNT:,}")
    return values


def _with_interval(along_shape: FloatArray) -> dict[str, float]:
    # A term may peak inside the shape's interval, so its ends alone do not bound it.
    return {
        "estimate": float(along_shape[len(along_shape) // 2]),
        "low": float(along_shape.min()),
        "high": float(along_shape.max()),
    }
