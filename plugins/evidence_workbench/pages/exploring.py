"""Moving one input along its curve, and the audit beside it. Nothing here writes."""

from typing import Any

from flask import Blueprint, request

import evidence_core as ec
from evidence_workbench.charts import Chart
from evidence_workbench.forms.places import Scope, value_at, weighed_scopes
from evidence_workbench.forms.sections import Sheet
from evidence_workbench.pages.requests import case_file, case_page, scope, workspace
from evidence_workbench.pages.work import started
from evidence_workbench.results import evaluation_of

pages = Blueprint("exploring", __name__, url_prefix="/case")


@pages.get("/explore")
def explore() -> str:
    file, at = case_file(), scope()
    weighed = weighed_scopes(content := file.content())
    at = at if at in weighed else Scope(at.evaluation, 1)
    sheet, shared = (Sheet(workspace(), content, each) for each in (at, at.shared))
    own = value_at(content, (*at.place, "inputs")) or {}
    names = [name for name in sheet.given("inputs") if name in sheet.model.declared]
    fields = [(sheet if name in own else shared).field("inputs", name) for name in names]
    shown = {"weighed": weighed, "fields": fields, "needed": sheet.needed()}
    return case_page("explore.html", file, content, scope=at, **shown)


@pages.post("/curves")
def curves() -> dict[str, str]:
    own, file, at = workspace(), case_file().require(request.form["revision"]), scope()

    def work(_: ec.Advance) -> dict[str, Any]:
        with own.settings.in_use():
            evaluation = evaluation_of(own, file, at)
        drawn = [Chart.of(curve, evaluation) for curve in ec.input_curves(evaluation)]
        return {"drawn": drawn, "result": evaluation.to_dict()}

    return started("curves.html", work)


@pages.post("/audit")
def audit() -> dict[str, str]:
    own, file, at = workspace(), case_file().require(request.form["revision"]), scope()

    def work(advance: ec.Advance) -> dict[str, Any]:
        with own.settings.in_use():
            evaluation = evaluation_of(own, file, at)
        content = ec.audit_evaluation(evaluation, advance=advance).content
        shown = {"reported": evaluation.to_dict(), "scale": evaluation.scale}
        return {"audit": content, "blocks": ec.audit_blocks(content), **shown}

    return started("audit.html", work)
