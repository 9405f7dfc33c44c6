"""The raw values, against the formulas written out with scipy's densities."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from evidence_core.errors import InputError
from evidence_glass.elemental.items import Items
from evidence_glass.elemental.scores.covariance import Levels, between_covariance, within_covariance
from evidence_glass.elemental.scores.heavy_tailed import _log_kernel_sum, fit_errors
from evidence_glass.elemental.scores.methods import METHODS, fit_scorer


def items_of(counts, p=3, seed=0, between=5.0, degrees=None):
    rng = np.random.default_rng(seed)
    item = np.repeat(np.arange(len(counts)), counts)
    errors = rng.standard_normal((len(item), p))
    if degrees:
        errors /= np.sqrt(rng.chisquare(degrees, len(counts)) / degrees)[item, None]
    sources = between * rng.standard_normal((len(counts), p))
    values = sources[item] @ np.tri(p) + errors @ np.tri(p).T + 100
    return Items.from_rows(values, item, tuple("abcdefgh"[:p]))


def balanced_moments(background):
    cube = background.values.reshape(len(background), -1, len(background.variables))
    within = np.mean([np.atleast_2d(np.cov(each.T)) for each in cube], axis=0)
    means = cube.mean(axis=1)
    return means, within, np.cov(means.T) - within / cube.shape[1]


@pytest.mark.parametrize("p", [1, 3])
@pytest.mark.parametrize("method", ["normal", "kernel"])
def test_the_lr_is_the_two_level_formula(method, p):
    background = items_of([4] * 30, p)
    means, within, between = balanced_moments(background)
    centres, h = (means, 0.4) if method == "kernel" else ([means.mean(axis=0)], 1)
    x, y, m, n = means[:4] + 0.3, means[[0, 1, 7, 9]], 2, 5

    def population(z, q):
        spread = h**2 * between + within / q
        logs = [stats.multivariate_normal.logpdf(z, centre, spread) for centre in centres]
        return special.logsumexp(logs, axis=0) - np.log(len(centres))

    expected = stats.multivariate_normal.logpdf(x - y, np.zeros(p), within / m + within / n)
    expected += population((m * x + n * y) / (m + n), m + n) - population(x, m) - population(y, n)
    scorer = fit_scorer(Levels.of(background), method, h if method == "kernel" else None)
    assert scorer.combined(**scorer.densities(x, y, m, n)) == pytest.approx(
        expected / np.log(10), abs=1e-9
    )
    in_own_units = population(x, m) / np.log(10)
    assert scorer.densities(x, y, m, n)["log10_control"] == pytest.approx(in_own_units)


@pytest.mark.parametrize("p", [1, 3, 4])
def test_the_heavy_tailed_score_is_its_formula(p):
    background = items_of([4] * 30, p, degrees=5)
    means, within, between = balanced_moments(background)
    degrees, scale = fit_errors(background, within)
    x, y, m, n = means[:4] + 0.3, means[[0, 1, 7, 9]], 2, 5

    def population(z, q):
        shape = 0.09 * between + scale / q
        return np.mean([stats.multivariate_t.pdf(z, centre, shape, 2) for centre in means], axis=0)

    difference = stats.multivariate_t.pdf(x - y, np.zeros(p), scale / m + scale / n, degrees)
    expected = np.log10(difference / np.sqrt(population(x, m) * population(y, n)))
    scorer = fit_scorer(Levels.of(background), "heavy-tailed", 0.3)
    assert scorer.combined(**scorer.densities(x, y, m, n)) == pytest.approx(expected, abs=1e-9)


def test_the_errors_are_fitted_by_likelihood():
    background = items_of([2] * 4000, p=1, degrees=4)
    degrees, scale = fit_errors(background, within_covariance(background))
    errors = np.diff(background.values.reshape(-1, 2)).ravel() / np.sqrt(2)
    best = optimize.minimize_scalar(
        lambda sd: -stats.t.logpdf(errors, 4, scale=sd).sum(), bounds=(0.1, 5)
    )
    assert degrees == 4
    assert np.sqrt(scale.item()) == pytest.approx(best.x, rel=0.005)


def test_replicates_tied_at_a_detection_limit_do_not_collapse_the_errors():
    values = items_of([3] * 60).values
    values[9:, 0] = 90
    background = Items.from_rows(values, np.arange(180) // 3, ("a", "b", "c"))
    scores = fit_scorer(Levels.of(background), "heavy-tailed").all_pairs(values, values + 0.1, 1, 1)
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("between", [0.0, 5.0, 300.0])
def test_all_pairs_equal_the_pairs_one_by_one_in_either_order(method, between):
    """With no variation between items C is indefinite; with much, the kernels underflow."""
    background = items_of([1, 2, 5] * 12, between=between)
    scorer = fit_scorer(Levels.of(background), method, None if method == "normal" else 0.02)
    x, y = background.means[:9] + 0.5, background.means[4:11]
    matrix = scorer.all_pairs(x, y, 2, 3)
    rows = np.repeat(x, len(y), axis=0), np.tile(y, (len(x), 1))
    assert np.isfinite(matrix).all()
    assert matrix.ravel() == pytest.approx(
        scorer.combined(**scorer.densities(*rows, 2, 3)), rel=1e-9, abs=1e-7
    )
    assert matrix == pytest.approx(scorer.all_pairs(y, x, 3, 2).T, rel=1e-9, abs=1e-7)


@pytest.mark.parametrize("method", METHODS)
def test_the_units_of_the_variables_change_nothing(method):
    background = items_of([2, 3] * 15)
    moved = Items.from_rows(
        background.values * [1e-6, 1, 1e5] + [0, 7, 0], background.item_of_fragment, ("a", "b", "c")
    )
    one, other = (
        fit_scorer(Levels.of(each), method).all_pairs(each.values[:6], each.means[:6], 1, 2)
        for each in (background, moved)
    )
    assert one == pytest.approx(other, abs=1e-7)


def test_both_covariances_are_unbiased_in_an_unbalanced_background():
    background = items_of([1, 1, 2, 9] * 5000, p=2, between=0.5)
    within = within_covariance(background)
    assert within == pytest.approx(np.array([[1, 1], [1, 2]]), abs=0.04)
    expected = 0.25 * np.array([[2, 1], [1, 1]])
    assert between_covariance(background, within) == pytest.approx(expected, abs=0.04)


def test_items_that_differ_less_than_their_replicates_give_an_lr_of_one():
    background = Items.from_rows([[-1.0], [1.0]] * 20, np.arange(40) // 2, ("a",))
    x, y = np.array([[0.0], [3.0]]), np.array([[0.0], [-1.0]])
    scorer = fit_scorer(Levels.of(background), "normal")
    assert scorer.combined(**scorer.densities(x, y, 1, 2)) == pytest.approx([0, 0], abs=1e-12)


@pytest.mark.parametrize(
    ("third", "message"),
    [
        (lambda values: np.full(len(values), 0.1), "vary between replicates in c"),
        (lambda values: 2 * values[:, 0], "a, c are linearly dependent"),
    ],
)
def test_a_variable_that_adds_nothing_is_refused(third, message):
    background = items_of([3] * 20)
    background.values[:, 2] = third(background.values)
    with pytest.raises(InputError, match=message):
        fit_scorer(Levels.of(background), "normal")


@pytest.mark.parametrize("distance", [1.0, 1e15])
def test_heavy_tailed_kernels_do_not_underflow_far_from_every_item(distance):
    squares, shares, p = np.array([[1.0, 2.0, 5.0]]) * distance, np.array([0.5, 0.3, 0.2]), 45
    density = stats.multivariate_t(np.zeros(p), df=2)
    logs = [density.logpdf(np.sqrt(square) * np.eye(p)[0]) for square in squares[0]]
    assert _log_kernel_sum(squares, shares, p) == pytest.approx(special.logsumexp(logs, b=shares))
