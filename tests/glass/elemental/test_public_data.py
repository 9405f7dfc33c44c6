"""Agreement with R's comparison and with lir, and accuracy on casework windows."""

import csv
from functools import cache

import attrs
import numpy as np
import pandas as pd
import pytest

from evidence_core import InputError, audit, evaluate_inputs
from evidence_core.tables import read_table
from evidence_core.validation import cllr, cllr_min
from evidence_glass import compare_items
from evidence_glass.elemental.items import Items
from evidence_glass.elemental.measurements import Layout
from evidence_glass.elemental.pairs import validate_pairs
from evidence_glass.elemental.scores.covariance import Levels
from evidence_glass.elemental.scores.methods import fit_scorer


@pytest.fixture(scope="module")
def nfi(shared):
    names = ("training", "duplo", "triplo")
    return [read_table(shared / f"data/glass/nfi_{name}.csv") for name in names]


@pytest.mark.parametrize(("method", "column"), [("normal", "mvn"), ("kernel", "kde")])
def test_agrees_with_r(shared, method, column):
    table = read_table(shared / "data/glass/zadora.csv")
    names, numbers = table.text("item"), table.numbers("row_in_item")

    @cache
    def fitted(variables):
        layout = Layout.of(table, variables=variables.split(";"))
        p = len(layout.variables)
        bandwidth = (4 / ((2 * p + 1) * 200)) ** (1 / (p + 4)) if method == "kernel" else None
        values = layout.values(table)  # R takes every row as a replicate, whatever its fragment.
        items = Items.from_rows(values, names, layout.variables)
        return values, fit_scorer(Levels.of(items), method, bandwidth)

    with (shared / "reference/two_level.csv").open() as file:
        cases = list(csv.DictReader(file))
    compared = 0
    for case in cases:
        values, scorer = fitted(case["variables"])
        x, y = (
            values[
                (names == case[f"{side}_item"])
                & (numbers >= int(case[f"{side}_first"]))
                & (numbers <= int(case[f"{side}_last"]))
            ]
            for side in ("control", "recovered")
        )
        arguments = x.mean(axis=0)[None], y.mean(axis=0)[None], len(x), len(y)
        expected = float(case[f"log10_lr_{column}"])
        for ours in (
            scorer.combined(**scorer.densities(*arguments)).item(),
            scorer.all_pairs(*arguments).item(),
        ):
            # R underflows there.
            assert ours < -290 if expected < -290 else abs(ours - expected) < 1e-8, case
        compared += expected >= -290
    assert compared > 0.8 * len(cases)


def test_agrees_with_lir(nfi):
    background, duplo, triplo = (Layout.of(nfi[0]).read(table).items for table in nfi)
    matrix = fit_scorer(Levels.of(background), "kernel").all_pairs(duplo.means, triplo.means, 2, 3)
    place = {int(name): index for index, name in enumerate(duplo.names)}
    expected = {
        (1, 1): 8.47957168,
        (3, 3): 5.27872213,
        (1, 2): -205.59015371,
        (6, 201): -4642.29584197,
    }
    for (one, other), value in expected.items():
        assert matrix[place[one], place[other]] == pytest.approx(value, abs=1e-8)
    same = np.eye(320, dtype=bool).ravel()
    assert cllr(matrix.ravel(), same) == pytest.approx(0.01562634, abs=1e-8)
    assert cllr_min(matrix.ravel(), same) == pytest.approx(0.00388873, abs=1e-8)


@pytest.fixture(scope="module")
def windows(nfi):
    return validate_pairs(*nfi)


def test_the_default_method_reaches_its_target_on_casework_windows(windows):
    summary = windows.summary()
    assert len(summary["model"]["variables"]) == 10
    assert summary["design"]["sources"] == summary["design"]["positives"] == 320
    assert summary["withheld"]["pairs"] == 0
    assert summary["cllr_ci"][0] < summary["cllr"] <= 0.008


def test_doubling_one_element_of_a_window_undoes_its_support(windows):
    background = windows.background
    x, y = map(background.precision.glasses, (windows.controls, windows.recovered))
    shares = [
        np.mean(background.compare(x, attrs.evolve(y, mean=y.mean + step)).log10_lr > 0)
        for step in np.log10(2) * np.eye(10)
    ]
    assert max(shares) <= 0.1 and np.sort(shares)[-3] < 0.01


@pytest.mark.parametrize(
    ("controls", "recovered"), [([3], [4]), ([2, 3, 4], [5]), ([5, 6, 7], [9, 10])]
)
def test_another_laboratorys_panes_get_no_strong_support(shared, windows, controls, recovered):
    background, panes = windows.background, pd.read_csv(shared / "data/glass/csafe_panes.csv")
    panes["fragment"] = panes.groupby("item").fragment.rank(method="dense")
    panes = panes.assign(**np.log10(panes[list(background.layout.variables)]))
    x, y = (
        background.precision.glasses(
            background.layout.read(read_table(panes[panes.fragment.isin(fragments)])).items
        )
        for fragments in (controls, recovered)
    )
    log10_lrs = background.compare_all(x, y)[1]
    days = pd.to_datetime(panes.groupby("item").made.first()).to_numpy()
    assert log10_lrs[np.abs(days[:, None] - days) >= np.timedelta64(14, "D")].max() < 3
    assert np.diag(log10_lrs).min() >= 0


def test_the_failed_ablation_names_itself(shared, nfi):
    panes = pd.read_csv(shared / "data/glass/csafe_panes.csv").query("item == 'AAK'")
    panes = panes.assign(**np.log10(panes.iloc[:, 5:]))
    sides = {
        "control": panes.query("7 <= fragment <= 9"),
        "recovered": panes.query("fragment == 1"),
    }
    row = np.flatnonzero(sides["control"].fragment == 8)[0] + 1
    with pytest.raises(InputError, match=f"row {row}, column .*this reading lies"):
        evaluate_inputs("glass.elemental", sides | {"background": nfi[0], "method": "normal"})


def test_the_criterion_agrees_with_pandas_on_real_panes(shared):
    panes = pd.read_csv(shared / "data/glass/csafe_panes.csv")
    names = list(panes.columns[5:])
    known, questioned = panes.query("9 <= fragment <= 12"), panes.query("fragment == 8")
    mean, sd = (known.groupby("item")[names].agg(each) for each in ("mean", "std"))
    other = questioned.groupby("item")[names].mean()
    pairs = compare_items(known, questioned).to_dict()["pairs"]
    assert len(pairs) == 576 and 0.1 < np.mean([p["distinguishable"] for p in pairs]) < 0.9
    for pair in pairs:
        own = mean.loc[pair["known"]]
        reach = 4 * np.maximum(sd.loc[pair["known"]], 0.03 * own)
        differs = (other.loc[pair["questioned"]] - own).abs() > reach
        assert pair["elements"] == list(differs.index[differs])


def test_the_nfis_logarithms_are_not_compared_as_they_stand(nfi):
    with pytest.raises(InputError, match="look like logarithms"):
        compare_items(nfi[2], nfi[1], criterion="e2926")


def test_panes_that_differ_in_zirconium_support_the_defence(shared):
    (result,) = audit(shared / "cases/glass/zirconium.toml", draws=1000)
    assert result["log10_lr"] < 0 and result["audit"]["cautious_log10_lr"] < 0
    assert result["validation"] is None


def test_two_windows_that_rarity_once_joined_support_the_defence(windows):
    x, y = (
        windows.background.precision.glasses(items.take(items.names == name))
        for items, name in ((windows.recovered, "258"), (windows.controls, "313"))
    )
    outcome = windows.background.compare(x, y)
    assert outcome.log10_lr < 0 < outcome.terms["log10_lr_of_score"]


@pytest.mark.parametrize(("item", "verdict"), [("s22", "brittle"), ("s50", "sensitive")])
def test_results_that_rest_on_little_are_not_robust(shared, item, verdict):
    table = pd.read_csv(shared / "data/glass/zadora.csv")
    own = table[table["item"] == item]
    odd = table[table["item"].str[1:].astype(int) % 2 == 1]
    inputs = {"control": own[:6], "recovered": own[6:], "background": odd}
    (result,) = audit({"evaluation": [{"model": "glass.elemental", "inputs": inputs}]}, draws=500)
    assert result["log10_lr"] > 0 and result["audit"]["verdict"] == verdict


def test_two_windows_on_which_the_methods_disagree_are_brittle(shared):
    inputs = {
        side: {"file": str(shared / f"data/glass/nfi_{name}.csv"), "where": {"Item": item}}
        for side, name, item in (("control", "triplo", 4), ("recovered", "duplo", 109))
    }
    inputs["background"] = str(shared / "data/glass/nfi_training.csv")
    (result,) = audit({"evaluation": [{"model": "glass.elemental", "inputs": inputs}]}, draws=500)
    assert result["log10_lr"] > 1
    assert (result["audit"]["verdict"], result["audit"]["cautious_log10_lr"]) == ("brittle", 0)
    assert "the normal method" in " ".join(result["audit"]["sentences"])
