"""`evidence validate`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import evidence_core as ec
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


def _column(description: str) -> object:
    return typer.Option(metavar="COLUMN", help=description)


def validate(
    table: Annotated[
        Path | None, typer.Argument(help="Rows of label, and of log10_lr or score.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="In place of a table: a model, on its own simulator.")
    ] = None,
    case: Annotated[
        Path | None, typer.Option(help="With --model: a case file, in place of its example.")
    ] = None,
    draws: Annotated[
        int | None,
        typer.Option(help="With --model: cases for each proposition; 10,000 at most by default."),
    ] = None,
    source: Annotated[
        list[str] | None, _column("Each row's source. Give it twice for rows that compare two.")
    ] = None,
    label: Annotated[str, _column("1 where the first proposition is true, else 0.")] = "label",
    score: Annotated[str | None, _column("Scores, to be calibrated and then measured.")] = None,
    log10_lr: Annotated[str | None, _column("log10 LRs, to be measured as they are.")] = None,
    compare: Annotated[str | None, _column("Another system's values, for DeLong's test.")] = None,
    method: Annotated[
        str | None, typer.Option(help="Calibration of scores: hull (the default) or logistic.")
    ] = None,
    folds: Annotated[int, typer.Option(help="Folds of the cross-validation of scores.")] = 5,
    max_fpr: Annotated[float, typer.Option(help="The threshold's false positive rate.")] = 0.05,
    resamples: Annotated[int, typer.Option(help="Resamples behind the intervals.")] = 1000,
    seed: Seed = 0,
    out: ReportFile = None,
    lab: Lab = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Measure how often scores or LRs mislead."""
    from evidence_core.document import publish, template_overrides
    from evidence_core.validation.report import summary_blocks, validation_report

    require_report(out, force)
    laboratory = ec.load_laboratory(lab)
    columns: dict[str, Any] = {"score": score, "log10_lr": log10_lr, "compare": compare}
    shared: dict[str, Any] = {"max_fpr": max_fpr, "resamples": resamples, "seed": seed}
    with progress("Validating") as advance:
        shared["advance"] = advance
        if table and not (model or case or draws):
            result = ec.validate(
                table,
                source=source or (),
                label=label,
                method=method,
                folds=folds,
                criteria=laboratory.criteria,
                **columns,
                **shared,
            )
        elif model and not any([table, source, method, *columns.values()]):
            result = ec.validate_model(
                model, case=case, draws=draws, laboratory=laboratory, **shared
            )
        else:
            raise ec.InputError(
                "give a table, with the options for its columns; "
                "or --model, with --case and --draws"
            )
    if out:
        report = partial(validation_report, result.validation, result.summary)
        with progress("Drawing"):
            publish(report, out, laboratory, force)
    if as_json:
        print_json(result.summary)
        return
    with template_overrides(laboratory.templates):
        print_blocks(summary_blocks(result.summary))
    if out:
        typer.echo(f"Wrote {out}")
