"""A case's figures, drawn from its record."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import betainc, betaincinv

from evidence_core.document import ACCENT, DARK, LIGHT, MID, Canvas
from evidence_core.validation import draw_roc
from evidence_fire_debris.ensemble.calibration import Calibration
from evidence_fire_debris.explanation.ternary import draw_uncertainty_limit, ternary_axes

_BINS = 20
_NARROWEST_AXIS = 0.01


def draw_panels(canvas: Canvas, details: Mapping[str, Any]) -> None:
    """The opinion, the members and, for a sample that has a place on it, the hull."""
    draws = [draw_opinion, draw_members, *([draw_place_on_hull] if details["factors"] else [])]
    panels: Any = canvas.subfigures(1, len(draws), width_ratios=[1.35, 1, 1][: len(draws)])
    for draw, panel in zip(draws, panels, strict=True):
        draw(panel, details)


def draw_opinion(canvas: Canvas, details: Mapping[str, Any]) -> None:
    """The ensemble's opinion on the triangle, with the examiner's and their consensus if given."""
    axes = ternary_axes(canvas)
    draw_uncertainty_limit(axes, details["ensemble"]["settings"]["max_uncertainty"])
    for opinion, label, marker, fill in (
        (details, "Ensemble", "o", DARK),
        (details["examiner_opinion"], "Examiner", "s", "white"),
        (details["consensus"], "Consensus", "^", ACCENT),
    ):
        if opinion:
            masses = ([opinion[mass]] for mass in ("uncertainty", "disbelief", "belief"))
            axes.scatter(
                *masses, s=45, marker=marker, color=fill, edgecolors="black", linewidths=0.7,
                label=label, clip_on=False, zorder=4,
            )  # fmt: skip
    if details["examiner_opinion"]:
        marks = [one[1:] for one in axes.get_legend_handles_labels()]
        axes.legend(
            *marks, loc="upper left", bbox_to_anchor=(0.76, 1.12), fontsize=6.5, handletextpad=0
        )


def draw_members(canvas: Canvas, details: Mapping[str, Any]) -> None:
    """The members' probabilities, beside the counts that the fitted beta expects in each bin."""
    probabilities = np.array(details["member_probabilities"])
    alpha, beta = details["alpha"], details["beta"]
    reach = np.append(probabilities, betaincinv(alpha, beta, [0.002, 0.998]))
    margin = max(0.1 * np.ptp(reach), _NARROWEST_AXIS / 2)
    edges = np.linspace(max(reach.min() - margin, 0), min(reach.max() + margin, 1), _BINS + 1)
    expected = len(probabilities) * np.diff(betainc(alpha, beta, edges))

    axes = canvas.add_subplot()
    axes.hist(probabilities, edges.tolist(), color=LIGHT, edgecolor=MID, linewidth=0.6)
    axes.plot((edges[1:] + edges[:-1]) / 2, expected, ".-", color=DARK)
    axes.set(xlabel="Each member's probability", ylabel="Members")
    axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]


def draw_place_on_hull(canvas: Canvas, details: Mapping[str, Any]) -> None:
    """The validation's hull, with this sample's segment if it was answered."""
    calibration, axes = Calibration.from_json(details["calibration"]), canvas.add_subplot()
    draw_roc(
        axes,
        calibration.hull,
        threshold=calibration.threshold if details["decision_rule"] else None,
        mark=details.get("lr_score", details["score"]) if details["factors"] else None,
    )
    axes.legend().remove()
