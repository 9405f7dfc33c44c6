import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scipy.special import digamma, expit

from evidence_core import InputError
from evidence_fire_debris.ensemble.opinions import fit_opinions


def test_fits_agree_with_fitdistrplus(shared):
    expected = pd.read_csv(shared / "reference/beta_fits.csv")
    fitted = fit_opinions(pd.read_csv(shared / "reference/beta_samples.csv").T)
    for name in ("alpha", "beta", "ks_distance"):
        np.testing.assert_allclose(getattr(fitted, name), expected[name], rtol=1e-4)


@pytest.mark.parametrize("shapes", [(18, 26), (0.5, 9), (0.4, 0.6), (9, 0.8), (1600, 2700)])
def test_fit_and_its_test_agree_with_scipy(shapes):
    values = np.random.default_rng(0).beta(*shapes, 100)
    expected = stats.beta.fit(values, floc=0, fscale=1)[:2]
    fitted = fit_opinions([values])
    assert (fitted.alpha[0], fitted.beta[0]) == pytest.approx(expected, rel=1e-6)
    assert fitted.ks_distance[0] == pytest.approx(stats.kstest(values, "beta", expected).statistic)


@pytest.mark.parametrize("members", [2, 3, 20, 101])
def test_the_ks_distance_is_the_greatest_over_all_members(members):
    values = np.random.default_rng(members).beta(0.7, 3, (60, members)).clip(0.01, 0.99)
    values[30:] = values[30:].round(2)
    fitted = fit_opinions(values[np.ptp(values, axis=1) > 0])
    rows = zip(fitted.probabilities, fitted.alpha, fitted.beta, strict=True)
    expected = [stats.kstest(x, "beta", (a, b), method="asymp").statistic for x, a, b in rows]
    np.testing.assert_allclose(fitted.ks_distance, expected, atol=1e-12)


def test_likelihood_equations_hold_however_skewed_the_members_are():
    rng = np.random.default_rng(1)
    spread = 10 ** rng.uniform(-2.5, 0.5, (500, 1))
    values = expit(rng.uniform(-8, 8, (500, 1)) + spread * rng.normal(size=(500, 40)))
    fitted = fit_opinions(values)
    total = digamma(fitted.alpha + fitted.beta)
    np.testing.assert_allclose(digamma(fitted.alpha) - total, np.log(values).mean(1), atol=1e-7)
    np.testing.assert_allclose(digamma(fitted.beta) - total, np.log1p(-values).mean(1), atol=1e-7)


def test_masses_follow_the_papers_equations():
    fitted = fit_opinions([np.random.default_rng(2).beta(12, 4, 100)])
    alpha, beta = fitted.alpha[0], fitted.beta[0]
    assert fitted.belief[0] == pytest.approx((alpha - 1) / (alpha + beta))
    assert fitted.disbelief[0] == pytest.approx((beta - 1) / (alpha + beta))
    assert fitted.uncertainty[0] == pytest.approx(2 / (alpha + beta))
    assert fitted.score[0] == pytest.approx(np.log10(alpha / beta))
    assert not (fitted.raised[0] or fitted.bimodal[0] or fitted.poor_fit[0])


def test_shapes_below_one_are_kept_flagged_and_raised():
    rng = np.random.default_rng(3)
    fitted = fit_opinions([rng.beta(0.4, 9, 200), rng.beta(0.3, 0.3, 200)])
    assert fitted.alpha.max() < 1
    assert fitted.raised.tolist() == [True, True]
    assert fitted.bimodal.tolist() == [False, True]
    assert fitted.belief.tolist() == [0, 0]
    assert fitted.uncertainty == pytest.approx([2 / (1 + fitted.beta[0]), 1])


def test_two_camps_of_members_fail_the_fit_test():
    assert fit_opinions([[0.3] * 50 + [0.7] * 50]).poor_fit[0]


@pytest.mark.parametrize("value", [0, 1e-300, 0.3, 0.5, 1])
def test_members_that_all_agree_give_a_finite_opinion(value):
    fitted = fit_opinions(np.full((1, 100), value))
    assert fitted.projected_probability[0] == pytest.approx(value, abs=1e-8)
    assert 0 < fitted.uncertainty[0] < 1e-8
    assert np.isfinite(fitted.score[0])
    assert not fitted.poor_fit[0]


def test_a_forests_zero_votes_do_not_make_an_agreed_sample_uncertain():
    votes = np.random.default_rng(4).binomial(500, 0.002, (1, 100)) / 500
    assert (votes == 0).any()
    fitted, mirrored = fit_opinions(votes), fit_opinions(1 - votes)
    assert fitted.uncertainty[0] < 0.01
    assert fit_opinions(0 * votes).score[0] < fitted.score[0] < -2
    assert mirrored.score[0] == pytest.approx(-fitted.score[0])


@settings(max_examples=100)
@given(arrays(float, st.tuples(st.integers(1, 4), st.integers(2, 8)), elements=st.floats(0, 1)))
def test_any_probabilities_give_a_valid_opinion_whatever_the_batch(values):
    fitted = fit_opinions(values)
    masses = np.array([fitted.belief, fitted.disbelief, fitted.uncertainty])
    assert (masses >= 0).all()
    np.testing.assert_allclose(masses.sum(axis=0), 1)
    assert np.isfinite([fitted.score, fitted.ks_distance]).all()
    assert fit_opinions(values[-1:]).score[0] == fitted.score[-1]


@pytest.mark.parametrize("values", [[0.1, 0.2], [[0.1]], [[0.1, np.nan]], [[0.1, 1.2]]])
def test_what_is_no_table_of_probabilities_is_refused(values):
    with pytest.raises(InputError, match="probabilit"):
        fit_opinions(values)
