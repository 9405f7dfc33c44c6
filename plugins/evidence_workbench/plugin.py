"""Registers `evidence serve`. The web libraries load only when it runs."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from evidence_core import hookimpl
from evidence_core.commands import Json, Lab, print_json


@hookimpl
def register_commands(app: typer.Typer) -> None:
    app.command()(serve)


def serve(
    folder: Annotated[
        Path, typer.Argument(metavar="[FOLDER]", help="The folder of cases.")
    ] = Path(),
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port to listen on; 0 takes any free one.")
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Print the address, and open no browser.")
    ] = False,
    lab: Lab = None,
    as_json: Json = False,
) -> None:
    """Fill in, explore and report cases in the browser."""
    from evidence_workbench import serving

    def announce(address: str) -> None:
        if as_json:
            print_json({"address": address, "folder": folder.absolute()})
        else:
            typer.echo(f"The workbench is at {address}\nPress Ctrl+C to stop it.")

    # An evaluation would otherwise wait 5 ms at each step for a thread that draws or audits.
    sys.setswitchinterval(0.0005)
    serving.serve(folder, lab, port=port, browser=not no_browser, ready=announce)
