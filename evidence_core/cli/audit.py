"""`evidence audit` and `evidence brittleness`."""

from pathlib import Path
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
    evaluation_text,
    print_blocks,
    print_json,
    progress,
    require_report,
)
from evidence_core.errors import InputError


def audit(
    case: CaseFile,
    draws: Annotated[
        int | None, typer.Option(help="Monte Carlo draws; the model's own number by default.")
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    out: ReportFile = None,
    lab: Lab = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Test whether a case's conclusion is stable."""
    require_report(out, force)
    with ec.head_start(jobs), progress("Auditing") as advance:
        from evidence_core.brittleness.audit.report import audit_report

        laboratory = ec.load_laboratory(lab)
        results = ec.audit(case, laboratory, seed=seed, draws=draws, jobs=jobs, advance=advance)
    if out:
        document.publish(lambda: audit_report(results), out, laboratory, force)
    with document.template_overrides(laboratory.templates):
        if as_json:
            print_json({"evaluations": results})
            return
        for result in results:
            typer.echo(evaluation_text(result) + "\n")
            print_blocks(ec.audit_blocks(result["audit"], figures=False))
    if out:
        typer.echo(f"Wrote {out}")


def brittleness(
    models: Annotated[list[str], typer.Argument(metavar="MODEL...", help="The models to compare.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the page and figures.")],
    case: Annotated[
        Path | None, typer.Option(help="A case file to start from, in place of the examples.")
    ] = None,
    cases: Annotated[
        int | None, typer.Option(help="Random cases of each kind: 1,000, or fewer if costly.")
    ] = None,
    axes: Annotated[
        tuple[str, str] | None, typer.Option(metavar="X Y", help="The surface's two quantities.")
    ] = None,
    ranges: Annotated[
        list[str] | None,
        typer.Option("--range", metavar="NAME=LOW:HIGH[:log]", help="A quantity's range."),
    ] = None,
    page_format: Annotated[
        str, typer.Option("--format", help="The page's format: html, pdf, docx or md.")
    ] = "html",
    seed: Seed = 0,
    jobs: Jobs = None,
    lab: Lab = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Compare how easily models change sides."""
    from evidence_core.brittleness.comparison import report as comparison_report

    page = f"index.{page_format}"
    require_report(out / page, force)
    ec.require_free(out / comparison_report.SUMMARY, force)
    laboratory = ec.load_laboratory(lab)
    with progress("Searching for changes of side") as advance:
        comparison = ec.compare_brittleness(
            models,
            case=case,
            cases=cases,
            axes=axes,
            ranges=dict(map(_parse_range, ranges or ())),
            seed=seed,
            jobs=jobs,
            laboratory=laboratory,
            advance=advance,
        )
    with progress("Drawing") as advance:
        written = ec.write_comparison(
            comparison, out, force, page, laboratory, jobs=jobs, advance=advance
        )
    with document.template_overrides(laboratory.templates):
        if as_json:
            print_json(comparison)
        else:
            print_blocks(comparison_report.ranking_blocks(comparison))
            typer.echo(f"Wrote {written}")


def _parse_range(text: str) -> tuple[str, "ec.Span"]:
    name, _, ends = text.partition("=")
    try:
        low, high = map(float, ends.removesuffix(":log").split(":"))
    except ValueError:
        raise InputError(f"--range {text}: write NAME=LOW:HIGH or NAME=LOW:HIGH:log") from None
    return name.strip(), ec.Span(low, high, log=ends.endswith(":log"))
