"""Runs each page's commands and code, in order, in an empty folder."""

import re
import shlex
import shutil
import zipfile
from pathlib import Path

import pytest

from evidence_core.registry import installed
from installing import build_wheel

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)


def runnable(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [block for block in blocks if block[1] or block[0] in ("sh", "python")]


@pytest.fixture
def shell(evidence, tmp_path, monkeypatch):
    def run(line):
        match shlex.split(line, comments=True):
            case []:
                pass
            case ["evidence", *arguments]:
                result = evidence(*arguments)
                assert result.code == 0, f"{line}\n{result.out}{result.err}"
            case ["pip", "install", "."]:
                with zipfile.ZipFile(build_wheel(tmp_path, tmp_path / "dist")) as wheel:
                    wheel.extractall(tmp_path / "site")
                monkeypatch.syspath_prepend(tmp_path / "site")
                installed.cache_clear()
            case ["cp", source, target]:
                shutil.copy(source, target)
            case _:
                pytest.fail(f"the tests cannot run {line!r}")

    monkeypatch.chdir(tmp_path)
    yield run
    installed.cache_clear()


@pytest.mark.parametrize("page", [*filter(runnable, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, shell, request):
    if page.name == "scores.md":
        request.getfixturevalue("scores_plugin")
    names = {"__name__": "example"}
    for language, file, text in runnable(page):
        if file:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile(text, str(page), "exec"), names)
        else:
            for line in text.replace("\\\n", " ").splitlines():
                shell(line)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_tutorial_model_is_short():
    code = {file: text for _, file, text in runnable(ROOT / "docs/guides/plugins.md")}[
        "dna_model.py"
    ]
    assert len(code.splitlines()) <= 40
    assert not re.search(r"\._|from evidence_core\.", code)


def test_the_second_tutorial_uses_public_names_only():
    code = "".join(text for _, _, text in runnable(ROOT / "docs/tutorials/plugin.md"))
    imported = re.findall(r"^from evidence_core(\S*) import (.*)", code, re.MULTILINE)
    assert imported == [("", "document")]
    assert not re.search(r"\._", code)
