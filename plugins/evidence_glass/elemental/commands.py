"""`evidence glass validate`."""

from pathlib import Path
from typing import Annotated

import typer

from evidence_core import InputError, require_free
from evidence_core.commands import (
    Force,
    Json,
    Lab,
    ReportFile,
    Seed,
    print_blocks,
    print_json,
    progress,
    require_report,
)


def validate(
    background: Annotated[Path, typer.Argument(help="Items to fit and calibrate the model on.")],
    controls: Annotated[Path, typer.Argument(help="Other items, a row a replicate.")],
    recovered: Annotated[Path, typer.Argument(help="Further replicates, under the same names.")],
    method: Annotated[
        str | None,
        typer.Option(help="normal, kernel or heavy-tailed; by default, the background's best."),
    ] = None,
    variables: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="Columns to compare; all but labels.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Names the items; Item or Source.")
    ] = None,
    transform: Annotated[str, typer.Option(help="none, or log10 for raw concentrations.")] = "none",
    bandwidth: Annotated[float | None, typer.Option(help="The kernels' width h.")] = None,
    seed: Seed = 0,
    out: ReportFile = None,
    lrs: Annotated[Path | None, typer.Option(help="A table to write each pair's LR to.")] = None,
    lab: Lab = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Validate the elemental model on every control against every recovered item."""
    from evidence_core.document import publish, template_overrides
    from evidence_core.laboratory import load_laboratory
    from evidence_core.tables import write_table
    from evidence_glass.elemental.pairs import pair_blocks, validate_pairs

    require_report(out, force)
    if lrs:
        require_free(lrs, force)
        if out and out.resolve() == lrs.resolve():
            raise InputError(f"{out}: --out and --lrs must be different files")
    laboratory = load_laboratory(lab)
    with progress("Validating") as advance:
        result = validate_pairs(
            background,
            controls,
            recovered,
            method=method,
            bandwidth=bandwidth,
            variables=None if variables is None else [v.strip() for v in variables.split(",")],
            source=source,
            transform=transform,
            seed=seed,
            advance=advance,
        )
    if lrs:
        write_table(lrs, result.columns(), force)
    with template_overrides(laboratory.templates):
        summary = result.summary(laboratory)
        blocks = pair_blocks(summary)
    if out:
        publish(lambda: result.report(summary), out, laboratory, force)
    if as_json:
        print_json(summary)
        return
    print_blocks(blocks)
    for path in filter(None, (lrs, out)):
        typer.echo(f"Wrote {path}")
