"""Support vector machine members: settings, the paper's grid search, and their probabilities."""

import itertools
import math
import time
from collections.abc import Sequence
from numbers import Real
from typing import ClassVar

import attrs
import numpy as np

from evidence_core import Advance, BoolArray, FloatArray, InputError, IntArray, stage
from evidence_core.validation import fit_logistic

from .arrays import Float32Array
from .draws import Draws
from .members import MemberCost
from .parallel import followed_on_threads
from .svm_kernel import TERM_COST, Expansion, Kernel
from .svm_members import SvmMembers
from .svm_solver import WORKING_ROWS, Machine, Problem, decisions, solve

GRID = tuple(itertools.product(np.linspace(0.1, 2, 5).tolist(), np.linspace(0.01, 0.5, 5).tolist()))
SEARCH_ROWS = 3000  # Of each class, as in the paper.
FOLDS = 5
LEAST_HELD_OUT = 10  # Of each class; with fewer, the sigmoid is cross-validated.
SETTING_RANGE = (1e-6, 1e4)
# Beyond this, coefficients would magnify float32's arithmetic to a part of the solver's tolerance.
LARGE_COEFFICIENT = 100
PILOT_ROWS = 6000
GROWTH = 1.7  # A member's time grows about as this power of its distinct rows.
PASS_SHARE = 0.75  # Of a lone member's time, spent on the kernel's passes that a task shares.
# Members of one task share the kernel. More would gain little, and take more memory.
MAX_BATCH = 25
BATCH_BYTES = 2**28
ROW_BYTES = 100  # What one member of a task holds for each row.
BUSY_THREADS = 8  # Each holds a working set's kernel, so tasks are not made smaller to occupy more.


@attrs.frozen
class Svm:
    """A radial-basis machine. `search=True` takes c and sigma from the paper's grid search."""

    name: ClassVar[str] = "svm"
    c: float = 2.0
    sigma: float = 0.1325
    search: bool = False

    def __attrs_post_init__(self) -> None:
        low, high = SETTING_RANGE
        for name, value in (("c", self.c), ("sigma", self.sigma)):
            if not isinstance(value, Real) or not low <= float(value) <= high:
                raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")

    def trainer(self, features: FloatArray, draws: Draws) -> "SvmTrainer":
        """With `c` and `sigma` as they are: a search comes before this."""
        rows, centre, scale = _standardised(features)
        first = _first_copies(rows, draws.labels)
        large = self.c * np.bincount(first[draws.rows(0)]).max() > LARGE_COEFFICIENT
        kernel = Kernel(rows.astype(np.float64) if large else rows, self.sigma)
        return SvmTrainer(self.c, kernel, draws, centre, scale, first)

    def pilot(self, features: FloatArray, draws: Draws, members: int) -> MemberCost:
        """Fit a small member."""
        small = Draws(draws.labels, PILOT_ROWS if self.search else min(draws.size, PILOT_ROWS))
        trainer = self.trainer(features, small)
        trainer.fit(range(1))  # Compiling and importing are no part of a member's time.
        started = time.thread_time()
        support = len(trainer.fit(range(1))[0].support.rows)
        seconds = time.thread_time() - started

        piloted, distinct = (np.count_nonzero(some.counts(0)) for some in (small, draws))
        # As if members chose support vectors independently; in truth they agree, and store fewer.
        unused = (1 - support / piloted * distinct / len(features)) ** members
        vectors = (1 - unused) * len(features)
        searched = min(2 * SEARCH_ROWS, len(features)) * (FOLDS - 1) / FOLDS if self.search else 0
        # A shared pass covers the whole table, and the support vectors of all of it.
        batch, wider = trainer.batch(members, BUSY_THREADS), len(features) / distinct
        saved = PASS_SHARE * max(1 - wider * (wider / batch + TERM_COST), 0)
        return MemberCost(
            seconds=seconds * (distinct / piloted) ** GROWTH * (1 - saved),
            stored_bytes=8 * vectors,
            working_bytes=4 * min(max(distinct, searched), WORKING_ROWS) ** 2
            + trainer.batch(members, 1) * ROW_BYTES * len(features)
            + features.nbytes,
            shared_seconds=seconds * (searched / piloted) ** GROWTH * FOLDS * len(GRID),
            shared_bytes=8 * vectors * features.shape[1],
            tasks=math.ceil(members / batch),
        )


def _standardised(features: FloatArray) -> tuple[Float32Array, FloatArray, FloatArray]:
    """The rows, and each ion's centre and scale."""
    centre, deviation = features.mean(axis=0), features.std(axis=0)
    scale = np.where((np.ptp(features, axis=0) > 0) & (deviation > 0), deviation, 1.0)
    # Rounded once, so that training and the stored members have the very same rows.
    return ((features - centre) / scale).astype(np.float32, order="C"), centre, scale


def _first_copies(rows: Float32Array, labels: BoolArray) -> IntArray:
    """For each row, the first that is identical to it. A table may repeat a spectrum."""
    records = np.column_stack([rows, labels])
    whole = records.view(np.dtype((np.void, records.strides[0]))).ravel()
    _, first, which = np.unique(whole, return_index=True, return_inverse=True)
    return first[which]


def cross_validated_decisions(
    kernel: Kernel, c: float, problem: Problem, advance: Advance | None = None
) -> FloatArray:
    """Each row's decision value from a machine that never saw it."""
    rows, labels, _ = problem
    if min(labels.sum(), (~labels).sum()) < 2:
        raise InputError(
            "an SVM member drew only one distinct spectrum of a class, which is too few to give "
            "probabilities; use a larger size or more training rows"
        )
    folds = np.empty(len(rows), np.int64)
    for label in (False, True):
        folds[labels == label] = np.arange(np.count_nonzero(labels == label)) % FOLDS
    tests = [folds == fold for fold in np.unique(folds)]
    machines = solve(kernel, c, [problem.only(~tested) for tested in tests], advance)
    values = np.empty(len(rows))
    values[np.argsort(folds, kind="stable")] = np.concatenate(
        decisions(kernel, machines, [rows[tested] for tested in tests])
    )
    return values


def fit_sigmoid(scores: FloatArray, labels: BoolArray) -> tuple[float, float]:
    """Slope and intercept of Platt's sigmoid. Where it would slope backwards, it is flat at 0.5."""
    # The fit refuses scores that span too many powers of ten, as far spectra give.
    line = fit_logistic(scores.round(12), labels, platt=True)
    return line.slope * math.log(10), line.intercept * math.log(10)


def search_grid(features: FloatArray, draws: Draws, jobs: int | None, advance: Advance) -> Svm:
    """The C and sigma of best cross-validated accuracy on a balanced subset; the first if tied."""
    rows, random = _standardised(features)[0], draws.shared_random()
    first_copies = _first_copies(rows, draws.labels)
    classes = [np.unique(first_copies[members]) for members in draws.classes]
    each = min(SEARCH_ROWS, *map(len, classes))
    subset = np.concatenate([random.choice(members, each, replace=False) for members in classes])
    problem = Problem(subset, draws.labels[subset], np.ones(len(subset), np.int64))

    def accuracy(setting: tuple[float, float], told: Advance) -> float:
        c, sigma = setting
        values = cross_validated_decisions(Kernel(rows, sigma), c, problem, told)
        return float(np.mean((values > 0) == problem.labels))

    return Svm(*GRID[int(np.argmax(followed_on_threads(accuracy, GRID, jobs, advance)))])


@attrs.frozen(eq=False)
class SvmTrainer:
    c: float
    kernel: Kernel  # Of the table standardised once for all members, so that they can share it.
    draws: Draws
    centre: FloatArray
    scale: FloatArray
    first_copies: IntArray

    def batch(self, members: int, threads: int) -> int:
        """As many as give each thread an equal share. No member depends on its company."""
        most = int(np.clip(BATCH_BYTES // (ROW_BYTES * len(self.first_copies)), 1, MAX_BATCH))
        share = math.ceil(members / min(threads, BUSY_THREADS))
        return math.ceil(share / math.ceil(share / most))

    def fit(self, members: range, advance: Advance | None = None) -> list[Machine]:
        """Machines whose decision values are log odds, as each has its sigmoid folded in."""
        problems, held_out = zip(*map(self.drawn_and_held_out, members), strict=True)
        # The shares of the work: cross-validating a member's sigmoid takes longer than solving it.
        solved, scored = (0.85, 0.95) if all(map(len, held_out)) else (0.2, 0.2)
        machines = solve(self.kernel, self.c, problems, stage(advance, 0, solved))
        scores = decisions(self.kernel, machines, held_out, stage(advance, solved, scored))
        ends = np.linspace(scored, 1, len(members) + 1)
        stages = [stage(advance, *span) for span in itertools.pairwise(ends)]
        return list(map(self._with_sigmoid, machines, problems, held_out, scores, stages))

    def drawn_and_held_out(self, member: int) -> tuple[Problem, IntArray]:
        """The member's rows, and rows that it did not draw in any copy: none if there are few."""
        random = self.draws.member_random(member)
        first = self.first_copies
        counts = np.bincount(first[self.draws.rows(member)], minlength=len(first))
        drawn = random.permutation(np.flatnonzero(counts))
        unseen = [rows[counts[first[rows]] == 0] for rows in self.draws.classes]
        each = self.draws.size // 2 if min(map(len, unseen)) >= LEAST_HELD_OUT else 0
        held_out = np.concatenate([random.permutation(rows)[:each] for rows in unseen])
        return Problem(drawn, self.draws.labels[drawn], counts[drawn]), held_out

    def _with_sigmoid(
        self,
        machine: Machine,
        problem: Problem,
        rows: IntArray,
        scores: FloatArray,
        advance: Advance,
    ) -> Machine:
        if not len(rows):
            rows = problem.rows
            scores = cross_validated_decisions(self.kernel, self.c, problem, advance)
        slope, offset = fit_sigmoid(scores, self.draws.labels[rows])
        support = Expansion(machine.support.rows, slope * machine.support.coefficients)
        return Machine(support, slope * machine.intercept + offset)

    def assemble(self, fitted: Sequence[Sequence[Machine]]) -> SvmMembers:
        supports, intercepts = zip(*itertools.chain(*fitted), strict=True)
        used = np.unique(np.concatenate([support.rows for support in supports]))
        coefficients = np.zeros((len(used), len(supports)))
        for column, support in enumerate(supports):
            coefficients[np.searchsorted(used, support.rows), column] = support.coefficients
        vectors = self.kernel.table[used].astype(np.float64)
        settings = np.array([self.c, self.kernel.sigma], np.float64)
        return SvmMembers(
            self.centre, self.scale, vectors, coefficients, np.array(intercepts), settings
        )
