"""`evidence fire tis`."""

from pathlib import Path
from typing import Annotated

import typer

from evidence_core.commands import Force, progress


def tis(
    out: Annotated[Path, typer.Option(help="The table to write.")],
    runs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="RUN...", help="ANDI (.cdf), mzML or .D runs, or folders of them."),
    ] = None,
    manifest: Annotated[
        Path | None,
        typer.Option(help="A table of each run's file, sample, class, label, start and end."),
    ] = None,
    start: Annotated[float | None, typer.Option(help="Minutes; put it after the solvent.")] = None,
    end: Annotated[float | None, typer.Option(help="Minutes.")] = None,
    keep_solvent: Annotated[
        bool, typer.Option("--keep-solvent", help="Accept a window that a solvent peak dominates.")
    ] = False,
    mass_range: Annotated[
        tuple[int, int], typer.Option(metavar="LOW HIGH", help="Leave other ions blank.")
    ] = (30, 160),
    force: Force = False,
) -> None:
    """Sum GC-MS runs to total ion spectra."""
    from evidence_core import listed
    from evidence_core.tables import require_table_file, write_table
    from evidence_fire_debris.instruments import spectrum

    require_table_file(out, force)
    with progress("Reading runs") as advance:
        table = spectrum.tis(
            runs or (),
            start,
            end,
            keep_solvent=keep_solvent,
            manifest=manifest,
            mass_range=mass_range,
            advance=advance,
        )
        write_table(out, table, force)
    for _, row in table.iterrows():
        if row["note"]:
            typer.echo(f"{row['sample']}: {row['note']}", err=True)
        absent = [int(name.removeprefix("mz")) for name in row.index[row.isna()]]
        if blank := [ion for ion in absent if mass_range[0] <= ion <= mass_range[1]]:
            typer.echo(f"{row['sample']}: m/z {listed(blank)} not scanned; left blank", err=True)
    typer.echo(f"Wrote {len(table):,} {'spectrum' if len(table) == 1 else 'spectra'} to {out}.")
