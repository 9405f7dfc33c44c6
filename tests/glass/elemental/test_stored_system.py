"""`evidence glass fit`, and cases that name its file."""

import hashlib
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from evidence_core import InputError, Laboratory, audit_evaluation, evaluate, evaluate_inputs
from evidence_glass import fit_elemental
from evidence_glass.elemental.fitting.background import Background
from evidence_glass.elemental.fitting.stored import load_system
from evidence_glass.elemental.fitting.system import System
from evidence_glass.elemental.fitting.trials import all_designs
from evidence_glass.elemental.model import Elemental
from evidence_glass.elemental.simulation import simulate_study

SAMPLE = Path(__file__).parents[2] / "stored/elemental_system_1"


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    path = tmp_path_factory.mktemp("fitted") / "system.npz"
    fit_elemental(simulate_study(60, 25)["background"], path, transform="log10")
    return path


@pytest.fixture
def named(case, system):
    return {"control": case["control"], "recovered": case["recovered"], "system": system}


@pytest.mark.parametrize(("m", "n"), [(3, 2), (1, 1), (3, 1)])
def test_a_case_gets_the_result_of_the_background_without_any_trial(case, named, monkeypatch, m, n):
    sides = {"control": case["control"][:m], "recovered": case["recovered"][:n]}
    direct = evaluate_inputs(Elemental(), case | sides | {"method": None})
    monkeypatch.setattr(System, "trials", None)
    stored = evaluate_inputs(Elemental(), named | sides)
    assert (stored.log10_lr, stored.raw_log10_lr) == pytest.approx(
        (direct.log10_lr, direct.raw_log10_lr)
    )
    assert stored.to_dict()["validation"] == direct.to_dict()["validation"]
    assert hashlib.sha256(named["system"].read_bytes()).hexdigest() in stored.to_dict()["notes"][-1]


def test_the_audit_resamples_a_stored_system_as_it_does_the_background(case, named):
    def redrawn(inputs):
        prepared = evaluate_inputs(Elemental(), inputs).prepared
        return Elemental().resampled(prepared, np.random.default_rng(3)).fitted.ranking

    assert redrawn(named) == pytest.approx(redrawn(case | {"method": None}))


def test_a_default_audit_needs_no_trial_and_equals_that_of_the_background(case, named, monkeypatch):
    def audited(inputs):
        audit = audit_evaluation(evaluate_inputs(Elemental(), inputs), draws=100)
        return [row["log10_lr"] for row in audit["specifications"]], audit["reference"]

    specifications, redrawn = audited(case | {"method": None})
    monkeypatch.setattr(System, "trials", None)
    assert audited(named) == (pytest.approx(specifications), redrawn)


def test_a_redraw_that_cannot_be_fitted_does_not_stop_the_fit(study, named, tmp_path, monkeypatch):
    def refuse(background, rng):
        raise InputError("too few items vary")

    monkeypatch.setattr(Background, "resampled", refuse)
    pairs, steps = study["background"].groupby("item").head(2), []
    fit_elemental(
        pairs, tmp_path / "s", transform="log10", advance=lambda *done: steps.append(done)
    )
    assert steps == sorted(steps) and steps[-1][0] == steps[-1][1]
    assert evaluate_inputs(Elemental(), named | {"system": tmp_path / "s"}).log10_lr > 0


def test_the_command_writes_the_same_file_each_time(evidence, study, tmp_path):
    table, out = tmp_path / "background.csv", tmp_path / "system.npz"
    study["background"].groupby("item").head(2).to_csv(table, index=False)
    command = "glass", "fit", table, "--out", out, "--transform", "log10", "--method", "normal"
    identity = evidence(*command, "--json").json["model"]["system"]
    assert identity["data"]["sha256"] == hashlib.sha256(table.read_bytes()).hexdigest()
    assert evidence(*command).code == 2
    assert identity["sha256"] in evidence(*command, "--force").out
    assert evidence("glass", "fit", table, "--out", table, "--force").code == 2


def test_a_laboratory_approves_a_system_by_its_hash(named):
    case = {"evaluation": [{"model": "glass.elemental", "inputs": named}]}
    own = hashlib.sha256(named["system"].read_bytes()).hexdigest()
    assert evaluate(case, Laboratory(approved_files={"system": (own,)}))[0].log10_lr > 0
    with pytest.raises(InputError, match="does not approve"):
        evaluate(case, Laboratory(approved_files={"system": ("0" * 64,)}))


@pytest.mark.parametrize(
    "extra", [{"method": "normal"}, {"transform": "none"}, {"variables": ["K"]}]
)
def test_a_case_cannot_change_what_was_fitted(named, extra):
    with pytest.raises(InputError, match="a fitted system has its own"):
        evaluate_inputs(Elemental(), named | extra)


@pytest.mark.parametrize(
    "change",
    [{"format_version": 3}, {"items": ["a"]}, {"designs": []}, {"bandwidth": -1}, {"data": None}],
)
def test_a_changed_header_is_refused(named, tmp_path, change):
    with zipfile.ZipFile(named["system"]) as old, zipfile.ZipFile(tmp_path / "new", "w") as new:
        new.writestr("system.json", json.dumps(json.loads(old.read("system.json")) | change))
        for name in old.namelist()[1:]:
            new.writestr(name, old.read(name))
    with pytest.raises(InputError, match="is damaged, or is from a later release"):
        evaluate_inputs(Elemental(), named | {"system": tmp_path / "new"})


def test_a_damaged_file_is_refused_or_gives_the_same_lr(named, tmp_path):
    content, rng = named["system"].read_bytes(), np.random.default_rng(0)
    expected, refusals = evaluate_inputs(Elemental(), named).log10_lr, 0
    for place in [*rng.integers(len(content), size=20), *range(len(content) - 80, len(content))]:
        spoilt = content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :]
        (tmp_path / "spoilt").write_bytes(spoilt)
        try:
            result = evaluate_inputs(Elemental(), named | {"system": tmp_path / "spoilt"})
        except InputError:
            refusals += 1
        else:
            assert result.log10_lr == expected
    assert refusals > 20


@pytest.mark.parametrize("version", [1, 2])
def test_the_sample_of_each_format_gives_its_old_answers(version):
    sample = SAMPLE.with_name(f"elemental_system_{version}")
    expected = json.loads((sample / "answers.json").read_text())
    assert [each.log10_lr for each in evaluate(sample / "case.toml")] == pytest.approx(expected)


def test_a_system_of_format_1_finds_its_gaps_again(named, tmp_path):
    with zipfile.ZipFile(named["system"]) as new, zipfile.ZipFile(tmp_path / "old", "w") as old:
        header = json.loads(new.read("system.json")) | {"format_version": 1}
        del header["variants"]
        gaps = [each["closeness"].pop("gap", None) for each in header["designs"]]
        for each in header["designs"]:
            each["score"].pop("gap", None)
        old.writestr("system.json", json.dumps(header))
        for name in new.namelist()[1:]:
            old.writestr(name, new.read(name))
    system = load_system(tmp_path / "old").system
    found = [system.calibration(design).closeness.gap for design in all_designs(system.background)]
    assert any(gaps)
    assert found == [gap and pytest.approx(tuple(gap)) for gap in gaps]


def test_an_evaluation_by_version_1_of_the_model_is_described_as_it_was():
    recorded = json.loads((SAMPLE.parent / "elemental_evaluation_1.json").read_text())
    blocks = [*Elemental().findings_section(recorded), *Elemental().section(recorded)]
    text = " ".join(getattr(block, "text", "") + getattr(block, "caption", "") for block in blocks)
    assert "on 2 and 3 replicates" in text and "The kernel method" in text
    assert "closeness" not in text and "criterion" not in text
