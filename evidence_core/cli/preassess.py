"""`evidence preassess`."""

from functools import partial
from typing import Annotated

import typer

import evidence_core as ec
from evidence_core import document
from evidence_core.commands import (
    CaseFile,
    Force,
    Jobs,
    Json,
    Lab,
    ReportFile,
    Seed,
    print_blocks,
    print_json,
    progress,
    require_report,
)


def preassess(
    case: CaseFile,
    draws: Annotated[
        int | None,
        typer.Option(help="Examinations for each proposition; the model's own number by default."),
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    out: ReportFile = None,
    lab: Lab = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Show what an examination is likely to give."""
    from evidence_core.preassessment.report import preassessment_blocks, preassessment_report

    require_report(out, force)
    laboratory, loaded = ec.load_laboratory(lab), ec.load_case(case)
    with progress("Simulating") as advance:
        results = ec.preassess(
            loaded, laboratory, seed=seed, draws=draws, jobs=jobs, advance=advance
        )
    if out:
        reference = str(loaded.details.get("reference", ""))
        report = partial(preassessment_report, results, reference)
        with progress("Drawing"):
            document.publish(report, out, laboratory, force)
    if as_json:
        print_json({"evaluations": results})
        return
    with document.template_overrides(laboratory.templates):
        for result in results:
            print_blocks(preassessment_blocks(result, brief=True))
    if out:
        typer.echo(f"Wrote {out}")
