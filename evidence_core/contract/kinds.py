"""The shapes that an input can have. A plugin adds its own by subclassing `Kind`."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core.arrays import FloatArray, IntArray
from evidence_core.contract.domains import NON_NEGATIVE, POSITIVE_COUNT, REAL, Domain
from evidence_core.contract.quantities import Quantity
from evidence_core.contract.reader import InputReader, is_table
from evidence_core.contract.values import checked_number, checked_text, described
from evidence_core.errors import InputError, ModelError, located, unknown
from evidence_core.json_values import plain
from evidence_core.tables import Table

LEAST_SOURCES = 5
MAX_SHOWN_VALUES = 5000


@attrs.frozen(kw_only=True)
class Entry:
    """The ways in which a form offers to give an input. Writing it as in a case file is one more.

    `typed` is what can be typed or chosen, among `options` for a choice. `file` is what can be
    taken from a file: a table's column, its rows, or the whole file. `keys` are numbers that are
    given together by name, each with its label. With `several`, a list of any of those will do.
    `none` labels an empty list, where that is a finding.
    """

    typed: Literal["number", "numbers", "choice", "flag", "text", "names"] | None = None
    options: tuple[str, ...] = ()
    file: Literal["column", "rows", "whole"] | None = None
    keys: Mapping[str, str] = attrs.Factory(dict)
    several: bool = False
    none: str = ""


class Kind(ABC):
    """How an input is read, reduced and shown. `str(kind)` tells a user what to write."""

    #: Whether text given for this input is a path.
    reads_files: ClassVar[bool] = True

    @property
    def entry(self) -> Entry:
        """How a form asks for it."""
        return Entry(file="rows" if self.reads_files else None)

    @abstractmethod
    def parse(self, raw: Any, reader: InputReader) -> Any:
        """The checked value, from what a case file or a Python caller gave."""

    def quantities(self, name: str, meaning: str, unit: str) -> dict[str, Quantity]:
        """The quantities that `reduce` gives. The audit perturbs the first."""
        return {}

    def reduce(self, name: str, value: Any) -> dict[str, Any]:
        """The value as named quantities, where that needs no word from the model."""
        return {}

    def reduce_column(self, name: str, values: FloatArray) -> dict[str, Any]:
        """The same for a batch table's column, which has one number for each case."""
        return {name: values}

    def moved(self, value: Any, here: FloatArray, there: FloatArray) -> Any:
        """The value whose first quantity is `there` and not `here`, or None where there is none."""
        return None

    def shown(self, value: Any) -> Any:
        """The value as plain data for the record, or None where a file's hash stands for it."""
        return plain(value)


@attrs.frozen
class Number(Kind):
    """One number: a quantity of shape (cases,)."""

    domain: Domain = REAL

    @property
    def entry(self) -> Entry:
        return Entry(typed="number", file="column")

    def parse(self, raw: Any, reader: InputReader) -> Any:
        if not isinstance(raw, Mapping):
            value = checked_number(raw, self.domain)
        elif len(values := reader.numbers(raw, self.domain)) == 1:
            value = float(values[0])
        else:
            raise InputError(f"must be one number, but {len(values)} rows are picked")
        return int(value) if self.domain.whole else value

    def quantities(self, name: str, meaning: str, unit: str) -> dict[str, Quantity]:
        return {name: Quantity(meaning, self.domain, unit)}

    def reduce(self, name: str, value: Any) -> dict[str, Any]:
        return {name: value}

    def moved(self, value: Any, here: FloatArray, there: FloatArray) -> Any:
        unchanged = np.array_equal(np.ravel(value), np.ravel(here))
        return there.astype(int if self.domain.whole else float) if unchanged else None

    def __str__(self) -> str:
        return self.domain.advice


@attrs.frozen
class Vector(Number):
    """One or more numbers that stay apart: a quantity of shape (cases, length)."""

    empty: bool = False

    @property
    def entry(self) -> Entry:
        return Entry(typed="numbers", file="column", none="None at all" if self.empty else "")

    def parse(self, raw: Any, reader: InputReader) -> FloatArray:
        values = reader.numbers(raw, self.domain)
        if not len(values) and not self.empty:
            raise InputError("the list is empty")
        return values

    def reduce_column(self, name: str, values: FloatArray) -> dict[str, Any]:
        return {name: values[:, None]}

    def shown(self, value: Any) -> Any:
        return plain(value) if len(value) <= MAX_SHOWN_VALUES else None

    def __str__(self) -> str:
        return f"a number, a list or a table's column; each {self.domain.advice}"


@attrs.frozen(kw_only=True)
class Replicates(Vector):
    """Repeated measurements, reduced to their mean, count and standard deviation.

    These are named `<input>_mean`, `<input>_count` and `<input>_sd` unless named here. The audit
    shifts the mean and keeps the residuals.
    """

    mean: str = ""
    count: str = ""
    sd: str = ""

    def names(self, name: str) -> tuple[str, str, str]:
        return self.mean or f"{name}_mean", self.count or f"{name}_count", self.sd or f"{name}_sd"

    def quantities(self, name: str, meaning: str, unit: str) -> dict[str, Quantity]:
        mean, count, sd = self.names(name)
        return {
            mean: Quantity(f"mean of {name}", self.domain, unit),
            count: Quantity(f"number of values in {name}", POSITIVE_COUNT),
            sd: Quantity(f"standard deviation of {name}", NON_NEGATIVE, unit, optional=True),
        }

    def reduce(self, name: str, value: Any) -> dict[str, Any]:
        if not len(value):
            return {}
        # Measured from the first value, so that equal replicates have a spread of exactly 0.
        offsets = value - value[0]
        sd = offsets.std(ddof=1) if len(value) > 1 else np.nan
        return dict(zip(self.names(name), (value[0] + offsets.mean(), len(value), sd), strict=True))

    def reduce_column(self, name: str, values: FloatArray) -> dict[str, Any]:
        return dict(zip(self.names(name), (values, 1, np.nan), strict=True))

    def moved(self, value: Any, here: FloatArray, there: FloatArray) -> Any:
        return value + np.ravel(there - here)


@attrs.frozen
class Groups(Kind):
    """Several groups of replicates, as a tuple of arrays. The model reduces them.

    A plain list or one table is one group, and an empty list is no group.
    """

    domain: Domain = REAL

    @property
    def entry(self) -> Entry:
        return Entry(typed="numbers", file="column", several=True, none="None at all")

    def parse(self, raw: Any, reader: InputReader) -> tuple[FloatArray, ...]:
        raw = raw.tolist() if isinstance(raw, np.ndarray) else raw
        if not isinstance(raw, list | tuple) or not all(is_table(x) or _is_list(x) for x in raw):
            return (Vector(self.domain).parse(raw, reader),)
        groups = []
        for position, group in enumerate(raw, 1):
            with located(f"group {position}"):
                groups.append(Vector(self.domain).parse(group, reader))
        return tuple(groups)

    def moved(self, value: Any, here: FloatArray, there: FloatArray) -> Any:
        means = [group.mean() for group in value]
        if len(means) != here.size or not np.allclose(means, here, rtol=1e-12, atol=0):
            return None
        groups = [group + move for group, move in zip(value, np.ravel(there - here), strict=True)]
        return groups if len(groups) > 1 else groups[0]

    def __str__(self) -> str:
        return f"a list or a table's column, or a list of those; each value {self.domain.advice}"


@attrs.frozen
class Rows(Kind):
    """The rows of a table, as a `Table`. `expected` helps to find its header.

    The audit draws a setting again where it is a sample: by the column that `source` names, by a
    column named "source" or "item" that holds five sources or more, or by rows where `sample` is
    True. With `sample=False`, or none of those, it is a look-up table and stays as it is.
    """

    expected: tuple[str, ...] = ()
    source: str | None = attrs.field(default=None, kw_only=True)
    sample: bool | None = attrs.field(default=None, kw_only=True)

    def resampled(self, table: Table, rng: np.random.Generator) -> Table | None:
        """As many sources as the table has, drawn with replacement. Each copy is a new source."""
        column = self.source or next((name for name in ("source", "item") if name in table), None)
        if self.sample is False or not (column or self.sample):
            return None
        if column is None:
            return table.take(rng.integers(len(table), size=len(table)))
        source = np.unique(table.text(column), return_inverse=True)[1]
        # One source is drawn the same every time, and a few may be a look-up table's citations.
        if source.max() + 1 < (2 if self.source or self.sample else LEAST_SOURCES):
            return None
        rows_of = np.split(np.argsort(source, kind="stable"), np.bincount(source).cumsum()[:-1])
        drawn = [rows_of[each] for each in rng.integers(len(rows_of), size=len(rows_of))]
        copies = np.repeat(np.arange(1, len(drawn) + 1), [len(rows) for rows in drawn])
        return table.take(np.concatenate(drawn)).with_columns({table.header(column): copies})

    def parse(self, raw: Any, reader: InputReader) -> Table:
        return reader.table(raw, self.expected)

    def shown(self, value: Table) -> Any:
        if len(value) * len(value.names) > MAX_SHOWN_VALUES:
            return None
        rows = zip(*(value.text(name).tolist() for name in value.names), strict=True)
        return {"header": value.names, "rows": [list(row) for row in rows]}

    def __str__(self) -> str:
        return "a table's path, or { file, where }"


@attrs.frozen
class File(Kind):
    """The path of a file that the model loads. From Python, an object of `loaded` will do."""

    loaded: tuple[type, ...] = ()

    @property
    def entry(self) -> Entry:
        return Entry(file="whole")

    def parse(self, raw: Any, reader: InputReader) -> Any:
        return raw if isinstance(raw, self.loaded) else reader.path(raw)

    def shown(self, value: Any) -> Any:
        return None if isinstance(value, os.PathLike) else f"a {type(value).__name__} in memory"

    def __str__(self) -> str:
        return "a file's path"


@attrs.frozen(init=False)
class Choice(Kind):
    """One of several words, in any letter case.

    As a measurement or an assumption it is a categorical quantity, of shape (cases,).
    """

    reads_files = False
    options: tuple[str, ...]

    def __init__(self, *options: str) -> None:
        self.__attrs_init__(options)

    @property
    def entry(self) -> Entry:
        return Entry(typed="choice", options=self.options)

    def parse(self, raw: Any, reader: InputReader) -> str:
        for option in self.options:
            if option.casefold() == checked_text(raw).strip().casefold():
                return option
        raise unknown("choice", raw, self.options)

    def quantities(self, name: str, meaning: str, unit: str) -> dict[str, Quantity]:
        return {name: Quantity(meaning, categories=self.options)}

    def reduce(self, name: str, value: Any) -> dict[str, Any]:
        return {name: value}

    def moved(self, value: Any, here: FloatArray, there: FloatArray) -> Any:
        return str(there)

    def positions(self, names: ArrayLike) -> IntArray:
        """Where each name stands among the options, to index an array with a value for each."""
        matches = np.asarray(names)[..., None] == np.array(self.options)
        if not (known := matches.any(axis=-1)).all():
            raise ModelError(f"{str(np.asarray(names)[~known].flat[0])!r} is not {self}")
        return np.asarray(matches.argmax(axis=-1))

    def __str__(self) -> str:
        return " or ".join(f'"{option}"' for option in self.options)


@attrs.frozen
class Flag(Kind):
    """True or false."""

    reads_files = False
    entry = Entry(typed="flag")

    def parse(self, raw: Any, reader: InputReader) -> bool:
        if not isinstance(raw, bool | np.bool):
            raise InputError(f"must be true or false, not {described(raw)}")
        return bool(raw)

    def __str__(self) -> str:
        return "true or false"


@attrs.frozen
class Text(Kind):
    """Free text."""

    reads_files = False
    entry = Entry(typed="text")

    def parse(self, raw: Any, reader: InputReader) -> str:
        return checked_text(raw)

    def __str__(self) -> str:
        return "text"


@attrs.frozen
class Names(Kind):
    """A list of different names, as a tuple."""

    reads_files = False
    entry = Entry(typed="names")

    def parse(self, raw: Any, reader: InputReader) -> tuple[str, ...]:
        names = tuple(map(checked_text, raw if _is_list(raw) else [raw]))
        if not names or len(set(names)) < len(names):
            raise InputError("must be a list of one or more different names")
        return names

    def __str__(self) -> str:
        return "a list of names"


def _is_list(raw: Any) -> bool:
    return isinstance(raw, list | tuple) or np.ndim(raw) > 0
