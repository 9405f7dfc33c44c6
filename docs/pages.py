"""Reads the examples on the manual's pages, for the tests and for the pictures.

A fence marked `sh` or `python` is run, one with `file=NAME` is saved under that name, and one
marked `text output` shows what the last example printed.
"""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
FENCE = re.compile(r"^```(\w*)(?: file=(\S+)| (output))?\n(.*?)^```", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    file: str
    is_output: bool
    text: str

    def save(self):
        Path(self.file).parent.mkdir(parents=True, exist_ok=True)
        Path(self.file).write_text(self.text, encoding="utf-8")

    def commands(self):
        lines = self.text.replace("\\\n", " ").splitlines()
        return [words for line in lines if (words := shlex.split(line, comments=True))]


def examples(page):
    return [
        Block(language, file, bool(output), text)
        for language, file, output, text in FENCE.findall(page.read_text(encoding="utf-8"))
        if file or output or language in ("sh", "python")
    ]
