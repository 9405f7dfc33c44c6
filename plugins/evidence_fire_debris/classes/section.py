"""The class opinion in a case report, and the confusion table after training."""

from collections.abc import Mapping
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from evidence_core.document import ACCENT, DARK, LIGHT, MID, Block, Figure, blocks_from, figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas
    from matplotlib.figure import SubFigure

TEMPLATES = "evidence_fire_debris/classes"


def confusion_blocks(design: Mapping[str, Any]) -> list[Block]:
    """How the members of `ClassEnsemble.description` fared on the liquids that they left out."""
    return blocks_from(f"{TEMPLATES}/confusion.jinja", design=design)


def class_blocks(details: Mapping[str, Any]) -> list[Block]:
    """The report's section for what `class_details` recorded."""

    def class_figure(caption: str) -> Figure:
        profiles = details["nearest"]["profiles"]
        heights = [0.75 + 0.15 * len(details["design"]["names"]), *([1.75] if profiles else [])]

        def draw(canvas: "Canvas") -> None:
            parts = canvas.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
            draw_opinion(parts[0], details)
            if profiles:
                draw_profiles(parts[1], profiles)

        return figure(draw, caption, (6.3, sum(heights)))

    return blocks_from(f"{TEMPLATES}/section.jinja", **details, class_figure=class_figure)


def draw_opinion(canvas: "SubFigure", details: Mapping[str, Any]) -> None:
    """A bar a class: its belief, and beyond it the uncertainty, any of which it might have."""
    opinion, names = details["opinion"], details["design"]["names"]
    order = np.argsort(np.negative(opinion["belief"]), kind="stable")
    belief, places = np.take(opinion["belief"], order), np.arange(len(names))
    low, high = np.array(details["member_range"])[order].T
    axes = canvas.subplots()
    axes.barh(places, belief, 0.7, color=DARK, label="Belief")
    axes.barh(places, opinion["uncertainty"], 0.7, belief, color=LIGHT, label="Uncertainty")
    axes.hlines(places, low, high, ACCENT, linewidth=1.5, label="Middle 90% of the members")
    axes.plot([low, high], [places, places], "|", color=ACCENT, linestyle="none", clip_on=False)
    axes.set_yticks(
        places, [fill(names[i], 40, max_lines=1, placeholder="…") for i in order], size=8
    )
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.5, -0.5), xlabel="Share of the opinion")
    canvas.legend(loc="outside upper right", ncols=3, fontsize=8)


def draw_profiles(canvas: "SubFigure", profiles: list[Mapping[str, Any]]) -> None:
    """A panel a class of compound, with the sample's ions as bars and the reference's as marks."""
    widths = [len(profile["ions"]) + 0.5 for profile in profiles]
    panels = canvas.subplots(1, len(profiles), width_ratios=widths, sharey=True, squeeze=False)[0]
    for axes, profile in zip(panels, profiles, strict=True):
        places = np.arange(len(profile["ions"]))
        ours, theirs = np.multiply([profile["sample"], profile["reference"]], 100)
        bars = axes.bar(places, ours, 0.7, color=LIGHT, edgecolor=MID, linewidth=0.6)
        (marks,) = axes.plot(places, theirs, "D", color=ACCENT, markersize=3.5, clip_on=False)
        axes.set_xticks(places, map(str, profile["ions"]), fontsize=7)
        axes.set_xlabel(fill(f"{profile['class'].capitalize()}, m/z", 16), fontsize=8)
    top = panels[0].get_ylim()[1]
    # Square roots, as the members see them, keep the weak profiles visible.
    panels[0].set_yscale("function", functions=(lambda y: np.sqrt(np.abs(y)), np.square))
    panels[0].set(yticks=[y for y in (0, 1, 5, 10, 20, 50) if y < top], ylim=(0, 1.1 * top))
    panels[0].set_ylabel("% of the signal")
    labels = ["Sample", "Nearest reference liquid"]
    canvas.legend([bars, marks], labels, loc="outside upper right", ncols=2, fontsize=8)
