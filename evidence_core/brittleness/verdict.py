"""The rule that turns an audit's findings into one word: robust, sensitive or brittle."""

import math
from statistics import NormalDist
from typing import Any

import attrs

from evidence_core.errors import InputError

REACH = 10.0
"""How far the search for a cliff goes, in standard deviations."""

VERDICTS = ("brittle", "sensitive", "robust")
"""From the worst to the best. An audit has the worst of its scopes' and its specifications'."""


@attrs.frozen(kw_only=True)
class Stability:
    """What varying one scope showed: the distances to the nearest changes, and shares of draws.

    A flip is an LR on the other side of 1. An LR is weaker where, as it would be stated, it gives
    the case's side `fold_change` times less support.
    """

    flip: float = math.inf
    fold_change: float = math.inf
    withholding: float = math.inf
    flip_share: float = 0.0
    weaker_share: float = 0.0
    withheld_share: float = 0.0


def _limit(default: Any, low: float, high: float) -> Any:
    """A limit above `low`. One that is `low` by default is switched off by that value."""

    def check(_rule: object, field: "attrs.Attribute[float]", value: object) -> None:
        if value == default == low and not isinstance(value, bool):
            return
        if isinstance(value, bool) or not isinstance(value, int | float) or not low < value <= high:
            raise InputError(
                f"{field.name} must be a number above {low:g} and at most {high:,.0f}, "
                f"not {value!r}"
            )

    return attrs.field(default=default, validator=check)


def _share_past(distance: str, least: float) -> Any:
    """A flat cliff at a laboratory's shorter distance takes more draws, so the share follows."""

    def default(rule: object) -> float:
        given = getattr(rule, distance)
        return max(least, NormalDist().cdf(-given)) if isinstance(given, int | float) else least

    return _limit(attrs.Factory(default, takes_self=True), 0, 1)


def _sensitive_within(rule: "VerdictRule") -> float:
    return max(2.0, rule.brittle_within) if isinstance(rule.brittle_within, int | float) else 2.0


@attrs.frozen(kw_only=True)
class VerdictRule:
    """When a conclusion is brittle or sensitive. Distances are in standard deviations."""

    brittle_within: float = _limit(1.0, 0, REACH)
    sensitive_within: float = _limit(attrs.Factory(_sensitive_within, takes_self=True), 0, REACH)
    withheld_within: float = _limit(1.0, 0, REACH)
    fold_change: float = _limit(10.0, 1, 1e9)
    fold_change_within: float = _limit(0.0, 0, REACH)
    brittle_share: float = _share_past("brittle_within", 0.16)
    sensitive_share: float = _share_past("sensitive_within", 0.025)
    withheld_share: float = _share_past("withheld_within", 0.16)
    weaker_share: float = _limit(0.25, 0, 1)

    def __attrs_post_init__(self) -> None:
        if self.brittle_within > self.sensitive_within:
            raise InputError(
                f"brittle_within ({self.brittle_within:g}) must not exceed "
                f"sensitive_within ({self.sensitive_within:g})"
            )

    def judge(self, found: Stability) -> tuple[str, str | None]:
        """The verdict on an LR that supports one side, and the finding that decided it.

        A specification is judged as a scope of one draw: one that flips makes the result brittle,
        and one that is weaker or withheld makes it sensitive.
        """
        tests = [
            ("brittle", "flip_share", found.flip_share >= self.brittle_share),
            ("brittle", "flip", found.flip <= self.brittle_within),
            ("sensitive", "flip_share", found.flip_share >= self.sensitive_share),
            ("sensitive", "flip", found.flip <= self.sensitive_within),
            ("sensitive", "weaker_share", found.weaker_share >= self.weaker_share),
            ("sensitive", "fold_change", found.fold_change <= (self.fold_change_within or -1)),
            ("sensitive", "withheld_share", found.withheld_share >= self.withheld_share),
            ("sensitive", "withholding", found.withholding <= self.withheld_within),
        ]
        return next(((verdict, cause) for verdict, cause, met in tests if met), ("robust", None))
