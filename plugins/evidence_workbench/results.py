"""What a case gives as it stands in a form: results, or faults and the fields that they concern."""

from collections.abc import Mapping
from typing import Any

import attrs

import evidence_core as ec
from evidence_workbench.case_files import CaseFile
from evidence_workbench.forms.fields import FieldFault, field_id
from evidence_workbench.forms.places import Scope, table_of, value_at, weighed_scopes
from evidence_workbench.forms.sections import Sheet
from evidence_workbench.workspace import Workspace


@attrs.frozen
class Fault:
    """`cause` goes beside the field whose id is `field`, and `message` stands alone."""

    message: str
    cause: str = ""
    field: str = ""


@attrs.frozen
class Result:
    """One of the three is given: the inputs that are still `needed`, a fault, or an evaluation."""

    scope: Scope
    title: str
    needed: tuple[str, ...] = ()
    fault: Fault | None = None
    evaluation: ec.Evaluation | None = None
    assumed_encoding: tuple[str, ...] = ()


def fault_of(workspace: Workspace, error: ec.EvidenceError, field: str = "") -> Fault:
    if not isinstance(error, ec.InputError):
        return Fault(workspace.shortened(str(error)))
    place, cause = error.place, workspace.shortened(error.cause)
    if isinstance(error, FieldFault):
        return Fault(cause, cause.partition(": ")[2], error.field)
    key = ".".join(filter(None, [place.table, place.name]))
    return Fault(f"{key}: {cause}" if key else cause, cause, field)


def title_of(content: Mapping[str, Any], scope: Scope) -> str:
    title = value_at(content, (*scope.place, "title"))
    if isinstance(title, str) and title.strip():
        return title
    return f"Defence {scope.defence}" if scope.defence else f"Evaluation {scope.evaluation}"


def results_of(
    workspace: Workspace, file: CaseFile, content: Mapping[str, Any], scope: Scope
) -> list[Result]:
    """The result of a defence, or those of an evaluation. No other is computed."""
    alone = {"evaluation": [table_of(content, scope.shared)]}
    try:
        case = file.case(alone)
    except ec.InputError as error:
        own = Scope(scope.evaluation, error.place.defence or 0)
        return [Result(own, title_of(content, own), fault=_placed(workspace, error, content, own))]
    scopes = [Scope(scope.evaluation, each.defence) for each in weighed_scopes(alone)]
    return [
        _result(Sheet(workspace, content, own), attrs.evolve(case, requests=(request,)))
        for own, request in zip(scopes, case.requests, strict=True)
        if scope.defence in (0, own.defence)
    ]


def evaluation_of(workspace: Workspace, file: CaseFile, scope: Scope) -> ec.Evaluation:
    """One evaluation of the saved case, computed afresh."""
    content = file.content()
    case, scopes = file.case(content), weighed_scopes(content)
    if scope not in scopes:
        raise ec.InputError("The case has no such evaluation.")
    request = case.requests[scopes.index(scope)]
    return ec.evaluate(attrs.evolve(case, requests=(request,)), workspace.laboratory)[0]


def _result(sheet: Sheet, case: ec.Case) -> Result:
    workspace, content, scope = sheet.workspace, sheet.content, sheet.scope
    result = Result(scope, title_of(content, scope))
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
        return attrs.evolve(result, fault=_placed(workspace, error, content, scope))


def _placed(
    workspace: Workspace, error: ec.EvidenceError, content: Mapping[str, Any], scope: Scope
) -> Fault:
    place = error.place if isinstance(error, ec.InputError) else ec.Place()
    if not (place.table and place.name):
        return fault_of(workspace, error)
    own, shared = ((*each.place, place.table, place.name) for each in (scope, scope.shared))
    return fault_of(workspace, error, field_id(shared if value_at(content, own) is None else own))
