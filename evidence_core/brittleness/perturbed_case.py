"""A prepared case as the audit sees it: from normal scores to LRs and the inputs behind them."""

import attrs
import numpy as np

from evidence_core.arrays import FloatArray
from evidence_core.brittleness.search.response import Reading
from evidence_core.contract.factors import Factor, Perturbation, columns_of
from evidence_core.contract.model import PreparedCase
from evidence_core.contract.quantities import is_categorical
from evidence_core.errors import InputError

MAX_DIMENSIONS = 1000


@attrs.frozen(eq=False)
class PerturbedCase:
    """A case, with those of its factors that are not held fixed."""

    case: PreparedCase
    factors: tuple[Factor, ...]
    at: Perturbation

    @classmethod
    def of(cls, case: PreparedCase) -> "PerturbedCase":
        free = tuple(f for f in case.factors if not f.uncertainty_in(case.quantities).fixed)
        varied = cls(case, free, Perturbation(case.quantities, free, case.model.constraints))
        if varied.dimensions > MAX_DIMENSIONS:
            raise InputError(
                f"an audit can vary {MAX_DIMENSIONS:,} numbers, and this case has "
                f"{varied.dimensions:,}; hold some inputs fixed with {{ sd = 0 }}"
            )
        return varied

    @property
    def dimensions(self) -> int:
        return sum(factor.dimensions for factor in self.factors)

    def respond(self, scores: FloatArray) -> Reading:
        return Reading.of(self.case.run(self.at(scores)))

    def values_of(self, factor: Factor, scores: FloatArray) -> FloatArray:
        """The value of a factor of one dimension at each row of scores."""
        quantities = self.case.quantities
        if factor.shift is None:
            return self.at(scores)[factor.quantity].reshape(len(scores))
        own = scores[:, columns_of([factor], self.factors)[0]]
        uncertainty = factor.uncertainty_in(quantities)
        return uncertainty.at(factor.value_in(quantities), own, factor.domain)[:, 0]

    def moved_quantities(self, scores: FloatArray) -> dict[str, FloatArray]:
        """The quantities at one point that differ from the case's."""
        there, here = self.at(scores[None]), self.case.quantities
        return {
            name: values[0]
            for name, values in there.items()
            if name not in here
            or not np.array_equal(values, here[name], equal_nan=not is_categorical(values))
        }
