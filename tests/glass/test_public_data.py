"""The refractive-index models against independent software and real casework."""

import html

import numpy as np
import pandas as pd
import pytest

import evidence_core as ec
from evidence_glass.grouping import group_fragments
from evidence_glass.surveys import fit_surveys

FOUR = {"gp": "R", "ri": {"low": 1.5197, "high": 1.5200}}
OTHER_INPUTS = {
    "glass.seheult": {"sigma": 4e-5},
    "glass.grove": {"sigma": 4e-5},
    "glass.walsh": {"t0": 0.2, "t_l": 0.6, "p0": 0.636, "p1": 0.238, "s_l": 0.029},
}


@pytest.fixture(scope="module")
def glass(shared):
    return shared / "data" / "glass"


def casework(glass, where):
    table = {"file": str(glass / "ri_casework.csv"), "column": "ri"}
    return {
        "control": table | {"where": {"gp": "C"}},
        "recovered": table | {"where": where},
        "background": str(glass / "ri_background_nz.csv"),
    }


def report(evidence, folder, evaluations):
    import tomlkit

    case = {"evaluation": [{"model": m, "inputs": inputs} for m, inputs in evaluations.items()]}
    (folder / "case.toml").write_text(tomlkit.dumps(case))
    run = evidence("report", folder / "case.toml", "--out", folder / "r.html", "--draws", 1000)
    assert run.code == 0, run.err
    return html.unescape((folder / "r.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize("model", ["seheult", "grove"])
def test_reference_values(shared, model):
    table = pd.read_csv(shared / "reference" / "refractive_index.csv")
    expected = table[f"log10_lr_{model}"]
    for row, value in zip(table.itertuples(), expected, strict=True):
        inputs = {"control": [row.control_mean] * row.m, "recovered": [row.recovered_mean] * row.n}
        inputs |= {"sigma": row.sigma, "mu": row.mu, "tau": row.tau}
        raw = ec.evaluate_inputs(f"glass.{model}", inputs).raw_log10_lr
        assert raw == pytest.approx(value, abs=1e-9)
    batch = ec.batch(f"glass.{model}", shared / "reference" / "refractive_index.csv")
    given = batch.withheld == ""
    assert given.sum() >= 20
    np.testing.assert_allclose(batch.log10_lr[given], expected[given].clip(-3), rtol=0, atol=1e-9)


def test_surveys_agree_with_fitps(shared, glass):
    fits = {
        (fit.type, fit.name): fit for fit in fit_surveys(glass / "clothing_surveys.csv", "zeta")
    }
    for row in pd.read_csv(shared / "reference" / "survey_zeta.csv").itertuples():
        fit = fits.pop((row.type, row.survey))
        terms = [term["estimate"] for term in fit.terms().values()][:3]
        assert fit.size == row.N
        assert terms == pytest.approx([row.term1, row.term2, row.term3], abs=1e-5)
        assert [fit.shape, fit.standard_error] == pytest.approx([row.shape, row.se], abs=1e-5)
    assert [bool(fit.reason) for fit in fits.values()] == [True] * 5


@pytest.mark.parametrize("model", OTHER_INPUTS)
def test_ten_real_fragments_are_a_mixture(glass, model):
    with pytest.raises(ec.InputError, match="mixture"):
        ec.evaluate_inputs(model, casework(glass, {"gp": "R"}) | OTHER_INPUTS[model])


def test_four_real_fragments_with_mu_and_tau(glass):
    typed = {"background": None, "mu": 1.518477, "tau": 0.004556, "sigma": 4e-5}
    result = ec.evaluate_inputs("glass.seheult", casework(glass, FOUR) | typed)
    assert result.log10_lr == pytest.approx(2.25, abs=0.005)


def test_report_of_four_lists_the_six_left_out(evidence, glass, tmp_path):
    cases = {model: casework(glass, FOUR) | more for model, more in OTHER_INPUTS.items()}
    text = report(evidence, tmp_path, cases)
    recovered = pd.read_csv(glass / "ri_casework.csv", dtype=str).query("gp == 'R'").ri
    assert all(index in text for index in recovered)
    for model, inputs in cases.items():
        assert ec.evaluate_inputs(model, inputs).to_dict()["left_out"][0]["count"] == 6


def test_the_whole_case_goes_to_a_report(evidence, glass, tmp_path):
    roux = {"file": str(glass / "clothing_surveys.csv"), "where": {"survey": "roux"}}
    inputs = casework(glass, {"gp": "R"}) | {"grouping": True, "expected_fragments": 4}
    inputs |= {"p_survey": roux, "s_survey": roux}
    text = report(evidence, tmp_path, {"glass.walsh": inputs, "glass.evett": inputs})
    assert "fall into 4 groups" in text
    assert ec.evaluate_inputs("glass.walsh", inputs).to_dict()["left_out"] == []


@pytest.mark.parametrize("size", [2, 3, 5, 10, 20])
def test_one_pane_is_seldom_called_a_mixture(glass, size):
    pane = pd.read_csv(glass / "ri_one_pane.csv").ri.to_numpy()
    groups = np.random.default_rng(0).permuted(np.tile(pane, (3000, 1)), axis=1)[:, :size]
    rows = {"recovered_mean": groups.mean(axis=1), "recovered_sd": groups.std(axis=1, ddof=1)}
    shared = {"control": 1.52, "sigma": 4e-5, "mu": 1.5185, "tau": 0.0046}
    result = ec.batch("glass.seheult", rows | {"n": [size] * 3000}, inputs=shared)
    assert np.mean(result.withheld != "") < 0.01
    assert np.mean([group_fragments(group).labels.max() > 1 for group in groups[:1000]]) < 0.01


@pytest.mark.parametrize("model", ["glass.seheult", "glass.grove"])
def test_rare_real_glass(glass, model):
    match = {"control": 1.48893, "recovered": 1.48893, "sigma": 4e-5}
    estimated = ec.evaluate_inputs(model, match | {"background": glass / "ri_background_nz.csv"})
    assert 2.5 < estimated.log10_lr < 4.5
    assert ec.evaluate_inputs(model, match | {"mu": 1.518477, "tau": 0.004556}).log10_lr is None


def hard_case(shared, name):
    return [10**one.log10_lr for one in ec.evaluate(shared / "cases" / "glass" / f"{name}.toml")]


def test_the_hard_cases(shared):
    """The longer figures were worked apart from the models, with scipy's distributions."""
    assert hard_case(shared, "two_panes") == pytest.approx([0.2, 0.2, 0.001], rel=0.01)
    assert hard_case(shared, "surface") == pytest.approx([0.001])
    many, none = hard_case(shared, "poisson")
    assert many == pytest.approx(4778.7, rel=1e-3)
    assert none == pytest.approx(1 / 22.2)
    read_thrice, mean = hard_case(shared, "readings")
    assert read_thrice == pytest.approx(mean, rel=0.01)
    assert hard_case(shared, "twin_windows") == pytest.approx([42_880, 37_490], rel=1e-3)
    assert hard_case(shared, "burglary")[0] == pytest.approx(109_935, rel=1e-3)
    with pytest.raises(ec.InputError, match="not below tau"):
        hard_case(shared, "swapped")


def test_roux_takes_the_inflated_fit(glass):
    fits = {(fit.type, fit.name): fit for fit in fit_surveys(glass / "clothing_surveys.csv")}
    roux = fits["P", "roux"].to_dict()
    found = [roux["inflation"], roux["shape"], roux["terms"]["P1"]["estimate"], roux["gain"]]
    assert found == pytest.approx([0.8465, 2.8846, 0.01694, 15.26], rel=5e-4)


@pytest.mark.parametrize("controls", [5, 10])
@pytest.mark.parametrize("name", ["ri_one_pane", "ri_surfaces"])
def test_real_panes_are_told_from_glass_nearby(glass, name, controls):
    table = pd.read_csv(glass / f"{name}.csv")
    pane = (table.query("stratum == 'B'") if "stratum" in table else table).ri.to_numpy()
    drawn = np.random.default_rng(0).permuted(np.tile(pane, (4000, 1)), axis=1)
    rows = {"m": [controls] * 4000, "n": [3] * 4000}
    for side, values in (("control", drawn[:, :controls]), ("recovered", drawn[:, -3:])):
        rows |= {f"{side}_mean": values.mean(axis=1), f"{side}_sd": values.std(axis=1, ddof=1)}
    roux = {"file": str(glass / "clothing_surveys.csv"), "where": {"survey": "roux"}}
    inputs = {"expected_fragments": 4, "p_survey": roux, "s_survey": roux}
    inputs["background"] = str(glass / "ri_background_nz.csv")

    def log10_lr(model, shift):
        moved = rows | {"recovered_mean": rows["recovered_mean"] + shift}
        return ec.batch(model, moved, inputs=inputs).log10_lr

    # Evett's test is at the 1% level, and a match is never weak.
    for model, missed, taken in (("glass.walsh", 0.01, 0.02), ("glass.evett", 0.02, 0.001)):
        assert np.mean(log10_lr(model, 0) < 0) < missed
        assert max(np.mean(log10_lr(model, shift) > 0) for shift in (-3e-4, 3e-4)) < taken


def test_a_false_exclusion_by_tight_replicates_is_brittle(shared):
    (audited,) = ec.audit(shared / "cases" / "audit" / "tight_replicates.toml", draws=500)
    assert audited["audit"]["verdict"] == "brittle"


def test_regrouping_plainly_different_glass_changes_only_the_published_value(shared):
    together, apart = ec.evaluate(shared / "cases" / "audit" / "regrouping.toml")
    assert together.raw_log10_lr > 0 > apart.raw_log10_lr
    assert [10**together.log10_lr, 10**apart.log10_lr] == pytest.approx([0.25, 0.25], rel=0.01)
