"""What an audit varies in the refractive-index models. All numbers are made up."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import evidence_core as ec

CONTROL = np.array([1.51950, 1.51952, 1.51953, 1.51956, 1.51957, 1.51959, 1.51960, 1.51962])
BACKGROUND = np.random.default_rng(0).normal(1.5182, 4e-3, 200)
SURVEY = pd.DataFrame(
    {"type": list("PPPPSSSS"), "n": [0, 1, 2, 4, 1, 2, 3, 5], "count": [250, 4, 4, 2, 30, 9, 5, 3]}
)
SURVEYED = {"expected_fragments": 3, "p_survey": SURVEY, "s_survey": SURVEY}
TYPED = {"expected_fragments": 4, "p0": 0.636, "p1": 0.238, "s_n": 0.06, "f": 0.03}


def inputs_of(**changes):
    return {"control": CONTROL, "recovered": CONTROL[2:6], "background": BACKGROUND} | changes


def specifications(model, inputs):
    audit = ec.audit_evaluation(ec.evaluate_inputs(model, inputs), draws=100)
    return {row["label"]: row["log10_lr"] for row in audit["specifications"]}


@pytest.mark.parametrize("model", ["glass.evett", "glass.walsh"])
def test_each_draw_equals_the_case_typed_with_its_readings(model):
    """Two windows that are nearly twins, and fragments that fall now into one group, now two."""
    recovered = [1.51952, 1.51955, 1.51958, 1.51957, 1.51979, 1.51976, 1.5231]
    inputs = inputs_of(control=[CONTROL, CONTROL[:5] + 1.1e-4], recovered=recovered, **SURVEYED)
    case = ec.evaluate_inputs(model, inputs := inputs | {"grouping": True}).prepared
    factors = [factor for factor in case.factors if factor.role == "measurement"]
    scores = np.random.default_rng(1).normal(size=(40, sum(f.dimensions for f in factors)))
    moved = case.perturbed(factors, scores)
    typed = [
        ec.evaluate_inputs(model, inputs | case.model.inputs_giving(case, changes))
        for changes in ({f.quantity: moved[f.quantity][row] for f in factors} for row in range(40))
    ]
    assert len({len(one.to_dict()["details"]["sizes"]) for one in typed}) > 1
    expected = np.array([one.log10_lr for one in typed], dtype=float)
    np.testing.assert_allclose(case.run(moved).log10_lr, expected, atol=1e-7)


def test_each_reading_moves_by_sigma_however_well_they_agree():
    tight = {"control": [1.520007, 1.519992, 1.519992], "recovered": [1.51994, 1.519945, 1.519941]}
    result = ec.evaluate_inputs("glass.evett", tight | TYPED)
    audit = ec.audit_evaluation(result, draws=4000)
    rng, rows = np.random.default_rng(0), {}
    for side, values in tight.items():
        moved = rng.normal(values, 4e-5, (4000, 3))
        rows |= {f"{side}_mean": moved.mean(axis=1), f"{side}_sd": moved.std(axis=1, ddof=1)}
    direct = ec.batch(
        "glass.evett",
        rows | {"m": [3] * 4000, "n": [3] * 4000},
        inputs=TYPED | {"f": None, "background": BACKGROUND},
    )
    assert result.log10_lr < 0
    assert audit["verdict"] == "brittle"
    assert audit["measurement"]["flip_probability"] == pytest.approx(
        np.mean(direct.log10_lr > 0), abs=0.02
    )


@pytest.mark.parametrize("readings", [4, 10, 30])
def test_errors_that_undo_the_scatter_shrink_it_no_more_than_chance_would(readings):
    control = np.random.default_rng(0).normal(1.51955, 4e-5, readings)
    case = ec.evaluate_inputs("glass.walsh", inputs_of(control=control, **SURVEYED)).prepared
    errors = 0.999 * (control.mean() - control)
    moved = case.model.inputs_giving(case, {"control_errors": errors})["control"]
    chance = stats.norm.sf(np.linalg.norm(errors) / 4e-5)
    rarest = 4e-5 * np.sqrt(stats.chi2.ppf(chance, readings - 1) / (readings - 1))
    assert moved.std(ddof=1) == pytest.approx(min(rarest, control.std(ddof=1)), rel=0.1)
    assert moved.mean() == pytest.approx(control.mean(), abs=1e-12)


def test_readings_that_agree_well_put_no_flip_where_no_draw_goes():
    control = 1.51916 + 1e-5 * np.array([0, 3, -1, 1, 2, -2, 1, -1, 1, 0])
    inputs = inputs_of(control=control, recovered=[1.51919, 1.51915, 1.51917, 1.51912], **SURVEYED)
    audit = ec.audit_evaluation(ec.evaluate_inputs("glass.walsh", inputs), draws=2000)
    assert audit["measurement"]["flip_probability"] < 0.005
    assert audit["measurement"]["distance_to_flip"] > 2


def test_a_reading_that_regroups_the_fragments_makes_the_result_brittle():
    together, apart = (
        ec.evaluate_inputs(
            "glass.evett",
            inputs_of(recovered=[1.51961, 1.51962, 1.51964, last], grouping=True, **SURVEYED),
        )
        for last in (1.51985, 1.51986)
    )
    assert together.log10_lr > 0 > apart.log10_lr
    for result in (together, apart):
        audit = ec.audit_evaluation(result, draws=500)
        assert audit["verdict"] == "brittle"
        assert audit["measurement"]["distance_to_flip"] < 0.3


def test_typed_terms_withhold_a_draw_that_makes_more_groups():
    inputs = {"control": CONTROL, "recovered": [1.5195, 1.5195, 1.51953, 1.51973], "grouping": True}
    audit = ec.audit_evaluation(ec.evaluate_inputs("glass.evett", inputs | TYPED), draws=500)
    cliff = audit["measurement"]["cliffs"]["withholding"]
    assert cliff["distance"] < 1
    assert "P terms" in cliff["withheld"]


def test_seheult_tests_readings_again_only_near_a_mixture():
    def names(recovered):
        case = ec.evaluate_inputs("glass.seheult", inputs_of(recovered=recovered, sigma=4e-5))
        return [factor.name for factor in case.prepared.factors]

    assert "recovered_errors" in names([1.5194, 1.51955, 1.5197])
    assert "recovered_errors" not in names(CONTROL[2:6])


def test_specifications_equal_the_cases_that_they_describe():
    inputs = inputs_of(grouping=True, **SURVEYED)
    found = specifications("glass.evett", inputs)
    bandwidth = ec.evaluate_inputs("glass.evett", inputs).prepared.fitted.population.bandwidth
    for label, model, changes in [
        ("half the smoothing of the background", "evett", {"bandwidth": bandwidth / 2}),
        ("Walsh's model", "walsh", {}),
        ("the match test at the 5% level", "evett", {"match_significance": 0.05}),
        (
            "the plain fit to the survey of groups",
            "evett",
            {"p_survey": {"file": SURVEY, "fit": "zeta"}},
        ),
    ]:
        expected = ec.evaluate_inputs(f"glass.{model}", inputs | changes).log10_lr
        assert found[label] == pytest.approx(expected)
    assert None not in found.values()
    assert {
        "Curran's law of transfer",
        "a looser rule for grouping and matching fragments",
    } <= found.keys()


@pytest.mark.parametrize("model", ["glass.seheult", "glass.grove"])
def test_an_exclusion_that_one_outlying_reading_explains_is_not_robust(model):
    inputs = inputs_of(recovered=[CONTROL.mean() - 2.2e-4], sigma=4e-5)
    result = ec.evaluate_inputs(model, inputs)
    audit = ec.audit_evaluation(result, draws=200)
    (row,) = [row for row in audit["specifications"] if "outlying" in row["label"]]
    usual, outlying = (stats.norm.pdf(2.2e-4, 0, 4e-5 * np.sqrt(1 / 8 + v)) for v in (1, 9))
    expected = result.raw_log10_lr + np.log10(0.99 + 0.01 * outlying / usual)
    assert row["log10_lr"] == pytest.approx(expected)
    assert audit["verdict"] != "robust"
    far = specifications(model, inputs | {"recovered": CONTROL[:3] + 4e-4})
    assert far["an occasional outlying measurement"] == -3


@pytest.mark.parametrize("difference", [2e-5, 1.8e-4])
def test_a_lone_fragments_match_is_also_weighed_by_its_closeness(difference):
    even = {"background": np.linspace(1.51, 1.53, 2000), "f": None}
    pair = {"control": [1.51954, 1.51958], "recovered": [1.51956 + difference]}
    result = ec.evaluate_inputs("glass.evett", TYPED | even | pair)
    audit = ec.audit_evaluation(result, draws=200)
    (row,) = [row for row in audit["specifications"] if "closeness" in row["label"]]
    g = stats.norm.pdf(difference, 0, 4e-5 * np.sqrt([1.5, 9.5])) @ [0.99, 0.01]
    expected = 0.2 + 0.636 * 0.16 * g / (0.238 * 0.06 * 50)
    assert result.log10_lr > 2
    assert 10 ** row["log10_lr"] == pytest.approx(expected, rel=0.01)
    assert (audit["cautious_log10_lr"] < 1) == (difference > 1e-4)


def test_closeness_is_tried_only_for_measured_matches_that_walsh_cannot_weigh():
    def tried(inputs):
        return any("closeness" in label for label in specifications("glass.evett", inputs))

    assert tried(inputs_of(**TYPED | {"background": None}))
    assert not tried(inputs_of(**SURVEYED))
    assert not tried(inputs_of(recovered=[1.523], **SURVEYED))
    assert not tried(TYPED | {"fragments": 1})


def test_what_is_known_to_be_wrong_is_no_specification():
    decisive = SURVEY.assign(count=SURVEY["count"] * 10)
    inputs = inputs_of(recovered=CONTROL[2:4], **SURVEYED | {"p_survey": decisive})
    labels = " ".join(specifications("glass.evett", inputs))
    assert not any(words in labels for words in ("Poisson", "plain fit", "Walsh"))
    activity = inputs_of(sigma=4e-5, p_transfer=0.6, p_other=0.3)
    assert "Seheult's model" not in specifications("glass.grove", activity)
    assert "Seheult's model" in specifications("glass.grove", inputs_of(sigma=4e-5))


def test_the_other_transfer_law_has_the_same_mean():
    inputs = TYPED | {"fragments": 0, "expected_fragments": 7.193}
    assert 10 ** specifications("glass.evett", inputs)["Curran's law of transfer"] == pytest.approx(
        0.138, abs=0.001
    )
    inputs |= {"expected_fragments": None, "transfer": {"transferred": 120, "hours": 3}}
    geometric = specifications("glass.evett", inputs)["the geometric law of transfer"]
    assert 10**geometric == pytest.approx(1 / 8.193, rel=0.005)


def test_the_reference_scope_agrees_with_drawing_the_background_again():
    from evidence_core.casework.specifications import reference_results

    inputs, rng = inputs_of(sigma=4e-5, background=BACKGROUND[:40]), np.random.default_rng(1)
    case = ec.evaluate_inputs("glass.seheult", inputs).prepared
    drawn = [one.log10_lr[0] for one in reference_results(case, 150, 0)]
    direct = [
        ec.evaluate_inputs(
            "glass.seheult", inputs | {"background": rng.choice(BACKGROUND[:40], 40)}
        ).log10_lr
        for _ in range(150)
    ]
    assert np.std(drawn) == pytest.approx(np.std(direct), rel=0.25)
    assert np.mean(drawn) == pytest.approx(np.mean(direct), abs=0.03)


def test_a_survey_drawn_again_repeats_the_choice_of_fit():
    def fits(survey):
        inputs = TYPED | {"fragments": 2, "p0": None, "p1": None, "p_survey": survey}
        case, rng = ec.evaluate_inputs("glass.evett", inputs).prepared, np.random.default_rng(0)
        drawn = [case.model.resampled(case, rng).quantities for _ in range(40)]
        return {bool(np.isnan(one["p_survey_share"])) for one in drawn}

    assert fits(SURVEY) == {True, False}
    assert fits({"file": SURVEY, "fit": "zeta"}) == {True}


@pytest.mark.parametrize("model", ["glass.evett", "glass.walsh"])
def test_models_are_compared_on_a_case_of_two_windows(model):
    inputs = inputs_of(control=[CONTROL, CONTROL + 1e-3], grouping=True, **SURVEYED)
    case = {"evaluation": [{"model": model, "inputs": inputs}]}
    assert ec.compare_brittleness([model], case=case, cases=20)
