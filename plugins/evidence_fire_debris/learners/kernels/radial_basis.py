"""The SVM's kernel, exp(-sigma |x - y|²), and weighted sums of it.

A value takes about as long to compute as to fetch from main memory, so no large matrix is kept.
Values are worked out in the rows' own type and rounded to float32, and sums are float64, as in
libsvm. Each sum takes its terms in the order given, so it is the same to the last bit whichever
other sums are computed with it.
"""

import math
from typing import NamedTuple

import numpy as np

from evidence_core import FloatArray, IntArray

from ..arrays import Rows
from .compiling import kernel, step
from .simd import (
    LANES,
    Singles,
    aligned,
    doubles,
    like,
    multiply_add,
    narrowed,
    power_of_two,
    put_vector,
    rounded,
    vector_at,
    where_above,
    widened,
)

TILE = 48  # Vectors whose kernel with one block of rows stays in the first-level cache.
LEAST_POWER = -120  # Of two. Anything smaller has no weight, and would leave float32's range.
# Taylor's series of 2**x, highest power first. Within ±0.5 its error is below float32's.
SERIES = tuple(math.log(2) ** power / math.factorial(power) for power in range(7, -1, -1))


class Terms(NamedTuple):
    """The terms of several kernel sums. Sum number s has those from starts[s] to starts[s + 1]."""

    vectors: Rows  # (vectors, ions)
    starts: IntArray
    places: IntArray  # Each term's vector. They ascend within a sum.
    coefficients: FloatArray


def blocks_for(rows: int) -> int:
    return -(-rows // LANES)


@step
def fill_block(rows: Rows, block: Rows) -> None:
    """Copy the first LANES rows into the columns of `block`. If fewer, the last is repeated."""
    for lane in range(LANES):
        row = min(lane, len(rows) - 1)
        for ion in range(rows.shape[1]):
            block[ion, lane] = rows[row, ion]


@step
def radial_basis(block: Rows, vector: Rows, sigma: float) -> Singles:
    """The kernel of one vector with each row of a block."""
    # From differences: in float32, |x|² + |y|² - 2 x·y would lose the distance of near rows.
    squares = other = like(block, 0)  # Two sums take turns, so that neither waits for itself.
    for ion in range(len(vector)):
        difference = vector_at(block, ion) - like(block, vector[ion])
        squares, other = other, multiply_add(difference, difference, squares)
    power, least = (squares + other) * like(block, -sigma / math.log(2)), like(block, LEAST_POWER)
    power = where_above(power, least, power, least)
    whole = rounded(power)
    value = like(block, SERIES[0])
    for term in range(1, len(SERIES)):
        value = multiply_add(value, power - whole, like(block, SERIES[term]))
    return narrowed(value) * power_of_two(whole)


def kernel_sums(rows: Rows, sigma: float, terms: Terms) -> FloatArray:
    """(sums, rows). A kernel value is computed once, and serves every sum that has its vector."""
    count = len(terms.starts) - 1
    sums = aligned((count, blocks_for(len(rows)) * LANES), np.float64)
    sums[:] = 0
    block, tile = aligned((rows.shape[1], LANES), rows.dtype), aligned((TILE, LANES), np.float64)
    add_sums(rows, sigma, terms, (block, tile, np.empty(count, np.int64)), sums)
    return sums[:, : len(rows)]


@kernel
def add_sums(
    rows: Rows,
    sigma: float,
    terms: Terms,
    scratch: tuple[Rows, FloatArray, IntArray],
    sums: FloatArray,
) -> None:
    block, tile, next_terms = scratch
    for number in range(sums.shape[1] // LANES):
        fill_block(rows[number * LANES :], block)
        for which in range(len(sums)):
            next_terms[which] = terms.starts[which]
        for first in range(0, len(terms.vectors), TILE):
            stop = min(first + TILE, len(terms.vectors))
            for place in range(first, stop):
                values = radial_basis(block, terms.vectors[place], sigma)
                put_vector(tile, place - first, widened(values))
            for which in range(len(sums)):
                total, term = vector_at(sums[which], number), next_terms[which]
                while term < terms.starts[which + 1] and terms.places[np.uint64(term)] < stop:
                    values = vector_at(tile, terms.places[np.uint64(term)] - first)
                    coefficient = doubles(terms.coefficients[np.uint64(term)])
                    total = multiply_add(values, coefficient, total)
                    term += 1
                put_vector(sums[which], number, total)
                next_terms[which] = term
