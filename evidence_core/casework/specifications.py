"""Weighing a case's findings again: in other reasonable ways, and on redrawn reference data."""

from collections.abc import Iterator

import numpy as np

from evidence_core.casework.preparation import prepare_values, read_inputs, require_inputs
from evidence_core.contract.model import PreparedCase, Specification, as_model_error
from evidence_core.contract.outcomes import Results
from evidence_core.contract.quantities import Quantities
from evidence_core.contract.reader import InputReader
from evidence_core.errors import InputError, ModelError


def specification_results(case: PreparedCase) -> Iterator[tuple[str, Results]]:
    """The label and the result of each of the model's specifications."""
    with as_model_error(case.model):
        for specification in case.model.specifications(case):
            yield specification.label, results_under(case, specification)


def reference_generator(seed: int, draw: int) -> np.random.Generator:
    """What `Model.resampled` gets for this draw of the reference data, counted from 0."""
    return np.random.default_rng([seed, 3, draw])


def reference_results(
    case: PreparedCase, draws: int, seed: int, skipped: int = 0
) -> Iterator[Results]:
    """The result on each new draw of the reference data; nothing where the model has none."""
    for draw in range(skipped, draws):
        with as_model_error(case.model):
            try:
                redrawn = case.model.resampled(case, reference_generator(seed, draw))
            except InputError as refusal:
                yield Results.refused(str(refusal))
                continue
        if redrawn is None:
            return
        try:
            results = results_under(case, redrawn)
        except ModelError as fault:
            raise ModelError(
                f"{fault}, on reference data that the audit drew again; a table that is no sample "
                "is declared as Rows(sample=False)"
            ) from fault
        yield results


def results_under(case: PreparedCase, specification: Specification) -> Results:
    """The case's result under a specification. Where that refuses the case, it is withheld."""
    model, changed = specification.model or case.model, specification.inputs
    if slips := set(changed) - set(model.declared):
        raise ModelError(f"{model.name} has no input {min(slips)!r}, which a specification sets")
    added = set(specification.quantities) - set(case.quantities)
    if slips := added and added - set(model.declared_quantities):
        raise ModelError(f"{model.name} has no quantity {min(slips)!r}, which a specification sets")
    try:
        if changed or specification.model or specification.fitted is not None:
            case = _prepared_again(case, specification)
    except InputError as refusal:
        return Results.refused(_in_words(refusal, case))
    return case.run(case.quantities.replace(Quantities.of_case(specification.quantities)))


def _in_words(refusal: InputError, case: PreparedCase) -> str:
    """A refusal without its place in a case file, which the case itself never had."""
    subject = case.words.get(refusal.place.name or "")
    return f"{subject}: {refusal.cause}" if subject else refusal.cause


def _prepared_again(case: PreparedCase, specification: Specification) -> PreparedCase:
    model, changed = specification.model or case.model, specification.inputs
    declared, before = model.declared, case.model.declared
    kept = [name for name in case.values if name in declared and name not in changed]
    # An input that the sister model reads in another way is read again from what the case gave.
    values = {name: case.values[name] for name in kept if declared[name].kind == before[name].kind}
    raw = {name: case.given[name] for name in kept if name not in values}
    reader = InputReader(case.reader.folder)
    values |= read_inputs(model, {**raw, **changed}, reader)
    require_inputs(model, values)
    fitted = specification.fitted
    if fitted is None and model is case.model:
        same_settings = all(declared[name].role != "setting" for name in changed)
        fitted = case.fitted_settings if same_settings else None
    return prepare_values(model, values, reader, fitted=fitted)
