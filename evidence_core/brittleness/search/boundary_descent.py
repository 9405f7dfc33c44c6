"""Sliding along a cliff's face to its point nearest the case.

On a slope, the face's orientation is the LR's gradient. At a step it is measured from where nearby
rays cross the face, which takes many more calls of the model.
"""

from functools import cache, partial

import numpy as np

from evidence_core.arrays import BoolArray, FloatArray, IntArray
from evidence_core.brittleness.search.line_search import Effort, first_crossings, passes, pull_in
from evidence_core.brittleness.search.response import GRADIENT_STEP, Change, Probe, lengths, unit
from evidence_core.brittleness.search.starting_points import SAME_DIRECTION_COSINE

SPACINGS = np.array([0.25, 0.06] + [0.003] * 6)
"""Gaps between the rays that measure a face, as shares of its distance. Wide gaps see past the
treads of a staircase; narrow ones see the curve of a smooth face. A start that stalls goes on
to the next."""

FIRST_SIDESTEP = 3
"""A start that stalls this often lies on an edge, whose faces are then measured beside it."""

STEEPEST_TILT = 3.0
RAY_BITS = 18
LEAST_GAIN = 5e-4
GAINS = LEAST_GAIN / 10 * 4.0 ** np.arange(7)
"""Shares of its distance by which a ray is first tried, since most gains are small."""

SHAKES = np.geomspace(0.02, 0.5, 6)[:, None]
SQUARE_ON_COSINE = 1 - 2e-4
MAX_ROUNDS = 60
OUTRUN = 1.15
"""A start that has stalled twice, this much farther out than the best, is given up."""

CATCH_UP_ROUNDS = 10
"""A start that would need more rounds than this to catch up with the best has stalled."""


def descend(
    probe: Probe, changes: IntArray, starts: FloatArray, effort: Effort, rng: np.random.Generator
) -> IntArray:
    """Bring each start as near the case as its cliff allows. The probe keeps the results.

    Returns the changes whose nearest point does not face the case squarely, and may yet improve.
    """
    if not len(starts) or probe.dimensions == 1:
        return changes[:0]
    limit = probe.evaluations + 2 * effort.rows // 3
    onto_cliffs = partial(pull_in, bits=RAY_BITS, rows_per_call=effort.rows_per_call)
    points = onto_cliffs(probe.makes(changes), starts).points
    stages = np.zeros(len(points), dtype=np.int64)
    faces: list[list[FloatArray]] = [[] for _ in points]
    moves = np.zeros_like(points)
    settled = np.full(len(Change), np.inf)
    rows_each = probe.dimensions * effort.normal_bits
    for _ in range(MAX_ROUNDS):
        stages[trailing(changes, points)] = len(SPACINGS)
        outrun = lengths(points) > OUTRUN * probe.distances[changes]
        stages[outrun & (stages > 1)] = len(SPACINGS)
        affordable = max(0, limit - probe.evaluations) // rows_each
        # The verdict turns on the flip, so it is served first when rows run short.
        queue = np.lexsort((lengths(points), changes != Change.FLIP))
        active = queue[stages[queue] < len(SPACINGS)][:affordable]
        if not len(active):
            break
        here = points[active]
        spots = here.copy()
        if (on_edge := stages[active] >= FIRST_SIDESTEP).any():
            aside = sidestep(here[on_edge], rng)
            spots[on_edge] = onto_cliffs(probe.makes(changes[active][on_edge]), aside).points
        gradients, normals = slopes(probe, spots)
        if (steps := ~normals.any(axis=1)).any():
            at = active[steps]
            spacings = SPACINGS[stages[at]]
            normals[steps] = face_normals(probe, changes[at], spots[steps], spacings, effort, rng)
        for index, point, normal in zip(active, spots, normals, strict=True):
            faces[index].append(normal * (normal @ point))
        rays = np.array(
            [
                proposals(points[index], moves[index], faces[index], gradient, rng)
                for index, gradient in zip(active, gradients, strict=True)
            ]
        )
        points[active] = race(probe, changes[active], here, rays, effort)
        moves[active] = points[active] - here
        behind = lengths(points[active]) - probe.distances[changes[active]]
        needed = np.maximum(LEAST_GAIN * lengths(here), behind / CATCH_UP_ROUNDS)
        stalled = active[lengths(here) - lengths(points[active]) < needed]
        square_on = active[(normals * unit(here)).sum(axis=1) > SQUARE_ON_COSINE]
        stages[stalled] += 1
        for index in stalled[stages[stalled] <= FIRST_SIDESTEP]:
            faces[index].clear()
        for index in np.intersect1d(stalled, square_on):
            stages[index] = len(SPACINGS)
            settled[changes[index]] = min(settled[changes[index]], lengths(points[index]))
    return np.flatnonzero(probe.distances < (1 - LEAST_GAIN) * settled)


def trailing(changes: IntArray, points: FloatArray) -> BoolArray:
    """Which points lie behind another on the same cliff, in much the same direction."""
    places = np.argsort(np.argsort(lengths(points)))
    alike = (changes[:, None] == changes) & (unit(points) @ unit(points).T > SAME_DIRECTION_COSINE)
    return np.asarray((alike & (places[:, None] > places)).any(axis=1))


def sidestep(points: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Points well beyond the same cliffs, a little way off in a random direction."""
    return 1.5 * (points + 0.2 * lengths(points)[:, None] * unit(rng.standard_normal(points.shape)))


def slopes(probe: Probe, points: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The guide's unit gradients just beyond cliffs, and the unit normals of those that are slopes.

    On a slope, the LR's gradient foretells its change on a step back across the cliff. Elsewhere
    the normal is zero.
    """
    count, dimensions = points.shape
    steps = np.vstack([np.zeros(dimensions), np.eye(dimensions)])
    steps = np.hstack([np.tile(steps, (count, 1, 1)), -unit(points)[:, None]])
    reading = probe((points[:, None] + GRADIENT_STEP * steps).reshape(-1, dimensions))
    figures = np.where(np.isfinite(reading.log10_lr), reading.log10_lr, np.nan)
    guide, figures = reading.guide.reshape(count, -1), figures.reshape(count, -1)
    gradients, across = figures[:, 1:-1] - figures[:, :1], figures[:, :1] - figures[:, -1:]
    foretold = (gradients * unit(points)).sum(axis=1, keepdims=True)
    smooth = abs(across - foretold) < 0.02 * abs(across)
    normals = np.where(smooth, gradients * np.sign(across), 0)
    return unit(guide[:, 1:-1] - guide[:, :1]), unit(normals)


def face_normals(
    probe: Probe,
    changes: IntArray,
    points: FloatArray,
    spacings: FloatArray,
    effort: Effort,
    rng: np.random.Generator,
) -> FloatArray:
    """Unit normals of the cliffs at these points, pointing away from the case.

    Moved by h along axis i, a ray u meets a plane of normal n later by -h n[i] / (n . u).
    """
    count, dimensions = points.shape
    gaps = (spacings * lengths(points))[:, None] * rng.choice([-1.0, 1.0], points.shape)
    span = STEEPEST_TILT * abs(gaps).ravel()
    crossings = first_crossings(
        probe.makes(np.repeat(changes, dimensions)),
        np.repeat(unit(points), dimensions, axis=0)[:, None],
        (-span, span),
        bits=effort.normal_bits,
        rows_per_call=effort.rows_per_call,
        origins=(points[:, None] + gaps[..., None] * np.eye(dimensions)).reshape(-1, dimensions),
    )
    delays = (crossings.before + crossings.beyond).reshape(count, dimensions) / 2
    return unit(-delays / gaps)


def proposals(
    point: FloatArray,
    last_move: FloatArray,
    feet: list[FloatArray],
    gradient: FloatArray,
    rng: np.random.Generator,
) -> FloatArray:
    """Directions that may meet the cliff sooner. `feet` are the nearest points of its faces."""
    toward_foot = point + np.array([[4], [2], [1], [0.5], [0.2], [0.05]]) * (feet[-1] - point)
    # On a curved face, steps toward the foot alone go from side to side.
    onward = np.vstack([toward_foot[2:] + share * last_move for share in (0.4, 1)])
    by_gradient = point + np.array([[1], [0.5]]) * (gradient * (gradient @ point) - point)
    toward_corner = point + np.array([[1], [0.7], [0.3]]) * (corner(np.array(feet)) - point)
    # A cliff made of thresholds involves few inputs: try dropping all but the largest moves.
    ranks = np.argsort(np.argsort(-abs(point)))
    sparse = np.where(ranks < numbers_kept(len(point)), point, 0.0)
    shaken = unit(point) + SHAKES * unit(rng.standard_normal((len(SHAKES), len(point))))
    return unit(np.vstack([toward_foot, onward, by_gradient, toward_corner, sparse, shaken]))


@cache
def numbers_kept(dimensions: int) -> FloatArray:
    return np.unique(np.geomspace(1, dimensions - 1, 8).round())[:, None]


def corner(feet: FloatArray) -> FloatArray:
    """The nearest point that lies beyond all the planes with these nearest points.

    It takes in the plane that it falls shortest of, and lets go of any that would pull it outward.
    Where that finds no such point, the newest plane's own is returned. scipy's `nnls` could do
    this, but importing it would take longer than the whole search.
    """
    normals, distances = unit(feet), lengths(feet)
    point, touching = feet[-1], [len(feet) - 1]
    for _ in range(2 * len(feet)):
        shortfalls = distances - normals @ point
        if shortfalls.max() <= 1e-9 * distances.max():
            return np.asarray(point)
        touching.append(int(shortfalls.argmax()))
        while True:
            held = normals[touching]
            weights = np.linalg.lstsq(held @ held.T, distances[touching])[0]
            if weights.min() >= 0:
                break
            del touching[weights.argmin()]
        point = weights @ held
    return np.asarray(feet[-1])


def race(
    probe: Probe, changes: IntArray, points: FloatArray, rays: FloatArray, effort: Effort
) -> FloatArray:
    """Each point, or a nearer one beyond the same cliff if one of its rays has one."""
    radii = lengths(points)[:, None] * (1 - np.append(GAINS, 1))
    test = probe.makes(changes)
    sooner = np.zeros((*rays.shape[:2], len(GAINS)), dtype=bool)
    sooner[..., 0] = passes(test, np.arange(len(points)), rays * radii[:, :1, None])
    bundle, ray = np.nonzero(sooner[..., 0])
    result = points.copy()
    if len(bundle):
        farther_in = radii[bundle, 1:-1, None] * rays[bundle, ray, None]
        sooner[bundle, ray, 1:] = passes(test, bundle, farther_in)
        gaining = np.unique(bundle)
        best = (sooner[gaining] * np.arange(len(GAINS))).max(axis=(1, 2))
        before, beyond = radii[gaining, best + 1], radii[gaining, best]
        result[gaining] = first_crossings(
            probe.makes(changes[gaining]),
            rays[gaining],
            (before, beyond),
            bits=RAY_BITS + int(np.ceil(np.log2((1 - before / beyond).max()))),
            rows_per_call=effort.rows_per_call,
            entrants=sooner[gaining, :, best],
        ).points
    return result
