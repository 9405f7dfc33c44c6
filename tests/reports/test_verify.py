import json
import re
import shutil
import subprocess
import sys

import attrs
import docx as python_docx
import pytest

from evidence_core.document import Paragraph, publish
from evidence_core.record import make_record
from evidence_core.record.sealed import seal
from evidence_core.registry import installed
from evidence_reports import case_report, record_of, verify, write_report

pytestmark = pytest.mark.usefixtures("blank_pictures")
SUFFIXES = [".pdf", ".html", ".docx", ".md"]


@pytest.fixture(scope="module")
def original(write_case, tmp_path_factory, blank_pictures):
    folder = tmp_path_factory.mktemp("original")
    case = write_case(folder / "case", ("Manager D", "[manager]"))
    record = make_record(case, draws=1000, kept_in=folder / "out")
    for suffix in SUFFIXES:
        write_report(record, folder / "out" / f"r{suffix}")
    return folder


@pytest.fixture
def moved(original, tmp_path):
    """The folder of reports, in a copy of the whole tree."""
    return shutil.copytree(original, tmp_path / "moved") / "out"


def replace(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def causes(path, **options):
    result = verify(path, **options)
    assert not result.verified
    return "\n".join(result.differences)


@pytest.mark.parametrize("name", [*(f"r{suffix}" for suffix in SUFFIXES), "r.md.record.json"])
def test_an_untouched_report_verifies_after_a_move(evidence, moved, name):
    result = evidence("verify", moved / name, "--json").json
    assert (result["verified"], result["differences"], result["notes"]) == (True, [], [])
    assert str(moved) in result["agreements"][1]


def test_one_digit_in_a_data_file(evidence, moved):
    replace(moved / "../case/data/fragments.csv", "1.51849", "1.51848")
    run = evidence("verify", moved / "r.pdf")
    assert run.code == 1
    assert re.search(r"DIFFERS: the file .*fragments\.csv has changed", run.out)
    assert "log10_lr is recorded as" in run.out


def test_one_digit_in_a_record(moved):
    log10_lr = record_of(moved / "r.html").evaluations[0]["log10_lr"]
    replace(moved / "r.html", f'"log10_lr": {log10_lr}', f'"log10_lr": {log10_lr + 1}')
    found = causes(moved / "r.html")
    assert "the record was edited" in found
    assert f"log10_lr is recorded as {log10_lr + 1}, but recomputing gives {log10_lr}" in found
    assert "the printed record hash in the document is not the record's" in found


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_one_digit_in_the_conclusion(moved, suffix):
    path = moved / f"r{suffix}"
    record = record_of(path)
    document, statement = case_report(record), record.evaluations[0]["statement"]
    edited = Paragraph(statement.replace("100 times", "700 times"), "conclusion")
    blocks = [edited if getattr(b, "text", "") == statement else b for b in document.blocks]
    publish(lambda: attrs.evolve(document, blocks=blocks), path, force=True)
    found = causes(path)
    assert "the conclusion of evaluation 1 in the document is not the record's" in found
    assert re.search("the document has .*700 times.* where the record gives .*100 times", found)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("| 0.004 |", "| 0.005 |"),
        ("This conclusion is", "This conclusion is not"),
        ("#### How to read this", "The defendant broke it.\n\n#### How to read this"),
        ("**DRAFT**", ""),
    ],
)
def test_an_edit_to_a_figure_the_summary_or_a_mark_fails(moved, old, new):
    replace(moved / "r.md", old, new)
    assert "where the record gives" in causes(moved / "r.md")


def test_other_edits_are_only_noted_in_word_but_fail_in_a_final_format(moved):
    word = python_docx.Document(moved / "r.docx")
    word.add_paragraph("Copy 2 of 3.")
    word.save(moved / "r.docx")
    result = verify(moved / "r.docx")
    assert result.verified
    assert result.notes == ("the document has 'Copy 2 of 3.' where the record gives nothing",)
    replace(moved / "r.html", "End of report.", "The end.")
    assert "The end." in causes(moved / "r.html")


def test_another_version_of_the_model(moved, monkeypatch):
    monkeypatch.setattr(type(installed().model("glass.seheult")), "version", "99")
    assert "of the model, but 99 is installed" in causes(moved / "r.pdf")


def test_with_other_software_the_conclusions_are_still_checked(moved):
    content = record_of(moved / "r.md").content
    older = seal({**content, "software": {**content["software"], "evidence-core": "0.0.1"}})
    write_report(older, moved / "r.md", force=True)
    result = verify(moved / "r.md")
    assert result.verified
    assert "evidence-core 0.0.1" in result.notes[0]
    assert "the other text was not compared" in result.notes[1]
    replace(moved / "r.md", "100 times", "700 times")
    assert "the conclusion of evaluation 1" in causes(moved / "r.md")


def test_a_laboratorys_own_wording_is_noted(moved):
    content = record_of(moved / "r.md").content
    templates = {"evidence_reports/case/title.jinja": "Ours"}
    record = seal({**content, "laboratory": {**content["laboratory"], "templates": templates}})
    result = verify(write_report(record, moved / "r.md", force=True).path)
    assert result.verified
    assert "title.jinja" in result.notes[0]


def test_files_are_found_beside_the_report_or_where_told(moved, tmp_path):
    alone = shutil.copy(moved / "r.md.record.json", tmp_path)
    assert "data/fragments.csv is missing" in causes(alone)
    assert verify(alone, folder=moved / "../case").verified
    assert verify(shutil.copy(alone, moved / "../case")).verified


def test_an_unchanged_copy_in_the_working_folder_hides_nothing(original, moved, monkeypatch):
    monkeypatch.chdir(original / "case")
    replace(moved / "../case/data/fragments.csv", "1.52231", "1.52232")
    assert "has changed" in causes(moved / "r.md.record.json")


def test_the_pdf_library_adds_nothing_to_the_message(tmp_path):
    (tmp_path / "r.pdf").write_bytes(b"%PDF-1.7 cut short")
    command = [sys.executable, "-c", "from evidence_core.cli import main; main()", "verify"]
    run = subprocess.run([*command, tmp_path / "r.pdf"], capture_output=True, text=True)
    assert (run.returncode, run.stderr.count("\n")) == (2, 1)


def test_a_record_from_another_report_is_noticed(moved, tmp_path):
    other = seal({**record_of(moved / "r.md").content, "created": "2020-01-01"})
    (tmp_path / "other.json").write_text(other.to_json())
    assert "printed record hash" in causes(moved / "r.md", record=tmp_path / "other.json")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.pdf", b"%PDF-1.7 cut short", "damaged"),
        ("r.docx", b"PK", "damaged"),
        ("r.html", b"<p>A page</p>", "holds no record"),
        ("new.md", b"text", "new.md.record.json, is missing"),
        ("r.json", json.dumps({"format": "other"}).encode(), "not the record of a report"),
    ],
)
def test_what_is_no_report_gets_one_message(evidence, moved, name, content, message):
    (moved / name).write_bytes(content)
    run = evidence("verify", moved / name)
    assert (run.code, run.err.count("\n")) == (2, 1)
    assert name in run.err
    assert message in run.err
