"""The input `transfer`, and the T terms from whichever inputs a case gives them by."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import attrs
import numpy as np

import evidence_core as ec
from evidence_core import FloatArray
from evidence_glass.formulas import curran
from evidence_glass.formulas.transfer import (
    convolved,
    geometric_log_transfer,
    poisson_log_transfer,
)
from evidence_glass.models.fitted import Fitted
from evidence_glass.models.single_readings import listed_in
from evidence_glass.models.windows_and_groups import Sources, for_each
from evidence_glass.surveys import LARGE_GROUP
from evidence_glass.transfer import AMOUNTS, RANGES, Circumstances

MAX_TRANSFER_TERMS = 200
#: The quantity of each of Curran's inputs, with its meaning. A range of shares gives its middle.
_CIRCUMSTANCES = {
    "transferred": ("transfer_count", "mean number of fragments transferred at the breaking"),
    "hours": ("transfer_hours", "hours between the breaking and the search"),
    "distance": ("transfer_distance", "distance from the window in metres"),
    "persistent": ("transfer_persistent", "share of fragments that are highly persistent"),
    "first_hour_loss": ("transfer_first_hour_loss", "share of fragments lost in the first hour"),
    "hourly_loss": ("transfer_hourly_loss", "share of fragments lost in each later hour"),
    "persistent_first_hour_loss": (
        "transfer_persistent_first_hour_loss",
        "share of persistent fragments lost in the first hour",
    ),
    "persistent_hourly_loss": (
        "transfer_persistent_hourly_loss",
        "share of persistent fragments lost in each later hour",
    ),
    "recovery": ("transfer_recovery", "share of the remaining fragments that the search finds"),
}
_ASKED_FOR = {
    "transferred": "Mean number of fragments transferred",
    "hours": "Hours until the search",
    "distance": "Distance from the window (m)",
}
_FACTORS = {"transferred": 1.5, "hours": 1.3, "persistent": 1.5}
_LEAST_RATE_SD = 0.02


@attrs.frozen
class Transfer(ec.Groups):
    """For one window or for each: the list T0, T1, T2 and so on, or the circumstances."""

    reads_files = True
    entry = ec.Entry(typed="numbers", file="column", several=True, keys=_ASKED_FOR)
    domain: ec.Domain = ec.PROBABILITY

    def parse(self, raw: Any, reader: ec.InputReader) -> Any:
        each = raw if isinstance(raw, list | tuple) else [raw]
        if any(isinstance(one, Mapping) and "file" not in one for one in each):
            return tuple(map(Circumstances.checked, each))
        tables = super().parse(raw, reader)
        if len({len(table) for table in tables}) != 1:
            raise ec.InputError("give one list, or a list of equally long lists, one a window")
        if not 2 <= len(tables[0]) <= MAX_TRANSFER_TERMS:
            raise ec.InputError(f"list from 2 to {MAX_TRANSFER_TERMS} terms, starting with T0")
        return np.array(tables)

    def quantities(self, name: str, meaning: str, unit: str) -> dict[str, ec.Quantity]:
        return {
            name: ec.Quantity(meaning, self.domain),
            **{
                quantity: ec.Quantity(words, AMOUNTS.get(key, ec.PROBABILITY))
                for key, (quantity, words) in _CIRCUMSTANCES.items()
            },
            "transfer_widths": ec.Quantity("widths of the ranges of shares", ec.PROBABILITY),
        }

    def reduce(self, name: str, value: Any) -> dict[str, Any]:
        if isinstance(value, np.ndarray):
            return {name: value}
        return {
            quantity: np.squeeze([np.mean(getattr(one, key)) for one in value])
            for key, (quantity, _) in _CIRCUMSTANCES.items()
        } | {"transfer_widths": [[np.ptp(getattr(one, key)) for key in RANGES] for one in value]}

    def reduce_column(self, name: str, values: FloatArray) -> dict[str, Any]:
        raise ec.InputError(f"{name} is a list, so it cannot be a column; give it in a case file")

    def shown(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return value.tolist()
        return "; ".join(
            f"{one.transferred:g} fragments transferred, {one.hours:g} h before the search"
            for one in value
        )

    def __str__(self) -> str:
        return (
            "the list T0, T1, T2, ..., or { transferred, hours }; or one of those for each window"
        )


def transfer_factors(q: ec.Quantities) -> list[ec.Factor]:
    """Curran's inputs but the distance, which with a fixed count would act the wrong way round."""
    if "transfer_count" not in q:
        return []
    sds = np.maximum(q.transfer_widths / 2, _LEAST_RATE_SD)
    uncertainties: dict[str, ec.Uncertainty] = {k: ec.LogNormal(v) for k, v in _FACTORS.items()}
    uncertainties |= {key: ec.Normal(sds[..., index]) for index, key in enumerate(RANGES)}
    return [
        ec.Factor(
            quantity,
            "assumption",
            uncertainties[key],
            domain=AMOUNTS.get(key, ec.PROBABILITY),
            dimensions=q[quantity][0].size,
            meaning=meaning,
            input="transfer",
        )
        for key, (quantity, meaning) in _CIRCUMSTANCES.items()
        if key in uncertainties
    ]


def windows_given(q: ec.Quantities) -> int:
    name = next(n for n in ("expected_fragments", "transfer_count", "transfer") if n in q)
    return int(listed_in(q, name).shape[1])


def law_of(q: ec.Quantities, fitted: Fitted) -> str:
    if "expected_fragments" in q:
        return str(fitted.settings["transfer_law"] or "geometric")
    return "curran" if "transfer_count" in q else "typed"


def log_t0_and_tn(
    q: ec.Quantities, fitted: Fitted, sources: Sources, sizes: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Log T0 of each source, and log Tn of each pair: NaN where the law's terms end before n."""
    windows = sum(map(len, sources))
    if len(sources) == windows:
        log_t0 = _log_terms(q, fitted, windows, np.zeros((1, 1, 1)))[..., 0]
        return log_t0, _log_terms(q, fitted, windows, sizes)
    counts = np.arange(min(sizes.max(initial=0), curran.MAX_COUNT) + 2)[None, None]
    log_t = _pooled(_log_terms(q, fitted, windows, counts), sources)
    log_t[..., -1] = np.nan
    return log_t[..., 0], _picked(log_t, sizes)


def log_t0_and_tl(
    q: ec.Quantities, fitted: Fitted, sources: Sources
) -> tuple[FloatArray, FloatArray]:
    """Log T0 and log TL of each source."""
    windows = sum(map(len, sources))
    counts = np.arange(1.0 if len(sources) == windows else LARGE_GROUP)[None, None]
    if "t_l" in q:
        t0, t_l = (for_each(q, name, windows, "window")[..., None] for name in ("t0", "t_l"))
        # The case does not say how the rest is shared between one fragment and two.
        small, large = (
            np.log(np.where(counts == 0, t0, (1 - t0 - t_l).clip(min=0) / 2)),
            np.log(t_l),
        )
    else:
        small = _log_terms(q, fitted, windows, counts)
        large = _log_terms(q, fitted, windows, np.full((1, 1, 1), LARGE_GROUP), or_more=True)
    if len(sources) == windows:
        return small[..., 0], large[..., 0]
    log_t = _pooled(np.dstack([small, np.broadcast_to(large, (*small.shape[:2], 1))]), sources)
    return log_t[..., 0], log_t[..., -1]


def _log_terms(
    q: ec.Quantities, fitted: Fitted, windows: int, n: FloatArray, or_more: bool = False
) -> FloatArray:
    """Log probability that each window leaves n fragments, of shape (rows, windows, counts)."""

    def each(name: str) -> FloatArray:
        return np.asfortranarray(for_each(q, name, windows, "window"))[..., None]

    if "expected_fragments" in q:
        mean, poisson = each("expected_fragments"), law_of(q, fitted) == "poisson"
        if "poisson" not in q:
            return (poisson_log_transfer if poisson else geometric_log_transfer)(n, mean, or_more)
        chosen = np.nan_to_num(listed_in(q, "poisson")[..., None], nan=poisson) == 1
        laws = (law(n, mean, or_more) for law in (poisson_log_transfer, geometric_log_transfer))
        return np.where(chosen, *laws)
    if "transfer_count" in q:
        given = {key: each(quantity) for key, (quantity, _) in _CIRCUMSTANCES.items()}
        widths = for_each(q, "transfer_widths", windows, "window")
        ranges = [_ends(given[key], widths[..., i, None]) for i, key in enumerate(RANGES)]
        rates = curran.Rates(given["persistent"], *ranges)
        count, distance, hours = (given[key] for key in ("transferred", "distance", "hours"))
        return curran.curran_log_transfer(n, count, distance, hours, rates, or_more)
    table = for_each(q, "transfer", windows, "window")
    if not or_more:
        return _picked(np.log(np.dstack([table, np.full((*table.shape[:2], 1), np.nan)])), n)
    if table.shape[2] < LARGE_GROUP:
        raise ec.InputError("transfer must list T0, T1 and T2 at least, since TL is the rest")
    small: FloatArray = table[..., :LARGE_GROUP].sum(axis=2, keepdims=True)
    return np.log1p(-np.minimum(small, 1))


def _ends(middle: FloatArray, width: FloatArray) -> curran.Range:
    half = np.minimum(width / 2, np.minimum(middle, 1 - middle))
    return middle - half, middle + half


def _picked(terms: FloatArray, n: FloatArray) -> FloatArray:
    """The term for each n, or the last for an n beyond it."""
    return np.take_along_axis(terms, n.clip(max=terms.shape[2] - 1).astype(np.intp), axis=2)


def _pooled(log_terms: FloatArray, sources: Sequence[Sequence[int]]) -> FloatArray:
    """The terms for all that the windows of each source leave together."""
    terms = np.exp(log_terms)
    pooled = [reduce(convolved, (terms[:, window] for window in source)) for source in sources]
    log_pooled: FloatArray = np.log(np.stack(pooled, axis=1))
    return log_pooled
