"""Damaged case files and tables give a result or a clear error, and nothing else."""

import contextlib
import copy
import random
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evidence_core as ec
from evidence_core.json_values import to_json
from evidence_core.tables import read_table, write_table

PIECES = [
    b",",
    b";",
    b"\t",
    b'"',
    b"\n",
    b"\r",
    b"\0",
    b"\xff\xfe",
    b"1e999",
    b"-",
    b"=",
    b"[",
    b".",
]
SCALARS = (
    st.booleans()
    | st.floats()
    | st.integers()
    | st.sampled_from([1.518, 0.5, 3, "", ".", "case.toml", "a" * 300, 10**400])
    | st.text(max_size=5)
    | st.dates()
)
KEYS = st.sampled_from(["file", "column", "where", "sheet", "low", "high", "sd", "ri", "model"])
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=6
)


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(data) + 1)
        data[at : at + rng.choice([0, 1, 1, 5, 10**6])] = rng.choice(
            [*PIECES, rng.randbytes(2), b""]
        )
    return bytes(data)


@pytest.mark.parametrize(("suffix", "trials"), [("csv", 1000), ("tsv", 300), ("xlsx", 150)])
def test_damaged_tables(tmp_path, suffix, trials):
    path, rng = tmp_path / f"table.{suffix}", random.Random(0)
    write_table(path, {"sample": ["a", "b, c", "007"], "value": [1.5, 2.5, 3.5], "n": [1, 2, 3]})
    whole, refused = path.read_bytes(), 0
    for _ in range(trials):
        path.write_bytes(damaged(whole, rng))
        try:
            read_table(path).numbers("value")
        except ec.InputError as error:
            assert path.name in str(error)
            refused += 1
    assert refused > trials / 4


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


@pytest.mark.parametrize("model", ["glass.seheult", "glass.grove", "glass.evett", "glass.walsh"])
def test_cases_with_any_value_in_any_place(tmp_path, model):
    path = ec.new_case(model, tmp_path)
    whole = tomllib.loads(path.read_text(encoding="utf-8"))
    names = list(ec.models()[model].declared)

    @settings(max_examples=150)
    @given(st.integers(0, 999), st.sampled_from(["any", "inputs", "uncertainty"]), VALUES)
    def check(position, part, value):
        content = copy.deepcopy(whole)
        if part == "any":
            spots = list(places(content))
            holder, key = spots[position % len(spots)]
        else:
            holder, key = content["evaluation"][0][part], names[position % len(names)]
        holder[key] = value
        with contextlib.suppress(ec.InputError):
            assert "NaN" not in to_json(ec.evaluate(ec.load_case(content, tmp_path))[0].statement)

    check()


def test_damaged_case_files(tmp_path):
    path, rng = ec.new_case("glass.evett", tmp_path), random.Random(0)
    whole = path.read_bytes()
    for _ in range(300):
        path.write_bytes(damaged(whole, rng))
        try:
            ec.evaluate(path)
        except ec.InputError as error:
            assert path.name in str(error)
