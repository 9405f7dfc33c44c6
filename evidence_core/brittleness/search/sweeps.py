"""One factor at a time: how the LR follows it while the others stay at the case."""

import attrs
import numpy as np

from evidence_core.arrays import FloatArray, IntArray
from evidence_core.brittleness.search.cliffs import Cliff, locate
from evidence_core.brittleness.search.line_search import Effort
from evidence_core.brittleness.search.response import Change, Probe, Reading, embed, unit
from evidence_core.brittleness.verdict import REACH

SWEPT_CHANGES = (Change.FLIP, Change.BAND_CHANGE, Change.WITHHOLDING)
MOST_AXES_TRIED = 100


@attrs.frozen(eq=False)
class Sweep:
    """The reading one standard deviation below and above the case, and the nearest cliffs on
    this line. A factor of several dimensions moves in its steepest direction."""

    direction: FloatArray
    at_one_sd: Reading
    cliffs: dict[Change, Cliff]


def sweep_factors(probe: Probe, factors: list[IntArray], effort: Effort) -> list[Sweep]:
    """Sweep each factor, given by its columns, out to the reach on both sides."""
    per_sd = int(np.clip(effort.rows // (200 * len(factors)), 1, 20))
    outward = np.arange(1, REACH * per_sd + 1) / per_sd
    radii = np.column_stack([-outward, outward]).ravel()
    one_sd = abs(radii) == 1
    sweeps, owners, changes, points = [], [], [], []
    for columns in factors:
        direction = steepest_direction(probe, columns)
        reading, changed = probe.observe(radii[:, None] * direction)
        sweeps.append(Sweep(direction, Reading(reading.log10_lr[one_sd], reading.raw[one_sd]), {}))
        for change in SWEPT_CHANGES:
            crossed = radii[changed[change]]
            # Where both sides cross by the same stop, either may hold the nearer cliff.
            for radius in crossed[abs(crossed) == abs(crossed[:1])]:
                owners.append(sweeps[-1])
                changes.append(change)
                points.append(radius * direction)
    cliffs = locate(probe, np.array(changes), np.array(points), effort)
    for owner, change, cliff in zip(owners, changes, cliffs, strict=True):
        if cliff.distance <= owner.cliffs.get(change, cliff).distance:
            owner.cliffs[change] = cliff
    return sweeps


def steepest_direction(probe: Probe, columns: IntArray) -> FloatArray:
    """The direction within these columns in which one standard deviation moves the LR most."""
    axes = embed(np.eye(len(columns)), columns, probe.dimensions)
    if len(columns) == 1:
        return np.asarray(axes[0])
    guide = probe(np.vstack([axes, -axes, np.zeros(probe.dimensions)])).guide
    above, below = (guide[:-1] - guide[-1]).reshape(2, -1)
    rise = (above - below) / 2
    swing = np.maximum(abs(above), abs(below))
    if not swing.any() and len(columns) <= MOST_AXES_TRIED:
        # As for a category, nothing changes nearby: take the axis that meets a change first.
        radii = np.arange(1, REACH + 0.1, 0.25)
        changed = probe.observe((radii[:, None, None] * axes).reshape(-1, probe.dimensions))[1]
        first = [changed[change].argmax() for change in SWEPT_CHANGES if changed[change].any()]
        return np.asarray(axes[first[0] % len(axes) if first else 0])
    # At a peak every slope is nil, though the LR falls on all sides.
    if np.linalg.norm(rise) <= swing.max() / 2:
        return np.asarray(axes[swing.argmax()])
    return unit(rise @ axes)
