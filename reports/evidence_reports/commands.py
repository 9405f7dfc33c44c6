"""The `report`, `verify` and `demo` commands."""

import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import attrs
import typer

from evidence_core import InputError, protecting_files
from evidence_core.commands import Force, Jobs, Json, Lab, Seed, print_json, progress

if TYPE_CHECKING:
    from evidence_reports.demonstration import Demonstration

_OUTCOMES = {
    "verified": (0, "is verified."),
    "differs": (1, "is NOT verified."),
    "partly checked": (3, "was only PARTLY CHECKED. What could be compared agrees."),
    "changed": (4, "needs a second look: today's software gives another result."),
}


@protecting_files()
def report(
    case: Annotated[
        Path,
        typer.Argument(metavar="CASE", help="A case file; or a record or report, to set it again."),
    ],
    out: Annotated[Path, typer.Option(help="The report to write: .pdf, .html, .docx or .md.")],
    lab: Lab = None,
    profile: Annotated[
        str | None,
        typer.Option(help="general, england-wales or us-federal; by default the laboratory's."),
    ] = None,
    seed: Seed = 0,
    draws: Annotated[int | None, typer.Option(help="Draws of the audit.")] = None,
    date: Annotated[
        datetime.datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="The report's date; today by default."),
    ] = None,
    jobs: Jobs = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Evaluate and audit a case, and write its report."""
    from evidence_core import head_start

    with head_start(jobs), progress("Reporting") as advance:
        from evidence_core import load_laboratory
        from evidence_core.record import has_record, record_of
        from evidence_reports import writing

        options: dict[str, Any] = {"force": force, "jobs": jobs, "advance": advance}
        if has_record(case):
            if profile or seed or draws is not None or date:
                raise InputError(f"{case}: a record fixes its profile, seed, draws and date")
            written = writing.write_report(record_of(case), out, **options)
        else:
            laboratory = load_laboratory(lab)
            laboratory = attrs.evolve(laboratory, profile=profile or laboratory.profile)
            day = date.date() if date else None
            written = writing.report(
                case, out, laboratory, seed=seed, draws=draws, date=day, **options
            )
    if as_json:
        print_json(written)
        return
    beside = f" and its record, {written.record_path}" if written.record_path else ""
    typer.echo(f"Wrote {written.path}{beside}")
    if written.missing:
        typer.echo("It is marked DRAFT until these are filled in:")
        typer.echo("\n".join(f"  {gap}" for gap in written.missing))
    if not written.record.is_current:
        typer.echo("Its record is from an earlier release, and may hold the names of your folders.")
    elif written.reminders:
        typer.echo(f"Where they are relevant, add to [case]: {', '.join(written.reminders)}.")


def verify(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A report, or its record (.json).")],
    folder: Annotated[
        list[Path] | None,
        typer.Option(help="A folder in which to look for the case's files; by default FILE's own."),
    ] = None,
    record: Annotated[
        Path | None, typer.Option(help="The record's file, if it is not in or beside the report.")
    ] = None,
    lab: Lab = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Check a report, and recompute its results.

    Exits with 0 if verified, 1 if it differs, 3 if partly checked, 4 if today's models change it.
    """
    from evidence_core import head_start

    with head_start(jobs), progress("Verifying") as advance:
        from evidence_core import load_laboratory
        from evidence_reports import verifying

        laboratory = load_laboratory(lab)
        result = verifying.verify(
            file, folder=folder, record=record, laboratory=laboratory, jobs=jobs, advance=advance
        )
    code, verdict = _OUTCOMES[result.status]
    if as_json:
        print_json(result)
    else:
        kinds = {
            "agrees": result.agreements,
            "note": result.notes,
            "NOT COMPARED": result.unchecked,
            "CHANGED": result.changes,
            "DIFFERS": result.differences,
        }
        typer.echo("\n".join(f"{kind}: {line}" for kind in kinds for line in kinds[kind]))
        typer.echo(f"{file} {verdict}")
    raise typer.Exit(code)


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write.")] = Path("demo"),
    seed: Seed = 0,
    jobs: Jobs = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Report every model's example, and a whole case."""
    from evidence_core import head_start

    with head_start(jobs), progress("Reporting") as advance:
        from evidence_reports import demonstration

        results = demonstration.demo(folder, seed=seed, force=force, jobs=jobs, advance=advance)
    if as_json:
        examples = {result.model: result for result in results}
        whole_case = examples.pop(demonstration.WHOLE_CASE, None)
        print_json({"examples": list(examples.values()), "whole_case": whole_case})
    else:
        for result in results:
            _print_demonstration(result)
    raise typer.Exit(1 if any(result.error for result in results) else 0)


def _print_demonstration(result: "Demonstration") -> None:
    from evidence_core.commands import evaluation_text, indented
    from evidence_reports.demonstration import REPORTS, WHOLE_CASE

    if result.record is None:
        typer.echo(f"error: the example of {result.model} failed: {result.error}\n", err=True)
        return
    if result.model == WHOLE_CASE:
        typer.echo("A finished report of a whole made-up case, to read first:")
    else:
        evaluation = result.record.evaluations[0]
        typer.echo(evaluation_text(evaluation))
        typer.echo(indented(f"Audit: {evaluation['audit']['verdict']}."))
    typer.echo(f"  Wrote {' and '.join(str(result.folder / name) for name in REPORTS)}\n")
