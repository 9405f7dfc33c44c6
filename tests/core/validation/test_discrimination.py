import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression

from evidence_core import validation as v
from evidence_core.errors import InputError

# Few distinct values, so that ties within and across the classes are common.
one_class = st.lists(st.integers(-6, 6).map(lambda x: x / 4), min_size=2, max_size=30)
labelled = st.builds(
    lambda a, b: (np.array(a + b), np.array([1] * len(a) + [0] * len(b))), one_class, one_class
)


@given(labelled)
def test_curve_and_area_equal_scikit_learn(data):
    scores, labels = data
    curve = v.roc_curve(scores, labels)
    expected = metrics.roc_curve(labels, scores, drop_intermediate=False)
    np.testing.assert_allclose([curve.fpr, curve.tpr, curve.score], expected)
    assert v.auc(scores, labels).value == pytest.approx(metrics.auc(*expected[:2]))


@given(labelled)
def test_standard_error_equals_the_definition(data):
    scores, labels = data
    wins = (np.sign(scores[labels == 1, None] - scores[labels == 0]) + 1) / 2
    variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    assert v.auc(scores, labels).standard_error == pytest.approx(variance**0.5)


def test_paired_test_equals_the_jackknife():
    rng = np.random.default_rng(0)
    labels = np.arange(40) % 2
    a = np.round(rng.normal(labels), 1)
    b = np.round(a + rng.normal(size=40))

    def gap(keep):
        return v.auc(a[keep], labels[keep]).value - v.auc(b[keep], labels[keep]).value

    left_out = np.array([gap(np.arange(40) != row) for row in range(40)])
    variance = sum(19 * left_out[labels == label].var() for label in (0, 1))
    result = v.compare_aucs(a, b, labels)
    assert result.z == pytest.approx(gap(slice(None)) / variance**0.5)
    assert v.compare_aucs(b, a, labels).p_value == pytest.approx(result.p_value)
    assert v.compare_aucs(a, 2 * a, labels).p_value == 1


def test_paired_test_refuses_what_has_no_variance():
    with pytest.raises(InputError, match="no variance"):
        v.compare_aucs([1, 2, 3, 4], [4, 3, 2, 1], [0, 0, 1, 1])
    with pytest.raises(InputError, match="two rows"):
        v.compare_aucs([1, 2, 3], [3, 2, 1], [0, 0, 1])


@given(labelled)
def test_hull_is_the_geometric_hull_and_the_isotonic_fit(data):
    scores, labels = data
    hull, curve = v.convex_hull(scores, labels), v.roc_curve(scores, labels)
    points = np.vstack([np.column_stack([curve.fpr, curve.tpr]), [1, 0]])
    area = np.trapezoid(np.append(0, hull.tpr), np.append(0, hull.fpr))
    assert area == pytest.approx(ConvexHull(points).volume)
    assert (hull.log10_lr[1:] < hull.log10_lr[:-1]).all()
    share = hull.positives / (hull.positives + hull.negatives)
    fitted = IsotonicRegression().fit_transform(scores, labels)
    np.testing.assert_allclose(share[hull.segment(scores)], fitted, atol=1e-12)


@pytest.mark.parametrize("last", [0, 500, 50_000])
def test_a_long_convex_chain_is_pooled_as_far_as_a_heavy_bin_reaches(last):
    steps = np.arange(1, 300)
    scores = np.concatenate([steps.repeat(steps), steps.repeat(20), np.full(last, 300)])
    labels = np.arange(scores.size) < steps.sum()
    hull = v.convex_hull(scores, labels)
    share = hull.positives / (hull.positives + hull.negatives)
    fitted = IsotonicRegression().fit_transform(scores, labels)
    np.testing.assert_allclose(share[hull.segment(scores)], fitted, atol=1e-12)


def test_a_score_between_vertices_takes_the_lower_segment():
    hull = v.convex_hull([5, 4, 3, 2, 1, 0], [1, 1, 0, 1, 0, 0])
    assert hull.score.tolist() == [4, 2, 0]
    assert hull.segment([np.inf, 4, 3.9, 2, 1.9, 0, -np.inf]).tolist() == [0, 0, 1, 1, 2, 2, 2]
    assert [row["lr"] for row in hull.rows()] == [None, None, 1, 0]


@given(labelled, st.sampled_from([0, 0.05, 0.25, 0.5, 0.99]))
def test_threshold_has_the_best_rate_within_the_limit(data, limit):
    scores, labels = data
    threshold, curve = v.neyman_pearson(scores, labels, limit), v.roc_curve(scores, labels)
    assert threshold.tpr == curve.tpr[curve.fpr <= limit].max()
    assert threshold.fpr == curve.fpr[curve.tpr == threshold.tpr].min()
    decided = v.Threshold.from_json(threshold.to_json()).decide(scores)
    assert decided[labels == 1].mean() == threshold.tpr
    assert decided[labels == 0].mean() == threshold.fpr


def test_threshold_reaches_a_limit_that_floats_cannot_hold():
    assert v.neyman_pearson(np.arange(200), np.arange(200) % 2, 0.29).fpr == 0.29


def test_equal_error_rate():
    assert v.equal_error_rate([1, 2, 3, 4], [0, 0, 1, 1]) == 0
    assert v.equal_error_rate([1, 2, 3, 4], [1, 1, 0, 0]) == 1
    assert v.equal_error_rate([7, 7, 7], [1, 0, 0]) == 0.5
    assert v.equal_error_rate(range(8), [0, 0, 0, 1, 0, 1, 1, 1]) == 0.25


@st.composite
def continuous(draw):
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    labels = rng.random(400) < rng.uniform(0.1, 0.9)
    return rng.normal(rng.uniform(0, 2) * (2 * labels - 1), rng.uniform(0.1, 2)), labels


@given(labelled | continuous())
def test_bounds_equal_a_fine_search(data):
    lrs, labels = data
    grid = np.unique(np.concatenate([np.arange(-3000, 3001) / 1000, lrs, lrs - 1e-12]))
    first, second = lrs[labels == 1, None], lrs[labels == 0, None]
    miss = ((first <= grid).sum(axis=0) + 1) / (len(first) + 1)
    false = ((second > grid).sum(axis=0) + 1) / (len(second) + 1)
    fails = miss + 10**grid * false >= np.minimum(1, 10**grid)
    expected = grid[fails & (grid <= 0)].max(), grid[fails & (grid >= 0)].min()
    assert v.elub(lrs, labels) == pytest.approx(expected, abs=0.00101)


@given(labelled)
def test_costs_equal_their_definitions(data):
    lrs, labels = data
    weights = 1 / np.bincount(labels)[labels]

    def bits(posterior):
        on_truth = np.where(labels, posterior, 1 - posterior)
        return -np.average(np.log2(on_truth), weights=weights)

    assert v.cllr(lrs, labels) == pytest.approx(bits(1 / (1 + 10**-lrs)))
    pooled = IsotonicRegression().fit_transform(lrs, labels, sample_weight=weights)
    assert v.cllr_min(lrs, labels) == pytest.approx(bits(pooled))


def test_costs_of_extreme_lrs():
    assert v.cllr([-20000, -20000], [1, 0]) == pytest.approx(10000 * np.log2(10))
    assert v.cllr([np.inf, -np.inf], [1, 0]) == 0
    assert v.cllr([np.inf, np.inf], [1, 0]) == np.inf
    assert v.cllr_min([np.inf, np.inf], [1, 0]) == 1
    entropy = v.empirical_cross_entropy([0, 0], [1, 0], [np.log10(3)])
    assert entropy == pytest.approx([2 - 0.75 * np.log2(3)])


EVERY_FUNCTION = [
    v.auc,
    v.cllr,
    v.cllr_min,
    v.convex_hull,
    v.cross_validated_decisions,
    v.cross_validated_lrs,
    v.elub,
    v.equal_error_rate,
    v.fit_calibrator,
    v.neyman_pearson,
    v.roc_curve,
    v.validate_lrs,
    v.validate_scores,
]


@pytest.mark.parametrize("function", EVERY_FUNCTION)
def test_bad_input_is_refused_with_its_cause(function):
    for values, labels, cause in [
        ([1, np.nan], [1, 0], "row 2: .* blank or NaN"),
        ([1, None], [1, 0], "row 2: .* blank or NaN"),
        ([1, 2], [1, 2], "row 2: the label must be 1 or 0"),
        ([1, 2], [1, 1], "only one class"),
        ([], [], "there are 0"),
        ([1, 2, 3], [1, 0], "3 values .* 2 labels"),
        (["a", "b"], [1, 0], "must be a number"),
        ([[1, 2]], [1, 0], "shape"),
    ]:
        with pytest.raises(InputError, match=cause):
            function(values, labels)


@pytest.mark.parametrize("function", EVERY_FUNCTION)
def test_arguments_are_not_changed(function):
    scores, labels = np.array([30.0, -1, 2, -30, 0, 1]), np.array([1, 0, 1, 0, 1, 0], bool)
    scores.flags.writeable = labels.flags.writeable = False
    function(scores, labels)
    assert scores.tolist() == [30, -1, 2, -30, 0, 1]
