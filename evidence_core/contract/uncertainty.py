"""How uncertain a value is: a map from normal scores to values inside a domain.

A score of 0 gives the value itself, and half of the probability lies on each side of it. Where a
domain cuts a distribution short, each half is truncated on its own, which keeps both of those true.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core.arrays import FloatArray
from evidence_core.contract.domains import COUNT, NON_NEGATIVE, PROBABILITY, REAL, Domain
from evidence_core.contract.values import checked_number, checked_table
from evidence_core.errors import InputError, listed, located

# Beyond this many standard deviations from an edge, truncation changes nothing in a double.
_FAR = 9.0
# Jeffreys' prior adds this to each count.
_PRIOR = 0.5
# A value further into a tail than this is no estimate from those counts.
_LEAST_TAIL = 1e-3
_SUM_TOLERANCE = 0.01

#: From normal scores to values.
Move = Callable[[FloatArray], FloatArray]


class Uncertainty(ABC):
    """How uncertain a value is: a map from normal scores to values inside a domain."""

    #: Whether a score can move the other numbers of its input too.
    jointly: ClassVar[bool] = False

    def at(self, value: ArrayLike, scores: FloatArray, domain: Domain = REAL) -> FloatArray:
        """The values that lie these normal scores away from `value`."""
        return self.around(value, domain)(scores)

    def around(self, value: ArrayLike, domain: Domain = REAL) -> Move:
        """The same as a function of the scores alone, for many batches of them."""
        start, ends = np.asarray(value, dtype=float), domain.ends
        with np.errstate(all="ignore"):
            move = self._move(start, domain)

        @np.errstate(all="ignore")
        def inside(scores: FloatArray) -> FloatArray:
            still = (scores == 0).all(axis=-1, keepdims=True) if self.jointly else scores == 0
            moved = np.where(still, start, move(scores))
            return (np.rint(moved) if domain.whole else moved).clip(*ends)

        return inside

    @property
    def fixed(self) -> bool:
        return False

    def check(self, value: FloatArray, domain: Domain) -> None:  # noqa: B027
        """Refuse a case's value, of shape (1, numbers), whose uncertainty this cannot be."""

    @abstractmethod
    def _move(self, value: FloatArray, domain: Domain) -> Move: ...


@attrs.frozen
class Normal(Uncertainty):
    """A standard deviation: one for all, or one for each case or element."""

    sd: float | FloatArray

    @property
    def fixed(self) -> bool:
        return not np.any(self.sd)

    def _move(self, value: FloatArray, domain: Domain) -> Move:
        sd = np.asarray(self.sd, dtype=float)
        sd = sd[:, None] if sd.ndim == 1 and len(sd) == len(value) and value.ndim == 2 else sd
        margin = 0.5 if domain.whole else 0.0
        return _truncated(value, sd, domain.low - margin, domain.high + margin)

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

    def _move(self, value: FloatArray, domain: Domain) -> Move:
        return Normal(self.share * np.abs(value))._move(value, domain)

    def __str__(self) -> str:
        return f"standard deviation {100 * self.share:.3g}% of the value"


@attrs.frozen
class LogNormal(Uncertainty):
    """One standard deviation multiplies or divides the value by `factor`."""

    factor: float

    @property
    def fixed(self) -> bool:
        return self.factor == 1

    def _move(self, value: FloatArray, domain: Domain) -> Move:
        low = np.where(value > 0, np.log(max(domain.low, 0) / value), -np.inf)
        high = np.where(value > 0, np.log(domain.high / value), np.inf)
        logarithm = _truncated(np.zeros(()), np.log(self.factor), low, high)
        return lambda scores: value * np.exp(logarithm(scores))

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

    def check(self, value: FloatArray, domain: Domain) -> None:
        low, high = self.low, self.high
        if low < domain.low or high > domain.high:
            raise InputError(f"{low:g} to {high:g} leaves the domain: it must be {domain}")
        if np.any((value < low) | (value > high)):
            raise InputError(
                f"{low:.10g} to {high:.10g} does not hold the case's own value, {_shown(value)}"
            )

    def _move(self, value: FloatArray, domain: Domain) -> Move:
        from scipy.special import erf

        margin = 0.499 if domain.whole else 0.0
        down, up = self.low - margin - value, self.high + margin - value
        return lambda scores: value + np.where(scores < 0, down, up) * erf(abs(scores) / np.sqrt(2))

    def __str__(self) -> str:
        return f"anywhere from {self.low:.8g} to {self.high:.8g}"


@attrs.frozen
class Proportion(Uncertainty):
    """A probability estimated from `successes` in `trials`: Jeffreys' beta distribution.

    Each is one number, or a list with one for each number of the input.
    """

    successes: ArrayLike
    trials: ArrayLike

    @property
    def _shapes(self) -> tuple[FloatArray, FloatArray]:
        return np.add(self.successes, _PRIOR), np.subtract(self.trials, self.successes) + _PRIOR

    def check(self, value: FloatArray, domain: Domain) -> None:
        _require_probability(domain)
        if {np.size(self.successes), np.size(self.trials)} - {1, value.size}:
            raise InputError(f"give one count, or one for each of the input's {value.size} numbers")
        if np.any(np.greater(self.successes, self.trials)):
            raise InputError("there are more successes than trials")
        if _is_implausible(value, np.asarray(self.successes), np.asarray(self.trials)):
            raise InputError(f"the case's own value, {_shown(value)}, is far from the {self}")

    def _move(self, value: FloatArray, domain: Domain) -> Move:
        return _beta(value, *self._shapes, domain)

    def __str__(self) -> str:
        return f"estimate from {_shown(self.successes)} in {_shown(self.trials)}"


@attrs.frozen
class Shares(Uncertainty):
    """The shares of several categories, estimated from their `counts`: Jeffreys' Dirichlet.

    There is a count for each number of the input, and perhaps one more for all other categories.
    """

    counts: Sequence[float]
    jointly = True

    def check(self, value: FloatArray, domain: Domain) -> None:
        _require_probability(domain)
        others, total = len(self.counts) - value.size, value.sum()
        if others not in (0, 1) or len(self.counts) < 2:
            raise InputError(
                f"give a count for each of the input's {value.size} numbers, and one more if "
                "there are other categories"
            )
        if total > 1 + _SUM_TOLERANCE or (not others and total < 1 - _SUM_TOLERANCE):
            raise InputError(
                f"the input's numbers add up to {total:.4g}, and not to 1; where they leave out "
                "some categories, give one more count for those"
            )
        if _is_implausible(value, np.array(self.counts[: value.size]), np.sum(self.counts)):
            raise InputError(f"the case's own value, {_shown(value)}, is far from the {self}")

    def _move(self, value: FloatArray, domain: Domain) -> Move:
        """Each category in turn takes a beta-distributed part of what the earlier ones left."""
        shapes, whole = np.add(self.counts, _PRIOR), len(self.counts) == value.shape[1]
        total = value.sum(axis=1, keepdims=True) if whole else 1.0
        parts = np.nan_to_num(value / (total - value.cumsum(axis=1) + value)).clip(0, 1)
        own = slice(len(shapes) - 1)
        later = shapes.sum() - shapes.cumsum()
        move_parts = _beta(parts[:, own], shapes[own], later[own], PROBABILITY)

        def move(scores: FloatArray) -> FloatArray:
            parts, ones = move_parts(scores[:, own]), np.ones((len(scores), 1))
            shares = np.hstack([parts, ones]) * np.hstack([ones, 1 - parts]).cumprod(axis=1)
            return np.asarray(total * shares[:, : value.shape[1]])

        return move

    def __str__(self) -> str:
        return f"estimate from the counts {_shown(self.counts)}"


@attrs.frozen
class Misclassification(Uncertainty):
    """The probability that the true category is not the one given. It must be below one half.

    One number is shared evenly among the other categories. A mapping gives the probability of each
    true category, or such a mapping for each category that may be given.
    Core fills in `categories`.
    """

    probability: float | Mapping[str, float | Mapping[str, float]]
    categories: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    jointly = True

    @property
    def fixed(self) -> bool:
        return not self.probability

    @property
    def _matrix(self) -> FloatArray:
        """A row for each category that may be given, and a column for each other, true one."""
        names, size = self.categories, len(self.categories)
        if not isinstance(self.probability, Mapping):
            return np.asarray(self.probability * (1 - np.eye(size)) / max(size - 1, 1))
        matrix = np.zeros((size, size))
        for name, entry in checked_table(self.probability, names).items():
            if isinstance(entry, Mapping):
                matrix[names.index(name)] = [checked_table(entry, names).get(n, 0) for n in names]
            else:
                matrix[:, names.index(name)] = entry
        return np.asarray(matrix * (1 - np.eye(size)))

    def check(self, value: FloatArray, domain: Domain) -> None:
        if (wrong := (value @ self._matrix).sum()) >= 0.5:
            raise InputError(
                f"the other categories have a probability of {wrong:.3g} together; it must be "
                "below 0.5, so evaluate each likely category on its own"
            )

    def _move(self, value: FloatArray, domain: Domain) -> Move:
        """`value` has a 1 for its category. The first whose score passes a limit takes over."""
        from scipy.special import ndtri

        chances = value @ self._matrix
        given_no_earlier = chances / (1 - chances.cumsum(axis=1) + chances)
        limits = -ndtri(given_no_earlier.clip(0, 0.5))

        def move(scores: FloatArray) -> FloatArray:
            passed = scores > limits
            first = passed & (passed.cumsum(axis=1) == 1)
            return np.where(passed.any(axis=1, keepdims=True), first, value)

        return move

    def __str__(self) -> str:
        if not isinstance(self.probability, Mapping):
            return f"misclassified with probability {self.probability:.3g}"
        each = [
            f"{true} with probability {chance:.3g}" + f" if given as {name}" * (true != name)
            for name, entry in self.probability.items()
            for true, chance in (entry if isinstance(entry, Mapping) else {name: entry}).items()
        ]
        return f"in truth {listed(each)}"


@attrs.frozen
class Correlated(Uncertainty):
    """An uncertainty whose normal scores are correlated. None keeps the model's own.

    `correlation` is one number, for any two of the input's own numbers, or a mapping from other
    inputs of the same role to the correlation with each.
    """

    uncertainty: Uncertainty | None
    correlation: float | Mapping[str, float]
    jointly = True

    @property
    def fixed(self) -> bool:
        return (self.uncertainty or FIXED).fixed

    def _move(self, value: FloatArray, domain: Domain) -> Move:
        return (self.uncertainty or FIXED).around(value, domain)

    def __str__(self) -> str:
        if not isinstance(self.correlation, Mapping):
            return f"{self.uncertainty}, with correlation {self.correlation:g} among its numbers"
        pairs = listed(f"{value:g} with {name}" for name, value in self.correlation.items())
        return f"{self.uncertainty}, and correlation {pairs}"


FIXED = Normal(0.0)


def parse_uncertainty(raw: Any) -> Uncertainty:
    """An uncertainty as a case file spells it."""
    if isinstance(raw, Uncertainty):
        return raw
    if isinstance(raw, Mapping):
        numeric = ["sd", "relative", "factor", "low", "high", "successes", "trials", "counts"]
        checked_table(raw, [*numeric, "misclassification", "correlation"])

        def number(key: str, domain: Domain, or_else: type | None = None) -> Any:
            """One number; or where `or_else` allows it, a list or a table of them."""
            given = raw[key].tolist() if hasattr(raw[key], "tolist") else raw[key]
            with located(key):
                if or_else is list and isinstance(given, list | tuple):
                    return tuple(checked_number(each, domain) for each in given)
                if or_else is dict and isinstance(given, Mapping):
                    return {name: checked_number(given[name], domain) for name in given}
                return checked_number(given, domain)

        if "correlation" in raw:
            rest = {key: raw[key] for key in raw if key != "correlation"}
            own = parse_uncertainty(rest) if rest else None
            return Correlated(own, number("correlation", Domain(-1, 1), dict))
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
            case ["successes", "trials"]:
                trials = number("trials", attrs.evolve(COUNT, low=1), list)
                return Proportion(number("successes", COUNT, list), trials)
            case ["counts"]:
                if not np.any(counts := np.atleast_1d(number("counts", COUNT, list))):
                    raise InputError("counts: nothing was counted")
                return Shares(tuple(counts.tolist()))
            case ["misclassification"]:
                return Misclassification(number("misclassification", PROBABILITY, dict))
    raise InputError(
        "write one of { sd = 0.1 }, { relative = 0.1 }, { factor = 1.5 }, { low = 1, high = 2 }, "
        "{ successes = 3, trials = 20 }, { counts = [12, 5, 3] } and { misclassification = 0.02 }"
    )


def _shown(values: ArrayLike) -> str:
    return listed(f"{number:.10g}" for number in np.ravel(values))


def _require_probability(domain: Domain) -> None:
    if domain.low < 0 or domain.high > 1 or domain.whole:
        raise InputError(f"counts give the uncertainty of a probability, and this is {domain}")


def _is_implausible(share: FloatArray, count: FloatArray, total: FloatArray) -> bool:
    """Whether such a count would be very rare if the share were true."""
    from scipy.stats import binom

    tails = binom.cdf(count, total, share), binom.sf(count - 1, total, share)
    return bool(np.min(tails) < _LEAST_TAIL)


def _beta(value: FloatArray, a: FloatArray, b: FloatArray, domain: Domain) -> Move:
    """The beta distribution below the value for a negative score, and above it for a positive."""
    from scipy.special import betainc, betaincinv, ndtr

    # The upper half is worked out for 1 - x, so that its far tail keeps its digits.
    ends = betainc(b, a, 1 - min(domain.high, 1)), betainc(a, b, max(domain.low, 0))
    starts = betainc(b, a, 1 - value), betainc(a, b, value)

    def move(scores: FloatArray) -> FloatArray:
        up = scores > 0
        start, end = np.where(up, *starts), np.where(up, *ends)
        level = end + (start - end) * 2 * ndtr(-np.abs(scores))
        found = betaincinv(np.where(up, b, a), np.where(up, a, b), level)
        return np.asarray(np.where(up, np.maximum(1 - found, value), np.minimum(found, value)))

    return move


def _truncated(value: FloatArray, sd: ArrayLike, low: ArrayLike, high: ArrayLike) -> Move:
    """A normal distribution, each half of which ends at its own edge."""
    spread = np.asarray(sd)
    below, above = np.subtract(value, low) / spread, np.subtract(high, value) / spread
    clear_below, clear_above = np.maximum(below - _FAR, 0), np.maximum(above - _FAR, 0)
    clear = np.fmin.reduce(np.append(clear_below, clear_above), initial=np.inf)

    def squeezed(scores: FloatArray) -> FloatArray:
        from scipy.special import ndtr, ndtri

        near = (scores > clear_above) | (scores < -clear_below)
        result = np.empty(near.shape)
        result[...], at = scores, np.flatnonzero(near)
        given = result.take(at)
        beyond = np.where(result > 0, ndtr(-above), ndtr(-below)).take(at)
        inside = np.copysign(ndtri(beyond + ndtr(-abs(given)) * (1 - 2 * beyond)), given)
        result.put(at, np.where(np.isfinite(inside), inside, given))
        return result

    def move(scores: FloatArray) -> FloatArray:
        is_clear = clear == np.inf or (clear > 0 and abs(scores).max(initial=0) <= clear)
        return np.asarray(value + spread * (scores if is_clear else squeezed(scores)))

    return move
