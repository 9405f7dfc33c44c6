"""`evidence fire simulate` and `evidence fire practice`."""

from pathlib import Path
from typing import Annotated

import typer

from evidence_core.commands import Force, Seed, progress

_NOT_FOR_CASEWORK = "The demonstration library is approximate and model-written: not for casework."


def simulate(
    out: Annotated[Path, typer.Option(help="The table to write.")],
    size: Annotated[int, typer.Option(help="Samples; half of them hold a liquid.")] = 3000,
    liquids: Annotated[
        Path | None, typer.Option(help="Spectra of liquids, in place of the demonstration's.")
    ] = None,
    substrates: Annotated[
        Path | None, typer.Option(help="Spectra of substrates, in place of the demonstration's.")
    ] = None,
    part: Annotated[
        str,
        typer.Option(
            metavar="both|training|validation",
            help="A third of each library is set aside for validation. Which part to draw on.",
        ),
    ] = "both",
    max_weathering: Annotated[
        float, typer.Option(help="The largest share of a liquid that has evaporated.")
    ] = 0.9,
    min_ratio: Annotated[float, typer.Option(help="Lowest ratio of liquid to substrate.")] = 0.1,
    max_ratio: Annotated[float, typer.Option(help="Highest ratio of liquid to substrate.")] = 10.0,
    noise: Annotated[float, typer.Option(help="Relative error of each ion.")] = 0.05,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Make in-silico debris: a weathered liquid mixed with one to three substrates."""
    from evidence_core.tables import require_table_file, write_table
    from evidence_fire_debris.simulation import debris

    require_table_file(out, force)
    mixing = debris.Mixing(
        max_weathering=max_weathering, min_ratio=min_ratio, max_ratio=max_ratio, noise=noise
    )
    with progress("Mixing") as advance:
        table = debris.simulate(
            size,
            liquids=liquids,
            substrates=substrates,
            part=part,
            mixing=mixing,
            seed=seed,
            advance=advance,
        )
        write_table(out, table, force)
    typer.echo(f"Wrote {size:,} simulated samples to {out}.")
    ions = table.filter(regex="^mz").columns
    typer.echo(f"They hold the {len(ions)} ions that both libraries have, {ions[0]} to {ions[-1]}.")
    if table["origin"].iloc[0] == "demonstration":
        typer.echo(_NOT_FOR_CASEWORK)


def practice(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write them.")],
    force: Force = False,
) -> None:
    """Write simulated runs to practise on: two libraries with their manifests, and a case."""
    from evidence_fire_debris.simulation.runs import write_practice_runs

    with progress("Writing runs"):
        count = write_practice_runs(folder, force)
    typer.echo(f"Wrote {count:,} simulated runs to {folder}.")
    typer.echo(_NOT_FOR_CASEWORK)
