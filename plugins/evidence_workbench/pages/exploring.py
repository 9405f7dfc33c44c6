"""Moving one input along its curve, and the audit beside it. Nothing here writes."""

from collections.abc import Callable
from typing import Any

from flask import Blueprint

import evidence_core as ec
from evidence_workbench.basis import Basis
from evidence_workbench.charts import Chart
from evidence_workbench.forms.fields import field_at
from evidence_workbench.forms.places import Scope, weighed_scopes
from evidence_workbench.forms.sections import Sheet
from evidence_workbench.pages.requests import case_as_shown, case_file, case_page, scope, workspace
from evidence_workbench.pages.work import started
from evidence_workbench.results import evaluation_of, faults_beside

pages = Blueprint("exploring", __name__, url_prefix="/case")


@pages.get("/explore")
def explore() -> str:
    file, at = case_file(), scope()
    weighed = weighed_scopes(content := file.content())
    at = at if at in weighed else Scope(at.evaluation, 1)
    sheet = Sheet(workspace(), content, at)
    names = [name for name in sheet.given("inputs") if name in sheet.model.declared]
    fields = [field_at(workspace(), content, sheet.place("inputs", name)) for name in names]
    faults, needed = faults_beside(sheet, file), sheet.needed()
    shown = {"weighed": weighed, "fields": fields, "needed": needed, "faults": faults}
    return case_page("explore.html", file, content, scope=at, **shown)


@pages.post("/curves")
def curves() -> dict[str, str]:
    def drawn(evaluation: ec.Evaluation, advance: ec.Advance) -> dict[str, Any]:
        found = ec.input_curves(evaluation, advance=advance)
        return {"drawn": [Chart.of(each, evaluation) for each in found]}

    return _started_on_the_evaluation("curves.html", drawn)


@pages.post("/audit")
def audit() -> dict[str, str]:
    def audited(evaluation: ec.Evaluation, advance: ec.Advance) -> dict[str, Any]:
        content = ec.audit_evaluation(evaluation, advance=advance).content
        # Its tables would give the model's raw value, which could be taken for a result.
        blocks = [] if evaluation.withheld else ec.audit_blocks(content)
        return {"audit": content, "blocks": blocks, "scale": evaluation.scale}

    return _started_on_the_evaluation("audit.html", audited)


def _started_on_the_evaluation(
    template: str, explored: Callable[[ec.Evaluation, ec.Advance], dict[str, Any]]
) -> dict[str, str]:
    own, file, at = workspace(), case_as_shown(), scope()

    def work(advance: ec.Advance) -> dict[str, Any]:
        evaluation = evaluation_of(own, file, at)
        basis = Basis.of(own, file, [evaluation])
        return {**explored(evaluation, advance), "result": evaluation.to_dict(), "basis": basis}

    return started(template, work)
