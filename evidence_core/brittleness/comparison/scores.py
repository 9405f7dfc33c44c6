"""What a set of cases' distances to a flip says about their model."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from evidence_core.arrays import FloatArray
from evidence_core.brittleness.audit.monte_carlo import Share
from evidence_core.contract.quantities import Quantities


@attrs.frozen(eq=False)
class CaseDistances:
    """Cases, and each one's distance to a flip when all inputs vary and when measurements do.

    A distance is infinite where no flip is within reach, and NaN where the LR is withheld.
    """

    cases: Quantities
    log10_lr: FloatArray
    distance: FloatArray
    measurement_distance: FloatArray

    @property
    def varying(self) -> list[str]:
        """The quantities that differ among the cases."""
        return [
            name
            for name, each in self.cases.items()
            if (each > each[0]).any() or (each < each[0]).any()
        ]


def nearness(distance: FloatArray) -> FloatArray:
    """How plausible the nearest unlike neighbour is beside the case: 1 on a cliff, 0 far away."""
    return np.exp(-(distance**2) / 2)


def describe_population(parts: Sequence[CaseDistances]) -> dict[str, Any]:
    """The score, which is the mean nearness, and the shares of cases near a flip.

    They are taken over the cases that get an LR.
    """
    log10_lr, distance, by_measurement = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("log10_lr", "distance", "measurement_distance")
    )
    stated = ~np.isnan(log10_lr)
    count = int(stated.sum())
    content: dict[str, Any] = {"cases": len(stated), "withheld": len(stated) - count}
    near = {
        "within_1_sd": distance <= 1,
        "within_3_sd": distance <= 3,
        "within_1_sd_of_measurements": by_measurement <= 1,
    }
    for key, cases in near.items():
        share = Share(int(cases.sum()), count)
        content[key] = share.estimate if count else None
        content[f"{key}_ci"] = share.interval if count else None
    scores, strengths = (
        nearness(distance[stated]),
        abs(log10_lr[near["within_1_sd"] & np.isfinite(log10_lr)]),
    )
    return content | {
        "score": scores.mean() if count else None,
        "score_error": scores.std() / count**0.5 if count else None,
        "score_reason": None if count else "every LR was withheld",
        "strongest_within_1_sd": strengths.max() if len(strengths) else None,
        "strongest_within_1_sd_reason": None if len(strengths) else "no case lies that near",
    }
