import os

import attrs
import pytest

import evidence_core as ec


@attrs.frozen
class Inputs:
    x: float = ec.measurement("a value")
    table: object = ec.setting("reference values", ec.Rows(sample=False))
    scale: float = ec.setting("a multiplier", ec.REAL, default=1.0)


class Counting(ec.Model):
    name, version, title, level = "toy.counting", "1", "Counting", "source"
    prosecution, defence = "one", "the other"
    references = assumptions = limits = ("None.",)
    inputs, example, fits = Inputs, {}, 0

    def fit(self, settings):
        self.fits += 1
        return settings["table"].numbers("v").sum() * settings["scale"]

    def compute(self, q, fitted):
        return q.x + fitted


@pytest.fixture
def table(tmp_path):
    (tmp_path / "table.csv").write_bytes(b"v,name\n1,caf\xe9\n2,b\n")
    with ec.SettingsCache().in_use():
        yield tmp_path / "table.csv"


def test_a_changed_finding_costs_no_new_fit_and_loses_no_account(table):
    model = Counting()
    for x in (1, 2):
        with ec.assumed_encodings() as assumed:
            result = ec.evaluate_inputs(model, {"x": x, "table": str(table)})
        assert result.log10_lr == x + 3
        assert result.to_dict()["files"] == [
            {"path": table.as_posix(), "sha256": ec.sha256_of(table)}
        ]
        assert assumed == ["table.csv"]
    assert model.fits == 1
    assert ec.evaluate_inputs(model, {"x": 0, "table": str(table), "scale": 2}).log10_lr == 6


def test_a_file_changed_in_place_is_fitted_again(table):
    model, inputs, before = Counting(), {"x": 0, "table": str(table)}, table.stat()
    assert ec.evaluate_inputs(model, inputs).log10_lr == 3
    table.write_bytes(table.read_bytes().replace(b"2", b"4"))
    os.utime(table, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ec.evaluate_inputs(model, inputs).log10_lr == 5
    table.unlink()
    with pytest.raises(ec.InputError, match="there is no file"):
        ec.evaluate_inputs(model, inputs)
