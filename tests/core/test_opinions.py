import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evidence_core as ec
from evidence_core import InputError, Opinion
from toy_models import Spectral

shapes = st.floats(1e-3, 1e9)


def masses(opinion):
    return opinion.belief, opinion.disbelief, opinion.uncertainty


def test_a_worked_opinion():
    opinion = Opinion.from_beta(7, 3)
    assert masses(opinion) == pytest.approx((0.6, 0.2, 0.2))
    assert opinion.projected_probability == pytest.approx(0.7)
    assert opinion.log10_lr == pytest.approx(math.log10(7 / 3))
    assert Opinion.from_beta(7, 3, 0.1).log10_lr == pytest.approx(math.log10(21))


def test_a_shape_below_one_is_raised():
    assert masses(Opinion.from_beta(0.4, 0.6)) == (0, 0, 1)
    assert masses(Opinion.from_beta(0.5, 9)) == pytest.approx((0, 0.8, 0.2))


@given(shapes, shapes)
def test_every_beta_gives_a_valid_opinion_that_leads_back(alpha, beta):
    opinion = Opinion.from_beta(alpha, beta)
    assert min(masses(opinion)) >= 0
    assert sum(masses(opinion)) == pytest.approx(1)
    assert opinion.to_beta() == pytest.approx((max(alpha, 1), max(beta, 1)))
    assert opinion.log10_lr == pytest.approx(math.log10(max(alpha, 1) / max(beta, 1)), abs=1e-9)


@given(*[st.floats(1, 1e4)] * 4)
def test_averaging_fusion_averages_the_evidence(a1, b1, a2, b2):
    fused = Opinion.from_beta(a1, b1).fused_with(Opinion.from_beta(a2, b2))
    assert fused.to_beta() == pytest.approx(((a1 + a2) / 2, (b1 + b2) / 2))


def test_dogmatic_opinions_fuse_to_their_mean():
    assert masses(Opinion(1, 0, 0).fused_with(Opinion(0.5, 0.5, 0))) == (0.75, 0.25, 0)


@pytest.mark.parametrize(
    "values", [(0.5, 0.5, 0.5), (1.2, -0.2, 0), (math.nan, 0, 1), (1, 0, 0, 1)]
)
def test_an_invalid_opinion_is_refused(values):
    with pytest.raises(InputError):
        Opinion(*values)


@pytest.mark.parametrize("aside", [False, True])
def test_an_opinion_that_is_set_aside_is_recorded_but_not_put_in_words(aside):
    class Doubting(Spectral):
        def prepare(self, inputs, fitted):
            return ec.Reduction(details={"opinion_set_aside": aside})

    result = ec.evaluate_inputs(Doubting(), {"spectrum": [3, 1], "weights": {"weight": [2, 1]}})
    assert result.opinion is not None
    assert (result.opinion_statement is None) == aside
