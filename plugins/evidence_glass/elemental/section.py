"""The elemental model's part of a case report."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from evidence_core.document import (
    ACCENT,
    DARK,
    LIGHT,
    MID,
    Block,
    blocks_from,
    figure,
    power_of_ten,
)
from evidence_core.validation import Calibrator
from evidence_glass.elemental.notes import TEMPLATES, note

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas


def blocks(evaluation: Mapping[str, Any]) -> list[Block]:
    def draw(canvas: "Canvas") -> None:
        left, right = canvas.subplots(1, 2)
        _draw_differences(left, evaluation["details"])
        _draw_calibration(right, evaluation)

    height = min(max(2.8, 0.16 * len(evaluation["details"]["variables"])), 8)
    picture = figure(draw, note("figure"), (6.3, height))
    return blocks_from(f"{TEMPLATES}/section.jinja", evaluation=evaluation, figure=picture)


def _draw_differences(axes: "Axes", details: Mapping[str, Any]) -> None:
    differences = details["standardised_differences"]
    places = np.arange(len(differences))
    reach = max(4, 1.1 * np.abs(differences).max())
    axes.axvspan(-2, 2, color=LIGHT, linewidth=0)
    axes.axvline(0, color=MID, linewidth=0.8)
    axes.plot(differences, places, "o", color=DARK)
    axes.set_yticks(places, details["variables"])
    axes.set(xlim=(-reach, reach), ylim=(len(places) - 0.5, -0.5))
    axes.set_xlabel("Difference, in standard errors")


def _draw_calibration(axes: "Axes", evaluation: Mapping[str, Any]) -> None:
    from matplotlib.ticker import MaxNLocator

    calibrator = Calibrator.from_json(evaluation["validation"]["calibrator"])
    raw = evaluation["raw_log10_lr"]
    # Raw values of different sources reach the thousands, so the axis is linear only near zero.
    low, high = np.arcsinh([min(raw or 0, -10) * 1.5, max(raw or 0, 10) * 1.5])
    scores = np.sinh(np.linspace(low, high, 2000))
    axes.axhline(0, color=MID, linewidth=0.8, linestyle=":")
    axes.plot(scores, calibrator.apply(scores), color=DARK)
    if evaluation["log10_lr"] is not None:
        axes.plot(raw, evaluation["log10_lr"], "D", color=ACCENT, mec="black", label="This case")
        axes.legend(loc="upper left")
    if scores[0] < -50:
        axes.set_xscale("symlog", linthresh=10)
        axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(power_of_ten)
    axes.set(xlabel="Raw value (log10)", ylabel="Likelihood ratio")
