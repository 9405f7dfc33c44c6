"""Random forest members: training, with mtry fixed or tuned as R's tuneRF does it."""

import math
import time
from collections.abc import Callable, Sequence
from typing import ClassVar

import attrs
import numpy as np

from evidence_core import Advance, FloatArray, InputError, stage

from .arrays import MAX_FEATURES, ByteArray, Int32Array, require_whole
from .draws import Draws
from .forest_members import ForestMembers
from .members import MemberCost
from .tree_format import GROUP, Sample, Trees, bin_edges

MAX_TREES = 100_000
# tuneRF: the paper's start and step, and the function's own defaults for the rest.
MTRY_START = 5
MTRY_STEP_FACTOR = 2
TUNING_TREES = 50
LEAST_IMPROVEMENT = 0.05
# Rows times trees in one call of the kernel, which needs room for the largest possible trees.
CALL_ROWS = 2**20
PILOT_ROWS = 200_000


@attrs.frozen
class Forest:
    """Breiman's forest of full-depth trees. `mtry=None` tunes mtry for each member."""

    name: ClassVar[str] = "rf"
    trees: int = 500
    mtry: int | None = None

    def __attrs_post_init__(self) -> None:
        require_whole("trees", self.trees, 1, MAX_TREES)
        if self.mtry is not None:
            require_whole("mtry", self.mtry, 1, MAX_FEATURES)

    def trainer(self, features: FloatArray, draws: Draws) -> "ForestTrainer":
        from .kernels.binning import to_bins

        if self.mtry is not None and self.mtry > features.shape[1]:
            raise InputError(
                f"mtry is {self.mtry}, but there are only {features.shape[1]} features"
            )
        edges = bin_edges(features)
        return ForestTrainer(self, draws, edges, to_bins(features, edges))

    def pilot(self, features: FloatArray, draws: Draws, members: int) -> MemberCost:
        """Grow a few of the first member's trees."""
        trainer = self.trainer(features, draws)
        sample, random = trainer.sample(0), draws.member_random(0)
        grow(sample, 1, 1, random)  # Compiling is no part of a tree's time.
        trees = int(np.clip(PILOT_ROWS // draws.size, 1, self.trees))
        # Where mtry is to be tuned, allow for the larger trees of one and the slower of the other.
        seconds = stored = 0.0
        for mtry in [self.mtry] if self.mtry else [MTRY_START, MTRY_START * MTRY_STEP_FACTOR]:
            started = time.thread_time()
            grown = grow(sample, min(mtry, features.shape[1]), trees, random)
            seconds = max(seconds, (time.thread_time() - started) / trees)
            stored = max(stored, sum(array.nbytes for array in grown) / trees * self.trees)
        workspace = sample.bins.nbytes + 100 * len(sample.bins) + 40 * draws.size + 3 * CALL_ROWS
        return MemberCost(
            seconds=seconds * (self.trees + (0 if self.mtry else 4 * TUNING_TREES)),
            stored_bytes=stored,
            working_bytes=stored + workspace,
            shared_bytes=trainer.edges.nbytes,
        )


def _joined(parts: Sequence[Trees]) -> Trees:
    return Trees(*map(np.concatenate, zip(*parts, strict=True)))


@attrs.frozen(eq=False)
class ForestTrainer:
    forest: Forest
    draws: Draws
    edges: FloatArray
    bins: ByteArray

    def batch(self, members: int, threads: int) -> int:
        return 1

    def sample(self, member: int) -> Sample:
        counts = self.draws.counts(member)
        rows = np.flatnonzero(counts)
        drawn = np.repeat(np.arange(len(rows), dtype=np.int32), counts[rows])
        return Sample(
            self.bins[rows], self.draws.labels[rows].astype(np.uint8), drawn, self.edges.copy()
        )

    def fit(self, members: range, advance: Advance | None = None) -> tuple[Trees, int]:
        (member,) = members
        sample, random = self.sample(member), self.draws.member_random(member)
        mtry = self.forest.mtry or tune_mtry(
            lambda mtry: out_of_bag_error(sample, mtry, random), len(self.edges)
        )
        return grow(sample, mtry, self.forest.trees, random, advance=advance), mtry

    def assemble(self, fitted: Sequence[tuple[Trees, int]]) -> ForestMembers:
        splits, shapes, sizes = _joined([trees for trees, _ in fitted])
        mtry = np.array([mtry for _, mtry in fitted], np.int64)
        return ForestMembers(self.edges, splits, shapes, sizes.reshape(len(fitted), -1), mtry)


def grow(
    sample: Sample,
    mtry: int,
    trees: int,
    random: np.random.Generator,
    votes: Int32Array | None = None,
    advance: Advance | None = None,
) -> Trees:
    """Grow trees on bootstraps of the sample. `votes`, (draws, 2), gathers out-of-bag votes."""
    from .kernels.growing import grow_trees, workspace_for

    votes = np.zeros((0, 2), np.int32) if votes is None else votes
    seeds = random.integers(2**64, size=trees, dtype=np.uint64)
    work = workspace_for(sample)
    most_groups = len(sample.bins) // GROUP + 1
    at_once = max(CALL_ROWS // len(sample.bins), 1)
    parts = []
    for first in range(0, trees, at_once):
        stage(advance)(first, trees)
        some = seeds[first : first + at_once]
        shapes = np.zeros(len(some) * most_groups, np.uint64)
        splits = np.zeros(len(shapes) * GROUP, np.uint16)
        sizes = np.zeros(len(some), np.int64)
        grow_trees(sample, int(mtry), some, work, Trees(splits, shapes, sizes), votes)
        used = sizes.sum()
        parts.append(Trees(splits[: used * GROUP].copy(), shapes[:used].copy(), sizes))
    return _joined(parts)


def out_of_bag_error(sample: Sample, mtry: int, random: np.random.Generator) -> float:
    """The share of draws that a small forest gets wrong, by the trees that left each out."""
    votes = np.zeros((len(sample.drawn), 2), np.int32)
    grow(sample, mtry, TUNING_TREES, random, votes)
    lead = (votes[:, 1] - votes[:, 0]) * np.where(sample.labels[sample.drawn], 1, -1)
    wrong = (1 - np.sign(lead)) / 2  # A tie is half an error.
    return float(wrong[votes.any(axis=1)].mean())


def tune_mtry(error_at: Callable[[int], float], n_features: int) -> int:
    """tuneRF: halve mtry, then double it, while the error falls by 5%. The lowest error wins."""
    start = min(MTRY_START, n_features)
    errors = {start: error_at(start)}
    to_beat = errors[start]
    for factor in (1 / MTRY_STEP_FACTOR, MTRY_STEP_FACTOR):
        mtry = start
        while (mtry := min(math.ceil(mtry * factor), n_features)) not in errors:
            errors[mtry] = error_at(mtry)
            if errors[mtry] >= (1 - LEAST_IMPROVEMENT) * to_beat:
                break
            to_beat = errors[mtry]
    return min(sorted(errors), key=errors.__getitem__)
