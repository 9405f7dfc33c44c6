"""The installed models, described as plain data."""

from typing import Any

from evidence_core.casework.evaluation import describe_method
from evidence_core.contract.inputs import Input
from evidence_core.contract.model import Model
from evidence_core.contract.uncertainty import Uncertainty
from evidence_core.json_values import plain
from evidence_core.registry import installed


def models() -> dict[str, Model]:
    """The installed models, by name."""
    return dict(installed().models)


def describe_model(model: str | Model) -> dict[str, Any]:
    """A model's propositions, inputs, batch columns, assumptions, limits and origin."""
    model = installed().model(model) if isinstance(model, str) else model
    return {
        "name": model.name,
        "level": model.level,
        "prosecution": model.prosecution,
        "defence": model.defence,
        **describe_method(model),
        "inputs": {name: _describe_input(one) for name, one in model.declared.items()},
        "quantities": {name: one.meaning for name, one in model.declared_quantities.items()},
    }


def _describe_input(declared: Input) -> dict[str, Any]:
    uncertainty = declared.uncertainty
    known = isinstance(uncertainty, Uncertainty)
    return {
        "role": declared.role,
        "meaning": declared.meaning,
        "unit": declared.unit,
        "accepts": str(declared.kind),
        "required": declared.required,
        "default": None if declared.required else plain(declared.default),
        "uncertainty": uncertainty and (str(uncertainty) if known else "depends on the case"),
    }
