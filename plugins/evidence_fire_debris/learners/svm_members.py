"""Trained support vector machines, which share one table of support vectors."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core import Array, FloatArray

from .arrays import MAX_MAGNITUDE, Arrays, checked_arrays, checked_features, require_sound
from .members import logistic
from .parallel import on_threads

BLOCK = 256  # Rows and vectors in one block of the kernel, which stays in the cache.
TASK_ROWS = 512
LEAST_EXPONENT = -80  # Nearer to underflow, exp takes a slow path for a result of no weight.


def kernel_blocks(
    rows: FloatArray, vectors: FloatArray, sigma: float, dtype: type
) -> Iterator[tuple[slice, slice, FloatArray]]:
    """exp(-sigma |row - vector|²) in blocks, each with the rows and vectors that it covers.

    Each block overwrites the last.
    """
    # -|r - v|² = 2 r·v - |r|² - |v|², so two more columns make the exponent one product.
    left = np.column_stack([rows, (rows**2).sum(axis=1), np.ones(len(rows))])
    right = np.column_stack([2 * vectors, -np.ones(len(vectors)), -(vectors**2).sum(axis=1)])
    right *= sigma
    exponents = np.empty(BLOCK**2)
    values: FloatArray = np.empty(BLOCK**2, dtype)
    for top in range(0, len(rows), BLOCK):
        for side in range(0, len(vectors), BLOCK):
            down, across = slice(top, top + BLOCK), slice(side, side + BLOCK)
            shape = len(left[down]), len(right[across])
            exponent, block = (a[: shape[0] * shape[1]].reshape(shape) for a in (exponents, values))
            np.matmul(left[down], right[across].T, out=exponent)
            np.clip(exponent, LEAST_EXPONENT, 0, out=exponent)
            block[:] = exponent
            yield down, across, np.exp(block, out=block)


def kernel_sums(
    rows: FloatArray,
    vectors: FloatArray,
    coefficients: FloatArray,
    sigma: float,
    dtype: type = np.float64,
) -> FloatArray:
    """For each row, the sum over vectors of kernel times coefficients, (vectors, ...)."""
    sums = np.zeros((len(rows), *coefficients.shape[1:]))
    coefficients = coefficients.astype(dtype, copy=False)
    for down, across, block in kernel_blocks(rows, vectors, sigma, dtype):
        sums[down] += block @ coefficients[across]
    return sums


@attrs.frozen(eq=False)
class SvmMembers:
    """A member's log odds are its intercept plus its kernel sum, with its sigmoid folded in."""

    centre: FloatArray  # (ions,)
    scale: FloatArray  # (ions,)
    vectors: FloatArray  # (vectors, ions), standardised
    coefficients: FloatArray  # (vectors, members); zero where a member does not use a vector
    intercepts: FloatArray  # (members,)
    settings: FloatArray  # C and sigma

    @classmethod
    def from_arrays(cls, arrays: Arrays, n_features: int) -> "SvmMembers":
        layout = {
            "centre": (np.float64, (n_features,)),
            "scale": (np.float64, (n_features,)),
            "vectors": (np.float64, ("vectors", n_features)),
            "coefficients": (np.float64, ("vectors", "members")),
            "intercepts": (np.float64, ("members",)),
            "settings": (np.float64, (2,)),
        }
        machines = cls(**checked_arrays(arrays, layout))
        require_sound(
            machines.scale.min() > 0 and machines.settings.min() > 0,
            "a scale or a setting is not above zero",
        )
        return machines

    @property
    def count(self) -> int:
        return len(self.intercepts)

    def probabilities(self, features: ArrayLike, jobs: int | None = None) -> FloatArray:
        from threadpoolctl import threadpool_limits

        table = (checked_features(features, len(self.centre)) - self.centre) / self.scale
        table = table.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        parts = np.split(table, range(TASK_ROWS, len(table), TASK_ROWS))

        def sums(rows: FloatArray) -> FloatArray:
            return kernel_sums(rows, self.vectors, self.coefficients, self.settings[1])

        with threadpool_limits(1, user_api="blas"):
            return logistic(np.concatenate(list(on_threads(sums, parts, jobs))) + self.intercepts)

    def arrays(self) -> dict[str, Array]:
        return attrs.asdict(self, recurse=False)

    def summary(self) -> dict[str, Any]:
        c, sigma = self.settings.tolist()
        return {"c": c, "sigma": sigma, "support_vectors": len(self.vectors)}
