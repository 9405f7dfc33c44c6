"""The folder's cases, and starting a new one."""

from contextlib import suppress
from typing import Any

from flask import Blueprint, render_template, request

import evidence_core as ec
import evidence_reports
from evidence_workbench.case_files import CaseFile, case_files
from evidence_workbench.forms.places import Scope, scopes, value_at
from evidence_workbench.pages.requests import address, case_file, reference_of, workspace
from evidence_workbench.results import Result, all_results, fault_of
from evidence_workbench.uploads import checked_name

MAX_LISTED = 100

pages = Blueprint("cases", __name__)


@pages.get("/")
def index() -> str:
    wanted, name_of = request.args.get("find", "").strip(), workspace().name_of
    found = [
        file
        for file in case_files(workspace().folder)
        if wanted.casefold() in f"{name_of(file.path)}\n{file.text}".casefold()
    ]
    found.sort(key=lambda file: -file.changed.timestamp())
    rows = list(map(_row, found[:MAX_LISTED]))
    return render_template("cases.html", rows=rows, count=len(found), wanted=wanted)


def _row(file: CaseFile) -> dict[str, Any]:
    content: dict[str, Any] = {}
    with suppress(ec.InputError):
        content = file.content()
    names = [str(value_at(content, (*s.shared.place, "model"))) for s in scopes(content)]
    models = ec.models()
    return {
        "file": file,
        "name": workspace().name_of(file.path),
        "reference": reference_of(content),
        "methods": list(dict.fromkeys(models[n].title if n in models else n for n in names)),
    }


@pages.get("/state")
def state() -> str:
    """A list of many cases appears at once, and asks for each one's state as it comes into view."""
    file = case_file()
    try:
        results = all_results(workspace(), file, content := file.content())
    except ec.InputError as error:
        results = [Result(Scope(1), "", faults=(fault_of(workspace(), error),))]
    is_whole = all(result.evaluation for result in results)
    gaps = is_whole and evidence_reports.case_gaps(file.case(content), workspace().laboratory)
    return render_template("state.html", results=results, gaps=gaps)


@pages.get("/new")
def new() -> str:
    return render_template("new.html", models=workspace().models(), file=None)


@pages.post("/new")
def create() -> dict[str, str]:
    model = workspace().model(request.form["model"])
    folder = workspace().path(checked_name(request.form["name"].strip()))
    if folder.exists():
        raise ec.InputError(f"{folder} exists already. Give the case another name.")
    path = ec.new_case(model, folder, empty=request.form.get("start") != "example")
    return {"open": address("editing.inputs", CaseFile.read(path))}
