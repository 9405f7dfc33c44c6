"""The nearest training point to each of many, found exactly without trying every pair.

All points have unit length, or are zero, so the nearest is the one with the largest cosine.
"""

from collections.abc import Iterator

import numpy as np

from evidence_core import Array, IntArray
from evidence_fire_debris.spectra.tables import row_blocks

# With fewer points on either side, dividing the training set costs more than it saves.
LEAST_TO_DIVIDE = 2000
CELL_POINTS = 512
AXES = 12
_BLOCK_CELLS, _LEAST_BLOCK_ROWS = 2**19, 32
# Well above the rounding of a squared distance in single precision.
_SLACK = 1e-4


def cosine_blocks(points: Array, training: Array) -> Iterator[tuple[slice, Array]]:
    """Every pair's cosine, a few rows at a time."""
    for rows in row_blocks(len(points), max(_LEAST_BLOCK_ROWS, _BLOCK_CELLS // len(training))):
        yield rows, points[rows] @ training.T


def nearest_rows(points: Array, training: Array) -> IntArray:
    """For each point, the row of `training` nearest to it."""
    nearest, best = np.zeros(len(points), np.int64), np.full(len(points), -1.0, training.dtype)
    every_row = np.arange(len(training))

    def search(cell: IntArray | slice, wanted: Array) -> None:
        asking = np.flatnonzero(wanted)
        for block, cosines in cosine_blocks(points[asking], training[cell]):
            rows, found = asking[block], cosines.argmax(axis=1)
            cosine = cosines[np.arange(len(found)), found]
            better = cosine > best[rows]
            nearest[rows[better]] = every_row[cell][found[better]]
            best[rows[better]] = cosine[better]

    if min(len(points), len(training)) < LEAST_TO_DIVIDE:
        for part in row_blocks(len(training), LEAST_TO_DIVIDE):
            search(part, np.ones(len(points), bool))
        return nearest

    axes = _principal_axes(training)
    own, other = axes @ points.T, axes @ training.T
    cells = list(_cells(other, every_row))
    # A good first guess lets most cells be passed over.
    home = nearest_rows(points, training[[cell[len(cell) // 2] for cell in cells]])
    for number, cell in enumerate(cells):
        search(cell, home == number)
    # A cell is searched only for points that its bounding box could bring nearer to training.
    for number, cell in enumerate(cells):
        box = other[:, cell]
        gap = own - own.clip(box.min(axis=1, keepdims=True), box.max(axis=1, keepdims=True))
        reachable = np.einsum("ij,ij->j", gap, gap) <= 2 * (1 - best) + _SLACK
        search(cell, reachable & (home != number))
    return nearest


def _principal_axes(training: Array) -> Array:
    """Orthonormal rows. A distance along any such axes is at most the whole distance."""
    some = training[:: len(training) // LEAST_TO_DIVIDE]
    centred = some - some.mean(axis=0, dtype=float)
    return np.linalg.eigh(centred.T @ centred)[1].T[-AXES:].astype(training.dtype)


def _cells(coordinates: Array, rows: IntArray) -> Iterator[IntArray]:
    """The rows, halved along their widest axis again and again."""
    if len(rows) <= CELL_POINTS:
        yield rows
        return
    held = coordinates[:, rows]
    order = np.argsort(held[held.var(axis=1).argmax()], kind="stable")
    for half in np.array_split(rows[order], 2):
        yield from _cells(coordinates, half)
