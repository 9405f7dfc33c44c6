"""The pages as one WSGI application, with what their templates share."""

import base64
import re
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask, Response, render_template, request
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException
from werkzeug.local import LocalProxy

import evidence_core as ec
import evidence_reports
from evidence_core.document import Drawing, Figure
from evidence_core.record import stated_lr
from evidence_workbench import charts
from evidence_workbench.case_files import ChangedOnDisk
from evidence_workbench.forms.fields import FieldFault
from evidence_workbench.jobs import failure_in_words
from evidence_workbench.pages import (
    cases,
    editing,
    exploring,
    files,
    reporting,
    requests,
    tools,
    work,
)
from evidence_workbench.uploads import MAX_UPLOAD_BYTES, MAX_UPLOAD_FILES
from evidence_workbench.workspace import Workspace

_FAULT_IN_SETTINGS = "evidence.fault_in_settings"


def create_application(workspace: Workspace) -> WSGIApplication:
    app = Flask("evidence_workbench")
    app.config.update(MAX_CONTENT_LENGTH=MAX_UPLOAD_BYTES, MAX_FORM_PARTS=MAX_UPLOAD_FILES)
    for module in (cases, editing, exploring, files, reporting, tools, work):
        app.register_blueprint(module.pages)
    app.jinja_env.undefined = StrictUndefined
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals.update(
        workspace=LocalProxy(requests.workspace),
        charts=charts,
        stated_lr=stated_lr,
        limits={"bytes": MAX_UPLOAD_BYTES, "files": MAX_UPLOAD_FILES},
    )
    app.jinja_env.filters.update(
        data_uri=_data_uri,
        kind=lambda block: type(block).__name__,
        sentence=lambda text: text[:1].upper() + text[1:],
        plain=_without_toml,
        ordered=evidence_reports.in_reading_order,
    )

    @app.errorhandler(Exception)
    def refuse(error: Exception) -> Response:
        if isinstance(error, HTTPException):
            status, message = error.code or 400, f"{error.name}. {error.description}"
        else:
            status = 400 if isinstance(error, ec.EvidenceError) else 500
            status = 409 if isinstance(error, ChangedOnDisk) else status
            message = workspace.shortened(failure_in_words(error))
        if "text/html" in request.headers.get("Accept", ""):
            return Response(render_template("refusal.html", message=message), status)
        field = {"Faulty-Field": error.field} if isinstance(error, FieldFault) else {}
        return Response(message.encode(errors="replace"), status, field, mimetype="text/plain")

    @app.before_request
    def require_settings() -> None:
        if request.endpoint != "static" and (fault := request.environ.get(_FAULT_IN_SETTINGS)):
            raise fault

    def answer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        current, fault = workspace, None
        try:
            current = workspace.renewed()
        except ec.InputError as error:
            fault = error
        environ = {**environ, requests.WORKSPACE: current, _FAULT_IN_SETTINGS: fault}
        with current.in_force():
            return app(environ, start_response)

    return answer


def _without_toml(kind: object) -> str:
    """What an input takes, less the forms that only someone who writes a case file needs."""
    return re.sub(r",?( as a path)?( or)? \{.*?\}|, or \[\].*", "", str(kind))


def _data_uri(figure: Figure) -> str:
    """As the source of an image, an SVG can run no script."""
    picture: Any = figure.picture
    kind, data = ("svg+xml", picture.svg) if isinstance(picture, Drawing) else ("png", picture)
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
