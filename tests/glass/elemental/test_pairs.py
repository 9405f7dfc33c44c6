"""`evidence glass validate` and its Python function."""

import numpy as np
import pandas as pd
import pytest

from evidence_core import InputError
from evidence_glass.elemental import pairs
from evidence_glass.elemental.pairs import validate_pairs
from evidence_glass.elemental.simulation import ELEMENTS

NAMES = list(ELEMENTS)


def validated(study, **changes):
    return validate_pairs(**(study | {"transform": "log10", "method": "normal"} | changes))


def cost(table, column):
    signed = np.where(table.label == 1, -table[column], table[column]) * np.log2(10)
    return pd.Series(np.logaddexp2(0, signed)).groupby(table.label).mean().mean()


@pytest.fixture
def paths(study, tmp_path):
    for name, table in study.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    return [tmp_path / f"{name}.csv" for name in study]


def test_the_command_measures_the_lrs_that_it_writes(evidence, paths, tmp_path):
    lrs, report, lab = tmp_path / "lrs.csv", tmp_path / "report.html", tmp_path / "lab.toml"
    lab.write_text("[criteria]\nmax_cllr = 0.001\n")
    command = ["glass", "validate", *paths, "--transform", "log10", "--lab", lab]
    summary = evidence(*command, "--lrs", lrs, "--out", report, "--json").json
    table = pd.read_csv(lrs)
    assert len(table) == 625 and (table.label == (table.control == table.recovered)).all()
    assert summary["cllr"] == pytest.approx(cost(table, "log10_lr"))
    assert summary["raw"]["cllr"] == pytest.approx(cost(table, "raw_log10_lr"))
    for each in (summary, summary["raw"]):
        assert {"auc", "auc_ci", "cllr", "cllr_min", "elub", "hull"} <= set(each)
        assert (each["design"]["sources"], each["design"]["paired"]) == (25, True)
    assert summary["passed"] is False and not summary["notes"]
    assert "No method was named" in report.read_text(encoding="utf-8")
    assert evidence(*command, "--out", report).code == 2


def test_the_command_prints_its_results(evidence, paths):
    options = "--transform", "log10", "--method", "kernel", "--variables", "K, Sr"
    run = evidence("glass", "validate", *paths, *options)
    assert run.code == 0, run.err
    assert "The kernel method" in run.out and "K, Sr." in " ".join(run.out.split())


def test_the_tested_items_do_not_move_each_others_lrs(study):
    whole = pd.DataFrame(validated(study, method=None).columns())
    few = {name: study[name].query("item <= 6") for name in ("controls", "recovered")}
    part = pd.DataFrame(validated(study, method=None, **few).columns())
    both = part.merge(whole, on=["control", "recovered"])
    assert len(both) == 36 and both.log10_lr_x.tolist() == both.log10_lr_y.tolist()


def test_items_are_matched_by_name_not_by_place(study):
    recovered = study["recovered"].query("item > 5").iloc[::-1]
    result = validated(study, controls=study["controls"].query("item < 16"), recovered=recovered)
    table = pd.DataFrame(result.columns())
    assert sorted(map(int, table.control[table.label == 1])) == list(range(6, 16))
    assert table.log10_lr[table.label == 1].min() > 0


def with_odd_glass(study, items):
    table = study["recovered"].copy()
    background = study["background"]
    for name, end in zip(["K", "Ti", "Mn", "Sr", "Zr", "Ba"], [1, -1] * 3, strict=True):
        odd = background[name].max() * 3 if end > 0 else background[name].min() / 3
        table.loc[table.item.isin(items), name] = odd
    return table


def test_a_glass_outside_the_background_gets_no_lr_only_where_it_is_alike(study):
    controls = study["controls"].copy()
    odd = with_odd_glass(study, [7])
    controls.loc[controls.item == 7, NAMES] = (
        1.01 * odd.loc[odd.item == 7, NAMES].iloc[0].to_numpy()
    )
    result = validated(study, controls=controls, recovered=odd)
    summary, table = result.summary(), pd.DataFrame(result.columns())
    assert summary["withheld"] == {"pairs": 1, "items": ["7"]}
    assert (table.log10_lr[(table.recovered == "7") & (table.label == 0)] < 0).all()
    assert set(table.recovered[table.log10_lr.isna()]) == set(table.recovered[table.withheld != ""])
    assert summary["cllr"] == pytest.approx(cost(table.fillna(0), "log10_lr"))


def test_one_bad_reading_is_named_and_does_not_end_a_validation(study):
    controls, recovered = study["controls"].copy(), study["recovered"].copy()
    controls.loc[4, "Zr"] *= 1e4
    recovered.loc[6, "Ba"] /= 100
    result = validated(study, controls=controls, recovered=recovered)
    notes = " ".join(result.summary()["notes"])
    assert "row 5, column 'Zr'" in notes and "row 7, column 'Ba'" in notes
    # Two readings outvote a third. Of only two, neither can be trusted.
    assert result.summary()["withheld"] == {"pairs": 25, "items": ["4"]}
    without = validated(study, controls=controls.drop(index=4), recovered=recovered)
    assert result.reported.log10_lrs.tolist() == without.reported.log10_lrs.tolist()


def test_testing_on_the_background_is_called_no_validation(study):
    background = study["background"]
    early = background.index % 5 < 3
    result = validated(study, controls=background[early], recovered=background[~early])
    assert "are no validation" in result.summary()["notes"][0]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda s: s["controls"], "compared with itself"),
        (lambda s: s["recovered"].astype({"item": str}).replace("7", "07"), "'7' and '07'"),
        (lambda s: s["recovered"].assign(item=lambda t: t.item + 100), "no item is named in both"),
        (lambda s: s["recovered"].assign(**s["recovered"][NAMES] / 1e4), "row 1.*other units"),
        (lambda s: s["recovered"].drop(columns="item"), "unknown column 'item'"),
        (lambda s: s["recovered"].astype({"item": str}).replace({"2": "02"}), "'2' and '02' one"),
    ],
)
def test_tables_that_cannot_validate_are_refused(study, spoil, message):
    with pytest.raises(InputError, match=message):
        validated(study, recovered=spoil(study))


def test_too_few_and_too_many_pairs_are_refused(study, monkeypatch):
    one = {name: study[name].query("item == 1") for name in ("controls", "recovered")}
    with pytest.raises(InputError, match="only one item"):
        validated(study, **one)
    monkeypatch.setattr(pairs, "MAX_PAIRS", 624)
    with pytest.raises(InputError, match="625 pairs are more than the limit"):
        validated(study)
