"""Trained support vector machines, which share one table of support vectors."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core import Array, FloatArray

from .arrays import MAX_MAGNITUDE, Arrays, checked_arrays, checked_features, require_sound
from .members import logistic
from .parallel import on_threads

BLOCK = 256  # Rows and vectors in one block of the kernel, which stays in the cache.
LEAST_EXPONENT = -80  # Nearer to underflow, exp takes a slow path for a result of no weight.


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
        parts = np.split(table, range(BLOCK, len(table), BLOCK))

        # -|r - v|² = 2 r·v - |r|² - |v|², so two more columns make the exponent one product.
        lengths = (self.vectors**2).sum(axis=1)
        right = np.column_stack([2 * self.vectors, -np.ones(len(lengths)), -lengths])
        right *= self.settings[1]
        with threadpool_limits(1, user_api="blas"):
            sums = list(on_threads(lambda rows: self._kernel_sums(rows, right), parts, jobs))
        return logistic(np.concatenate(sums) + self.intercepts)

    def _kernel_sums(self, rows: FloatArray, right: FloatArray) -> FloatArray:
        """(rows, members). Each block of the kernel is computed once, for all members."""
        left = np.column_stack([rows, (rows**2).sum(axis=1), np.ones(len(rows))])
        sums = np.zeros((len(rows), self.count))
        for first in range(0, len(right), BLOCK):
            block = left @ right[first : first + BLOCK].T
            np.exp(block.clip(LEAST_EXPONENT, 0, out=block), out=block)
            sums += block @ self.coefficients[first : first + BLOCK]
        return sums

    def arrays(self) -> dict[str, Array]:
        return attrs.asdict(self, recurse=False)

    def summary(self) -> dict[str, Any]:
        c, sigma = self.settings.tolist()
        return {"c": c, "sigma": sigma, "support_vectors": len(self.vectors)}
