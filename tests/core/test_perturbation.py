import numpy as np
import pytest
from scipy import stats

import evidence_core as ec
from evidence_core.casework.examples import evaluate_example
from evidence_core.contract.factors import Perturbation
from toy_models import Shares, Shift, Spectral

SCORES = np.linspace(-6, 6, 49)[:, None]
UNCERTAINTIES = [ec.Normal(0.3), ec.Relative(0.9), ec.LogNormal(3), ec.Between(0.1, 0.9)]


@pytest.mark.parametrize("uncertainty", UNCERTAINTIES, ids=str)
def test_values_rise_with_the_score_and_stay_inside(uncertainty):
    values = uncertainty.at(0.2, SCORES * 8, ec.POSITIVE_PROBABILITY).ravel()
    assert ec.POSITIVE_PROBABILITY.contains(values).all()
    assert (np.diff(values) >= 0).all()
    assert values[24] == 0.2


def test_each_half_is_a_truncated_normal():
    values = ec.Normal(0.3).at(0.2, SCORES, ec.PROBABILITY).ravel()
    share = 2 * stats.norm.cdf(SCORES.ravel())
    lower = stats.truncnorm.ppf(share[:24], -0.2 / 0.3, 0, 0.2, 0.3)
    upper = stats.truncnorm.ppf(share[25:] - 1, 0, 0.8 / 0.3, 0.2, 0.3)
    assert values == pytest.approx([*lower, 0.2, *upper], abs=1e-9)


def test_a_centred_range_is_uniform():
    assert ec.Between(3, 5).at(4, SCORES) == pytest.approx(3 + 2 * stats.norm.cdf(SCORES))


def test_constraints_hold_and_leave_other_inputs_alone():
    case = evaluate_example(Shares()).prepared
    scores = np.random.default_rng(0).normal(size=(5000, 3))
    q = case.perturbed(case.factors, scores)
    assert (q.p0 + q.p1 <= 1).all()
    assert np.isclose(q.p0 + q.p1, 1).mean() > 0.1
    assert ec.COUNT.contains(q.count).all()
    assert (q.count == case.perturbed(case.factors[:1], scores[:, :1]).count).all()


def test_replicates_move_by_their_standard_error_and_keep_their_spread():
    case = evaluate_example(Shift()).prepared
    q = case.perturbed(case.factors[:1], np.array([[2.0]]))
    assert q.case() == pytest.approx(
        {**case.quantities.case(), "readings_mean": 1 + 2 / np.sqrt(3), "readings_sd": 0.5}
    )


def test_a_vector_moves_element_by_element():
    case = evaluate_example(Spectral()).prepared
    q = case.perturbed(case.factors, np.array([[1.0, -2.0]]))
    assert q.spectrum[0] == pytest.approx([3.15, 0.9])


def test_the_case_replaces_a_default_uncertainty():
    stated = {"shift": {"low": 0, "high": 2}, "sigma": {"sd": 0}}
    factors = ec.evaluate_inputs(Shift(), Shift.example, uncertainty=stated).prepared.factors
    assert [factor.default for factor in factors] == [True, False, False]
    assert [factor.uncertainty for factor in factors[1:]] == [ec.Between(0, 2), ec.FIXED]


def test_a_row_is_mended_the_same_in_any_batch():
    names = "abcd"
    base = ec.Quantities(dict.fromkeys(names, 0.4))
    factors = [ec.Factor(name, "assumption", ec.Normal(0.2)) for name in names]
    constraints = [
        ec.Constraint(("a", "b"), "", lambda q: q.a + q.b <= 1),
        ec.Constraint(("c", "d"), "", lambda q: q.c + q.d <= 1),
    ]
    scores = np.random.default_rng(0).normal(size=(40, 4))
    together = Perturbation(base, factors, constraints)(scores)
    for row in range(len(scores)):
        assert Perturbation(base, factors, constraints)(scores[[row]]).case() == together.case(row)


def test_a_log_normal_is_truncated_in_its_logarithm():
    values = ec.LogNormal(2).at(0.5, SCORES, ec.PROBABILITY).ravel()
    upper = stats.truncnorm.ppf(2 * stats.norm.cdf(SCORES[25:, 0]) - 1, 0, 1)
    assert values == pytest.approx(0.5 * 2 ** np.array([*SCORES[:25, 0], *upper]))


def test_a_batch_keeps_what_is_shared_and_cannot_be_written_to():
    batch = ec.Quantities({"shared": [[1.0, 2.0]], "own": [1.0, 2.0, 3.0], "kind": ["red"]})
    for part, cases in ((batch.take([2, 2]), 2), (batch.replace({"own": 7.0}), 3)):
        assert part.cases == cases and part.shared.tolist() == [[1, 2]] * cases
        assert part.kind.tolist() == ["red"] * cases and len(part.compact("shared")) == 1
        assert not any(values.flags.writeable for values in part.values())
    assert batch.take(batch.own > 2).own.tolist() == [3]
    assert batch.take(batch.own > 9).shared.shape == (0, 2)
