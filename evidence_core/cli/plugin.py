"""The commands for authors of plugins."""

from pathlib import Path
from typing import Annotated

import typer

import evidence_core as ec
from evidence_core.commands import Force, Json, Seed, print_json, print_table, progress

app = typer.Typer(help="Start a plugin, or check one.", no_args_is_help=True)


@app.command()
def new(
    name: Annotated[str, typer.Argument(help="Such as fibre, or fibre.colour.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the package.")],
    force: Force = False,
) -> None:
    """Write an installable package with one working model, its case and its test."""
    model = ec.new_plugin(name, folder, force)
    typer.echo(f"Wrote {folder}, with the model {model}. Next: pip install --editable {folder}")


@app.command()
def check(
    name: Annotated[str, typer.Argument(help="A model, or a plugin for all of its models.")],
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Run the conformance kit. Exits with 1 where a check fails."""
    with progress("Checking"):
        results = ec.check_plugin(name, seed)
    passed = all(result.status != "failed" for result in results)
    if as_json:
        print_json({"passed": passed, "checks": results})
    else:
        rows = [[result.model, result.check, result.status, result.message] for result in results]
        print_table(["Model", "Check", "Result", "Details"], rows)
    raise typer.Exit(0 if passed else 1)
