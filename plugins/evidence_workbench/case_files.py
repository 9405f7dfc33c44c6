"""Reading and saving case files. A save keeps comments, and replaces only what its page saw."""

import datetime
import hashlib
import os
import re
import shutil
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs
import tomlkit
from tomlkit.exceptions import TOMLKitError

import evidence_core as ec
from evidence_workbench.workspace import entries_beneath

#: Changes a case's content in place: plain data, or a tomlkit document.
Edit = Callable[[Any], None]

_OF_A_CASE = re.compile(r"""(?m)^\s*(\[+\s*["']?(evaluation|case)\b|evaluation\s*[=.])""")
_STRING_OR_COMMENT = re.compile(
    r'"""(?:\\.|[^\\])*?"{3,5}|' r"'''.*?'{3,5}|" r'"(?:\\.|[^"\\])*"|' r"'[^']*'|#[^\n]*",
    re.DOTALL,
)
_saving = threading.Lock()


class ChangedOnDisk(ec.InputError):
    """The file is no longer the one that a page was made from."""


@attrs.frozen
class CaseFile:
    """A case file's text at one moment, with its line ends as LF."""

    path: Path
    text: str
    line_end: str = "\n"
    assumed_encoding: tuple[str, ...] = ()

    @classmethod
    def read(cls, path: Path) -> "CaseFile":
        if path.suffix.lower() != ".toml" or not path.is_file():
            raise ec.InputError(f"{path}: there is no such case file")
        with ec.assumed_encodings() as assumed:
            text = ec.read_text(path, ec.MAX_TOML_BYTES)
        # The laboratory's settings and scales are TOML too, and no page may change them.
        if not _OF_A_CASE.search(text):
            raise ec.InputError(f"{path}: this is no case file, as it has no [[evaluation]]")
        line_end = "\r\n" if "\r\n" in text else "\n"
        return cls(path, re.sub("\r\n?", "\n", text), line_end, tuple(assumed))

    @property
    def revision(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    @property
    def stem(self) -> str:
        """The case's name: that of its folder, where the file has the usual one."""
        return self.path.parent.name if self.path.name == ec.CASE_FILE else self.path.stem

    @property
    def changed(self) -> datetime.datetime:
        with ec.explained(self.path):
            return datetime.datetime.fromtimestamp(self.path.stat().st_mtime)

    def content(self) -> dict[str, Any]:
        return ec.parse_toml(self.text, self.path)

    def case(self, content: dict[str, Any]) -> ec.Case:
        """The case that this file would be with that content."""
        case = ec.load_case(content, self.path.parent)
        return attrs.evolve(case, assumed_encoding=self.assumed_encoding)

    def require(self, revision: str) -> "CaseFile":
        if revision != self.revision:
            raise ChangedOnDisk(f"{self.path} was changed by another tab or program.")
        return self

    def save(self, edit: Edit) -> "CaseFile":
        """Make an edit, and leave the rest of the text as it is."""
        if self.assumed_encoding:
            raise ec.InputError(
                f"{self.path} is not Unicode, so its encoding was assumed. Check its letters "
                "under Case file, and save it there first."
            )
        edit(expected := self.content())
        try:
            edit(document := tomlkit.parse(self.text.removesuffix("\n") + "\n"))
            text = _with_lost_comments(tomlkit.dumps(document), self.text)
            # What is saved must be what the page evaluated.
            agrees = _comparable(ec.parse_toml(text, self.path)) == _comparable(expected)
        except (TOMLKitError, ValueError):
            agrees = False
        if not agrees:
            raise ec.InputError("This change does not fit the file's layout. Use Case file.")
        return self.save_text(text)

    def save_text(self, text: str) -> "CaseFile":
        data = text.replace("\n", self.line_end).encode()
        if not _OF_A_CASE.search(text) or len(data) > ec.MAX_TOML_BYTES:
            limit = ec.MAX_TOML_BYTES // 2**20
            raise ec.InputError(f"A case file has an [[evaluation]], and at most {limit} MiB.")
        if not os.access(self.path, os.W_OK):
            raise ec.InputError(f"{self.path} is read-only.")
        with _saving:
            CaseFile.read(self.path).require(self.revision)
            with ec.writing(self.path.resolve(), force=True) as scratch:
                scratch.touch()
                shutil.copymode(self.path, scratch)
                scratch.write_bytes(data)
        return CaseFile(self.path, text, self.line_end)


def case_files(folder: Path) -> Iterator[CaseFile]:
    for path in entries_beneath(folder):
        if path.suffix.lower() == ".toml":
            with suppress(ec.InputError):
                yield CaseFile.read(path)


def _comments(text: str) -> Iterator[tuple[str, str]]:
    """Each comment, and the line that it stands on."""
    for found in _STRING_OR_COMMENT.finditer(text):
        if found[0].startswith("#"):
            yield found[0].strip(), text[text.rfind("\n", 0, found.start()) + 1 : found.end()]


def _with_lost_comments(new: str, old: str) -> str:
    """A comment inside a value that was replaced or removed goes to the end, with its line."""
    kept, lost = Counter(comment for comment, _ in _comments(new)), []
    for comment, line in _comments(old):
        kept[comment] -= 1
        if kept[comment] < 0:
            lost.append(f"# Before a change: {line.strip()}\n")
    return f"{new.rstrip()}\n\n{''.join(lost)}" if lost else new


def _comparable(value: Any) -> Any:
    """Keys may come in any order, NaN equals itself, and an empty table is as good as none."""
    if isinstance(value, dict):
        return {key: _comparable(item) for key, item in value.items() if item != {}}
    return [*map(_comparable, value)] if isinstance(value, list) else repr(value)
