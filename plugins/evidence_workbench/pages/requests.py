"""What a request names: the workspace, a case, an evaluation and a form's changes."""

from typing import Any, TypeVar

import msgspec
from flask import render_template, request, url_for

import evidence_core as ec
from evidence_workbench.case_files import CaseFile
from evidence_workbench.forms.fields import Change, edit_of, is_placeholder
from evidence_workbench.forms.places import Scope, scopes, value_at
from evidence_workbench.results import title_of
from evidence_workbench.workspace import Workspace

T = TypeVar("T")

WORKSPACE = "evidence.workspace"


class Draft(msgspec.Struct):
    """How a form differs from the file that had this `revision`; or the whole `text` instead."""

    revision: str
    changes: list[Change] = []
    text: str | None = None


def workspace() -> Workspace:
    found: Workspace = request.environ[WORKSPACE]
    return found


def body(kind: type[T]) -> T:
    request.max_content_length = 2 * ec.MAX_TOML_BYTES
    try:
        return msgspec.json.decode(request.get_data(), type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise ec.InputError(f"The request cannot be read: {error}") from None


def case_file() -> CaseFile:
    return CaseFile.read(workspace().path(request.args["case"]))


def case_as_shown() -> CaseFile:
    """The case of a submitted form, unless the file has changed since its page was made."""
    return case_file().require(request.form["revision"])


def scope() -> Scope:
    return Scope(request.args.get("evaluation", 1, int), request.args.get("defence", 0, int))


def drafted() -> tuple[CaseFile, dict[str, Any]]:
    """The file, and its content with the form's changes. Nothing is saved."""
    draft = body(Draft)
    file = case_file().require(draft.revision)
    edit_of(workspace(), content := file.content(), draft.changes)(content)
    return file, content


def address(page: str, file: CaseFile, at: Scope | None = None, **more: Any) -> str:
    within = {"evaluation": at.evaluation, "defence": at.defence or None} if at else {}
    return url_for(page, **{"case": workspace().name_of(file.path), **within, **more})


def case_page(template: str, file: CaseFile, content: dict[str, Any], **values: Any) -> str:
    """A page with the case's name and tabs above it."""
    at = values.setdefault("scope", scope())
    return render_template(
        template,
        file=file,
        name=workspace().name_of(file.path),
        reference=reference_of(content),
        titles={each: title_of(content, each) for each in scopes(content)},
        to=lambda page, where=at, **more: address(page, file, where, **more),
        **values,
    )


def reference_of(content: dict[str, Any]) -> str:
    """The case's reference, unless it is still a placeholder."""
    reference = str(value_at(content, ("case", "reference")) or "")
    return "" if is_placeholder(reference) else reference
