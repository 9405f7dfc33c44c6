"""What a case gives as it stands in a form: results, or faults and the fields that they concern."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

import evidence_core as ec
from evidence_workbench.case_files import CaseFile
from evidence_workbench.forms.fields import FieldFault, field_id
from evidence_workbench.forms.places import Scope, scopes, table_of, value_at, weighed_scopes
from evidence_workbench.forms.sections import Sheet
from evidence_workbench.workspace import Workspace

_NUMBERED = r"^evaluation 1[,:] "


@attrs.frozen
class Fault:
    """`cause` goes beside the field whose id is `field`, and `message` stands alone."""

    message: str
    cause: str = ""
    field: str = ""


@attrs.frozen
class Result:
    """One of the three is given: the inputs that are still `needed`, faults, or an evaluation."""

    scope: Scope
    title: str
    needed: tuple[ec.Input, ...] = ()
    faults: tuple[Fault, ...] = ()
    evaluation: ec.Evaluation | None = None
    assumed_encoding: tuple[str, ...] = ()


def fault_of(workspace: Workspace, error: ec.EvidenceError, field: str = "") -> Fault:
    if not isinstance(error, ec.InputError):
        return Fault(workspace.shortened(str(error)))
    if isinstance(error, FieldFault):
        return Fault(str(error), str(error).partition(": ")[2], error.field)
    # Each evaluation is loaded alone, so the error's own number for it is always 1.
    place, cause = error.place, re.sub(_NUMBERED, "", workspace.shortened(error.cause))
    key = ".".join(filter(None, [place.table, place.name]))
    key = key.removeprefix("inputs.")
    return Fault(f"{key}: {cause}" if key else cause, cause, field)


def title_of(content: Mapping[str, Any], scope: Scope) -> str:
    """A defence is named with its evaluation, where the case has several of those."""
    title = value_at(content, (*scope.place, "title"))
    if not (isinstance(title, str) and title.strip()):
        title = f"Defence {scope.defence}" if scope.defence else f"Evaluation {scope.evaluation}"
    if scope.defence and value_at(content, Scope(2).place) is not None:
        return f"{title_of(content, scope.shared)}: {title}"
    return str(title)


def results_of(
    workspace: Workspace, file: CaseFile, content: Mapping[str, Any], scope: Scope
) -> list[Result]:
    """The result of a defence, or those of an evaluation. No other is computed."""
    alone = {**content, "evaluation": [table_of(content, scope.shared)]}
    try:
        case = file.case(alone)
    except ec.InputError as error:
        own = Scope(scope.evaluation, error.place.defence or 0)
        faults = faults_beside(Sheet(workspace, content, own), file, [error])
        return [Result(own, title_of(content, own), faults=faults)]
    weighed = [Scope(scope.evaluation, each.defence) for each in weighed_scopes(alone)]
    return [
        _result(Sheet(workspace, content, own), file, attrs.evolve(case, requests=(request,)))
        for own, request in zip(weighed, case.requests, strict=True)
        if scope.defence in (0, own.defence)
    ]


def all_results(workspace: Workspace, file: CaseFile, content: Mapping[str, Any]) -> list[Result]:
    if not (whole := [scope for scope in scopes(content) if not scope.defence]):
        file.case(dict(content))  # It says why there is no evaluation.
    return [each for scope in whole for each in results_of(workspace, file, content, scope)]


def faults_beside(
    sheet: Sheet, file: CaseFile, known: Sequence[ec.EvidenceError] = ()
) -> tuple[Fault, ...]:
    """The known faults, and that of each input by itself: an evaluation stops at the first."""
    faults: dict[str, Fault] = {}
    for error in (*known, *_input_errors(sheet, file.path.parent)):
        fault = fault_of(sheet.workspace, error, _field_of(sheet, error))
        faults.setdefault(fault.field or fault.message, fault)
    return tuple(faults.values())


def evaluation_of(workspace: Workspace, file: CaseFile, scope: Scope) -> ec.Evaluation:
    """One evaluation of the saved case."""
    content = file.content()
    case, scopes = file.case(content), weighed_scopes(content)
    if scope not in scopes:
        raise ec.InputError("The case has no such evaluation.")
    request = case.requests[scopes.index(scope)]
    with workspace.settings.in_use():
        return ec.evaluate(attrs.evolve(case, requests=(request,)), workspace.laboratory)[0]


def _result(sheet: Sheet, file: CaseFile, case: ec.Case) -> Result:
    workspace = sheet.workspace
    result = Result(sheet.scope, title_of(sheet.content, sheet.scope))
    try:
        with workspace.settings.in_use(), ec.assumed_encodings() as assumed:
            (evaluation,) = ec.evaluate(case, workspace.laboratory)
        files = (*case.assumed_encoding, *assumed)
        return attrs.evolve(result, evaluation=evaluation, assumed_encoding=files)
    except ec.EvidenceError as error:
        # Core checks what is given before it looks for what is not.
        is_lack = isinstance(error, ec.InputError) and error.places[1:] == ("inputs",)
        if is_lack and (needed := sheet.needed()):
            return attrs.evolve(result, needed=tuple(needed))
        return attrs.evolve(result, faults=faults_beside(sheet, file, [error]))


def _input_errors(sheet: Sheet, folder: Path) -> Iterator[ec.EvidenceError]:
    try:
        model = sheet.model
    except ec.InputError:
        return
    for name in filter(model.declared.__contains__, sheet.given("inputs")):
        declared, raw = model.declared[name], value_at(sheet.content, sheet.place("inputs", name))
        try:
            with ec.located(f"inputs.{name}"):
                declared.kind.parse(
                    raw, ec.InputReader(folder, name, declared.role == "measurement")
                )
        except ec.InputError as error:
            yield error


def _field_of(sheet: Sheet, error: ec.EvidenceError) -> str:
    place = error.place if isinstance(error, ec.InputError) else ec.Place()
    return field_id(sheet.place(place.table, place.name)) if place.table and place.name else ""
