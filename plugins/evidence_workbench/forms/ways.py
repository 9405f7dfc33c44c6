"""The ways to give a value in a form. Each turns typed texts into a case's value, and back.

A mistyped number stays text, so that the model's own check refuses it in the command's words.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs

import evidence_core as ec
from evidence_core.tables import read_cells

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_WHOLE = re.compile(r"[-+]?\d{1,15}", re.ASCII)
_PAIR, _THOUSANDS = re.compile(r"(\d+),(\d+)"), re.compile(r"[1-9]\d{0,2},\d{3}")
_BETWEEN_VALUES = re.compile(r",?[\t;]|,\s")

Texts = Sequence[str]


@attrs.frozen
class Way:
    """`control` names its boxes in the page. `show` gives None for a value that they cannot hold.

    `choices` holds the options of a list, or the keys of several boxes, each with its label.
    """

    name: str
    label: str
    control: str
    read: Callable[[Texts], Any]
    show: Callable[[Any], Texts | None]
    choices: Mapping[str, str] = attrs.Factory(dict)

    @property
    def boxes(self) -> int:
        return {"keys": len(self.choices), "nothing": 0}.get(self.control, 1)


def _is_number(raw: Any) -> bool:
    return type(raw) in (int, float)


def _is_word(raw: Any) -> bool:
    return _is_number(raw) or (isinstance(raw, str) and bool(raw.strip()) and raw.isprintable())


def _numbers(cells: Texts) -> list[Any]:
    cells = [cell.replace("\u2212", "-") for cell in cells]
    if any("," in cell for cell in cells):
        try:
            return list(read_cells({"value": cells}).numbers("value").tolist())
        except ec.InputError as error:
            # What was typed is no table, so its row and column would only puzzle.
            raise ec.InputError(str(error).rpartition("'value': ")[2]) from None
    return [
        int(cell) if _WHOLE.fullmatch(cell) else float(cell) if _NUMBER.fullmatch(cell) else cell
        for cell in cells
    ]


def _cells(text: str) -> list[str]:
    """Those of a pasted column or row, or of a typed list."""
    lines = (line.strip(" ").removesuffix(",") for line in text.splitlines())
    rows = [[cell.strip() for cell in _BETWEEN_VALUES.split(line)] for line in lines]
    is_typed = "\t" not in text and sum(len(row) > 1 for row in rows) < 2
    if not is_typed and len(rows) > 1:
        raise ec.InputError("this has several columns; paste only one, or take it from a file")
    cells = [cell for row in rows for cell in row]
    # Where a list has a value for each window or count, the later ones would move up.
    if "" in cells:
        raise ec.InputError(f"value {cells.index('') + 1} is blank; fill it in, or close the gap")
    if len(cells) > 1 and cells[0][0].isalpha():
        raise ec.InputError(f"{cells[0]!r} is not a number; if it is a heading, delete it")
    return cells


def _read_numbers(text: str) -> Any:
    cells = _cells(text)
    if re.search(r"\.\d+,\d+\.", text):
        raise ec.InputError("put a space after each comma")
    # In "6,4, 3" a space may be missing, as nothing else shows that commas are decimal marks.
    if len(cells) == 1 or (", " in text and not all("," in cell for cell in cells)):
        for pair in filter(None, map(_PAIR.fullmatch, cells)):
            thousands = f"{pair[1]}{pair[2]} or " if _THOUSANDS.fullmatch(pair[0]) else ""
            raise ec.InputError(
                f"{pair[0]} could be one number or two; write {thousands}{pair[1]}.{pair[2]}, "
                "or put a space after the comma"
            )
    values = _numbers(cells)
    return values[0] if len(values) == 1 and _is_number(values[0]) else values


def _show_numbers(raw: Any) -> Texts | None:
    values = [raw] if _is_number(raw) else raw
    fits = isinstance(values, list) and values and all(map(_is_word, values))
    # A number in quotation marks is a fault, which must not look like the number.
    return [", ".join(map(str, values))] if fits and not any(map(_is_quoted, values)) else None


def _is_quoted(raw: Any) -> bool:
    return isinstance(raw, str) and bool(_NUMBER.fullmatch(raw.strip()) or "," in raw)


def _read_written(texts: Texts) -> Any:
    content = ec.parse_toml(f"value = {texts[0]}", "as written")
    if list(content) != ["value"]:
        raise ec.InputError("write one value only")
    return content["value"]


def _show_file(raw: Any) -> Texts | None:
    file = raw.get("file") if isinstance(raw, dict) else raw
    return [ec.inline_toml(raw)] if isinstance(file, str) else None


def _show_text(raw: Any) -> Texts | None:
    return None if isinstance(raw, bool | float | list | dict) else [ec.checked_text(raw)]


def _read_lines(texts: Texts) -> list[str]:
    return [line.strip() for line in texts[0].splitlines() if line.strip()]


def _show_lines(raw: Any) -> Texts | None:
    items = raw.values() if isinstance(raw, dict) else raw if isinstance(raw, list) else [raw]
    lines = [shown[0] for shown in map(_show_text, items) if shown and "\n" not in shown[0]]
    if len(lines) < len(items):
        return None
    return ["\n".join(map("{}: {}".format, raw, lines) if isinstance(raw, dict) else lines)]


NUMBER = Way(
    "number",
    "Typed",
    "number",
    lambda texts: _numbers(texts)[0],
    lambda raw: [str(raw)] if _is_word(raw) and not _is_quoted(raw) else None,
)
NUMBERS = Way("numbers", "Typed", "numbers", lambda texts: _read_numbers(texts[0]), _show_numbers)
TEXT = Way("text", "Typed", "text", lambda texts: texts[0], _show_text)
LINES = Way("lines", "Typed", "lines", _read_lines, _show_lines)
FILE = Way("file", "From a file", "file", _read_written, _show_file)
WRITTEN = Way("written", "As TOML", "written", _read_written, lambda raw: [ec.inline_toml(raw)])


def choice(options: Mapping[str, Any]) -> Way:
    """One of a list, whose labels are the keys of `options`."""

    def read(texts: Texts) -> Any:
        if texts[0] not in options:
            raise ec.unknown("choice", texts[0], options)
        return options[texts[0]]

    def show(raw: Any) -> Texts | None:
        return [label for label, value in options.items() if repr(value) == repr(raw)] or None

    return Way("choice", "Chosen", "choice", read, show, {label: label for label in options})


def keys(label: str, labels: Mapping[str, str], needs_all: bool = True) -> Way:
    """Numbers that are given together by name."""

    def read(texts: Texts) -> Any:
        if needs_all and not all(texts):
            raise ec.InputError("fill in each box")
        return {key: _read_numbers(text) for key, text in zip(labels, texts, strict=True) if text}

    def show(raw: Any) -> Texts | None:
        if not (isinstance(raw, dict) and raw and raw.keys() <= labels.keys()):
            return None
        shown = [_show_numbers(raw[key]) if key in raw else [""] for key in labels]
        return None if None in shown else [texts[0] for texts in shown if texts]

    return Way("-".join(["keys", *labels]), label, "keys", read, show, labels)


def constant(name: str, label: str, value: Any) -> Way:
    return Way(name, label, "nothing", lambda _: value, lambda raw: [] if raw == value else None)


def ways_of(entry: ec.Entry) -> tuple[Way, ...]:
    """The ways that a kind of input asks for. The first is the usual one."""
    typed = {
        "number": NUMBER,
        "numbers": NUMBERS,
        "choice": choice({option: option for option in entry.options}),
        "flag": choice({"yes": True, "no": False}),
        "text": TEXT,
        "names": LINES,
    }
    ways = [
        keys("By its parts", entry.keys, needs_all=False) if entry.keys else None,
        typed[entry.typed] if entry.typed else None,
        FILE if entry.file else None,
        constant("none", entry.none, []) if entry.none else None,
    ]
    return (*filter(None, ways), WRITTEN)


UNCERTAINTY = (
    constant("default", "Not stated here", None),
    constant("fixed", "Held fixed", {"sd": 0}),
    keys("Standard deviation", {"sd": "In the input's unit"}),
    keys("Relative", {"relative": "Share of the value, such as 0.1"}),
    keys("Factor", {"factor": "Times or divided by, such as 1.5"}),
    keys("Range", {"low": "Lowest", "high": "Highest"}),
    keys("Successes in trials", {"successes": "Successes", "trials": "Trials"}),
    keys("Counts", {"counts": "Count of each category"}),
    keys("Misclassification", {"misclassification": "Probability of another category"}),
    WRITTEN,
)
