"""Reading windows, groups and the terms of the activity-level sum from a batch of quantities.

Arrays here have an axis of windows or of groups after the first, which is 1 long where all the
cases share a value.
"""

import attrs
import numpy as np

import evidence_core as ec
from evidence_core import FloatArray
from evidence_glass.formulas.welch import Welch, welch
from evidence_glass.formulas.zeta import zeta_log_probability

MAX_WINDOWS = 6
MAX_GROUPS = 30


def listed_in(q: ec.Quantities, name: str) -> FloatArray:
    """A quantity that is a number or a list, as a list."""
    values = q.compact(name)
    return values[:, None] if values.ndim == 1 else values


def for_each(
    q: ec.Quantities, name: str, count: int, what: str, *, or_all: bool = True
) -> FloatArray:
    """A quantity with a value for each window or group. With `or_all`, one may serve for all."""
    values = listed_in(q, name)
    if values.shape[1] != count and not (or_all and values.shape[1] == 1):
        raise ec.InputError(
            f"{name} needs a value for each {what} ({count} here), and has {values.shape[1]}"
        )
    return np.broadcast_to(values, (len(values), count, *values.shape[2:]))


@attrs.frozen(eq=False)
class Measured:
    """Means, counts and deviations. Controls are (rows, windows, 1), groups (rows, 1, groups)."""

    x: FloatArray
    m: FloatArray
    control_sd: FloatArray
    y: FloatArray
    n: FloatArray
    recovered_sd: FloatArray

    @classmethod
    def of(cls, q: ec.Quantities) -> "Measured":
        def side(names: tuple[str, ...], what: str) -> list[FloatArray]:
            count = listed_in(q, names[0]).shape[1]
            return [for_each(q, name, count, what, or_all=False) for name in names]

        control = side(("control_mean", "m", "control_sd"), "window")
        recovered = side(("recovered_mean", "n", "recovered_sd"), "group")
        return cls(*(a[:, :, None] for a in control), *(a[:, None, :] for a in recovered))

    @property
    def windows(self) -> int:
        return int(self.x.shape[1])

    @property
    def groups(self) -> int:
        return int(self.y.shape[2])

    def welch(self) -> Welch:
        control_sd = np.where(self.m > 1, self.control_sd, np.nan)
        return welch(self.x - self.y, control_sd, self.recovered_sd, self.m, self.n)


def log_chance_groups(q: ec.Quantities, windows: int, groups: int) -> FloatArray:
    """Log P0, P1, ... up to this many groups, for a case of a size that can be summed."""
    if not 1 <= windows <= MAX_WINDOWS:
        raise ec.InputError(f"a case takes from 1 to {MAX_WINDOWS} windows, and this has {windows}")
    if groups > MAX_GROUPS:
        raise ec.InputError(f"a case takes at most {MAX_GROUPS} groups, and this has {groups}")
    if "p_survey_shape" in q:
        return zeta_log_probability(np.arange(1.0, groups + 2), listed_in(q, "p_survey_shape"))
    parts = [listed_in(q, name) for name in ["p0", "p1", *["p2"] * ("p2" in q)]]
    rows = max(map(len, parts))
    p = np.hstack([np.broadcast_to(part, (rows, part.shape[1])) for part in parts])
    if p.shape[1] <= groups:
        raise ec.InputError(
            f"{groups} groups need the terms up to P{groups}: "
            "give p2 as the list of P2, P3 and so on, or give p_survey"
        )
    return np.log(p[:, : groups + 1])
