import hashlib
import math

import attrs
import numpy as np
import pandas as pd
import pytest

import evidence_core as ec
from evidence_core.laboratory import Laboratory
from evidence_core.tables import read_table
from toy_models import Shares, Shift, Spectral

pytestmark = pytest.mark.usefixtures("toys")

CASE = """
[case]
reference = "2027-0142"
dates = 2027-01-02

[[evaluation]]
model = "toy.shift"

[evaluation.inputs]
readings = [0.5, 1.0, 1.5]
shift = 1
sigma = 1.0
"""
READINGS = "id,side,value\na,R,0.5\nb,R,1.0\nc,C,7\nd,R,1.5\ne,R,40\n"
POINTER = '{ file = "r.csv", column = "value", where = { side = "R", value = { high = 2 } } }'


@pytest.fixture
def write(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "r.csv").write_bytes(READINGS.encode())
        (tmp_path / "case.toml").write_text(text, encoding=encoding, newline="\r\n")
        return tmp_path / "case.toml"

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_case_gives_its_lr_and_statement(evidence, write, encoding):
    (result,) = evidence("evaluate", write(CASE, encoding), "--json").json["evaluations"]
    assert result["log10_lr"] == pytest.approx(1.5 / math.log(10))
    assert (result["verbal"], result["opinion"]) == ("weak support", None)
    assert result["statement"] in evidence("evaluate", write(CASE)).out


def test_a_filter_lists_what_it_left_out(write):
    (result,) = ec.evaluate(write(CASE.replace("[0.5, 1.0, 1.5]", POINTER)))
    content = result.to_dict()
    assert content["inputs"]["readings"]["value"] == [0.5, 1.0, 1.5]
    assert content["left_out"][0]["rows"] == [["4", "C", "7"], ["6", "R", "40"]]
    digest = hashlib.sha256(READINGS.encode()).hexdigest()
    assert content["files"] == [{"path": "r.csv", "sha256": digest}]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sigma =", "sigam =", "evaluation 1: inputs: unknown key 'sigam'; did you mean 'sigma'?"),
        ("reference", "referense", "[case]: unknown key 'referense'; did you mean 'reference'?"),
        ("[[evaluation]]", "[[evaluations]]", "unknown key 'evaluations'"),
        ("toy.shift", "toy.shfit", "unknown model 'toy.shfit'; did you mean 'toy.shift'?"),
        ("sigma = 1.0", "", "inputs: 'sigma' is missing"),
        ("sigma = 1.0", "sigma = -1", "inputs.sigma: -1 is outside its domain"),
        ("sigma = 1.0", "sigma = nan", "inputs.sigma: nan is outside its domain"),
        ("sigma = 1.0", "sigma = 1" + "0" * 400, "inputs.sigma: inf is outside its domain"),
        ("sigma = 1.0", 'sigma = "1.0"', "not the text '1.0'"),
        ("sigma = 1.0", "sigma = true", "not true"),
        ("sigma = 1.0", "sigma = 1,0", "not valid TOML"),
        ("1.5]", "150]", "inputs.readings: value 3: 150 is outside its domain"),
        ("[0.5, 1.0, 1.5]", "[]", "inputs.readings: the list is empty"),
        ("[0.5, 1.0, 1.5]", '"absent.csv"', "there is no file"),
        ("[0.5, 1.0, 1.5]", '"r.csv"', "has the columns id, side, value; name one"),
        ("[0.5, 1.0, 1.5]", POINTER.replace('"R"', '"X"'), "where.side: no row"),
        ("[0.5, 1.0, 1.5]", POINTER.replace('"R"', '"r"'), "only in letter case"),
        ("[0.5, 1.0, 1.5]", POINTER.replace("high", "max"), "unknown key 'max'"),
        ("sigma = 1.0", "sigma = 1\n[evaluation.sources]\nsgma = 'x'", "sources: unknown key"),
        ("sigma = 1.0", "sigma = 1\n[evaluation.uncertainty]\nsgma = {sd=1}", "mean 'sigma'"),
        ("sigma = 1.0", "sigma = 1\n[evaluation.uncertainty]\nsigma = {sd=-1}", "sigma: sd: -1"),
        ("sigma = 1.0", "sigma = 1\n[evaluation.uncertainty]\nsigma = {low=2,high=3}", "own value"),
        ("[case]", "format_version = 2\n[case]", "format_version 1"),
    ],
)
def test_a_bad_case_gets_one_message_with_the_place(evidence, write, old, new, message):
    run = evidence("evaluate", write(CASE.replace(old, new)))
    assert (run.code, run.out, run.err.count("\n")) == (2, "", 1)
    assert "case.toml: " in run.err
    assert message in run.err


def test_counts_and_joint_constraints_are_checked():
    with pytest.raises(ec.InputError, match=r"p0 \+ p1 is above 1 \(p0 = 0.6, p1 = 0.5\)"):
        ec.evaluate_inputs(Shares(), {**Shares.example, "p1": 0.5})
    with pytest.raises(ec.InputError, match=r"count: 2\.9 is outside"):
        ec.evaluate_inputs(Shares(), {**Shares.example, "count": 2.9})


def test_a_withheld_lr_is_null_with_its_reason():
    result = ec.evaluate_inputs("toy.shares", {**Shares.example, "count": 51}).to_dict()
    assert (result["log10_lr"], result["verbal"]) == (None, None)
    assert result["raw_log10_lr"] == pytest.approx(51 * math.log10(2))
    assert result["statement"].startswith("No likelihood ratio is given. The count is above 50.")


def test_an_infinite_lr_is_withheld_and_nan_is_an_error():
    class Extreme(Shift):
        def compute(self, q, fitted):
            return np.log10(q.shift)

    assert (
        "does not declare" in ec.evaluate_inputs(Extreme(), {**Shift.example, "shift": 0}).withheld
    )
    with pytest.raises(ec.ModelError, match=r"NaN.*'shift': -1"):
        ec.evaluate_inputs(Extreme(), {**Shift.example, "shift": -1})


def test_a_vector_a_setting_an_opinion_and_a_bound():
    inputs = {"spectrum": np.array([49.5, 1]), "weights": pd.DataFrame({"weight": [2, 1]})}
    result = ec.evaluate_inputs(Spectral(), inputs)
    assert (result.log10_lr, result.raw_log10_lr) == pytest.approx((1, math.log10(50)))
    assert result.to_dict()["opinion"]["belief"] == pytest.approx(99 / 102)
    assert "held at a bound" in result.statement


@pytest.mark.parametrize(
    ("raw", "sizes"),
    [([], []), (1.5, [1]), ([1, 2], [2]), ([[1, 2], [3]], [2, 1]), ([[1], [1, 2, 3]], [1, 3])],
)
def test_groups(tmp_path, raw, sizes):
    assert [len(group) for group in ec.Groups().parse(raw, ec.InputReader(tmp_path))] == sizes


def test_a_laboratory_can_approve_plugins_and_versions(write):
    case = write(CASE)
    assert ec.evaluate(case, Laboratory(approved={"evidence-toy": "1.0"}))[0].verbal
    with pytest.raises(ec.InputError, match=r"approves version 0\.9"):
        ec.evaluate(case, Laboratory(approved={"toy": "0.9"}))
    with pytest.raises(ec.InputError, match="does not approve it"):
        ec.batch("toy.shift", {"readings": [1]}, case=case, laboratory=Laboratory(approved={}))


def test_new_writes_a_case_that_runs_and_keeps_an_earlier_one(evidence, tmp_path):
    assert evidence("new", "toy.spectral", tmp_path).code == 0
    (result,) = ec.evaluate(tmp_path / "case.toml")
    assert result.log10_lr == pytest.approx(math.log10(3.5))
    assert result.request.sources == {"weights": "example"}
    assert "--force" in evidence("new", "toy.shift", tmp_path).err


def test_rows_are_listed_as_left_out_though_another_column_is_read_whole():
    table = read_table({"a": [1.0, 2, 30], "b": [1.0, 1, 1]})

    class Both(Shift):
        @attrs.frozen
        class inputs(Shift.inputs):
            others: np.ndarray = ec.measurement("more readings", ec.Vector())

    readings = {"file": table, "column": "a", "where": {"a": {"high": 5}}}
    inputs = {**Shift.example, "readings": readings, "others": {"file": table, "column": "b"}}
    (left_out,) = ec.evaluate_inputs(Both(), inputs).to_dict()["left_out"]
    assert left_out["rows"] == [["3", "30", "1"]]


def test_numpy_values_are_taken_as_plain_ones():
    table = read_table({"item": [1, 2, 3], "readings": [1.0, 1, 9]})
    readings = {"file": table, "where": {"item": np.array([1, 2])}}
    inputs = {"readings": readings, "shift": np.float32(1), "sigma": np.array(1.0)}
    assert ec.evaluate_inputs(Shift(), inputs).log10_lr == pytest.approx(1 / np.log(10))


@pytest.mark.parametrize("step", ["fit", "prepare", "factors", "compute"])
def test_a_fault_in_a_model_is_one_message_with_its_line(step):
    faulty = type("Faulty", (Shift,), {step: lambda *_: 1 / 0})
    with pytest.raises(ec.ModelError, match=r"toy\.shift raised ZeroDiv.*test_cases\.py, line"):
        ec.evaluate_inputs(faulty(), Shift.example)
