import re

import numpy as np
import pandas as pd
import pytest

import evidence_core as ec
from evidence_scores.model import CalibratedScore

MODEL = CalibratedScore()


def normal_pairs(size, seed=0):
    """Scores around +1 and -1 with a deviation of 1, whose LR is exp(2 score)."""
    label = np.arange(2 * size) % 2
    return pd.DataFrame(
        {"label": label, "score": np.random.default_rng(seed).normal(2 * label - 1)}
    )


def weigh(score, known, **settings):
    return ec.evaluate_inputs(MODEL, {"score": score, "known": known, **settings})


def log10_lrs(scores, known, **settings):
    return ec.batch(MODEL, {"score": scores}, inputs={"known": known, **settings}).log10_lr


@pytest.mark.parametrize(("method", "tolerance"), [("logistic", 0.02), ("hull", 0.12)])
def test_normal_scores_give_the_closed_form(method, tolerance):
    scores = np.linspace(-1.5, 1.5, 13)
    found = log10_lrs(scores, normal_pairs(20_000), method=method)
    np.testing.assert_allclose(found, 2 * scores / np.log(10), atol=tolerance)


# lir 1.8.0: IsotonicCalibrator, LogitCalibrator without a penalty, and elub on its grid of 0.01.
@pytest.mark.parametrize(
    ("method", "expected", "bounds"),
    [
        ("hull", [-1.0, 0.176091, 0.845098], [-1.43, 1.25]),
        ("logistic", [-0.736099, -0.068058, 0.7207], [-1.12, 1.14]),
    ],
)
def test_it_agrees_with_lir(shared, method, expected, bounds):
    known = shared / "reference/lr_sets/calibrated.csv"
    found = log10_lrs([-0.717484, -0.093263, 0.643756, -1.678305, 2.70812], known, method=method)
    np.testing.assert_allclose(found[:3], expected, atol=1e-6)
    np.testing.assert_allclose(found[3:], bounds, atol=0.01)


def test_scoring_the_same_pairs_again_does_not_widen_the_bounds():
    pairs = {"source_a": [*range(10)] * 2, "source_b": [*range(10), *range(1, 10), 0]}
    once = pd.DataFrame({**pairs, "label": [1] * 10 + [0] * 10, "score": np.linspace(2, -2, 20)})
    for known in (once, pd.concat([once] * 30)):
        result = weigh(2, known)
        assert result.bounded
        assert 10**result.log10_lr == pytest.approx(10)


def test_sources_under_another_name_are_not_passed_over():
    known = normal_pairs(100).assign(speaker=np.arange(200) // 10)
    with pytest.raises(ec.InputError, match="Rows share the values in column 'speaker'"):
        weigh(1, known)
    result = weigh(1, known, sources="speaker").to_dict()
    assert (result["validation"]["design"]["sources"], result["notes"]) == (20, [])
    assert "names no sources" in weigh(1, normal_pairs(100)).to_dict()["notes"][0]


def test_distances_are_refused():
    with pytest.raises(ec.InputError, match="higher scores go with different sources"):
        weigh(1, normal_pairs(100).eval("score = -score"))


@pytest.mark.parametrize("score", [87, -87])
def test_a_score_on_another_scale_is_withheld(score):
    assert "far outside" in weigh(score, normal_pairs(100)).withheld


def test_the_audit_tries_the_other_curve_and_other_known_pairs():
    known = normal_pairs(100)
    audit = ec.audit_evaluation(weigh(1, known), draws=200)
    _, other = audit["specifications"]
    assert other["log10_lr"] == weigh(1, known, method="logistic").log10_lr
    few, many = (
        ec.audit_evaluation(weigh(0.3, normal_pairs(size), method="logistic"), draws=200)
        for size in (100, 1600)
    )
    assert few["reference"]["spread"]["sd"] > 2 * many["reference"]["spread"]["sd"] > 0


def test_a_curve_that_does_not_fit_the_scores_is_no_specification():
    known = normal_pairs(500).eval("score = exp(6 * score)")
    (only,) = ec.audit_evaluation(weigh(400, known), draws=200)["specifications"]
    assert "one more known pair" in only["label"]


@pytest.mark.parametrize("side", [1, -1])
def test_the_cautious_lr_does_not_rest_on_the_last_known_pair(side):
    """The hull gives its bound at once beyond the last of 5 misleading pairs in 100."""
    scores = np.concatenate([np.arange(5), 10 + np.arange(95), [5] * 5, -10 - np.arange(95)])
    known = {"score": side * scores, "label": (np.arange(200) < 100) == (side > 0)}
    result = weigh(side * 10, known)
    against = ec.audit_evaluation(result, draws=200)["specifications"][0]["log10_lr"]
    assert result.bounded
    assert side * result.log10_lr > 1.9
    # Six pairs of each kind now share the step, among 100 and 101.
    assert 10 ** (side * against) == pytest.approx(1.01)


@pytest.mark.parametrize("stray", [[], [(1, -1.0)], [(0, 21.0)], [(1, -1.0), (0, 21.0)]])
def test_a_score_between_two_separate_classes_is_no_evidence_for_the_defence(stray):
    """A stray pair among the other class makes them overlap, and leaves the gap as it was."""
    known = normal_pairs(200).eval("score = score + 20 * label")
    lowest, highest = known.score[known.label == 1].min(), known.score[known.label == 0].max()
    known = pd.DataFrame([*known.to_numpy(), *stray], columns=known.columns)
    assert "in a gap" in weigh(lowest - 0.01, known).withheld
    assert weigh(lowest - 0.01, known, method="logistic").supports == "prosecution"
    assert list(np.sign(log10_lrs([highest, lowest], known))) == [-1, 1]


@pytest.mark.parametrize(("score", "warned"), [(2, True), (-2, False), (87, False)])
def test_support_for_one_source_is_stated_with_its_limit(score, warned):
    assert ("more closely related" in weigh(score, normal_pairs(100)).statement) == warned


@pytest.mark.parametrize(("limit", "passed"), [(0.9, True), (0.1, False)])
def test_the_laboratorys_criteria_judge_the_attached_validation(limit, passed):
    """These scores have a Cllr of about 0.5."""
    laboratory = ec.Laboratory(criteria={"max_cllr": limit})
    inputs = {"score": 1, "known": normal_pairs(100)}
    result = ec.evaluate_inputs(MODEL, inputs, laboratory=laboratory).to_dict()
    assert result["validation"]["passed"] is passed
    assert [each["met"] for each in result["validation"]["criteria"]] == [passed]
    assert ("did not meet the laboratory's pass criteria" in result["statement"]) != passed


def all_pairs(sources=20, samples=2):
    """Minus the distance between every two samples, and between each sample and itself."""
    rng = np.random.default_rng(0)
    source = np.arange(sources).repeat(samples)
    value = rng.normal(size=(sources, 3))[source] + rng.normal(0, 0.2, (source.size, 3))
    a, b = np.triu_indices(source.size)
    names = {"source_a": source[a], "source_b": source[b], "a": a, "b": b}
    score = -np.linalg.norm(value[a] - value[b], axis=1)
    return pd.DataFrame({**names, "label": source[a] == source[b], "score": score})


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda t: t.query("a == b or not label"), "compared with itself"),
        (lambda t: t.query("a != b").eval("source_a = a").eval("source_b = b"), "names two sou"),
        (
            lambda t: t.query("a != b").eval("label = ~label").eval("score = -score"),
            "one source tw",
        ),
        (lambda t: t.query("a != b").drop(columns=["source_a", "source_b"]), "column 'a'"),
        (lambda t: t.query("a != b").assign(source=lambda t: t.index), "leave in doubt"),
        (lambda t: t.query("a != b").rename(columns={"source_b": "other"}), "leave in doubt"),
    ],
)
def test_a_slip_in_the_known_pairs_is_refused_and_validation_warns_of_it(slip, message):
    with pytest.raises(ec.InputError, match=message):
        weigh(-0.3, slip(all_pairs()))
    (warning,) = ec.validate(slip(all_pairs()), resamples=100).summary["notes"]
    assert message in warning


def test_samples_compared_with_themselves_among_real_pairs_get_a_note():
    assert weigh(-0.3, all_pairs().query("a != b")).to_dict()["notes"] == []
    (note,) = weigh(-0.3, all_pairs()).to_dict()["notes"]
    assert "with itself" in note


def test_a_full_score_on_a_scale_of_few_steps_is_no_slip():
    known = all_pairs().query("a != b")
    known = known.assign(score=np.where(known.label, 10, known.score.round() + 8))
    assert weigh(10, known).supports == "prosecution"


def test_validate_finds_the_sources_that_the_model_does():
    known = all_pairs().query("a != b")
    attached = weigh(-0.3, known).to_dict()["validation"]
    assert attached["design"]["sources"] == 20
    assert ec.validate(known).summary["elub"] == attached["elub"]


def test_a_distance_without_its_minus_sign_is_refused():
    known = all_pairs().query("a != b")
    with pytest.raises(ec.InputError, match=r"inputs\.score: 0\.5 has the opposite sign"):
        weigh(0.5, known)
    with pytest.raises(ec.InputError, match=r"row 2, column 'score': '0\.5' has the opposite"):
        log10_lrs([-0.5, 0.5], known)
    assert weigh(0, known).supports == "prosecution"
    # The audit's own draws may pass 0.
    audit = ec.audit_evaluation(weigh(-0.02, known), draws=200)
    assert audit["measurement"]["withheld_probability"] < 0.01


def test_a_similarity_may_fall_below_0_unless_its_sign_would_change_the_side():
    known = all_pairs().query("a != b")
    known = known.assign(score=known.score - known.score.min())
    assert weigh(-0.1, known).supports == "defence"
    assert log10_lrs([-0.1, 0.1], known)[0] < 0
    with pytest.raises(ec.InputError, match="has the opposite sign"):
        weigh(-known.score.max(), known)


def test_distances_can_be_preassessed_before_there_is_a_score():
    case = {"evaluation": [{"model": MODEL.name, "inputs": {"known": all_pairs().query("a != b")}}]}
    assert ec.validate_model(MODEL, case=case, draws=200, resamples=100).summary["auc"] > 0.9
    assert len(ec.preassess(case, draws=200)) == 1


def test_a_table_of_pairs_is_a_batch():
    known = all_pairs().query("a != b")
    found = ec.batch(MODEL, known, inputs={"known": known})
    assert list(found.log10_lr) == list(log10_lrs(known.score, known))


@pytest.mark.parametrize(
    ("domain", "advice"),
    [
        (MODEL.declared["score"].kind.domain, "a number"),
        (ec.COUNT, "a whole number that is at least 0"),
        (ec.Domain(1e-8, 0.1), "a number that is above 0 and at most 0.1"),
        (ec.Domain(1.3, 2.2), "a number from 1.3 to 2.2"),
        (ec.Domain(1e-9, 1e-7), "a number from 1e-09 to 1e-07"),
        (ec.Domain(2e6, 3e6), "a number from 2,000,000 to 3,000,000"),
    ],
)
def test_a_limit_that_only_guards_arithmetic_is_no_advice_but_a_refusal_names_it(domain, advice):
    assert str(ec.Number(domain)) == advice
    with pytest.raises(ec.InputError, match=re.escape(f"to {domain.high:,.10g}")):
        ec.checked_number(1e301, domain)
