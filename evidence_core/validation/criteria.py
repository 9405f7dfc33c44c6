"""A laboratory's own pass criteria. The software supplies none."""

import math
from collections.abc import Mapping
from typing import Any, TypedDict

from evidence_core.errors import InputError, unknown

# Each criterion's name is min_ or max_ and the measure's; its value is the highest limit allowed.
CRITERIA = {
    "min_auc": 1.0,
    "max_cllr": math.inf,
    "max_cllr_min": 1.0,
    "max_calibration_loss": math.inf,
    "max_equal_error_rate": 1.0,
    "max_misleading_first": 1.0,
    "max_misleading_second": 1.0,
}


class Judgement(TypedDict):
    """Whether a measure's value meets a limit, and whether its whole interval does."""

    measure: str
    side: str
    limit: float
    met: bool
    met_by_interval: bool


def check_criteria(criteria: Mapping[str, Any]) -> None:
    """Refuse an unknown criterion, and a limit out of range such as a rate given in percent."""
    for name, limit in criteria.items():
        if name not in CRITERIA:
            raise unknown("criterion", name, CRITERIA)
        is_number = isinstance(limit, int | float) and not isinstance(limit, bool)
        if not (is_number and 0 <= limit <= CRITERIA[name] and limit != math.inf):
            span = "from 0 to 1" if CRITERIA[name] == 1 else "of 0 or more"
            raise InputError(f"criterion {name} must be a number {span}, not {limit!r}")


def judge(
    criteria: Mapping[str, float], summary: Mapping[str, Any]
) -> tuple[list[Judgement], bool | None]:
    """A summary's `criteria` and `passed`, from its measures. A null measure is infinite."""
    check_criteria(criteria)
    judged = []
    for name in filter(criteria.__contains__, CRITERIA):
        side, measure = name.split("_", 1)
        value, interval, limit = summary[measure], summary[f"{measure}_ci"], criteria[name]
        sign = 1 if side == "max" else -1
        met = value is not None and sign * value <= sign * limit
        wholly = interval is not None and all(sign * end <= sign * limit for end in interval)
        judged.append(
            Judgement(measure=measure, side=side, limit=limit, met=met, met_by_interval=wholly)
        )
    return judged, all(each["met"] for each in judged) if judged else None
