import attrs
import numpy as np
import pytest

import evidence_core as ec
from toy_models import Shift, Spectral, Toy


class Coloured(Toy):
    @attrs.frozen
    class inputs:
        colour: str = ec.measurement("colour", ec.Choice("red", "blue"), ec.Misclassification(0.1))

    name = "toy.coloured"

    def compute(self, q, fitted):
        return ec.Outcome(np.ones(q.cases), withheld={"it is blue": q.colour == "blue"})


class Summed(Spectral):
    def compute(self, q, fitted):
        return q.spectrum.sum(axis=1)


def test_a_curve_follows_the_formula_and_brackets_its_flip():
    result = ec.evaluate_inputs(Shift(), Shift.example, uncertainty={"sigma": {"sd": 0}})
    readings, shift = ec.input_curves(result)
    assert (readings.name, shift.name, shift.role) == ("readings", "shift", "assumption")
    scores = np.array(readings.scores)
    assert 0 in scores and (np.diff(scores) > 0).all()
    np.testing.assert_allclose(readings.values, 1 + scores / np.sqrt(3))
    found = [each["log10_lr"] for each in readings.results]
    np.testing.assert_allclose(found, 3 * (np.array(readings.values) - 0.5) / np.log(10), atol=1e-9)
    assert readings.cliffs["flip"] == pytest.approx(-0.5 * np.sqrt(3), abs=1e-6)
    after = np.searchsorted(scores, readings.cliffs["flip"])
    assert -1e-3 < found[after - 1] < 0 < found[after] < 1e-3


def test_a_category_has_its_names_and_only_a_few_numbers_are_listed():
    (curve,) = ec.input_curves(ec.evaluate_inputs(Coloured(), {"colour": "red"}))
    pairs = zip(curve.values, curve.results, strict=True)
    assert {(v, each["withheld"]) for v, each in pairs} == {("red", None), ("blue", "it is blue")}
    inputs = {"spectrum": [3.0, 1.0], "weights": {"weight": [2, 1]}}
    (curve,) = ec.input_curves(ec.evaluate_inputs(Spectral(), inputs))
    assert curve.values[curve.scores.index(0)] == [3, 1]
    inputs = {"spectrum": [3.0] * 5, "weights": {"weight": [1]}}
    (curve,) = ec.input_curves(ec.evaluate_inputs(Summed(), inputs))
    assert set(curve.values) == {None}


def test_there_is_no_curve_where_all_is_held_fixed():
    fixed = {name: {"sd": 0} for name in Shift.example}
    assert ec.input_curves(ec.evaluate_inputs(Shift(), Shift.example, uncertainty=fixed)) == []
