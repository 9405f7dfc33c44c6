from types import SimpleNamespace

import pytest
from pypdf import PdfReader

from evidence_core.registry import installed
from evidence_reports import demo, demonstration, verify
from evidence_reports.example_case import MODELS


@pytest.fixture
def two_models(monkeypatch):
    return demonstrating(monkeypatch, ["glass.evett", "glass.seheult"])


def demonstrating(monkeypatch, names):
    models = {name: installed().models[name] for name in names}
    monkeypatch.setattr(demonstration, "installed", lambda: SimpleNamespace(models=models))
    for model in models.values():
        monkeypatch.setattr(type(model), "draws", 1000)
    return models


def test_a_failing_example_is_named_and_the_others_are_reported(
    evidence, two_models, monkeypatch, tmp_path
):
    monkeypatch.setattr(type(two_models["glass.evett"]), "example", {"fragments": -1})
    run = evidence("demo", tmp_path)
    assert run.code == 1
    assert "the example of glass.evett failed" in run.err
    assert "times more probable" in run.out
    written = sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("*/*"))
    assert written == [f"glass.seheult/{n}" for n in ("case.toml", "report.html", "report.pdf")]
    pdf = tmp_path / "glass.seheult" / "report.pdf"
    assert verify(pdf).verified
    assert not any(page.images for page in PdfReader(pdf).pages)


def test_the_whole_case_is_finished_marked_and_signed_by_page_three(monkeypatch, tmp_path):
    for model in demonstrating(monkeypatch, MODELS).values():
        monkeypatch.setattr(type(model), "example", {})
    whole = demo(tmp_path)[-1]
    assert [each["supports"] for each in whole.record.evaluations] == ["prosecution", "defence"]
    pages = [page.extract_text() for page in PdfReader(whole.folder / "report.pdf").pages]
    assert all("EXAMPLE" in page and "DRAFT" not in page for page in pages)
    assert "Authorised by" in "".join(pages[:3])
    assert len(pages) <= 12
    text = " ".join(" ".join(pages).split())
    assert (text.count("The control glass Sample"), text.count("that the audits took")) == (1, 1)
    assert "1 group" not in text


def test_earlier_output_is_refused_before_any_work(evidence, two_models, tmp_path):
    (tmp_path / "glass.seheult").mkdir()
    (tmp_path / "glass.seheult" / "report.pdf").write_text("earlier")
    run = evidence("demo", tmp_path)
    assert (run.code, run.out) == (2, "")
    assert "--force" in run.err
    assert not (tmp_path / "glass.evett").exists()
