"""The `evidence glass` commands."""

from pathlib import Path
from typing import Annotated, Any

import typer

from evidence_core import InputError, require_free, write_file
from evidence_core.commands import Force, Json, print_json, print_table
from evidence_glass.elemental import commands as elemental

app = typer.Typer(help="Glass: grouping, transfer, surveys and validation.", no_args_is_help=True)
app.command()(elemental.compare)
app.command()(elemental.fit)
app.command()(elemental.validate)


@app.command()
def group(
    table: Annotated[Path, typer.Argument(help="A row a fragment, or a row a reading.")],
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

    _require_plot(plot, force)
    if out:
        require_free(out, force)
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
    if result["surface"].any():
        typer.echo("The last group holds the original surfaces, which cannot be sorted by index.")
    for note in result["notes"]:
        typer.echo(note)


@app.command()
def transfer(
    transferred: Annotated[
        float, typer.Option(help="Mean number of fragments that land on a person at that distance.")
    ],
    hours: Annotated[float, typer.Option(help="Hours between the breaking and the search.")],
    distance: Annotated[
        float | None, typer.Option(help="Metres from the window; 0.5 by default. Sets the spread.")
    ] = None,
    rate: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=LOW:HIGH",
            help="A share of loss or recovery, as in recovery=0.6:0.8. May be repeated.",
        ),
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the terms to a .png file.")] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Give the probability of each number of fragments."""
    from evidence_glass.presentation import transfer_figure
    from evidence_glass.transfer import transfer_probabilities

    _require_plot(plot, force)
    given = {"transferred": transferred, "hours": hours} | dict(map(_rate, rate or []))
    given |= {} if distance is None else {"distance": distance}
    result = transfer_probabilities(**given).to_dict()
    if plot:
        write_file(plot, transfer_figure(result).png, force)
    if as_json:
        print_json(result)
        return
    terms = enumerate(result["transfer"])
    print_table(["term", "probability"], ((f"T{n}", f"{term:.4g}") for n, term in terms))
    typer.echo(f"Three or more fragments (TL): {result['t_l']:.4g}")
    typer.echo(f"Mean number found: {result['mean']:.4g}")


@app.command()
def survey(
    table: Annotated[Path, typer.Argument(help="Columns type (P or S), n, count; maybe survey.")],
    terms: Annotated[int, typer.Option(min=1, max=1000, help="How many terms to give.")] = 3,
    fit: Annotated[
        str | None, typer.Option(help="`zeta` or `inflated`. By default a test chooses.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Estimate P and S terms from the counts of clothing surveys."""
    from evidence_glass.surveys import fit_surveys

    surveys = [one.to_dict(terms) for one in fit_surveys(table, fit)]
    if as_json:
        print_json({"surveys": surveys})
        return
    for one in surveys:
        heading = " ".join(
            filter(None, [one["type"], one["survey"], f"({one['size']:,} counted):"])
        )
        if one["reason"]:
            typer.echo(f"{heading} no estimate: {one['reason']}")
            continue
        inflation = f", inflation {one['inflation']:.4f}" if one["inflation"] else ""
        shape = f"zeta shape {one['shape']:.4f}, standard error {one['standard_error']:.4f}"
        typer.echo(f"{heading} {shape}{inflation}")
        for name, term in one["terms"].items():
            interval = f"95% interval {term['low']:.4g} to {term['high']:.4g}"
            counts = f"observed {term['observed']:,}, fitted {term['fitted']:,.1f}"
            typer.echo(f"  {name:<4}{term['estimate']:<11.4g}{interval:<38}{counts}")


def _require_plot(plot: Path | None, force: bool) -> None:
    if plot:
        if plot.suffix.lower() != ".png":
            raise InputError(f"{plot}: the plot is a PNG picture; end its name with .png")
        require_free(plot, force)


def _rate(rule: str) -> tuple[str, Any]:
    name, _, ends = rule.partition("=")
    try:
        shares = [float(end) for end in ends.split(":")]
    except ValueError:
        raise InputError(f"--rate {rule!r}: write NAME=SHARE or NAME=LOW:HIGH") from None
    return name.strip(), shares if len(shares) > 1 else shares[0]


def _filter(rules: list[str]) -> dict[str, list[str]]:
    """The values that each column may have."""
    allowed: dict[str, list[str]] = {}
    for rule in rules:
        column, equals, value = rule.partition("=")
        if not equals:
            raise InputError(f"--where {rule!r}: write COLUMN=VALUE")
        allowed.setdefault(column.strip(), []).append(value)
    return allowed
