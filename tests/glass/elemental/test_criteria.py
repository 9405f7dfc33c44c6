"""`evidence glass compare`: the match criteria, on values that can be worked by hand."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evidence_core import InputError
from evidence_glass import compare_items

# Nine readings with a mean of 0 and a standard deviation of 1.
UNIT = np.array([-1, -1, -1, -1, 0, 1, 1, 1, 1])
# Sr has an SD of 10%, so 100 ± 40. Zr has one of 1%, which counts as 3%, so 200 ± 24.
KNOWN = pd.DataFrame(
    {"item": "K1", "fragment": np.arange(9) // 3, "Sr": 100 + 10 * UNIT, "Zr": 200 + 2 * UNIT}
)


def questioned(sr, zr, spread=(-1, 0, 1)):
    return pd.DataFrame({"item": "Q1", "Sr": sr + np.array(spread), "Zr": zr + np.array(spread)})


def differing(other, known=KNOWN, **options):
    (pair,) = compare_items(known, other, **options).to_dict()["pairs"]
    assert pair["distinguishable"] == bool(pair["elements"])
    return pair["elements"]


@pytest.mark.parametrize(
    ("sr", "zr", "options", "expected"),
    [
        (140, 176, {}, []),
        (140.1, 176, {}, ["Sr"]),
        (59.9, 224.1, {}, ["Sr", "Zr"]),
        (100, 209, {"least_rsd": 0}, ["Zr"]),
        (121, 211, {"multiplier": 2}, ["Sr"]),
        (111, 203, {"criterion": "e2926"}, []),
        (111.5, 203, {"criterion": "E2926"}, ["Sr"]),
    ],
)
def test_an_element_differs_outside_its_interval(sr, zr, options, expected):
    assert differing(questioned(sr, zr), **options) == expected


def test_overlapping_ranges_do_not_save_a_mean_beyond_three_sds():
    assert differing(questioned(100, 207, (-6, 0, 6)), criterion="e2926") == ["Zr"]


@settings(max_examples=15)
@given(st.floats(40, 160), st.floats(160, 240))
def test_declared_logarithms_give_the_result_of_their_concentrations(sr, zr):
    other = questioned(sr + 0.000123, zr + 0.000123)
    logs = [table.assign(**np.log10(table[["Sr", "Zr"]])) for table in (other, KNOWN)]
    assert differing(*logs, logarithms=True) == differing(other)


@pytest.mark.parametrize(
    ("known", "options", "message"),
    [
        (KNOWN[:8], {}, "'K1' against 'Q1'.*9 readings from 3 fragments.*has 8 from 3"),
        (KNOWN.assign(fragment=np.arange(9) // 5), {}, "has 9 from 2"),
        (KNOWN[:2], {"criterion": "e2926"}, "needs 3 readings"),
        (KNOWN.assign(rejected=["cracked"] + [""] * 8), {}, "has 8 from 3"),
        (KNOWN.assign(**np.log10(KNOWN[["Sr", "Zr"]])), {}, "look like logarithms"),
        (KNOWN, {"logarithms": True}, "is no logarithm"),
        (KNOWN.assign(Ba=50), {}, "unknown column 'Ba'"),
        (KNOWN, {"criterion": "e2972"}, "did you mean 'e2927'"),
        (KNOWN, {"least_rsd": 3}, "least_rsd"),
        (KNOWN, {"multiplier": float("nan")}, "multiplier"),
    ],
)
def test_what_cannot_be_compared_is_refused(known, options, message):
    with pytest.raises(InputError, match=message):
        compare_items(known, questioned(100, 200), **options)


def test_a_mixed_item_does_not_hide_its_matching_fragment():
    mixed = pd.concat([questioned(100, 200), questioned(100, 400)]).assign(
        fragment=[1] * 3 + [2] * 3
    )
    whole = compare_items(KNOWN, mixed).to_dict()
    assert whole["pairs"][0]["distinguishable"] and "Q1 against K1" in whole["notes"][0]
    apart = compare_items(KNOWN, mixed, by_fragment=True).to_dict()["pairs"]
    assert [(p["questioned"], p["elements"]) for p in apart] == [
        ("Q1, fragment 1", []),
        ("Q1, fragment 2", ["Zr"]),
    ]


def test_the_command_gives_a_matrix_tables_and_a_picture(evidence, tmp_path):
    paths = tmp_path / "known.csv", tmp_path / "questioned.csv"
    pd.concat([KNOWN, KNOWN.assign(item="K2", Zr=KNOWN.Zr * 2)]).to_csv(paths[0], index=False)
    others = [questioned(100, 200).assign(item="Q2"), questioned(100, 400)]
    pd.concat(others).to_csv(paths[1], index=False)
    pairs = evidence("glass", "compare", *paths, "--json").json["pairs"]
    assert [(p["known"], p["questioned"]) for p in pairs if not p["distinguishable"]] == [
        ("K1", "Q2"),
        ("K2", "Q1"),
    ]
    run = evidence("glass", "compare", *paths, "--out", tmp_path / "report.html")
    lines = [" ".join(line.split()) for line in run.out.splitlines()]
    assert (
        "Q2 indistinguishable differs in 1 element" in lines
        and "Zr 200 176 to 224 400 differs" in lines
    )
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("<figure") >= 2


def test_a_comparison_reports_its_progress():
    steps = []
    compare_items(KNOWN, questioned(100, 200), advance=lambda *done: steps.append(done))
    assert [done / total for done, total in steps] == [1]
