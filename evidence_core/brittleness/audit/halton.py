"""Points that fill a cube more evenly than random ones do.

This is Halton's sequence with its digits permuted at random: Owen (2017), A randomized Halton
algorithm in R, arXiv:1706.02808. scipy has it too, but importing scipy.stats would take longer than
most audits do.
"""

import math

import attrs
import numpy as np

from evidence_core.arrays import FloatArray


@attrs.frozen(eq=False)
class Halton:
    """For each dimension: its prime base, what each digit in each place adds, and a remainder."""

    dimensions: list[tuple[int, list[FloatArray], float]]

    @classmethod
    def scrambled(cls, dimensions: int, size: int, rng: np.random.Generator) -> "Halton":
        """A sequence of `size` points, each of which is uniform inside the unit cube."""
        parts = []
        for base in primes(dimensions):
            places: list[FloatArray] = []
            while base ** len(places) < size:
                digits = rng.choice(base, min(base, size), replace=False)
                places.append(digits / base ** (len(places) + 1))
            # Clear of both ends, since a point of exactly 0 or 1 has no normal score.
            parts.append((base, places, rng.uniform(1e-6, 1 - 1e-6) / base ** len(places)))
        return cls(parts)

    def points(self, start: int, stop: int) -> FloatArray:
        """The points with the numbers in this range, shape (points, dimensions)."""
        points = np.empty((stop - start, len(self.dimensions)), order="F")
        for column, (base, places, remainder) in zip(points.T, self.dimensions, strict=True):
            # The low digits repeat in a short cycle, and the others stay the same through one.
            cycle, higher_places = np.array([remainder]), list(places)
            while 8 * base * len(cycle) <= len(column):
                cycle = (cycle + higher_places.pop(0)[:, None]).ravel()
            first, skipped = divmod(start, len(cycle))
            higher = np.arange(first, (stop - 1) // len(cycle) + 1)
            cycles = np.tile(cycle, (len(higher), 1))
            for place in higher_places:
                higher, digits = np.divmod(higher, base)
                cycles += place[digits, None]
            column[:] = cycles.ravel()[skipped : skipped + len(column)]
        return points


def primes(count: int) -> list[int]:
    """The first primes, by a sieve that is long enough for any count."""
    prime = np.ones(16 + int(2 * count * math.log(count)), dtype=bool)
    for factor in range(2, math.isqrt(len(prime)) + 1):
        prime[factor**2 :: factor] = False
    return list(map(int, np.flatnonzero(prime)[2 : 2 + count]))
