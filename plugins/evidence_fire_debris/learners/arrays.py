"""Array types, and the checks on arrays that come from a caller or from a file."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evidence_core import Array, FloatArray, InputError

Float32Array = NDArray[np.float32]
Rows = NDArray[np.floating]  # (rows, ions), in float32 or float64
Int32Array = NDArray[np.int32]
ByteArray = NDArray[np.uint8]
SplitArray = NDArray[np.uint16]
WordArray = NDArray[np.uint64]
Arrays = Mapping[str, Array]
Layout = Mapping[str, tuple[type, Sequence[object]]]

MAX_FEATURES = 256  # A stored split names its ion in one byte.
MAX_MAGNITUDE = 1e100  # Sums of squares must stay finite.


def checked_features(features: ArrayLike, n_features: int | None = None) -> FloatArray:
    """A (rows, features) table of finite numbers, or a refusal that names the place."""
    try:
        table = np.ascontiguousarray(features, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the features are not a table of numbers: {error}") from error
    if table.ndim != 2 or not 1 <= table.shape[1] <= MAX_FEATURES:
        raise InputError(
            f"the features must have 1 to {MAX_FEATURES} columns; their shape is {table.shape}"
        )
    if n_features is not None and table.shape[1] != n_features:
        raise InputError(f"the members were trained on {n_features} features, not {table.shape[1]}")
    if table.size and not _in_range(table):
        row, column = np.argwhere(~(np.abs(table) <= MAX_MAGNITUDE))[0]
        raise InputError(
            f"features, row {row + 1}, column {column + 1}: {table[row, column]} is not a number "
            f"within ±{MAX_MAGNITUDE:g}"
        )
    return table


def _in_range(numbers: FloatArray) -> bool:
    return bool(-MAX_MAGNITUDE <= numbers.min() <= numbers.max() <= MAX_MAGNITUDE)


def require_whole(name: str, value: object, low: int, high: int) -> None:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | np.integer)
        or not low <= value <= high
    ):
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")


def require_sound(sound: object, fault: str) -> None:
    if not sound:
        raise InputError(f"the stored members are damaged: {fault}")


def checked_arrays(arrays: Arrays, layout: Layout) -> dict[str, Array]:
    """Read-only views of exactly the arrays in `layout`, each of its type and shape.

    A length given as a name may be anything above zero, but the same wherever the name appears.
    Only floating-point arrays are read, so the trees of a mapped file stay on disk.
    """
    require_sound(
        set(arrays) == set(layout), f"expected the arrays {sorted(layout)}, found {sorted(arrays)}"
    )
    lengths: dict[str, int] = {}
    views = {}
    for name, (dtype, shape) in layout.items():
        array = arrays[name]
        require_sound(array.dtype == dtype, f"{name} holds {array.dtype}, not {np.dtype(dtype)}")
        expected = tuple(
            lengths.setdefault(length, found) if isinstance(length, str) else length
            for length, found in zip(shape, array.shape, strict=False)
        )
        require_sound(
            array.ndim == len(shape) and array.shape == expected and array.size,
            f"{name} has the shape {array.shape}",
        )
        if array.dtype.kind == "f":
            require_sound(_in_range(array), f"{name} holds a number that is not finite, or is huge")
        views[name] = np.require(array, requirements=["C", "A", "E"]).view()
        views[name].flags.writeable = False
    return views
