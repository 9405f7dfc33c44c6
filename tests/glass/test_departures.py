"""Where a reported LR departs from the published one, and why. All numbers are made up."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import evidence_core as ec
from evidence_glass import fit_surveys

CONTROL = 1.519 + 1e-5 * np.array([50, 52, 53, 56, 57, 59, 60, 60, 62, 64])
THREE = np.array([1.51952, 1.51961, 1.51959])
TYPED = {"p0": 0.636, "p1": 0.238, "s_l": 0.029, "f1": 100}
EVETT = {"p0": 0.636, "p1": 0.238, "s_n": 0.05, "f": 0.03}
INFLATED = pd.DataFrame({"type": "P", "n": [0, 1, 2, 3, 5], "count": [600, 8, 7, 4, 2]})


def walsh(**inputs):
    usual = {"control": CONTROL, "recovered": THREE, "t0": 0.2, "t_l": 0.6, **TYPED}
    return ec.evaluate_inputs("glass.walsh", usual | inputs)


def welch_density(difference, control, recovered):
    df = stats.ttest_ind(control, recovered, equal_var=False).df
    return stats.t.pdf(difference, df, scale=np.hypot(stats.sem(control), stats.sem(recovered)))


@pytest.mark.parametrize("widths", [0.5, 1.99, 3, 4.5, 8])
def test_walshs_tail_falls_at_least_as_fast_as_a_normal(widths):
    s = 1.5 * 4e-5 * np.sqrt(1 / 10 + 1 / 3)
    result = walsh(recovered=THREE - THREE.mean() + CONTROL.mean() + widths * s)
    published = welch_density(widths * s, CONTROL, THREE)
    normal = welch_density(2 * s, CONTROL, THREE) * stats.norm.pdf(widths) / stats.norm.pdf(2)
    limited = published if widths < 2 else min(published, normal)
    for log10_lr, g in ((result.raw_log10_lr, published), (result.log10_lr, limited)):
        assert 10**log10_lr == pytest.approx(0.2 + 0.6 * 0.636 * g / (0.238 * 2.9), rel=1e-6)


def test_a_control_that_varies_widely_is_not_excluded_by_the_usual_sigma():
    toughened = CONTROL.mean() + 4 * (CONTROL - CONTROL.mean())
    assert walsh(control=toughened, recovered=THREE + 2.2e-4).log10_lr > 0
    assert walsh(recovered=THREE + 2.2e-4).log10_lr < 0


def evett(**inputs):
    usual = {"control": CONTROL, "recovered": THREE, "expected_fragments": 4, **EVETT}
    return ec.evaluate_inputs("glass.evett", usual | inputs)


@pytest.mark.parametrize("level", [0.05, 0.01, 0.001])
def test_evetts_match_must_pass_a_normal_test_as_well_as_welchs(level):
    reach = stats.norm.isf(level / 2) * 2 * 4e-5 * np.sqrt(1 / 10 + 1 / 2)
    background = np.linspace(1.51, 1.53, 2000)
    inside, outside = (
        CONTROL.mean() + share * reach + np.array([-6e-5, 6e-5]) for share in (0.99, 1.01)
    )
    assert stats.ttest_ind(CONTROL, outside, equal_var=False).pvalue > level
    assert evett(recovered=outside, match_significance=level).log10_lr == pytest.approx(
        np.log10(0.2)
    )
    matching = evett(recovered=inside, match_significance=level, f=None, background=background)
    assert matching.log10_lr > 1
    assert matching.terms["f"] == pytest.approx(2 * reach / 0.02, rel=0.01)


def test_evett_allows_for_a_control_that_varies_widely():
    toughened, wide = CONTROL.mean() + 4 * (CONTROL - CONTROL.mean()), 2 * THREE - THREE.mean()
    assert evett(control=toughened, recovered=wide + 1.8e-4).log10_lr > 0
    assert evett(recovered=wide + 1.8e-4).log10_lr < 0


def test_pooling_does_not_part_a_group_from_the_window_that_it_matches():
    near = CONTROL.mean() + 0.3 * (CONTROL - CONTROL.mean())
    windows = [near, near + 5e-5]
    assert stats.ttest_ind(np.ravel(windows), near, equal_var=False).pvalue < 0.01
    assert evett(control=windows, recovered=near).log10_lr > 1
    assert evett(control=windows, recovered=near - 5e-5).log10_lr < 0


@pytest.mark.parametrize("model", ["glass.seheult", "glass.grove"])
def test_the_limit_of_reporting(model):
    inputs = {"control": 1.5182, "recovered": 1.5192, "sigma": 4e-5, "mu": 1.5182, "tau": 4e-3}
    result = ec.evaluate_inputs(model, inputs)
    assert (result.log10_lr, result.bounded) == (-3, True)
    assert result.raw_log10_lr < -60
    assert "limit of reporting" in result.statement
    assert "validation" not in result.statement
    assert ec.evaluate_inputs(model, inputs | {"lowest_lr": 1e-6}).log10_lr == pytest.approx(-6)
    assert ec.evaluate_inputs(model, inputs | {"lowest_lr": 0}).log10_lr == result.raw_log10_lr


def test_walsh_without_t0_stops_at_that_limit_too():
    assert walsh(t0=0, recovered=THREE + 0.002).log10_lr == -3
    assert walsh(t0=1e-5, recovered=THREE + 0.002).log10_lr == pytest.approx(-5)


def test_sigma_must_lie_below_the_spread_between_glasses():
    pair = {"control": 1.5182, "recovered": 1.5182}
    with pytest.raises(ec.InputError, match=r"sigma \(0.004\) is not below tau"):
        ec.evaluate_inputs("glass.grove", pair | {"sigma": 4e-3, "mu": 1.5182, "tau": 4e-5})
    with pytest.raises(ec.InputError, match="not below the background's"):
        walsh(f1=None, background=np.linspace(1.51, 1.52, 50), sigma=4e-3)
    rows = ec.batch(
        "glass.seheult", {"tau": [4e-3, 1e-5]}, inputs=pair | {"sigma": 4e-5, "mu": 1.5}
    )
    assert ["not below" in reason for reason in rows.withheld] == [False, True]


@pytest.mark.parametrize(("model", "terms"), [("glass.walsh", TYPED), ("glass.evett", EVETT)])
def test_twin_windows_are_one_source(model, terms):
    """A sum of Poisson counts is Poisson, so under that law the two must agree exactly."""

    def log10_lr(control, means, law="poisson"):
        inputs = {"control": control, "recovered": THREE, "expected_fragments": means, **terms}
        return ec.evaluate_inputs(model, inputs | {"transfer_law": law}).log10_lr

    twins, other = [CONTROL[::2], CONTROL[1::2]], CONTROL + 0.01
    assert log10_lr(twins, [2, 5]) == pytest.approx(log10_lr(CONTROL, 7))
    assert log10_lr([twins[0], other, twins[1]], [2, 1, 5]) == pytest.approx(
        log10_lr([CONTROL, other], [7, 1])
    )
    table = stats.nbinom.pmf(range(30), 3, 1 / 3)
    convolved = ec.evaluate_inputs(
        model, {"control": CONTROL, "recovered": THREE, "transfer": table, **terms}
    )
    triplets = [CONTROL[start::3] for start in range(3)]
    assert log10_lr(triplets, 2, "geometric") == pytest.approx(convolved.log10_lr)


def test_windows_part_without_a_jump():
    gaps = np.linspace(0, 2e-4, 81)
    results = [walsh(control=[CONTROL, CONTROL + gap], t0=0.01, t_l=0.9) for gap in gaps]
    assert np.abs(np.diff([one.log10_lr for one in results])).max() < 0.15
    assert results[0].log10_lr > results[0].raw_log10_lr + 1
    assert results[-1].log10_lr == pytest.approx(results[-1].raw_log10_lr, abs=0.01)
    texts = [str(one.model.section(one.to_dict())) for one in results[::40]]
    assert "window 1 and window 2 cannot be told apart" in texts[0]
    assert "can hardly be told apart" in texts[1]
    assert "told apart" not in texts[2]


def test_the_inflated_fit_maximises_its_likelihood():
    j, counts = INFLATED.n + 1, INFLATED["count"]

    def probabilities(pi, shape, j=j):
        return pi * (j == 1) + (1 - pi) * stats.zipf.pmf(j, shape)

    def loss(parameters):
        return -counts @ np.log(probabilities(*parameters))

    best = optimize.minimize(loss, [0.5, 2], method="Nelder-Mead", bounds=[(0, 0.99), (1.1, 9)])
    (chosen,), (plain,) = fit_surveys(INFLATED), fit_surveys(INFLATED, "zeta")
    fit = chosen.to_dict()
    assert [fit["inflation"], fit["shape"]] == pytest.approx(best.x, abs=1e-3)
    assert fit["gain"] == pytest.approx(2 * (loss([0, plain.shape]) - best.fun), abs=1e-4)
    p0, p1 = probabilities(*best.x, np.array([1, 2]))
    assert fit["terms"]["P1"]["observed"] == 8
    assert fit["terms"]["P1"]["fitted"] == pytest.approx(621 * p1, rel=1e-3)
    surveyed = {"p0": None, "p1": None, "p_survey": INFLATED}
    assert walsh(**surveyed).log10_lr == pytest.approx(walsh(p0=p0, p1=p1).log10_lr, abs=1e-3)
    asked = walsh(**surveyed | {"p_survey": {"file": INFLATED, "fit": "zeta"}})
    assert asked.terms["p"] == pytest.approx(stats.zipf.pmf([1, 2], plain.shape))


def test_counts_from_a_plain_zeta_seldom_take_the_inflated_fit():
    rng, fits = np.random.default_rng(0), []
    for _ in range(100):
        n, counts = np.unique(rng.zipf(2.5, 200), return_counts=True)
        fits += fit_surveys({"type": ["S"] * len(n), "n": n, "count": counts})
    assert sum(one.fit == "inflated" for one in fits) <= 7
