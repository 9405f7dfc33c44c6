"""TOML as people type it, with advice on their common slips."""

import json
import re
import tomllib
from collections.abc import Mapping
from typing import Any

from evidence_core.errors import InputError
from evidence_core.files.access import PathLike
from evidence_core.files.reading import read_text

MAX_TOML_BYTES = 10 * 2**20
_BACKSLASH_ADVICE = (
    "between double quotation marks a backslash has a meaning of its own, so write a path with "
    r"""forward slashes, as in "data/control.csv", or in single marks, as in 'data\control.csv'"""
)


def read_toml(path: PathLike) -> dict[str, Any]:
    """The content of a TOML file."""
    return parse_toml(read_text(path, MAX_TOML_BYTES), path)


def parse_toml(text: str, place: object) -> dict[str, Any]:
    """The content of TOML text. A refusal starts with `place`, and advises on common slips."""
    text = re.sub("\r\n?", "\n", text)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        advice = _toml_advice(text.split("\n")[int(line[1]) - 1]) if line else ""
        raise InputError(f"{place}: not valid TOML: {error}{advice}") from None


def portable_path(typed: str) -> str:
    """A path from a case or settings file, such that one written on Windows opens elsewhere."""
    if re.search(r"[\b\t\n\f\r]", typed):
        raise InputError(f"the path {typed!r} holds a control character: {_BACKSLASH_ADVICE}")
    return typed.replace("\\", "/")


def inline_toml(value: Any) -> str:
    """Plain data as one TOML value, on one line."""
    if isinstance(value, Mapping):
        keys = [key if re.fullmatch("[A-Za-z0-9_-]+", key) else inline_toml(key) for key in value]
        return f"{{ {', '.join(map('{} = {}'.format, keys, map(inline_toml, value.values())))} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(inline_toml, value))}]"
    if isinstance(value, str | bool):
        # JSON's escapes are TOML's too, but it leaves DEL as it is.
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return str(value)


def _toml_advice(line: str) -> str:
    advice = {
        r'"[^"]*\\': _BACKSLASH_ADVICE,
        "[\u00a0\u202f]": "the line holds a no-break space; type an ordinary one in its place",
        "[\u2018-\u201e]": 'the line holds curly quotation marks; type straight ones (")',
        r"=\s*-?\d+,\d": "write numbers with a decimal point",
        "^```": "delete this line, which only marks code in a manual",
    }
    return next((f"; {text}" for sign, text in advice.items() if re.search(sign, line)), "")
