"""Support vector machine members: settings, the paper's grid search, and their probabilities."""

import itertools
import math
import time
from collections.abc import Sequence
from importlib import import_module
from numbers import Real
from typing import ClassVar

import attrs
import numpy as np

from evidence_core import BoolArray, FloatArray, InputError, IntArray
from evidence_core.validation import fit_logistic

from .draws import Draws
from .members import MemberCost
from .parallel import on_threads
from .svm_members import SvmMembers
from .svm_solver import MAX_SOLVER_BYTES, Problem, solve

GRID = tuple(itertools.product(np.linspace(0.1, 2, 5).tolist(), np.linspace(0.01, 0.5, 5).tolist()))
SEARCH_ROWS = 3000  # Of each class, as in the paper.
FOLDS = 5
LEAST_HELD_OUT = 10  # Of each class; with fewer, the sigmoid is cross-validated.
SETTING_RANGE = (1e-6, 1e4)
PILOT_ROWS = 3000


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

    def trainer(self, features: FloatArray, draws: Draws, jobs: int | None) -> "SvmTrainer":
        centre, deviation = features.mean(axis=0), features.std(axis=0)
        scale = np.where((np.ptp(features, axis=0) > 0) & (deviation > 0), deviation, 1.0)
        rows = (features - centre) / scale
        c, sigma = search_grid(rows, draws, jobs) if self.search else (self.c, self.sigma)
        return SvmTrainer(c, sigma, draws, centre, scale, rows, _first_copies(rows, draws.labels))

    def pilot(self, features: FloatArray, draws: Draws, members: int) -> MemberCost:
        """Fit a small member. Time grows as the square of the distinct rows."""
        small = Draws(draws.labels, PILOT_ROWS if self.search else min(draws.size, PILOT_ROWS))
        trainer = attrs.evolve(self, search=False).trainer(features, small, 1)
        for library in ("sklearn.svm", "scipy.optimize"):  # Loading is no part of a member's time.
            import_module(library)
        started = time.thread_time()
        support = len(trainer.fit(range(1)).support)
        seconds = time.thread_time() - started

        piloted, distinct = (np.count_nonzero(some.counts(0)) for some in (small, draws))
        # As if members chose support vectors independently; in truth they agree, and store fewer.
        unused = (1 - support / piloted * distinct / len(features)) ** members
        vectors = (1 - unused) * len(features)
        searched = min(2 * SEARCH_ROWS, len(features)) * (FOLDS - 1) / FOLDS if self.search else 0
        kernel_bytes = min(12 * max(distinct, searched) ** 2, MAX_SOLVER_BYTES)
        return MemberCost(
            seconds=seconds * (distinct / piloted) ** 2,
            stored_bytes=8 * vectors,
            working_bytes=kernel_bytes + 4 * features.nbytes,
            shared_seconds=seconds * (searched / piloted) ** 2 * FOLDS * len(GRID),
            shared_bytes=8 * vectors * features.shape[1],
        )


def _first_copies(rows: FloatArray, labels: BoolArray) -> IntArray:
    """For each row, the first that is identical to it. A table may repeat a spectrum."""
    records = np.column_stack([rows, labels])
    whole = records.view(np.dtype((np.void, records.strides[0]))).ravel()
    _, first, which = np.unique(whole, return_index=True, return_inverse=True)
    return first[which]


def cross_validated_decisions(problem: Problem) -> FloatArray:
    """Each row's decision value from a machine that never saw it."""
    rows, labels = problem.rows, problem.labels
    if min(labels.sum(), (~labels).sum()) < 2:
        raise InputError(
            "an SVM member drew only one distinct spectrum of a class, which is too few to give "
            "probabilities; use a larger size or more training rows"
        )
    folds = np.empty(len(rows), np.int64)
    for label in (False, True):
        folds[labels == label] = np.arange(np.count_nonzero(labels == label)) % FOLDS
    decisions = np.empty(len(rows))
    for fold in np.unique(folds):
        seen = folds != fold
        decisions[~seen] = solve(problem.only(seen)).decisions(rows[~seen])
    return decisions


def fit_sigmoid(scores: FloatArray, labels: BoolArray) -> tuple[float, float]:
    """Slope and intercept of Platt's sigmoid. Where it would slope backwards, it is flat at 0.5."""
    # The fit refuses scores that span too many powers of ten, as far spectra give.
    line = fit_logistic(scores.round(12), labels, platt=True)
    return line.slope * math.log(10), line.intercept * math.log(10)


def search_grid(rows: FloatArray, draws: Draws, jobs: int | None) -> tuple[float, float]:
    """The C and sigma of best cross-validated accuracy on a balanced subset; the first if tied."""
    random = draws.shared_random()
    first = _first_copies(rows, draws.labels)
    classes = [np.unique(first[members]) for members in draws.classes]
    each = min(SEARCH_ROWS, *map(len, classes))
    subset = np.concatenate([random.choice(members, each, replace=False) for members in classes])
    labels = draws.labels[subset]

    def accuracy(setting: tuple[float, float]) -> float:
        problem = Problem(rows[subset], labels, np.ones(len(subset)), *setting)
        return float(np.mean((cross_validated_decisions(problem) > 0) == labels))

    return GRID[int(np.argmax(list(on_threads(accuracy, GRID, jobs))))]


@attrs.frozen(eq=False)
class FittedSvm:
    """Log odds = intercept + the kernel sum over these rows of the training table."""

    support: IntArray
    coefficients: FloatArray
    intercept: float


@attrs.frozen(eq=False)
class SvmTrainer:
    batch: ClassVar[int] = 1
    c: float
    sigma: float
    draws: Draws
    centre: FloatArray
    scale: FloatArray
    rows: FloatArray  # Standardised once for all members, so that they can share a kernel block.
    first_copies: IntArray

    def fit(self, members: range) -> FittedSvm:
        (member,) = members
        random = self.draws.member_random(member)
        counts = np.bincount(self.first_copies[self.draws.rows(member)], minlength=len(self.rows))
        drawn = random.permutation(np.flatnonzero(counts))
        weights = counts[drawn].astype(np.float64)
        problem = Problem(self.rows[drawn], self.draws.labels[drawn], weights, self.c, self.sigma)
        machine = solve(problem)

        # The sigmoid must be fitted on spectra that the machine never saw, in any copy.
        unseen = [rows[counts[self.first_copies[rows]] == 0] for rows in self.draws.classes]
        if min(map(len, unseen)) >= LEAST_HELD_OUT:
            held = np.concatenate(
                [random.permutation(rows)[: self.draws.size // 2] for rows in unseen]
            )
            decisions = machine.decisions(self.rows[held])
        else:
            held, decisions = drawn, cross_validated_decisions(problem)
        slope, offset = fit_sigmoid(decisions, self.draws.labels[held])
        return FittedSvm(
            drawn[machine.support], slope * machine.coefficients, slope * machine.intercept + offset
        )

    def assemble(self, fitted: Sequence[FittedSvm]) -> SvmMembers:
        used = np.unique(np.concatenate([member.support for member in fitted]))
        coefficients = np.zeros((len(used), len(fitted)))
        for column, member in enumerate(fitted):
            coefficients[np.searchsorted(used, member.support), column] = member.coefficients
        intercepts = np.array([member.intercept for member in fitted])
        settings = np.array([self.c, self.sigma], np.float64)
        return SvmMembers(
            self.centre, self.scale, self.rows[used], coefficients, intercepts, settings
        )
