"""What the checks of one model share: its example, and batches of cases made from it."""

import weakref
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from evidence_core.arrays import FloatArray
from evidence_core.casework.cases import Request
from evidence_core.casework.evaluation import Evaluation, evaluate_request
from evidence_core.casework.examples import example_request
from evidence_core.contract.domains import Domain
from evidence_core.contract.model import Model, PreparedCase
from evidence_core.contract.quantities import Quantities, breaks_any, is_categorical
from evidence_core.files import sha256_of

_GREATEST = 1e300


class Excused(Exception):
    """A check does not apply to this model. The message says why."""


class ExampleCases:
    def __init__(self, model: Model, seed: int) -> None:
        self.model = model
        self.seed = seed
        self.name: str = getattr(model, "name", type(model).__name__)

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    @cached_property
    def written(self) -> tuple[Request, str]:
        """The example's request, and the hash of its folder before the model has read it."""
        scratch = TemporaryDirectory(ignore_cleanup_errors=True)
        weakref.finalize(self, scratch.cleanup)
        request = example_request(self.model, Path(scratch.name))
        return request, sha256_of(request.folder / ".")

    @cached_property
    def example(self) -> Evaluation:
        return evaluate_request(self.written[0], model=self.model)

    @property
    def case(self) -> PreparedCase:
        return self.example.prepared

    def nearby_cases(self, size: int) -> Quantities:
        """The example, perturbed by twice its uncertainties."""
        dimensions = sum(factor.dimensions for factor in self.case.factors)
        return self.case.perturbed(self.case.factors, self.rng().normal(0, 2, (size, dimensions)))

    def simulated_cases(self, size: int, prosecution: bool) -> list[Quantities]:
        """A batch for each shape of the findings, and none without a simulator."""
        rng = np.random.default_rng([self.seed, prosecution])
        batches = self.model.examinations(rng, size, prosecution, self.case)
        return [self.case.quantities.replace(each.quantities) for each in batches]

    def cases_across_domain(self, size: int) -> Quantities:
        """Cases that mix the example's values with values from all over the declared domains."""
        rng, example = self.rng(), self.case.quantities
        changes = {}
        for name, quantity in self.model.declared_quantities.items():
            if name in example:
                shape = (size, *example[name].shape[1:])
                if is_categorical(example[name]):
                    changes[name] = rng.choice(quantity.categories or example[name].ravel(), shape)
                    continue
                values = _across(quantity.domain, rng, shape)
                if quantity.optional:
                    values[rng.random(size) < 0.1] = np.nan
                kept = rng.random((size,) + (1,) * (len(shape) - 1)) < 0.5
                changes[name] = np.where(kept, example[name], values)
        cases = example.replace(changes)
        with np.errstate(all="ignore"):
            return cases.take(~breaks_any(self.model.constraints, cases))


def _across(domain: Domain, rng: np.random.Generator, shape: tuple[int, ...]) -> FloatArray:
    low, high = np.clip(domain.ends, -_GREATEST, _GREATEST)
    sign = rng.choice([-1, 1], shape) if low < 0 else 1
    choices = [
        np.full(shape, low),
        np.full(shape, high),
        np.zeros(shape),
        rng.uniform(low, high, shape),
        sign * 10 ** rng.uniform(-3, 3, shape),
        sign * 10 ** rng.uniform(-300, 300, shape),
    ]
    values = np.choose(rng.integers(len(choices), size=shape), choices)
    inside: FloatArray = np.clip(np.round(values) if domain.whole else values, low, high)
    return inside
