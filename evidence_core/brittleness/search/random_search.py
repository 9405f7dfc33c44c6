"""Random trials that bring a point nearer on a cliff too rough to have a face, as a forest's is."""

import numpy as np

from evidence_core.arrays import FloatArray, IntArray
from evidence_core.brittleness.search.response import Probe, lengths, unit

MAX_ROUNDS = 120
PATIENCE = 10
WORTHWHILE_GAIN = 1e-3


def random_search(probe: Probe, changes: IntArray, rows: int, rng: np.random.Generator) -> None:
    """Spend up to `rows` evaluations on trials nearer than each change's nearest point."""
    if not len(changes):
        return
    trials = int(np.clip(rows // (MAX_ROUNDS * len(changes)), 8, 16 * probe.dimensions))
    limit = probe.evaluations + rows
    history = [probe.distances.copy()]
    while len(changes) and probe.evaluations < limit and len(history) <= MAX_ROUNDS:
        probe(nearer_trials(np.repeat(probe.nearest[changes], trials, axis=0), rng))
        history.append(probe.distances.copy())
        if len(history) > PATIENCE:
            earlier = history[-1 - PATIENCE][changes]
            changes = changes[probe.distances[changes] < (1 - WORTHWHILE_GAIN) * earlier]


def nearer_trials(points: FloatArray, rng: np.random.Generator) -> FloatArray:
    """A random neighbour of each point that is nearer the case.

    A few inputs give back part of their move, and in half of the trials a few others move anew.
    """
    count, dimensions = points.shape
    distances = lengths(points)[:, None]

    def a_few() -> FloatArray:
        share = dimensions ** -rng.uniform(0.3, 1, (count, 1))
        draws = rng.random(points.shape)
        return np.asarray((draws < share) | (draws == draws.min(axis=1, keepdims=True)), float)

    given_back = points * a_few() * rng.uniform(0, 1.3, points.shape).clip(max=1) ** 2
    step = distances * 10 ** rng.uniform(-2, -0.4, (count, 1)) * (rng.random((count, 1)) < 0.5)
    trials = points - given_back + step * unit(a_few() * rng.standard_normal(points.shape))
    return unit(trials) * np.minimum(lengths(trials)[:, None], (1 - 1e-4) * distances)
