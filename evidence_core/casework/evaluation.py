"""Evaluating a case: the likelihood ratio, its statement, and all that lies behind them."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from evidence_core.casework.cases import CaseSource, Request, load_case
from evidence_core.casework.preparation import prepare
from evidence_core.contract.inputs import Input
from evidence_core.contract.model import Model, PreparedCase
from evidence_core.contract.opinions import Opinion
from evidence_core.contract.reader import is_table
from evidence_core.contract.uncertainty import parse_uncertainty
from evidence_core.document.wording import template_overrides
from evidence_core.errors import InputError, located
from evidence_core.json_values import plain
from evidence_core.laboratory import Laboratory
from evidence_core.registry import installed
from evidence_core.scales import Scale, statements


@attrs.frozen(eq=False, kw_only=True)
class Evaluation:
    """The result of one `[[evaluation]]`.

    `log10_lr` is the value to report, after any calibration and bounds. Where it is None,
    `withheld` gives the reason.
    """

    log10_lr: float | None
    raw_log10_lr: float | None
    withheld: str | None
    bounded: bool
    verbal: str | None
    statement: str
    opinion: Opinion | None
    opinion_statement: str | None
    terms: Mapping[str, Any] = attrs.field(repr=False)
    scale: Scale = attrs.field(repr=False)
    request: Request = attrs.field(repr=False)
    prepared: PreparedCase = attrs.field(repr=False)

    @property
    def model(self) -> Model:
        return self.prepared.model

    def to_dict(self) -> dict[str, Any]:
        """The evaluation as plain data: all that a report prints of it."""
        model, case, reduction = self.model, self.prepared, self.prepared.reduction
        given = self.log10_lr
        content: dict[str, Any] = plain(
            {
                "model": model.name,
                "log10_lr": given,
                "raw_log10_lr": self.raw_log10_lr,
                "withheld": self.withheld,
                "bounded": self.bounded,
                "verbal": self.verbal,
                "supports": None if given is None else statements.supported_side(given, self.scale),
                "stated": None if given is None else statements.stated_ratio(given, self.scale),
                "statement": self.statement,
                "opinion": self.opinion,
                "opinion_statement": self.opinion_statement,
                "notes": reduction.notes,
                "marks": model.marks(case.fitted),
                "level": reduction.level or model.level,
                "propositions": _propositions(case),
                "case_wording": {
                    key: getattr(self.request, key)
                    for key in ("title", "prosecution", "defence", "conclusion")
                },
                "method": describe_method(model),
                "scale": self.scale,
                "inputs": {
                    name: _describe_input(declared, case, self.request)
                    for name, declared in model.declared.items()
                    if getattr(case.inputs, name) is not None
                },
                "files": case.reader.files(),
                "left_out": case.reader.left_out(),
                "quantities": case.quantities.case(),
                "terms": self.terms,
                "details": reduction.details,
                "validation": reduction.validation,
            }
        )
        return content


def evaluate(case: CaseSource, laboratory: Laboratory | None = None) -> list[Evaluation]:
    """Evaluate each `[[evaluation]]` of a case file, or of a mapping of that shape."""
    return [evaluate_request(request, laboratory) for request in load_case(case).requests]


def evaluate_inputs(
    model: str | Model,
    inputs: Mapping[str, Any],
    *,
    uncertainty: Mapping[str, Any] | None = None,
    scale: str | None = None,
    laboratory: Laboratory | None = None,
) -> Evaluation:
    """Evaluate one set of inputs: numbers, lists, arrays, DataFrames or paths."""
    name = model if isinstance(model, str) else model.name
    stated = {key: parse_uncertainty(value) for key, value in (uncertainty or {}).items()}
    request = Request(name, inputs, uncertainty=stated, scale=scale, place=name)
    return evaluate_request(request, laboratory, None if isinstance(model, str) else model)


def evaluate_request(
    request: Request, laboratory: Laboratory | None = None, model: Model | None = None
) -> Evaluation:
    """Evaluate one request, with the registered model of its name unless `model` is given."""
    laboratory = laboratory or Laboratory()
    with located(request.place):
        model = model or installed().model(request.model, laboratory.approved)
        scale = find_scale(request.scale or laboratory.scale or model.scale, laboratory)
    with template_overrides(laboratory.templates):
        return _evaluation(request, prepare(model, request), scale)


def find_scale(name: str, laboratory: Laboratory) -> Scale:
    """One of the laboratory's own scales, or a registered one."""
    own = [scale for scale in laboratory.scales if scale.name == name]
    if len(own) + (name in installed().scales) > 1:
        raise InputError(f"two scales are named {name!r}; rename the laboratory's own")
    return own[0] if own else installed().scale(name, laboratory.approved)


def describe_method(model: Model) -> dict[str, Any]:
    """What a model says of itself, and where it came from."""
    keys = ["title", "version", "formula", "references", "assumptions", "limits", "departure"]
    registered = installed().models.get(model.name) is model
    origin = installed().origin(model.name) if registered else None
    return {**{key: plain(getattr(model, key)) for key in keys}, "origin": plain(origin)}


def _evaluation(request: Request, case: PreparedCase, scale: Scale) -> Evaluation:
    results = case.run()
    outcome = results.outcome
    withheld = results.reasons[results.reason[0]] or None
    log10_lr, raw = float(results.log10_lr[0]), float(results.raw_log10_lr[0])
    bounded = bool(np.any(outcome.bounded)) and not withheld
    opinion = outcome.opinion[0] if outcome.opinion else None
    propositions = _propositions(case)
    return Evaluation(
        log10_lr=None if withheld else log10_lr,
        raw_log10_lr=raw if np.isfinite(raw) else None,
        withheld=withheld,
        bounded=bounded,
        verbal=None if withheld else scale.label(log10_lr),
        statement=(
            statements.withheld_statement(withheld)
            if withheld
            else statements.lr_statement(log10_lr, scale, **propositions, bounded=bounded)
        ),
        opinion=opinion,
        opinion_statement=(
            statements.opinion_statement(opinion, propositions["prosecution"]) if opinion else None
        ),
        terms={name: np.atleast_1d(term)[0] for name, term in outcome.terms.items()},
        scale=scale,
        request=request,
        prepared=case,
    )


def _propositions(case: PreparedCase) -> dict[str, str]:
    return {
        "prosecution": case.reduction.prosecution or case.model.prosecution,
        "defence": case.reduction.defence or case.model.defence,
    }


def _describe_input(declared: Input, case: PreparedCase, request: Request) -> dict[str, Any]:
    raw = request.inputs.get(declared.name)
    return {
        "role": declared.role,
        "meaning": declared.meaning,
        "unit": declared.unit,
        "value": declared.kind.shown(getattr(case.inputs, declared.name)),
        "default": raw is None,
        "read_from": _pointers(raw) if declared.kind.reads_files else [],
        "source": request.sources.get(declared.name),
    }


def _pointers(raw: Any) -> list[Any]:
    """The files that an input points to, each with its column and filter."""
    pointers = []
    for item in raw if isinstance(raw, list | tuple) else [raw]:
        pointer = dict(item) if isinstance(item, Mapping) else {"file": item}
        file = pointer.get("file")
        if hasattr(file, "columns"):
            pointers.append({**pointer, "file": "a table in memory"})
        elif is_table(file):
            pointers.append(pointer)
    return pointers
