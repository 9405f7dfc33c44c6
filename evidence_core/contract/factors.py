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
from evidence_core.contract.uncertainty import Misclassification, Move, Uncertainty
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

    def move_from(self, quantities: Quantities) -> Move:
        """From this factor's scores to its values."""
        start = self.value_in(quantities)
        if isinstance(self.uncertainty, Uncertainty) and not start.strides[0]:
            start = start[:1]
        return self.uncertainty_in(quantities).around(start, self.domain)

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


class Perturbation:
    """Maps normal scores to quantities, inside their domains and constraints.

    Scores have a column for each dimension of each factor, in order. `base` holds one case, or one
    for each row of scores. In a row that would break a constraint, the factors concerned go back
    toward the case together until it just holds.
    """

    def __init__(
        self, base: Quantities, factors: Sequence[Factor], constraints: Sequence[Constraint] = ()
    ) -> None:
        self._base, self._factors, self._constraints = base, factors, constraints
        self._moves: dict[str, Move] = {}

    def __call__(self, scores: FloatArray) -> Quantities:
        base, factors, values = self._base, [], {}
        for factor, own in _with_scores(self._factors, scores):
            # A quantity that no row moves stays shared, so that the model works on it once.
            if factor.shift or own.any():
                if factor.name not in self._moves:
                    self._moves[factor.name] = factor.move_from(base)
                values[factor.name] = self._moves[factor.name](own)
                factors.append(factor)
        moved = _with_values(base, factors, values, len(scores))
        applying = [c for c in self._constraints if all(name in moved for name in c.names)]
        for linked in _linked(applying, factors):
            names = {name for constraint in linked for name in constraint.names}
            concerned = [factor for factor in factors if factor.shift or factor.quantity in names]
            if concerned and len(rows := breaks_any(linked, moved).nonzero()[0]):
                for name, kept in _drawn_back(base, concerned, values, rows, linked).items():
                    values[name][rows] = kept
                moved = _with_values(base, factors, values, len(scores))
        return moved


def _with_scores(
    factors: Sequence[Factor], scores: FloatArray
) -> Iterator[tuple[Factor, FloatArray]]:
    """Each factor with its own scores. One that joins correlated factors gives way to those."""
    end = 0
    for factor in factors:
        own = np.ascontiguousarray(scores[:, end : (end := end + factor.dimensions)])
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
    steps = np.arange(1, 2**bits)[:, None, None]
    if not any(factor.shift for factor in factors):
        # The constraints read nothing else, and each step would carry the rest along.
        base = Quantities({n: base[n] for c in constraints for n in c.names}, base.cases)
    own = base if base.cases == 1 else base.take(rows)
    tried = base if base.cases == 1 else base.take(np.tile(rows, len(steps)))
    moves = [(f, origin := f.value_in(own), values[f.name][rows] - origin) for f in factors]

    def at(shares: FloatArray) -> dict[str, FloatArray]:
        return {
            f.name: (
                origin + (np.trunc(shares * move) if f.domain.whole else shares * move)
            ).reshape(-1, f.dimensions)
            for f, origin, move in moves
        }

    kept = np.zeros((len(rows), 1))
    for width in 0.5 ** np.arange(bits, _BITS + 1, bits):
        trial = _with_values(tried, factors, at(kept + width * steps), len(rows) * len(steps))
        broken = breaks_any(constraints, trial).reshape(len(steps), -1, 1)
        kept += width * (len(steps) - (broken * steps[::-1]).max(axis=0))
    return at(kept)


def _with_values(
    base: Quantities, factors: Sequence[Factor], values: Mapping[str, FloatArray], size: int
) -> Quantities:
    changes: dict[str, ArrayLike] = {}
    for factor in factors:
        own = values[factor.name]
        if factor.shift:
            changes |= factor.shift(base.replace(changes, size), own)
        elif factor.categories:
            changes[factor.quantity] = np.array(factor.categories)[own.argmax(axis=1)]
        else:
            changes[factor.quantity] = own.reshape(size, *base.compact(factor.quantity).shape[1:])
    return base.replace(changes, size)
