"""The cliff search, on functions whose nearest cliff is known in closed form."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize, nnls

from evidence_core.brittleness.audit.monte_carlo import Share, draw
from evidence_core.brittleness.search.boundary_descent import corner
from evidence_core.brittleness.search.cliffs import nearest_cliffs, search
from evidence_core.brittleness.search.line_search import Effort
from evidence_core.brittleness.search.response import (
    Change,
    Conclusion,
    Probe,
    Reading,
    lengths,
    unit,
)
from evidence_core.brittleness.search.starting_points import StartingPoints
from evidence_core.brittleness.search.sweeps import sweep_factors

EDGES = np.array([-4, -2, -1, 1, 2, 4])


def probe_of(function, dimensions, guide=None):
    def response(scores):
        values = np.asarray(function(scores), dtype=float)
        return Reading(values, guide(scores) if guide else np.nan_to_num(values))

    at_case = response(np.zeros((1, dimensions))).log10_lr[0]
    return Probe(response, dimensions, Conclusion(at_case, EDGES.searchsorted, 1.0))


def cliffs_of(function, dimensions, draws=20_000, seed=0, guide=None):
    probe, rng = probe_of(function, dimensions, guide), np.random.default_rng(seed)
    candidates = StartingPoints(probe, Effort.for_draws(draws))
    search(candidates, draw(candidates, draws, rng).trend, rng)
    cliffs = nearest_cliffs(probe, candidates.effort)
    for change, cliff in cliffs.items():
        again = np.asarray(function(cliff.scores[None]), dtype=float)
        assert probe.conclusion.changes(again)[change].all()
    return cliffs


def two_axes(dimensions):
    """Two perpendicular directions, along no input."""
    return np.linalg.qr(np.random.default_rng(7).standard_normal((dimensions, 2)))[0].T


@pytest.mark.parametrize("draws", [1000, 50_000])
@pytest.mark.parametrize("dimensions", [1, 2, 30])
def test_a_linear_model_has_its_closed_form_distances(dimensions, draws):
    weights = np.linspace(0.6, -0.3, dimensions)
    cliffs = cliffs_of(lambda z: 2.3 + z @ weights, dimensions, draws)
    norm = np.linalg.norm(weights)
    for change, gap in [(Change.FLIP, 2.3), (Change.BAND_CHANGE, 0.3), (Change.FOLD_CHANGE, 1)]:
        assert cliffs[change].distance == pytest.approx(gap / norm, rel=1e-4)
        assert cliffs[change].kind == "slope"
        assert cliffs[change].size == pytest.approx(norm, rel=1e-3)
    assert Change.WITHHOLDING not in cliffs


SHAPES = {
    "step": (lambda a, b, z: np.where(a > 2.5, -1, 3), 2.5),
    "far step": (lambda a, b, z: np.where(a > 7, -1, 3), 7),
    "nearer of two": (lambda a, b, z: np.where((a > 2.5) | (z[:, 0] < -2.8), -1, 3), 2.5),
    "wedge": (lambda a, b, z: np.where((a > 2) & (b > 1.5), -1, 3), 2.5),
    "box": (lambda a, b, z: np.where((z[:, :2] > 1).all(axis=1), -1, 3), 2**0.5),
    "ball": (lambda a, b, z: (lengths(z) ** 2 - 10 * a + 25) / 4 - 1, 3),
    "peak": (lambda a, b, z: 2 - a**2 / 8 - b**2 / 12, 4),
    "thin ridge": (lambda a, b, z: 0.125 - (a - 6) ** 2 / 2, 5.5),
    "beyond a withheld strip": (lambda a, b, z: np.where(abs(a - 2) < 1, np.nan, 2 - a), 3),
}


@pytest.mark.parametrize("dimensions", [2, 30])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_nearest_flip_is_found_whatever_its_shape(shape, dimensions):
    function, distance = SHAPES[shape]
    first, second = two_axes(dimensions)
    cliffs = cliffs_of(lambda z: function(z @ first, z @ second, z), dimensions)
    assert distance - 1e-8 <= cliffs[Change.FLIP].distance <= 1.01 * distance


def test_a_costly_model_is_evaluated_in_proportion_to_its_draws():
    rows, direction = [], two_axes(33)[0]

    def step(scores):
        rows.append(len(scores))
        return np.where(scores @ direction > 2, -1, 3)

    assert cliffs_of(step, 33, draws=1000)[Change.FLIP].distance == pytest.approx(2, rel=0.02)
    assert sum(rows) < 7000


def test_the_guide_leads_across_a_bound_to_a_cliff_that_no_draw_meets():
    centre = 8 * two_axes(30)[0]

    def raw(scores):
        return 4 - lengths(scores - centre) ** 2

    cliffs = cliffs_of(lambda z: raw(z).clip(-2, 2), 30, guide=raw)
    assert cliffs[Change.FLIP].distance == pytest.approx(6, rel=1e-3)


def test_a_step_is_told_from_a_very_steep_slope():
    step = cliffs_of(lambda z: np.where(z[:, 0] > 1, -2, 3) + 0.1 * z[:, 1], 2)[Change.FLIP]
    slope = cliffs_of(lambda z: 3 * np.tanh(1e4 * (1 - z[:, 0])), 2)[Change.FLIP]
    assert (step.kind, slope.kind) == ("jump", "slope")
    assert step.size == pytest.approx(5, rel=1e-4)
    assert slope.size == pytest.approx(3e4, rel=0.01)


def test_withholding_is_a_cliff_of_its_own_kind():
    cliffs = cliffs_of(lambda z: np.where(z[:, 0] > 0.5, np.nan, 3), 2)
    assert list(cliffs) == [Change.WITHHOLDING]
    assert cliffs[Change.WITHHOLDING].distance == pytest.approx(0.5, rel=1e-3)


def test_changes_past_the_largest_stated_lr_do_not_count():
    assert cliffs_of(lambda z: -200 + 5 * z[:, 0], 1) == {}


@settings(max_examples=15)
@given(seed=st.integers(0, 1000), dimensions=st.integers(1, 12))
def test_no_evaluated_point_is_nearer_than_the_reported_cliff(seed, dimensions):
    weights = np.random.default_rng(seed).normal(0, 1.5, (dimensions, 5))
    seen = []

    def rough(scores):
        seen.append((lengths(scores), 1.5 + np.floor(2 * np.sin(scores @ weights) + 0.5).sum(1)))
        return seen[-1][1]

    cliffs = cliffs_of(rough, dimensions, draws=500, seed=seed)
    distances, values = map(np.concatenate, zip(*seen, strict=True))
    assert cliffs[Change.FLIP].distance <= distances[values < 0].min() + 1e-5
    assert cliffs[Change.FOLD_CHANGE].distance <= distances[abs(values - 1.5) >= 1].min() + 1e-5


def test_a_corner_lies_beyond_every_plane():
    assert corner(np.array([[2.0, 0, 0], [0, 1, 0]])) == pytest.approx([2, 1, 0])
    assert corner(np.array([[2.0, 0], [-1, 0]])) == pytest.approx([-1, 0])


@pytest.mark.parametrize("seed", range(10))
def test_a_corner_is_the_point_that_least_squares_finds(seed):
    feet = np.random.default_rng(seed).normal(0.7, 1, (3 + seed, 8))
    system, target = np.vstack([unit(feet).T, lengths(feet)]), np.eye(9)[-1]
    residual = system @ nnls(system, target)[0] - target
    assert corner(feet) == pytest.approx(-residual[:-1] / residual[-1])


def test_a_sharply_curved_slope_is_followed_to_its_end_in_few_calls():
    calls, turn = [], np.linalg.qr(np.random.default_rng(1).standard_normal((36, 36)))[0]

    def narrow(scores):
        calls.append(len(scores))
        turned = (scores @ turn)[:, :6]
        return 2 - turned[:, 0] + (turned[:, 1:] - 0.3) ** 2 @ np.geomspace(0.1, 3, 5)

    def squared_distance(across):
        return (2 + (across - 0.3) ** 2 @ np.geomspace(0.1, 3, 5)) ** 2 + across @ across

    known = minimize(squared_distance, np.zeros(5)).fun ** 0.5
    assert cliffs_of(narrow, 36)[Change.FLIP].distance == pytest.approx(known, rel=2e-3)
    assert len(calls) < 200


def test_a_step_is_not_followed_by_the_gradient_of_the_lr_beside_it():
    def step(scores):
        return np.where(scores.sum(axis=1) > 4, -3, 3) - 0.01 * scores[:, 0]

    assert cliffs_of(step, 4)[Change.FLIP].distance == pytest.approx(2, rel=1e-3)


def test_sweeps_give_slopes_and_each_factors_own_nearest_cliff():
    probe = probe_of(lambda z: 3 - (z[:, 0] - 0.001) ** 2 + z[:, 1:] @ [0.3, 0.4], 3)
    peak, vector = sweep_factors(probe, [np.array([0]), np.array([1, 2])], Effort.for_draws(1000))
    assert peak.cliffs[Change.FLIP].distance == pytest.approx(3**0.5 - 0.001)
    assert peak.at_one_sd.log10_lr == pytest.approx((2, 2), abs=0.003)
    assert vector.at_one_sd.log10_lr == pytest.approx([2.5, 3.5], abs=1e-5)
    assert vector.direction == pytest.approx(unit(np.array([0, 0.3, 0.4])))
    assert vector.cliffs[Change.FLIP].distance == pytest.approx(6, rel=1e-5)


@pytest.mark.parametrize("count", [0, 3, 500, 1000])
def test_a_shares_interval_is_exact_and_its_error_is_never_zero(count):
    from scipy.stats import binomtest

    share = Share(count, 1000)
    assert share.interval == pytest.approx(binomtest(count, 1000).proportion_ci(method="exact"))
    assert 0 < share.error <= 0.5 / 1000**0.5


@pytest.mark.parametrize(("draws", "excess"), [(2000, 1.3), (20_000, 1.15)])
def test_a_forest_like_staircase_comes_near_its_exact_optimum(draws, excess):
    thresholds = np.sort(abs(np.random.default_rng(3).standard_normal((30, 5))), axis=1)
    # The least squared distance that passes each number of thresholds, by dynamic programming.
    least = np.array([0.0] + [np.inf] * 30)
    for costs in np.insert(thresholds**2, 0, 0, axis=1):
        least = np.array([min(least[k::-1][:6] + costs[: k + 1]) for k in range(31)])
    cliff = cliffs_of(lambda z: 2.95 - (z[..., None] > thresholds).sum((1, 2)) / 10, 30, draws)[
        Change.FLIP
    ]
    assert cliff.kind == "jump"
    assert 1 <= cliff.distance / least[30] ** 0.5 <= excess
