import graphlib
import inspect
import runpy
import typing
from pathlib import Path

import grimp
import pytest

import evidence_core as ec
from evidence_core import document, tables
from toy_models import Shift, registered

PACKAGES = (
    "evidence_core",
    "evidence_glass",
    "evidence_fire_debris",
    "evidence_scores",
    "evidence_reports",
    "evidence_workbench",
)


def test_no_modules_import_each_other_in_a_cycle():
    graph = grimp.build_graph(*PACKAGES, exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len([*graphlib.TopologicalSorter(imports).static_order()]) == len(imports)


def test_the_reference_page_is_up_to_date():
    script = runpy.run_path(Path(__file__).parents[1] / "docs" / "make_reference.py")
    assert script["PAGE"].read_text(encoding="utf-8") == script["reference"]()


def core_classes(hint):
    if inspect.isclass(hint) and hint.__module__.startswith("evidence_core"):
        yield hint
    for part in hint if isinstance(hint, list) else typing.get_args(hint):
        yield from core_classes(part)


def test_every_type_in_a_signature_of_the_contract_is_public():
    public = [getattr(module, name) for module in (ec, document, tables) for name in module.__all__]
    contract = [each for each in public if ".contract." in getattr(each, "__module__", "")]
    signed = contract + [
        member.fget if isinstance(member, property) else member
        for cls in filter(inspect.isclass, contract)
        for name, member in vars(cls).items()
        if not name.startswith("_") and (inspect.isfunction(member) or isinstance(member, property))
    ]
    hints = [
        hint
        for each in signed
        if inspect.isclass(each) or inspect.isfunction(each)
        for name, hint in typing.get_type_hints(each).items()
        if not name.startswith("_")
    ]
    used = set(core_classes(hints))
    assert ec.Factor in used
    assert [cls for cls in used if not any(cls is each for each in public)] == []


def test_an_audited_case_shows_itself_in_a_notebook():
    with registered(Shift()):
        case = {"evaluation": [{"model": "toy.shift", "inputs": Shift.example}]}
        (result,) = ec.audit(case, draws=200)
    assert repr(result) == "<Evaluation toy.shift: log10 LR 0.651, brittle>"
    assert result.to_frame().verdict["combined"] == "brittle"


@pytest.mark.parametrize("audited", [False, True])
def test_a_result_shows_itself_in_a_notebook(audited):
    class Marked(Shift):
        name = "toy.<b>"

    result = ec.evaluate_inputs(Marked(), Shift.example)
    result = ec.audit_evaluation(result, draws=200) if audited else result
    assert len(repr(result)) < 80
    assert "<table" in result._repr_html_()
    assert "<b>" not in result._repr_html_()
    column = "distance_to_flip" if audited else "log10_lr"
    expected = result["measurement"][column] if audited else result.log10_lr
    assert result.to_frame()[column].iloc[0] == expected
    assert result.plot()._repr_png_().startswith(b"\x89PNG")
