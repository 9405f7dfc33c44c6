import json

import numpy as np
import pytest
from scipy import stats

from evidence_core import validation as v
from evidence_core.validation.metrics import bootstrap, measures
from evidence_core.validation.metrics.bootstrap import BLOCK, Bootstrap, Sum
from evidence_core.validation.sources import Sources


def calibrated(size, seed=0):
    labels = np.arange(size) % 2
    return np.random.default_rng(seed).normal(4 * labels - 2, 2) / np.log(10), labels


def width(estimate):
    return estimate.high - estimate.low


@pytest.mark.parametrize("events", [0, 3, 40])
def test_rate_of_independent_rows_has_the_exact_interval(events):
    estimate = v.rate(np.arange(40) < events)
    assert (estimate.low, estimate.high) == pytest.approx(
        stats.binomtest(events, 40).proportion_ci()
    )


@pytest.mark.parametrize("events", [0, 20])
def test_copies_of_a_source_do_not_narrow_a_rate(events):
    flags = np.arange(100) < events
    copied = v.rate(flags.repeat(30), np.arange(100).repeat(30))
    assert width(copied) == pytest.approx(width(v.rate(flags)), rel=0.1)


def test_copies_of_a_source_do_not_narrow_any_measure():
    lrs, labels = calibrated(200)
    alone = v.validate_lrs(lrs, labels).by_name()
    copied = v.validate_lrs(lrs.repeat(20), labels.repeat(20), np.arange(200).repeat(20))
    for name, estimate in copied.by_name().items():
        assert estimate.value == pytest.approx(alone[name].value)
        assert width(estimate) == pytest.approx(width(alone[name]), rel=0.15)


def test_resampled_pairs_are_all_pairs_of_the_drawn_sources():
    pairs = np.indices((7, 7)).reshape(2, -1).T
    amounts = np.random.default_rng(0).random(49)
    same = pairs[:, 0] == pairs[:, 1]
    resamples = bootstrap.Bootstrap.of(Sources.of(pairs, 49), 100, seed=0)
    (totals,) = resamples.totals([bootstrap.Sum(same, 2, amounts)])
    groups = resamples.unit_groups[0][resamples.unit[same]]
    matrix = amounts.reshape(7, 7)
    for draws, total in zip(resamples.draws[groups].T, totals, strict=True):
        drawn = np.arange(7).repeat(draws.astype(int))
        different = sum(matrix[a, b] for a in drawn for b in drawn if a != b)
        assert total == pytest.approx([different, matrix[drawn, drawn].sum()])


def test_grouped_rows_and_binned_scores_keep_the_width_of_theory():
    lrs, labels = calibrated(30_000)
    assert labels.sum() > max(bootstrap.MAX_GROUPS, measures.MAX_EDGES)
    result = v.validate_lrs(lrs, labels, np.arange(30_000))
    costs = np.log2(1 + 10 ** np.where(labels, -lrs, lrs))
    reach = 1.96 * stats.sem(costs)
    assert result.cllr.value - result.cllr.low == pytest.approx(reach, rel=0.12)
    assert width(result.auc) == pytest.approx(width(v.auc(lrs, labels)), rel=0.12)
    # Cllr_min varies as Cllr does, and its interval also spans the doubt about its bias.
    assert 1 < width(result.cllr_min) / (2 * reach) < 1.3


def test_intervals_of_pairs_cover_the_truth():
    rng = np.random.default_rng(0)
    pairs = np.indices((40, 40)).reshape(2, -1).T
    same = pairs[:, 0] == pairs[:, 1]
    covered = []
    for _ in range(40):
        effect = rng.normal(size=40)[pairs].sum(axis=1)
        lrs = effect + np.where(same, 2, rng.normal(-2, 2**0.5, 1600))
        estimate = v.validate_lrs(lrs, same, pairs, resamples=100).misleading_second
        covered.append(estimate.low <= stats.norm.cdf(-1) <= estimate.high)
    assert np.mean(covered) >= 0.85


def test_no_errors_is_not_certainty():
    labels = np.arange(40) % 2
    result = v.validate_lrs(4 * labels - 2 + np.arange(40) / 100, labels, resamples=100)
    unseen = 1 - 0.025 ** (1 / 20)
    assert result.auc.low == pytest.approx(1 - unseen)
    assert result.equal_error_rate.high == pytest.approx(unseen)
    assert result.misleading_first.high == pytest.approx(unseen)
    assert result.cllr_min.high == pytest.approx(stats.entropy([unseen, 1 - unseen], base=2))
    assert result.cllr.high == result.cllr_min.high


def test_an_lr_of_one_does_not_mislead():
    result = v.validate_lrs([0, 0, -1, 1, 0, 1], [1, 1, 1, 1, 0, 0], resamples=100)
    assert (result.misleading_first.value, result.misleading_second.value) == (0.25, 0.5)


@pytest.mark.parametrize("sources", [None, ["a", "b"], ["a", "a"], [["a", "a"], ["a", "b"]]])
def test_too_few_sources_give_a_reason_in_place_of_an_interval(sources):
    summary = v.validate_lrs([1, -1], [1, 0], sources, resamples=100).summary()
    assert summary["cllr_ci"] is summary["auc_ci"] is None
    assert "5 independent sources" in summary["cllr_reason"]


def test_an_infinite_cllr_is_null_with_a_reason_and_fails_its_criterion():
    lrs, labels = calibrated(40)
    lrs[0] = np.inf
    summary = v.validate_lrs(lrs, labels, resamples=100).summary(criteria={"max_cllr": 9})
    assert json.loads(json.dumps(summary, allow_nan=False))["cllr"] is None
    assert "infinite" in summary["cllr_reason"]
    assert summary["passed"] is False


def test_scores_are_measured_by_their_held_out_lrs():
    scores, labels = calibrated(300)
    result = v.validate_scores(100 * scores + 40, labels, seed=3, resamples=100)
    held_out = v.cross_validated_lrs(scores, labels, seed=3)
    assert result.cllr.value == pytest.approx(v.cllr(held_out, labels))
    assert result.cllr_min.value == pytest.approx(v.cllr_min(held_out, labels))
    assert result.cllr.value > v.cllr_min(scores, labels)
    assert result.auc.value == v.auc(scores, labels).value
    assert result.elub == v.fit_calibrator(scores, labels).bounds


def test_calibrated_lrs_are_not_said_to_be_miscalibrated():
    results = [v.validate_lrs(*calibrated(400, seed), resamples=100) for seed in range(20)]
    assert sum(result.calibration_loss.low == 0 for result in results) >= 17
    lrs, labels = calibrated(400)
    assert v.validate_lrs(3 * lrs + 1, labels, resamples=100).calibration_loss.low > 0.05


def test_sources_as_text_give_what_their_numbers_give():
    # Sorting this order of variable-width strings crashes numpy 2.4.
    words = np.tile(np.sort(np.arange(1, 321).astype(str)), 2).astype(np.dtypes.StringDType())
    events = np.arange(640) % 8 == 0
    assert v.rate(events, words) == v.rate(events, np.tile(np.arange(320), 2))


def test_resampled_totals_count_each_pairing_of_copies_across_blocks():
    first, second = np.triu_indices(100)
    amount = np.random.default_rng(0).random(first.size)
    drawn = Bootstrap.of(Sources.of(np.c_[first, second], first.size), 100, 0)
    assert drawn.unit.max() > BLOCK
    one, other = (groups[drawn.unit] for groups in drawn.unit_groups)
    copies = drawn.draws[one] * np.where((one == other)[:, None], 1, drawn.draws[other])
    same = first == second
    counts, sums = drawn.totals([Sum(same, 2), Sum(same, 2, amount)])
    np.testing.assert_array_equal(counts[:, 1], same @ copies)
    np.testing.assert_allclose(sums[:, 0], (amount * ~same) @ copies)
