import pytest

import evidence_core as ec
from evidence_core.document import Table
from evidence_reports.composing import case_report


def case(*defences, **more):
    shared = {"model": "toy.shares", "inputs": {"count": 2, "p0": 0.5, "p1": 0.4}, **more}
    return {"evaluation": [{**shared, "defences": list(defences)}]}


def test_each_defence_has_its_own_lr_in_one_table_of_the_report(toys):
    both = case({"defence": "He is a glazier."}, {"defence": "He is not.", "inputs": {"p1": 0.05}})
    assert [10**each.log10_lr for each in ec.evaluate(both)] == pytest.approx([1.5625, 100])
    record = ec.make_record(both, draws=100)
    tables = [block for block in case_report(record).blocks if isinstance(block, Table)]
    (table,) = [each for each in tables if "Defence proposition" in each.header]
    assert [row[1:4] for row in table.rows] == [
        ("He is a glazier.", "about 1.5", "neither"),
        ("He is not.", "about 100", "prosecution"),
    ]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (case({"inputs": {"count": 3}}), "defence 1: inputs: count is a finding"),
        (case({"defence": "One."}, {"defence": "Two."}), "defence 2: its inputs are those of"),
        (case({"inputs": {"p1": 0.4}}, {}), "its inputs are those of defence 1"),
        (case({"prosecution": "Other."}), "unknown key 'prosecution'"),
        (case({}, defence="Shared."), "give each its own defence"),
        (case(), "write each defence proposition as"),
    ],
)
def test_defences_must_differ_in_assumptions_and_share_the_findings(toys, given, message):
    with pytest.raises(ec.InputError, match=message):
        ec.evaluate(given)
