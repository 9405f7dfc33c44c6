"""Following and cancelling long work, and handing out the documents that it made."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs
from flask import Blueprint, Response, render_template, request, send_file, url_for

import evidence_core as ec
from evidence_core.document import Document, render
from evidence_core.record import record_beside
from evidence_workbench.guards import POLICY_OF_A_DOCUMENT
from evidence_workbench.jobs import Work
from evidence_workbench.pages.requests import workspace

pages = Blueprint("work", __name__, url_prefix="/work/<key>")


@attrs.frozen
class Publication:
    """A document that `compose` gives for any format's suffix. A case's has a record."""

    compose: Callable[[str, ec.Advance], Document]
    stem: str
    laboratory: ec.Laboratory
    record: ec.Record | None = None

    def files(self, suffix: str, advance: ec.Advance) -> dict[str, bytes]:
        """The document by its name, and then its record where the format cannot hold that."""
        beside = record_beside(Path(name := self.stem + suffix))
        files = {name: render(lambda: self.compose(suffix, advance), name, self.laboratory)}
        if beside and self.record:
            files[beside.name] = self.record.to_json().encode()
        return files

    def previewed(self, advance: ec.Advance) -> dict[str, Any]:
        (preview,) = self.files(".html", advance).values()
        suffixes = sorted(ec.installed().renderers, key=lambda suffix: suffix != ".pdf")
        return {"publication": self, "preview": preview, "suffixes": suffixes}


def started(template: str, work: Work) -> dict[str, str]:
    return {"job": url_for("work.progress", key=workspace().start(template, work).key)}


@pages.get("")
def progress(key: str) -> dict[str, Any]:
    job = workspace().jobs.find(key)
    if not job.ended.wait(0.3):
        return {"done": job.done, "total": job.total}
    if job.result is None:
        raise ec.InputError(job.failure)
    current = url_for("work.require_current", key=key) if "basis" in job.result else None
    return {"html": render_template(job.template, key=key, **job.result), "current": current}


@pages.delete("")
def cancel(key: str) -> dict[str, Any]:
    workspace().jobs.find(key).cancelled = True
    return {}


@pages.get("/current")
def require_current(key: str) -> dict[str, Any]:
    _made(key, "basis").require_unchanged(workspace())
    return {}


@pages.get("/preview")
def preview(key: str) -> Response:
    headers = {"Content-Security-Policy": POLICY_OF_A_DOCUMENT}
    return Response(_made(key, "preview"), headers=headers)


@pages.post("/export")
def export(key: str) -> dict[str, str]:
    require_current(key)
    publication, suffix = _made(key, "publication"), request.form["suffix"]
    return started("download.html", lambda advance: {"files": publication.files(suffix, advance)})


@pages.get("/file/<int:number>")
def download(key: str, number: int) -> Response:
    files = list(_made(key, "files").items())
    name, content = files[min(number, len(files) - 1)]
    return send_file(io.BytesIO(content), as_attachment=True, download_name=name)


def _made(key: str, name: str) -> Any:
    if (made := (workspace().jobs.find(key).result or {}).get(name)) is None:
        raise ec.InputError("This work has made no document.")
    return made
