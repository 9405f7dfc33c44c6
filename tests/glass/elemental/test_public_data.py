"""Agreement with R's comparison and with lir, and accuracy on casework windows."""

import csv
from functools import cache

import numpy as np
import pytest

from evidence_core.tables import read_table
from evidence_core.validation import cllr, cllr_min
from evidence_glass.elemental.measurements import Layout
from evidence_glass.elemental.pairs import validate_pairs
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
        return layout.values(table), fit_scorer(layout.items(table), method, bandwidth)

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
    background, duplo, triplo = map(Layout.of(nfi[0]).items, nfi)
    matrix = fit_scorer(background, "kernel").all_pairs(duplo.means, triplo.means, 2, 3)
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


def test_the_default_method_reaches_its_target_on_casework_windows(nfi):
    summary = validate_pairs(*nfi).summary()
    assert len(summary["model"]["variables"]) == 10
    assert summary["design"]["sources"] == summary["design"]["positives"] == 320
    assert summary["withheld"]["pairs"] == 0
    assert summary["cllr_ci"][0] < summary["cllr"] <= 0.010
