"""Each case's distance to its nearest unlike neighbour: the nearest input with the other side.

This is a lighter search than an audit's, and runs on many cases at once.
"""

from collections.abc import Callable

import numpy as np

from evidence_core.arrays import BoolArray, FloatArray, IntArray
from evidence_core.brittleness.search.line_search import first_crossings, passes
from evidence_core.brittleness.search.random_search import nearer_trials
from evidence_core.brittleness.search.response import Reading, gradients, lengths, opposed, unit
from evidence_core.brittleness.verdict import REACH

STOPS = np.array([0.5, 1, 1.5, 2, 3, 4, 5, 6, 7, 8, 9, REACH])
MOST_AXES = 8
EXPLORING_ROUNDS = 3
NEARING_ROUNDS = 6
TRIALS = 8
BITS = 12

CaseResponse = Callable[[IntArray, FloatArray], Reading]
"""The reading of each row of scores, applied to the case whose number stands beside it."""


class NeighbourSearch:
    """The nearest point found so far on the other side, for each of several cases."""

    def __init__(self, respond: CaseResponse, cases: int, dimensions: int) -> None:
        self.respond = respond
        self.points = np.zeros((cases, dimensions))
        self.log10_lr = respond(np.arange(cases), self.points).log10_lr
        self.distances = np.full(cases, np.inf)

    def run(self, rng: np.random.Generator) -> FloatArray:
        """The distances: infinite where none is within reach, and NaN where the LR is withheld."""
        stated = np.flatnonzero(~np.isnan(self.log10_lr))
        if len(stated) and self.points.size:
            self._explore(stated, rng)
        if len(found := np.flatnonzero(np.isfinite(self.distances))):
            for _ in range(NEARING_ROUNDS if self.points.shape[1] > 1 else 0):
                self._near(found, rng)
        return np.where(np.isnan(self.log10_lr), np.nan, self.distances)

    def _explore(self, cases: IntArray, rng: np.random.Generator) -> None:
        """Look along the inputs and at random, then follow the gradient toward the other side."""
        count, dimensions = len(cases), self.points.shape[1]
        axes = np.eye(dimensions)[rng.permutation(dimensions)[:MOST_AXES]]
        along_axes = np.broadcast_to(axes, (count, *axes.shape))
        at_random = unit(rng.standard_normal((count, 2, dimensions)))
        rays = np.concatenate([along_axes, at_random, -along_axes, -at_random], axis=1)
        self._try(cases, (rays[:, :, None] * STOPS[:, None]).reshape(count, -1, dimensions))
        points = np.zeros((count, dimensions))
        for _ in range(EXPLORING_ROUNDS):
            paths = points[:, None] + self._downhill(cases, points)[:, None] * STOPS[:, None]
            paths *= (REACH / np.maximum(lengths(paths), REACH))[..., None]
            self._try(cases, paths)
            points = paths[np.arange(count), self._strength(cases, paths).argmin(axis=1)]

    def _near(self, cases: IntArray, rng: np.random.Generator) -> None:
        """Try directions nearer to square with the cliff, and some at random."""
        points = self.points[cases]
        downhill = self._downhill(cases, points)
        # On a step there is no gradient, so the turn is a random one.
        aside = 0.4 * unit(rng.standard_normal(points.shape))
        turn = np.where(downhill.any(axis=1, keepdims=True), downhill - unit(points), aside)
        turned = unit(unit(points)[:, None] + turn[:, None] * np.array([[1], [0.5], [0.2]]))
        shaken = nearer_trials(np.repeat(points, TRIALS, axis=0), rng)
        rays = np.concatenate([turned, unit(shaken).reshape(len(cases), TRIALS, -1)], axis=1)
        self._try(cases, rays * (1 - 2.0**-BITS) * self.distances[cases, None, None])

    def _try(self, cases: IntArray, points: FloatArray) -> None:
        """Keep the nearest crossing on the way to any of each case's points."""
        crossed = passes(self._flips, cases, points)
        radii = np.where(crossed, lengths(points), np.inf)
        least = radii.min(axis=1)
        some = np.isfinite(least)
        if not some.any():
            return
        cases, radii, least = cases[some], radii[some], least[some]
        crossings = first_crossings(
            lambda owners, scores: self._flips(cases[owners], scores),
            unit(points[some]),
            (np.zeros(len(cases)), least),
            bits=BITS,
            rows_per_call=2048,
            entrants=radii <= least[:, None] * (1 + 1e-9),
        )
        nearer = crossings.beyond < self.distances[cases]
        self.distances[cases[nearer]] = crossings.beyond[nearer]
        self.points[cases[nearer]] = crossings.points[nearer]

    def _flips(self, cases: IntArray, scores: FloatArray) -> BoolArray:
        return opposed(self.respond(cases, scores).log10_lr, self.log10_lr[cases])

    def _strength(self, cases: IntArray, points: FloatArray) -> FloatArray:
        """The guide at several points of each case, signed so that its own side is positive."""
        rows = points.reshape(-1, points.shape[-1])
        guide = self.respond(np.repeat(cases, points.shape[1]), rows).guide
        return guide.reshape(len(cases), -1) * np.sign(self.log10_lr[cases, None])

    def _downhill(self, cases: IntArray, points: FloatArray) -> FloatArray:
        return -gradients(lambda stencils: self._strength(cases, stencils), points)
