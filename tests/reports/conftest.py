import functools
import io
import json

import pytest
from PIL import Image

from evidence_reports.formats import markdown, pdf
from evidence_reports.sections import sections_of

CASE = """\
[case]
reference = "2027-0142"
laboratory = "Laboratory A"
customer = "Customer B"
examiner = "Examiner C"
authorised_by = "Manager D"
dates = { received = 2027-01-01 }
items = ["Window", "Jacket"]
circumstances = "A window was broken."

[[evaluation]]
model = "glass.seheult"

[evaluation.inputs]
control = [1.51846, 1.51844, 1.51848]
recovered = { file = "data/fragments.csv", column = "ri", where = { item = "jacket" } }
sigma = 4e-5
mu = 1.5182
tau = 4e-3

[evaluation.sources]
sigma = "Instrument check"
mu = "Survey of floats"
tau = "Survey of floats"

# With one input to vary, the audit is quick.
[evaluation.uncertainty]
control = { sd = 0 }
sigma = { sd = 0 }
mu = { sd = 0 }
tau = { sd = 0 }
"""


@pytest.fixture(scope="session")
def write_case():
    """Writes a finished glass case and its table into a folder, with text replaced in pairs."""

    def write(folder, *replacements):
        (folder / "data").mkdir(parents=True, exist_ok=True)
        rows = "item,ri\njacket,1.51845\njacket,1.51849\nshoe,1.52231\n"
        (folder / "data" / "fragments.csv").write_text(rows)
        text = CASE
        for old, new in replacements:
            assert old in text
            text = text.replace(old, new)
        (folder / "case.toml").write_text(text, encoding="utf-8")
        return folder / "case.toml"

    return write


@pytest.fixture(scope="session")
def blank_picture():
    blank = io.BytesIO()
    Image.new("L", (63, 20), 255).save(blank, "PNG")
    return blank.getvalue()


_SECTIONS = {}
_REMEMBERED = {
    "evidence_reports.formats.markdown.as_html": functools.cache(markdown.as_html),
    "evidence_reports.formats.pdf.text_of": functools.cache(pdf.text_of),
}


@pytest.fixture(autouse=True)
def worked_out_once(monkeypatch):
    """These depend on their argument alone, and many tests give them the same."""
    for name, remembered in _REMEMBERED.items():
        monkeypatch.setattr(name, remembered)


@pytest.fixture
def drawn_once(monkeypatch):
    """An evaluation's figures are drawn only once, as they take most of a report's time."""

    def remembered(evaluation, count):
        key = json.dumps(evaluation), count
        if key not in _SECTIONS:
            _SECTIONS[key] = sections_of(evaluation, count)
        return _SECTIONS[key]

    monkeypatch.setattr("evidence_reports.drawn_sections.sections_of", remembered)
