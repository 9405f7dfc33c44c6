"""Verifying a report, and validating a table of scores or LRs."""

from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from flask import Blueprint, render_template, request, url_for

import evidence_core as ec
import evidence_reports
from evidence_core import validation
from evidence_core.record import record_beside
from evidence_core.tables import read_cells
from evidence_workbench.basis import Basis
from evidence_workbench.pages.files import MAX_FILES_LISTED, TABLES
from evidence_workbench.pages.requests import workspace
from evidence_workbench.pages.work import Publication, started
from evidence_workbench.uploads import store
from evidence_workbench.workspace import entries_beneath

pages = Blueprint("tools", __name__)


@pages.get("/verify")
def verify() -> str:
    return render_template("verify.html")


@pages.post("/verify")
def run_verification() -> dict[str, str]:
    own = workspace()
    with ec.explained(own.folder, "written"), ExitStack() as stack:
        sent = stack.enter_context(ec.scratch_folder(own.folder))
        report = store(request.files.getlist("report"), sent)[0]
        if others := list(filter(None, request.files.getlist("files"))):
            store(others, sent)
        clearing = stack.pop_all()
    # Unasked, another case's "control.csv" would be taken for this report's, and said to differ.
    here = [own.folder, *own.laboratory.data_folders] if "here" in request.form else []

    def work(advance: ec.Advance) -> dict[str, Any]:
        with clearing:
            result = evidence_reports.verify(
                report,
                folder=[sent, *here],
                record=_record_sent_with(report),
                laboratory=own.laboratory,
                advance=advance,
            )
        return {"name": report.name, "result": result}

    try:
        return started("verification.html", work)
    except ec.InputError:
        clearing.close()
        raise


def _record_sent_with(report: Path) -> Path | None:
    """A browser may have renamed it, as "report.docx.record (1).json"."""
    is_apart = report.suffix.lower() != ".json" and record_beside(report)
    records = list(report.parent.rglob("*.record*.json")) if is_apart else []
    return records[0] if len(records) == 1 else None


@pages.get("/validate")
def validate() -> str:
    own, chosen = workspace(), request.args.get("table", "")
    tables = (path for path in entries_beneath(own.folder) if path.suffix.lower() in TABLES)
    names = [own.name_of(path) for path in islice(tables, MAX_FILES_LISTED)]
    table, refusal = None, ""
    try:
        table = read_cells(own.path(chosen), ["label", "score", "log10_lr"]) if chosen else None
    except ec.InputError as error:
        refusal = own.shortened(str(error))
    return render_template(
        "validate.html", names=names, chosen=chosen, table=table, refusal=refusal
    )


@pages.post("/validate/upload")
def upload_table() -> dict[str, str]:
    path = store(request.files.getlist("files"), workspace().folder)[0]
    return {"open": url_for("tools.validate", table=path.name)}


@pages.post("/validate")
def run_validation() -> dict[str, str]:
    form, laboratory = request.form, workspace().laboratory
    path, are_scores = workspace().path(form["table"]), form["holds"] != "log10_lr"
    run = partial(
        ec.validate,
        path,
        source=list(filter(None, form.getlist("source"))),
        label=form["label"],
        score=form["values"] if are_scores else None,
        log10_lr=None if are_scores else form["values"],
        method=form["holds"] if are_scores else None,
        criteria=laboratory.criteria,
    )

    def work(advance: ec.Advance) -> dict[str, Any]:
        basis = Basis(laboratory, {path: ec.sha256_of(path)})
        result = run(advance=ec.stage(advance, 0, 0.8))
        compose = partial(validation.validation_report, result.validation, result.summary)
        made = Publication(lambda *_: compose(), f"{path.stem}-validation", laboratory)
        return {**made.previewed(advance), "basis": basis}

    return started("publication.html", work)
