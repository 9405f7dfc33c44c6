"""The command that lists and explains models."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

import evidence_core as ec
from evidence_core.commands import Json, indented, print_json, print_table
from evidence_core.registry import Origin, installed


def models(
    name: Annotated[str | None, typer.Argument(help="The model to explain.")] = None,
    as_json: Json = False,
) -> None:
    """List the models, or explain one and its inputs."""
    if name is not None:
        (print_json if as_json else _explain)(ec.describe_model(name))
        return
    registry = installed()
    described = [ec.describe_model(model) for model in registry.models.values()]
    if as_json:
        print_json({"models": described, "failures": registry.failures})
        return
    print_table(
        ["Model", "Version", "Level", "Title", "Plugin"],
        [
            [m["name"], m["version"], m["level"], m["title"], Origin(**m["origin"])]
            for m in described
        ],
    )
    for failure in registry.failures:
        typer.echo(f"Failed to load: {failure.origin}: {failure.cause}")


def _explain(model: Mapping[str, Any]) -> None:
    sections = {
        f"Propositions ({model['level']} level)": [
            f"{side}: {model[side]}" for side in ("prosecution", "defence")
        ],
        "Formula": model["formula"].splitlines(),
        "Inputs": [_input_line(name, one) for name, one in model["inputs"].items()],
        "Columns of a batch": [f"{name}: {text}" for name, text in model["quantities"].items()],
        "Assumptions": model["assumptions"],
        "Limits": [*model["limits"], *filter(None, [model["departure"]])],
        "References": model["references"],
    }
    typer.echo(f"{model['name']} {model['version']}: {model['title']}")
    typer.echo(f"From the plugin {Origin(**model['origin'])}")
    for heading, lines in sections.items():
        if lines:
            typer.echo("\n".join(["", heading, *map(indented, lines)]))


def _input_line(name: str, one: Mapping[str, Any]) -> str:
    need = "optional" if one["default"] is None else f"{one['default']} by default"
    parts = [
        f"{name} ({one['role']}, {'required' if one['required'] else need}): {one['meaning']}",
        f"Unit: {one['unit']}" if one["unit"] else "",
        f"Takes {one['accepts']}",
        f"Default uncertainty: {one['uncertainty']}" if one["uncertainty"] else "",
    ]
    return ". ".join(filter(None, parts)) + "."
