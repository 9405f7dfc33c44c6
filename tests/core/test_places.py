import pickle

import pytest

import evidence_core as ec
from toy_models import Shift

GOOD = {"model": "toy.shift", "inputs": Shift.example}


def fault(case):
    with pytest.raises(ec.InputError) as caught:
        ec.evaluate(case)
    return pickle.loads(pickle.dumps(caught.value))


@pytest.mark.parametrize(
    ("change", "table", "name", "cause"),
    [
        ({"inputs": {**Shift.example, "sigma": -1}}, "inputs", "sigma", "-1 is outside"),
        ({"inputs": {**Shift.example, "readings": [1, "x"]}}, "inputs", "readings", "value 2: "),
        ({"inputs": {"readings": [1], "shift": 1}}, "inputs", "sigma", "'sigma' is missing"),
        ({"uncertainty": {"shift": {"sd": -1}}}, "uncertainty", "shift", "sd: "),
        ({"uncertainty": {"shift": {"correlation": 0.5}}}, "uncertainty", "shift", "this input"),
        ({"sources": {"shift": [1]}}, "sources", "shift", "must be"),
        ({"model": "toy.shaft"}, None, None, "unknown model"),
    ],
)
def test_a_fault_keeps_its_place_apart_from_its_cause(toys, change, table, name, cause):
    error = fault({"evaluation": [GOOD, GOOD | change]})
    assert error.place == ec.Place("the case", 2, None, table, name)
    assert error.cause.startswith(cause)
    assert str(error).startswith("the case: evaluation 2: ") and str(error).endswith(error.cause)


def test_a_defence_and_the_case_table_are_places(toys):
    defences = [{"inputs": {"shift": 2}}, {"inputs": {"shift": 99}}]
    error = fault({"evaluation": [GOOD | {"defences": defences}]})
    assert error.place == ec.Place("the case", 1, 2, "inputs", "shift")
    error = fault({"case": {"examiner": {"a": 1}}, "evaluation": [GOOD]})
    assert error.place == ec.Place("the case", table="case", name="examiner")


def test_a_model_may_name_the_input_in_its_message():
    with pytest.raises(ec.InputError) as caught, ec.located("C:\\a: b.toml: evaluation 3"):
        raise ec.InputError("inputs.sigma: too large: see inputs.tau: there")
    assert caught.value.place == ec.Place("C:\\a: b.toml", 3, None, "inputs", "sigma")
    assert caught.value.cause == "too large: see inputs.tau: there"
    plain = ec.InputError("data.csv: row 3: no number")
    assert (plain.place, plain.cause) == (ec.Place(), str(plain))
