"""Registers the four formats and the commands. A format's library loads when it is first used."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import typer

from evidence_core import hookimpl
from evidence_core.document import Renderer
from evidence_reports import commands

_MODULES = {".pdf": "pdf", ".html": "html", ".docx": "docx", ".md": "markdown"}


@hookimpl
def register_commands(app: typer.Typer) -> None:
    for command in (commands.report, commands.verify, commands.demo):
        app.command()(command)


@hookimpl
def register_renderers(register: Callable[[Renderer], None]) -> None:
    for suffix, module in _MODULES.items():
        record_of = _late(module, "record_of") if module in ("pdf", "html") else None
        register(Renderer(suffix, _late(module, "render"), _late(module, "text_of"), record_of))


def _late(module: str, function: str) -> Callable[[Any], Any]:
    name = f"evidence_reports.formats.{module}"
    return lambda argument: getattr(import_module(name), function)(argument)
