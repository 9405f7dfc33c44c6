import numpy as np
import pytest
from scipy import integrate, stats

import evidence_core as ec

POPULATION = {"sigma": 4e-5, "mu": 1.5182, "tau": 4e-3}
CLOTHING = {"p0": 0.6, "p1": 0.25, "p2": [0.15, 1e-12, 1e-12], "expected_fragments": [3, 1]}
BACKGROUND = np.random.default_rng(0).normal(1.5182, 4e-3, 500).round(5)
# Walsh's model takes a small group for chance, so it understates wherever a window can leave one.
NO_SMALL_TRANSFER = {"expected_fragments": None, "t0": [0.3, 0.6], "t_l": [0.7, 0.4]}
SIDES = ("prosecution", "defence")


def preassessed(model, inputs, draws=None):
    (result,) = ec.preassess({"evaluation": [{"model": model, "inputs": inputs}]}, draws=draws)
    return result["preassessment"]


def seheult_above(threshold, same_source, m, n):
    """P(LR > threshold, and the recovered mean within 3 deviations), by quadrature.

    In units of tau from mu. Given the control mean x, log LR is a parabola in the recovered mean.
    """
    noise = (POPULATION["sigma"] / POPULATION["tau"]) ** 2
    of_x, of_y = 1 + noise / m, 1 + noise / n
    given_x = of_y - 1 / of_x
    reach = 3 * of_y**0.5 if threshold > 1 else np.inf

    def share(x):
        mean = x / of_x
        constant = np.log(of_y / given_x) - mean**2 / given_x - 2 * np.log(threshold)
        roots = np.roots([1 / of_y - 1 / given_x, 2 * mean / given_x, constant])
        ends = np.sort(roots.real).clip(-reach, reach)
        centre, variance = (mean, given_x) if same_source else (0, of_y)
        return np.ptp(stats.norm.cdf(ends, centre, variance**0.5), axis=0)

    x = np.linspace(-4, 4, 401)
    return integrate.trapezoid([share(each) for each in x] * stats.norm.pdf(x, 0, of_x**0.5), x)


def test_seheult_agrees_with_quadrature_before_any_measurement():
    planned = {"control": {"planned": 10}, "recovered": {"planned": 2}}
    found = preassessed("glass.seheult", POPULATION | planned, draws=200_000)
    assert [each["readings"] for each in found["measurements"]] == [10, 2]
    for side in SIDES:
        assert sum(row["probability"] for row in found[side]) == pytest.approx(1)
        cumulative = np.cumsum([row["probability"] for row in found[side]])
        for row, threshold in {3: 1000, 4: 100, 5: 10, 6: 2}.items():
            expected = seheult_above(threshold, side == "prosecution", 10, 2)
            error = (expected * (1 - expected) / 200_000) ** 0.5
            assert cumulative[row] == pytest.approx(expected, abs=4 * error + 2e-4)


def test_evetts_findings_for_two_windows_have_their_exact_probabilities():
    found = preassessed("glass.evett", CLOTHING | {"f": 0.05, "s_n": 0.1}, draws=100_000)
    none, no_match, small, large = found["findings"]
    # By the geometric law, T0 is 1 / (1 + mean), and three or more have (mean / (1 + mean))³.
    t0, by_chance = 1 / 4 / 2, np.array([0.6, 0.25, 0.15])
    unmatched = by_chance @ 0.9 ** np.arange(3) - 0.6
    not_large = by_chance @ (1 - 0.1 * stats.zipf.sf(2, 2)) ** np.arange(3)
    expected = [
        (none, 0.6 * t0, 0.6),
        (no_match, unmatched * t0, unmatched),
        (large, 1 - (1 - 0.75**3) * (1 - 0.5**3) * not_large, 1 - not_large),
    ]
    for row, *shares in expected:
        assert [row[side] for side in SIDES] == pytest.approx(shares, abs=0.005)
    assert 10 ** none["median_log10_lr"] == pytest.approx(t0)
    assert small["finding"] == "a small matching group"


@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        ("glass.evett", {"f": [0.05, 0.1], "s_n": 0.1}),
        ("glass.evett", {"background": BACKGROUND, "s_n": 0.1}),
        ("glass.walsh", {"f1": 95, "s_l": 0.5, **NO_SMALL_TRANSFER}),
        ("glass.walsh", {"background": BACKGROUND, "s_l": 0.5, **NO_SMALL_TRANSFER}),
    ],
)
def test_each_band_is_as_much_more_probable_as_it_says(model, inputs):
    """Holds only where the simulator and the formula describe the same world."""
    found = preassessed(model, CLOTHING | inputs, draws=40_000)
    limits = {"weak": (2, 10), "moderate": (10, 100), "moderately strong": (100, 1000)}
    checked = 0
    for first, second in zip(*(found[side] for side in SIDES), strict=True):
        shares = first["probability"], second["probability"]
        if first["supports"] == "prosecution" and min(shares) > 3e-4:
            low, high = limits[first["band"].removesuffix(" support")]
            assert low / 1.5 < shares[0] / shares[1] < 1.5 * high
            checked += 1
    assert checked


def test_measured_twin_windows_leave_one_group():
    readings = 1.5182 + 4e-5 * np.array([-1, 1, 0, -1, 1, 0])
    given = CLOTHING | {
        "background": BACKGROUND,
        "s_l": 0.2,
        "control": [readings, readings + 1e-6],
    }
    found = preassessed("glass.walsh", given)
    assert not found["measurements"][0]["simulated"]
    together = np.convolve(*(stats.geom.pmf([1, 2, 3], 1 / (1 + mean)) for mean in (3, 1)))
    assert found["findings"][3]["prosecution"] == pytest.approx(1 - together[:3].sum(), abs=0.015)


def test_stand_ins_do_not_decide_whether_a_case_is_refused():
    found = preassessed("glass.seheult", POPULATION | {"sigma": 5e-6}, draws=1000)
    assert sum(row["probability"] for row in found["prosecution"][:6]) > 0.99


@pytest.mark.parametrize(
    "transfer",
    [
        {"expected_fragments": 3},
        {"transfer": [0.25, 0.25, 0.5]},
        {"transfer": {"transferred": 50, "hours": 2}},
    ],
)
def test_one_transfer_serves_every_measured_window(transfer):
    given = {"p0": 0.6, "p1": 0.25, "f": 0.05, "s_n": 0.1, **transfer}
    one, two = (
        preassessed("glass.evett", given | {"control": [[1.5182, 1.51824]] * count}, draws=500)
        for count in (1, 2)
    )
    t0, both = (found["findings"][0]["median_log10_lr"] for found in (one, two))
    assert both == pytest.approx(2 * t0)


def test_a_measurement_that_is_not_simulated_must_exist(toys, monkeypatch):
    model = ec.models()["toy.shift"]
    monkeypatch.setattr(type(model), "simulate", lambda _, rng, size, *__: {"shift": np.ones(size)})
    with pytest.raises(ec.InputError, match=r"'readings' is missing, and toy\.shift does not"):
        preassessed("toy.shift", {"shift": 1, "sigma": 1})


@pytest.mark.parametrize(
    ("model", "inputs", "message"),
    [
        ("toy.shares", {"p0": 0.5, "p1": 0.2}, "has no simulator"),
        ("glass.grove", POPULATION | {"p_transfer": 0.6, "p_other": 0.3}, "case of this form"),
        ("glass.seheult", POPULATION | {"sigma": {"planned": 3}}, "only a list of measurements"),
        ("glass.seheult", POPULATION | {"control": {"planned": 0}}, "inputs.control: 0 is outside"),
        ("glass.walsh", CLOTHING | {"recovered": {"planned": 3}}, "cannot be planned"),
        (
            "glass.walsh",
            CLOTHING | {"control": {"planned": 1}, "f1": 95, "s_l": 0.1},
            "two or more",
        ),
    ],
)
def test_what_cannot_be_simulated_is_refused(toys, model, inputs, message):
    with pytest.raises(ec.InputError, match=message):
        preassessed(model, inputs)


def test_a_model_is_validated_on_its_simulator(toys, evidence):
    summary = evidence("validate", "--model", "toy.shift", "--resamples", 100, "--json").json
    # Three readings with a shift of one deviation.
    assert summary["auc"] == pytest.approx(stats.norm.cdf(1.5**0.5), abs=0.008)
    assert summary["misleading_first"] == pytest.approx(stats.norm.sf(0.75**0.5), abs=0.012)
    assert "simulated by the model itself" in summary["notes"][0]
    for arguments in [(), ("a.csv", "--model", "toy.shift"), ("a.csv", "--draws", 100)]:
        assert "give a table" in evidence("validate", *arguments).err


def test_p_terms_that_stop_early_are_continued_and_leave_no_examination_without_an_lr():
    given = {"p0": 0.5, "p1": 0.25, "f": 0.1, "s_n": 0.1, "expected_fragments": 3}
    found = preassessed("glass.evett", given, draws=40_000)
    assert found["withheld"] == []
    assert any("leave 0.25 for more groups" in note for note in found["notes"])
    # The terms halve, so no group matches with the sum of 0.5 * 0.45^k.
    assert found["findings"][1]["defence"] == pytest.approx(0.5 / 0.55 - 0.5, abs=0.008)


def test_evetts_findings_are_sorted_by_his_own_test():
    given = {"p0": 1 - 1e-6, "p1": 1e-6, "s_n": 0.1, "transfer": [1e-6, 0, 0, 0, 0, 1 - 1e-6]}
    given |= {"background": BACKGROUND, "match_significance": 0.05}
    found = preassessed("glass.evett", given, draws=4000)
    against = sum(r["probability"] for r in found["prosecution"] if r["supports"] == "defence")
    assert found["findings"][1]["prosecution"] == pytest.approx(against)
    assert against == pytest.approx(0.05, abs=0.015)


def test_the_summary_says_how_often_there_is_no_lr(evidence, tmp_path):
    ec.new_case("glass.walsh", tmp_path / "case")
    text = " ".join(evidence("preassess", tmp_path / "case/case.toml", "--draws", 500).out.split())
    assert "No likelihood ratio (LR) could be given for" in text
    assert "for the defence; no LR in" in text
