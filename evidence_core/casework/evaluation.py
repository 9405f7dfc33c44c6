"""Evaluating a case: the likelihood ratio, its statement, and all that lies behind them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from evidence_core.casework import reuse
from evidence_core.casework.cases import CaseSource, Request, load_case
from evidence_core.casework.preparation import prepare
from evidence_core.contract.inputs import Input
from evidence_core.contract.model import Model, PreparedCase
from evidence_core.contract.opinions import Opinion
from evidence_core.contract.reader import InputReader, is_in_memory, is_table
from evidence_core.contract.uncertainty import parse_uncertainty
from evidence_core.document.figures import Canvas
from evidence_core.document.wording import template_overrides
from evidence_core.errors import InputError, located
from evidence_core.files import sha256_of, text_encoding
from evidence_core.json_values import plain
from evidence_core.laboratory import Laboratory
from evidence_core.registry import installed
from evidence_core.results import html_summary
from evidence_core.results.evaluation import InputContent, MethodContent, RecordedEvaluation
from evidence_core.scales import Scale, statements
from evidence_core.tuning import one_blas_thread

if TYPE_CHECKING:
    import pandas as pd


_IN_MEMORY = "a table in memory"
_FAILED = "In its validation, this method did not meet the laboratory's pass criteria."


@attrs.frozen(eq=False, kw_only=True, repr=False)
class Evaluation:
    """The result of one `[[evaluation]]`.

    `log10_lr` is the value to report, after any calibration and bounds. Where it is None,
    `withheld` or `excluded` gives the reason. `supports` is "prosecution", "defence" or "neither",
    and None where the LR is withheld.
    """

    log10_lr: float | None
    raw_log10_lr: float | None
    withheld: str | None
    excluded: str | None
    supports: str | None
    bounded: bool
    verbal: str | None
    statement: str
    opinion: Opinion | None
    opinion_statement: str | None
    terms: Mapping[str, Any]
    scale: Scale
    request: Request
    prepared: PreparedCase
    laboratory: Laboratory

    @property
    def model(self) -> Model:
        return self.prepared.model

    @property
    def signed_log10_lr(self) -> float:
        """`log10_lr` as a number: NaN where it is withheld, and infinite for an exclusion."""
        if self.excluded:
            return np.inf if self.supports == "prosecution" else -np.inf
        return np.nan if self.log10_lr is None else self.log10_lr

    def to_dict(self) -> RecordedEvaluation:
        """The evaluation as plain data: all that a report prints of it."""
        model, case, reduction = self.model, self.prepared, self.prepared.reduction
        given = self.log10_lr
        content: RecordedEvaluation = {
            "model": model.name,
            "log10_lr": given,
            "raw_log10_lr": self.raw_log10_lr,
            "withheld": self.withheld,
            "excluded": self.excluded,
            "bounded": self.bounded,
            "verbal": self.verbal,
            "supports": self.supports,
            "stated": None if given is None else statements.stated_ratio(given, self.scale),
            "statement": self.statement,
            "opinion": plain(self.opinion),
            "opinion_statement": self.opinion_statement,
            "notes": list(reduction.notes),
            "marks": list(model.marks(case.fitted)),
            "level": reduction.level or model.level,
            "propositions": case.propositions,
            "case_wording": {
                "title": self.request.title,
                "prosecution": self.request.prosecution,
                "defence": self.request.defence,
                "conclusion": self.request.conclusion,
            },
            "method": describe_method(model),
            "scale": plain(self.scale),
            "inputs": describe_inputs(case, self.request),
            "files": plain(case.reader.files()),
            "left_out": plain(case.reader.left_out()),
            "quantities": plain(case.quantities.case()),
            "terms": plain(self.terms),
            "details": plain(reduction.details),
            "validation": plain(reduction.validation),
        }
        if self.request.defence_of:
            content["defence_of"] = self.request.defence_of
        return content

    def to_frame(self) -> "pd.DataFrame":
        """The result as a table of one row."""
        from pandas import DataFrame

        keys = ["log10_lr", "withheld", "excluded", "bounded", "verbal", "statement"]
        return DataFrame({key: getattr(self, key) for key in keys}, index=[self.model.name])

    def plot(self) -> Canvas:
        """Where the LR lies on its verbal scale, as a matplotlib figure."""
        from evidence_core.document.figures import canvas_of
        from evidence_core.scales.ruler import draw_ruler

        if (given := self.log10_lr) is None:
            raise InputError(f"there is no LR to plot. {self.statement}")
        labels = str(self.verbal), "← for the defence      for the prosecution →"
        starts = [f"{band.start:,.12g}" for band in self.scale.bands]
        return canvas_of(lambda on: draw_ruler(on, given, self.scale, *labels, starts), (6.3, 1.1))

    def __repr__(self) -> str:
        result = (
            ("excluded" if self.excluded else "no LR")
            if self.log10_lr is None
            else f"log10 LR {self.log10_lr:.3f}"
        )
        return f"<Evaluation {self.model.name}: {result}>"

    _repr_html_ = html_summary


def evaluate(case: CaseSource, laboratory: Laboratory | None = None) -> list[Evaluation]:
    """Evaluate each `[[evaluation]]` of a case file, or of a mapping of that shape."""
    with under_settings(laboratory):
        return evaluate_requests(load_case(case).requests, laboratory)


def evaluate_requests(
    requests: Sequence[Request], laboratory: Laboratory | None
) -> list[Evaluation]:
    """Settings that several of them share are read and fitted once."""
    alone = len(requests) == 1 or reuse.is_cache_in_use()
    with nullcontext() if alone else reuse.SettingsCache().in_use():
        return [evaluate_request(request, laboratory) for request in requests]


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
        require_approved_files(model, request, laboratory)
    with under_settings(laboratory), one_blas_thread():
        case = _judged(prepare(model, request), laboratory)
        return _evaluation(request, case, scale, laboratory)


def _judged(case: PreparedCase, laboratory: Laboratory) -> PreparedCase:
    """With the attached validation held to the laboratory's pass criteria."""
    reduction = case.reduction
    if not (reduction.validation and laboratory.criteria):
        return case
    from evidence_core.validation.criteria import judge

    judged, passed = judge(laboratory.criteria, reduction.validation)
    summary = {**reduction.validation, "criteria": judged, "passed": passed}
    caveats = [*reduction.caveats, *([] if passed else [_FAILED])]
    reduction = attrs.evolve(reduction, validation=summary, caveats=caveats)
    return attrs.evolve(case, reduction=reduction)


@contextmanager
def under_settings(laboratory: Laboratory | None) -> Iterator[None]:
    """Inside this block, text is read in the laboratory's encoding and worded by its templates."""
    laboratory = laboratory or Laboratory()
    with text_encoding(laboratory.encoding), template_overrides(laboratory.templates):
        yield


def require_approved_files(model: Model, request: Request, laboratory: Laboratory) -> None:
    """Refuse an input for which the laboratory approves only other files."""
    for name, hashes in laboratory.approved_files.items():
        if name in model.declared and (raw := request.inputs.get(name)) is not None:
            with located(f"inputs.{name}"):
                for file in [pointer["file"] for pointer in _pointers(raw)] or [_IN_MEMORY]:
                    if file == _IN_MEMORY:
                        raise InputError("the laboratory approves only certain files; name one")
                    if (found := sha256_of(InputReader(request.folder).path(file))) not in hashes:
                        raise InputError(
                            f"the laboratory does not approve {file}, whose SHA-256 is {found}"
                        )


def find_scale(name: str, laboratory: Laboratory) -> Scale:
    """One of the laboratory's own scales, or a registered one."""
    own = [scale for scale in laboratory.scales if scale.name == name]
    if len(own) + (name in installed().scales) > 1:
        raise InputError(f"two scales are named {name!r}; rename the laboratory's own")
    return own[0] if own else installed().scale(name, laboratory.approved)


def describe_method(model: Model) -> MethodContent:
    """What a model says of itself, and where it came from."""
    registered = installed().models.get(model.name) is model
    return {
        "title": model.title,
        "version": model.version,
        "formula": model.formula,
        "equations": plain(model.equations),
        "notation": plain(model.notation),
        "references": plain(model.references),
        "assumptions": plain(model.assumptions),
        "limits": plain(model.limits),
        "departure": model.departure,
        "origin": plain(installed().origin(model.name)) if registered else None,
    }


def _evaluation(
    request: Request, case: PreparedCase, scale: Scale, laboratory: Laboratory
) -> Evaluation:
    results = case.run()
    outcome = results.outcome
    withheld, excluded = results.why()
    log10_lr, raw = float(results.signed[0]), float(results.raw_log10_lr[0])
    stated = not (withheld or excluded)
    limits = [text for text, rows in results.limits.items() if stated and np.any(rows)]
    supports = None if withheld else statements.supported_side(log10_lr, scale)
    opinion = outcome.opinion[0] if outcome.opinion else None
    propositions = case.propositions
    worded = None if case.reduction.details.get("opinion_set_aside") else opinion
    if withheld:
        statement = statements.withheld_statement(withheld, sided=np.isinf(log10_lr))
    elif excluded:
        statement = statements.exclusion_statement(excluded, str(supports), **propositions)
    else:
        limit = " ".join(limits).strip()
        statement = statements.lr_statement(
            log10_lr, scale, **propositions, bounded=bool(limits), limit=limit
        )
    return Evaluation(
        log10_lr=log10_lr if stated else None,
        raw_log10_lr=raw if np.isfinite(raw) else None,
        withheld=withheld,
        excluded=excluded,
        supports=supports,
        bounded=bool(limits),
        verbal=scale.label(log10_lr) if stated else None,
        statement=" ".join([statement, *case.reduction.caveats]),
        opinion=opinion,
        opinion_statement=(
            statements.opinion_statement(worded, propositions["prosecution"]) if worded else None
        ),
        terms={name: np.atleast_1d(term)[0] for name, term in outcome.terms.items()},
        scale=scale,
        request=request,
        prepared=case,
        laboratory=laboratory,
    )


def describe_inputs(case: PreparedCase, request: Request) -> dict[str, InputContent]:
    """Each input that the case uses, with its source."""
    return {
        name: _describe_input(declared, case, request)
        for name, declared in case.model.declared.items()
        if getattr(case.inputs, name) is not None
    }


def _describe_input(declared: Input, case: PreparedCase, request: Request) -> InputContent:
    raw = request.inputs.get(declared.name)
    return {
        "role": declared.role,
        "meaning": declared.meaning,
        "unit": declared.unit,
        "value": plain(declared.kind.shown(getattr(case.inputs, declared.name))),
        "default": raw is None,
        "read_from": plain(_pointers(raw)) if declared.kind.reads_files else [],
        "source": request.sources.get(declared.name),
    }


def _pointers(raw: Any) -> list[Any]:
    """The files that an input points to, each with its column and filter."""
    pointers = []
    for item in raw if isinstance(raw, list | tuple) else [raw]:
        is_pointer = isinstance(item, Mapping) and not is_in_memory(item)
        pointer = dict(item) if is_pointer else {"file": item}
        if is_in_memory(file := pointer.get("file")):
            pointers.append({**pointer, "file": _IN_MEMORY})
        elif is_table(file):
            pointers.append(pointer)
    return pointers
