"""Checks of what a model declares."""

import math
import re
from collections.abc import Iterator
from typing import Any, get_args

from evidence_core.conformance.example_cases import ExampleCases
from evidence_core.contract.inputs import Input
from evidence_core.contract.model import Model
from evidence_core.contract.outcomes import Level
from evidence_core.contract.reader import InputReader
from evidence_core.errors import InputError, ModelError


def metadata_whole(given: ExampleCases) -> None:
    if faults := list(_metadata_faults(given.model)):
        raise ModelError("; ".join(faults))


def bad_input_refused(given: ExampleCases) -> None:
    for name, declared in given.model.declared.items():
        for value in _bad_values(declared):
            try:
                declared.kind.parse(value, InputReader(given.example.request.folder, name))
            except InputError:
                continue
            raise ModelError(f"{name} = {value!r} was accepted")


def _metadata_faults(model: Model) -> Iterator[str]:
    for key in ("name", "version", "title", "prosecution", "defence"):
        if not _is_text(getattr(model, key, None)):
            yield f"`{key}` must be text"
    for key in ("references", "assumptions", "limits"):
        texts = getattr(model, key, None)
        if not isinstance(texts, list | tuple) or not texts or not all(map(_is_text, texts)):
            yield f"`{key}` must be a list of one or more sentences"
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)+", str(getattr(model, "name", "a.b"))):
        yield "`name` must have the form field.model"
    if getattr(model, "level", None) not in get_args(Level):
        yield f"`level` must be one of {get_args(Level)}"
    for name, declared in model.declared.items():
        if not _is_text(declared.meaning):
            yield f"the input {name} has no meaning"
        custom_factors = type(model).factors is not Model.factors
        numeric = any(not quantity.categories for quantity in declared.quantities.values())
        if numeric and declared.uncertainty is None and not custom_factors:
            yield f"the input {name} has no default uncertainty (give FIXED if it is exact)"
    named = {
        "ranges": model.ranges,
        "axes": model.axes or (),
        "surface": model.surface,
        "constraints": [name for constraint in model.constraints for name in constraint.names],
    }
    for key, names in named.items():
        for name in sorted(set(names) - set(model.declared_quantities)):
            yield f"`{key}` names {name}, which is no declared quantity"


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _bad_values(declared: Input) -> Iterator[Any]:
    yield from (math.nan, math.inf, [math.nan], {"no such key": 1})
    if domain := getattr(declared.kind, "domain", None):
        beyond = [domain.low - 1, domain.high + 1, domain.low + 0.5, domain.low, domain.high]
        yield from (value for value in beyond if not domain.contains(value))
        yield from (True, "no such file")
