"""The commands that start and evaluate cases."""

from pathlib import Path
from typing import Annotated

import typer

import evidence_core as ec
from evidence_core.commands import (
    CaseFile,
    Force,
    Json,
    Lab,
    evaluation_text,
    print_blocks,
    print_json,
    progress,
)

ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="A name from `evidence models`.")]


def new(
    model: ModelName,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the case.")],
    force: Force = False,
) -> None:
    """Write a commented case file that runs, with its files."""
    typer.echo(f"Wrote {ec.new_case(model, folder, force)}")


def evaluate(case: CaseFile, lab: Lab = None, as_json: Json = False) -> None:
    """Give a case's likelihood ratios, opinions and statements."""
    from evidence_core.document import template_overrides

    laboratory = ec.load_laboratory(lab)
    with progress("Evaluating"):
        results = ec.evaluate(case, laboratory)
    if as_json:
        print_json({"evaluations": [result.to_dict() for result in results]})
        return
    for number, result in enumerate(results):
        record = result.to_dict()
        with template_overrides(laboratory.templates):
            blocks = result.prepared.model.terminal_section(record)
        typer.echo(("\n" if number else "") + evaluation_text(record) + ("\n" if blocks else ""))
        print_blocks(blocks)


def batch(
    model: ModelName,
    table: Annotated[Path, typer.Argument(help="A row a case, a column an input or quantity.")],
    out: Annotated[Path, typer.Option(help="The table to write: .csv, .tsv or .xlsx.")],
    case: Annotated[Path | None, typer.Option(help="A case file with what rows share.")] = None,
    lab: Lab = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Evaluate every row of a table."""
    from evidence_core.casework.batches import batch_table
    from evidence_core.tables import require_table_file, write_table

    require_table_file(out, force)
    laboratory = ec.load_laboratory(lab)
    with progress("Evaluating") as advance:
        results = batch_table(model, table, case=case, laboratory=laboratory, advance=advance)
    with progress("Writing"):
        write_table(out, results, force)
    withheld = int((results.columns["withheld"] != "").sum())
    if as_json:
        print_json({"out": out, "rows": len(results), "withheld": withheld})
    else:
        excluded = sum(map(bool, results.columns.get("exclusion_supports", ())))
        exclusions = f", {excluded:,} excluded" if excluded else ""
        typer.echo(f"Wrote {out}: {len(results):,} rows, {withheld:,} withheld{exclusions}")
