"""Solving several support vector machines on one table, to libsvm's tolerance.

In each round, every machine optimises a working set of its rows. One pass over the kernel then
brings the residuals of all rows up to date, for all machines. A machine is finished when every one
of its rows meets the conditions of the optimum. The others in its company never change its result.
"""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from evidence_core import Advance, BoolArray, FloatArray, IntArray, stage

from .arrays import Float32Array
from .svm_kernel import Expansion, Kernel

TOLERANCE = 1e-3  # libsvm's own, on the largest violation.
WORKING_ROWS = 8192  # Their kernel is the only matrix held: at most 268 MB.
FEW_ROWS = 4096  # A problem of this size is solved whole.
# While the other rows are far from settled, a working set need only shrink the violation so far.
REDUCTION = 0.02
# A row at a limit sits out a round if it lies further from the margin than this share of the
# violation, plus a fixed distance.
REACH, LEAST_REACH = 0.05, 0.03
STEPS_A_ROUND = 1_000_000  # Python must get a turn, or a hard problem could not be interrupted.


class Problem(NamedTuple):
    """Distinct rows of the table, of both classes. A weight of 2 is a row given twice."""

    rows: IntArray
    labels: BoolArray
    weights: IntArray

    def only(self, kept: IntArray | BoolArray) -> "Problem":
        return Problem(self.rows[kept], self.labels[kept], self.weights[kept])


class Machine(NamedTuple):
    """Its decision value is the intercept plus the kernel sum of its support vectors."""

    support: Expansion
    intercept: float


@attrs.frozen(eq=False)
class Dual:
    """One machine's dual problem, part solved. The last three arrays change as it is solved.

    A row's coefficient is its multiplier alpha times its class y, which is 1 or -1. Coefficients
    add up to 0, and lie between 0 and y C weight. A residual is y less the row's kernel sum. At the
    optimum, no row whose coefficient can rise has a higher residual than one whose can fall.
    """

    rows: IntArray
    low: FloatArray
    high: FloatArray
    coefficients: FloatArray
    residuals: FloatArray
    newest: BoolArray  # The rows that joined the last working set.

    @classmethod
    def of(cls, problem: Problem, c: float) -> "Dual":
        rows, labels, weights = problem.only(np.argsort(problem.rows))
        signs = np.where(labels, 1.0, -1.0)
        limits = signs * c * weights
        low, high = limits.clip(max=0), limits.clip(min=0)
        return cls(rows, low, high, np.zeros(len(rows)), signs, np.zeros(len(rows), np.bool_))

    def on_margin(self) -> BoolArray:
        return (self.low < self.coefficients) & (self.coefficients < self.high)

    def pulls(self) -> tuple[FloatArray, FloatArray]:
        """The residuals of rows that can rise, and minus those of rows that can fall."""
        return (
            np.where(self.coefficients < self.high, self.residuals, -np.inf),
            np.where(self.coefficients > self.low, -self.residuals, -np.inf),
        )

    def violation(self) -> float:
        return float(sum(pull.max() for pull in self.pulls()))

    def intercept(self) -> float:
        """As in libsvm: the mean residual on the margin, or the middle of the allowed range."""
        if (free := self.on_margin()).any():
            return float(self.residuals[free].mean())
        up, down = self.pulls()
        return float(up.max() - down.max()) / 2

    def machine(self) -> Machine:
        return Machine(Expansion.of(self.rows, self.coefficients), self.intercept())


def solve(
    kernel: Kernel, c: float, problems: Sequence[Problem], advance: Advance | None = None
) -> list[Machine]:
    from .kernels.smo import matrix_for

    duals = unfinished = [Dual.of(problem, c) for problem in problems]
    most_rows = max(len(dual.rows) for dual in duals)
    matrix = matrix_for(min(most_rows, WORKING_ROWS))
    # For progress: a round does about this share of the work that is left.
    done, share = 0.0, min(WORKING_ROWS / most_rows, 0.3)
    while unfinished := [dual for dual in unfinished if dual.violation() >= TOLERANCE]:
        start, middle, done = np.linspace(done, done + share * (1 - done), 3)
        changes: list[Expansion] = []
        for dual in unfinished:
            stage(advance, start, middle)(len(changes), len(unfinished))
            changes.append(_improve(dual, kernel, matrix))
        rows = [dual.rows for dual in unfinished]
        sums = kernel.sums(changes, rows, stage(advance, middle, done))
        for dual, change in zip(unfinished, sums, strict=True):
            dual.residuals[:] -= change
    return [dual.machine() for dual in duals]


def decisions(
    kernel: Kernel,
    machines: Sequence[Machine],
    rows: Sequence[IntArray],
    advance: Advance | None = None,
) -> list[FloatArray]:
    """Each machine's decision values at its own choice of the table's rows."""
    sums = kernel.sums([machine.support for machine in machines], rows, advance)
    return [own + machine.intercept for machine, own in zip(machines, sums, strict=True)]


def _improve(dual: Dual, kernel: Kernel, matrix: Float32Array) -> Expansion:
    """Optimise one working set. Gives the changes, which the residuals do not yet show."""
    from .kernels.smo import optimise, workspace_for

    violation = dual.violation()
    chosen = _working_set(dual, REACH * violation + LEAST_REACH)
    tolerance = max(TOLERANCE, 0 if chosen.all() else REDUCTION * violation)
    rows, before = dual.rows[chosen], dual.coefficients[chosen]
    after, limits = before.copy(), (dual.low[chosen], dual.high[chosen])
    spectra = kernel.table[rows]
    work = workspace_for(spectra, dual.residuals[chosen], matrix)
    optimise(spectra, kernel.sigma, limits, after, tolerance, STEPS_A_ROUND, work)
    dual.coefficients[chosen] = after
    return Expansion.of(rows, after - before)


def _working_set(dual: Dual, reach: float) -> BoolArray:
    """The rows pulled hardest upward and downward, so always the two that violate most."""
    rows, support = len(dual.rows), int(np.count_nonzero(dual.coefficients))
    size = min(max(FEW_ROWS, rows // 4, 2 * support), WORKING_ROWS)
    # Rows on the margin stay for a second round. Otherwise sets take turns to undo each other.
    kept = np.flatnonzero(dual.newest & dual.on_margin())[: size // 2]
    most = (size - len(kept)) // 2 if rows > size else rows
    intercept = dual.intercept()
    dual.newest[:] = False
    for pull, level in zip(dual.pulls(), (intercept, -intercept), strict=True):
        pull[kept] = -np.inf
        near = np.flatnonzero(pull > level - reach)
        if len(near) > most:
            # Ties go to the earliest rows, where argpartition's choice varies by processor.
            weakest = np.partition(pull[near], -most)[-most]
            near = np.concatenate([near[pull[near] > weakest], near[pull[near] == weakest]])
        dual.newest[near[:most]] = True
    chosen = dual.newest.copy()
    chosen[kept] = True
    return chosen
