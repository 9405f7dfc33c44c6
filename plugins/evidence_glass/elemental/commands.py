"""`evidence glass compare`, `fit` and `validate`."""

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

Background = Annotated[Path, typer.Argument(help="Items to fit and calibrate the model on.")]
Method = Annotated[
    str | None,
    typer.Option(help="normal, kernel or heavy-tailed; by default, the background's best."),
]
Variables = Annotated[
    str | None, typer.Option(metavar="A,B,...", help="Columns to compare; all but labels.")
]
Source = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Names the items; Item or Source.")
]
Transform = Annotated[str, typer.Option(help="none, or log10 for raw concentrations.")]
Bandwidth = Annotated[
    float | None,
    typer.Option(help="How much the background is smoothed, as a share of its spread."),
]


def compare(
    known: Annotated[Path, typer.Argument(help="Known glass, a row a reading.")],
    questioned: Annotated[Path, typer.Argument(help="Questioned glass, in the same columns.")],
    criterion: Annotated[
        str, typer.Option(help="e2927 for ICP, or e2926 for micro-XRF.")
    ] = "e2927",
    logarithms: Annotated[
        bool | None,
        typer.Option("--logarithms/--concentrations", help="What both tables hold."),
    ] = None,
    multiplier: Annotated[
        float | None, typer.Option(help="The interval's half-width in SDs: 4, or 3 for e2926.")
    ] = None,
    least_rsd: Annotated[
        float | None, typer.Option(help="The least SD over the mean: 0.03, or 0 for e2926.")
    ] = None,
    variables: Variables = None,
    by_fragment: Annotated[
        bool, typer.Option("--by-fragment", help="Compare each questioned fragment on its own.")
    ] = False,
    out: ReportFile = None,
    lab: Lab = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Apply a match criterion to elemental readings."""
    from evidence_core.document import publish, template_overrides
    from evidence_core.laboratory import load_laboratory
    from evidence_glass.elemental.matching.comparison import compare_items

    require_report(out, force)
    laboratory = load_laboratory(lab)
    with template_overrides(laboratory.templates):
        with progress("Comparing") as advance:
            result = compare_items(
                known,
                questioned,
                criterion=criterion,
                logarithms=logarithms,
                multiplier=multiplier,
                least_rsd=least_rsd,
                variables=_names(variables),
                by_fragment=by_fragment,
                advance=advance,
            )
        if out:
            publish(result.report, out, laboratory, force)
        if as_json:
            print_json(result.to_dict())
            return
        print_blocks(result.blocks())
    if out:
        typer.echo(f"Wrote {out}")


def fit(
    background: Background,
    out: Annotated[Path, typer.Option("--out", help="The system's file, such as system.npz.")],
    method: Method = None,
    variables: Variables = None,
    source: Source = None,
    transform: Transform = "none",
    bandwidth: Bandwidth = None,
    seed: Seed = 0,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Fit and validate an elemental background once."""
    from evidence_glass.elemental.fitting.in_advance import fit_elemental

    with progress("Fitting") as advance:
        system = fit_elemental(
            background,
            out,
            method=method,
            bandwidth=bandwidth,
            variables=_names(variables),
            source=source,
            transform=transform,
            seed=seed,
            force=force,
            advance=advance,
        )
    if as_json:
        print_json(system.summary())
        return
    print_blocks(system.blocks())
    typer.echo(f"Wrote {out}")


def validate(
    background: Background,
    controls: Annotated[Path, typer.Argument(help="Other items, a row a replicate.")],
    recovered: Annotated[Path, typer.Argument(help="Further replicates, under the same names.")],
    method: Method = None,
    variables: Variables = None,
    source: Source = None,
    transform: Transform = "none",
    bandwidth: Bandwidth = None,
    seed: Seed = 0,
    out: ReportFile = None,
    lrs: Annotated[Path | None, typer.Option(help="A table to write each pair's LR to.")] = None,
    lab: Lab = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Test the elemental model on new glasses."""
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
            variables=_names(variables),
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


def _names(listing: str | None) -> list[str] | None:
    return None if listing is None else [name.strip() for name in listing.split(",")]
