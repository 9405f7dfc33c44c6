"""The formulas against worked values, scipy's distributions, quadrature and enumeration."""

import itertools
import math

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from evidence_glass.formulas import seheult
from evidence_glass.formulas.evett_buckleton import Chance, sum_over_ways
from evidence_glass.formulas.grove import grove_activity_log_lr, grove_log_v
from evidence_glass.formulas.homogeneity import best_cut, divide, scott_knott_limit, too_wide
from evidence_glass.formulas.population import (
    KernelPopulation,
    NormalPopulation,
    silverman_bandwidth,
)
from evidence_glass.formulas.transfer import poisson_log_transfer
from evidence_glass.formulas.welch import Welch, welch
from evidence_glass.formulas.zeta import fit_zeta, zeta_log_tail

MU, TAU = 1.5182, 4e-3
NORMAL = NormalPopulation(MU, TAU)


def seheult_log_lr(*arguments):
    return seheult.seheult_log_lr(*arguments)[0]


def grove_log_lr(x, y, m, n, sigma, population):
    return grove_log_v(x, y, m, n, sigma, population.log_density(y))


def lumpy_background(size, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(rng.choice([1.516, 1.519, 1.524], size, p=[0.4, 0.5, 0.1]), 7e-4)


def test_seheult_at_the_population_mean():
    assert np.exp(seheult_log_lr(MU, MU, 1, 1, 4e-5, NORMAL)) == pytest.approx(70.716, abs=5e-4)


def test_seheult_is_the_integral_over_the_true_index():
    x, y, m, n, sigma = 1.5201, 1.5196, 3, 7, 8e-4

    def marginal(*samples):
        theta = np.linspace(1.49, 1.55, 20001)
        parts = [stats.norm.pdf(mean, theta, sigma / count**0.5) for mean, count in samples]
        return integrate.simpson(np.prod(parts, axis=0) * stats.norm.pdf(theta, MU, TAU), x=theta)

    expected = marginal((x, m), (y, n)) / (marginal((x, m)) * marginal((y, n)))
    assert np.exp(seheult_log_lr(x, y, m, n, sigma, NORMAL)) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("population", [NORMAL, KernelPopulation(lumpy_background(500))])
def test_seheult_is_symmetric(population):
    rng = np.random.default_rng(1)
    x, y = rng.normal(MU, TAU, (2, 500))
    m, n = rng.integers(1, 12, (2, 500))
    sigma = 10 ** rng.uniform(-5, -2, 500)
    np.testing.assert_allclose(
        seheult_log_lr(x, y, m, n, sigma, population),
        seheult_log_lr(y, x, n, m, sigma, population),
        atol=1e-8,
    )


@pytest.mark.parametrize(("formula", "mean"), [(seheult_log_lr, 1), (grove_log_lr, 2**0.5)])
def test_mean_over_different_sources(formula, mean):
    # By quadrature on the pair's midpoint and difference: simulation converges far too slowly.
    sigma = 4e-5
    middle, gap = np.meshgrid(MU + TAU * np.linspace(-7, 7, 281), sigma * np.linspace(-12, 12, 97))
    x, y = middle + gap / 2, middle - gap / 2
    log_weight = stats.norm.logpdf([x, y], MU, np.hypot(TAU, sigma)).sum(axis=0)
    total = np.exp(formula(x, y, 1, 1, sigma, NORMAL) + log_weight).sum() * TAU / 20 * sigma / 4
    assert total == pytest.approx(mean, rel=1e-3)


def test_grove_activity_level():
    log_lr = grove_activity_log_lr(np.log([50.0, 50, 50]), np.array([0.6, 0, 1]), 0.3)
    np.testing.assert_allclose(np.exp(log_lr), [70.4, 1, 50 * 7 / 3])


def test_kernel_estimate_equals_the_direct_sum():
    rng = np.random.default_rng(2)
    background = lumpy_background(800)
    population = KernelPopulation(background)
    index, variance = rng.uniform(1.50, 1.54, 400), 10 ** rng.uniform(-11, -5, 400)
    width = np.sqrt(population.bandwidth**2 + variance)
    entries = stats.norm.pdf(index, background[:, None], width).sum(axis=0)
    direct = (entries + stats.norm.pdf(0, 0, width)) / 801
    np.testing.assert_allclose(population.log_density(index, variance), np.log(direct), atol=5e-3)


def test_kernel_estimate_never_vanishes():
    population = KernelPopulation(lumpy_background(999))
    one_in_a_thousand = stats.norm.pdf(0, 0, population.bandwidth) / 1000
    density = np.exp(population.log_density(np.array([1.3, 1.49, 2.2])))
    np.testing.assert_allclose(density, one_in_a_thousand)


@pytest.mark.parametrize("background", [[1.52] * 30, [1.52] * 29 + [1.53]])
def test_kernel_estimate_of_tied_values_is_finite(background):
    assert np.isfinite(
        KernelPopulation(np.array(background)).log_density(np.array([1.52, 1.6]))
    ).all()


def test_welch_worked_case():
    control = 1.519 + 1e-5 * np.array([50, 52, 53, 56, 57, 59, 60, 60, 62, 64])
    recovered = 1.519 + 1e-5 * np.array([40, 46, 47, 48, 50, 52, 52, 53, 56, 57, 57])
    test = welch(
        control.mean() - recovered.mean(), control.std(ddof=1), recovered.std(ddof=1), 10, 11
    )
    found = [test.t, test.df, np.exp(test.log_density())]
    np.testing.assert_allclose(found, [3.07785, 18.9688, 323.029], rtol=3e-6)
    p_value = stats.ttest_ind(control, recovered, equal_var=False).pvalue
    assert test.critical_t(p_value) == pytest.approx(test.t)


def test_lone_fragment_is_tested_with_the_spread_of_the_control():
    control = np.array([1.51950, 1.51952, 1.51957, 1.51953])
    test = welch(control.mean() - 1.5196, control.std(ddof=1), 0.0, 4, 1)
    assert test.critical_t(stats.ttest_ind(control, [1.5196]).pvalue) == pytest.approx(-test.t)


def test_poisson_transfer():
    fragments, expected = np.array([0, 2, 400, 0]), np.array([3, 3, 3, 0.0])
    np.testing.assert_allclose(
        poisson_log_transfer(fragments, expected), stats.poisson.logpmf(fragments, expected)
    )


@pytest.mark.parametrize(
    ("matches", "lr"),
    [
        ([[]], 0.2),
        ([[0, 0]], 0.2),
        ([[0], [0], [0]], 0.008),
        ([[1]], 1843.144),
        ([[1, 0]], 943.521),
        ([[1], [0]], 368.629),
        ([[1, 0], [0, 1]], 1738866.03),
    ],
)
def test_table_of_windows_and_groups(matches, lr):
    links = np.where([matches], np.log(0.6 / (0.029 * 0.03)), -np.inf)
    _, windows, groups = links.shape
    log_p = np.log([[0.636, 0.238, 0.087][: groups + 1]])
    log_lr = sum_over_ways(
        np.log([[0.2] * windows]), links, Chance(log_p, np.array([groups]), windows)
    )
    assert np.exp(log_lr[0]) == pytest.approx(lr, abs=5e-3 if lr > 1 else 1e-12)


@pytest.mark.parametrize(("windows", "groups"), [(3, 4), (4, 2), (1, 5)])
def test_general_sum_equals_enumeration(windows, groups):
    rng = np.random.default_rng(3)
    t0, links, p = rng.random(windows), rng.random((windows, groups)), rng.random(groups + 1)
    expected = 0
    for left in itertools.product([None, *range(groups)], repeat=windows):
        taken = [group for group in left if group is not None]
        if len(set(taken)) == len(taken):
            rest = groups - len(taken)
            way = math.prod(t0[w] if g is None else links[w, g] for w, g in enumerate(left))
            expected += way * p[rest] * math.factorial(rest) / (p[groups] * math.factorial(groups))
    found = sum_over_ways(
        np.log([t0]), np.log([links]), Chance(np.log([p]), np.array([groups]), windows)
    )
    assert np.exp(found[0]) == pytest.approx(expected)


@pytest.mark.parametrize("counts", [[300, 20, 6, 1], [3, 4, 5, 9], [10**6, 1, 0, 0], [0, 7, 0, 0]])
def test_zeta_fit_maximises_the_likelihood(counts):
    j, counts = np.arange(1, 5), np.array(counts)

    def loss(shape):
        return -counts @ stats.zipf.logpmf(j, shape)

    shape, error, *_ = fit_zeta(j, counts)
    best = optimize.minimize_scalar(loss, bounds=(1.01, 40), options={"xatol": 1e-8}).x
    curvature = (loss(shape - 0.01) - 2 * loss(shape) + loss(shape + 0.01)) / 1e-4
    assert (shape, error) == pytest.approx((best, curvature**-0.5), rel=1e-3)


def test_zeta_tail():
    assert zeta_log_tail(3, 2.4) == pytest.approx(stats.zipf.logsf(2, 2.4))


@pytest.mark.parametrize("k", [2, 5, 20])
def test_scott_knott_test_has_about_its_stated_size(k):
    samples = np.sort(np.random.default_rng(4).normal(size=(3000, k)))
    assert (
        0.035
        < np.mean(best_cut(samples - samples.mean(axis=1)[:, None])[1] > scott_knott_limit(k, 0.05))
        < 0.08
    )


def test_division_recovers_separate_glasses_in_any_order():
    rng = np.random.default_rng(5)
    for _ in range(50):
        truth = rng.permutation(np.repeat([1, 2, 3, 4], rng.integers(1, 8, 4)))
        indices = rng.normal(1.518 + 6e-4 * truth, 4e-5)
        np.testing.assert_array_equal(divide(indices, 8e-5, 0.05, 0.01), truth)


def test_division_cuts_a_wide_set_that_no_single_cut_explains():
    indices = np.array([-3.6, 0, 0, 0, 0, 0, 0, 0, 0, 3.6])
    assert divide(indices, 1, 0.001, 1e-9).max() == 1
    assert divide(indices, 1, 0.001, 0.01).max() > 1


@pytest.mark.parametrize("steps", [[0, 10, 20, 30, 40], [0, 1, 20, 39, 40], [0, 0, 15, 30, 30]])
def test_of_two_equally_good_cuts_the_lower_is_taken_at_any_index(steps):
    indices = (np.arange(151_500, 152_200)[:, None] + steps) / 1e5
    assert (divide(indices, 8e-5, 0.05, 0.01) == [1, 1, 2, 2, 2]).all()


def test_welchs_density_is_students_at_any_degrees_of_freedom():
    df = np.geomspace(1, 1e4, 200)
    found = Welch(np.array(1.3), df, np.array(1.0)).log_density()
    np.testing.assert_allclose(found, stats.t.logpdf(1.3, df), rtol=0, atol=1e-10)


@pytest.mark.parametrize("significance", [1e-12, 0.005, 0.05, 0.5])
@pytest.mark.parametrize("n", [2, 3, 4, 50])
def test_a_spread_is_too_wide_from_the_chi_square_limit(n, significance):
    limit = np.sqrt(stats.chi2.isf(significance, n - 1) / (n - 1))
    assert too_wide(1.001 * limit, n, 1, significance)
    assert not too_wide(0.999 * limit, n, 1, significance)


@pytest.mark.parametrize("size", [10, 11, 12, 13, 500])
def test_silvermans_bandwidth_takes_the_usual_quartiles(size):
    indices = 1.518 + 1e-3 * np.random.default_rng(size).standard_t(2, size)
    spread = min(indices.std(ddof=1), stats.iqr(indices) / 1.34)
    assert silverman_bandwidth(indices) == pytest.approx(0.9 * spread * size**-0.2)
