"""A picture of where a likelihood ratio lies on its verbal scale."""

from collections.abc import Sequence

import numpy as np

from evidence_core.document.figures import DARK, Canvas
from evidence_core.scales import MAX_STATED_LOG10_LR, Scale


def ruler_position(log10_lr: float, scale: Scale) -> float:
    """How many bands from an LR of 1 a result lies. Negative is the defence's side."""
    edges = [0.0, *scale.log10_edges, MAX_STATED_LOG10_LR + 1e-6]
    position = np.interp(abs(log10_lr), edges, range(len(edges)))
    return float(np.copysign(position, log10_lr))


def draw_ruler(
    canvas: Canvas, log10_lr: float, scale: Scale, result: str, sides: str, starts: Sequence[str]
) -> None:
    """The bands on both sides of 1, at equal widths. `starts` labels where each band starts."""
    position, bands = ruler_position(log10_lr, scale), len(scale.bands)
    axes = canvas.subplots()
    for index, band in enumerate(scale.bands):
        grey = "white" if band.neutral else str(0.95 - 0.4 * index / bands)
        axes.barh(0, [1, -1], 1, [index, -index], color=grey, edgecolor="0.3", linewidth=0.5)
    axes.plot(position, 0.85, "v", color=DARK, markersize=9, clip_on=False)
    axes.vlines(position, -0.5, 0.7, color=DARK, linewidth=2, clip_on=False)
    side = "right" if position > 0.4 * bands else "left" if position < -0.4 * bands else "center"
    axes.text(position, 1.35, result, ha=side, va="bottom", weight="bold")
    edges = range(1 - bands, bands)
    labels = [starts[abs(edge)] for edge in edges]
    axes.set_xticks(edges, labels, fontsize=7, rotation=0 if bands <= 7 else 45)
    axes.set_xlabel(sides, fontsize=8)
    axes.set(xlim=(-bands - 0.05, bands + 0.05), ylim=(-0.55, 1.3), yticks=[])
    axes.spines[:].set_visible(False)
