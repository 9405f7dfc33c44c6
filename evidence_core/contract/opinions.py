"""Subjective opinions (Jøsang) on two outcomes or on several, one or an array of them."""

from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core.contract.dirichlet import fit_dirichlet
from evidence_core.errors import InputError

_TOLERANCE = 1e-9


def _numbers(value: ArrayLike) -> Any:
    array = np.asarray(value, dtype=float)
    return array if array.ndim else array[()]


@attrs.frozen
class Opinion:
    """Belief, disbelief and uncertainty, which sum to 1, and a base rate."""

    belief: Any = attrs.field(converter=_numbers)
    disbelief: Any = attrs.field(converter=_numbers)
    uncertainty: Any = attrs.field(converter=_numbers)
    base_rate: float = 0.5

    def __attrs_post_init__(self) -> None:
        masses = self.belief, self.disbelief, self.uncertainty
        if not all(np.all(mass >= 0) for mass in masses):
            raise InputError("belief, disbelief and uncertainty must each be a number from 0 to 1")
        if np.any(abs(sum(masses) - 1) > _TOLERANCE):
            raise InputError("belief, disbelief and uncertainty must sum to 1")
        if not 0 < self.base_rate < 1:
            raise InputError("the base rate must lie between 0 and 1")

    @classmethod
    def from_beta(cls, alpha: ArrayLike, beta: ArrayLike, base_rate: float = 0.5) -> "Opinion":
        """The opinion of a beta distribution.

        Each shape is first raised to its share of the prior weight of 2, so that no mass is
        negative. At a base rate of 0.5 that is a floor of 1.
        """
        alpha, beta = _numbers(alpha), _numbers(beta)
        if not np.all((alpha > 0) & (beta > 0) & np.isfinite(alpha + beta)):
            raise InputError("the shapes of a beta distribution must be finite and above 0")
        evidence_for = np.maximum(alpha - 2 * base_rate, 0)
        against = np.maximum(beta - 2 * (1 - base_rate), 0)
        weight = evidence_for + against + 2
        return cls(evidence_for / weight, against / weight, 2 / weight, base_rate)

    def to_beta(self) -> tuple[Any, Any]:
        """The shapes alpha and beta."""
        if np.any(self.uncertainty == 0):
            raise InputError("an opinion with no uncertainty has no beta distribution")
        return (
            2 * self.belief / self.uncertainty + 2 * self.base_rate,
            2 * self.disbelief / self.uncertainty + 2 * (1 - self.base_rate),
        )

    @property
    def projected_probability(self) -> Any:
        return self.belief + self.base_rate * self.uncertainty

    @property
    def log10_lr(self) -> Any:
        """The projected odds over the base rate's odds. It is a score until it is calibrated."""
        against = self.disbelief + (1 - self.base_rate) * self.uncertainty
        prior_odds = self.base_rate / (1 - self.base_rate)
        with np.errstate(divide="ignore"):
            return np.log10(self.projected_probability) - np.log10(against * prior_odds)

    def fused_with(self, other: "Opinion") -> "Opinion":
        """Averaging fusion, for two opinions that rest on the same evidence."""
        total = self.uncertainty + other.uncertainty
        # Two opinions with no uncertainty weigh the same.
        own = np.where(total > 0, other.uncertainty / np.where(total > 0, total, 1), 0.5)
        return Opinion(
            own * self.belief + (1 - own) * other.belief,
            own * self.disbelief + (1 - own) * other.disbelief,
            own * self.uncertainty + (1 - own) * other.uncertainty,
            (self.base_rate + other.base_rate) / 2,
        )

    def __getitem__(self, rows: Any) -> "Opinion":
        return Opinion(
            self.belief[rows], self.disbelief[rows], self.uncertainty[rows], self.base_rate
        )

    def to_dict(self) -> dict[str, Any]:
        return {**attrs.asdict(self), "projected_probability": self.projected_probability}


@attrs.frozen(eq=False)
class MultinomialOpinion:
    """A belief in each of several classes and one uncertainty, which sum to 1, and base rates.

    `belief` is (..., classes) and `uncertainty` (...). The base rates are equal unless given.
    """

    belief: Any = attrs.field(converter=_numbers)
    uncertainty: Any = attrs.field(converter=_numbers)
    base_rates: Any = attrs.field(converter=_numbers)

    @base_rates.default
    def _equal(self) -> Any:
        return _base_rates(None, self.belief)

    def __attrs_post_init__(self) -> None:
        _base_rates(self.base_rates, self.belief)
        if not (np.all(self.belief >= 0) and np.all(self.uncertainty >= 0)):
            raise InputError("each belief, and the uncertainty, must be a number from 0 to 1")
        if np.any(abs(self.belief.sum(axis=-1) + self.uncertainty - 1) > _TOLERANCE):
            raise InputError("the beliefs and the uncertainty must sum to 1")

    @classmethod
    def from_dirichlet(cls, alpha: ArrayLike, base_rates: ArrayLike | None = None) -> Self:
        """The opinion of a Dirichlet distribution with shapes (..., classes).

        Each shape is first raised to its share of the prior weight of 2, so that no belief is
        negative. For two classes this is `Opinion.from_beta`.
        """
        shapes = _numbers(alpha)
        rates = _base_rates(base_rates, shapes)
        if not np.all((shapes > 0) & np.isfinite(shapes)):
            raise InputError("the shapes of a Dirichlet distribution must be finite and above 0")
        evidence = np.maximum(shapes - 2 * rates, 0)
        weight = evidence.sum(axis=-1) + 2
        return cls(evidence / weight[..., None], 2 / weight, rates)

    @classmethod
    def from_votes(cls, votes: ArrayLike, base_rates: ArrayLike | None = None) -> Self:
        """The opinion of the Dirichlet that best fits probabilities (..., members, classes)."""
        shares = _numbers(votes)
        if shares.ndim < 2 or min(shares.shape[-2:]) < 2:
            raise InputError("an opinion needs two members' probabilities for two or more classes")
        if not (np.all(shares >= 0) and np.allclose(shares.sum(axis=-1), 1)):
            raise InputError("each member's probabilities must be 0 or more, and sum to 1")
        shapes = fit_dirichlet(np.moveaxis(shares.reshape(-1, *shares.shape[-2:]), -1, 0)).T
        return cls.from_dirichlet(shapes.reshape(*shares.shape[:-2], shares.shape[-1]), base_rates)

    @property
    def projected_probability(self) -> Any:
        return self.belief + self.base_rates * self.uncertainty[..., None]

    def to_dict(self) -> dict[str, Any]:
        return {**attrs.asdict(self), "projected_probability": self.projected_probability}


def _base_rates(given: ArrayLike | None, by_class: Any) -> Any:
    if by_class.ndim == 0 or (classes := by_class.shape[-1]) < 2:
        raise InputError("a multinomial opinion needs a value for each of two or more classes")
    rates = np.full(classes, 1 / classes) if given is None else _numbers(given)
    if rates.shape != (classes,) or not np.all(rates > 0) or abs(rates.sum() - 1) > _TOLERANCE:
        raise InputError(f"there must be {classes} base rates, each above 0, that sum to 1")
    return rates
