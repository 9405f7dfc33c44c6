"""The plot of fragments, and the refractive-index models' section of a report."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from evidence_core.document import (
    DARK,
    LIGHT,
    Block,
    Canvas,
    Figure,
    blocks_from,
    figure,
    text_from,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Summary = Mapping[str, Any]

# Glass further than this from every control is plainly different.
_NEAR = 4e-4
_MAX_LABELLED_ROWS = 40


def findings_blocks(evaluation: Mapping[str, Any]) -> list[Block]:
    """Every fragment, each comparison, and what was estimated from tables."""
    details = {"grouped": False, "pairs": [], "surveys": [], **evaluation["details"]}
    windows, groups = details["windows"], details["groups"]
    numbered = "window_count" in details
    names = ("Window", "Group") if numbered else ("Control", "Recovered")
    return blocks_from(
        "evidence_glass/findings.jinja",
        **details,
        window_name=names[0],
        group_name=names[1],
        numbered=numbered,
        sigma=evaluation["inputs"]["sigma"]["value"],
        spread_limit=evaluation["inputs"]["spread_limit"]["value"],
        plot=[fragments_figure(windows, groups, None if numbered else names)] if groups else [],
    )


def fragments_figure(
    windows: Sequence[Summary], groups: Sequence[Summary], labels: Sequence[str] | None = None
) -> Figure:
    """A row of points for each window and group, enlarged where far glass would crowd the rest."""
    samples = [*windows, *groups]
    names = labels or [
        f"{name} {sample['number']} ({sample['count']})"
        for name, some in (("Window", windows), ("Group", groups))
        for sample in some
    ]
    low, high = _extent(windows or groups)
    lowest, highest = _extent(samples)
    enlarged = highest - lowest > 2 * (high - low + 2 * _NEAR)

    def draw(canvas: Canvas) -> None:
        panels = canvas.subplots(1, 1 + enlarged, sharey=True, squeeze=False)[0]
        for axes in panels:
            _draw_rows(axes, samples, len(windows))
        step = 1 + len(samples) // _MAX_LABELLED_ROWS
        panels[0].set_yticks(range(0, len(samples), step), names[::step])
        panels[0].set_ylim(len(samples) - 0.4, -0.6)
        if enlarged:
            panels[1].set_xlim(low - _NEAR, high + _NEAR)

    caption = text_from(
        "evidence_glass/fragments_caption.jinja", windows=windows, enlarged=enlarged
    )
    return figure(draw, caption, (6.3, min(0.8 + 0.28 * len(samples), 8)))


def _draw_rows(axes: "Axes", samples: Sequence[Summary], windows: int) -> None:
    for row, sample in enumerate(samples):
        values = sample["values"]
        if row < windows:
            axes.axvspan(values[0], values[-1], color=LIGHT, zorder=0)
        # Neighbours alternate above and below the row, so that equal values do not hide each other.
        heights = [row + 0.14 * ((i + 1) % 3 - 1) for i in range(len(values))]
        face = "white" if row < windows else DARK
        axes.scatter(values, heights, s=14, facecolors=face, edgecolors=DARK, linewidths=0.8)
        axes.vlines(sample["mean"], row - 0.35, row + 0.35, color="black", linewidth=0.8)
    axes.set_xlabel("Refractive index")
    axes.locator_params(axis="x", nbins=4)


def _extent(samples: Sequence[Summary]) -> tuple[float, float]:
    return min(one["values"][0] for one in samples), max(one["values"][-1] for one in samples)
