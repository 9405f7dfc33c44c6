"""Seheult's and Grove's models, from inputs to results. All numbers are made up or simulated."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import evidence_core as ec
from evidence_core.brittleness.audit.auditing import audit_evaluation

BOTH = pytest.mark.parametrize("model", ["glass.seheult", "glass.grove"])
NORMAL = {"mu": 1.5182, "tau": 4e-3}
BACKGROUND = np.random.default_rng(0).normal(1.5182, 4e-3, 20_000)
MIXED = [1.51820, 1.51824, 1.51818, 1.51890]


def evaluate(model, control=1.5182, recovered=1.5182, population=NORMAL, **more):
    inputs = {"control": control, "recovered": recovered, "sigma": 4e-5, **population, **more}
    return ec.evaluate_inputs(model, inputs)


def test_worked_values():
    assert 10 ** evaluate("glass.seheult").log10_lr == pytest.approx(70.716, abs=5e-4)
    assert 10 ** evaluate("glass.grove").log10_lr == pytest.approx(100)


def test_terms_give_the_ratio_back():
    result = evaluate("glass.seheult", [1.5201, 1.5202], 1.52012)
    difference, pooled, control, recovered = result.terms.values()
    assert result.log10_lr == pytest.approx(difference + pooled - control - recovered)
    assert 10**control == pytest.approx(stats.norm.pdf(1.52015, 1.5182, 4e-3), rel=1e-4)


def test_grove_changes_level_with_its_inputs():
    source = evaluate("glass.grove", sigma=8e-5).to_dict()
    activity = evaluate("glass.grove", sigma=8e-5, p_transfer=0.6, p_other=0.3).to_dict()
    assert (source["level"], activity["level"]) == ("source", "activity")
    assert 10 ** activity["log10_lr"] == pytest.approx(70.4)
    assert "window" in activity["statement"]
    assert "1.414" in source["notes"][0]


def test_groves_note_gives_the_excess_for_the_replicates():
    control, recovered = [1.5182], [1.5182, 1.51822, 1.51819]
    excess = 10 ** (
        evaluate("glass.grove", control, recovered).log10_lr
        - evaluate("glass.seheult", control, recovered).log10_lr
    )
    assert excess == pytest.approx(2, rel=1e-3)
    assert "about 2," in evaluate("glass.grove", control, recovered).to_dict()["notes"][0]


def test_default_uncertainties_give_the_known_cliff():
    audit = audit_evaluation(evaluate("glass.seheult"))["measurement"]
    assert audit["distance_to_flip"] == pytest.approx(2.9186, rel=1e-3)
    assert audit["flip_probability"] == pytest.approx(0.0035, abs=6e-4)


@BOTH
def test_a_normal_background_agrees_with_mu_and_tau(model):
    typed = evaluate(model, 1.5201, 1.52015)
    estimated = evaluate(model, 1.5201, 1.52015, {"background": BACKGROUND})
    assert estimated.log10_lr == pytest.approx(typed.log10_lr, abs=0.02)


@BOTH
def test_rare_glass(model):
    edge = 1.5182 + 3 * np.hypot(4e-3, 4e-5)
    assert evaluate(model, edge - 1e-6, edge - 1e-6).withheld is None
    rare = evaluate(model, edge + 1e-6, edge + 1e-6)
    assert rare.log10_lr is None
    assert "background" in rare.withheld
    assert rare.raw_log10_lr > 3
    assert evaluate(model, 1.5182, 1.48).log10_lr == -3


@BOTH
def test_glass_unlike_the_whole_background_gets_no_more_than_its_size_allows(model):
    ratios = [evaluate(model, at, at, {"background": BACKGROUND[:500]}).log10_lr for at in (1.4, 2)]
    assert ratios[0] == pytest.approx(ratios[1])
    assert 3 < ratios[0] < 4.2


@BOTH
def test_mixture_is_refused_unless_the_test_is_eased(model):
    with pytest.raises(ec.InputError, match=r"recovered: the fragments are a mixture"):
        evaluate(model, recovered=MIXED)
    with pytest.raises(ec.InputError, match=r"control: the measurements are a mixture"):
        evaluate(model, control=MIXED)
    for eased in ({"spread_limit": 6}, {"spread_significance": 1e-12}):
        assert evaluate(model, recovered=MIXED, **eased).withheld is None


def test_mixture_limit_is_chi_square_at_twice_sigma_in_a_batch_too():
    limit = 8e-5 * np.sqrt(stats.chi2.isf(0.01, 4) / 4)
    table = {"n": [5, 5, 5], "recovered_sd": [limit * 0.999, limit * 1.001, np.nan]}
    table["recovered_mean"] = [1.5182] * 3
    result = ec.batch("glass.seheult", table, inputs={"control": 1.5182, "sigma": 4e-5, **NORMAL})
    assert ["mixture" in reason for reason in result.withheld] == [False, True, False]


@BOTH
def test_batch_with_a_background_equals_single_cases(model):
    rng = np.random.default_rng(1)
    control, sigma = rng.normal(1.5182, 6e-3, 8), 10 ** rng.uniform(-5, -3, 8)
    table = {"control": control, "recovered": control + sigma, "sigma": sigma}
    shared = {"background": BACKGROUND[:300]}
    singly = [
        evaluate(model, x, y, shared, sigma=s).log10_lr
        for x, y, s in zip(*table.values(), strict=True)
    ]
    np.testing.assert_allclose(ec.batch(model, table, inputs=shared).log10_lr, singly, rtol=1e-12)


def test_seheult_is_calibrated_with_a_background():
    lumpy = np.concatenate([BACKGROUND[:2000], 1.52 + (BACKGROUND[:3000] - 1.5182) / 10])
    case = evaluate("glass.seheult", population={"background": lumpy}, sigma=6e-4).prepared
    rng, means = np.random.default_rng(2), []
    for prosecution, sign in ((True, 1), (False, -1)):
        findings = case.model.simulate(rng, 200_000, prosecution, case)
        log10_lr = case.run(case.quantities.replace(findings)).log10_lr
        means.append(np.mean(stats.logistic.sf(sign * log10_lr * np.log(10))))
    assert means[0] == pytest.approx(means[1], abs=2e-3)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"control": 15.18}, "inputs.control.*outside its domain"),
        ({"sigma": -4e-5}, "inputs.sigma.*outside its domain"),
        ({"sigma": None}, "'sigma' is missing"),
        ({"recovered": []}, "inputs.recovered.*empty"),
        ({"recovered": [1.5182] * 5001}, "limit of 5,000"),
        ({"population": {}}, "give mu with tau, or background"),
        ({"population": {"mu": 1.5182}}, "give mu with tau"),
        ({"background": BACKGROUND[:50]}, "give mu with tau, or background"),
        ({"population": {"background": BACKGROUND[:5]}}, "at least 20 glasses"),
        ({"bandwidth": 1e-3}, "applies to a background"),
        ({"p_transfer": 0.5}, "p_transfer with p_other"),
    ],
)
def test_bad_input(inputs, message):
    with pytest.raises(ec.InputError, match=message):
        evaluate("glass.grove", **inputs)


def test_bandwidth_can_be_set():
    result = evaluate(
        "glass.grove", population={"background": [1.5172, 1.5182, 1.5192] * 10}, bandwidth=1e-3
    )
    share_of_peak = (11 + 20 * np.exp(-0.5)) / 31
    assert 10**result.log10_lr == pytest.approx(1e-3 / 4e-5 / share_of_peak, rel=1e-3)


def test_seheults_lr_is_still_that_of_version_2():
    folder = Path(__file__).parents[1] / "stored" / "version_2"
    (then,) = json.loads((folder / "record.json").read_text(encoding="utf-8"))["evaluations"]
    (today,) = ec.evaluate(folder / "case.toml", ec.load_laboratory(folder / "lab.toml"))
    assert today.log10_lr == pytest.approx(then["log10_lr"])
