import numpy as np
import pytest
from scipy.special import ndtr

from evidence_core.brittleness.audit.halton import Halton, primes
from evidence_core.brittleness.audit.sobol import sobol_indices

EACH = {name: np.array([column]) for column, name in enumerate("abc")}
# Known values for Ishigami's function with a = 7 and b = 0.1.
FIRST, TOTAL = [0.3139, 0.4424, 0.0], [0.5576, 0.4424, 0.2437]


def ishigami(scores):
    a, b, c = (np.pi * (2 * ndtr(scores) - 1)).T
    return np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)


def indices_of(function, groups=EACH, size=2**14, seed=0):
    return sobol_indices(function, groups, size, np.random.default_rng(seed))


@pytest.mark.parametrize("offset", [0, 1e6])
def test_ishigami_has_its_known_indices(offset):
    indices = indices_of(lambda z: ishigami(z) + offset).values()
    assert [index.first for index in indices] == pytest.approx(FIRST, abs=0.005)
    assert [index.total for index in indices] == pytest.approx(TOTAL, abs=0.005)


def test_intervals_cover_the_known_values_and_shrink_with_the_sample():
    covered = [
        low <= known <= high
        for seed in range(30)
        for index, *both in zip(
            indices_of(ishigami, size=256, seed=seed).values(), FIRST, TOTAL, strict=True
        )
        for (low, high), known in zip([index.first_ci, index.total_ci], both, strict=True)
    ]
    assert np.mean(covered) >= 0.95
    wide, narrow = (np.ptp(indices_of(ishigami, size=n)["a"].total_ci) for n in (2**10, 2**14))
    assert wide / narrow == pytest.approx(4, rel=0.2)


def test_a_group_holds_its_members_interactions():
    indices = indices_of(ishigami, {"a and c": np.array([0, 2]), "b": np.array([1])})
    assert indices["a and c"].first == pytest.approx(0.5576, abs=0.005)


def test_a_constant_has_no_indices():
    assert indices_of(lambda z: np.full(len(z), 2.5)) is None


def test_nan_is_never_a_quiet_zero():
    with pytest.raises(ValueError, match="finite"):
        indices_of(lambda z: np.where(z[:, 0] > 2, np.nan, z[:, 1]))


def test_haltons_points_put_one_in_each_cell_of_their_bases():
    points = Halton.scrambled(3, 360, np.random.default_rng(0)).points(0, 360)
    assert len(np.unique((points * [8, 9, 5]).astype(int), axis=0)) == 360
    assert [primes(count)[-1] for count in (1, 2, 6, 2000)] == [2, 3, 13, 17389]


@pytest.mark.parametrize(("start", "stop"), [(0, 1), (7, 300), (1024, 2048), (4000, 5000)])
def test_any_range_of_haltons_points_has_the_digits_of_its_numbers(start, stop):
    sequence, numbers = Halton.scrambled(7, 5000, np.random.default_rng(1)), np.arange(start, stop)
    expected = [
        remainder + sum(place[numbers // base**power % base] for power, place in enumerate(places))
        for base, places, remainder in sequence.dimensions
    ]
    np.testing.assert_allclose(sequence.points(start, stop).T, expected, rtol=1e-14)


def test_more_dimensions_than_points_are_as_unrelated_as_random_ones():
    points = Halton.scrambled(600, 64, np.random.default_rng(0)).points(0, 64)
    assert 0 < points.min() < points.max() < 1
    assert np.corrcoef(points.T)[np.triu_indices(600, 1)].std() < 1.05 / 63**0.5
