"""Sequential minimal optimisation on a few of an SVM's rows, with the others held fixed.

Each step moves weight between two rows, chosen as in libsvm (Fan, Chen and Lin 2005, second-order
selection). `svm_solver.Dual` defines the coefficients, their limits and the residuals.
"""

from typing import NamedTuple

import numpy as np

from evidence_core import FloatArray, IntArray

from ..arrays import Float32Array, Rows
from .compiling import as_int, kernel, step
from .radial_basis import blocks_for, fill_block, radial_basis
from .simd import (
    LANES,
    Doubles,
    aligned,
    doubles,
    keep_better,
    largest,
    multiply_add,
    put_vector,
    vector_at,
    where_above,
    widened,
)

LEAST_CURVATURE = 1e-12  # libsvm's, for two rows that coincide.
NOT_COMPUTED = -1
# A step that takes all but this share of a row's room reaches the limit. Left short of it by
# rounding, the row would count as on the margin, and could alone decide the intercept.
SLACK = 1e-10


class Workspace(NamedTuple):
    """Sized for whole blocks of LANES rows. The spare rows can neither rise nor fall."""

    blocks: Rows  # (blocks, ions, LANES)
    matrix: Float32Array  # Rows of the kernel, in the order of their first use.
    slots: IntArray  # Each row's place in `matrix`, and last how many places are taken.
    residuals: FloatArray
    no_rise: FloatArray  # Infinite where a coefficient is at its upper limit, and otherwise 0.
    no_fall: FloatArray  # The same for the lower limit.
    lanes: FloatArray  # 0 to LANES - 1


def matrix_for(rows: int) -> Float32Array:
    """Room for the kernel of any working set of up to so many rows."""
    return aligned((rows * blocks_for(rows) * LANES,), np.float32)


def workspace_for(rows: Rows, residuals: FloatArray, matrix: Float32Array) -> Workspace:
    blocks = blocks_for(len(residuals))
    state = aligned((3, blocks * LANES), np.float64)
    state[0], state[1:] = 0, np.inf
    state[0, : len(residuals)] = residuals
    slots = np.full(len(residuals) + 1, NOT_COMPUTED)
    slots[-1] = 0
    return Workspace(
        aligned((blocks, rows.shape[1], LANES), rows.dtype),
        matrix[: len(residuals) * blocks * LANES].reshape(len(residuals), -1),
        slots,
        state[0],
        state[1],
        state[2],
        np.arange(LANES, dtype=np.float64),
    )


@step
def slot_of(rows: Rows, row: int, sigma: float, work: Workspace) -> int:
    """Where in `matrix` the row's kernel is. It is computed when first asked for."""
    if work.slots[row] == NOT_COMPUTED:
        work.slots[row] = work.slots[-1]
        work.slots[-1] += 1
        for block in range(len(work.blocks)):
            values = radial_basis(work.blocks[block], rows[row], sigma)
            put_vector(work.matrix[work.slots[row]], block, values)
    return as_int(work.slots[row])


@step
def row_of(best: tuple[Doubles, Doubles], work: Workspace) -> int:
    """The row of the highest score, from each lane's best score and the block that gave it."""
    scores, blocks = best
    rows = multiply_add(blocks, doubles(LANES), vector_at(work.lanes, 0))
    return as_int(largest(where_above(doubles(largest(scores)), scores, doubles(0), rows)))


@step
def move(
    amount: float, rising: Float32Array, falling: Float32Array, work: Workspace
) -> tuple[int, float]:
    """Update the residuals. Gives the highest among rows that can rise: its row, and its value."""
    best = doubles(-np.inf), doubles(0)
    for block in range(len(work.blocks)):
        change = widened(vector_at(falling, block)) - widened(vector_at(rising, block))
        residuals = multiply_add(change, doubles(amount), vector_at(work.residuals, block))
        put_vector(work.residuals, block, residuals)
        best = keep_better(residuals - vector_at(work.no_rise, block), doubles(block), best)
    return row_of(best, work), largest(best[0])


@step
def partner(highest: float, rising: Float32Array, work: Workspace) -> tuple[int, float]:
    """The row whose fall would gain most, and the largest violation of the optimum's conditions."""
    zero, least = doubles(0), doubles(LEAST_CURVATURE)
    best, violation = (zero, zero), zero
    for block in range(len(work.blocks)):
        slope = doubles(highest) - vector_at(work.residuals, block) - vector_at(work.no_fall, block)
        slope = where_above(slope, zero, slope, zero)
        violation = where_above(slope, violation, slope, violation)
        curvature = doubles(1) - widened(vector_at(rising, block))
        gain = slope * slope / where_above(curvature, least, curvature, least)
        best = keep_better(gain, doubles(block), best)
    return row_of(best, work), largest(violation)


@step
def mark_limits(row: int, coefficient: float, low: float, high: float, work: Workspace) -> None:
    work.no_rise[row] = 0 if coefficient < high else np.inf
    work.no_fall[row] = 0 if coefficient > low else np.inf


@kernel
def optimise(
    rows: Rows,
    sigma: float,
    limits: tuple[FloatArray, FloatArray],
    coefficients: FloatArray,
    tolerance: float,
    steps: int,
    work: Workspace,
) -> None:
    """Change `coefficients` until no violation reaches the tolerance, or for so many steps."""
    low, high = limits
    for block in range(len(work.blocks)):
        fill_block(rows[block * LANES :], work.blocks[block])
    for row in range(len(rows)):
        mark_limits(row, coefficients[row], low[row], high[row], work)
    amount = 0.0
    rising = falling = work.matrix[slot_of(rows, as_int(0), sigma, work)]
    for _ in range(steps):
        up, highest = move(amount, rising, falling, work)
        rising = work.matrix[slot_of(rows, up, sigma, work)]
        down, violation = partner(highest, rising, work)
        if violation < tolerance:
            return
        falling = work.matrix[slot_of(rows, down, sigma, work)]
        curvature = max(2 - 2 * np.float64(rising[down]), LEAST_CURVATURE)
        room_up, room_down = high[up] - coefficients[up], coefficients[down] - low[down]
        amount = min((highest - work.residuals[down]) / curvature, room_up, room_down)
        reach = amount * (1 + SLACK)
        coefficients[up] = high[up] if reach >= room_up else coefficients[up] + amount
        coefficients[down] = low[down] if reach >= room_down else coefficients[down] - amount
        for row in (up, down):
            mark_limits(row, coefficients[row], low[row], high[row], work)
