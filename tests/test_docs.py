"""Runs each page's examples, in order, in an empty folder, and checks its outputs and links."""

import re
import runpy
import shutil
import zipfile
from pathlib import Path

import pytest

from evidence_core.registry import installed
from installing import build_wheel

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
FENCE, examples = map(runpy.run_path(DOCS / "pages.py").get, ("FENCE", "examples"))
LINK = re.compile(r"(?:\]\(|<img src=\")(?!https?:)([^)\"#]*)(?:#([^)]+))?")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def shows(shown, printed):
    """Line breaks and spacing do not count, and `...` stands for any text."""
    parts = [" ".join(part.split()) for part in shown.split("...") if part.strip()]
    pattern = ".*".join(rf"(?<!\S){re.escape(part)}(?!\S)" for part in parts)
    return bool(parts and re.search(pattern, " ".join(printed.split())))


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    found = LINK.findall(prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def linked_examples(page):
    """The files that a page tells its reader to copy."""
    return [target for target, _ in links(page) if target.parent == DOCS / "examples"]


@pytest.fixture
def shell(evidence, tmp_path, monkeypatch):
    def run(words):
        match words:
            case ["evidence", *arguments]:
                result = evidence(*arguments)
                assert result.code == 0, f"{words}\n{result.out}{result.err}"
                return result.out + result.err
            case ["pip", "install", "."]:
                with zipfile.ZipFile(build_wheel(tmp_path, tmp_path / "dist")) as wheel:
                    wheel.extractall(tmp_path / "site")
                monkeypatch.syspath_prepend(tmp_path / "site")
                installed.cache_clear()
            case ["cp", source, target]:
                shutil.copy(source, target)
            case _:
                pytest.fail(f"the tests cannot run {words}")
        return ""

    monkeypatch.chdir(tmp_path)
    yield run
    installed.cache_clear()


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=name_of)
def test_the_examples_run_and_print_what_is_shown(page, shell, capsys, monkeypatch, request):
    if page.name in ("scores.md", "validation.md"):
        request.getfixturevalue("scores_plugin")
    for file in linked_examples(page):
        shutil.copy(file, Path.cwd())
    names, printed, stale = {"__name__": "example"}, "", []
    for block in examples(page):
        if block.file:
            block.save()
        elif block.is_output:
            if not shows(block.text, printed):
                stale.append(f"The page shows\n{block.text}but the example prints\n{printed}")
        elif block.language == "python":
            monkeypatch.syspath_prepend(Path.cwd())  # as Python does for a script in that folder
            exec(compile(block.text, str(page), "exec"), names)
            printed = capsys.readouterr().out
        else:
            printed = "".join(map(shell, block.commands()))
    if stale:
        pytest.fail("\n".join(stale), pytrace=False)


@pytest.mark.parametrize(
    ("shown", "agrees"),
    [
        ("LR 2.07 is\n  robust", True),
        ("LR ... robust", True),
        ("LR 2.0", False),
        ("07 is", False),
        ("robust ... LR", False),
        ("...", False),
    ],
)
def test_an_output_must_agree_word_for_word(shown, agrees):
    assert shows(shown, "The LR  2.07 is robust\n") == agrees


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_and_pictures_lead_somewhere(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_contents_list_every_page():
    listed = {target for target, _ in links(DOCS / "README.md")}
    assert [
        name_of(page) for page in PAGES if page.name != "README.md" and page not in listed
    ] == []


def test_every_picture_is_shown():
    shown = {target for page in PAGES for target, _ in links(page)}
    assert [path.name for path in (DOCS / "images").iterdir() if path not in shown] == []


def test_the_tutorial_model_is_short():
    files = {block.file: block.text for block in examples(DOCS / "tutorials/plugin.md")}
    assert len(files["dna_model.py"].splitlines()) <= 40


@pytest.mark.parametrize("page", ["tutorials/audit.md", "tutorials/plugin.md"])
def test_plugins_are_written_with_public_names_only(page):
    code = "".join(block.text for block in examples(DOCS / page))
    code += "".join(file.read_text(encoding="utf-8") for file in linked_examples(DOCS / page))
    assert not re.search(r"\._|from evidence_core\.", code)
