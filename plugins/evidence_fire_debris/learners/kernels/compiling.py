"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import extending

Function = TypeVar("Function", bound=Callable[..., Any])

# numba keeps an array's narrow or unsigned type, where Python's int would widen it.
as_int = cast(Callable[[Any], int], np.int64)

# No kernel allocates, so reference counts (_nrt) would be pure cost. 0/0 gives NaN, as in numpy.
# Fast maths stays off: the compiler must not reorder a sum, or a seed would not fix the members.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}

_SOURCE_DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()[:12]


def step(function: Function) -> Function:
    """A part of a kernel. It is compiled with the options of the kernel that calls it."""
    return cast(Function, cast(Any, extending).register_jitable(function))


def kernel(function: Function) -> Function:
    """Compiled code that Python calls. It releases the GIL and is cached on disk.

    numba caches beside the source or, if that is read-only, in the user's cache folder.
    """
    # numba watches only the kernel's own file, and would run stale steps after an upgrade.
    function.__qualname__ += f"_{_SOURCE_DIGEST}"
    try:
        return cast(Function, numba.njit(nogil=True, cache=True, **_OPTIONS)(function))
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return cast(Function, numba.njit(nogil=True, **_OPTIONS)(function))
