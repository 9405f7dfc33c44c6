"""The study's pictures of the weathering and dilution series."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from evidence_core.document import ACCENT, DARK, MID
from evidence_fire_debris.explanation.figures import dilution_axis, likelihood_ratio_axis
from evidence_fire_debris.explanation.ternary import ternary_axes

SERIES = ("weathering", "dilution")
_MARKERS = "os^vDPX*"


def ternary_paths(canvas: Any, series: pd.DataFrame) -> None:
    """Each path through the opinion triangle, with a large marker at its end."""
    for place, name in enumerate(SERIES, 1):
        axes = ternary_axes(canvas, 2, 1, place)
        axes.set_title(name.capitalize(), loc="left", fontweight="bold")
        for steps, style in _paths(series, name):
            masses = steps[["uncertainty", "disbelief", "belief"]].to_numpy().T
            axes.plot(*masses, **style, clip_on=False)
            end = style | {"markersize": 7, "markerfacecolor": "white", "label": None}
            axes.plot(*masses[:, -1:], **end, clip_on=False, zorder=3)
    _legend(canvas, axes)


def trends(canvas: Any, series: pd.DataFrame) -> None:
    """Opinion, likelihood ratio and outlier score against each series' level."""
    rows = {
        "projected_probability": "Projected probability",
        "uncertainty": "Uncertainty",
        "log10_lr": "",
        "outlier_score": "Outlier score",
    }
    panels = canvas.subplots(len(rows), 2, sharex="col", sharey="row")
    for column, name in zip(panels.T, SERIES, strict=True):
        for steps, style in _paths(series, name):
            levels = steps["level"] * (100 if name == "weathering" else 1)
            for axes, quantity in zip(column, rows, strict=True):
                axes.plot(levels, steps[quantity], **style)
        column[0].set_title(name.capitalize())
        column[2].axhline(0, color="black", linewidth=0.8)
        column[3].axhline(1, color="black", linewidth=0.8, linestyle="--")
    for axes, label in zip(panels[:, 0], rows.values(), strict=True):
        axes.set_ylabel(label)
    likelihood_ratio_axis(panels[2, 0])
    panels[-1, 0].set_xlabel("Evaporated (%)")
    dilution_axis(panels[-1, 1])
    _legend(canvas, panels[0, 0])


def _paths(series: pd.DataFrame, name: str) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
    for path, steps in series[series["series"] == name].groupby("path"):
        style = {
            "label": f"{path}. {steps['class'].iloc[0][:24]}",
            "color": (DARK, ACCENT, MID)[(path - 1) % 3],
            "marker": _MARKERS[(path - 1) % len(_MARKERS)],
            "linestyle": "-",
            "linewidth": 0.8,
            "markersize": 3.5,
        }
        yield steps, style


def _legend(canvas: Any, axes: Any) -> None:
    canvas.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, fontsize=7
    )
