"""A function that is worked out once on an even grid, since an audit reads it millions of times."""

import numpy as np

from evidence_core import FloatArray


class Tabulated:
    """Straight lines between `values` at `start`, `start + step` and so on, and level beyond them.

    It gives what `np.interp` does, without searching the grid.
    """

    def __init__(self, start: float, step: float, values: FloatArray) -> None:
        self.start, self.step, self.values = start, step, values
        self._rises, self._last = np.diff(values, append=values[-1]), len(values) - 1.0

    def __call__(self, x: FloatArray) -> FloatArray:
        # Transposed, since the cases lie side by side in memory and `take` gives rows.
        position = np.asarray(x.T - self.start)
        position /= self.step
        position.clip(0.0, self._last, out=position)
        whole = np.floor(position)
        # A NaN reads the first cell, and stays NaN.
        cell = np.fmax(whole, 0.0).astype(np.intp)
        position -= whole
        position *= self._rises.take(cell)
        position += self.values.take(cell)
        return position.T
