"""Looking widely for points beyond a cliff, from which the search for the nearest one starts."""

import numpy as np

from evidence_core.arrays import BoolArray, FloatArray, IntArray
from evidence_core.brittleness.search.line_search import Effort
from evidence_core.brittleness.search.response import Change, Probe, Reading, lengths, unit
from evidence_core.brittleness.verdict import REACH

GRADIENT_ROUNDS = 4
MOST_WIDE_DRAWS = 8192
SAME_DIRECTION_COSINE = 0.9


class StartingPoints:
    """Collects, for each change, near points that make it and lie in different directions."""

    def __init__(self, probe: Probe, effort: Effort) -> None:
        self.probe = probe
        self.effort = effort
        self._found = [np.empty((0, probe.dimensions)) for _ in Change]

    def visit(self, scores: FloatArray) -> tuple[Reading, BoolArray]:
        reading, changed = self.probe.observe(scores)
        for change in np.flatnonzero(changed.any(axis=1)):
            candidates = np.concatenate(
                [self._found[change], scores.compress(changed[change], axis=0)]
            )
            self._found[change] = nearest_apart(candidates, self.effort.starts)
        return reading, changed

    def starts(self) -> tuple[IntArray, FloatArray]:
        """The points to start from, and the change that each makes."""
        self.visit(self.probe.nearest.copy())
        changes = np.repeat(np.arange(len(Change)), [len(points) for points in self._found])
        return changes, np.concatenate(self._found)


def nearest_apart(points: FloatArray, count: int) -> FloatArray:
    """The nearest point, then the nearest in another direction, and so on."""
    distances = lengths(points)
    directions = points / distances[:, None]
    chosen: list[int] = []
    while len(chosen) < count and np.isfinite(distances).any():
        chosen.append(int(distances.argmin()))
        distances[directions.dot(directions[chosen[-1]]) > SAME_DIRECTION_COSINE] = np.inf
    return points[chosen]


def explore(candidates: StartingPoints, trend: FloatArray, rng: np.random.Generator) -> None:
    """Look along each input, along the draws' trend, up and down the gradient, and at random."""
    dimensions, rows = candidates.probe.dimensions, candidates.effort.rows
    stops = int(np.clip(rows // (16 * dimensions), 2, 80))
    for axes in np.array_split(np.eye(dimensions), 1 + dimensions // 32):
        candidates.visit(along(np.concatenate([axes, -axes]), stops))
    stops = int(np.clip(rows // 200, 10, 200))
    candidates.visit(along(unit(np.array([trend, -trend])), stops))
    follow_gradient(candidates, stops)
    candidates.visit(
        wide_draws(min(rows // 12, 1000 * dimensions, MOST_WIDE_DRAWS), dimensions, rng)
    )


def along(directions: FloatArray, stops: int) -> FloatArray:
    """Evenly spaced points on each ray, out to the reach."""
    radii = np.arange(1, stops + 1) * (REACH / stops)
    return (directions[:, None] * radii[:, None]).reshape(-1, directions.shape[1])


def wide_draws(rows: int, dimensions: int, rng: np.random.Generator) -> FloatArray:
    """Draws of up to five times the usual spread, with no single score beyond the reach."""
    scores = rng.standard_normal((rows, dimensions)) * rng.uniform(1, 5, (rows, 1))
    return scores.clip(-REACH, REACH)


def follow_gradient(candidates: StartingPoints, stops: int) -> None:
    """Climb and descend the guide, to find cliffs that fill too narrow a cone for any draw."""
    dimensions = candidates.probe.dimensions
    uphill = np.array([[1.0], [-1.0]])
    points = np.zeros((2, dimensions))
    rounds = np.clip(candidates.effort.rows // (20 * (dimensions + stops)), 1, GRADIENT_ROUNDS)
    for _ in range(rounds):
        headings = uphill * candidates.probe.gradients(points)
        if not headings.any():
            return
        paths = points[:, None] + along(headings, stops).reshape(2, stops, dimensions)
        paths *= (REACH / np.maximum(lengths(paths), REACH))[..., None]
        reading, _ = candidates.visit(paths.reshape(-1, dimensions))
        points = paths[[0, 1], (uphill * reading.guide.reshape(2, stops)).argmax(axis=1)]
