import numpy as np
import pytest
from scipy.optimize import nnls

from evidence_fire_debris.spectra.least_squares import fit_rows, least_ratios
from evidence_fire_debris.spectra.unmixing import Components


def parts_of(kind, rng):
    ions, count = rng.integers(2, 60), rng.integers(1, 90)
    parts = rng.exponential(size=(count, ions)) ** 3
    if kind == "alike":
        parts = parts[rng.integers(min(count, 3), size=count)]
        parts *= rng.lognormal(0, 10 ** rng.uniform(-7, -1), parts.shape)
    elif kind == "mixtures":
        parts = rng.dirichlet(np.full(min(count, 4), 0.3), count) @ parts[:4]
    elif kind == "copies and zeros":
        parts = parts[rng.integers(count, size=count)] * (rng.random((count, 1)) < 0.8)
    return parts


@pytest.mark.parametrize("kind", ["apart", "alike", "mixtures", "copies and zeros"])
def test_the_residual_is_scipys(kind):
    rng = np.random.default_rng(len(kind))
    for _ in range(60):
        parts = parts_of(kind, rng)
        count, ions = parts.shape
        own, first = rng.exponential(size=(4, rng.integers(3), ions)), rng.integers(count + 1)
        spectra = rng.dirichlet(np.full(count, 0.2), 4) @ parts + 0.1 * own.sum(axis=1)
        spectra *= rng.lognormal(0, [[0], [0.01], [1], [1]], spectra.shape) * [[1], [1], [1], [0]]
        weights = 1 / (spectra + 0.01 * spectra.max() + 1e-9)
        tilt = rng.normal(size=ions)
        tilt *= rng.uniform(0, 0.97) / np.linalg.norm(tilt)
        residuals, amounts = fit_rows(spectra, parts, weights, tilt, own, first)
        assert amounts.min() >= 0
        for row, spectrum in enumerate(spectra):
            design = np.vstack([spectrum, parts[:first], own[row], parts[first:]]) * weights[row]
            design -= np.outer(design @ tilt, tilt)
            reached = np.linalg.norm(design[0] - amounts[row] @ design[1:])
            assert residuals[row] == pytest.approx(reached, abs=1e-10)
            # Unmixing adds 0.005 an ion to the residual, in quadrature.
            best = nnls(design[1:].T, design[0], maxiter=10_000)[1]
            assert np.hypot(reached, 0.005) == pytest.approx(np.hypot(best, 0.005), rel=1e-4)


def test_a_row_does_not_depend_on_those_before_it():
    rng = np.random.default_rng(0)
    spectra, parts, tilt = rng.random((30, 20)), rng.random((40, 20)), np.zeros(20)
    together = fit_rows(spectra, parts, 1 / spectra, tilt)
    alone = fit_rows(spectra[-1:], parts, 1 / spectra[-1:], tilt)
    assert together[0][-1] == alone[0][0] and (together[1][-1] == alone[1][0]).all()


def test_least_ratios():
    rows, divisors = np.random.default_rng(0).random((2, 9, 13))
    np.testing.assert_allclose(least_ratios(rows, divisors), (rows[:, None] / divisors).min(axis=2))


def test_a_fit_that_uses_no_liquid_scores_exactly_zero():
    rng = np.random.default_rng(0)
    parts = rng.exponential(size=(12, 5)) ** 2
    found = Components((43, 57, 71, 91, 104), parts[:9], parts[9:]).unmix(rng.random((500, 5)))
    unused = found.liquid_share == 0
    assert unused.sum() > 50 and not found.score[unused].any() and found.score[~unused].any()
