"""A laboratory's own pass criteria. The software supplies none."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, TypedDict

from evidence_core.errors import InputError, unknown
from evidence_core.validation.metrics.intervals import Estimate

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


def judge(criteria: Mapping[str, float], measures: Mapping[str, Estimate]) -> Iterator[Judgement]:
    check_criteria(criteria)
    for name in filter(criteria.__contains__, CRITERIA):
        side, measure = name.split("_", 1)
        estimate, limit = measures[measure], criteria[name]
        sign, worst = (1, estimate.high) if side == "max" else (-1, estimate.low)
        met = sign * estimate.value <= sign * limit
        wholly = worst is not None and sign * worst <= sign * limit
        yield Judgement(measure=measure, side=side, limit=limit, met=met, met_by_interval=wholly)
