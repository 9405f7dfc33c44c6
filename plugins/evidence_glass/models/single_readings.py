"""How an audit moves the single measurements of a sample, so that they are tested again.

Moving each of n measurements by sigma is the same as moving their mean by sigma / sqrt(n), and
each about that mean. The input's own factor does the first, and the quantity `<side>_errors` the
second. It is zero in the case itself, where the means and standard deviations say all.
"""

from collections.abc import Sequence
from functools import lru_cache

import attrs
import numpy as np

import evidence_core as ec
from evidence_core import FloatArray
from evidence_glass.models.findings import Findings

#: With more on a side, only the means move.
MAX_MOVED = 200
COUNTS = {"control": "m", "recovered": "n"}
ERRORS = {
    f"{side}_errors": ec.Quantity(
        f"errors of the single {side} measurements about their mean", depends_on=()
    )
    for side in COUNTS
}


def listed_in(q: ec.Quantities, name: str) -> FloatArray:
    """A quantity that is a number or a list, as a list. Cases that share it get one row."""
    values = q.compact(name)
    return values[:, None] if values.ndim == 1 else values


def mean_error(side: str, q: ec.Quantities, sigma: float | FloatArray) -> ec.Normal:
    """Each mean's standard error, which readings that happen to agree do not shrink."""
    spread = np.fmax(listed_in(q, f"{side}_sd"), np.reshape(sigma, (-1, 1)))
    return ec.Normal(spread / np.sqrt(np.maximum(listed_in(q, COUNTS[side]), 1)))


@attrs.frozen(eq=False)
class Layout:
    """The measurements of a side's samples in one row.

    `member` has a row for each measurement, with a 1 in the column of its sample. `scores` are the
    residuals in their own sample's standard deviations.
    """

    member: FloatArray
    counts: FloatArray
    scores: FloatArray

    @classmethod
    def of(cls, samples: Sequence[FloatArray]) -> "Layout":
        counts = np.array([len(sample) for sample in samples])
        scores = [(s - s.mean()) / (s.std(ddof=1) if np.ptp(s) else np.inf) for s in samples]
        return cls(
            np.eye(len(samples)).repeat(counts, axis=0), counts * 1.0, np.concatenate(scores)
        )

    def readings(self, q: ec.Quantities, side: str) -> FloatArray:
        """The measurements as each case of the batch has them."""
        readings: FloatArray = listed_in(q, f"{side}_mean") @ self.member.T + self._residuals(
            q, side
        )
        return readings

    def sds(self, q: ec.Quantities, side: str) -> FloatArray:
        moved = np.sqrt(self._residuals(q, side) ** 2 @ self.member / (self.counts - 1))
        # A simulated case with another number of measurements keeps its own.
        same = (listed_in(q, COUNTS[side]) == self.counts) & (self.counts > 1)
        return np.where(same, moved, listed_in(q, f"{side}_sd"))

    def _residuals(self, q: ec.Quantities, side: str) -> FloatArray:
        residuals = self.scores * (np.fmax(listed_in(q, f"{side}_sd"), 0) @ self.member.T)
        if f"{side}_errors" in q:
            errors = listed_in(q, f"{side}_errors")
            residuals = residuals + errors - (errors @ self.member / self.counts) @ self.member.T
        return np.asarray(residuals)


def moved_sds(q: ec.Quantities, side: str, findings: Findings) -> FloatArray:
    """Each sample's standard deviation, of shape (rows, samples)."""
    if f"{side}_errors" in q and listed_in(q, f"{side}_errors").any():
        return layout_of(findings, side).sds(q, side)
    return listed_in(q, f"{side}_sd")


@lru_cache(maxsize=8)
def layout_of(findings: Findings, side: str) -> Layout:
    return Layout.of(findings.samples(side))
