"""An audit's figures, drawn from its JSON."""

import textwrap
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from evidence_core.document.figures import ACCENT, DARK, LIGHT, MID, Canvas, power_of_ten

if TYPE_CHECKING:
    from matplotlib.axis import Axis

ROW_CHARACTERS = 56

_BAR_STYLES: dict[str, dict[str, Any]] = {
    "change_below": {"label": "1 standard deviation lower", "color": LIGHT, "hatch": "////"},
    "change_above": {"label": "1 standard deviation higher", "color": DARK},
}
_SCOPE_STYLES: dict[str, dict[str, Any]] = {
    "combined": {"label": "all inputs", "fill": True, "color": "#9fb3c8"},
    "measurement": {"label": "measurements", "color": DARK, "linestyle": "-"},
    "assumptions": {"label": "assumptions", "color": ACCENT, "linestyle": "--"},
    "reference": {"label": "reference data", "color": "black", "linestyle": ":"},
}
_CLIFF_STYLES: dict[str, dict[str, Any]] = {
    "flip": {"label": "support changes side", "color": ACCENT, "linestyle": "--"},
    "band_change": {"label": "band changes", "color": MID, "linestyle": ":"},
    "withholding": {"label": "LR withheld", "color": "black", "linestyle": "-."},
}


def draw_tornado(factors: Sequence[Mapping[str, Any]], canvas: Canvas) -> None:
    axes = canvas.subplots()
    rows = np.arange(len(factors))
    for offset, (key, style) in zip((-0.19, 0.19), _BAR_STYLES.items(), strict=True):
        changes = [factor[key] for factor in factors]
        lengths = [change or 0.0 for change in changes]
        bars = axes.barh(rows + offset, lengths, 0.38, edgecolor=DARK, **style)
        axes.bar_label(bars, ["no LR" if change is None else "" for change in changes], padding=3)
    axes.axvline(0, color="black", linewidth=0.8, linestyle="-")
    axes.set_yticks(rows, [_label(factor["name"]) for factor in factors], fontsize=8)
    axes.set_xlabel("Change in log₁₀ LR")
    axes.use_sticky_edges = False
    axes.invert_yaxis()
    canvas.legend(loc="outside upper center", ncols=2)


def draw_specifications(rows: Sequence[Mapping[str, Any]], canvas: Canvas) -> None:
    """Each row's `log10_lr` with its `text` in the margin, and a line over any `range`."""
    axes = canvas.subplots()
    for place, row in enumerate(rows):
        value, colour = row["log10_lr"], ACCENT if row["opposed"] else DARK
        if row["range"]:
            axes.plot(row["range"], [place] * 2, "|-", color=colour, markersize=6)
        if value is not None:
            axes.plot(value, place, "D" if row["opposed"] else "o", color=colour, markersize=5)
        margin = axes.get_yaxis_transform()
        axes.text(1.02, place, row["text"], transform=margin, va="center", color=colour, fontsize=8)
    axes.axvline(0, color="black", linewidth=0.8, linestyle="-")
    if rows[0]["log10_lr"] is not None:
        axes.axvline(rows[0]["log10_lr"], color=MID, linewidth=0.8, linestyle=":")
    low, high = axes.get_xlim()
    labels = [_label(row["label"], ROW_CHARACTERS) for row in rows]
    axes.set_yticks(range(len(rows)), labels, fontsize=8, linespacing=0.85)
    axes.set(xlim=(min(low, -1.1), max(high, 1.1)), ylim=(len(rows) - 0.4, -0.6))
    axes.set_xlabel("Likelihood ratio (below 1: defence; above 1: prosecution)", fontsize=8)
    axes.grid(axis="y", color=LIGHT, linewidth=0.4, linestyle="-")
    label_powers(axes.xaxis, 4)


def draw_histogram(histogram: Mapping[str, Any], canvas: Canvas) -> None:
    axes = canvas.subplots()
    edges = histogram["band_edges"]
    for number, ((low, high), label) in enumerate(
        zip(pairwise(edges), histogram["band_labels"], strict=True)
    ):
        axes.axvspan(low, high, color="#f0f0f0" if number % 2 else "white", linewidth=0, zorder=0)
        width = (high - low) / (edges[-1] - edges[0])
        if width > 0.025:
            upright = width < 0.11
            axes.text(
                (low + high) / 2,
                0.98,
                label if upright and width < 0.05 else textwrap.fill(label, 18 if upright else 11),
                transform=axes.get_xaxis_transform(),
                rotation=90 * upright,
                ha="center",
                va="top",
                fontsize=7,
            )
    shares = histogram["shares"]
    for scope, style in _SCOPE_STYLES.items():
        if scope in shares:
            axes.stairs(100 * np.array(shares[scope]), histogram["edges"], **style)
    top = 100 * max(max(values) for values in shares.values()) or 1
    axes.vlines(histogram["case"], 0, 1.05 * top, color="black", linestyle="-", linewidth=1)
    axes.plot(histogram["case"], 1.05 * top, "o", color="black", label="this case")
    axes.set(xlim=(edges[0], edges[-1]), ylim=(0, 1.8 * top), ylabel="Share of draws (%)")
    axes.set_xlabel("Likelihood ratio (below 1: for the defence; above 1: for the prosecution)")
    axes.set_yticks([tick for tick in axes.get_yticks() if tick <= min(100, 1.2 * top)])
    label_powers(axes.xaxis)
    canvas.legend(loc="outside upper center", ncols=5, columnspacing=1.2)


def draw_profile(profile: Mapping[str, Any], canvas: Canvas) -> None:
    axes = canvas.subplots()
    axes.axhline(0, color="black", linewidth=0.8, linestyle="-")
    axes.plot(profile["positions"], np.array(profile["log10_lr"], float), "-", color=DARK)
    axes.plot(*profile["case"], "o", color="black", label="this case", zorder=3)
    for change, position in profile["cliffs"].items():
        axes.axvline(position, **_CLIFF_STYLES[change])
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, -0.5), max(high, 1.1))
    axes.update_datalim([(position, 0) for position in profile["positions"]])
    axes.autoscale_view(scaley=False)
    unit = ", in standard deviations along its steepest direction" if profile["in_sd"] else ""
    axes.set(xlabel=textwrap.fill(profile["factor"] + unit, 100), ylabel="Likelihood ratio")
    axes.locator_params(axis="x", nbins=6)
    label_powers(axes.yaxis)
    canvas.legend(loc="outside upper center", ncols=4)


def _label(text: str, width: int = 46) -> str:
    return textwrap.fill(text[:1].upper() + text[1:], width, max_lines=2, placeholder=" …")


def label_powers(axis: "Axis", steps: int | None = None) -> None:
    """Label an axis of log10 LRs with the LRs, those below 1 as fractions, as the text has them."""
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator(steps or "auto", integer=True))
    axis.set_major_formatter(lambda power, _: "1/" * int(power < 0) + power_of_ten(abs(power)))
