"""A prepared case as the audit sees it: from normal scores to LRs and the inputs behind them."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from evidence_core.arrays import FloatArray
from evidence_core.brittleness.search.response import Reading
from evidence_core.contract.factors import Factor, columns_of
from evidence_core.contract.kinds import Groups, Replicates
from evidence_core.contract.model import PreparedCase
from evidence_core.contract.quantities import Quantities
from evidence_core.errors import InputError

MAX_DIMENSIONS = 1000


@attrs.frozen(eq=False)
class PerturbedCase:
    """A case, with those of its factors that are not held fixed."""

    case: PreparedCase
    factors: tuple[Factor, ...]

    @classmethod
    def of(cls, case: PreparedCase) -> "PerturbedCase":
        free = tuple(f for f in case.factors if not f.uncertainty_in(case.quantities).fixed)
        varied = cls(case, free)
        if varied.dimensions > MAX_DIMENSIONS:
            raise InputError(
                f"an audit can vary {MAX_DIMENSIONS:,} numbers, and this case has "
                f"{varied.dimensions:,}; hold some inputs fixed with {{ sd = 0 }}"
            )
        return varied

    @property
    def dimensions(self) -> int:
        return sum(factor.dimensions for factor in self.factors)

    def at(self, scores: FloatArray) -> Quantities:
        return self.case.perturbed(self.factors, scores)

    def respond(self, scores: FloatArray) -> Reading:
        results = self.case.run(self.at(scores))
        return Reading(results.log10_lr, results.raw_log10_lr)

    def values_of(self, factor: Factor, scores: FloatArray) -> FloatArray:
        """The value of a factor of one dimension at each row of scores."""
        quantities = self.case.quantities
        if factor.shift is None:
            return self.case.perturbed(self.factors, scores)[factor.quantity].reshape(len(scores))
        own = scores[:, columns_of([factor], self.factors)[0]]
        uncertainty = factor.uncertainty_in(quantities)
        return uncertainty.at(factor.value_in(quantities), own, factor.domain)[:, 0]

    def moved_quantities(self, scores: FloatArray) -> dict[str, FloatArray]:
        """The quantities at one point that differ from the case's."""
        there, here = self.case.perturbed(self.factors, scores[None]), self.case.quantities
        return {
            name: values[0]
            for name, values in there.items()
            if name not in here or not np.array_equal(values, here[name], equal_nan=True)
        }

    def inputs_giving(self, moved: dict[str, FloatArray]) -> dict[str, Any] | None:
        """What to put in the case file to get these quantities; None where no such text exists."""
        inputs: dict[str, Any] = {}
        for name, declared in self.case.model.declared.items():
            given, first = getattr(self.case.inputs, name), next(iter(declared.quantities), None)
            if given is None or first not in moved:
                continue
            here = self.case.quantities[first].ravel()
            shifts = moved[first].ravel() - here
            if first == name and np.array_equal(np.ravel(given), here):
                whole = declared.quantities[name].domain.whole
                inputs[name] = moved[name].astype(int if whole else float)
            elif isinstance(declared.kind, Replicates):
                inputs[name] = given + shifts
            elif isinstance(declared.kind, Groups) and _are_means(given, here):
                groups = [group + shift for group, shift in zip(given, shifts, strict=True)]
                inputs[name] = groups if len(groups) > 1 else groups[0]
        return inputs if len(inputs) == len(moved) else None


def _are_means(groups: Sequence[FloatArray], values: FloatArray) -> bool:
    means = [group.mean() for group in groups]
    return len(means) == values.size and np.allclose(means, values, rtol=1e-12, atol=0)
