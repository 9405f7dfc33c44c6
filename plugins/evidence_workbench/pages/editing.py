"""An evaluation's form and its live result, the case file as text, and saving either."""

import difflib
import re
from contextlib import suppress
from functools import partial
from typing import Any

from flask import Blueprint, redirect, render_template, request
from flask.typing import ResponseReturnValue

import evidence_core as ec
from evidence_core.document import Figure
from evidence_workbench.case_files import CaseFile
from evidence_workbench.forms import places
from evidence_workbench.forms.fields import FieldFault, edit_of
from evidence_workbench.forms.places import Scope
from evidence_workbench.forms.sections import Sheet
from evidence_workbench.pages.requests import (
    Draft,
    address,
    body,
    case_as_shown,
    case_file,
    case_page,
    drafted,
    scope,
    workspace,
)
from evidence_workbench.results import Result, all_results, faults_beside, results_of

pages = Blueprint("editing", __name__, url_prefix="/case")


@pages.get("/inputs")
def inputs() -> ResponseReturnValue:
    file = case_file()
    try:
        sheet = Sheet(workspace(), content := file.content(), scope())
        # It may have been removed under Case file, whose tabs still name it.
        if sheet.scope not in (Scope(1), *places.scopes(content)):
            return redirect(address("editing.inputs", file))
        model = sheet.model
    except ec.InputError:
        return redirect(address("editing.text", file, scope()))
    return case_page("inputs.html", file, content, sheet=sheet, model=model)


@pages.post("/result")
def result() -> str:
    draft, unread = body(Draft), []
    file = case_file().require(draft.revision)
    content = file.content()
    for change in draft.changes:
        try:
            edit_of(workspace(), content, [change])(content)
        except FieldFault as error:
            unread.append(error)
    if unread:
        faults = faults_beside(Sheet(workspace(), content, scope()), file, unread)
        results = [Result(scope(), "", faults=faults)]
    else:
        results = results_of(workspace(), file, content, scope())
    is_trial = "trial" in request.args and bool(draft.changes)
    return render_template("result.html", results=results, is_trial=is_trial)


@pages.post("/pictures")
def pictures() -> str:
    """What takes longer than the LR, and so is asked for once the typing has paused."""
    file, content = drafted()
    first, *others = results_of(workspace(), file, content, scope())
    if (evaluation := first.evaluation) is None:
        return ""
    model, recorded = evaluation.model, evaluation.to_dict()
    with ec.as_model_error(model):
        findings, working = model.findings_section(recorded), model.section(recorded)
        return render_template(
            "pictures.html",
            title=first.title if others else "",
            findings=[*findings, *(block for block in working if isinstance(block, Figure))],
            working=[block for block in working if not isinstance(block, Figure)],
            fields=Sheet(workspace(), file.content(), scope()).uncertainties(evaluation.prepared),
        )


@pages.get("/text")
def text() -> str:
    file, content = case_file(), {}
    with suppress(ec.InputError):
        content = file.content()
    return case_page("text.html", file, content)


@pages.post("/check")
def check() -> str:
    draft = body(Draft)
    file = case_file().require(draft.revision)
    text = file.text if draft.text is None else draft.text
    try:
        content = ec.parse_toml(text, file.path.name)
        file.case(content)
    except ec.InputError as error:
        # The box has no line numbers, so the line itself is shown.
        at = re.search(r"\(at line (\d+), column", str(error))
        line = "".join(text.split("\n")[int(at[1]) - 1 :][:1]) if at else ""
        return render_template("check.html", refusal=str(error), line=line)
    results = all_results(workspace(), file, content)
    return render_template("check.html", results=results, refusal="")


@pages.post("/save")
def save() -> dict[str, str]:
    draft = body(Draft)
    file = case_file().require(draft.revision)
    if draft.text is not None:
        file = file.save_text(draft.text)
    elif draft.changes:
        file = file.save(edit_of(workspace(), file.content(), draft.changes))
    return {"revision": file.revision, "text": file.text}


@pages.post("/changes")
def changes() -> str:
    """What another tab or program did to the text that a page was made from."""
    file, before = case_file(), body(Draft).text or ""
    lines = list(difflib.unified_diff(before.splitlines(), file.text.splitlines(), n=1))
    fits = False
    with suppress(ec.InputError):
        fits = places.keep_their_places(ec.parse_toml(before, "the page"), file.content())
    return render_template("changes.html", file=file, lines=lines[2:], fits=fits)


@pages.get("/add")
def choose_model() -> str:
    file = case_file()
    return case_page("new.html", file, file.content(), models=workspace().models())


@pages.post("/add")
def add_evaluation() -> dict[str, str]:
    model = workspace().model(request.form["model"])
    file = case_as_shown().save(partial(places.add_evaluation, table={"model": model.name}))
    return _opening(file, Scope(len(file.content()["evaluation"])))


@pages.post("/copy")
def copy_evaluation() -> dict[str, str]:
    table = places.table_of(case_file().content(), scope().shared)
    # An opinion on one item's findings is none on another's.
    kept = {key: table[key] for key in table if key not in ("title", "conclusion", "defences")}
    file = case_as_shown().save(partial(places.add_evaluation, table=kept))
    return _opening(file, Scope(len(file.content()["evaluation"])))


@pages.post("/defence")
def add_defence() -> dict[str, str]:
    file = case_as_shown().save(partial(places.add_defence, scope=scope()))
    table: Any = places.table_of(file.content(), scope().shared)
    return _opening(file, Scope(scope().evaluation, len(table["defences"])))


@pages.post("/remove")
def remove() -> dict[str, str]:
    file = case_as_shown().save(partial(places.remove, scope=scope()))
    return _opening(file, scope().shared if scope().defence else Scope(1))


def _opening(file: CaseFile, at: Scope) -> dict[str, str]:
    return {"open": address("editing.inputs", file, at)}
