"""Figures of whole models: surfaces, maps, and the distances of random cases to a flip."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.patheffects import withStroke
from matplotlib.ticker import EngFormatter, MaxNLocator

from evidence_core.arrays import FloatArray
from evidence_core.brittleness.audit.figures import label_powers
from evidence_core.brittleness.comparison.scores import CaseDistances
from evidence_core.brittleness.comparison.surfaces import Axis, Surface
from evidence_core.brittleness.verdict import REACH
from evidence_core.document.figures import ACCENT, DARK, MID, Canvas, power_of_ten
from evidence_core.scales import MAX_STATED_LOG10_LR

# Its lightness rises with the value, so it reads in black and white.
COLOURS = "viridis"
POPULATION_STYLES: dict[str, dict[str, Any]] = {
    "prosecution": {"label": "prosecution true", "marker": "o", "color": DARK},
    "defence": {"label": "defence true", "marker": "x", "color": ACCENT},
    "ranges": {"label": "plausible ranges", "marker": "+", "color": MID},
    "example": {"label": "near the base case", "marker": "+", "color": MID},
}


def draw_views(canvas: Canvas, surface: Surface) -> None:
    """The surface in three dimensions above its map, on a linear scale and on a logarithmic one."""
    top, bottom = canvas.subfigures(2, 1, squeeze=False, height_ratios=(1.2, 1))[:, 0]
    for column, log in enumerate((False, True), 1):
        relief = top.add_subplot(1, 2, column, projection="3d")
        draw_relief(relief, surface, log)
        relief.set_title("Logarithmic scale" if log else "Linear scale", y=0.92)
        draw_map(bottom.add_subplot(1, 2, column), surface, log)


def draw_overview(canvas: Canvas, surfaces: Mapping[str, Surface]) -> None:
    """Each model's surface on a linear scale, two to a row."""
    columns = min(2, len(surfaces))
    for number, (name, surface) in enumerate(surfaces.items(), 1):
        axes = canvas.add_subplot(-(-len(surfaces) // 2), columns, number, projection="3d")
        draw_relief(axes, surface, log=False)
        axes.set_title(name, y=0.92)


def draw_relief(axes: Any, surface: Surface, log: bool) -> None:
    heights = _heights(surface, log)
    x, y = np.meshgrid(_places(surface.x), _places(surface.y))
    if np.isfinite(heights).any():
        axes.plot_surface(
            x, y, heights, cmap=COLOURS, rstride=1, cstride=1, linewidth=0, antialiased=False
        )
    _label(axes, surface, ticks=3)
    axes.text2D(0.07, 0.78, "LR", transform=axes.transAxes, fontsize=8)
    _label_heights(axes.zaxis, log)
    axes.locator_params(axis="z", nbins=5)
    axes.tick_params(labelsize=7, pad=0)
    axes.view_init(elev=28, azim=-118)
    axes.set_box_aspect(None, zoom=0.86)


def draw_map(axes: Any, surface: Surface, log: bool) -> None:
    x, y = _places(surface.x), _places(surface.y)
    axes.patch.set(hatch="////", edgecolor=MID)
    mesh = axes.pcolormesh(x, y, _heights(surface, log), cmap=COLOURS, shading="nearest")
    bar = axes.figure.colorbar(mesh, ax=axes, label="LR")
    _label_heights(bar.ax.yaxis, log)
    if (surface.log10_lr < 0).any() and (surface.log10_lr > 0).any():
        contour = axes.contour(x, y, surface.log10_lr, [0], colors="white", linewidths=0.7)
        contour.set_path_effects([withStroke(linewidth=1.5, foreground="black")])
    _label(axes, surface, ticks=4)
    axes.tick_params(labelsize=7)


def draw_cases(canvas: Canvas, populations: Mapping[str, CaseDistances]) -> None:
    """Each random case's LR against its distance to a flip."""
    axes = canvas.subplots()
    for name, cases in list(populations.items())[::-1]:
        near = np.isfinite(cases.distance)
        stated = cases.log10_lr[near].clip(-MAX_STATED_LOG10_LR, MAX_STATED_LOG10_LR)
        axes.scatter(cases.distance[near], stated, 9, linewidths=0.6, **POPULATION_STYLES[name])
    axes.axvline(1, color="black", linestyle="--", linewidth=0.8)
    axes.axhline(0, color="black", linestyle="-", linewidth=0.8)
    axes.set(xlim=(0, REACH), xlabel="Distance to a flip, in standard deviations", ylabel="LR")
    label_powers(axes.yaxis)
    canvas.legend(loc="outside upper center", ncols=3, markerscale=2, reverse=True)


def draw_ranking(canvas: Canvas, models: Sequence[Mapping[str, Any]]) -> None:
    axes = canvas.subplots()
    scores, errors = ([model[key] or 0 for model in models] for key in ("score", "score_error"))
    axes.barh([model["model"] for model in models], scores, 0.6, xerr=errors, color="#9fb3c8")
    axes.set_xlabel("Brittleness score (0: no case is near a flip; 1: every case lies on one)")
    axes.set_xlim(left=0)
    axes.invert_yaxis()


def _heights(surface: Surface, log: bool) -> FloatArray:
    stated = surface.log10_lr.clip(-MAX_STATED_LOG10_LR, MAX_STATED_LOG10_LR)
    return stated if log else 10**stated


def _label_heights(axis: Any, log: bool) -> None:
    if log:
        label_powers(axis)
    elif axis.get_view_interval()[1] >= 10_000:
        axis.set_major_formatter(EngFormatter(sep=""))


def _places(axis: Axis) -> FloatArray:
    return np.log10(axis.values) if axis.log else axis.values


def _label(axes: Any, surface: Surface, ticks: int) -> None:
    for drawn, axis in ((axes.xaxis, surface.x), (axes.yaxis, surface.y)):
        drawn.set_label_text(axis.name, fontsize=8)
        drawn.set_major_locator(MaxNLocator(ticks, integer=axis.log))
        if axis.log:
            drawn.set_major_formatter(power_of_ten)
