"""The population's density at means that the trials have met before.

The trials of different designs divide each item's fragments into many of the same runs, and those
densities are most of their work.
"""

import hashlib
from collections.abc import Callable

import numpy as np

from evidence_core import FloatArray

#: Log densities, by the number of fragments and the hash of a block of their means.
Known = dict[tuple[float, bytes], FloatArray]


def remembered(
    density: Callable[[FloatArray, float], FloatArray], known: Known | None, z: FloatArray, q: float
) -> FloatArray:
    """`density(z, q)`, for one block of means or a stack of blocks, each worked out only once."""
    if known is None:
        return density(z.reshape(-1, z.shape[-1]), q).reshape(z.shape[:-1])
    if z.ndim > 2:
        return np.array([remembered(density, known, block, q) for block in z])
    if (key := (q, hashlib.sha256(z.tobytes()).digest())) not in known:
        known[key] = density(z, q)
    return known[key]
