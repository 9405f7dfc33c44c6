"""The ways in which a case can be perturbed."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core.arrays import Array, FloatArray, IntArray
from evidence_core.contract.domains import REAL, Domain
from evidence_core.contract.inputs import DefaultUncertainty, Role
from evidence_core.contract.kinds import Choice
from evidence_core.contract.quantities import Constraint, Quantities, breaks_any
from evidence_core.contract.uncertainty import Misclassification, Uncertainty
from evidence_core.errors import ModelError

# A row is drawn back to within 2**-30 of its move. Few rows try many shares at each step.
_BITS = 30
_TRIED_ROWS = 8192


@attrs.frozen
class Factor:
    """One source of uncertainty, driven by `dimensions` independent normal scores.

    It moves the `quantity` inside `domain`, element by element. Or it has a `shift` of its own:
    that gets the quantities and values drawn around `centre`, of shape (cases, dimensions), and
    returns the quantities that change. At `centre` it must change nothing.

    A case's `[evaluation.uncertainty]` replaces `uncertainty` by the factor's name, and can hold
    all the factors of one `input` fixed. Factors of one `group` share a Sobol index.

    A factor with `categories` has a dimension for each. Core joins correlated factors into one,
    whose scores times `mixing` are the scores of its `parts`.
    """

    name: str
    role: Role
    uncertainty: DefaultUncertainty
    quantity: str = attrs.field(default=attrs.Factory(lambda f: f.name, True), kw_only=True)
    domain: Domain = attrs.field(default=REAL, kw_only=True)
    dimensions: int = attrs.field(default=1, kw_only=True)
    shift: Callable[[Quantities, FloatArray], Mapping[str, ArrayLike]] | None = attrs.field(
        default=None, kw_only=True
    )
    centre: float = attrs.field(default=0.0, kw_only=True)
    meaning: str = attrs.field(default="", kw_only=True)
    input: str = attrs.field(default=attrs.Factory(lambda f: f.name, True), kw_only=True)
    group: str = attrs.field(default=attrs.Factory(lambda f: f.name, True), kw_only=True)
    default: bool = attrs.field(default=True, kw_only=True)
    categories: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    parts: tuple["Factor", ...] = attrs.field(default=(), kw_only=True)
    mixing: FloatArray | None = attrs.field(default=None, kw_only=True, eq=False)

    def __attrs_post_init__(self) -> None:
        if self.role not in ("measurement", "assumption"):
            raise ModelError(
                f'the factor {self.name} must have the role "measurement" or "assumption", not '
                f"{self.role!r}; a setting is varied through `specifications` or `resampled`"
            )

    def uncertainty_in(self, quantities: Quantities) -> Uncertainty:
        given = self.uncertainty
        given = given if isinstance(given, Uncertainty) else given(quantities)
        if isinstance(given, Misclassification):
            return attrs.evolve(given, categories=self.categories)
        return given

    def value_in(self, quantities: Quantities) -> FloatArray:
        """The value that the factor moves, of shape (cases, dimensions)."""
        if self.shift:
            return np.full((quantities.cases, self.dimensions), self.centre)
        if self.categories:
            positions = Choice(*self.categories).positions(quantities[self.quantity])
            return np.eye(self.dimensions)[positions]
        return quantities[self.quantity].reshape(quantities.cases, self.dimensions)


def columns_of(some: Sequence[Factor], factors: Sequence[Factor]) -> list[IntArray]:
    """The columns that some factors have among the scores of all."""
    ends = np.cumsum([factor.dimensions for factor in factors])
    end_of = {factor.name: end for factor, end in zip(factors, ends, strict=True)}
    return [np.arange(end_of[f.name] - f.dimensions, end_of[f.name]) for f in some]


def perturbed(
    base: Quantities,
    factors: Sequence[Factor],
    scores: FloatArray,
    constraints: Sequence[Constraint] = (),
) -> Quantities:
    """The quantities at these normal scores, inside their domains and constraints.

    `scores` has a column for each dimension of each factor, in order. `base` holds one case, or
    one for each row of scores. In a row that would break a constraint, the factors concerned go
    back toward the case together until it just holds.
    """
    scored = list(_with_scores(factors, scores))
    values = {}
    for factor, own in scored:
        # A quantity that no row moves stays shared, so that the model works on it once.
        if factor.shift or own.any():
            uncertainty = factor.uncertainty_in(base)
            values[factor.name] = uncertainty.at(factor.value_in(base), own, factor.domain)
    factors = [factor for factor, _ in scored if factor.name in values]
    moved = _with_values(base, factors, values, len(scores))
    for linked in _linked([c for c in constraints if all(n in moved for n in c.names)], factors):
        rows = np.flatnonzero(breaks_any(linked, moved))
        if len(rows):
            names = {name for constraint in linked for name in constraint.names}
            concerned = [factor for factor in factors if factor.shift or factor.quantity in names]
            for name, kept in _drawn_back(base, concerned, values, rows, linked).items():
                values[name][rows] = kept
            moved = _with_values(base, factors, values, len(scores))
    return moved


def _with_scores(
    factors: Sequence[Factor], scores: FloatArray
) -> Iterator[tuple[Factor, FloatArray]]:
    """Each factor with its own scores. One that joins correlated factors gives way to those."""
    ends = np.cumsum([factor.dimensions for factor in factors])
    for factor, end in zip(factors, ends, strict=True):
        own = np.ascontiguousarray(scores[:, end - factor.dimensions : end])
        if factor.mixing is None:
            yield factor, own
        else:
            yield from _with_scores(factor.parts, own @ factor.mixing)


def _linked(constraints: Sequence[Constraint], factors: Sequence[Factor]) -> list[list[Constraint]]:
    """The constraints in sets that one factor can affect together, and that are mended together."""
    if any(factor.shift for factor in factors):
        return [list(constraints)]
    sets: list[list[Constraint]] = []
    for constraint in constraints:
        near = [s for s in sets if any(set(c.names) & set(constraint.names) for c in s)]
        sets = [s for s in sets if s not in near] + [[*(c for s in near for c in s), constraint]]
    return sets


def _drawn_back(
    base: Quantities,
    factors: Sequence[Factor],
    values: Mapping[str, FloatArray],
    rows: Array,
    constraints: Sequence[Constraint],
) -> dict[str, FloatArray]:
    """These rows' values, with as much of their move as the constraints allow."""
    bits = max(bits for bits in (1, 2, 3, 5, 6) if bits == 1 or len(rows) << bits <= _TRIED_ROWS)
    steps = np.arange(1, 2**bits)
    tried = np.repeat(rows, len(steps))
    if not any(factor.shift for factor in factors):
        # The constraints read nothing else, and each step would carry the rest along.
        base = Quantities({n: base[n] for c in constraints for n in c.names}, base.cases)
    start = Quantities(base, len(tried)) if base.cases == 1 else base.take(tried)
    moves = [(f, f.value_in(start), values[f.name][tried] - f.value_in(start)) for f in factors]

    def at(shares: FloatArray) -> dict[str, FloatArray]:
        return {
            f.name: origin + (np.trunc(shares * move) if f.domain.whole else shares * move)
            for f, origin, move in moves
        }

    kept = np.zeros((len(rows), 1))
    for width in 0.5 ** np.arange(bits, _BITS + 1, bits):
        trial = _with_values(start, factors, at((kept + width * steps).reshape(-1, 1)), len(tried))
        holds = ~breaks_any(constraints, trial).reshape(len(rows), -1)
        kept += width * np.logical_and.accumulate(holds, axis=1).sum(axis=1, keepdims=True)
    found = at(np.repeat(kept, len(steps), axis=0))
    return {name: array[:: len(steps)] for name, array in found.items()}


def _with_values(
    base: Quantities, factors: Sequence[Factor], values: Mapping[str, FloatArray], size: int
) -> Quantities:
    arrays: dict[str, ArrayLike] = dict(base)
    for factor in factors:
        own = values[factor.name]
        if factor.shift:
            arrays |= factor.shift(Quantities(arrays, size), own)
        elif factor.categories:
            arrays[factor.quantity] = np.array(factor.categories)[own.argmax(axis=1)]
        else:
            arrays[factor.quantity] = own.reshape(size, *base[factor.quantity].shape[1:])
    return Quantities(arrays, size)
