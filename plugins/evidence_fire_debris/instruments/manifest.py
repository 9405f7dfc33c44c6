"""The manifest of a library: a row for each run, with its name, class, label and window."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import attrs
import numpy as np

from evidence_core import InputError, listed, located, unknown
from evidence_core.tables import Table, TableSource, column_key, read_cells
from evidence_fire_debris.instruments.formats import run_name
from evidence_fire_debris.instruments.window import Window

_RUN_COLUMNS, _NAME_COLUMNS = ("file", "run", "sample", "name"), ("sample", "name")
_WINDOW_COLUMN = re.compile(r"(start|end)(time)?[(\[]?(min|minutes)?[)\]]?")
# Left unread, one of these would give the spectrum of the whole run without a word.
_OTHER_WINDOW_COLUMN = re.compile(r".*(start|window).*|(end|stop|begin).*|from|to")
_WRITTEN_COLUMN = re.compile(r"totalsignal|(m[/.]?z|x)?\d+")
_FLAGS = {"": None, "true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@attrs.frozen
class Entry:
    """`columns` holds the row's other cells, such as its class and label."""

    place: str
    path: Path
    sample: str
    window: Window
    columns: dict[str, str]


def read_manifest(source: TableSource, runs: Sequence[Path], default: Window) -> list[Entry]:
    """An entry for each row. Every row must name one of the runs, and every run have a row."""
    # Rows are not searched for a summary, which would name no run.
    table = read_cells(source, (*_RUN_COLUMNS, "class", "label", "start", "end", "keep_solvent"))
    naming = next((table.header(name) for name in _RUN_COLUMNS if name in table), None)
    if naming is None:
        raise InputError(f"{table.source}: needs a column 'file' that names each run")
    paths = [_run_named(table, row, naming, runs) for row in range(len(table))]
    if unlisted := [path.name for path in runs if path not in paths]:
        raise InputError(
            f"{table.source}: has no row for {listed(unlisted)}; list every run, or leave it out"
            " of the folder"
        )
    named = next((table.header(name) for name in _NAME_COLUMNS if name in table), naming)
    samples = [
        name if name and named != naming else run_name(path)
        for name, path in zip(table.text(named), paths, strict=True)
    ]
    uses = Counter(samples)
    repeated = np.array([uses[name] > 1 for name in samples])
    table.refuse(repeated, named, "is in several rows; give each spectrum its own `sample`")
    windows, read = _windows(table, default)
    others = {name: table.text(name) for name in _other_columns(table, {naming, named, *read})}
    return [
        Entry(table.place(row), *entry, {name: cells[row] for name, cells in others.items()})
        for row, entry in enumerate(zip(paths, samples, windows, strict=True))
    ]


def _run_named(table: Table, row: int, column: str, runs: Sequence[Path]) -> Path:
    """The run whose path ends as the cell says, with or without its suffix, in any letter case."""
    cell = table.text(column)[row]
    ending = "/" + cell.replace("\\", "/").removeprefix("./").strip("/").casefold()
    found = {
        path
        for path in runs
        for spelt in (path, path.with_name(run_name(path)))
        if f"/{spelt.as_posix()}".casefold().endswith(ending)
    }
    with located(table.place(row, column)):
        if not found:
            raise unknown("run", cell, (path.name for path in runs))
        if len(found) > 1:
            raise InputError(f"{cell!r} could be any of {listed(sorted(found))}")
    return found.pop()


def _windows(table: Table, default: Window) -> tuple[list[Window], list[str]]:
    """Each row's window, where a blank cell leaves the default; and the columns that gave them."""
    given: dict[str, list[float | bool | None]] = {}
    read = []
    for name in table.names:
        if (match := _WINDOW_COLUMN.fullmatch(column_key(name))) and match[1] not in given:
            given[match[1]] = [None if x != x else x for x in table.numbers(name, blank=True)]
        elif column_key(name) == "keepsolvent":
            words = [word.casefold() for word in table.text(name)]
            table.refuse(~np.isin(words, list(_FLAGS)), name, "is neither true nor false")
            given["keep_solvent"] = [_FLAGS[word] for word in words]
        else:
            continue
        read.append(name)
    windows = []
    for row in range(len(table)):
        own = {name: cells[row] for name, cells in given.items() if cells[row] is not None}
        with located(table.place(row)):
            windows.append(attrs.evolve(default, **own))  # type: ignore[arg-type]
    return windows, read


def _other_columns(table: Table, read: set[str]) -> list[str]:
    others = [name for name in table.names if name and name not in read]
    for name in others:
        if _OTHER_WINDOW_COLUMN.fullmatch(column_key(name)):
            raise InputError(
                f"{table.source}, column {name!r}: give a window in one column 'start' and one"
                " column 'end', in minutes, or rename this column if it means something else"
            )
        if _WRITTEN_COLUMN.fullmatch(column_key(name)):
            raise InputError(f"{table.source}, column {name!r}: the name is needed for the spectra")
    return others
