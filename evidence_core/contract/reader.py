"""Following an input to its file, and keeping account of what was read and left out."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol

import attrs
import numpy as np

from evidence_core.arrays import BoolArray, FloatArray
from evidence_core.contract.domains import Domain
from evidence_core.contract.values import checked_number, checked_table, checked_text, described
from evidence_core.errors import InputError, listed, located
from evidence_core.files import mark_as_input, portable_path, sha256_of
from evidence_core.tables.cells import DITTO, as_seen, column_key, name_key
from evidence_core.tables.reading import UNNAMED, read_cells
from evidence_core.tables.summary_rows import refuse_summary_values
from evidence_core.tables.table import Table

MAX_LISTED_ROWS = 200

# These name or number the rows, so an input takes its numbers from them only when told to.
_LABEL_COLUMN = re.compile(
    r"id|#|n[or]\.?|row|(item|exhibit|sample|source|fragment|piece|reading|replicate)(no\.?|id|#)?"
)


class Folder(Protocol):
    """Where a case's paths start: a `Path`, or the files that were found for a record."""

    def __truediv__(self, path: str, /) -> Path: ...


@attrs.define
class _Use:
    """Which rows of one findings table the inputs took, and the columns that decided it.

    `taken` has an entry for each column that was read alone, and under None for whole rows.
    """

    file: str
    table: Table
    taken: dict[str | None, BoolArray] = attrs.Factory(dict)
    columns: dict[str, None] = attrs.Factory(dict)

    def take(self, rows: Table, column: str | None, deciding: Iterable[str]) -> None:
        taken = self.taken.get(column, False)
        self.taken[column] = taken | np.isin(self.table.rows, rows.rows)
        self.columns |= dict.fromkeys(map(self.table.header, deciding))

    def left_out(self) -> Table:
        """A row counts even where another input took another of its cells."""
        none = np.zeros(len(self.table), dtype=bool)
        anything = np.any([none, *self.taken.values()], axis=0)
        left = ~anything if self.taken else none
        for column, taken in self.taken.items():
            if column is not None and (passed := anything & ~taken).any():
                left |= passed & ~self.taken.get(None, none) & (self.table.text(column) != "")
        return self.table.take(left)


@attrs.define
class InputReader:
    """Reads the inputs of one evaluation. Paths are relative to `folder`.

    `name` is the input being read, and `findings` says whether it is a measurement.
    """

    folder: Folder
    name: str = ""
    findings: bool = False
    _files: dict[str, Path] = attrs.field(factory=dict, init=False)
    _uses: dict[tuple[object, str | None], _Use] = attrs.field(factory=dict, init=False)

    def path(self, raw: Any) -> Path:
        """A file or folder that exists. Its hash goes into the record."""
        if not isinstance(raw, str | os.PathLike) or "\0" in str(raw):
            raise InputError(f"must be the path of a file, not {described(raw)}")
        typed = portable_path(os.fspath(raw))
        path = self.folder / typed
        mark_as_input(path)
        if not typed or not (os.path.isfile(path) or os.path.isdir(path)):  # noqa: PTH112, PTH113
            raise InputError(f"there is no file {str(path)!r}")
        self._files[typed] = path
        return path

    def adopt(self, other: "InputReader") -> None:
        """Count the files that another reader has read as read by this one."""
        self._files |= other._files

    def table(self, raw: Any, expected: Collection[str] = ()) -> Table:
        """The rows that a path, a table in memory or `{ file, where, sheet }` points to."""
        pointer = _pointer(raw, ["file", "where", "sheet"])
        use, rows = self._filtered(pointer, expected)
        if self.findings:
            use.take(rows, None, pointer.get("where", {}))
        return rows

    def _filtered(
        self, pointer: Mapping[str, Any], expected: Collection[str]
    ) -> tuple[_Use, Table]:
        with located("where"):
            where = checked_table(pointer.get("where", {}))
        use = self._use(pointer, [*expected, *where])
        kept = np.ones(len(use.table), dtype=bool)
        # Names come before ranges, so that rows of no concern need not hold numbers.
        for column in sorted(where, key=lambda column: isinstance(where[column], Mapping)):
            with located(f"where.{column}"):
                kept[kept] = _matches(use.table.take(kept), column, where[column])
                if not kept.any():
                    found = listed(dict.fromkeys(use.table.text(column).tolist()), 8)
                    raise InputError(f"no row of {use.table.source} is left; it has {found}")
        rows = use.table if kept.all() else use.table.take(kept)
        # One recovered fragment may equal the control's mean, so only rows read together count.
        if rows is not pointer["file"]:
            refuse_summary_values(rows)
        return use, rows

    def column(self, raw: Any, usual: str = "") -> tuple[Table, str]:
        """The rows that a path or `{ file, column, where, sheet }` picks, and their column.

        Where none is named, it is the column named like the input, or `usual`, or else the only
        one that holds numbers.
        """
        pointer = dict(_pointer(raw, ["file", "column", "where", "sheet"]))
        with located("column"):
            column = checked_text(pointer.pop("column")) if "column" in pointer else None
        wanted = [column] if column else [name for name in (self.name, usual) if name]
        use, table = self._filtered(pointer, wanted)
        if not column or table.names == [UNNAMED]:
            named = [name for name in wanted if name in table]
            column = named[0] if named else _only_numbers(table, pointer.get("where", {}))
        if self.findings:
            use.take(table, table.header(column), [*pointer.get("where", {}), column])
        return table, table.header(column)

    def numbers(self, raw: Any, domain: Domain) -> FloatArray:
        """The numbers in a number, a list, or a table's column, each inside `domain`."""
        if not is_table(raw):
            return _typed_numbers(raw, domain)
        table, column = self.column(raw)
        values = table.numbers(column)
        table.refuse(
            ~domain.contains(values), column, f"is outside its domain: it must be {domain}"
        )
        return values

    def files(self) -> list[dict[str, str]]:
        """Each file read, as the case names it, with its SHA-256."""
        return [{"path": typed, "sha256": sha256_of(path)} for typed, path in self._files.items()]

    def left_out(self) -> list[dict[str, Any]]:
        """For each findings table, the rows that no input took."""
        listings = []
        for use in self._uses.values():
            if len(rest := use.left_out()):
                shown = rest.take(np.arange(min(len(rest), MAX_LISTED_ROWS)))
                cells = [shown.rows.astype(str), *map(shown.text, use.columns)]
                listings.append(
                    {
                        "file": use.file,
                        "count": len(rest),
                        "row_numbers": _spans(rest.rows),
                        "header": ["row", *use.columns],
                        "rows": [[str(cell) for cell in row] for row in zip(*cells, strict=True)],
                    }
                )
        return listings

    def _use(self, pointer: Mapping[str, Any], expected: Collection[str]) -> _Use:
        source = pointer["file"]
        sheet = checked_text(pointer["sheet"]) if "sheet" in pointer else None
        in_memory = is_in_memory(source)
        key = id(source) if in_memory else self.path(source).resolve(), sheet
        if key not in self._uses:
            table = read_cells(source if in_memory else self.path(source), expected, sheet)
            self._uses[key] = _Use(table.source if in_memory else os.fspath(source), table)
        return self._uses[key]


def is_table(raw: Any) -> bool:
    """Whether an input points to a table, and does not give its numbers in place."""
    return isinstance(raw, str | os.PathLike | Mapping) or is_in_memory(raw)


def is_in_memory(raw: Any) -> bool:
    """Whether this is a DataFrame, a `Table` or a mapping of columns."""
    if isinstance(raw, Mapping):
        return bool(raw) and all(
            isinstance(cells, list | tuple | range) or np.ndim(cells) == 1 for cells in raw.values()
        )
    return hasattr(raw, "columns")


def _pointer(raw: Any, keys: Collection[str]) -> Mapping[str, Any]:
    is_pointer = isinstance(raw, Mapping) and not is_in_memory(raw)
    return checked_table(raw, keys, ["file"]) if is_pointer else {"file": raw}


def _only_numbers(table: Table, filters: Iterable[str]) -> str:
    """A table's only column, or its only column of numbers beside labels."""
    names = [name for name in table.names if name]
    if len(names) == 1:
        return names[0]
    free = [name for name in names if name not in map(table.header, filters)]
    numeric = [
        name
        for name in free
        if table.holds_numbers(name) and not _LABEL_COLUMN.fullmatch(column_key(name))
    ]
    # A column that divides the rows, as into control and recovered, calls for a `where`.
    divided = any(1 < len(set(table.text(n))) < len(table) for n in free if n not in numeric)
    if len(numeric) != 1 or divided:
        raise InputError(
            f"{table.source} has the columns {listed(names)}; "
            'name one, as in { file = "...", column = "..." }'
        )
    return numeric[0]


def _typed_numbers(raw: Any, domain: Domain) -> FloatArray:
    raw = raw.tolist() if hasattr(raw, "tolist") else raw
    if not isinstance(raw, list | tuple):
        return np.array([checked_number(raw, domain)])
    if all(type(item) is float for item in raw) and domain.contains(raw).all():
        return np.array(raw, dtype=float)
    values = []
    for position, item in enumerate(raw, 1):
        with located(f"value {position}"):
            values.append(checked_number(item, domain))
    return np.array(values)


def _matches(table: Table, column: str, rule: Any) -> BoolArray:
    rule = rule.tolist() if hasattr(rule, "tolist") else rule
    if isinstance(rule, Mapping):
        if not checked_table(rule, ["low", "high"]):
            raise InputError("give low, high or both")
        ends = {end: checked_number(value) for end, value in rule.items()}
        return Domain(ends.get("low", -np.inf), ends.get("high", np.inf)).contains(
            table.numbers(column)
        )
    if isinstance(rule, list | tuple):
        matches = [_matches(table, column, item) for item in rule]
        for item, match in zip(rule, matches, strict=True):
            if not match.any():
                raise InputError(f"no row of {table.source} has {item!r}")
        return np.asarray(np.any([np.zeros(len(table), dtype=bool), *matches], axis=0))
    cells = table.text(column)
    if not isinstance(rule, str):
        equal: BoolArray = table.numbers(column) == checked_number(rule)
        # As exhibits, 1.1 and 1.10 are two.
        spellings = {cell.removesuffix(".0"): cell for cell in cells[equal]}
        if len(spellings) > 1:
            first, second, *_ = spellings.values()
            cause = f"equals {first!r} as a number, but may name something else; to take one, "
            table.refuse(cells == second, column, f'{cause}put it in quotation marks: "{first}"')
        return equal
    # A row must not drop out quietly for a slip of the hand.
    wanted = as_seen(rule)
    for cell in dict.fromkeys(cells.tolist()):
        if not cell or DITTO.fullmatch(cell):
            table.refuse(cells == cell, column, f"cannot be compared with {rule!r}; fill it in")
        if cell != wanted and name_key(cell) == name_key(wanted):
            cause = f"differs from {rule!r} only in letter case or the like"
            table.refuse(cells == cell, column, cause)
    return np.asarray(cells == wanted)


def _spans(rows: Any) -> str:
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
    return listed((f"{run[0]} to {run[-1]}" if len(run) > 1 else run[0] for run in runs), 100)
