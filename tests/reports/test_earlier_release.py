"""`release_0_1` holds a report of release 0.1.0, less its pictures. Never write it again."""

import shutil
from pathlib import Path

import pytest

from evidence_core.record import recomputing
from evidence_reports import case_report, record_of, verify, write_report


@pytest.fixture
def path(tmp_path, monkeypatch, drawn_once):
    folder = shutil.copytree(Path(__file__).with_name("release_0_1"), tmp_path / "case")
    recorded = record_of(folder / "report.md").evaluations[0]
    monkeypatch.setattr(recomputing, "recorded_evaluation", lambda *_: {**recorded, "notes": [""]})
    return folder / "report.md"


def test_it_is_partly_checked_and_never_verified(evidence, path):
    run = evidence("verify", path)
    assert run.code == 3
    assert "verified" not in run.out
    assert (
        "NOT COMPARED: the rest of the document, as it was set with evidence-core 0.1.0" in run.out
    )


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("**DRAFT**", "", "lacks the mark DRAFT"),
        ("This conclusion is sensitive", "This conclusion is robust", "the audit's verdict"),
        ("| sensitive | robust |", "| robust | robust |", "the audit's table"),
        ("| 0.004 |", "| 0.0045 |", "the input tau"),
        ("1.51845, 1.51849", "1.51845, 1.51846", "the input recovered"),
    ],
)
def test_an_edit_to_either_copy_of_a_fact_is_found(path, old, new, cause, last):
    text = path.read_text(encoding="utf-8")
    before, found, after = text.rpartition(old) if last else text.partition(old)
    assert found
    path.write_text(before + new + after, encoding="utf-8")
    assert cause in "\n".join(verify(path).differences)


def test_set_again_it_shows_no_folder_and_its_document_is_compared_whole(path):
    again = write_report(record_of(path), path.with_name("again.md")).path
    assert "data/" not in again.read_text(encoding="utf-8")
    assert "the document is byte for byte what its record gives" in verify(again).agreements


def test_the_templates_of_that_release_still_find_their_values(path):
    """A laboratory's copies of them use these names."""
    from evidence_core.record.sealed import seal

    order = """{% set several, level = false, 1 %}
        {% include "evidence_reports/case/summary.jinja" %}
        {% for e in evaluations %}
          {{ add(ruler(e), model_section(e, level), audit_section(e, level)) }}
          {% include "evidence_reports/case/method.jinja" %}
          {% include "evidence_reports/case/assumptions.jinja" %}
        {% endfor %}
        {{ paragraph(printed(record.seed) ~ date ~ required[0] ~ gaps[0].key) }}
        {% include "evidence_reports/case/record.jinja" %}"""
    content = record_of(path).content
    laboratory = {
        **content["laboratory"],
        "templates": {"evidence_reports/case/report.jinja": order},
    }
    blocks = case_report(seal({**content, "laboratory": laboratory})).blocks
    listed = [item for block in blocks for item in getattr(block, "items", ())]
    method = content["evaluations"][0]["method"]
    assert listed == [*method["assumptions"], *method["limits"]]
