"""The values that a quantity may take."""

import math

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core.arrays import BoolArray

# A limit this large, or this many times below 1, only keeps the arithmetic in range.
_REMOTE = 1e6


@attrs.frozen
class Domain:
    """The finite numbers from `low` to `high`. An open end is left out."""

    low: float = -math.inf
    high: float = math.inf
    open_low: bool = attrs.field(default=False, kw_only=True)
    open_high: bool = attrs.field(default=False, kw_only=True)
    whole: bool = attrs.field(default=False, kw_only=True)

    def contains(self, values: ArrayLike) -> BoolArray:
        values = np.asarray(values, dtype=float)
        above = values > self.low if self.open_low else values >= self.low
        below = values < self.high if self.open_high else values <= self.high
        inside: BoolArray = above & below & np.isfinite(values)
        return inside & (values == np.round(values)) if self.whole else inside

    @property
    def ends(self) -> tuple[float, float]:
        """The least and the greatest value inside."""
        step = 1.0 if self.whole else 0.0
        low = max(self.low + step, math.nextafter(self.low, math.inf))
        high = min(self.high - step, math.nextafter(self.high, -math.inf))
        return low if self.open_low else self.low, high if self.open_high else self.high

    @property
    def advice(self) -> str:
        """What to type, without the limits that no real value comes near. A refusal names those."""
        low = -math.inf if self.low <= -_REMOTE else self.low
        high = math.inf if self.high >= _REMOTE > low else self.high
        if 0 < low <= 1 / _REMOTE < high / 1000:
            return str(attrs.evolve(self, low=0, high=high, open_low=True))
        return str(attrs.evolve(self, low=low, high=high))

    def __str__(self) -> str:
        kind = "a whole number" if self.whole else "a number"
        if self.high - self.low < math.inf and not (self.open_low or self.open_high):
            return f"{kind} from {self.low:,.10g} to {self.high:,.10g}"
        limits = []
        if self.low > -math.inf:
            limits.append(f"{'above' if self.open_low else 'at least'} {self.low:,.10g}")
        if self.high < math.inf:
            limits.append(f"{'below' if self.open_high else 'at most'} {self.high:,.10g}")
        return f"{kind} that is {' and '.join(limits)}" if limits else kind


REAL = Domain()
POSITIVE = Domain(0, open_low=True)
NON_NEGATIVE = Domain(0)
PROBABILITY = Domain(0, 1)
POSITIVE_PROBABILITY = Domain(0, 1, open_low=True)
COUNT = Domain(0, 10**9, whole=True)
POSITIVE_COUNT = Domain(1, 10**9, whole=True)
