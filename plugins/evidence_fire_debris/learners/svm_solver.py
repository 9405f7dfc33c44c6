"""One support vector machine, from libsvm, given only the rows that can matter."""

import attrs
import numpy as np

from evidence_core import BoolArray, FloatArray, IntArray

from .svm_members import kernel_blocks, kernel_sums

# libsvm reads a ready kernel several times faster than it computes one. This many rows take 1.2 GB.
MAX_KERNEL_ROWS = 12_000
CACHE_MB = 1100  # libsvm's own store of kernel rows, where it computes them.
MAX_SOLVER_BYTES = 1.4e9  # Either way.
SCREENED_ROWS = 3000  # Smaller problems are solved whole.
ROUGH_STEP = 4  # The rough machine sees one row in this many.
# Support vectors have margins up to 1. The second fit is given rows a little beyond that, and
# later fits more, since each of those should be the last.
SECOND_MARGIN, LATER_MARGIN = 1.1, 1.2
TOLERANCE = 1e-3  # libsvm's own, on the margins.


@attrs.frozen(eq=False)
class Machine:
    support: IntArray  # Which of the problem's rows.
    vectors: FloatArray
    coefficients: FloatArray
    intercept: float
    sigma: float

    def decisions(self, rows: FloatArray) -> FloatArray:
        # float32 is what libsvm itself keeps the kernel in.
        sums = kernel_sums(rows, self.vectors, self.coefficients, self.sigma, np.float32)
        return sums + self.intercept


@attrs.frozen(eq=False)
class Problem:
    """Weighted rows in random order. A weight of 2 is the same as a row given twice."""

    rows: FloatArray
    labels: BoolArray
    weights: FloatArray
    c: float
    sigma: float

    def only(self, kept: IntArray | BoolArray) -> "Problem":
        return Problem(self.rows[kept], self.labels[kept], self.weights[kept], self.c, self.sigma)

    def margins(self, machine: Machine, which: BoolArray) -> FloatArray:
        return np.where(self.labels[which], 1, -1) * machine.decisions(self.rows[which])


def solve(problem: Problem) -> Machine:
    """The machine for all of the problem's rows, to libsvm's tolerance.

    Rows beyond the margin do not shape the solution, so each fit is given only those near or
    inside the margin of the last. The answer is the first fit that leaves no row out wrongly.
    """
    count = len(problem.rows)
    if count <= SCREENED_ROWS:
        return _libsvm(problem, np.ones(count, np.bool_))
    kept = np.zeros(count, np.bool_)
    for label in (False, True):
        kept[np.flatnonzero(problem.labels == label)[::ROUGH_STEP]] = True
    margins, needed = np.empty(count), np.zeros(count, np.bool_)
    rough = True
    while True:
        machine = _libsvm(problem, kept)
        margins[~kept] = problem.margins(machine, ~kept)
        missed = ~kept & (margins < 1 - TOLERANCE)
        if not missed.any():
            return machine
        margins[kept] = problem.margins(machine, kept)
        if not rough:
            needed |= missed  # These stay in from now on, so the loop must end.
        kept, rough = needed | (margins < (SECOND_MARGIN if rough else LATER_MARGIN)), False
        kept[machine.support] = True
        if kept.sum() > max(MAX_KERNEL_ROWS, count / 2):
            kept[:] = True  # Further fits would cost more than leaving rows out saves.


def _libsvm(problem: Problem, kept: BoolArray) -> Machine:
    from sklearn import config_context
    from sklearn.svm import SVC

    given = problem.only(kept)
    # With no random_state, SVC would draw from numpy's global generator, though it needs no draw.
    solver = SVC(C=given.c, tol=TOLERANCE, random_state=0)
    if len(given.rows) <= MAX_KERNEL_ROWS:
        solver.set_params(kernel="precomputed", shrinking=False)
        data = np.empty((len(given.rows), len(given.rows)))
        for down, across, block in kernel_blocks(given.rows, given.rows, given.sigma, np.float32):
            data[down, across] = block
    else:
        solver.set_params(gamma=given.sigma, cache_size=CACHE_MB)
        data = given.rows
    with config_context(assume_finite=True):
        solver.fit(data, given.labels, given.weights)
    support = np.flatnonzero(kept)[solver.support_]
    return Machine(
        support, problem.rows[support], solver.dual_coef_[0], solver.intercept_[0], given.sigma
    )
