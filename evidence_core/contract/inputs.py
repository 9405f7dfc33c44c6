"""Declaring a model's inputs, as the fields of an attrs class."""

from collections.abc import Callable
from functools import cache
from typing import Any, Literal

import attrs

from evidence_core.contract.domains import REAL, Domain
from evidence_core.contract.kinds import Kind, Number
from evidence_core.contract.quantities import Dependencies, Quantities, Quantity
from evidence_core.contract.uncertainty import Uncertainty
from evidence_core.errors import ModelError

Role = Literal["measurement", "assumption", "setting"]
DefaultUncertainty = Uncertainty | Callable[[Quantities], Uncertainty]

REQUIRED: Any = attrs.NOTHING
_KEY = "evidence_core.input"


@attrs.frozen
class Input:
    """One declared input."""

    name: str
    role: Role
    meaning: str
    kind: Kind
    unit: str
    uncertainty: DefaultUncertainty | None
    default: Any
    depends_on: Dependencies | None = None

    @property
    def required(self) -> bool:
        return self.default is REQUIRED

    @property
    def quantities(self) -> dict[str, Quantity]:
        if self.role == "setting":
            return {}
        own = self.kind.quantities(self.name, self.meaning, self.unit)
        if self.depends_on is None:
            return own
        return {name: attrs.evolve(q, depends_on=self.depends_on) for name, q in own.items()}


def measurement(
    meaning: str,
    kind: Kind | Domain = REAL,
    uncertainty: DefaultUncertainty | None = None,
    *,
    unit: str = "",
    default: Any = REQUIRED,
) -> Any:
    """Something observed in this case. A domain as `kind` means one number.

    `uncertainty` may be a function of the quantities. `default=None` makes the input optional.
    """
    return _field("measurement", meaning, kind, unit, uncertainty, default)


def assumption(
    meaning: str,
    kind: Kind | Domain = REAL,
    uncertainty: DefaultUncertainty | None = None,
    *,
    unit: str = "",
    default: Any = REQUIRED,
    depends_on: Dependencies | None = None,
) -> Any:
    """A figure that the examiner assumes, and whose source a report prints.

    `depends_on` names the findings that it is chosen for, as for a `Quantity`.
    """
    return _field("assumption", meaning, kind, unit, uncertainty, default, depends_on)


def setting(meaning: str, kind: Kind | Domain, *, unit: str = "", default: Any = REQUIRED) -> Any:
    """A background table, trained file or method. It is hashed, and never perturbed or batched."""
    return _field("setting", meaning, kind, unit, None, default)


@cache
def declared_inputs(inputs: type) -> dict[str, Input]:
    """The inputs of an attrs class, by name."""
    if not attrs.has(inputs) or any(_KEY not in f.metadata for f in attrs.fields(inputs)):
        raise ModelError(
            f"{inputs.__name__} must be an attrs class whose fields all come from "
            "measurement(), assumption() or setting()"
        )
    return {f.name: attrs.evolve(f.metadata[_KEY], name=f.name) for f in attrs.fields(inputs)}


@cache
def quantities_of(inputs: type) -> dict[str, Quantity]:
    """The quantities that come with those inputs' kinds."""
    return {n: q for one in declared_inputs(inputs).values() for n, q in one.quantities.items()}


def _field(role: Role, meaning: str, kind: Kind | Domain, *rest: Any) -> Any:
    declared = Input("", role, meaning, Number(kind) if isinstance(kind, Domain) else kind, *rest)
    return attrs.field(default=declared.default, kw_only=True, metadata={_KEY: declared})
