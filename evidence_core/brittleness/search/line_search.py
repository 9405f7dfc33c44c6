"""Finding where a ray crosses a cliff, by asking only whether the conclusion has changed."""

import attrs
import numpy as np

from evidence_core.arrays import BoolArray, FloatArray, IntArray
from evidence_core.brittleness.search.response import Test, lengths, unit

FULL_EFFORT_DRAWS = 100_000


@attrs.frozen
class Effort:
    """How much a search may spend. A model with many draws is cheap: its calls cost more than its
    rows, so each call tries more points."""

    rows: int
    rows_per_call: int
    starts: int
    normal_bits: int

    @classmethod
    def for_draws(cls, draws: int) -> "Effort":
        draws = min(draws, FULL_EFFORT_DRAWS)
        if draws < 10_000:
            return cls(3 * draws, draws // 100, starts=2, normal_bits=7)
        return cls(3 * draws, min(draws // 40, 1000), starts=4, normal_bits=11)


@attrs.frozen(eq=False)
class Crossings:
    """For each bundle of rays, the one that crosses first, and a bracket around the crossing."""

    directions: FloatArray
    before: FloatArray
    beyond: FloatArray

    @property
    def points(self) -> FloatArray:
        """The points just beyond the crossings, for rays that start at the case."""
        return self.directions * self.beyond[:, None]


def passes(test: Test, owners: IntArray, points: FloatArray) -> BoolArray:
    """Test several points of each owner, of shape (owners, points, dimensions)."""
    rows = points.reshape(-1, points.shape[-1])
    return test(np.repeat(owners, points.shape[1]), rows).reshape(points.shape[:2])


def first_crossings(
    test: Test,
    directions: FloatArray,
    bracket: tuple[FloatArray, FloatArray],
    *,
    bits: int,
    rows_per_call: int,
    origins: FloatArray | None = None,
    entrants: BoolArray | None = None,
) -> Crossings:
    """Narrow each bracket by a factor of 2**bits, toward the first point that passes the test.

    `directions` has shape (bundles, rays, dimensions). The rays of a bundle (or its `entrants`)
    race: one that has not crossed where another has is dropped. Where none crosses, the bracket
    closes on its far end.
    """
    before, beyond = bracket
    bundles = np.arange(len(directions))
    alive = np.ones(directions.shape[:2], dtype=bool) if entrants is None else entrants
    while bits > 0:
        gained = min(bits, max(1, (rows_per_call // int(alive.sum())).bit_length() - 1))
        bits, sections = bits - gained, 2**gained
        stops = before[:, None] + (beyond - before)[:, None] * (np.arange(sections + 1) / sections)
        stops[:, -1] = beyond
        bundle, ray = np.nonzero(alive)
        points = stops[bundle, 1:-1, None] * directions[bundle, ray, None]
        if origins is not None:
            points += origins[bundle, None]
        crossed = np.zeros((*alive.shape, sections), dtype=bool)
        crossed[bundle, ray, :-1] = passes(test, bundle, points)
        crossed[..., -1] = alive
        first = crossed.any(axis=1).argmax(axis=1)
        alive = crossed[bundles, :, first]
        before, beyond = stops[bundles, first], stops[bundles, first + 1]
    return Crossings(directions[bundles, alive.argmax(axis=1)], before, beyond)


def pull_in(test: Test, points: FloatArray, *, bits: int, rows_per_call: int) -> Crossings:
    """Move points that lie beyond a cliff straight toward the case, as far as the cliff."""
    return first_crossings(
        test,
        unit(points)[:, None],
        (np.zeros(len(points)), lengths(points)),
        bits=bits,
        rows_per_call=rows_per_call,
    )
