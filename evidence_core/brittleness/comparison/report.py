"""A comparison of models as one page, with its figures and tables as files beside it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from evidence_core.brittleness.comparison import figures as model_figures
from evidence_core.brittleness.comparison.ranking import Comparison, ModelBrittleness
from evidence_core.brittleness.comparison.surfaces import single_numbers
from evidence_core.cores import map_on_cores
from evidence_core.document.blocks import Block, Document, Figure
from evidence_core.document.drawing import Drawing, drawn
from evidence_core.document.figures import Canvas
from evidence_core.document.publishing import publish
from evidence_core.document.wording import blocks_from
from evidence_core.files import PathLike, writing_folder
from evidence_core.json_values import to_json
from evidence_core.laboratory import Laboratory
from evidence_core.progress import Advance
from evidence_core.tables import write_table

PAGE = "index.html"
SUMMARY = "brittleness.json"
TEMPLATE = "evidence_core/brittleness/comparison.jinja"

_WIDTH = 6.3


def ranking_blocks(comparison: Comparison) -> list[Block]:
    """The ranking alone, for a terminal."""
    return blocks_from(TEMPLATE, summary=comparison.to_dict(), picture=None)


@attrs.frozen
class _Plot:
    draw: Callable[[Canvas], object]
    height: float

    def drawing(self, _: Advance) -> Drawing:
        """Written out in both forms, since the page takes one and the folder the other."""
        drawing = Drawing(drawn(self.draw, (_WIDTH, self.height)))
        for form in ("svg", "png"):
            getattr(drawing, form)
        return drawing


def _plots(comparison: Comparison) -> dict[str, _Plot]:
    """By name. The surfaces are slow, and stand at both ends, where the processes start."""
    results = {result.base.model.name: result for result in comparison.models}
    surfaces = {name: result.surface for name, result in results.items() if result.surface}
    plots = {}
    if len(surfaces) > 1:
        draw = partial(model_figures.draw_overview, surfaces=surfaces)
        plots["surfaces"] = _Plot(draw, 2.9 * ((len(surfaces) + 1) // 2))
    models = comparison.to_dict()["models"]
    for group in sorted({model["group"] for model in models}):
        if len(alike := [model for model in models if model["group"] == group]) > 1:
            draw = partial(model_figures.draw_ranking, models=alike)
            name = "ranking" if group == 1 else f"ranking-{group}"
            plots[name] = _Plot(draw, 0.8 + 0.3 * len(alike))
    for name, result in results.items():
        draw = partial(model_figures.draw_cases, populations=result.populations)
        plots[f"{name}-cases"] = _Plot(draw, 2.8)
    for name, surface in surfaces.items():
        plots[f"{name}-surface"] = _Plot(partial(model_figures.draw_views, surface=surface), 5.6)
    return plots


def _page(comparison: Comparison, drawings: dict[str, Drawing]) -> Document:
    def picture(name: str, caption: str) -> list[Figure]:
        return [Figure(drawings[name], caption, _WIDTH)] if name in drawings else []

    summary = comparison.to_dict()
    blocks = blocks_from(TEMPLATE, summary=summary, picture=picture)
    marks = dict.fromkeys(mark for model in summary["models"] for mark in model["marks"])
    return Document("Brittleness of models", blocks, marks=marks)


def write_comparison(
    comparison: Comparison,
    folder: PathLike,
    force: bool = False,
    page: str = PAGE,
    laboratory: Laboratory | None = None,
    *,
    jobs: int | None = None,
    advance: Advance | None = None,
) -> Path:
    """Write the page, the summary as JSON, the figures and the cases. Returns the page's path."""
    plots = _plots(comparison)
    found = map_on_cores(_Plot.drawing, plots.values(), jobs=jobs, advance=advance)
    drawings = dict(zip(plots, found, strict=True))
    with writing_folder(folder, force) as scratch:
        publish(lambda: _page(comparison, drawings), scratch / page, laboratory)
        (scratch / SUMMARY).write_text(to_json(comparison), encoding="utf-8")
        for name, drawing in drawings.items():
            (scratch / f"{name}.png").write_bytes(drawing.png)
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
