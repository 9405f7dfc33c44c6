"""The compiled loops of unmixing: non-negative least squares, and the room for each liquid.

The solver is Lawson and Hanson's active-set method. It keeps a Cholesky factor over all the parts
and not only those in use, so the part that lowers the residual most is known at every step.
"""

import math
from typing import NamedTuple

import numpy as np

from evidence_core import FloatArray, IntArray
from evidence_fire_debris.learners.kernels.compiling import as_int, kernel, step

# Shares of a squared length that are rounding: of a part, and of the spectrum.
_DEPENDENT, _NO_GAIN = 1e-11, 1e-18
_MOST_STEPS = 5000
# Rows of the table are summed so many at a time, and its columns fill whole vector registers.
_ROWS, _COLUMNS = 4, 32


class Workspace(NamedTuple):
    """Each array of the table's width has an entry a part, and then one for the spectrum."""

    parts: FloatArray  # (width, ions)
    table: FloatArray  # The parts as columns, and under them the rows of the Cholesky factor.
    factors: FloatArray  # What each row of the table is multiplied by.
    weights: FloatArray  # (ions,)
    least: FloatArray  # Each part's squared length, times _DEPENDENT.
    outside: FloatArray  # Its squared distance from the span of the parts in use.
    gradient: FloatArray  # Its product with the residual.
    used: IntArray
    trial: FloatArray  # The unconstrained amounts of the parts in use.
    products: FloatArray


def _workspace_for(parts: FloatArray) -> Workspace:
    count, ions = parts.shape
    width, height = (count // _COLUMNS + 1) * _COLUMNS, 2 * ions + _ROWS + 1
    padded, table = np.zeros((width, ions)), _aligned(height, width)
    padded[:count], table[:ions, :count] = parts, parts.T
    least, outside, gradient, trial, products = _aligned(5, width)
    factors, weights, used = np.zeros(height), np.zeros(ions), np.zeros(width, np.int64)
    return Workspace(
        padded, table, factors, weights, least, outside, gradient, used, trial, products
    )


def _aligned(rows: int, width: int) -> FloatArray:
    """Zeros, placed so that no vector straddles two cache lines."""
    room = np.zeros(rows * width + 8)
    return room[-room.ctypes.data // 8 % 8 :][: rows * width].reshape(rows, width)


@step
def _products(work: Workspace, tilt: FloatArray, part: int, size: int, out: FloatArray) -> None:
    """One part's product with every other, outside the span of the `size` parts in use."""
    table, factors, weights, ions = work.table, work.factors, work.weights, len(tilt)
    along = length = 0.0
    for ion in range(ions):
        along += work.parts[part, ion] * weights[ion] * tilt[ion]
        length += tilt[ion] * tilt[ion]
    along *= 2 - length
    for ion in range(ions):
        factors[ion] = weights[ion] * (work.parts[part, ion] * weights[ion] - along * tilt[ion])
    for row in range(ions, ions + size + _ROWS):
        factors[row] = -table[row, part] if row < ions + size else 0.0
    for column in range(len(out)):
        out[column] = 0.0
    for row in range(0, ions + size, _ROWS):
        a, b, c, d = table[row], table[row + 1], table[row + 2], table[row + 3]
        p, q, r, s = factors[row], factors[row + 1], factors[row + 2], factors[row + 3]
        for column in range(len(out)):
            out[column] += (p * a[column] + q * b[column]) + (r * c[column] + s * d[column])


@step
def _lengths(work: Workspace, tilt: FloatArray) -> None:
    """Every part's squared length, while none is in use."""
    squares, along, length = work.outside, work.least, 0.0
    for column in range(len(squares)):
        squares[column] = along[column] = 0.0
    for ion in range(len(tilt)):
        row, weight, slope = work.table[ion], work.weights[ion], tilt[ion]
        length += slope * slope
        for column in range(len(squares)):
            weighted = row[column] * weight
            squares[column] += weighted * weighted
            along[column] += weighted * slope
    for column in range(len(squares)):
        squares[column] -= (2 - length) * along[column] * along[column]
        work.least[column] = _DEPENDENT * squares[column]


@step
def _account(work: Workspace, row: FloatArray, spectrum: int, sign: float) -> None:
    """A row joins the factor (1) or leaves it (-1)."""
    explained = sign * row[spectrum]
    for column in range(len(row)):
        work.gradient[column] -= explained * row[column]
        work.outside[column] -= sign * row[column] * row[column]


@step
def _drop(work: Workspace, factor: FloatArray, place: int, size: int) -> None:
    """Givens rotations make the factor triangular again without the part at `place`."""
    for row in range(place, size - 1):
        part = work.used[row] = work.used[row + 1]
        upper, lower = factor[row], factor[row + 1]
        length = math.sqrt(upper[part] * upper[part] + lower[part] * lower[part])
        cos, sin = upper[part] / length, lower[part] / length
        for column in range(len(upper)):
            above, below = upper[column], lower[column]
            upper[column], lower[column] = cos * above + sin * below, cos * below - sin * above


@step
def _settle(work: Workspace, factor: FloatArray, size: int, amounts: FloatArray) -> int:
    """Move toward the best amounts of the parts in use, dropping each that reaches zero."""
    used, trial, spectrum = work.used, work.trial, len(amounts)
    while True:
        reach, blocked = 1.0, -1
        for place in range(size - 1, -1, -1):
            rest = factor[place, spectrum]
            for later in range(size - 1, place, -1):
                rest -= factor[place, np.uint32(used[later])] * trial[later]
            trial[place], held = rest / factor[place, used[place]], amounts[used[place]]
            if trial[place] < 0 and held <= reach * (held - trial[place]):
                reach, blocked = held / (held - trial[place]), place
        for place in range(size):
            moved = (1 - reach) * amounts[used[place]] + reach * trial[place]
            amounts[used[place]] = moved if moved > 0 and place != blocked else 0.0
        if blocked < 0:
            return size
        _drop(work, factor, blocked, size)
        size -= 1
        _account(work, factor[size], spectrum, -1.0)


@step
def _solve(work: Workspace, tilt: FloatArray, amounts: FloatArray) -> bool:
    """False if it does not converge."""
    spectrum, size, factor = len(amounts), as_int(0), work.table[len(tilt) :]
    _lengths(work, tilt)
    _products(work, tilt, spectrum, size, work.gradient)
    least_gain = _NO_GAIN * work.outside[spectrum]
    for _ in range(_MOST_STEPS):
        best, gain = as_int(-1), least_gain
        for part in range(spectrum):
            slope, outside = work.gradient[part], work.outside[part]
            if (slope * abs(slope) > gain * outside) & (outside > work.least[part]):
                best, gain = part, slope * slope / outside
        if best < 0 or size == len(tilt):
            return True
        row, scale = factor[size], 1 / math.sqrt(work.outside[best])
        _products(work, tilt, best, size, work.products)
        work.products[best], work.products[spectrum] = work.outside[best], work.gradient[best]
        for column in range(len(row)):
            row[column] = scale * work.products[column]
        _account(work, row, spectrum, 1.0)
        work.used[size] = best
        size = _settle(work, factor, size + 1, amounts)
    return False


@step
def _residual(work: Workspace, tilt: FloatArray, amounts: FloatArray) -> float:
    """Summed from the errors themselves, as the factor would lose digits on a close fit."""
    errors = work.factors
    for ion in range(len(tilt)):
        errors[ion] = work.parts[len(amounts), ion]
    for part in range(len(amounts)):
        for ion in range(len(tilt) if amounts[part] else 0):
            errors[ion] -= amounts[part] * work.parts[part, ion]
    along = squares = 0.0
    for ion in range(len(tilt)):
        errors[ion] *= work.weights[ion]
        along += errors[ion] * tilt[ion]
    for ion in range(len(tilt)):
        error = errors[ion] - along * tilt[ion]
        squares += error * error
    return math.sqrt(squares)


@kernel
def _fit_rows(
    own: FloatArray,
    places: IntArray,
    weights: FloatArray,
    tilt: FloatArray,
    work: Workspace,
    amounts: FloatArray,
    residuals: FloatArray,
) -> None:
    """`own` (rows, places, ions) is each row's own parts and then its spectrum."""
    for row in range(len(own)):
        for ion in range(len(tilt)):
            work.weights[ion] = weights[row, ion]
            for number in range(len(places)):
                place = places[number]
                work.parts[place, ion] = work.table[ion, place] = own[row, number, ion]
        solved = _solve(work, tilt, amounts[row])
        residuals[row] = _residual(work, tilt, amounts[row]) if solved else math.nan


def fit_rows(
    spectra: FloatArray,
    parts: FloatArray,
    weights: FloatArray,
    tilt: FloatArray,
    own_parts: FloatArray | None = None,
    first_own: int = 0,
) -> tuple[FloatArray, FloatArray]:
    """Each spectrum's least residual, and the amounts of the parts, none below 0, that give it.

    With the errors e = weights * (spectrum - amounts @ parts), the residual is the length of
    e - (e @ tilt) * tilt. `own_parts`, (some, ions) or a set for each row, are put among the
    parts from the place `first_own`.
    """
    some = 0 if own_parts is None else own_parts.shape[-2]
    parts = np.insert(parts, [first_own] * some, 0.0, axis=0)
    places = np.append(np.arange(first_own, first_own + some), len(parts))
    own = np.empty((len(spectra), some + 1, len(tilt)))
    own[:, :some], own[:, some] = own_parts, spectra
    residuals, amounts = np.zeros(len(spectra)), np.zeros((len(spectra), len(parts)))
    weights = np.ascontiguousarray(weights)
    _fit_rows(own, places, weights, tilt, _workspace_for(parts), amounts, residuals)
    if np.isnan(residuals).any():
        raise ArithmeticError("unmixing did not converge")
    return residuals, amounts


@kernel
def _least_products(rows: FloatArray, columns: FloatArray, least: FloatArray) -> None:
    for row in range(len(rows)):
        found = least[row]
        for ion in range(len(columns)):
            value, factors = rows[row, ion], columns[ion]
            for column in range(len(found)):
                product = value * factors[column]
                found[column] = product if product < found[column] else found[column]


def least_ratios(rows: FloatArray, divisors: FloatArray) -> FloatArray:
    """(rows, divisors): the least ratio of the two at any ion."""
    least = np.full((len(rows), len(divisors)), np.inf)
    _least_products(
        np.ascontiguousarray(rows), np.divide(1, divisors.T, dtype=float, order="C"), least
    )
    return least
