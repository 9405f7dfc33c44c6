"""The nearest cliffs: where exactly they lie, and whether each is a jump or a slope."""

from typing import Literal

import attrs
import numpy as np

from evidence_core.arrays import FloatArray, IntArray
from evidence_core.brittleness.search.boundary_descent import descend
from evidence_core.brittleness.search.line_search import Effort, pull_in
from evidence_core.brittleness.search.random_search import random_search
from evidence_core.brittleness.search.response import Change, Probe
from evidence_core.brittleness.search.starting_points import StartingPoints, explore

LOCATING_BITS = 33
GAPS = np.array([1e-5, 1e-8])
"""Half-widths, in standard deviations, of two intervals across a cliff. The LR's change across
a slope shrinks with the interval; across a jump it does not."""

JUMP_SHARE = 1 / 30
SMALLEST_JUMP = 1e-7
MARGINS = np.array([1e-4, 1e-6, 0.0])
"""How far past a cliff its reported point lies, as a share of the distance: the widest that still
makes the change, so that rounding cannot undo it."""

LEAST_DISTANCE = 1e-3
"""For a case on the very edge, the margin is taken as a share of this distance."""


@attrs.frozen(eq=False)
class Cliff:
    """A place where the conclusion changes.

    `scores` is a point just beyond it, and `log10_lr` the value there (NaN if withheld). `size` is
    a jump's height or a slope's change per standard deviation, in log10 LR; it is NaN where the
    LR is withheld or excluded on one side.
    """

    distance: float
    scores: FloatArray
    log10_lr: float
    kind: Literal["jump", "slope"]
    size: float


def search(candidates: StartingPoints, trend: FloatArray, rng: np.random.Generator) -> None:
    """Search for each change's nearest cliff. The probe keeps the nearest points."""
    explore(candidates, trend, rng)
    probe, effort = candidates.probe, candidates.effort
    limit = probe.evaluations + effort.rows
    rough = descend(probe, *candidates.starts(), effort, rng)
    random_search(probe, rough, max(limit - probe.evaluations, effort.rows // 3), rng)


def nearest_cliffs(probe: Probe, effort: Effort) -> dict[Change, Cliff]:
    """The cliff on the way to the nearest point that the probe has seen make each change."""
    cliffs: dict[Change, Cliff] = {}
    located = np.full(len(Change), np.inf)
    # The way to one cliff may pass a nearer point beyond another, which is then located afresh.
    while len(changes := np.flatnonzero(probe.distances < located - GAPS[0])):
        found = locate(probe, changes, probe.nearest[changes], effort)
        cliffs.update(zip(map(Change, changes.tolist()), found, strict=True))
        located[changes] = [cliff.distance for cliff in found]
    return cliffs


def locate(probe: Probe, changes: IntArray, points: FloatArray, effort: Effort) -> list[Cliff]:
    """The cliff between the case and each point, which must make its change."""
    if not len(points):
        return []
    crossings = pull_in(
        probe.makes(changes), points, bits=LOCATING_BITS, rows_per_call=effort.rows_per_call
    )
    distances = crossings.beyond[:, None]
    margins = MARGINS * np.maximum(distances, LEAST_DISTANCE)
    radii = np.hstack([distances - GAPS, distances + GAPS, distances + margins])
    stops = radii[..., None] * crossings.directions[:, None]
    reading, changed = probe.observe(stops.reshape(-1, probe.dimensions))
    values = reading.log10_lr.reshape(radii.shape)
    figures = np.where(np.isfinite(values), values, np.nan)
    holds = changed.reshape(-1, *radii.shape)[changes, np.arange(len(points)), -len(MARGINS) :]
    cliffs = []
    for row, margin in enumerate(holds.argmax(axis=1) - len(MARGINS)):
        wide, narrow = abs(figures[row, 2:4] - figures[row, :2])
        is_jump = np.isnan(narrow) or narrow > max(wide * JUMP_SHARE, SMALLEST_JUMP)
        cliffs.append(
            Cliff(
                distance=float(crossings.beyond[row]),
                scores=stops[row, margin],
                log10_lr=float(values[row, margin]),
                kind="jump" if is_jump else "slope",
                size=float(narrow if is_jump else wide / (2 * GAPS[0])),
            )
        )
    return cliffs
