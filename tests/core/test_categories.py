"""Categorical inputs, uncertainties from counts, and correlated inputs."""

import attrs
import numpy as np
import pytest
from scipy import stats

import evidence_core as ec
from toy_models import Toy

COLOUR = ec.Choice("red", "blue", "green")
WEIGHTS = np.array([2.0, 1.5, -1.0])


class Colour(Toy):
    @attrs.frozen
    class inputs:
        colour: str = ec.measurement("the colour", COLOUR)
        extra: float = ec.assumption("a further term", ec.Domain(-9, 9), ec.FIXED, default=0)

    name = "toy.colour"
    example = {"colour": "red"}

    def compute(self, q, fitted):
        return WEIGHTS[COLOUR.positions(q.colour)] + q.extra

    def simulate(self, rng, size, prosecution, case):
        return {"colour": rng.choice(COLOUR.options, size)}


class Sum(Toy):
    @attrs.frozen
    class inputs:
        x: float = ec.measurement("one term", ec.REAL, ec.Normal(1))
        y: float = ec.measurement("another", ec.REAL, ec.Normal(1))
        z: float = ec.measurement("a third", ec.REAL, ec.FIXED, default=0)
        p: float = ec.assumption("a probability", ec.PROBABILITY, ec.FIXED, default=0.15)
        shares: np.ndarray = ec.assumption(
            "shares", ec.Vector(ec.PROBABILITY), ec.FIXED, default=(0.6, 0.25, 0.15)
        )

    name = "toy.sum"

    def compute(self, q, fitted):
        return q.x + q.y + q.z


def summed(uncertainty, **inputs):
    return ec.evaluate_inputs(Sum(), {"x": 1, "y": 2, **inputs}, uncertainty=uncertainty)


def drawn(result, size=20_000):
    case = result.prepared
    scores = np.random.default_rng(0).normal(size=(size, sum(f.dimensions for f in case.factors)))
    return case.perturbed(case.factors, scores)


def test_a_category_keeps_its_name_in_a_case_and_a_batch():
    result = ec.evaluate_inputs(Colour(), {"colour": "BLUE"})
    assert (result.log10_lr, result.to_dict()["quantities"]["colour"]) == (1.5, "blue")
    assert ec.batch(Colour(), {"colour": ["green", "Red"]}).log10_lr.tolist() == [-1, 2]
    with pytest.raises(ec.InputError, match="column 'colour': 'gren' is not \"red\" or"):
        ec.batch(Colour(), {"colour": ["red", "gren"]})


def test_a_batch_refuses_a_category_that_prepare_has_used():
    class Prepared(Colour):
        def prepare(self, inputs, fitted):
            return ec.Reduction(quantities={"extra": inputs.colour == "red"})

    with pytest.raises(ec.InputError, match="extra depends on colour"):
        ec.batch(Prepared(), {"colour": ["blue"]}, inputs={"colour": "red"})


def test_a_category_that_only_prepare_reads_is_not_called_robust():
    class Prepared(Colour):
        def compute(self, q, fitted):
            return q.extra

    stated = {"colour": {"misclassification": 0.2}}
    with pytest.raises(ec.InputError, match="an audit cannot vary this category"):
        ec.evaluate_inputs(Prepared(), {"colour": "red"}, uncertainty=stated)


def test_the_audit_meets_a_misclassification_as_often_as_it_occurs():
    stated = {"colour": {"misclassification": {"blue": 0.1, "green": 0.03}}}
    result = ec.evaluate_inputs(Colour(), {"colour": "red"}, uncertainty=stated)
    colours = drawn(result).colour
    assert [np.mean(colours == c) for c in ("blue", "green")] == pytest.approx([0.1, 0.03], 0.1)
    audit = ec.audit_evaluation(result, draws=4000)
    assert "no standard deviation" in audit["factors"][0]["change_per_sd_reason"]
    flip = audit["combined"]["cliffs"]["flip"]
    assert (audit["verdict"], flip["inputs"]) == ("sensitive", {"colour": "green"})
    assert flip["distance"] == pytest.approx(stats.norm.isf(0.03 / 0.9), abs=0.01)
    assert audit["factors"][0]["cliffs"]["flip"]["distance"] == pytest.approx(
        flip["distance"], 0.01
    )
    rows = [
        row for block in ec.audit_blocks(audit, figures=False) for row in getattr(block, "rows", ())
    ]
    assert ("Support changes side", "the colour", "red", "green") in rows


def test_a_model_with_a_category_passes_the_kit_and_can_be_compared():
    class Doubtful(Colour):
        departure = "Its simulator is made up."

        def factors(self, case):
            table = ec.Misclassification({"red": {"green": 0.2}, "blue": {"red": 0.2}})
            return [attrs.evolve(super().factors(case)[0], uncertainty=table)]

    checks = [c for c in ec.checks_for(Doubtful()) if c.name not in ("example-reports",)]
    assert [c.run().message for c in checks if c.run().status == "failed"] == []
    (model,) = ec.compare_brittleness(Doubtful(), cases=300).to_dict()["models"]
    assert model["within_1_sd"] == pytest.approx(1 / 3, abs=0.06)


def test_counts_give_jeffreys_beta():
    beta = stats.beta(3.5, 17.5)
    p = drawn(summed({"p": {"successes": 3, "trials": 20}}, p=beta.median())).p
    assert stats.kstest(p, beta.cdf).pvalue > 0.01


@pytest.mark.parametrize(("value", "successes"), [(0.15, 3), (0, 0), (1, 20)])
def test_counts_keep_the_value_as_the_median_and_still_vary_it(value, successes):
    p = drawn(summed({"p": {"successes": successes, "trials": 20}}, p=value)).p
    assert np.median(p) == pytest.approx(value, abs=0.003)
    assert 0 <= p.min() < p.max() - 0.1 <= 0.9


@pytest.mark.parametrize("given", [3, 2])
def test_counts_of_several_categories_give_a_dirichlet(given):
    stated = {"shares": {"counts": [120, 50, 30]}}
    shares = drawn(summed(stated, shares=[0.6, 0.25, 0.15][:given])).shares
    expected = stats.dirichlet([120.5, 50.5, 30.5])
    np.testing.assert_allclose(shares.mean(axis=0), expected.mean()[:given], atol=0.002)
    np.testing.assert_allclose(np.cov(shares.T), expected.cov()[:given, :given], rtol=0.1)
    assert np.allclose(shares.sum(axis=1), 1) if given == 3 else shares.sum(axis=1).max() < 1


@pytest.mark.parametrize("correlation", [-0.5, 0.8, 1])
def test_a_correlation_sets_the_distance_to_a_flip(correlation):
    audit = ec.audit_evaluation(summed({"y": {"correlation": {"x": correlation}}}), draws=2000)
    spread = (2 + 2 * correlation) ** 0.5
    assert audit["measurement"]["distance_to_flip"] == pytest.approx(3 / spread, abs=0.01)
    assert audit["measurement"]["spread"]["sd"] == pytest.approx(spread, rel=0.05)
    assert audit["factors"][0]["name"] == "x and y"


def test_the_numbers_of_one_input_can_be_correlated():
    shares = drawn(summed({"shares": {"sd": 0.01, "correlation": 0.6}})).shares
    np.testing.assert_allclose(np.cov(shares.T) * 1e4, 0.6 + 0.4 * np.eye(3), atol=0.03)


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ({"p": {"successes": 30, "trials": 20}}, "more successes than trials"),
        ({"p": {"successes": 17, "trials": 20}}, "0.15, is far from the estimate from 17 in 20"),
        ({"p": {"successes": [1, 2], "trials": 20}}, "give one count"),
        ({"x": {"successes": 3, "trials": 20}}, "uncertainty of a probability"),
        ({"shares": {"counts": [3, 2]}}, "a count for each of the input's 3 numbers"),
        ({"shares": {"counts": [30, 50, 120]}}, "far from"),
        ({"x": {"misclassification": 0.1}}, "no category"),
        ({"x": {"correlation": 0.5}}, "name the other"),
        ({"x": {"correlation": {"w": 0.5}}}, "unknown other uncertain input"),
        ({"x": {"correlation": {"p": 0.5}}}, "audited apart"),
        ({"x": {"correlation": {"y": 0.5}}, "y": {"correlation": {"x": 0.4}}}, "another figure"),
        (
            {
                "x": {"correlation": {"y": -0.9}},
                "z": {"sd": 1, "correlation": {"x": 0.9, "y": 0.9}},
            },
            "all of these correlations at once",
        ),
    ],
)
def test_an_uncertainty_that_cannot_be_is_refused(stated, message):
    with pytest.raises(ec.InputError, match=message):
        summed(stated)


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ({"sd": 1}, "is a category"),
        ({"misclassification": 0.5}, "below 0.5"),
        ({"misclassification": {"red": 0.9}}, "'red' is the category given"),
        ({"misclassification": {"blu": 0.1}}, "did you mean 'blue'"),
    ],
)
def test_a_category_takes_only_a_possible_misclassification(stated, message):
    with pytest.raises(ec.InputError, match=message):
        ec.evaluate_inputs(Colour(), {"colour": "red"}, uncertainty={"colour": stated})


def test_default_counts_are_not_printed_beside_a_value_that_they_cannot_have_given():
    class Counted(Toy):
        @attrs.frozen
        class inputs:
            p: float = ec.assumption("a share", ec.POSITIVE_PROBABILITY, ec.Proportion(12, 80))

        name = "toy.counted"

        def compute(self, q, fitted):
            return -np.log10(q.p)

    assert ec.evaluate_inputs(Counted(), {"p": 0.1}).log10_lr == 1
    with pytest.raises(ec.InputError, match=r"state your own.*far from the estimate from 12 in 80"):
        ec.evaluate_inputs(Counted(), {"p": 0.5})
    own = {"p": {"successes": 5, "trials": 10}}
    assert ec.evaluate_inputs(Counted(), {"p": 0.5}, uncertainty=own).log10_lr > 0
