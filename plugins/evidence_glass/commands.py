"""The `evidence glass` commands."""

from pathlib import Path
from typing import Annotated

import typer

from evidence_core import InputError, require_free, write_file
from evidence_core.commands import Force, Json, print_json, print_table
from evidence_glass.elemental.commands import validate

app = typer.Typer(help="Glass: grouping fragments, surveys and validation.", no_args_is_help=True)
app.command()(validate)


@app.command()
def group(
    table: Annotated[Path, typer.Argument(help="A row a fragment.")],
    column: Annotated[
        str | None, typer.Option(help="The refractive indices: `ri`, or the only column.")
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=VALUE", help="Take only such rows. May be repeated."),
    ] = None,
    sigma: Annotated[
        float | None, typer.Option(help="Standard deviation within one glass; 4e-5 by default.")
    ] = None,
    spread_limit: Annotated[
        float | None, typer.Option(help="One glass may spread this many sigmas; 2 by default.")
    ] = None,
    spread_significance: Annotated[
        float | None, typer.Option(help="Level of the test for a mixture; 0.01 by default.")
    ] = None,
    grouping_significance: Annotated[
        float | None, typer.Option(help="Level of each cut; 0.05 by default.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Write the rows with a `group` column.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the groups to a .png file.")] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Sort fragments into groups by refractive index."""
    from evidence_core.tables import write_table
    from evidence_glass.grouping import group_fragments
    from evidence_glass.presentation import fragments_figure

    if plot and plot.suffix.lower() != ".png":
        raise InputError(f"{plot}: the plot is a PNG picture; end its name with .png")
    for path in filter(None, (out, plot)):
        require_free(path, force)
    options = {
        "sigma": sigma,
        "spread_limit": spread_limit,
        "spread_significance": spread_significance,
        "grouping_significance": grouping_significance,
    }
    grouping = group_fragments(
        {"file": table, "where": _filter(where or [])} | ({"column": column} if column else {}),
        **{name: value for name, value in options.items() if value is not None},
    )
    result = grouping.to_dict()
    picture = fragments_figure([], result["groups"]).png if plot else b""
    if out:
        write_table(out, grouping.table(), force)
    if plot:
        write_file(plot, picture, force)
    if as_json:
        print_json(result)
        return
    print_table(
        ["group", "fragments", "mean", "refractive indices"],
        (
            [g["number"], g["count"], f"{g['mean']:.6f}", " ".join(f"{v:.6f}" for v in g["values"])]
            for g in result["groups"]
        ),
    )


@app.command()
def survey(
    table: Annotated[Path, typer.Argument(help="Columns type (P or S), n, count; maybe survey.")],
    terms: Annotated[int, typer.Option(min=1, max=1000, help="How many terms to give.")] = 3,
    as_json: Json = False,
) -> None:
    """Estimate P and S terms from the counts of clothing surveys."""
    from evidence_glass.surveys import fit_surveys

    surveys = fit_surveys(table)
    if as_json:
        print_json({"surveys": [fit.to_dict(terms) for fit in surveys]})
        return
    for fit in surveys:
        heading = " ".join(filter(None, [fit.type, fit.name, f"({fit.size:,} counted):"]))
        if fit.reason:
            typer.echo(f"{heading} no estimate: {fit.reason}")
            continue
        typer.echo(f"{heading} zeta shape {fit.shape:.4f}, standard error {fit.standard_error:.4f}")
        for name, term in fit.terms(terms).items():
            interval = f"95% interval {term['low']:.4g} to {term['high']:.4g}"
            typer.echo(f"  {name:<4}{term['estimate']:<11.4g}{interval}")


def _filter(rules: list[str]) -> dict[str, list[str]]:
    """The values that each column may have."""
    allowed: dict[str, list[str]] = {}
    for rule in rules:
        column, equals, value = rule.partition("=")
        if not equals:
            raise InputError(f"--where {rule!r}: write COLUMN=VALUE")
        allowed.setdefault(column.strip(), []).append(value)
    return allowed
