"""A study as a folder: its tables as CSV, its figures, and one report."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import attrs

from evidence_core import (
    PathLike,
    installed,
    plain,
    protecting_files,
    require_free,
    stage,
    write_file,
    writing_folder,
)
from evidence_core.document import (
    Block,
    Document,
    Figure,
    blocks_from,
    figure,
    publish,
    template_overrides,
    text_from,
)
from evidence_core.laboratory import Laboratory
from evidence_core.tables import write_table
from evidence_fire_debris.spectra.reading import Labels, SpectraSource
from evidence_fire_debris.study import plots
from evidence_fire_debris.study.running import FEATURED_SIZE, Plan, Study, study
from evidence_fire_debris.study.series import series_blocks
from evidence_fire_debris.study.tables import TABLE_NAMES
from evidence_fire_debris.study.trials import Trial
from evidence_fire_debris.training.fitting import Running

CHECKPOINTS = "checkpoints"


@protecting_files()
def run_study(
    training: SpectraSource,
    validation: SpectraSource,
    out: PathLike,
    plan: Plan | None = None,
    *,
    labels: Labels | None = None,
    running: Running | None = None,
    report_format: str = "pdf",
    laboratory: Laboratory | None = None,
    force: bool = False,
) -> Study:
    """Run the study into the folder `out`. After an interruption, the same call takes it up."""
    report = f"study.{report_format.lstrip('.')}"
    installed().renderer(report)
    for name in (report, *(f"{table}.csv" for table in TABLE_NAMES)):
        require_free(Path(out, name), force)
    checkpoints, running = Path(out, CHECKPOINTS), running or Running()
    studying, writing = running.during(0, 0.9), stage(running.progress, 0.9)
    result = study(
        training, validation, plan, labels=labels, running=studying, checkpoints=checkpoints
    )

    with template_overrides(laboratory.templates if laboratory else None):
        figures = study_figures(result)
    writing(1, 2)
    caution = {"caution": "; ".join(result.marks)} if result.marks else {}
    with writing_folder(out, force) as folder:
        for name, table in result.tables.items():
            write_table(folder / f"{name}.csv", table.assign(**caution))
        for name, picture in figures.items():
            write_file(folder / "figures" / f"{name}.png", picture.png)
        publish(lambda: study_report(result, figures), folder / report, laboratory)
    writing(2, 2)
    return result


def study_summary(result: Study) -> dict[str, Any]:
    """The settings, the data and Tables 1 to 6, as strict JSON."""
    material, featured = result.material, result.featured
    settings = attrs.asdict(featured.settings)
    tables = {
        name: table for name, table in result.tables.items() if name not in ("opinions", "series")
    }
    summary: dict[str, Any] = plain(
        {
            "settings": {key: x for key, x in settings.items() if key not in featured.name},
            "ions": material.pretreatment.ions,
            "training_data": material.training_data,
            "validation_data": material.validation_data,
            "protocol": "the paper's: familiar substrates only",
            "notes": material.notes,
            "marks": result.marks,
            "featured": featured.name | {"rates": featured.validation["rates"]},
            **{name: table.to_dict("records") for name, table in tables.items()},
        }
    )
    return summary


def table_blocks(summary: Mapping[str, Any]) -> list[Block]:
    """Tables 2 to 5, which the terminal shows too."""
    return blocks_from("evidence_fire_debris/study/tables.jinja", **summary)


def study_figures(result: Study) -> dict[str, Figure]:
    """The figures by file name. Each learner is shown at the paper's size and at its largest."""
    labels = result.validation.required_labels()
    by_learner: dict[str, list[Trial]] = {}
    for trial in result.trials:
        by_learner.setdefault(trial.settings.learner, []).append(trial)

    def drawn(kind: str, draw: Any, inches: tuple[float, float], **values: Any) -> Figure:
        caption = text_from("evidence_fire_debris/study/captions.jinja", kind=kind, **values)
        return figure(partial(_marked, draw, result.marks), caption, inches)

    tables = result.tables
    trends = partial(
        plots.draw_trends, uncertainty=tables["table3_uncertainty"], areas=tables["table4_auc"]
    )
    largest = [trials[-1] for trials in by_learner.values()]
    figures = {
        "trends": drawn("trends", trends, (6.3, 2.9)),
        "roc": drawn("roc", partial(plots.draw_curves, trials=largest, labels=labels), (4.2, 4.0)),
    }
    for learner, trials in by_learner.items():
        usual = min(trials, key=lambda trial: abs(trial.name["size"] - FEATURED_SIZE))
        for trial in dict.fromkeys((usual, trials[-1])):
            draw = partial(plots.draw_opinions, trial=trial, labels=labels)
            name = f"ternary_{learner}_{trial.settings.size}"
            figures[name] = drawn("ternary", draw, (6.3, 3.0), **trial.name)
    if result.featured.calibration is not None:
        draw = partial(plots.draw_opinions, trial=result.featured, labels=labels, eligible=True)
        counts = {"eligible": int(result.featured.answered.sum()), "samples": len(labels)}
        figures["eligible"] = drawn("eligible", draw, (6.3, 3.0), **counts)
        draw = partial(plots.draw_hull, trial=result.featured, labels=labels)
        figures["roc_hull"] = drawn("hull", draw, (4.2, 4.0))
    return figures


def _marked(draw: Any, marks: tuple[str, ...], canvas: Any) -> None:
    """A figure is also a file of its own, and must carry the marks that the report's pages do."""
    draw(canvas)
    if marks:
        canvas.supxlabel("; ".join(marks), fontsize=5.5)


def study_report(result: Study, figures: Mapping[str, Figure]) -> Document:
    summary = study_summary(result)
    blocks = blocks_from(
        "evidence_fire_debris/study/report.jinja",
        **summary,
        figures=figures,
        series=series_blocks(result.tables["series"]),
    )
    return Document("Fire debris: a study of opinion ensembles", blocks, marks=result.marks)
