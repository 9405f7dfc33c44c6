"""Evett's and Walsh's models, from inputs to results. All numbers are made up or simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import evidence_core as ec
from evidence_core.brittleness.audit.auditing import audit_evaluation
from evidence_glass.surveys import fit_surveys

CONTROL = 1.519 + 1e-5 * np.array([50, 52, 53, 56, 57, 59, 60, 60, 62, 64])
RECOVERED = 1.519 + 1e-5 * np.array([40, 46, 47, 48, 50, 52, 52, 53, 56, 57, 57])
G = 323.029
P = {"p0": 0.636, "p1": 0.238}
SURVEY = pd.DataFrame(
    {"type": list("PPPSSSS"), "n": [0, 1, 2, 1, 2, 3, 5], "count": [150, 30, 9, 30, 10, 5, 3]}
)
SURVEYED = {"p0": None, "p1": None, "p_survey": SURVEY, "s_survey": SURVEY}
BACKGROUND = np.random.default_rng(0).normal(1.5182, 4e-3, 20_000)
MEASURED = {"fragments": None, "control": CONTROL, "recovered": CONTROL[2:6]}


def evett(**changes):
    inputs = {"fragments": 2, "expected_fragments": 3, **P, "s_n": 0.15, "f": 0.1}
    return ec.evaluate_inputs("glass.evett", inputs | changes)


def walsh(**changes):
    inputs = {"control": CONTROL, "recovered": RECOVERED, "t0": 0.2, "t_l": 0.6, **P}
    return ec.evaluate_inputs("glass.walsh", inputs | {"s_l": 0.029, "f1": 100} | changes)


def lr(evaluation):
    return 10**evaluation.log10_lr


def test_evett_worked_value():
    assert lr(evett(transfer_law="poisson")) == pytest.approx(39.9631, abs=5e-5)


def test_walsh_worked_value():
    link = 0.6 * 0.636 * G / (0.238 * 0.029 * 100)
    assert lr(walsh()) == pytest.approx(0.2 + link, rel=3e-6)
    assert lr(walsh(t0=0)) == pytest.approx(link, rel=3e-6)
    assert walsh().terms["df"] == pytest.approx(18.9688, abs=5e-5)


@pytest.mark.parametrize(
    ("windows", "matches", "expected"),
    [
        (1, [0], 0.2),
        (3, [0, 0], 0.008),
        (1, [1], 1843.144),
        (1, [0, 1], 943.521),
        (2, [2], 368.629),
        (2, [1, 2], 1738866.03),
    ],
)
def test_table_of_windows_and_groups(windows, matches, expected):
    result = evett(
        fragments=[3] * len(matches),
        matches=matches,
        expected_fragments=None,
        transfer=[[0.2, 0.1, 0.1, 0.6]] * windows,
        p2=0.087,
        s_n=[0.029] * len(matches),
        f=0.03,
    )
    assert lr(result) == pytest.approx(expected, rel=2e-6)
    assert ("windows" in result.statement) == (windows > 1)


def test_walsh_with_two_windows_and_two_groups():
    a, b = 0.6 * G / (0.029 * 100), 0.4 * G / (0.029 * 20)
    expected = 0.2 * 0.3 + 0.238 * (0.3 * a + 0.2 * b) / (2 * 0.087) + 0.636 * a * b / (2 * 0.087)
    result = walsh(
        control=[CONTROL, CONTROL + 0.01],
        recovered=[RECOVERED + 0.01, RECOVERED],
        t0=[0.2, 0.3],
        t_l=[0.6, 0.4],
        f1=[20, 100],
        p2=0.087,
    )
    assert lr(result) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("grouping", [False, True])
def test_finding_no_glass(grouping):
    assert lr(walsh(recovered=[], grouping=grouping)) == pytest.approx(0.2)
    assert lr(walsh(control=[CONTROL, CONTROL], recovered=[])) == pytest.approx(0.04)
    assert lr(evett(fragments=0)) == pytest.approx(0.25)
    assert lr(evett(fragments=0, expected_fragments=[1, 3])) == pytest.approx(1 / 8)
    nothing = evett(**MEASURED | {"recovered": [], "f": None, "background": BACKGROUND})
    assert lr(nothing) == pytest.approx(0.25)
    assert "No glass" in nothing.to_dict()["notes"][0]


def test_walsh_takes_poisson_transfer_or_a_table():
    typed = walsh(t0=np.exp(-4), t_l=stats.poisson.sf(2, 4))
    table = stats.poisson.pmf(range(5), 4)
    for given in ({"expected_fragments": 4, "transfer_law": "poisson"}, {"transfer": table}):
        assert walsh(t0=None, t_l=None, **given).log10_lr == pytest.approx(typed.log10_lr)


def test_evetts_match_test_is_welchs():
    p_value = stats.ttest_ind(CONTROL, RECOVERED, equal_var=False).pvalue
    measured = MEASURED | {"recovered": RECOVERED}
    assert lr(evett(**measured, match_significance=p_value * 1.01)) == pytest.approx(0.25)
    matching = evett(**measured, match_significance=p_value * 0.99)
    assert matching.log10_lr == pytest.approx(evett(fragments=11).log10_lr)


def test_two_fragments_do_not_match_far_glass_for_want_of_degrees_of_freedom():
    recovered = [1.5203, 1.5205]
    assert stats.ttest_ind(CONTROL, recovered, equal_var=False).pvalue > 0.01
    assert lr(evett(**MEASURED | {"recovered": recovered})) == pytest.approx(0.25)


def test_f_and_f1_from_a_background():
    density = stats.norm.pdf(CONTROL.mean(), 1.5182, 4e-3)
    assert walsh(f1=None, background=BACKGROUND).terms["f1"] == pytest.approx(density, rel=0.04)
    low, high = stats.ttest_ind(CONTROL, CONTROL[2:6], equal_var=False).confidence_interval(0.99)
    f = evett(**MEASURED, f=None, background=BACKGROUND).terms["f"]
    assert f == pytest.approx(density * (high - low), rel=0.04)


def test_audit_shows_evetts_jump_beside_walshs_slope():
    both = evett(**MEASURED), walsh(recovered=MEASURED["recovered"])
    cliffs = [audit_evaluation(one, draws=2000)["measurement"]["cliffs"]["flip"] for one in both]
    assert [cliff["kind"] for cliff in cliffs] == ["jump", "slope"]


def test_survey_terms_and_their_uncertainty():
    p, s = fit_surveys(SURVEY)
    p0, p1 = stats.zipf.pmf([1, 2], p.shape)
    surveyed = evett(**SURVEYED, s_n=None)
    assert lr(surveyed) == pytest.approx(lr(evett(p0=p0, p1=p1, s_n=stats.zipf.pmf(2, s.shape))))
    typed = walsh(p0=p0, p1=p1, s_l=stats.zipf.sf(2, s.shape))
    assert lr(walsh(**SURVEYED, s_l=None)) == pytest.approx(lr(typed))
    # P0/P1 is 2 to the power of the shape.
    factors = {one["name"]: one for one in audit_evaluation(surveyed, draws=2000)["factors"]}
    change = p.standard_error * np.log10(2)
    assert factors["p_survey"]["change_per_sd"] == pytest.approx(change, rel=0.01)


def test_grouping_equals_giving_the_groups():
    groups = [CONTROL[:2] - 2e-3, RECOVERED, CONTROL[:4] + 1e-3]
    pooled = np.random.default_rng(1).permutation(np.concatenate(groups))
    inputs = {**SURVEYED, "s_l": None, "f1": None, "background": BACKGROUND}
    grouped = walsh(recovered=pooled, grouping=True, **inputs)
    assert grouped.log10_lr == pytest.approx(walsh(recovered=groups, **inputs).log10_lr)
    assert grouped.to_dict()["details"]["sizes"] == [2, 11, 4]
    t0, link, p = (grouped.terms[name] for name in ("t0", "link", "p"))
    assert lr(grouped) == pytest.approx(t0 + link.sum() * p[2] / (3 * p[3]))
    assert 0 < grouped.log10_lr < walsh(**inputs).log10_lr


def test_a_batch_groups_the_shared_fragments_too():
    inputs = {"control": CONTROL, "recovered": [*RECOVERED, 1.53], "grouping": True, **P}
    inputs |= {"t_l": 0.6, "p2": 0.087, "s_l": 0.029, "f1": [100, 5]}
    result = ec.batch("glass.walsh", {"t0": [0.2]}, inputs=inputs)
    assert result.log10_lr[0] == pytest.approx(walsh(**inputs).log10_lr)
    with pytest.raises(ec.InputError, match="with grouping"):
        ec.batch("glass.walsh", {"t0": [0.2], "recovered_mean": [1.52]}, inputs=inputs)


def test_a_small_group_never_turns_a_match_into_support_for_the_defence():
    inputs = {"p2": 0.087, "f1": [100, 100]}
    assert "fewer than three" in walsh(recovered=[CONTROL[:2], CONTROL + 0.01], **inputs).withheld
    far = walsh(recovered=[CONTROL[:2] - 0.01, CONTROL + 0.01], **inputs)
    assert lr(far) == pytest.approx(0.2)
    beside = walsh(recovered=[CONTROL[:2], RECOVERED], **inputs).to_dict()
    assert beside["log10_lr"] > 1
    assert "Group 1 resembles window 1" in beside["notes"][0]


def test_a_wide_control_is_noted():
    assert "window 1 spread more" in walsh(control=[1.519, 1.5195, 1.52]).to_dict()["notes"][0]


def test_perturbed_cases_stay_possible():
    tables = [[0.2, 0.3, 0.5], [0.1, 0.1, 0.4]]
    case = evett(
        fragments=[1, 2],
        matches=[1, 2],
        s_n=[0.6, 0.15],
        p2=0.126,
        expected_fragments=None,
        transfer=tables,
    ).prepared
    size = sum(factor.dimensions for factor in case.factors)
    q = case.perturbed(case.factors, 2 * np.random.default_rng(2).normal(size=(500, size)))
    np.testing.assert_allclose(q.transfer[:, 0].sum(axis=1), 1)
    assert q.transfer[:, 1].sum(axis=1).max() < 1
    assert q.transfer.std(axis=0).min() > 0.02
    assert (q.p0 + q.p1 + q.p2).max() <= 1 + 1e-9
    assert q.fragments.min() == 1 < q.fragments[:, 0].max()


def test_a_mean_moves_by_the_larger_of_its_own_standard_error_and_sigmas():
    groups = {"recovered": [RECOVERED, [1.53, 1.53001]], "f1": [100, 5], "p2": 0.087}
    case = walsh(**groups).prepared
    factor = next(factor for factor in case.factors if factor.name == "recovered")
    moved = case.perturbed([factor], np.ones((1, 2))).recovered_mean
    np.testing.assert_allclose(
        moved - case.quantities.recovered_mean, [[stats.sem(RECOVERED), 4e-5 / 2**0.5]]
    )


def test_the_sum_is_calibrated_when_whole_findings_are_simulated():
    """Two windows and up to three groups, drawn from the story and not from the formula."""
    rng, size, f, p = np.random.default_rng(3), 6000, 0.3, [0.5, 0.3, 0.15, 0.05]
    means, known = [], {}
    for prosecution in (True, False):
        weights = []
        for _ in range(size):
            kinds = [
                (rng.integers(1, 3), rng.choice(3, p=[1 - 2 * f, f, f]))
                for _ in range(rng.choice(4, p=p))
            ]
            left = rng.choice(3, 2, p=[0.4, 0.35, 0.25]) * prosecution
            found = tuple(sorted(kinds + [(n, window) for window, n in enumerate(left, 1) if n]))
            if found not in known:
                sizes, matches = np.array(found or [(0, 0)]).T
                known[found] = lr(
                    evett(
                        fragments=sizes,
                        matches=matches,
                        expected_fragments=None,
                        transfer=[[0.4, 0.35, 0.25]] * 2,
                        p0=p[0],
                        p1=p[1],
                        p2=[*p[2:], 1e-12, 1e-24],
                        s_n=[0.5] * len(sizes),
                        f=f,
                    )
                )
            weights.append((1 if prosecution else known[found]) / (1 + known[found]))
        means.append(np.mean(weights))
    assert means[0] == pytest.approx(means[1], abs=0.012)


def test_batches():
    counts = ec.batch(
        "glass.evett",
        {"fragments": [2, 0, 2], "matches": [1, 0, 0]},
        inputs={"expected_fragments": 3, **P, "s_n": 0.15, "f": 0.1},
    )
    np.testing.assert_allclose(
        10**counts.log10_lr,
        [0.25 + 0.636 * 0.25 * 0.75**2 / (0.238 * 0.015), 0.25, 0.25],
        rtol=2e-6,
    )
    sd = RECOVERED.std(ddof=1)
    rows = {
        "recovered_mean": [RECOVERED.mean()] * 5,
        "n": [11, 2, 11, 11, 11],
        "recovered_sd": [sd, sd, 1e-3, np.nan, sd],
        "g": [np.nan, np.nan, np.nan, np.nan, 2 * G],
    }
    shared = {"control": CONTROL, "t0": 0, "t_l": 0.6, **P, "s_l": 0.029, "f1": 100}
    result = ec.batch("glass.walsh", rows, inputs=shared)
    np.testing.assert_allclose(10 ** result.log10_lr[[0, 4]] / lr(walsh(t0=0)), [1, 2], rtol=1e-5)
    for reason, words in zip(
        result.withheld[1:4], ["three or more", "mixture", "spread"], strict=True
    ):
        assert words in reason


@pytest.mark.parametrize(
    ("model", "changes", "message"),
    [
        (evett, {"p0": 0.9}, r"p0 \+ p1"),
        (evett, {"p2": [0.1, 0.1]}, r"p0 \+ p1 \+ p2"),
        (evett, {"f": None}, "give f, or background"),
        (evett, {"f": None, "background": BACKGROUND}, "only with measurements"),
        (evett, {"fragments": 2.5}, "whole number"),
        (evett, {"fragments": [2, 3]}, "give matches"),
        (evett, {"expected_fragments": [2, 3]}, "give matches"),
        (evett, {"matches": 2}, "names a window"),
        (evett, {"matches": [1, 0]}, "matches needs a value for each group"),
        (evett, {"fragments": [2, 3], "matches": [1, 0], "p2": 0.1}, r"s_n.*sizes \[2, 3\]"),
        (evett, {"fragments": [2, 3], "matches": [1, 0], "s_n": [0.2, 0.1]}, "up to P2"),
        (evett, {"fragments": [2, 0], "matches": [1, 0], "s_n": [0.2, 0.1], "p2": 0.1}, "leave it"),
        (evett, {"expected_fragments": None, "transfer": [0.5, 0.4]}, "transfer table"),
        (evett, {"expected_fragments": None, "transfer": [0.5, 0.4, 0.3]}, "more than 1"),
        (evett, {"expected_fragments": None, "transfer": [[0.5, 0.4], [0.3]]}, "equally long"),
        (evett, {"grouping": True}, "needs the recovered measurements"),
        (evett, MEASURED | {"control": 1.5195}, "two or more control"),
        (walsh, {"recovered": [1.5195, 1.51952]}, "three or more"),
        (walsh, {"control": [1.5195] * 3, "recovered": [1.5196] * 3}, "some spread"),
        (walsh, {"control": 1.5195}, "two or more control"),
        (walsh, {"control": []}, "from 1 to 6 windows"),
        (walsh, {"control": [CONTROL] * 7}, "from 1 to 6 windows"),
        (walsh, {"recovered": [CONTROL] * 31, "f1": [1] * 31}, "at most 30 groups"),
        (walsh, {"recovered": [*RECOVERED, 1.521]}, "mixture.*grouping = true"),
        (walsh, {"recovered": [RECOVERED, [1.52, 1.521]]}, "group 2 are a mixture"),
        (walsh, {"recovered": [RECOVERED] * 2, "grouping": True}, "as one list"),
        (walsh, {"recovered": [RECOVERED] * 2, "p2": 0.1}, "f1 needs a value for each group"),
        (walsh, {"t0": 0.5}, r"t0 \+ t_l"),
        (walsh, {"t0": [0.1, 0.2]}, "t0 needs a value for each window"),
        (walsh, {"t0": None}, "give t0 with t_l"),
        (walsh, {"t0": None, "t_l": None, "transfer": [0.5, 0.4]}, "T2 at least"),
        (walsh, {"s_l": None, "s_survey": SURVEY[:4]}, "single fragment"),
        (walsh, {"s_l": None, "s_survey": SURVEY[:3]}, "0 surveys of type S"),
    ],
)
def test_bad_input(model, changes, message):
    with pytest.raises(ec.InputError, match=message):
        model(**changes)


def test_walsh_is_calibrated_on_whole_simulated_findings():
    """Chance glass is made common and alike, so that a link wrong by a quarter would show."""
    alike = np.random.default_rng(0).normal(1.5195, 3e-4, 2000)
    case = walsh(p0=0.5, p1=0.4, s_l=0.8, f1=None, background=alike).prepared
    rng, means = np.random.default_rng(1), []
    for prosecution in (True, False):
        batches = case.model.examinations(rng, 100_000, prosecution, case)
        results = [case.run(case.quantities.replace(each.quantities)) for each in batches]
        lrs = 10 ** np.concatenate([each.log10_lr for each in results])
        means.append(np.nan_to_num((1 if prosecution else lrs) / (1 + lrs)).mean())
    assert means[0] == pytest.approx(means[1], abs=0.004)
    assert not case.model.departure


@pytest.mark.parametrize(
    ("prosecution", "weights"),
    [
        (True, [0.2 * 0.5, 0.2 * 0.5 + 0.2 * 0.08, 0.6 * 0.5 + 0.2 * 0.32]),
        (False, [0.5, 0.08, 0.32]),
    ],
)
def test_cases_of_at_most_one_group_keep_the_models_own_proportions(prosecution, weights):
    """No glass, a small group and a large one, with T0 = 0.2 and TL = 0.6."""
    case = walsh(p0=0.5, p1=0.4, s_l=0.8).prepared
    found = case.model.simulate(np.random.default_rng(1), 20_000, prosecution, case)
    n = found["n"]
    shares = np.bincount(np.digitize(n, [1, 3])) / len(n)
    np.testing.assert_allclose(shares, np.divide(weights, sum(weights)), atol=0.012)
    lrs = 10 ** case.run(case.quantities.replace(found)).log10_lr
    np.testing.assert_allclose(lrs[n == 0], 0.2)
    assert np.isnan(lrs[(n > 0) & (n < 3)]).all()


def test_simulated_single_fragments_and_typed_f_do_not_stop_a_comparison():
    """One fragment has a standard deviation of NaN."""
    (entry,) = ec.compare_brittleness("glass.walsh", cases=10, jobs=1).to_dict()["models"]
    assert entry["cases_from"] == "simulator"
    given = {"control": CONTROL, "recovered": RECOVERED, "expected_fragments": 3}
    case = ec.evaluate_inputs("glass.evett", given | {"p0": 0.6, "p1": 0.2, "s_n": 0.1, "f": 0.1})
    assert case.model.simulate(np.random.default_rng(0), 10, True, case.prepared) is None
