"""`evidence glass group` and `survey`, and the models' section of a report."""

import json

import pandas as pd
import pytest
from scipy import stats

import evidence_core as ec
from evidence_core.document.blocks import Figure, Table
from evidence_glass import fit_surveys, group_fragments
from evidence_glass.presentation import fragments_figure

FRAGMENTS = [1.52301, 1.51801, 1.51903, 1.51798, 1.51899, 1.51805]
GROUPS = [3, 1, 2, 1, 2, 1]


@pytest.fixture
def fragments(tmp_path):
    path = tmp_path / "fragments.csv"
    pd.DataFrame({"from": ["coat"] * 6 + ["window"], "ri": [*FRAGMENTS, 1.53]}).to_csv(
        path, index=False
    )
    return path


def test_group_prints_writes_and_draws(evidence, fragments, tmp_path):
    out, plot = tmp_path / "groups.csv", tmp_path / "groups.png"
    command = ("glass", "group", fragments, "--where", "from=coat", "--out", out, "--plot", plot)
    assert evidence(*command, "--json").json["group"] == GROUPS
    assert pd.read_csv(out).to_dict("list") == {
        "from": ["coat"] * 6,
        "ri": FRAGMENTS,
        "group": GROUPS,
    }
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert "--force" in evidence(*command).err
    assert "1.517980 1.518010 1.518050" in evidence("glass", "group", fragments).out


def test_group_follows_sigma(evidence, fragments):
    assert evidence("glass", "group", fragments, "--sigma", 0.01, "--json").json["group"] == [1] * 7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--sigma", "nan"], "sigma"),
        (["--grouping-significance", "5"], "grouping_significance"),
        (["--where", "coat"], "COLUMN=VALUE"),
        (["--where", "from=hat"], "hat"),
        (["--column", "from"], "row 2"),
        (["--plot", "plot.pdf"], ".png"),
    ],
)
def test_group_refuses(evidence, fragments, options, message):
    run = evidence("glass", "group", fragments, *options)
    assert run.code == 2
    assert message in run.err


def test_group_from_python():
    assert group_fragments(FRAGMENTS).table().numbers("group").tolist() == GROUPS
    grouping = group_fragments(pd.DataFrame({"ri": FRAGMENTS, "group": GROUPS}))
    assert [len(group) for group in grouping.groups] == [3, 2, 1]
    with pytest.raises(ec.InputError, match="rename the column 'group'"):
        grouping.table()


def test_survey(evidence, tmp_path):
    path = tmp_path / "survey.csv"
    path.write_text("type,survey,n,count\nP,a,0,90\nS,a,1,9\nP,a,1,8\nP,a,2,2\nS,b,1,5\nS,b,4,2\n")
    p, none, s = evidence("glass", "survey", path, "--terms", 4, "--json").json["surveys"]
    assert [term["estimate"] for term in p["terms"].values()] == pytest.approx(
        stats.zipf.pmf([1, 2, 3, 4], p["shape"])
    )
    assert p["terms"]["P0"]["low"] == pytest.approx(
        stats.zipf.pmf(1, p["shape"] - 1.96 * p["standard_error"]), rel=1e-4
    )
    assert (none["shape"], none["size"]) == (None, 9)
    assert "no finite maximum" in none["reason"]
    assert list(s["terms"]) == ["S1", "S2", "S3", "S4", "SL"]
    assert all(0 < t["low"] <= t["estimate"] <= t["high"] < 1 for t in s["terms"].values())
    assert "S a (9 counted): no estimate" in evidence("glass", "survey", path).out


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("Q", 1, 1), "neither P nor S"),
        (("S", 0, 1), "whole number from 1"),
        (("P", 1, -1), "whole number from 0"),
        (("P", 1, 0.5), "whole number"),
        (("P", 0, 3), "given twice"),
    ],
)
def test_bad_survey(row, message):
    with pytest.raises(ec.InputError, match=message):
        fit_surveys(pd.DataFrame([("P", 0, 10), row], columns=["type", "n", "count"]))


def section(model, **changes):
    model = ec.models()[model]
    evaluation = ec.evaluate_inputs(model, {**model.example, **changes})
    recorded = json.loads(json.dumps(evaluation.to_dict()))
    return [*model.findings_section(recorded), *model.section(recorded)]


@pytest.mark.parametrize(
    ("model", "changes"),
    [("glass.walsh", {"s_l": None}), ("glass.evett", {"fragments": None, "s_n": None, "f": None})],
)
def test_section_shows_every_fragment_matching_or_not(model, changes):
    survey = pd.DataFrame({"type": list("PPSS"), "n": [0, 1, 1, 2], "count": [50, 9, 20, 6]})
    blocks = section(
        model,
        **changes | ({"f1": None} if model == "glass.walsh" else {}),
        control=[1.51800, 1.51803, 1.51799],
        recovered=FRAGMENTS,
        grouping=True,
        p0=None,
        p1=None,
        p_survey=survey,
        s_survey=survey,
        background=[1.515 + i * 2e-4 for i in range(40)],
    )
    _, samples, pairs, p_terms, _ = [block for block in blocks if isinstance(block, Table)]
    assert all(f"{index:.6f}" in str(samples.rows) for index in FRAGMENTS)
    assert [row[:2] for row in pairs.rows] == [("1", "3"), ("2", "2"), ("3", "1")]
    assert [row[0] for row in p_terms.rows] == ["P₀", "P₁", "P₂", "P₃", "P₄"]
    assert sum(isinstance(block, Figure) for block in blocks) == 1
    assert "40 other glasses" in str(blocks)


def test_section_names_the_window_of_each_expected_number_and_one_that_nothing_matches():
    windows = [[mean - 2e-5, mean, mean + 2e-5] for mean in (1.51954, 1.5170)]
    transfer = {"expected_fragments": [6, 4], "t0": None, "t_l": None}
    text = str(section("glass.walsh", control=windows, **transfer))
    assert "6 from window 1 and 4 from window 2." in text
    assert "They match window 1. No fragment matches window 2." in text


def test_section_when_no_glass_was_found():
    statement, _, windows, *_ = section("glass.walsh", recovered=[])
    assert windows.rows[0][:2] == ("Window", "6")
    assert statement == section("glass.evett", fragments=0)[0]
    assert statement.text == "No glass was recovered."


@pytest.mark.parametrize(
    ("shift", "words"),
    [(0, "They match the window."), (1.6e-4, "without being a good match"), (1e-3, "do not match")],
)
def test_the_statement_says_how_like_the_window_the_fragments_are(shift, words):
    recovered = [index + shift for index in (1.51952, 1.51956, 1.51960)]
    assert words in section("glass.walsh", recovered=recovered)[0].text


def test_an_evaluation_of_the_first_version_is_worded_as_it_was_computed():
    survey = pd.DataFrame({"type": "P", "n": [0, 1], "count": [50, 9]})
    model = ec.models()["glass.walsh"]
    changes = {"t0": None, "t_l": None, "expected_fragments": 3, "p0": None, "p1": None}
    recorded = ec.evaluate_inputs(model, model.example | changes | {"p_survey": survey}).to_dict()
    kept = ("windows", "groups", "background", "window_count", "sizes", "pairs", "surveys")
    details = recorded["details"] = {key: recorded["details"][key] for key in kept}
    del details["pairs"][0]["windows"], details["surveys"][0]["fit"]
    text = str([*model.findings_section(recorded), *model.section(recorded)])
    assert "Poisson law" in text
    assert "Observed" not in text


def test_a_picture_of_one_fragment_shows_its_index():
    picture = fragments_figure([], group_fragments([1.51846]).to_dict()["groups"]).picture
    assert ">1.5184<" in picture.svg.decode()
