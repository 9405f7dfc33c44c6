"""How uncertain a value is: a map from normal scores to values inside a domain.

A score of 0 gives the value itself, and half of the probability lies on each side of it. Where a
domain cuts a distribution short, each half is truncated on its own, which keeps both of those true.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core.arrays import FloatArray
from evidence_core.contract.domains import NON_NEGATIVE, REAL, Domain
from evidence_core.contract.values import checked_number, checked_table
from evidence_core.errors import InputError, located

# Beyond this many standard deviations from an edge, truncation changes nothing in a double.
_FAR = 9.0


class Uncertainty(ABC):
    """How uncertain a value is: a map from normal scores to values inside a domain."""

    def at(self, value: ArrayLike, scores: FloatArray, domain: Domain = REAL) -> FloatArray:
        """The values that lie these normal scores away from `value`."""
        value = np.asarray(value, dtype=float)
        with np.errstate(all="ignore"):
            moved = np.where(scores == 0, value, self._moved(value, scores, domain))
        return np.clip(np.round(moved) if domain.whole else moved, *domain.ends)

    @property
    def fixed(self) -> bool:
        return False

    @abstractmethod
    def _moved(self, value: FloatArray, scores: FloatArray, domain: Domain) -> FloatArray: ...


@attrs.frozen
class Normal(Uncertainty):
    """A standard deviation: one for all, or one for each case or element."""

    sd: float | FloatArray

    @property
    def fixed(self) -> bool:
        return not np.any(self.sd)

    def _moved(self, value: FloatArray, scores: FloatArray, domain: Domain) -> FloatArray:
        sd = np.asarray(self.sd, dtype=float)
        sd = sd[:, None] if sd.ndim == 1 and len(sd) == len(value) and value.ndim == 2 else sd
        margin = 0.5 if domain.whole else 0.0
        return _truncated(value, sd, scores, domain.low - margin, domain.high + margin)

    def __str__(self) -> str:
        if self.fixed:
            return "held fixed"
        sizes = dict.fromkeys(f"{extreme(self.sd):.3g}" for extreme in (np.min, np.max))
        return f"standard deviation {' to '.join(sizes)}"


@attrs.frozen
class Relative(Uncertainty):
    """A standard deviation that is this share of the value."""

    share: float

    @property
    def fixed(self) -> bool:
        return self.share == 0

    def _moved(self, value: FloatArray, scores: FloatArray, domain: Domain) -> FloatArray:
        return Normal(self.share * np.abs(value))._moved(value, scores, domain)

    def __str__(self) -> str:
        return f"standard deviation {100 * self.share:.3g}% of the value"


@attrs.frozen
class LogNormal(Uncertainty):
    """One standard deviation multiplies or divides the value by `factor`."""

    factor: float

    @property
    def fixed(self) -> bool:
        return self.factor == 1

    def _moved(self, value: FloatArray, scores: FloatArray, domain: Domain) -> FloatArray:
        low = np.where(value > 0, np.log(max(domain.low, 0) / value), -np.inf)
        high = np.where(value > 0, np.log(domain.high / value), np.inf)
        return value * np.exp(_truncated(np.zeros(()), np.log(self.factor), scores, low, high))

    def __str__(self) -> str:
        return f"a factor of {self.factor:.3g} for each standard deviation"


@attrs.frozen
class Between(Uncertainty):
    """Uniform from `low` up to the value, and from the value up to `high`."""

    low: float
    high: float

    @property
    def fixed(self) -> bool:
        return self.low == self.high

    def _moved(self, value: FloatArray, scores: FloatArray, domain: Domain) -> FloatArray:
        from scipy.special import erf

        margin = 0.499 if domain.whole else 0.0
        end = np.where(scores < 0, self.low - margin, self.high + margin)
        moved: FloatArray = value + (end - value) * erf(np.abs(scores) / np.sqrt(2))
        return moved

    def __str__(self) -> str:
        return f"anywhere from {self.low:.8g} to {self.high:.8g}"


FIXED = Normal(0.0)


def parse_uncertainty(raw: Any) -> Uncertainty:
    """An uncertainty as a case file spells it."""
    if isinstance(raw, Uncertainty):
        return raw
    if isinstance(raw, Mapping):
        checked_table(raw, ["sd", "relative", "factor", "low", "high"])

        def number(key: str, domain: Domain) -> float:
            with located(key):
                return checked_number(raw[key], domain)

        match sorted(raw):
            case ["sd"]:
                return Normal(number("sd", NON_NEGATIVE))
            case ["relative"]:
                return Relative(number("relative", Domain(0, 1)))
            case ["factor"]:
                return LogNormal(number("factor", Domain(1, 1000)))
            case ["high", "low"]:
                low = number("low", REAL)
                return Between(low, number("high", Domain(low)))
    raise InputError(
        "write one of { sd = 0.1 }, { relative = 0.1 }, { factor = 1.5 } and { low = 1, high = 2 }"
    )


def _truncated(
    value: FloatArray, sd: ArrayLike, scores: FloatArray, low: ArrayLike, high: ArrayLike
) -> FloatArray:
    sd = np.asarray(sd)
    below, above = np.subtract(value, low) / sd, np.subtract(high, value) / sd
    reach = np.abs(scores).max(initial=0) + _FAR
    for side, room in ((-1, below), (1, above)):
        if np.any(room < reach):
            scores = side * _squeezed(side * scores, room)
    moved: FloatArray = value + sd * scores
    return moved


def _squeezed(scores: FloatArray, room: FloatArray) -> FloatArray:
    """The positive scores as quantiles of a half-normal that ends at `room`."""
    near = (scores > 0) & (scores > room - _FAR)
    if not near.any():
        return scores
    from scipy.special import ndtr, ndtri

    squeezed = np.broadcast_to(scores, near.shape).copy()
    beyond = np.broadcast_to(ndtr(-room), near.shape)[near]
    inside = -ndtri(beyond + ndtr(-squeezed[near]) * (1 - 2 * beyond))
    squeezed[near] = np.where(np.isfinite(inside), inside, squeezed[near])
    return squeezed
