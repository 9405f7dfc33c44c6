"""The elemental model's parts of a case report."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from evidence_core import FloatArray
from evidence_core.document import (
    ACCENT,
    DARK,
    LIGHT,
    MID,
    Block,
    Canvas,
    blocks_from,
    figure,
)
from evidence_glass.elemental.fitting.calibration import Curve
from evidence_glass.elemental.notes import TEMPLATES, caution

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A difference in one variable that a statement calls clear, in standard errors.
CLEAR_DIFFERENCE = 4.0


def findings_blocks(evaluation: Mapping[str, Any]) -> list[Block]:
    case = _case(evaluation)
    pair, names = case["pairs"][case["strongest"]], case["variables"]
    differences = np.array(pair["standardised_differences"])
    caption = caution("differences figure", pair=pair, several=len(case["pairs"]) > 1)
    return blocks_from(
        f"{TEMPLATES}/findings.jinja",
        case=case,
        differing=np.array(names)[np.abs(differences) > CLEAR_DIFFERENCE].tolist(),
        figure=figure(lambda on: _draw_differences(on, names, differences), caption, (6.3, 1.6)),
    )


def matrix_blocks(evaluation: Mapping[str, Any]) -> list[Block]:
    return blocks_from(f"{TEMPLATES}/matrix.jinja", case=evaluation["details"])


def annex_blocks(evaluation: Mapping[str, Any]) -> list[Block]:
    curves = _curves(evaluation)
    caption = caution("calibration figure", curves=len(curves))
    picture = figure(lambda on: _draw_calibration(on.subplots(), curves), caption, (6.3, 2.2))
    values = {"evaluation": evaluation, "case": _case(evaluation), "figure": picture}
    return blocks_from(f"{TEMPLATES}/section.jinja", **values)


def _case(evaluation: Mapping[str, Any]) -> dict[str, Any]:
    """The details, with each glass's means as concentrations where it is known how to get them."""
    details, q = evaluation["details"], evaluation["quantities"]
    # Version 1 of the model recorded one pair, under no names and with no criterion.
    only = {
        "control": "the control glass",
        "recovered": "the recovered glass",
        "log10_lr": evaluation["log10_lr"],
        "standardised_differences": details["standardised_differences"],
        "distinguishable": None,
        "not_applied": None,
    }
    case = {
        "controls": [only["control"]],
        "groups": [only["recovered"]],
        "pairs": [only],
        "strongest": 0,
        "logarithms": details["transform"] == "log10" or None,
        **details,
    }
    means = np.vstack([q["control_mean"], q["recovered_mean"], case["lowest"], case["highest"]])
    return case | {
        "counts": np.append(q["control_count"], q["recovered_count"]).astype(int).tolist(),
        "means": (10**means if case["logarithms"] else means).T.tolist(),
    }


def _draw_differences(canvas: Canvas, names: list[str], differences: FloatArray) -> None:
    axes, places = canvas.subplots(), np.arange(len(names))
    reach = max(1.5 * CLEAR_DIFFERENCE, 1.15 * np.abs(differences).max())
    axes.axhspan(-CLEAR_DIFFERENCE, CLEAR_DIFFERENCE, color=LIGHT, linewidth=0)
    axes.axhline(0, color=MID, linewidth=0.8)
    axes.plot(places, differences, "o", color=DARK)
    axes.set_xticks(places, names, rotation=90 if sum(map(len, names)) > 60 else 0)
    axes.set(ylim=(-reach, reach), xlim=(-0.5, len(names) - 0.5))
    axes.set_ylabel("Difference, in\nstandard errors")


def _curves(evaluation: Mapping[str, Any]) -> dict[str, tuple[Curve, float | None]]:
    """Each calibrator, with the case's value unless its LR is withheld."""
    stored, terms = evaluation["details"].get("calibrators"), evaluation["terms"]
    given = evaluation["log10_lr"] is not None
    if stored is None:  # Version 1 of the model calibrated the raw value alone.
        stored = {"raw value": evaluation["validation"]["calibrator"]}
        terms = {"log10_raw value": evaluation["raw_log10_lr"]}
    return {
        name: (Curve.from_json(curve), terms[f"log10_{name}"] if given else None)
        for name, curve in stored.items()
    }


def _draw_calibration(axes: "Axes", curves: Mapping[str, tuple[Curve, float | None]]) -> None:
    from matplotlib.ticker import MaxNLocator

    marked = [value for _, value in curves.values() if value is not None]
    # Values for different sources reach the thousands, so the axis is linear only near zero.
    low, high = np.arcsinh([min([*marked, -25]) * 1.5, max([*marked, 8]) * 1.5])
    scores = np.sinh(np.linspace(low, high, 2000))
    axes.axhline(0, color=MID, linewidth=0.8, linestyle=":")
    for (name, (calibrator, value)), style in zip(curves.items(), ("-", "--"), strict=False):
        axes.plot(scores, calibrator.apply(scores), style, color=DARK, label=name.capitalize())
        if value is not None:
            axes.plot(value, calibrator.apply(value), "D", color=ACCENT, mec="black", zorder=3)
    axes.legend(loc="upper left")
    if scores[0] < -50:
        axes.set_xscale("symlog", linthresh=10)
        axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(lambda log, _: f"{'1/' if log < 0 else ''}{10 ** abs(log):,.0f}")
    axes.set(
        xlabel="Score or closeness (log₁₀)" if len(curves) > 1 else "Raw value (log₁₀)",
        ylabel="Likelihood ratio",
    )
