"""A function that is worked out once on an even grid, since an audit reads it millions of times."""

import numpy as np

from evidence_core import FloatArray


class Tabulated:
    """Straight lines between `values` at `start`, `start + step` and so on, and level beyond them.

    It gives what `np.interp` does, without searching the grid.
    """

    def __init__(self, start: float, step: float, values: FloatArray) -> None:
        self.start, self.step, self.values = start, step, values
        self._rises = np.diff(values, append=values[-1])

    def __call__(self, x: FloatArray) -> FloatArray:
        position = np.asarray((x - self.start) / self.step).clip(0, len(self.values) - 1)
        # A NaN reads the first cell, and stays NaN.
        cell = np.fmax(position, 0).astype(np.intp)
        value: FloatArray = self.values[cell] + (position - cell) * self._rises[cell]
        return value
