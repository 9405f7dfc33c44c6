"""Picking an input's file, with its column and rows from a preview, and adding files."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from flask import Blueprint, render_template, request

import evidence_core as ec
from evidence_core.tables import Table, read_cells
from evidence_workbench.forms import ways
from evidence_workbench.forms.places import Place, Scope, table_of
from evidence_workbench.pages.requests import body, case_file, workspace
from evidence_workbench.uploads import store
from evidence_workbench.workspace import Workspace, entries_beneath

MAX_FILES_LISTED = 500
MAX_ROWS_SHOWN, MAX_COLUMNS_SHOWN = 50, 30
MAX_FILTERS, MAX_TICKED_VALUES = 4, 24

TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")
_NO_DATA = (".toml", ".pdf", ".html", ".docx", ".md", ".json", ".jinja", ".py", ".png", ".jpg")

pages = Blueprint("files", __name__, url_prefix="/case")


class Pick(msgspec.Struct):
    """An input's `pointer` as it is written, and what the dialog has changed in it."""

    place: Place
    pointer: str
    file: str | None = None
    sheet: str | None = None
    column: str | None = None
    where: dict[str, list[str]] = {}


@pages.post("/upload")
def upload() -> dict[str, str]:
    stored = store(request.files.getlist("files"), case_file().path.parent)
    # A record serves for the report that it came with, even where either had to be renamed.
    return {"file": max(stored, key=lambda path: path.suffix == ".json").name}


@pages.post("/pick")
def pick() -> str:
    file, picked = case_file(), body(Pick)
    table = table_of(file.content(), Scope.of(picked.place).shared)
    name = str(picked.place[-1])
    if (declared := workspace().model(table.get("model")).declared.get(name)) is None:
        raise ec.InputError(f"The model has no input {name!r}.")
    pointer, takes = _pointer(picked), declared.kind.entry.file
    values: dict[str, Any] = {"table": None, "refusal": ""}
    is_table = takes == "column" or (takes == "rows" and _has_suffix(pointer["file"], TABLES))
    if pointer["file"] and is_table:
        try:
            _preview(ec.InputReader(file.path.parent, name), pointer, takes == "column", values)
        except ec.InputError as error:
            values["refusal"] = workspace().shortened(str(error))
    return render_template(
        "picker.html",
        declared=declared,
        takes=takes,
        pointer=pointer,
        written=ec.inline_toml(pointer if len(pointer) > 1 else pointer["file"]),
        files=data_files(workspace(), file.path.parent),
        has_sheets=_has_suffix(pointer["file"], (".xlsx", ".xlsm")),
        **values,
    )


def data_files(own: Workspace, folder: Path) -> dict[str, list[str]]:
    """The files that a case in this folder can name, as it would name them, under headings."""
    places = {"In the case's folder": folder, "Elsewhere in the workbench's folder": own.folder}
    places |= {f"The laboratory's {each.name}": each for each in own.laboratory.data_folders}
    listed: dict[str, list[str]] = {}
    seen: set[Path] = set()
    for heading, place in places.items():
        names = listed[heading] = []
        for path in entries_beneath(place):
            # A folder with a suffix is an instrument's run, unless it holds a case.
            is_data = path.suffix and not _has_suffix(path.name, _NO_DATA)
            if is_data and path not in seen and not (path / ec.CASE_FILE).exists():
                seen.add(path)
                is_own = path.is_relative_to(own.folder)
                names.append(Path(os.path.relpath(path, folder) if is_own else path).as_posix())
                if len(names) == MAX_FILES_LISTED:
                    break
    return {heading: names for heading, names in listed.items() if names}


def _has_suffix(name: object, suffixes: tuple[str, ...]) -> bool:
    return str(name).lower().endswith(suffixes)


def _pointer(picked: Pick) -> dict[str, Any]:
    """What the dialog does not show, such as a range, stays for as long as the file does."""
    raw = ways.FILE.read([picked.pointer]) if picked.pointer else ""
    pointer = {"file": "", **raw} if isinstance(raw, dict) else {"file": raw}
    if picked.file not in (None, pointer["file"]):
        return {"file": picked.file}
    ticked = {key: each[0] if len(each) == 1 else each for key, each in picked.where.items()}
    where = {**ec.checked_table(pointer.get("where", {})), **ticked}
    changed = {"sheet": picked.sheet, "column": picked.column}
    pointer |= {key: value for key, value in changed.items() if value is not None}
    pointer["where"] = {key: rule for key, rule in where.items() if rule != []}
    return {key: value for key, value in pointer.items() if value or key == "file"}


def _preview(
    reader: ec.InputReader, pointer: dict[str, Any], of_column: bool, values: dict[str, Any]
) -> None:
    """Fills `values` step by step, so that a refused filter leaves the table in view."""
    rows = {key: pointer[key] for key in ("file", "sheet", "where") if key in pointer}
    expected = [str(pointer.get("column", reader.name)), *rows.get("where", {})]
    whole = read_cells(reader.path(rows["file"]), expected, rows.get("sheet"))
    names = [name for name in whole.names if name]
    values.update(
        table=whole,
        names=names[:MAX_COLUMNS_SHOWN],
        numeric=[name for name in names[:MAX_FILES_LISTED] if whole.holds_numbers(name)],
        filters=_filters(whole, names, rows.get("where", {})),
        taken=None,
        column=str(pointer.get("column", "")),
        shown=_cells(whole, names),
    )
    # The reader that evaluates the case picks these, so that the preview cannot differ.
    taken = reader.table(rows, expected)
    values.update(taken=taken, shown=_cells(taken, names))
    if of_column and "column" in pointer:
        values["column"] = whole.header(values["column"])
    elif of_column:
        with suppress(ec.InputError):  # The dialog asks for a column where none is plain.
            values["column"] = reader.column(rows)[1]


def _cells(table: Table, names: list[str]) -> list[tuple[Any, ...]]:
    head = table.take(np.arange(min(len(table), MAX_ROWS_SHOWN)))
    return list(zip(head.rows, *map(head.text, names[:MAX_COLUMNS_SHOWN]), strict=True))


def _filters(table: Table, names: list[str], where: dict[str, Any]) -> list[dict[str, Any]]:
    """The columns that label rows, each with its values and those that are ticked."""
    keys = {table.header(key): key for key in where if key in table}
    labels = [name for name in names[:MAX_COLUMNS_SHOWN] if _is_label(table, name)]
    filters = []
    for name in dict.fromkeys([*labels[:MAX_FILTERS], *keys]):
        if not isinstance(rule := where.get(keys.get(name, name), []), dict):
            cells = table.columns[name].unique(maintain_order=True).head(MAX_FILES_LISTED)
            ticked = [str(each) for each in (rule if isinstance(rule, list) else [rule])]
            options = list(dict.fromkeys([*filter(None, map(str, cells)), *ticked]))
            few = len(options) <= MAX_TICKED_VALUES
            key = keys.get(name, name)
            filters.append({"key": key, "options": options, "ticked": ticked, "few": few})
    return filters


def _is_label(table: Table, name: str) -> bool:
    """Names are; and so are whole numbers, where they repeat."""
    head = table.take(np.arange(min(len(table), 1000)))
    if not head.holds_numbers(name):
        return len(table) > 1
    cells = head.text(name).tolist()
    return all(cell.isalnum() for cell in cells) and 1 < len(set(cells)) < len(cells)
