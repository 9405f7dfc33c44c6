import numpy as np
import pandas as pd
import pytest

import evidence_core as ec
from toy_models import Shares, Shift

pytestmark = pytest.mark.usefixtures("toys")


def test_rows_equal_single_evaluations_across_chunks():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"readings": rng.normal(size=40_000), "shift": rng.normal(size=40_000)})
    frame.index += 7
    results = ec.batch("toy.shift", frame, inputs={"sigma": 2})
    assert list(frame) == ["readings", "shift"]
    for row in (7, 20_000, 40_006):
        single = ec.evaluate_inputs(Shift(), {**frame.loc[row], "sigma": 2})
        assert results.loc[row, "log10_lr"] == pytest.approx(single.log10_lr)


def test_the_command_keeps_names_and_gives_reasons(evidence, tmp_path):
    case = ec.new_case("toy.shares", tmp_path)
    (tmp_path / "in.csv").write_text("Sample;Count;p1\n007;1;0,06\nNA;51;0,3\n")
    run = evidence(
        "batch", "toy.shares", tmp_path / "in.csv", "--case", case, "--out", tmp_path / "o.csv"
    )
    assert "2 rows, 1 withheld" in run.out
    results = pd.read_csv(tmp_path / "o.csv", dtype={"Sample": str}, keep_default_na=False)
    assert results["Sample"].tolist() == ["007", "NA"]
    assert float(results["log10_lr"][0]) == pytest.approx(1)
    assert results.loc[1, ["log10_lr", "withheld"]].tolist() == ["", "the count is above 50"]


def test_a_models_marks_stand_in_every_row():
    class Marked(Shift):
        def marks(self, fitted):
            return ["NOT FOR CASEWORK"]

    results = ec.batch(Marked(), {"readings": [1, 2]}, inputs=Shift.example)
    assert results["caution"].tolist() == ["NOT FOR CASEWORK"] * 2


def test_a_single_value_does_not_inherit_the_count_of_shared_replicates():
    def log_lr(column):
        return ec.batch(Shift(), {column: [1.5]}, inputs=Shift.example).log10_lr[0] * np.log(10)

    assert (log_lr("readings"), log_lr("readings_mean")) == pytest.approx((1, 3))


@pytest.mark.parametrize(
    ("model", "table", "inputs", "message"),
    [
        ("toy.shift", {"readings_mean": [1]}, {"shift": 1, "sigma": 1}, "needs 'readings_count'"),
        ("toy.shift", {"sigma": [1, -1]}, Shift.example, "row 2, column 'sigma': '-1' is outside"),
        ("toy.shift", {"sigmma": [2], "shift": [1]}, Shift.example, "meant to be 'sigma'"),
        ("toy.shift", {"Sigma (RI)": [2], "shift": [1]}, Shift.example, "meant to be 'sigma'"),
        ("toy.shift", {"mean readings": [2]}, Shift.example, "meant to be 'readings_mean'"),
        ("toy.shift", {"other": [2]}, Shift.example, "no column is an input"),
        ("toy.shift", {"shift": [1], "log10_lr": [0]}, Shift.example, "it is a result"),
        ("toy.shift", {"readings": [1], "readings_mean": [1]}, Shift.example, "not both"),
        ("toy.shares", {"p1": [0.1, 0.5]}, Shares.example, r"row 2: p0 \+ p1 is above 1"),
        ("toy.spectral", {"weights": [1]}, {}, "is a setting"),
        ("toy.spectral", {"spectrum": [1]}, {}, "the setting 'weights' is missing"),
    ],
)
def test_a_bad_table_is_refused(model, table, inputs, message):
    with pytest.raises(ec.InputError, match=message):
        ec.batch(model, table, inputs=inputs)


@pytest.mark.parametrize(
    ("model", "column", "message"),
    [("glass.seheult", "control_count", "meant to be 'm'"), ("glass.evett", "n", "found fragm")],
)
def test_a_column_that_would_have_no_effect_is_refused(model, column, message):
    with pytest.raises(ec.InputError, match=message):
        ec.batch(model, {column: [4]}, inputs=ec.models()[model].example)


class Standardised(Shift):
    reduced = {"z": ec.Quantity("the median in units of sigma")}

    def prepare(self, inputs, fitted):
        return ec.Reduction(quantities={"z": np.median(inputs.readings) / inputs.sigma})

    def compute(self, q, fitted):
        return q.z * q.shift


@pytest.mark.parametrize("column", ["sigma", "readings", "readings_mean"])
def test_a_prepared_quantity_is_never_left_stale(column):
    def lrs(table):
        return ec.batch(Standardised(), table, inputs=Shift.example).log10_lr.tolist()

    with pytest.raises(
        ec.InputError, match=r"z depends on (sigma|readings), which the rows change"
    ):
        lrs({column: [1, 2]})
    assert lrs({column: [1, 2], "z": [3, 4]}) == [3, 4]
    assert lrs({"shift": [1, 2]}) == [1, 2]


def test_a_declared_dependency_replaces_what_prepare_read():
    class Declared(Standardised):
        reduced = {"z": ec.Quantity("z", depends_on={"shift": lambda v: np.ptp(v) < 0.5})}

    def rows(table):
        return len(ec.batch(Declared(), table, inputs=Shift.example))

    assert rows({"sigma": [1, 2]}) == rows({"shift": [1.1, 1.2]}) == 2
    with pytest.raises(ec.InputError, match="z depends on shift"):
        rows({"shift": [1.6, 1.6]})
