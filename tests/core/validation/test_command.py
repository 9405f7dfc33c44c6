import hashlib
import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure as Canvas

import evidence_core
from evidence_core import validation as v
from evidence_core.document.blocks import Figure, Paragraph, Table
from evidence_core.validation import plots
from evidence_core.validation.report import summary_blocks, validation_report


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    item = np.arange(60).repeat(4)
    score = 2 * (item % 2) + rng.normal(size=60)[item] + rng.normal(0, 0.3, 240)
    return pd.DataFrame({"item": [f"#{i}" for i in item], "label": item % 2, "score": score})


@pytest.fixture
def run(evidence, tmp_path):
    def validate(table, *options):
        text = table if isinstance(table, str) else table.to_csv(index=False)
        (tmp_path / "t.csv").write_text(text)
        return evidence("validate", tmp_path / "t.csv", "--resamples", 100, *options)

    return validate


def test_command_and_function_agree(run, frame, tmp_path):
    printed = run(frame, "--source", "item", "--json").json
    before = frame.copy()
    summary = evidence_core.validate(frame, source="item", resamples=100).summary
    pd.testing.assert_frame_equal(frame, before)
    assert printed | {"data": None} == summary | {"data": None}
    held_out = v.cross_validated_lrs(frame["score"], frame["label"], frame["item"])
    assert printed["cllr"] == pytest.approx(v.cllr(held_out, frame["label"]))
    digest = hashlib.sha256((tmp_path / "t.csv").read_bytes()).hexdigest()
    assert printed["data"] == [{"name": "t.csv", "sha256": digest, "rows": 240}]


def test_a_frame_is_identified_by_its_content(frame):
    def digest(table):
        return evidence_core.validate(table, resamples=100).summary["data"][0]["sha256"]

    assert digest(frame) == digest(frame.copy()) != digest(frame.assign(score=frame["score"] + 1))


def test_a_column_named_source_is_used_unasked(run, frame):
    assert run(frame, "--json").json["design"]["sources"] is None
    named = run(frame.rename(columns={"item": "Source"}), "--json").json
    assert named["design"]["sources"] == 60


def test_two_columns_of_sources_make_pairs(run):
    a, b = np.indices((20, 20)).reshape(2, -1)
    score = np.random.default_rng(0).normal(3 * (a == b))
    table = pd.DataFrame({"a": a, "b": b, "label": a == b, "score": score})
    design = run(table, "--source", "a", "--source", "b", "--json").json["design"]
    assert (design["paired"], design["sources"], design["positives"]) == (True, 20, 20)


def test_lrs_are_measured_as_given_unless_read_as_scores(run, frame):
    table = frame.assign(log10_lr=10 * frame["score"])
    given = run(table, "--json").json
    assert given["cllr"] == pytest.approx(v.cllr(table["log10_lr"], table["label"]))
    assert given["calibrator"] is None
    assert run(table, "--score", "log10_lr", "--json").json["cllr"] < 1 < given["cllr"]


def test_paired_test(run, frame):
    table = frame.assign(other=frame["score"] + np.arange(240) % 7)
    expected = v.compare_aucs(table["score"], table["other"], table["label"])
    comparison = run(table, "--compare", "other", "--json").json["comparison"]
    assert comparison["p_value"] == pytest.approx(expected.p_value)
    assert "DeLong's paired test" in run(table, "--compare", "other").out
    assert "share sources" in run(table, "--compare", "other", "--source", "item").err


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("label,log10_lr\n1,2\n0,\n", [], "row 3, column 'log10_lr': a blank cell"),
        ("label,log10_lr\n1,NaN\n0,1\n", [], "row 2, column 'log10_lr': 'NaN'"),
        ("label,log10_lr\n1,1e200\n0,1\n", [], "row 2, column 'log10_lr'"),
        ("label,score\n1,inf\n0,1\n", [], "row 2, column 'score'"),
        ("label,score\n1,2\n2,1\n", [], "row 3, column 'label': '2' is not a label"),
        ("label,score\nTRUE,2\nyes,1\n", [], "row 3, column 'label': 'yes' is not a label"),
        ("label,score\nH1,2\nH2,1\n", [], "row 2, column 'label'"),
        ("label,score\n1,2\n1,1\n", [], "only one class"),
        ("label,score\n1,2\n0,1\n", [], "too few rows"),
        ("label,score\n", [], "empty"),
        ("label,llr\n1,2\n0,1\n", [], "'llr' is ambiguous"),
        ("label,Log LR\n1,2\n0,1\n", [], "'Log LR' is ambiguous"),
        ("label,log10_lr\n1,2\n0,1\n", ["--method", "hull"], "--score log10_lr"),
        ("label,value\n1,2\n0,1\n", [], "no column log10_lr or score"),
        ("label,score,item\n1,2,a\n0,1,\n", ["--source", "item"], "row 3, column 'item'"),
        ("label,score,item\n1,2,a\n0,1,b\n", ["--source", "itm"], "did you mean 'item'"),
    ],
)
def test_bad_tables_are_refused_with_file_place_and_cause(run, text, options, cause):
    result = run(text, *options)
    assert (result.code, result.out) == (2, "")
    assert "t.csv" in result.err
    assert cause in result.err


def test_reversed_scores_are_not_turned_round(run, frame):
    table = frame.assign(score=-frame["score"])
    assert run(table, "--json").json["cllr"] == pytest.approx(1, abs=0.01)
    assert "They were not reversed" in run(table).out


def test_criteria_are_judged_by_value_and_by_interval(run, frame, tmp_path):
    plain = run(frame, "--json").json
    assert plain["passed"] is None
    limits = f"min_auc = 0.5\nmax_cllr = {plain['cllr']}\nmax_misleading_second = 0.001"
    (tmp_path / "lab.toml").write_text(f"[criteria]\n{limits}")
    summary = run(frame, "--lab", tmp_path / "lab.toml", "--json").json
    results = [(each["met"], each["met_by_interval"]) for each in summary["criteria"]]
    assert results == [(True, True), (True, False), (False, False)]
    assert summary["passed"] is False
    assert "fails 1 of the laboratory's 3" in summary_blocks(summary)[-1].text


@pytest.mark.parametrize("criteria", [{"max_clr": 1}, {"min_auc": 95}, {"max_cllr": "low"}])
def test_bad_criteria_are_refused(frame, criteria):
    with pytest.raises(evidence_core.InputError, match="criterion"):
        evidence_core.validate(frame, criteria=criteria)


def test_report_is_written_once_and_names_its_data(run, frame, tmp_path):
    out = tmp_path / "report.html"
    summary = run(frame, "--out", out, "--json").json
    page = out.read_text(encoding="utf-8")
    assert summary["data"][0]["sha256"] in page
    assert page.count("<img") == 4
    assert "--force" in run(frame, "--out", out).err
    assert ".pdf" in run("not a table", "--out", tmp_path / "report.txt").err


def test_summary_blocks_need_only_stored_json(frame):
    result = v.validate_scores(frame["score"], frame["label"], resamples=100)
    stored = json.loads(json.dumps(result.summary(notes=["Simulated data."]), allow_nan=False))
    blocks = summary_blocks(stored)
    assert blocks[0] == Paragraph("Simulated data.", "warning")
    (table,) = (block for block in blocks if isinstance(block, Table))
    assert dict(row[:2] for row in table.rows)["Cllr"] == f"{result.cllr.value:.3g}"


@pytest.mark.parametrize("lrs", [[np.inf, -np.inf, -np.inf, np.inf], [0, 0, 0, 0]])
def test_degenerate_lrs_still_give_a_report(lrs):
    result = v.validate_lrs(lrs, [1, 1, 0, 0], resamples=100)
    blocks = validation_report(result, result.summary()).blocks
    assert sum(isinstance(block, Figure) for block in blocks) == 4


@pytest.mark.parametrize("draw", [plots.draw_tippett, plots.draw_pav])
def test_lrs_near_one_stay_visible_beside_extreme_ones(draw):
    axes = Canvas().subplots()
    draw(axes, [-20000, -3, 0.5, -0.5, 2, 8], [0, 0, 0, 1, 1, 1])
    left, right = axes.get_xlim()
    to_axes = axes.transData + axes.transAxes.inverted()
    assert left < -20000 < 8 < right
    assert np.diff(to_axes.transform([[-2, 0], [2, 0]])[:, 0]) > 0.25


def test_cross_entropy_of_a_large_table_is_drawn_true():
    labels = np.arange(50_000) % 2
    lrs = np.random.default_rng(0).standard_t(2, 50_000) + 4 * labels - 2
    axes = Canvas().subplots()
    plots.draw_cross_entropy(axes, lrs, labels)
    priors, drawn = axes.lines[0].get_xydata()[::10].T
    assert drawn == pytest.approx(v.empirical_cross_entropy(lrs, labels, priors), rel=1e-3)


def test_roc_marks_the_segment_of_a_case():
    axes = Canvas().subplots()
    plots.draw_roc(axes, v.convex_hull([4, 3, 2, 1], [1, 0, 1, 0]), mark=2.5)
    assert axes.lines[-1].get_xydata().tolist() == [[0, 0.5], [0.5, 1]]


@pytest.mark.parametrize(
    ("name", "cause"), [("nan", "row 2"), ("one_class", "one class"), ("empty", "empty")]
)
def test_reference_tables_that_are_refused(evidence, shared, name, cause):
    result = evidence("validate", shared / "reference/lr_sets" / f"{name}.csv")
    assert result.code == 2
    assert cause in result.err.split(".csv")[1]


def test_a_source_may_be_called_none(run, frame):
    assert run(frame.replace("#7", "None"), "--source", "item", "--json").json["cllr_ci"]


def test_a_damaged_summary_is_refused(frame):
    summary = v.validate_lrs(frame["score"], frame["label"], resamples=100).summary()
    for change in ({"format_version": 2}, {"elub": None}, {"auc": "high"}, {"design": {}}):
        with pytest.raises(evidence_core.InputError, match="summary"):
            summary_blocks(summary | change)


def test_a_programming_error_is_not_called_damage(frame, monkeypatch):
    summary = v.validate_lrs(frame["score"], frame["label"], resamples=100).summary()
    monkeypatch.setattr("evidence_core.validation.report.stated_ratio", lambda *_: {}["slip"])
    with pytest.raises(KeyError, match="slip"):
        summary_blocks(summary)


def test_results_show_themselves_in_a_notebook(frame):
    result = evidence_core.validate(frame, source="item", resamples=100)
    for each in (result, result.validation, result.summary):
        assert len(repr(each)) < 100 and "240 rows" in repr(each)
        assert "<table" in each._repr_html_()
        cllr = each.to_frame().loc["cllr"].tolist()
        assert cllr == [result.summary["cllr"], *result.summary["cllr_ci"]]
    assert (len(result.plot().axes), len(result.summary.plot().axes)) == (4, 1)
    few = v.validate_lrs([-np.inf, 1, 0, 0], [1, 1, 0, 0], resamples=100)
    assert few.to_frame().loc["cllr", "value"] == np.inf and "infinite" in repr(few)


def test_the_report_has_the_laboratorys_wording_and_letterhead(run, frame, tmp_path):
    folder = tmp_path / "words/evidence_core/validation"
    folder.mkdir(parents=True)
    (folder / "summary.jinja").write_text('{{ paragraph("Our own words.") }}')
    (tmp_path / "lab.toml").write_text('name = "Our laboratory"\ntemplates = "words"')
    run(frame, "--lab", tmp_path / "lab.toml", "--out", tmp_path / "report.md")
    page = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert "Our own words" in page and "Our laboratory" in page


def test_options_given_as_numpy_numbers_do_not_damage_a_summary(frame):
    result = v.validate_lrs(frame["score"], frame["label"], resamples=100, seed=np.int64(1))
    assert summary_blocks(result.summary(criteria={"max_cllr": np.float64(2)}))
