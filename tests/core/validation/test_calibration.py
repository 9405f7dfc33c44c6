import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from evidence_core import validation as v
from evidence_core.errors import InputError

methods = pytest.mark.parametrize("method", ["hull", "logistic"])


def simulated(size=400, share=0.3, shift=2.0, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.random(size) < share
    return rng.normal(shift * labels), labels


def test_logistic_equals_scikit_learn():
    scores, labels = simulated()
    # scikit-learn 1.10 names the penalty's strength alpha, in place of C.
    no_penalty = {"alpha": 1e-12} if "alpha" in LogisticRegression().get_params() else {"C": 1e12}
    peer = LogisticRegression(**no_penalty, class_weight="balanced", tol=1e-12)
    peer.fit(scores[:, None], labels)
    line = v.fit_calibrator(scores, labels, "logistic").curve
    expected = np.array([peer.coef_[0, 0], peer.intercept_[0]]) / np.log(10)
    assert [line.slope, line.intercept] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(("outlier", "label"), [(-1e7, 0), (-1e20, 0), (1e7, 1), (-300, 1)])
def test_logistic_finds_the_least_cllr_despite_an_outlier(outlier, label):
    scores, labels = simulated()
    scores, labels = np.append(scores, [outlier, -2000]), np.append(labels, [label, 0])
    ours = v.cllr(v.fit_calibrator(scores, labels, "logistic").unbounded(scores), labels)
    search = minimize(lambda x: v.cllr(x[0] + x[1] * scores, labels), [0, 1], method="Nelder-Mead")
    assert ours <= search.fun + 1e-9


@pytest.mark.parametrize("seed", range(20))
def test_no_nearby_line_beats_the_logistic_fit_among_far_outliers(seed):
    rng = np.random.default_rng(seed)
    scores, labels = simulated(60, seed=seed)
    scores[:2] = rng.choice([-1, 1], 2) * 10 ** rng.uniform(1, 30, 2)
    line = v.fit_logistic(scores, labels)
    if line.slope:
        costs = [
            v.cllr(line.intercept + shift + factor * line.slope * scores, labels)
            for shift in (0, -0.01, 0.01)
            for factor in (1, 0.1, 0.99, 1.01, 10)
        ]
        assert costs[0] <= min(costs) + 1e-12
    else:
        assert scores[labels].mean() <= scores[~labels].mean()


def test_logistic_refuses_scores_that_it_cannot_fit():
    scores, labels = simulated()
    with pytest.raises(InputError, match="span less"):
        v.fit_calibrator(1e-315 * scores, labels, "logistic")
    with pytest.raises(InputError, match="does not converge"):
        v.fit_calibrator(np.append(scores, -1e250), np.append(labels, 0), "logistic")


@methods
def test_calibration_ignores_class_balance_and_units(method):
    scores, labels = simulated()
    expected = v.fit_calibrator(scores, labels, method).unbounded(scores)
    copies = np.where(labels, 1, 9)
    unbalanced = v.fit_calibrator(scores.repeat(copies), labels.repeat(copies), method)
    np.testing.assert_allclose(unbalanced.unbounded(scores), expected, atol=1e-7)
    moved = 1.518 + 1e-5 * scores
    in_units = v.fit_calibrator(moved, labels, method)
    np.testing.assert_allclose(in_units.unbounded(moved), expected, atol=1e-7)


@methods
@pytest.mark.parametrize("shift", [0.5, 2, 50])
def test_every_lr_is_bounded_and_rises_with_the_score(method, shift):
    scores, labels = simulated(shift=shift)
    calibrator = v.fit_calibrator(scores, labels, method)
    assert calibrator.bounds == v.elub(calibrator.unbounded(scores), labels)
    lrs = calibrator.apply([-np.inf, -1e308, *np.linspace(-9, 60, 500), 1e308, np.inf])
    assert (lrs[0], lrs[-1]) == calibrator.bounds
    assert -np.log10(labels.sum() + 1) < lrs[0] < 0 < lrs[-1] < np.log10((~labels).sum() + 1)
    assert (np.diff(lrs) >= 0).all()
    assert np.isnan(calibrator.apply([[np.nan]])).all()


@methods
@pytest.mark.parametrize("scores", [[4, 3, 2, 1], [3, 3, 3, 3]])
def test_reversed_or_constant_scores_give_an_lr_of_one(method, scores):
    calibrator = v.fit_calibrator(scores, [0, 0, 1, 1], method)
    assert calibrator.unbounded([-np.inf, 3, np.inf]).tolist() == [0, 0, 0]


@methods
def test_a_stored_calibrator_gives_the_same_lrs(method):
    scores, labels = simulated()
    calibrator = v.fit_calibrator(scores, labels, method)
    restored = v.Calibrator.from_json(json.loads(json.dumps(calibrator.to_json(), allow_nan=False)))
    np.testing.assert_array_equal(restored.apply(scores), calibrator.apply(scores))


def test_applying_a_stored_calibrator_needs_numpy_alone():
    stored = [v.fit_calibrator(*simulated(), method).to_json() for method in ("hull", "logistic")]
    program = f"""
import sys
from evidence_core.validation import Calibrator
assert all(Calibrator.from_json(each).apply(3.0) > 0 for each in {stored})
assert not {{"scipy", "sklearn", "pandas", "matplotlib", "numba"}} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


HULL = {"score": [2, 1], "positives": [3, 1], "negatives": [1, 3]}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "later release.*format_version"),
        ({"method": "spline"}, "unknown method"),
        ({"bounds": [0.5, 1]}, "enclose"),
        ({"bounds": [-1, float("inf")]}, "bounds"),
        ({"bounds": [-1, "1"]}, "bounds"),
        ({"bounds": None}, "damaged"),
        ({"curve": {}}, "missing.*score"),
        ({"curve": HULL | {"score": [1, 2]}}, "scores do not fall"),
        ({"curve": HULL | {"positives": [1, 9]}}, "slopes do not fall"),
        ({"curve": HULL | {"positives": [3]}}, "length"),
        ({"curve": HULL | {"positives": [3, -1]}}, "positives"),
        ({"curve": HULL | {"negatives": [0, 0]}}, "one class"),
        ({"method": "logistic", "curve": {"slope": -1, "intercept": 0}}, "negative"),
    ],
)
def test_a_damaged_calibrator_is_refused(change, cause):
    stored = {"format_version": 1, "method": "hull", "curve": HULL, "bounds": [-1, 1]}
    assert 10 ** v.Calibrator.from_json(stored).apply(2) == pytest.approx(3)
    with pytest.raises(InputError, match=cause):
        v.Calibrator.from_json(stored | change)


@methods
@pytest.mark.parametrize("share", [0.1, 0.9])
@pytest.mark.parametrize("seed", range(3))
def test_no_signal_gives_no_evidence(method, share, seed):
    scores, labels = simulated(10_000, share, shift=0, seed=seed)
    lrs = v.cross_validated_lrs(scores, labels, method=method)
    assert v.cllr(lrs, labels) == pytest.approx(1, abs=0.01)
    assert (np.abs(lrs) <= 0.15).mean() >= 0.95


@pytest.mark.parametrize("paired", [False, True])
def test_no_source_is_on_both_sides_and_each_row_is_tested_once(paired):
    pairs = np.indices((12, 12)).reshape(2, -1).T
    sources = pairs if paired else pairs[:, 0]
    tested = np.zeros(144, int)
    for train, test in v.splits(pairs[:, 0] == pairs[:, 1], sources):
        assert not set(sources[train].flat) & set(sources[test].flat)
        tested += test
    assert (tested == 1).all()


def test_splitting_by_source_stops_replicates_from_leaking():
    sources = np.arange(20).repeat(50)
    scores, labels = np.random.default_rng(1).normal(size=20)[sources], sources % 2
    assert v.cllr(v.cross_validated_lrs(scores, labels), labels) < 1
    assert v.cllr(v.cross_validated_lrs(scores, labels, sources), labels) > 1


def test_cross_validated_decisions_keep_near_the_chosen_rate():
    scores, labels = simulated(4000)
    decided = v.cross_validated_decisions(scores, labels, max_fpr=0.1)
    assert decided[~labels].mean() == pytest.approx(0.1, abs=0.005)
    assert decided[labels].mean() == pytest.approx(0.764, abs=0.03)  # Phi(2 - 1.2816)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sources": ["a", "a", "b", "c"]}, "too few sources"),
        ({"sources": ["a", " ", "b", "c"]}, "row 2: the source is blank"),
        ({"sources": ["a", "b", None, "c"]}, "row 3: the source is blank"),
        ({"sources": [1, 2, 3, np.nan]}, "row 4: the source is blank"),
        ({"sources": [1, 2]}, "each of 4 rows"),
        ({"folds": 1}, "folds"),
        ({"seed": -1}, "seed"),
        ({"method": "pav"}, "unknown calibration method"),
        ({"max_fpr": 5}, "false positive rate"),
        ({"resamples": 10**9}, "resamples"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        v.validate_scores([1, 2, 3, 4], [0, 0, 1, 1], **options)


@pytest.mark.parametrize(("shift", "unit"), [(0, 1), (1.518, 1e-5), (0, 1e-30), (1e9, 1e6)])
def test_one_float_step_below_a_vertex_or_threshold_changes_nothing(shift, unit):
    scores, labels = simulated()
    scores = shift + unit * scores.round(1)
    calibrator, threshold = v.fit_calibrator(scores, labels), v.neyman_pearson(scores, labels)
    lower = np.nextafter(scores, -np.inf)
    assert calibrator.unbounded(lower).tolist() == calibrator.unbounded(scores).tolist()
    assert threshold.decide(lower).tolist() == threshold.decide(scores).tolist()
    vertices = calibrator.curve.score[:-1]
    assert (calibrator.unbounded(vertices - 1e-3 * unit) < calibrator.unbounded(vertices)).all()


def test_ten_burns_injected_thirty_times_are_ten_tests():
    burn = np.arange(20).repeat(30)
    labels = burn % 2
    scores = np.random.default_rng(0).normal(20 * labels - 10)
    assert v.elub(scores, labels) == pytest.approx(np.log10([1 / 300, 300]))
    for bounds in (
        v.elub(scores, labels, burn),
        v.fit_calibrator(scores, labels, sources=burn).bounds,
        v.validate_lrs(scores, labels, burn, resamples=100).elub,
        v.validate_scores(scores, labels, burn, resamples=100).elub,
    ):
        assert bounds == pytest.approx((-1, 1))
    assert 10 ** v.cross_validated_lrs(scores, labels, burn).max() == pytest.approx(8)


def test_a_pair_of_sources_is_one_test_in_either_order():
    pairs = np.indices((10, 10)).reshape(2, -1).T.repeat(3, axis=0)
    same = pairs[:, 0] == pairs[:, 1]
    # n1 = 10 and n0 = 45: miss + t false = 1 at t = (10/11) 46, and = t at (1/11) (46/45).
    expected = np.log10([46 / 45 / 11, 10 / 11 * 46])
    assert v.elub(np.where(same, 9, -9), same, pairs) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_measuring_some_samples_again_leaves_the_bounds(seed):
    scores, labels = simulated(60, seed=seed)
    rows = np.arange(60).repeat(np.random.default_rng(seed).integers(1, 30, 60))
    assert v.elub(scores[rows] - 1, labels[rows], rows) == pytest.approx(v.elub(scores - 1, labels))


@methods
def test_a_redrawn_set_equals_the_table_of_its_copies(method):
    scores, labels = simulated(120)
    known = v.KnownScores.of(scores.repeat(2), labels.repeat(2), np.arange(120).repeat(2))
    copies = known.redrawn(np.random.default_rng(0))
    assert (copies[::2] == copies[1::2]).all() and copies.max() > 1
    assert copies[::2][labels].sum() == labels.sum() and copies.sum() == 240
    expected = v.fit_calibrator(scores.repeat(copies[::2]), labels.repeat(copies[::2]), method)
    assert known.calibrator(method, copies).apply(scores) == pytest.approx(expected.apply(scores))


def test_given_folds_hold_out_whole_groups():
    scores, labels = simulated()
    family = np.arange(400) % 3 * 7
    lrs = v.KnownScores.of(scores, labels).held_out_lrs(folds=family)
    others = v.fit_calibrator(scores[family != 7], labels[family != 7])
    assert lrs[family == 7] == pytest.approx(others.apply(scores[family == 7]))


def test_withheld_rows_are_neutral_and_their_factor_is_stored():
    scores, labels = simulated()
    answered = labels | (np.arange(400) % 2 == 0)
    known = v.KnownScores.of(scores, labels, answered=answered)
    restored = v.Calibrator.from_json(json.loads(json.dumps(known.calibrator().to_json())))
    assert restored.eligibility_factor == pytest.approx(1 / answered[~labels].mean())
    assert not known.held_out_lrs()[~answered].any()
