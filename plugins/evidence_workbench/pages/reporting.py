"""What keeps a case's report a draft, and the report itself."""

from collections.abc import Iterable
from typing import Any

import attrs
from flask import Blueprint, render_template

import evidence_core as ec
import evidence_reports
from evidence_core.document import Document
from evidence_workbench.basis import Basis
from evidence_workbench.case_files import CaseFile
from evidence_workbench.forms.fields import Field, field_at
from evidence_workbench.forms.places import Place, Scope, value_at, weighed_scopes
from evidence_workbench.pages.requests import (
    address,
    case_as_shown,
    case_file,
    case_page,
    drafted,
    workspace,
)
from evidence_workbench.pages.work import Publication, started
from evidence_workbench.results import all_results, title_of

pages = Blueprint("reporting", __name__, url_prefix="/case")


@pages.get("/report")
def report() -> str:
    file, own = case_file(), workspace()
    content = file.content()
    details: dict[str, list[Field]] = {"required": [], "where relevant": [], "optional": []}
    for known in evidence_reports.case_fields(own.laboratory):
        details[known.need].append(field_at(own, content, ("case", known.key)))
    lacking: dict[Scope, list[Field]] = {}
    for field in _gaps(file, content):
        if isinstance(field, Field) and field.place[0] == "evaluation":
            lacking.setdefault(Scope.of(field.place), []).append(field)
    return case_page("report.html", file, content, details=details, lacking=lacking)


@pages.post("/gaps")
def gaps() -> str:
    file, content = drafted()
    several = len(weighed_scopes(content)) > 1

    def whose(field: Field) -> str:
        is_named = several and field.place[0] == "evaluation"
        return title_of(content, Scope.of(field.place)) if is_named else ""

    # Only an evaluation finds a fault, or a data file whose encoding has to be assumed.
    results = all_results(workspace(), file, content)
    unfinished = [
        (result, address("editing.inputs", file, result.scope))
        for result in results
        if not result.evaluation
    ]
    assumed = {name for result in results for name in result.assumed_encoding}
    found = _gaps(file, content, assumed)
    return render_template("gaps.html", gaps=found, whose=whose, unfinished=unfinished)


@pages.post("/report")
def make() -> dict[str, str]:
    file, own = case_as_shown(), workspace()

    def work(advance: ec.Advance) -> dict[str, Any]:
        results = all_results(own, file, file.content())
        basis = Basis.of(own, file, [each.evaluation for each in results if each.evaluation])
        # From the file, and with nothing reused, exactly as `evidence report` does.
        record = ec.make_record(file.path, own.laboratory, advance=ec.stage(advance, 0, 0.6))

        def compose(suffix: str, advance: ec.Advance) -> Document:
            return evidence_reports.case_report(record, suffix, advance=advance)

        made = Publication(compose, f"{file.stem}-report", record.laboratory, record)
        previewed = made.previewed(ec.stage(advance, 0.6, 1))
        basis.require_unchanged(own)
        return {**previewed, "basis": basis}

    return started("publication.html", work)


def _gaps(
    file: CaseFile, content: dict[str, Any], assumed: Iterable[str] = ()
) -> list[Field | str]:
    """The field that fills each gap, or else its words."""
    own, weighed = workspace(), weighed_scopes(content)
    found: dict[object, Field | str] = {}
    case = attrs.evolve(file.case(content), assumed_encoding=(*file.assumed_encoding, *assumed))
    for gap in evidence_reports.case_gaps(case, own.laboratory):
        place: Place = ("case", gap.key)
        if gap.evaluation:
            at, key = weighed[gap.evaluation - 1], gap.key.split(".", 1)
            # A shared assumption has one source, for all the defences.
            place = (*(at if _is_its_own(content, at.place, key) else at.shared).place, *key)
        found[gap.file or place] = str(gap) if gap.file else field_at(own, content, place)
    return list(found.values())


def _is_its_own(content: dict[str, Any], place: Place, key: list[str]) -> bool:
    given = (value_at(content, (*place, table, key[-1])) for table in ("inputs", "sources"))
    return len(key) == 1 or any(value is not None for value in given)
