import os
import shutil
import sys
from types import SimpleNamespace

import pytest

from evidence_core import InputError
from evidence_core.document import wording
from evidence_core.document.blocks import Bullets, Heading, Paragraph
from evidence_core.document.wording import blocks_from, number, percent, template_overrides


def blocks(source, **values):
    with template_overrides({"evidence_core/test.jinja": source}):
        return blocks_from("evidence_core/test.jinja", **values)


def test_a_template_builds_blocks_and_values_stay_as_typed():
    typed = " {{ 7*7 }}  <b>\n&"
    source = """
        {{ heading("Title", 2) }}
        {% call paragraph("note") %}
          Before {% if true %} and {% endif %}
          [{{ typed }}]
        {% endcall %}
        {{ bullets([typed, 2]) }}
    """
    assert blocks(source, typed=typed) == [
        Heading("Title", 2),
        Paragraph(f"Before and [{typed}]", "note"),
        Bullets([typed, "2"]),
    ]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{{ paragraph(absent ~ '') }}", "'absent' is undefined"),
        ("{{ paragraph(absent) }}", "'absent' is undefined"),
        ("{{ paragraph(''.__class__.__name__) }}", "unsafe"),
        ("lost words", "outside any paragraph"),
        ("\n{% if %}", "line 2"),
        ("{{ paragraph(1 / 0) }}", "ZeroDivisionError"),
        ("{% include 'evidence_core/../errors.py' %}", "TemplateNotFound"),
    ],
)
def test_a_faulty_template_is_an_error(source, message):
    with pytest.raises(InputError, match=message):
        blocks(source)


def test_figures():
    assert [number(v, 3) for v in (1234567, 999.7, 0.012345, 4e-5)] == [
        "1,234,567",
        "1,000",
        "0.0123",
        "4e-05",
    ]
    assert [percent(share) for share in (0.1234, 0.9996, 1)] == ["12%", "99.96%", "100%"]


def test_a_compiled_template_is_kept_but_never_outlives_its_text(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "own", SimpleNamespace(__path__=[str(tmp_path)]))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setattr(sys, "pycache_prefix", None)
    (path := tmp_path / "templates" / "a.jinja").parent.mkdir()

    def in_a_new_process():
        wording._compiled.cache_clear()
        wording._environment.cache_clear()
        return wording.text_from("own/a.jinja", x=1)

    path.write_text("One {{ x }}")
    assert in_a_new_process() == "One 1"
    with monkeypatch.context() as patch:
        patch.setattr(wording._TemplateFile, "source_to_code", None)
        assert in_a_new_process() == "One 1"
    # The same length and date, as after an upgrade by an installer that fixes all dates.
    date = path.stat().st_mtime_ns
    path.write_text("Two {{ x }}")
    os.utime(path, ns=(0, date))
    assert in_a_new_process() == "Two 1"
    path.write_text("Six {{ x }}")
    os.utime(path, ns=(0, date + 10**9))
    assert wording.text_from("own/a.jinja", x=1) == "Six 1"
    # A file in the cache's place stops even root from writing it.
    shutil.rmtree(path.parent / "__pycache__")
    (path.parent / "__pycache__").touch()
    assert in_a_new_process() == "Six 1"
