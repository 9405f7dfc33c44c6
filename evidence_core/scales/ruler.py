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
    canvas: Canvas,
    log10_lr: float | Sequence[float],
    scale: Scale,
    result: str | Sequence[str],
    sides: str,
    starts: Sequence[str],
    names: Sequence[str] = (),
) -> None:
    """The bands on both sides of 1, at equal widths, and a row for each LR with its `result`.

    `starts` labels where each band starts, and `names` the rows.
    """
    axes, bands = canvas.subplots(), len(scale.bands)
    for index, band in enumerate(scale.bands):
        grey = "white" if band.neutral else str(0.97 - 0.25 * index / bands)
        for edge in (index, -index - 1):
            axes.axvspan(edge, edge + 1, facecolor=grey, edgecolor="0.55", linewidth=0.5)
    rows = list(zip(np.atleast_1d(log10_lr), np.atleast_1d(result), strict=True))
    for row, (value, words) in enumerate(rows):
        position = ruler_position(value, scale)
        axes.plot(
            [0, position], [row, row], "-D", color=DARK, markevery=[1], markersize=5, clip_on=False
        )
        inward = (
            "right" if position > 0.4 * bands else "left" if position < -0.4 * bands else "center"
        )
        paper = {"facecolor": "white", "linewidth": 0, "pad": 0.8}
        axes.text(position, row - 0.22, words, ha=inward, va="bottom", weight="bold", bbox=paper)
    edges = range(1 - bands, bands)
    labels = [("1/" if edge < 0 else "") + starts[abs(edge)] for edge in edges]
    # The side of the defence has long labels, which alternate between two lines.
    labels = ["\n" * (edge % 2) + label for edge, label in zip(edges, labels, strict=True)]
    axes.set_xticks(edges, labels, fontsize=8)
    axes.set_yticks(range(len(names)), names)
    axes.tick_params(axis="y", length=0)
    axes.set_xlabel(sides, fontsize=8.5)
    axes.set(xlim=(-bands - 0.02, bands + 0.02), ylim=(len(rows) - 0.7, -0.8))
    axes.spines[:].set_visible(False)
