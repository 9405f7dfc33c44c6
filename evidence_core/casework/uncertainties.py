"""A model's factors, with the uncertainties and correlations that a case states."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from evidence_core.arrays import FloatArray
from evidence_core.contract.domains import Domain
from evidence_core.contract.factors import Factor, columns_of
from evidence_core.contract.model import PreparedCase, as_model_error
from evidence_core.contract.quantities import Quantities
from evidence_core.contract.uncertainty import (
    FIXED,
    Correlated,
    Misclassification,
    Move,
    Proportion,
    Shares,
    Uncertainty,
)
from evidence_core.errors import InputError, listed, located, unknown

MAX_CORRELATED = 1000
# Typed correlations that are possible can give an eigenvalue this far below 0 by rounding.
_ROUNDING = 1e-9


@attrs.frozen
class _Joint(Uncertainty):
    """What an audit prints of a factor whose parts have the uncertainties."""

    words: str

    def _move(self, value: FloatArray, domain: Domain) -> Move:
        return lambda scores: scores

    def __str__(self) -> str:
        return self.words


def factors_of(case: PreparedCase, stated: Mapping[str, Uncertainty]) -> tuple[Factor, ...]:
    """The factors of an audit. They are independent, since correlated ones are joined."""
    with as_model_error(case.model):
        factors = [factor for factor in case.model.factors(case) if factor.dimensions]
    names = [factor.name for factor in factors]
    # An input's own factors come last, so that they win over one entry for the whole input.
    for name, uncertainty in sorted(stated.items(), key=lambda entry: entry[0] in names):
        with located(f"uncertainty.{name}"):
            parts = [factor.name for factor in factors if name in (factor.name, factor.input)]
            if not parts:
                raise unknown("uncertain input of this case", name, names)
            if name not in names and not uncertainty.fixed:
                raise InputError(f"{name} is perturbed through {listed(parts)}; name one of those")
            for index, factor in enumerate(factors):
                if factor.name == name or (uncertainty.fixed and factor.input == name):
                    factors[index] = _restated(factor, uncertainty, case.quantities)
    for factor in factors:
        counted = isinstance(_alone(factor, case.quantities), Proportion | Shares)
        if factor.categories or counted or not factor.default:
            default = " (the model's default; state your own)" * (factor.default and counted)
            with located(f"uncertainty.{factor.name}{default}"):
                _require_fitting(factor, case.quantities)
                _require_effect(factor, case)
    return _joined(factors, case.quantities)


def _restated(factor: Factor, uncertainty: Uncertainty, quantities: Quantities) -> Factor:
    if isinstance(uncertainty, Correlated) and uncertainty.uncertainty is None:
        uncertainty = attrs.evolve(uncertainty, uncertainty=_alone(factor, quantities))
    return attrs.evolve(factor, uncertainty=uncertainty, default=False)


def _alone(factor: Factor, quantities: Quantities) -> Uncertainty:
    """A factor's uncertainty without its correlations."""
    own = factor.uncertainty_in(quantities)
    return (own.uncertainty or FIXED) if isinstance(own, Correlated) else own


def _require_fitting(factor: Factor, quantities: Quantities) -> None:
    whole, own = factor.uncertainty_in(quantities), _alone(factor, quantities)
    if factor.categories and not (whole.fixed or isinstance(whole, Misclassification)):
        raise InputError("this input is a category; write { misclassification = 0.02 }")
    if isinstance(own, Misclassification) and not factor.categories:
        raise InputError("this input is no category, so it cannot be misclassified")
    if isinstance(own, Misclassification) and isinstance(named := own.probability, Mapping):
        given = str(quantities[factor.quantity][0])
        # It would be passed over, though it may be meant as the probability of being right.
        if not factor.default and isinstance(named.get(given), float):
            raise InputError(
                f"{given!r} is the category given; name the others that it could be instead"
            )
    if factor.shift and isinstance(own, Proportion | Shares):
        raise InputError("the model varies this input in a way of its own, which takes no counts")
    own.check(factor.value_in(quantities), factor.domain)


def _require_effect(factor: Factor, case: PreparedCase) -> None:
    """A category that only `prepare` reads would seem to matter nothing, however it is varied."""
    if not factor.categories or factor.uncertainty_in(case.quantities).fixed:
        return
    read = set()

    class Noting(Quantities):
        def _held(self, name: str) -> FloatArray:
            read.add(name)
            return super()._held(name)

    case.run(Noting(case.quantities))
    if factor.quantity not in read:
        raise InputError(
            f"an audit cannot vary this category, since the `compute` of {case.model.name} does "
            "not read it; evaluate each likely category on its own"
        )


def _joined(factors: Sequence[Factor], quantities: Quantities) -> tuple[Factor, ...]:
    """The factors, with each set of correlated ones as one, in the place of its first."""
    by_name = {factor.name: factor for factor in factors}
    pairs: dict[frozenset[str], float] = {}
    for factor in factors:
        if isinstance(factor.uncertainty, Correlated):
            given = factor.uncertainty.correlation
            for name, value in (given if isinstance(given, Mapping) else {"": given}).items():
                with located(f"uncertainty.{factor.name}: correlation"):
                    other = _partner(factor, name, by_name)
                    if pairs.setdefault(frozenset([factor.name, other.name]), value) != value:
                        raise InputError(f"{name} gives another figure for this pair")
    fixed = {name for pair in pairs for name in pair if _alone(by_name[name], quantities).fixed}
    sets: list[frozenset[str]] = []
    for pair in (pair for pair in pairs if not pair & fixed):
        sets = [s for s in sets if not s & pair] + [pair.union(*(s for s in sets if s & pair))]
    joined = {}
    for factor in factors:
        names = next((each for each in sets if factor.name in each), None)
        if names is None:
            joined[frozenset([factor.name])] = factor
        elif names not in joined:
            parts = [each for each in factors if each.name in names]
            joined[names] = _as_one(parts, pairs, quantities)
    return tuple(joined.values())


def _partner(factor: Factor, name: str, factors: Mapping[str, Factor]) -> Factor:
    """The factor that a correlation is with: the same one where no name is given."""
    others = [other for other in factors if other != factor.name]
    if not name and factor.dimensions == 1:
        raise InputError("this input is one number; name the other, as in { other = 0.5 }")
    if name and name not in others:
        raise unknown("other uncertain input of this case", name, others)
    other = factors[name] if name else factor
    if other.role != factor.role:
        raise InputError("a measurement and an assumption are audited apart, and take none")
    if other.categories or other.dimensions != factor.dimensions:
        raise InputError(f"{name} must hold as many numbers as {factor.name}")
    return other


def _as_one(
    parts: Sequence[Factor], pairs: Mapping[frozenset[str], float], quantities: Quantities
) -> Factor:
    name, size = " and ".join(part.name for part in parts), sum(part.dimensions for part in parts)
    if size > MAX_CORRELATED:
        raise InputError(f"uncertainty: at most {MAX_CORRELATED:,} numbers can be correlated")
    matrix, placed = np.eye(size), list(zip(parts, columns_of(parts, parts), strict=True))
    for one, rows in placed:
        for other, columns in placed:
            if value := pairs.get(frozenset([one.name, other.name])):
                same = np.eye(one.dimensions)
                matrix[np.ix_(rows, columns)] += value * (1 - same if one is other else same)
    variances, axes = np.linalg.eigh(matrix)
    if variances.min() < -_ROUNDING:
        raise InputError(f"uncertainty: no {name} can have all of these correlations at once")
    words = [f"{part.name}: {part.uncertainty_in(quantities)}" for part in parts]
    return Factor(
        name,
        parts[0].role,
        _Joint("; ".join(words)),
        dimensions=size,
        meaning=", together with ".join(part.meaning or part.name for part in parts),
        default=all(part.default for part in parts),
        parts=tuple(parts),
        mixing=axes * np.sqrt(variances.clip(min=0)) @ axes.T,
    )
