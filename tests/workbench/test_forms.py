"""From a case's values to a form's texts and back."""

import tomllib

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import evidence_core as ec
from evidence_workbench import charts
from evidence_workbench.forms import ways
from evidence_workbench.forms.fields import Field, Part

NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(10**9), 10**9)


def field_of(kind, saved=None):
    return Field((), saved, "x", ways.ways_of(kind.entry), several=kind.entry.several)


def read_again(field):
    shown = [next(iter(field.shown(item).items())) for item in field.items]
    return field.read([Part(way, list(texts)) for way, texts in shown])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1.51846\r\n1.51844\r\n", [1.51846, 1.51844]),
        ("1,51846\n1,51844\n1,5185\n\n", [1.51846, 1.51844, 1.5185]),
        ("1.5\t1.6\t1.7", [1.5, 1.6, 1.7]),
        ("1,5; 1,6", [1.5, 1.6]),
        ("1,5, 1,6", [1.5, 1.6]),
        ("1,5\n2", [1.5, 2.0]),
        ("6, 4,\n3", [6, 4, 3]),
        ("\u22124e-5", -4e-5),
        # These stay text, which the model refuses.
        ("1.5\nn.d.", [1.5, "n.d."]),
        ("1 234", ["1 234"]),
        ("1_0\nnan\n\u0663", ["1_0", "nan", "\u0663"]),
    ],
)
def test_a_pasted_column_is_read(text, value):
    assert repr(field_of(ec.Vector()).read([Part("numbers", [text])])) == repr(value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1\t1.518\n2\t1.519", "several columns"),
        ("1, 1.518\n2, 1.519", "several columns"),
        ("1.5\t1.6\n1.51\t\n1.52\t", "several columns"),
        ("0.2\n\n0.5", "value 2 is blank"),
        ("6\t\t4", "value 2 is blank"),
        ("RI\n1,5184\n1,5185", "^'RI' is not a number; if it is a heading"),
        ("1,5184\nlost", "^'lost' is not a number"),
        ("6,4", "one number or two"),
        ("6,4, 3", "^6,4 could be one number or two"),
        ("1,000", "write 1000 or 1.000,"),
        ("1.5185,1.5186", "put a space after each comma"),
        ("1,234\n2,345", "thousands"),
        ("1,5\n1.6", "both commas and points"),
        ("1,2,3", "not a number"),
    ],
)
def test_what_could_be_misread_is_refused(text, cause):
    with pytest.raises(ec.InputError, match=cause):
        field_of(ec.Vector()).read([Part("numbers", [text])])


@settings(max_examples=60)
@given(st.lists(st.lists(NUMBERS, min_size=2, max_size=4), min_size=2, max_size=3), NUMBERS)
def test_numbers_come_back_exactly(groups, number):
    for kind, value in [(ec.Groups(), groups), (ec.Vector(), groups[0]), (ec.Number(), number)]:
        assert repr(read_again(field_of(kind, value))) == repr(value)


@pytest.mark.parametrize("kind", [ec.Number(), ec.Vector(), ec.Groups(), ec.Flag(), ec.Choice("a")])
@pytest.mark.parametrize(
    "value",
    ["1.5", ["1.5", 2], True, 1, "", [], {"file": "a.csv", "where": {"n": {"low": 1}}}, {"a": 1}],
)
def test_a_field_never_shows_one_value_as_another(kind, value):
    expected = [1] if kind == ec.Groups() and repr(value) == "1" else value
    assert repr(read_again(field_of(kind, value))) == repr(expected)


@pytest.mark.parametrize(
    "value",
    [
        {"sd": 0},
        {"sd": 0.1},
        {"low": 1, "high": 2.5},
        {"counts": [12, 5]},
        {"sd": 1, "correlation": 0.5},
    ],
)
def test_each_uncertainty_comes_back(value):
    assert read_again(Field((), value, "x", ways.UNCERTAINTY)) == value


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (np.linspace(1.518379, 1.518581, 41), "1.51840 1.51845 1.51850 1.51855"),
        (np.linspace(-3.3, 9.1, 41), "0 5"),
        (np.geomspace(0.00117, 0.0137, 41), "0.0014 0.0023 0.004 0.007 0.012"),
    ],
)
def test_an_axis_has_round_values_at_their_true_places(values, labels):
    xs = np.linspace(0, charts.WIDTH, 41)
    ticks = charts._round_ticks(xs, values)
    assert " ".join(label for _, label in ticks) == labels
    for x, label in ticks:
        assert np.interp(x, xs, values) == pytest.approx(float(label), abs=np.ptp(values) / 1000)


def test_a_plugins_own_kind_gets_a_field():
    class Genotype(ec.Kind):
        reads_files = False

        def parse(self, raw, reader):
            return raw

    assert field_of(Genotype()).read([Part("written", ['["12", "14"]'])]) == ["12", "14"]
    with pytest.raises(ec.InputError, match="one value only"):
        field_of(Genotype()).read([Part("written", ["1\nmodel = 2"])])


@pytest.mark.parametrize("name", ec.models())
def test_every_example_is_shown_without_toml(name):
    model = ec.models()[name]
    for key, value in model.example.items():
        field = field_of(model.declared[key].kind, value)
        assert read_again(field) == value
        assert all(next(iter(field.shown(item))) != "written" for item in field.items)


PLAIN = st.recursive(
    NUMBERS | st.booleans() | st.text() | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@given(PLAIN)
@example("\x7f\x1b\U0001f600")
def test_any_value_is_written_as_toml_that_reads_back(value):
    assert repr(tomllib.loads(f"x = {ec.inline_toml(value)}")["x"]) == repr(value)
