"""A comparison of models as one page, with its figures and tables as files beside it."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from evidence_core.brittleness.comparison import figures as model_figures
from evidence_core.brittleness.comparison.ranking import Comparison, ModelBrittleness
from evidence_core.brittleness.comparison.surfaces import single_numbers
from evidence_core.document.blocks import Block, Document, Figure
from evidence_core.document.figures import figure
from evidence_core.document.publishing import publish
from evidence_core.document.wording import blocks_from
from evidence_core.files import PathLike, writing_folder
from evidence_core.json_values import to_json
from evidence_core.laboratory import Laboratory
from evidence_core.tables import write_table

PAGE = "index.html"
SUMMARY = "brittleness.json"
TEMPLATE = "evidence_core/brittleness/comparison.jinja"


def ranking_blocks(comparison: Comparison) -> list[Block]:
    """The ranking alone, for a terminal."""
    return blocks_from(TEMPLATE, summary=comparison.to_dict(), picture=None)


def _page(comparison: Comparison, figures: dict[str, Figure]) -> Document:
    """The page. Its figures are also put into `figures`, by file name."""
    summary = comparison.to_dict()
    results = {result.base.model.name: result for result in comparison.models}
    surfaces = {name: result.surface for name, result in results.items() if result.surface}
    drawings: dict[str, tuple[Any, float]] = {
        "surfaces": (
            partial(model_figures.draw_overview, surfaces=surfaces),
            2.9 * ((len(surfaces) + 1) // 2),
        ),
    }
    for group in {model["group"] for model in summary["models"]}:
        alike = [model for model in summary["models"] if model["group"] == group]
        draw = partial(model_figures.draw_ranking, models=alike)
        drawings["ranking" if group == 1 else f"ranking-{group}"] = draw, 0.8 + 0.3 * len(alike)
    for name, result in results.items():
        draw = partial(model_figures.draw_cases, populations=result.populations)
        drawings[f"{name}-cases"] = draw, 2.8
    for name, surface in surfaces.items():
        drawings[f"{name}-surface"] = partial(model_figures.draw_views, surface=surface), 5.6

    def picture(name: str, caption: str) -> Figure:
        draw, height = drawings[name]
        figures[f"{name}.png"] = figure(draw, caption, (6.3, height))
        return figures[f"{name}.png"]

    blocks = blocks_from(TEMPLATE, summary=summary, picture=picture)
    marks = dict.fromkeys(mark for model in summary["models"] for mark in model["marks"])
    return Document("Brittleness of models", blocks, marks=marks)


def write_comparison(
    comparison: Comparison,
    folder: PathLike,
    force: bool = False,
    page: str = PAGE,
    laboratory: Laboratory | None = None,
) -> Path:
    """Write the page, the summary as JSON, the figures and the cases. Returns the page's path."""
    figures: dict[str, Figure] = {}
    with writing_folder(folder, force) as scratch:
        publish(lambda: _page(comparison, figures), scratch / page, laboratory)
        (scratch / SUMMARY).write_text(to_json(comparison), encoding="utf-8")
        for name, drawn in figures.items():
            (scratch / name).write_bytes(drawn.png)
        for result in comparison.models:
            write_table(scratch / f"{result.base.model.name}-cases.csv", _case_columns(result))
    return Path(folder) / page


def _case_columns(result: ModelBrittleness) -> dict[str, Any]:
    """A row a random case. A distance is blank where it has no LR or no flip within reach."""
    parts = [
        {
            "cases_from": np.full(population.cases.cases, name),
            **single_numbers(population.cases),
            "log10_lr": _blank_if_infinite(population.log10_lr),
            "distance_to_flip": _blank_if_infinite(population.distance),
            "distance_to_flip_by_measurements": _blank_if_infinite(population.measurement_distance),
        }
        for name, population in result.populations.items()
    ]
    shared = [column for column in parts[0] if all(column in part for part in parts)]
    return {column: np.concatenate([part[column] for part in parts]) for column in shared}


def _blank_if_infinite(distances: Any) -> Any:
    return np.where(np.isinf(distances), np.nan, distances)
