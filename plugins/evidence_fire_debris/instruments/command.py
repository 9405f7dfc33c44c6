"""`evidence fire tis`."""

from pathlib import Path
from typing import Annotated

import typer

from evidence_core import require_free
from evidence_core.commands import Force, progress


def tis(
    runs: Annotated[
        list[Path],
        typer.Argument(metavar="RUN...", help="ANDI (.cdf), mzML or .D runs, or folders of them."),
    ],
    out: Annotated[Path, typer.Option(help="The table to write.")],
    start: Annotated[float | None, typer.Option(help="Minutes; put it after the solvent.")] = None,
    end: Annotated[float | None, typer.Option(help="Minutes.")] = None,
    keep_solvent: Annotated[
        bool, typer.Option("--keep-solvent", help="Accept a window that a solvent peak dominates.")
    ] = False,
    force: Force = False,
) -> None:
    """Sum GC-MS runs to total ion spectra."""
    from evidence_core import listed
    from evidence_core.tables import write_table
    from evidence_fire_debris.instruments import spectrum

    require_free(out, force)
    with progress("Reading runs") as advance:
        table = spectrum.tis(runs, start, end, keep_solvent=keep_solvent, progress=advance)
    write_table(out, table, force)
    for _, row in table.iterrows():
        if row["note"]:
            typer.echo(f"{row['sample']}: {row['note']}", err=True)
        if blank := [name.removeprefix("mz") for name in row.index[row.isna()]]:
            typer.echo(f"{row['sample']}: m/z {listed(blank)} not scanned; left blank", err=True)
    typer.echo(f"Wrote {len(table):,} {'spectrum' if len(table) == 1 else 'spectra'} to {out}.")
