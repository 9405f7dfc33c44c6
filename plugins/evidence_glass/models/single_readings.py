"""How an audit moves the single measurements of a sample, so that they are tested again.

Moving each of n measurements by sigma is the same as moving their mean by sigma / sqrt(n), and
each about that mean. The input's own factor does the first, and the quantity `<side>_errors` the
second. It is zero in the case itself, where the means and standard deviations say all.

Errors that exactly undo each residual would leave a sample with no spread, and lie close to the
case, though chance hardly ever gives them. So the errors' size limits how far a spread can shrink.
"""

from functools import lru_cache

import attrs
import numpy as np

import evidence_core as ec
from evidence_core import FloatArray
from evidence_glass.models.findings import Findings

#: With more on a side, only the means move.
MAX_MOVED = 200
# Fewer readings than this do agree closely by chance, so their spread may shrink freely.
_FEWEST_LIMITED = 4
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

    side: str
    sigma: float
    member: FloatArray
    counts: FloatArray
    means: FloatArray
    scores: FloatArray

    def readings(self, q: ec.Quantities) -> FloatArray:
        """The measurements as each case of the batch has them."""
        residuals, squares, least = self._moved(q)
        narrow = (squares > 0) & (squares < least)
        widening = np.sqrt(np.divide(least, squares, where=narrow, out=np.ones_like(least)))
        means = listed_in(q, f"{self.side}_mean")
        return np.asarray(means @ self.member.T + residuals * (widening @ self.member.T))

    def sds(self, q: ec.Quantities) -> FloatArray:
        moved = np.sqrt(np.maximum(*self._moved(q)[1:]) / (self.counts - 1))
        # A simulated case with another number of measurements keeps its own.
        same = (listed_in(q, COUNTS[self.side]) == self.counts) & (self.counts > 1)
        return np.where(same, moved, listed_in(q, f"{self.side}_sd"))

    def _moved(self, q: ec.Quantities) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The moved residuals, each sample's sum of their squares, and the least it may be."""
        sds, name = np.fmax(listed_in(q, f"{self.side}_sd"), 0), f"{self.side}_errors"
        errors = listed_in(q, name) if name in q else np.zeros((1, len(self.member)))
        errors = errors - (errors @ self.member / self.counts) @ self.member.T
        residuals = self.scores * (sds @ self.member.T) + errors
        distance, df = np.sqrt(errors**2 @ self.member) / self.sigma, self.counts - 1
        rarest = _variance_below(df, distance) * (self.counts >= _FEWEST_LIMITED)
        variance = np.minimum(sds**2, self.sigma**2 * rarest)
        return residuals, residuals**2 @ self.member, df * variance


def _variance_below(df: FloatArray, distance: FloatArray) -> FloatArray:
    """The sample variance, over sigma², that lies this many standard deviations below its median.

    It is Wilson and Hilferty's approximation to chi-square over its degrees of freedom.
    """
    a = 2 / (9 * np.maximum(df, 1))
    root = np.maximum(1 - a - distance * np.sqrt(a), 0)
    return np.asarray(root * root * root)


def moved_sds(q: ec.Quantities, side: str, findings: Findings) -> FloatArray:
    """Each sample's standard deviation, of shape (rows, samples)."""
    if f"{side}_errors" in q and listed_in(q, f"{side}_errors").any():
        return layout_of(findings, side).sds(q)
    return listed_in(q, f"{side}_sd")


@lru_cache(maxsize=8)
def layout_of(findings: Findings, side: str) -> Layout:
    samples = findings.samples(side)
    counts = np.array([len(sample) for sample in samples])
    scores = [(s - s.mean()) / (s.std(ddof=1) if np.ptp(s) else np.inf) for s in samples]
    member, means = np.eye(len(samples)).repeat(counts, axis=0), [s.mean() for s in samples]
    return Layout(
        side, findings.sigma, member, counts * 1.0, np.array(means), np.concatenate(scores)
    )
