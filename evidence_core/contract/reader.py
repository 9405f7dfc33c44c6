"""Following an input to its file, and keeping account of what was read and left out."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from evidence_core.arrays import BoolArray, FloatArray
from evidence_core.contract.domains import Domain
from evidence_core.contract.values import checked_number, checked_table, checked_text, described
from evidence_core.errors import InputError, listed, located
from evidence_core.files import sha256_of
from evidence_core.tables import Table, read_table

MAX_LISTED_ROWS = 200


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

    folder: Path
    name: str = ""
    findings: bool = False
    _files: dict[str, Path] = attrs.field(factory=dict, init=False)
    _uses: dict[tuple[object, str | None], _Use] = attrs.field(factory=dict, init=False)

    def path(self, raw: Any) -> Path:
        """A file or folder that exists. Its hash goes into the record."""
        if not isinstance(raw, str | os.PathLike) or "\0" in str(raw):
            raise InputError(f"must be the path of a file, not {described(raw)}")
        # A case written on Windows must open elsewhere.
        typed = os.fspath(raw).replace("\\", "/")
        path = self.folder / typed
        if not typed or not (os.path.isfile(path) or os.path.isdir(path)):  # noqa: PTH112, PTH113
            raise InputError(f"there is no file {str(path)!r}")
        self._files[typed] = path
        return path

    def table(self, raw: Any, expected: Collection[str] = ()) -> Table:
        """The rows that a path, a DataFrame or `{ file, where, sheet }` points to."""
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
        return use, use.table if kept.all() else use.table.take(kept)

    def numbers(self, raw: Any, domain: Domain) -> FloatArray:
        """The numbers in a number, a list, or a table's column, each inside `domain`."""
        if not is_table(raw):
            return _typed_numbers(raw, domain)
        pointer = dict(_pointer(raw, ["file", "column", "where", "sheet"]))
        with located("column"):
            column = checked_text(pointer.pop("column")) if "column" in pointer else None
        use, table = self._filtered(pointer, [column or self.name])
        names = [name for name in table.names if name]
        column = column or (names[0] if len(names) == 1 else self.name)
        if column == self.name and column not in table:
            raise InputError(
                f"{table.source} has the columns {listed(names)}; "
                'name one, as in { file = "...", column = "..." }'
            )
        values = table.numbers(column)
        table.refuse(
            ~domain.contains(values), column, f"is outside its domain: it must be {domain}"
        )
        if self.findings:
            use.take(table, table.header(column), [*pointer.get("where", {}), column])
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
        in_memory = _is_in_memory(source)
        key = id(source) if in_memory else self.path(source).resolve(), sheet
        if key not in self._uses:
            table = read_table(source if in_memory else self.path(source), expected, sheet=sheet)
            self._uses[key] = _Use(table.source if in_memory else os.fspath(source), table)
        return self._uses[key]


def is_table(raw: Any) -> bool:
    """Whether an input points to a table, and does not give its numbers in place."""
    return isinstance(raw, str | os.PathLike | Mapping) or _is_in_memory(raw)


def _is_in_memory(raw: Any) -> bool:
    return hasattr(raw, "columns")


def _pointer(raw: Any, keys: Collection[str]) -> Mapping[str, Any]:
    return checked_table(raw, keys, ["file"]) if isinstance(raw, Mapping) else {"file": raw}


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
    if not isinstance(rule, str):
        return np.asarray(table.numbers(column) == checked_number(rule))
    cells = table.text(column)
    exact: BoolArray = cells == rule.strip()
    # A row must not drop out quietly for a slip of the hand.
    table.refuse(cells == "", column, f"cannot be compared with {rule!r}; fill it in")
    alike = np.array([cell.casefold() == rule.strip().casefold() for cell in cells])
    table.refuse(alike & ~exact, column, f"differs from {rule!r} only in letter case")
    return exact


def _spans(rows: Any) -> str:
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
    return listed((f"{run[0]} to {run[-1]}" if len(run) > 1 else run[0] for run in runs), 100)
