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

    `member` has a row for each sample, with a 1 in the columns of its measurements. `scores` has
    their residuals there, in the sample's standard deviations. `counts` is a column. Within the
    methods the cases are the last axis, or numpy would loop over a few values at a time.
    """

    side: str
    sigma: float
    member: FloatArray
    counts: FloatArray
    means: FloatArray
    scores: FloatArray

    def readings(self, q: ec.Quantities) -> FloatArray:
        """The measurements as each case of the batch has them."""
        sds, errors = self._given(q)
        shifts, squares, least = self._moved(sds, errors)
        narrow = (squares > 0) & (squares < least)
        widening = np.sqrt(np.divide(least, squares, where=narrow, out=np.ones_like(squares)))
        centres = listed_in(q, f"{self.side}_mean").T - widening * shifts
        moved = (widening * sds).T @ self.scores + errors * (widening.T @ self.member)
        return np.asarray(centres.T @ self.member + moved)

    def sds(self, q: ec.Quantities) -> FloatArray:
        _, squares, least = self._moved(*self._given(q))
        moved = np.sqrt(np.maximum(squares, least) / (self.counts - 1))
        # A simulated case with another number of measurements keeps its own.
        same = (self.counts == listed_in(q, COUNTS[self.side]).T) & (self.counts > 1)
        return np.where(same, moved, listed_in(q, f"{self.side}_sd").T).T

    def _given(self, q: ec.Quantities) -> tuple[FloatArray, FloatArray]:
        name = f"{self.side}_errors"
        errors = listed_in(q, name) if name in q else np.zeros_like(self.member[:1])
        return np.fmax(listed_in(q, f"{self.side}_sd").T, 0), errors

    def _moved(self, sds: FloatArray, errors: FloatArray) -> tuple[FloatArray, ...]:
        """Each sample's mean error, the sum of squares once moved, and the least it may be."""
        sums, df = self.member @ errors.T, self.counts - 1
        shifts = sums / self.counts
        of_errors = np.maximum(self.member @ (errors**2).T - sums * shifts, 0)
        own = (self.scores**2).sum(axis=1, keepdims=True) * sds**2
        squares = np.maximum(own + 2 * sds * (self.scores @ errors.T) + of_errors, 0)
        limited = self.sigma**2 * (self.counts >= _FEWEST_LIMITED)
        rarest = limited * _variance_below(df, np.sqrt(of_errors) / self.sigma)
        return shifts, squares, df * np.minimum(sds**2, rarest)


def _variance_below(df: FloatArray, distance: FloatArray) -> FloatArray:
    """The sample variance, over sigma², that lies this many standard deviations below its median.

    It is Wilson and Hilferty's approximation to chi-square over its degrees of freedom.
    """
    a = 2 / (9 * np.maximum(df, 1))
    root = np.maximum(1 - a - distance * np.sqrt(a), 0)
    return np.asarray(root * root * root)


def moved_sds(q: ec.Quantities, side: str, findings: Findings) -> FloatArray:
    """Each sample's standard deviation, of shape (rows, samples)."""
    if f"{side}_errors" in q and q.compact(f"{side}_errors").any():
        return layout_of(findings, side).sds(q)
    return listed_in(q, f"{side}_sd")


@lru_cache(maxsize=8)
def layout_of(findings: Findings, side: str) -> Layout:
    samples = findings.samples(side)
    counts = np.array([len(sample) for sample in samples])
    scores = [(s - s.mean()) / (s.std(ddof=1) if np.ptp(s) else np.inf) for s in samples]
    member, means = np.eye(len(samples)).repeat(counts, axis=1), [s.mean() for s in samples]
    placed = member * np.concatenate(scores)
    return Layout(side, findings.sigma, member, counts[:, None] * 1.0, np.array(means), placed)
