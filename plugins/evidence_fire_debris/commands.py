"""The `evidence fire` commands. Each imports its numerics only when it runs."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evidence_core import InputError
from evidence_core.commands import Force, Jobs, Json, Lab, Seed, print_blocks, print_json, progress
from evidence_fire_debris.instruments.command import tis
from evidence_fire_debris.simulation.command import practice, simulate

if TYPE_CHECKING:
    from evidence_core.document import Block
    from evidence_fire_debris.training.fitting import Running

fire = typer.Typer(
    help="Fire debris: opinions and LRs from total ion spectra.", no_args_is_help=True
)
fire.command()(simulate)
fire.command()(practice)
fire.command()(tis)


def _option(text: str, panel: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, **more)


TrainingTable = Annotated[Path, typer.Argument(metavar="TABLE", help="Labelled training spectra.")]
Members = Annotated[int, _option("Members of an ensemble.", "Members")]
Trees = Annotated[int, _option("Trees in each forest.", "Members")]
Mtry = Annotated[int | None, _option("Ions tried at a split; tuned by default.", "Members")]
SvmSearch = Annotated[bool, _option("Search the paper's grid of SVMs.", "Members", "--svm-search")]
MaxUncertainty = Annotated[float, _option("Above it, no LR and no decision is given.", "Limits")]
MaxFpr = Annotated[float, _option("False positive rate that sets the decision.", "Limits")]
Ions = Annotated[str, _option("select (among the ASTM ions), paper, or a list: 43,57,91.", "Table")]
WithoutIons = Annotated[str, _option("Ions that your runs do not scan, such as 31,36.", "Table")]
Label = Annotated[str, _option("The column that says which samples hold a liquid.", "Table")]
Positive = Annotated[str, _option("Its value for a sample with a liquid.", "Table")]
Negative = Annotated[str | None, _option("Its value for a sample without one.", "Table")]
Scheduler = Annotated[str | None, typer.Option(help="Address of a Dask cluster to train on.")]


@fire.command()
def train(
    table: TrainingTable,
    out: Annotated[Path, typer.Option(help="The ensemble file to write.")],
    validation: Annotated[
        Path | None, typer.Option(help="Labelled spectra to calibrate on; without them, no LRs.")
    ] = None,
    learner: Annotated[str, _option("lda, rf or svm.", "Members")] = "rf",
    members: Members = 100,
    size: Annotated[
        int | None,
        _option("Rows that each member draws; as many as the table by default.", "Members"),
    ] = None,
    trees: Trees = 500,
    mtry: Mtry = None,
    svm_search: SvmSearch = False,
    max_uncertainty: MaxUncertainty = 0.10,
    max_fpr: MaxFpr = 0.05,
    calibrate_on: Annotated[
        str, _option("unfamiliar substrates, or the paper's familiar ones.", "Limits")
    ] = "unfamiliar",
    classes: Annotated[
        bool, _option("Add an opinion on the liquid's class.", "Members", "--classes")
    ] = False,
    ions: Ions = "select",
    without_ions: WithoutIons = "",
    label: Label = "label",
    positive: Positive = "1",
    negative: Negative = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    force: Force = False,
) -> None:
    """Train an ensemble on a spectra table, validate it, and save it as one file."""
    from evidence_fire_debris.classes.section import confusion_blocks
    from evidence_fire_debris.ensemble.settings import Settings
    from evidence_fire_debris.spectra.reading import Labels
    from evidence_fire_debris.training.train import train

    settings = Settings(
        learner=learner,
        members=members,
        size=size,
        trees=trees,
        mtry=mtry,
        svm_search=svm_search,
        ions=_ion_choice(ions),
        without_ions=_whole_numbers("--without-ions", without_ions),
        max_uncertainty=max_uncertainty,
        max_fpr=max_fpr,
        calibrate_on=calibrate_on,
        classes=classes,
        seed=seed,
    )
    labels = Labels(label, positive, negative)
    with _running(jobs, scheduler) as running:
        ensemble = train(
            table, validation, settings, labels=labels, running=running, out=out, force=force
        )
    summary: dict[str, Any] = ensemble.description() | {
        "validation": ensemble.validation,
        "with_comparisons": {str(n): found for n, found in ensemble.validations.items() if n},
        "classes": ensemble.classes and ensemble.classes.description(),
    }

    def blocks() -> list["Block"]:
        confusion = confusion_blocks(summary["classes"]) if ensemble.classes else []
        return [*_blocks("training", ensemble=summary), *confusion]

    _show(summary, as_json, out, blocks)


@fire.command()
def predict(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A trained ensemble.")],
    samples: Annotated[
        list[Path],
        typer.Argument(metavar="SAMPLES...", help="Spectra tables, runs, or folders of runs."),
    ],
    out: Annotated[Path, typer.Option(help="The table to write.")],
    comparison: Annotated[
        list[Path] | None, _option("The substrate with no liquid; may be repeated.", "Controls")
    ] = None,
    blank: Annotated[
        list[Path] | None, _option("A sample no stronger than it gets no LR.", "Controls")
    ] = None,
    least_signal: Annotated[
        float | None, _option("A sample with less total signal gets no LR.", "Controls")
    ] = None,
    start: Annotated[float | None, _option("Minutes at which each run begins.", "Runs")] = None,
    end: Annotated[float | None, _option("Minutes at which each run ends.", "Runs")] = None,
    keep_solvent: Annotated[
        bool, _option("Accept a window that a solvent dominates.", "Runs", "--keep-solvent")
    ] = False,
    decide: Annotated[
        bool, typer.Option("--decide", help="Add a decision, and print its error rates.")
    ] = False,
    allow_outliers: Annotated[
        bool, typer.Option("--allow-outliers", help="Give outliers an LR, though unvalidated.")
    ] = False,
    jobs: Jobs = None,
    as_json: Json = False,
    force: Force = False,
) -> None:
    """Give an opinion for each sample, with its LR or why it is withheld."""
    from evidence_core.tables import require_table_file, write_table
    from evidence_fire_debris.ensemble import prediction
    from evidence_fire_debris.ensemble.storage import load_ensemble

    require_table_file(out, force)
    with progress("Samples") as advance:
        ensemble = load_ensemble(file)
        answers = prediction.predict(
            ensemble,
            samples,
            comparison=comparison,
            blank=blank,
            least_signal=least_signal,
            start=start,
            end=end,
            keep_solvent=keep_solvent,
            decide=decide,
            allow_outliers=allow_outliers,
            jobs=jobs,
            advance=advance,
        )
        write_table(out, answers, force)
    summary = prediction.prediction_summary(ensemble, answers)
    if as_json:
        summary["predictions"] = answers.to_dict("records")
    _show(summary, as_json, out, lambda: _blocks("prediction", **summary))


@fire.command()
def study(
    table: TrainingTable,
    validation: Annotated[Path, typer.Option(help="Labelled spectra to validate on.")],
    out: Annotated[Path, typer.Option(help="The folder to write; the same command resumes there.")],
    learners: Annotated[
        list[str] | None,
        _option("Such as lda,rf; all three by default.", "Members", "--learners", "--learner"),
    ] = None,
    sizes: Annotated[
        list[str] | None,
        _option("Such as 100,2000; the paper's by default.", "Members", "--sizes", "--size"),
    ] = None,
    max_svm_size: Annotated[
        int | None,
        _option("Largest size for SVMs; no limit by default.", "Members", min=2),
    ] = None,
    members: Members = 100,
    trees: Trees = 500,
    mtry: Mtry = None,
    svm_search: SvmSearch = False,
    max_uncertainty: MaxUncertainty = 0.10,
    max_fpr: MaxFpr = 0.05,
    ions: Ions = "select",
    without_ions: WithoutIons = "",
    label: Label = "label",
    positive: Positive = "1",
    negative: Negative = None,
    report_format: Annotated[
        str, typer.Option("--format", help="Of the report: pdf, html, docx or md.")
    ] = "pdf",
    lab: Lab = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    force: Force = False,
) -> None:
    """Repeat the paper's study on this data: its Tables 2 to 6, its figures and one report."""
    from evidence_core.laboratory import load_laboratory
    from evidence_fire_debris.ensemble.settings import LEARNERS, Settings
    from evidence_fire_debris.spectra.reading import Labels
    from evidence_fire_debris.study.output import run_study, study_summary, table_blocks
    from evidence_fire_debris.study.running import Plan

    plan = Plan(
        learners=_words(",".join(learners)) if learners else LEARNERS,
        sizes=_whole_numbers("--sizes", ",".join(sizes or ())) or None,
        max_svm_size=max_svm_size,
        settings=Settings(
            members=members,
            trees=trees,
            mtry=mtry,
            svm_search=svm_search,
            ions=_ion_choice(ions),
            without_ions=_whole_numbers("--without-ions", without_ions),
            max_uncertainty=max_uncertainty,
            max_fpr=max_fpr,
            calibrate_on="familiar",
            seed=seed,
        ),
    )
    labels = Labels(label, positive, negative)
    with _running(jobs, scheduler) as running:
        result = run_study(
            table,
            validation,
            out,
            plan,
            labels=labels,
            running=running,
            report_format=report_format,
            laboratory=load_laboratory(lab),
            force=force,
        )
    summary = study_summary(result)
    _show(summary, as_json, out, lambda: table_blocks(summary))


def _show(summary: Any, as_json: bool, out: Path, blocks: Callable[[], list["Block"]]) -> None:
    if as_json:
        print_json(summary)
    else:
        print_blocks(blocks())
        typer.echo(f"Wrote {out}")


def _blocks(template: str, **values: Any) -> list["Block"]:
    from evidence_core.document import blocks_from

    return blocks_from(f"evidence_fire_debris/{template}.jinja", **values)


@contextmanager
def _running(jobs: int | None, scheduler: str | None) -> Iterator["Running"]:
    from evidence_fire_debris.training.fitting import Running

    where = " on this machine alone" if scheduler else ""

    def announce(cost: object) -> None:
        # The bar replaces `sys.stderr`, to keep a line apart from itself. `err=True` passes it by.
        typer.echo(f"Estimate for training{where}: {cost}.", file=sys.stderr)

    with progress("Training") as advance:
        yield Running(jobs=jobs, scheduler=scheduler, announce=announce, progress=advance)


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _whole_numbers(option: str, text: str) -> list[int]:
    try:
        return [int(word) for word in _words(text)]
    except ValueError:
        raise InputError(f"{option}: {text!r} is not whole numbers with commas between") from None


def _ion_choice(text: str) -> Any:
    return text if text.isalpha() else _whole_numbers("--ions", text)
