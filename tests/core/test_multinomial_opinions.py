import numpy as np
import pytest
from scipy import optimize, stats

from evidence_core import InputError, MultinomialOpinion, Opinion
from evidence_core.contract import dirichlet


def forest_votes(shapes, trees=50, samples=40, seed=0):
    """100 members' shares of votes, many of them exactly 0."""
    rng = np.random.default_rng(seed)
    return rng.multinomial(trees, rng.dirichlet(shapes, (samples, 100))) / trees


def test_a_worked_opinion_raises_a_small_shape_to_its_share_of_the_prior():
    opinion = MultinomialOpinion.from_dirichlet([6.5, 2.5, 0.5, 0.1])
    assert opinion.belief == pytest.approx([0.6, 0.2, 0, 0])
    assert opinion.uncertainty == pytest.approx(0.2)
    assert opinion.projected_probability == pytest.approx([0.65, 0.25, 0.05, 0.05])


def test_two_classes_give_the_binomial_opinion():
    shapes = 10 ** np.random.default_rng(0).uniform(-1, 3, (200, 2))
    ours, binomial = (
        MultinomialOpinion.from_dirichlet(shapes, [0.3, 0.7]),
        Opinion.from_beta(*shapes.T, 0.3),
    )
    assert ours.belief == pytest.approx(np.column_stack([binomial.belief, binomial.disbelief]))
    assert ours.uncertainty == pytest.approx(binomial.uncertainty)


@pytest.mark.parametrize("shapes", [[0.3, 0.5, 0.4], [40, 3, 1, 9], [900, 2000]])
def test_the_fit_is_scipys_maximum_of_the_likelihood(shapes):
    votes = np.random.default_rng(1).dirichlet(shapes, 60)
    search = optimize.minimize(
        lambda x: -stats.dirichlet.logpdf(votes.T, np.exp(x)).sum(),
        np.log(shapes),
        method="Powell",
        tol=1e-12,
    )
    assert dirichlet.fit_dirichlet(votes.T[:, None])[:, 0] == pytest.approx(
        np.exp(search.x), rel=1e-3
    )


@pytest.mark.parametrize("classes", [2, 3, 8])
def test_any_votes_give_a_valid_opinion_whatever_their_batch_or_order(classes):
    rng = np.random.default_rng(classes)
    votes = np.concatenate(
        [forest_votes(10 ** rng.uniform(-2, 3, classes), trees, 5) for trees in (1, 7, 500) * 5]
    )
    opinion = MultinomialOpinion.from_votes(votes)
    assert opinion.belief.sum(axis=1) + opinion.uncertainty == pytest.approx(1)
    assert (opinion.uncertainty > 0).all()
    assert MultinomialOpinion.from_votes(votes[7]).belief == pytest.approx(opinion.belief[7])
    reversed_ = MultinomialOpinion.from_votes(votes[:, ::-1, ::-1])
    assert reversed_.belief[:, ::-1] == pytest.approx(opinion.belief, abs=1e-6)


def test_unanimous_members_are_certain_and_contradicting_ones_know_nothing():
    assert MultinomialOpinion.from_votes(np.eye(3)[[1] * 10]).belief == pytest.approx([0, 1, 0])
    assert MultinomialOpinion.from_votes(np.eye(3)[[0, 1, 2] * 10]).uncertainty == 1


def test_a_zero_is_half_the_smallest_vote_for_its_class():
    votes = np.array([[0.0, 0.5, 0.5], [0.001, 0.999, 0.0]])
    inside = dirichlet.inside_simplex(votes.T[:, None])[:, 0].T
    assert inside[[0, 1], [0, 2]] == pytest.approx([0.0005, 0.001])


def test_the_rule_for_zeros_keeps_near_the_uncertainty_that_the_votes_were_drawn_with():
    shapes = [20, 4, 1, 1, 0.5, 0.5, 0.3, 0.3]
    votes, true = forest_votes(shapes), MultinomialOpinion.from_dirichlet(shapes).uncertainty

    def uncertainty(stand_in):
        moved = np.where(votes == 0, stand_in, votes)
        return np.median(
            MultinomialOpinion.from_votes(moved / moved.sum(-1, keepdims=True)).uncertainty
        )

    assert (votes == 0).mean() > 0.3
    assert 1 / 1.5 < uncertainty(0) / true < 1.5
    # A tiny constant in place of each zero, the usual remedy, is far from it.
    assert uncertainty(1e-12) > 4 * true


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: MultinomialOpinion([0.5, 0.4], 0.2), "sum to 1"),
        (lambda: MultinomialOpinion([1.1, -0.1], 0), "from 0 to 1"),
        (lambda: MultinomialOpinion.from_dirichlet([1, 0]), "above 0"),
        (lambda: MultinomialOpinion.from_dirichlet([3]), "two or more classes"),
        (lambda: MultinomialOpinion.from_dirichlet([1, 2, 3], [0.5, 0.5]), "3 base rates"),
        (lambda: MultinomialOpinion.from_votes([[0.5, 0.5]]), "two members"),
        (lambda: MultinomialOpinion.from_votes([[0.5, 0.5], [np.nan, 1]]), "sum to 1"),
    ],
)
def test_what_is_no_opinion_is_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_a_fit_does_not_depend_on_the_samples_beside_it():
    votes = np.random.default_rng(4).dirichlet([0.3, 2, 9], (500, 100)).transpose(2, 0, 1).copy()
    together = dirichlet.fit_dirichlet(votes)
    for sample in (0, 159, 160, 499):
        alone = dirichlet.fit_dirichlet([each[sample : sample + 1] for each in votes])
        assert together[:, sample] == pytest.approx(alone[:, 0], rel=1e-12)
