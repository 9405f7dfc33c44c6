"""Files that a release wrote must open in every later one. Never write these samples again."""

import json
from pathlib import Path

import numpy as np
import pytest

import evidence_core as ec
from evidence_fire_debris import predict
from evidence_reports import record_of, verify, write_report

STORED = Path(__file__).parent / "stored"


@pytest.fixture(params=sorted(STORED.glob("version_*/record.json")), ids=lambda p: p.parent.name)
def folder(request):
    return request.param.parent


def test_a_case_and_settings_give_the_recorded_results_until_a_model_changes(folder):
    results = ec.evaluate(folder / "case.toml", ec.load_laboratory(folder / "lab.toml"))
    recorded = record_of(folder / "record.json").evaluations
    for today, then in zip(results, recorded, strict=True):
        assert today.model.name == then["model"]
        if today.model.version == then["method"]["version"]:
            assert today.log10_lr == pytest.approx(then["log10_lr"])
            assert today.verbal == then["verbal"]


def test_a_record_still_makes_its_report(folder, tmp_path):
    record = record_of(folder / "record.json")
    assert record.intact
    text = write_report(record, tmp_path / "report.html").path.read_text(encoding="utf-8")
    assert text.count(record.evaluations[0]["statement"]) > 1
    assert "tables and figures are left out" not in text


def test_a_record_makes_its_report_without_its_models(folder, tmp_path, monkeypatch):
    monkeypatch.setitem(vars(ec.installed()), "models", {})
    record = record_of(folder / "record.json")
    text = write_report(record, tmp_path / "report.html").path.read_text(encoding="utf-8")
    assert text.count("tables and figures are left out") == len(record.evaluations)


def test_a_record_of_the_first_release_does_not_count_as_edited():
    assert verify(STORED / "version_1" / "record.json").status in ("changed", "partly checked")


@pytest.mark.parametrize("learner", ["lda", "rf", "svm"])
def test_an_ensemble_gives_its_old_answers(learner):
    folder = STORED / "version_1"
    answers = predict(folder / f"{learner}.npz", folder / "samples.csv")
    for column, values in json.loads((folder / "answers.json").read_text())[learner].items():
        np.testing.assert_allclose(answers[column], np.array(values, float), atol=1e-5)
