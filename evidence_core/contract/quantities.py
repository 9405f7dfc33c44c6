"""A batch of cases, reduced to named arrays."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core.arrays import Array, BoolArray, FloatArray
from evidence_core.contract.domains import REAL, Domain
from evidence_core.errors import InputError, listed

#: Names; or for each name, a test of whether one value can serve all of these values of it.
Dependencies = Sequence[str] | Mapping[str, Callable[[FloatArray], bool]]


class MissingQuantity(KeyError, AttributeError):
    """A model asked for a quantity that the batch does not hold."""


class Quantities(Mapping[str, FloatArray]):
    """Read-only arrays whose first axis is the case. `q.sigma` is `q["sigma"]`.

    A number, or an array of one case, is shared by all the cases. A categorical quantity holds its
    categories' names, and any other holds floats.
    """

    def __init__(self, arrays: Mapping[str, ArrayLike], size: int | None = None) -> None:
        self._hold({name: _as_array(array) for name, array in arrays.items()}, size)

    def _hold(self, arrays: dict[str, Array], size: int | None) -> None:
        lengths = set(map(len, arrays.values())) - {1}
        self._size = max(lengths, default=1) if size is None else size
        if lengths - {self._size}:
            raise ValueError(f"quantities for {listed(sorted(lengths))} cases make no batch")
        self._arrays = arrays

    @classmethod
    def of_case(cls, values: Mapping[str, ArrayLike]) -> "Quantities":
        """A batch of one case, from its numbers, vectors and matrices."""
        return cls({name: np.asarray(value)[None] for name, value in values.items()})

    @property
    def cases(self) -> int:
        return self._size

    def __getitem__(self, name: str) -> FloatArray:
        array = self._held(name)
        return array if len(array) == self._size else _repeated(array, self._size)

    def compact(self, name: str) -> FloatArray:
        """The quantity with one row where all cases share it, so that it is worked on once."""
        values = self._held(name)
        return values if values.strides[0] else values[:1]

    def _held(self, name: str) -> FloatArray:
        try:
            return self._arrays[name]
        except KeyError:
            raise MissingQuantity(name) from None

    def __contains__(self, name: object) -> bool:
        return name in self._arrays

    def __getattr__(self, name: str) -> FloatArray:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __repr__(self) -> str:
        return f"Quantities({self._arrays})"

    def replace(self, changes: Mapping[str, ArrayLike], size: int | None = None) -> "Quantities":
        """The batch with these quantities changed or added, and perhaps for `size` cases."""
        if size is None and self._size != 1 and self._arrays.keys() - changes.keys():
            size = self._size
        batch = object.__new__(type(self))
        batch._hold(self._arrays | {name: _as_array(changes[name]) for name in changes}, size)
        return batch

    def take(self, rows: Array | slice) -> "Quantities":
        """The cases picked by a mask, indices or a slice."""
        size = len(np.broadcast_to(0, self._size)[rows])
        held = {name: self.compact(name) for name in self}
        # What all the cases share stays shared, so that a model works on it once.
        return Quantities(
            {n: a if len(a) == 1 and size else self[n][rows] for n, a in held.items()}, size
        )

    def case(self, index: int = 0) -> dict[str, Any]:
        """One case as plain numbers and lists."""
        return {name: array[index].tolist() for name, array in self.items()}


@attrs.frozen
class Quantity:
    """A reduced quantity that a model takes. One that is `optional` is NaN where unknown.

    `depends_on` names the inputs or quantities that its value was worked out or chosen for. A batch
    whose rows change one of those must give this quantity too. Left unset, a quantity from
    `prepare` depends on every input that `prepare` read. One with `categories` holds those names.
    """

    meaning: str
    domain: Domain = REAL
    unit: str = ""
    optional: bool = False
    depends_on: Dependencies | None = None
    categories: tuple[str, ...] = ()


@attrs.frozen
class Constraint:
    """A rule that ties quantities together. It reads only `names`, and applies where all exist."""

    names: tuple[str, ...]
    message: str
    holds: Callable[[Quantities], BoolArray]

    def broken(self, quantities: Quantities) -> BoolArray:
        if any(name not in quantities for name in self.names):
            return np.zeros(quantities.cases, dtype=bool)
        holds = self.holds(quantities).reshape(quantities.cases, -1)
        return np.asarray(~(holds[:, 0] if holds.shape[1] == 1 else holds.all(axis=1)))


def breaks_any(constraints: Sequence[Constraint], cases: Quantities) -> BoolArray:
    """Which cases break one of the constraints."""
    broken = np.zeros(cases.cases, dtype=bool)
    for constraint in constraints:
        broken |= constraint.broken(cases)
    return broken


@attrs.frozen(init=False)
class Either:
    """Optional inputs, of which exactly one set must be given, whole. A set may be empty."""

    sets: tuple[tuple[str, ...], ...]

    def __init__(self, *sets: tuple[str, ...]) -> None:
        self.__attrs_init__(sets)

    def check(self, given: Collection[str]) -> None:
        found = {name for names in self.sets for name in names if name in given}
        if found not in map(set, self.sets):
            choices = ", or ".join(" with ".join(names) or "none of them" for names in self.sets)
            raise InputError(f"give {choices}; found {listed(sorted(found)) or 'none of them'}")


def is_categorical(values: Array) -> bool:
    return values.dtype.kind == "U"


def _as_array(values: ArrayLike) -> Array:
    """A read-only view of floats or of names."""
    array = np.array(values, copy=None, ndmin=1)
    if array.dtype.kind in "OT" and array.size and isinstance(array.flat[0], str):
        array = np.array(array.tolist())
    array = (array if is_categorical(array) else array.astype(float, copy=False)).view()
    array.setflags(write=False)
    return array


def _repeated(array: FloatArray, size: int) -> FloatArray:
    """One case as `size` cases. An audit asks so often that `broadcast_to` is kept in reserve."""
    shape = size, *array.shape[1:]
    if array.size and array.flags.c_contiguous:
        return np.ndarray(shape, array.dtype, array, strides=(0, *array.strides[1:]))
    return np.broadcast_to(array, shape)
