"""Simulated glass on which an LR can go wrong: rare, plainly different or otherwise measured."""

import numpy as np
import pandas as pd
import pytest

from evidence_core import InputError, audit, evaluate_inputs
from evidence_glass.elemental.model import Elemental
from evidence_glass.elemental.scores.methods import METHODS
from evidence_glass.elemental.simulation import ELEMENTS, ERROR_SD

NAMES = list(ELEMENTS)
# Takes the case's glass well away from every plant, though not outside the background's limit.
RARE = np.array([2.5, 0.6, 2.5, 0.6, 1.8, 0.4])


def evaluated(case, **changes):
    return evaluate_inputs(Elemental(), case | changes)


def scaled(frame, factors):
    return frame.assign(**frame[NAMES] * factors)


def both(case, factors):
    return {side: scaled(case[side], factors) for side in ("control", "recovered")}


def measured(case, count, scatter, seed, factors=1.0):
    """The control's glass again, with errors of `scatter` times the background's."""
    errors = scatter * ERROR_SD * np.random.default_rng(seed).standard_normal((count, len(NAMES)))
    return pd.DataFrame(
        case["control"][NAMES].mean().to_numpy() * factors * 10**errors, columns=NAMES
    )


@pytest.mark.parametrize("method", METHODS)
def test_rarity_does_not_outweigh_a_difference(case, method):
    rare = both(case, RARE)
    prepared = evaluated(case, **rare, method=method).prepared
    means = prepared.quantities["recovered_mean"] + np.linspace(0, 0.4, 80)[:, None] * np.eye(6)[4]
    outcome = prepared.run(prepared.quantities.replace({"recovered_mean": means})).outcome
    misled = (outcome.terms["log10_lr_of_score"] > 0) & (outcome.terms["log10_lr_of_closeness"] < 0)
    assert misled.any() and (outcome.log10_lr[misled] < 0).all()


@pytest.mark.parametrize("method", METHODS)
def test_glass_unlike_the_background_gains_nothing_and_gets_no_error_rates(case, method):
    usual = evaluated(case, method=method).to_dict()
    rare = evaluated(case, **both(case, RARE), method=method).to_dict()
    assert rare["raw_log10_lr"] > usual["raw_log10_lr"]
    assert 0 < rare["log10_lr"] <= min(usual["log10_lr"], np.log10(60))
    assert usual["validation"] and rare["validation"] is None
    assert "not of this case's kind" in rare["notes"][0]
    assert Elemental().section(rare)


def test_a_precise_case_is_not_matched_by_the_backgrounds_errors(case):
    control = measured(case, 6, 0.1, 1)
    same = evaluated(case, control=control, recovered=measured(case, 4, 0.1, 2))
    other = evaluated(case, control=control, recovered=measured(case, 4, 0.1, 2, 10**ERROR_SD))
    assert same.log10_lr > 1 and other.terms["log10_lr_of_closeness"] > 1
    assert other.log10_lr == 0
    assert same.to_dict()["validation"] is None and "times as widely" in same.to_dict()["notes"][0]


def test_an_imprecise_case_is_not_excluded_by_the_backgrounds_errors(case):
    result = evaluated(
        case,
        control=measured(case, 5, 2.6, 5),
        recovered=measured(case, 4, 2.6, 6, 10 ** (2 * ERROR_SD)),
    )
    assert result.terms["log10_lr_of_closeness"] < 0 == result.log10_lr


def test_more_fragments_than_the_trials_had_add_no_closeness(case):
    def closeness(count):
        sides = {side: case["control"].iloc[[0] * count] for side in ("control", "recovered")}
        return evaluated(case, **sides).terms["log10_closeness"]

    assert closeness(1) < closeness(2) < closeness(20) == closeness(200)


@pytest.mark.parametrize("factors", [[30, 0.02, 0.05, 0.03, 50, 1], [1, 1, 1, 1, 1, 300]])
def test_plainly_different_glass_supports_the_defence(case, factors):
    other = scaled(case["recovered"], factors)
    for sides in ({"recovered": other}, {"control": other}):
        result = evaluated(case, **sides)
        assert result.log10_lr == result.terms["log10_lower_bound"] < -1


def test_glasses_that_both_lie_off_the_scale_get_no_lr(case):
    assert "far outside" in evaluated(case, **both(case, [1, 1, 1, 1, 1, 300])).withheld


def test_a_bad_reading_names_itself_and_can_be_rejected(case):
    control = case["control"].assign(Ti=case["control"].Ti * [1, 0.2, 1])
    with pytest.raises(InputError, match=r"row 2, column 'Ti': this reading lies.*rejected"):
        evaluated(case, control=control)
    result = evaluated(case, control=control.assign(rejected=["", "The laser misfired", ""]))
    assert result.log10_lr == evaluated(case, control=control.iloc[[0, 2]]).log10_lr
    assert any("row 2" in n and "The laser misfired" in n for n in result.to_dict()["notes"])


def test_readings_of_one_fragment_are_one_fragment(case):
    def read_thrice(frame):
        fragments = frame.assign(fragment=range(len(frame)), surface="no")
        return pd.concat([fragments.assign(reading=reading) for reading in (1, 2, 3)])

    once = evaluated(case)
    for names in (["recovered"], ["control", "recovered", "background"]):
        thrice = evaluated(case, **{name: read_thrice(case[name]) for name in names})
        assert thrice.prepared.quantities["recovered_count"] == 2
        assert thrice.log10_lr == pytest.approx(once.log10_lr)
        assert thrice.raw_log10_lr == pytest.approx(once.raw_log10_lr)


def test_a_result_says_when_the_method_is_unpublished(case):
    for method, own in (("heavy-tailed", True), ("kernel", False)):
        record = evaluated(case, method=method).to_dict()
        assert any("software's own" in note for note in record["notes"]) == own
        assert "software's own" in Elemental().section(record)[-1].text


def test_the_items_names_do_not_move_the_lr(case):
    background = case["background"]
    names = np.random.default_rng(0).permutation(60)[background.item - 1]
    one = evaluated(case, method=None).to_dict()
    other = evaluated(case, method=None, background=background.assign(item=names)).to_dict()
    assert other["log10_lr"] == pytest.approx(one["log10_lr"], abs=1e-9)
    assert other["details"]["cllr_by_method"] == pytest.approx(one["details"]["cllr_by_method"])


def test_a_resampled_background_is_fitted_and_chosen_again(case):
    rng = np.random.default_rng(0)
    prepared = evaluated(case, method=None).prepared
    drawn = [Elemental().resampled(prepared, rng).fitted for _ in range(5)]
    for each in drawn:
        items = each.system.background
        assert len(items) == 60 > len(set(items.names))
        assert each.system.method == min(each.ranking, key=each.ranking.get)
    assert len({each.system.method for each in drawn}) > 1
    named = Elemental().resampled(evaluated(case, bandwidth=0.3).prepared, rng).fitted.system
    assert (named.method, named.scorer.bandwidth) == ("kernel", 0.3)


def test_one_concentration_among_logarithms_is_no_difference(case):
    logs = {n: case[n].assign(**np.log10(case[n][NAMES])) for n in ("control", "background")}
    slip = logs["control"][:1].assign(Sr=case["recovered"].Sr.iloc[0])
    with pytest.raises(InputError, match="other units"):
        evaluated(case, **logs, recovered=slip, transform="none")


def test_a_method_for_the_other_side_is_named_and_makes_the_result_brittle(case):
    # With fewer variables the trials overlap, so each method changes side at a place of its own.
    case |= {"variables": NAMES[1:5]}
    prepared = evaluated(case).prepared
    shifts = np.kron(np.eye(4), np.linspace(-0.3, 0.3, 300)[:, None])
    q = prepared.quantities.replace(
        {"recovered_mean": prepared.quantities["recovered_mean"] + shifts}
    )
    own, other = (
        Elemental().compute(q, prepared.fitted.with_method(method)).log10_lr
        for method in ("kernel", "heavy-tailed")
    )
    recovered = scaled(case["recovered"], 10 ** np.r_[0, shifts[np.argmin(own * other)], 0])
    request = {"model": "glass.elemental", "inputs": case | {"recovered": recovered}}
    (result,) = audit({"evaluation": [request]}, draws=500)
    rows = {row["label"]: row["log10_lr"] for row in result["audit"]["specifications"]}
    assert rows["the heavy-tailed method"] * result["log10_lr"] < 0
    assert (result["audit"]["verdict"], result["audit"]["cautious_log10_lr"]) == ("brittle", 0)
    assert "the heavy-tailed method" in " ".join(result["audit"]["sentences"])


def test_glass_between_the_two_kinds_of_trial_counts_for_neither_side(case):
    """The simulated background's trials are well apart, and a hull gives the gap its lowest LR."""
    prepared = evaluated(case).prepared
    shifts = np.linspace(0, 0.6, 600)[:, None] * np.eye(6)[4]
    means = {"recovered_mean": prepared.quantities["recovered_mean"] + shifts}
    outcome = prepared.run(prepared.quantities.replace(means)).outcome
    system = prepared.fitted.system
    trials = system.trials(system.design(3, 2), 4)
    least_of_one, most_of_two = (
        extreme(trials.closeness[trials.same_source == same])
        for extreme, same in ((np.min, True), (np.max, False))
    )
    closeness = outcome.terms["log10_closeness"]
    between = (most_of_two < closeness) & (closeness < least_of_one)
    # The recovered glass is moved in a straight line, so the first of these lie nearest.
    near = np.flatnonzero(between)[:5]
    assert len(near) == 5 and (outcome.terms["log10_lr_of_closeness"][near] == 0).all()
    assert (outcome.log10_lr[closeness < most_of_two] < -1).all()

    first = np.flatnonzero(between & (outcome.log10_lr == 0))[0]
    result = evaluated(case, recovered=scaled(case["recovered"], 10 ** shifts[first]))
    assert result.log10_lr == 0
    assert "counts for neither side" in result.to_dict()["statement"]

    sides = {
        "control": case["control"],
        "recovered": scaled(case["recovered"], 10 ** shifts[first]),
    }
    read_thrice = {
        side: table.assign(fragment=range(len(table))).iloc[np.arange(len(table)).repeat(3)]
        for side, table in sides.items()
    }
    statement = evaluated(case, **read_thrice).to_dict()["statement"]
    assert "apart, by Zr, though the ratio supports neither side" in statement


@pytest.mark.parametrize("method", ["normal", "kernel", "heavy-tailed"])
def test_a_wide_gap_leaves_plainly_different_glass_its_exclusion(method):
    """No two of these items are under 20 standard errors apart, so the trials leave a wide gap."""
    rng = np.random.default_rng(0)

    def measured(means, replicates):
        rows = means.repeat(replicates, axis=0)
        columns = dict(zip("abcdef", rng.normal(rows, 0.01).T, strict=True))
        return columns | {"item": np.arange(len(means)).repeat(replicates)}

    means, control = rng.normal(2, 0.5, (30, 6)), np.full((1, 6), 2.0)
    inputs = {"background": measured(means, 5), "control": measured(control, 3), "method": method}
    case = evaluate_inputs(Elemental(), inputs | {"recovered": measured(control, 2)}).prepared
    errors = np.linspace(0, 10, 500)
    means = case.quantities["control_mean"] + errors[:, None] * 0.01 * np.sqrt(1 / 3 + 1 / 2)
    log10_lrs = case.run(case.quantities.replace({"recovered_mean": means})).outcome.log10_lr
    assert (log10_lrs[errors < 3] == 0).any() and (log10_lrs[errors > 3] < -1).all()


def test_a_result_says_when_its_precision_could_not_be_checked(case):
    def unchecked(**sides):
        return "could not be checked" in " ".join(evaluated(case, **sides).to_dict()["notes"])

    assert unchecked(control=case["control"][:1], recovered=case["recovered"][:1])
    assert not unchecked(recovered=case["recovered"][:1])
