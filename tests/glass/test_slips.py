"""Slips that would otherwise give a plausible but wrong number. All numbers are made up."""

import numpy as np
import pandas as pd
import pytest

import evidence_core as ec
from evidence_glass import fit_surveys

CONTROL, RECOVERED = [1.51950, 1.51953, 1.51956, 1.51959], [1.51952, 1.51957, 1.51949]
BACKGROUND = np.random.default_rng(0).normal(1.5182, 4e-3, 500)
SHARED = {"expected_fragments": 3, "p0": 0.636, "p1": 0.238}
MEASURED = {"control": CONTROL, "recovered": RECOVERED}
COUNTED = {"fragments": 2, "s_n": 0.15, "f": 0.1, **SHARED}
CASES = {
    "glass.seheult": {**MEASURED, "sigma": 4e-5},
    "glass.grove": {**MEASURED, "sigma": 4e-5},
    "glass.evett": {**MEASURED, **SHARED, "s_n": 0.1},
    "glass.walsh": {**MEASURED, **SHARED, "s_l": 0.03},
}


def evaluate(model, **changes):
    return ec.evaluate_inputs(model, CASES[model] | {"background": BACKGROUND} | changes)


def notes(model, **changes):
    return " ".join(evaluate(model, **changes).prepared.reduction.notes)


def test_a_column_cannot_drop_a_window():
    two_windows = COUNTED | {"expected_fragments": [3, 3], "matches": 1}
    with pytest.raises(ec.InputError, match="one value a row, and the case has 2"):
        ec.batch("glass.evett", {"expected_fragments": [3, 4]}, inputs=two_windows)


@pytest.mark.parametrize(
    ("model", "inputs", "rows", "term"),
    [
        ("glass.evett", COUNTED, {"fragments": [8]}, "s_n"),
        ("glass.evett", CASES["glass.evett"] | {"f": 0.1}, {"n": [3, 8]}, "s_n"),
        ("glass.evett", CASES["glass.evett"] | {"f": 0.1}, {"control_mean": [1.53]}, "f"),
        ("glass.walsh", CASES["glass.walsh"] | {"f1": 95}, {"recovered_mean": [1.53]}, "f1"),
    ],
)
def test_a_typed_term_cannot_serve_other_findings(model, inputs, rows, term):
    with pytest.raises(ec.InputError, match=f"{term} depends on"):
        ec.batch(model, rows, inputs=inputs)
    own = {term: [0.05] * len(*rows.values())}
    assert ec.batch(model, rows | own, inputs=inputs).log10_lr.notna().all()


@pytest.mark.parametrize("model", ["glass.evett", "glass.walsh"])
def test_nearly_tied_measurements_are_not_taken_as_precise(model):
    with pytest.raises(ec.InputError, match="a tenth of sigma"):
        evaluate(model, control=[1.5195] * 5, recovered=[1.5195, 1.5195, 1.5195001])


@pytest.mark.parametrize(
    ("background", "message"),
    [
        (np.full(50, 1.52), "like readings of one glass"),
        (1.52 + (BACKGROUND - 1.5182) / 100, "like readings of one glass"),
        (BACKGROUND.round(2), "steps of 0.01"),
    ],
)
def test_what_is_no_background_is_refused(background, message):
    with pytest.raises(ec.InputError, match=message):
        evaluate("glass.seheult", background=background)


@pytest.mark.parametrize("model", CASES)
def test_likely_slips_are_noted(model):
    assert "outside the whole background" in notes(model, background=BACKGROUND + 0.1)
    assert "not given twice" in notes(model, recovered=CONTROL[::-1])
    assert "outside" not in notes(model)
    assert "twice" not in notes(model)


@pytest.mark.parametrize("model", CASES)
def test_a_background_of_fragments_is_noted_until_it_names_its_items(model):
    fragments = np.random.default_rng(0).normal(BACKGROUND[:40].repeat(10), 3e-5)
    named = {"item": np.arange(40).repeat(10), "ri": fragments}
    assert "repeat the row before" in notes(model, background=fragments)
    for glasses in (BACKGROUND, np.sort(BACKGROUND), -np.sort(-BACKGROUND), pd.DataFrame(named)):
        assert "repeat the row before" not in notes(model, background=glasses)


@pytest.mark.parametrize("model", CASES)
def test_the_audit_counts_each_run_of_a_background_of_fragments_as_one_glass(model):
    def by_runs(background):
        audit = ec.audit_evaluation(evaluate(model, background=background), draws=100, jobs=1)
        return [row["log10_lr"] for row in audit["specifications"] if "same weight" in row["label"]]

    glasses = np.random.default_rng(1).permutation(np.linspace(1.512, 1.528, 40))
    fragments = (glasses[:, None] + [0, 3e-5, -3e-5, 1e-5, -1e-5]).ravel()
    assert by_runs(fragments) == [pytest.approx(evaluate(model, background=glasses).log10_lr)]
    assert by_runs(glasses) == []
    for each_sorted in (glasses.repeat(5), np.sort(fragments.reshape(-1, 5)).ravel()):
        assert by_runs(each_sorted) == pytest.approx(by_runs(fragments))


@pytest.mark.parametrize("model", CASES)
def test_listing_more_fragments_of_each_glass_makes_no_glass_rarer(model):
    # The case's glass is unlike all of these, so only their number sets its rarity.
    glasses = np.random.default_rng(1).permutation(np.linspace(1.530, 1.546, 40))
    results = [
        evaluate(model, background=glasses.repeat(fragments), bandwidth=5e-4)
        for fragments in (1, 3, 30)
    ]
    assert [one.log10_lr for one in results] == pytest.approx([results[0].log10_lr] * 3)
    assert [one.to_dict()["details"]["background"]["size"] for one in results] == [40] * 3
    assert "120 indices are therefore taken to come from 40" in notes(
        model, background=glasses.repeat(3)
    )


def test_the_audit_draws_whole_glasses_from_a_background_of_fragments():
    glasses = np.random.default_rng(1).permutation(np.linspace(1.512, 1.528, 40))
    once, often = (
        ec.audit_evaluation(
            evaluate("glass.seheult", background=glasses.repeat(rows), bandwidth=5e-4),
            draws=100,
            jobs=1,
        )["reference"]["spread"]["sd"]
        for rows in (1, 10)
    )
    assert often == pytest.approx(once)
    assert once > 0.05


def test_the_audit_does_not_look_for_runs_among_the_runs():
    # A step of 0.00021 ends the first run of each pair, whose means lie within 0.0002.
    pair = np.array([0, 6e-5, 0, 12e-5, -9e-5, 3e-5, -3e-5, -9e-5])
    spread = np.random.default_rng(1).permutation(np.linspace(1.512, 1.528, 15))
    runs = (spread[:, None] + pair).reshape(30, 4)
    evaluation = evaluate("glass.seheult", background=runs.ravel())
    rows = ec.audit_evaluation(evaluation, draws=100, jobs=1)["specifications"]
    expected = evaluate("glass.seheult", background=np.sort(runs.mean(axis=1))).log10_lr
    found = [row["log10_lr"] for row in rows if "same weight" in row["label"]]
    assert found == [pytest.approx(expected)]


def test_many_fragments_of_a_few_glasses_are_no_background():
    ri = np.random.default_rng(0).normal(BACKGROUND[:8].repeat(10), 3e-5)
    for background in (ri, pd.DataFrame({"item": range(80), "ri": ri})):
        with pytest.raises(ec.InputError, match=r"this has 8, if each run.*`item`"):
            glasses_counted(background)


NUMBERINGS = {
    "each row": lambda rows: rows,
    "one read twice": lambda rows: pd.concat([rows[:1], rows]),
    "all read twice": lambda rows: rows.loc[rows.index.repeat(2)],
    "read twice, no `fragment`": lambda rows: rows.loc[rows.index.repeat(2), ["item", "ri"]],
    "surfaces": lambda rows: pd.concat([rows, rows.assign(fragment=-1, surface="yes")]),
    "in pairs": lambda rows: rows.assign(item=rows.item // 2),
    "the last ten glasses": lambda rows: rows.assign(
        item=np.where(rows.item < 300, rows.item // 10, rows.item)
    ),
}


@pytest.mark.parametrize("numbering", NUMBERINGS)
def test_numbering_the_fragments_does_not_make_them_glasses(numbering):
    glasses = np.random.default_rng(1).permutation(np.linspace(1.512, 1.528, 40))
    ri = np.random.default_rng(0).normal(glasses.repeat(10), 1e-5)
    rows = pd.DataFrame({"item": range(400), "fragment": range(400), "surface": "no", "ri": ri})
    assert glasses_counted(NUMBERINGS[numbering](rows)) == 40


@pytest.mark.parametrize("ascending", [True, False])
def test_sorting_is_recognised_though_rows_are_merged_into_glasses(ascending):
    rng = np.random.default_rng(0)
    item = np.arange(2000).repeat(2)
    ri = rng.normal(rng.normal(1.5185, 0.004, 2000)[item], 4e-5)
    rows = pd.DataFrame({"item": item, "fragment": 1, "ri": ri})
    assert glasses_counted(rows.sort_values("ri", ascending=ascending)) == 2000


def test_runs_that_show_in_sorted_readings_are_counted_where_no_item_is_named():
    ri = np.random.default_rng(0).normal(np.linspace(1.512, 1.528, 30).repeat(30), 3e-5)
    rows = pd.DataFrame({"fragment": np.arange(300).repeat(3), "ri": ri})
    assert glasses_counted(rows.sort_values("ri")) == 30


def glasses_counted(background):
    return evaluate("glass.seheult", background=background).prepared.fitted.population.size


def test_runs_are_counted_however_many_rows_are_named():
    ri = np.random.default_rng(1).permutation(np.linspace(1.512, 1.528, 20)).repeat(10)
    on_first_rows = ["" if row % 10 else f"K{row}" for row in range(200)]
    for item in (on_first_rows, ["K1"] + [""] * 199, np.arange(20).repeat(10)):
        assert glasses_counted(pd.DataFrame({"item": item, "ri": ri})) == 20
    with pytest.raises(ec.InputError, match="this has 19"):
        glasses_counted(ri[10:])


@pytest.mark.parametrize("size", [50, 100, 200])
def test_glasses_in_sorted_blocks_are_not_taken_for_fragments(size):
    for ri in np.random.default_rng(0).laplace(1.5185, 0.002, (20, size)):
        up, down = np.sort(ri.reshape(2, -1))
        assert glasses_counted(np.append(up, down[::-1])) == size


def test_rows_that_could_be_glasses_or_fragments_are_refused_until_named_or_sorted():
    rng = np.random.default_rng(0)
    fragments = rng.normal(np.sort(BACKGROUND[:200]).repeat(10), 4e-5)
    many = rng.normal(1.5185, 0.004, 2000)
    for ri in (fragments, many[np.argsort(many.round(4), kind="stable")]):
        with pytest.raises(ec.InputError, match=r"where one glass ends.*`item`"):
            glasses_counted(ri)
    named = pd.DataFrame({"item": np.arange(200).repeat(10), "ri": fragments})
    assert glasses_counted(named) == pytest.approx(200, abs=2)
    assert glasses_counted(np.sort(many)) == 2000


def test_runs_are_counted_if_most_rows_repeat_the_one_before():
    glasses = np.random.default_rng(1).permutation(np.linspace(1.512, 1.528, 40))
    assert glasses_counted(glasses.repeat([3] + [2] * 39)) == 40
    assert glasses_counted(glasses.repeat([1] + [2] * 39)) == 79


def test_runs_are_unclear_if_a_tenth_of_the_rows_stray_from_their_run():
    def with_drifting(count):
        # Both ends of a drifting run lie 0.0003 from its mean.
        drift = np.outer(np.arange(40) < count, np.linspace(-3e-4, 3e-4, 5))
        glasses = np.random.default_rng(1).permutation(np.linspace(1.50, 1.56, 40))
        return (glasses[:, None] + drift * np.resize([1, -1], 40)[:, None]).ravel()

    assert glasses_counted(with_drifting(9)) == 40
    with pytest.raises(ec.InputError, match="where one glass ends"):
        glasses_counted(with_drifting(11))


def test_f1_typed_as_a_probability_is_noted():
    assert "is a density" in notes("glass.walsh", background=None, f1=0.03)
    assert not notes("glass.walsh", background=None, f1=30)


@pytest.mark.parametrize(("name", "message"), [("", "does not name"), ("A", "letter case")])
def test_a_survey_is_not_split_by_a_slip_in_its_name(name, message):
    rows = {"type": ["P"] * 3, "survey": ["a", name, "a"], "n": [0, 1, 2], "count": [100, 30, 3]}
    with pytest.raises(ec.InputError, match=message):
        fit_surveys(rows)


def test_a_match_that_favours_the_defence_is_noted():
    def note(fragments):
        result = ec.evaluate_inputs("glass.evett", COUNTED | {"fragments": fragments})
        return " ".join(result.prepared.reduction.notes)

    assert "yet the result favours the defence" in note(60)
    assert not note(2)
