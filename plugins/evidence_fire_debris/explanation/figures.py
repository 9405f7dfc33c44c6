"""The case report's pictures of a run, a spectrum, its driving ions and its stress tests."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from evidence_core import FloatArray
from evidence_core.document import ACCENT, DARK, LIGHT, MID, Figure, figure, power_of_ten

Findings = Mapping[str, Any]
LABELLED_PEAKS = 8
MOST_BARS = 10


def captioned(draw: Callable[..., None], height: float) -> Callable[[Findings, str], Figure]:
    """What a template calls, with the findings and a caption, for a figure as wide as the page."""
    return lambda found, caption: figure(lambda canvas: draw(canvas, found), caption, (6.3, height))


def chromatogram(canvas: Any, run: Findings) -> None:
    """The whole run, with the parts outside the window shaded."""
    axes = canvas.subplots()
    minutes, top = run["minutes"], run["tallest_in_window"]
    ends = minutes[0], max(minutes[-1], run["end"])
    for left, right in ((ends[0], run["start"]), (run["end"], ends[1])):
        if left < right:
            axes.axvspan(left, right, color=LIGHT, linewidth=0)
    axes.plot(minutes, np.divide(run["signal"], top), linewidth=0.6)
    for edge in (run["start"], run["end"]):
        axes.axvline(edge, color=ACCENT, linestyle="--", linewidth=0.9)
    axes.margins(x=0.005)
    axes.set(xlabel="Minutes", ylabel="Signal (tallest in window = 1)", ylim=(0, 1.15))


def ion_profiles(canvas: Any, run: Findings) -> None:
    """Each class's extracted-ion profile within the window, on one common unit."""
    profiles = run["profiles"]
    panels = canvas.subplots(len(profiles), sharex=True, squeeze=False)[:, 0]
    for axes, profile in zip(panels, profiles, strict=True):
        signal = np.divide(profile["signal"], run["tallest_in_window"])
        axes.plot(run["profile_minutes"], signal, linewidth=0.6)
        ions = ", ".join(map(str, profile["ions"]))
        axes.set_title(f"{profile['class'].capitalize()}: m/z {ions}", loc="right", pad=2)
        axes.margins(x=0.005)
        axes.set_ylim(bottom=0)
    panels[-1].set_xlabel("Minutes")
    canvas.supylabel("Signal (as in the chromatogram)", fontsize=9)


def spectrum(canvas: Any, found: Findings) -> None:
    """The sample's spectrum, with the nearest training spectrum mirrored below it."""
    ions, heights = np.array(found["ions"]), np.array(found["intensities"])
    used = np.isin(ions, found["features"])
    axes = canvas.subplots()
    axes.vlines(ions[used], 0, heights[used], DARK, lw=2, label="Sample: ions used")
    axes.vlines(ions[~used], 0, heights[~used], MID, lw=0.7, label="Sample: other ions")
    nearest = np.negative(found["nearest"])
    axes.vlines(found["nearest_ions"], 0, nearest, ACCENT, lw=1.2)
    axes.text(0.99, 0.03, "Nearest training spectrum", ha="right", transform=axes.transAxes)
    labelled: list[int] = []
    for i in np.argsort(-heights)[: 2 * LABELLED_PEAKS]:
        if heights[i] > 0.05 and all(abs(ions[i] - ion) > 4 for ion in labelled):
            labelled.append(ions[i])
            axes.text(ions[i], heights[i] + 0.02, ions[i], ha="center", va="bottom", size=8)
    axes.axhline(0, color="black", linewidth=0.6)
    axes.set_yticks([-1, -0.5, 0, 0.5, 1], ["1", "0.5", "0", "0.5", "1"])
    axes.set(xlabel="m/z", ylabel="Relative intensity", ylim=(-1.2, 1.2))
    canvas.legend(loc="outside upper right", ncols=2)


def drivers(canvas: Any, found: Findings) -> None:
    """Contributions to the projected probability, by compound class and by ion."""
    classes, ions = found["classes"][:MOST_BARS], found["ions"][:MOST_BARS]
    left, right = canvas.subplots(1, 2, sharex=True, gridspec_kw={"wspace": 0.1})
    _bars(left, [f"{_short(row['class'])}, {row['level']}" for row in classes], classes)
    left.errorbar(
        [row["contribution"] for row in classes],
        range(len(classes)),
        xerr=[row["standard_error"] for row in classes],
        fmt="none",
        color=MID,
        linewidth=1,
    )
    _bars(right, [f"{row['ion']} ({_short(row['class'])}), {row['level']}" for row in ions], ions)
    left.set_title("By compound class")
    right.set_title("By ion (m/z)")
    canvas.supxlabel("Toward no liquid (hatched)  |  toward a liquid (solid)", fontsize=9)


def _short(compound_class: str) -> str:
    return compound_class.replace(" and ", "/")


def _bars(axes: Any, names: Sequence[str], rows: Sequence[Findings]) -> None:
    for place, row in enumerate(rows):
        against = {"color": "white", "edgecolor": ACCENT, "hatch": "////"}
        style = against if row["contribution"] < 0 else {"color": DARK}
        axes.barh(place, row["contribution"], height=0.7, **style)
    axes.set_yticks(range(len(rows)), names, fontsize=7.5)
    axes.invert_yaxis()
    axes.axvline(0, color="black", linewidth=0.6)


def stress(canvas: Any, found: Findings) -> None:
    """The result along each dilution, and along the evaporation."""
    dilution, evaporation = found["dilution"], found.get("evaporation")
    panels = canvas.subplots(1, 2 if evaporation else 1, sharey=True, squeeze=False)[0]
    for path in dilution["paths"]:
        panels[0].plot(dilution["shares"], _gapped(path), ".-", color=MID, lw=0.5, ms=2.5)
    dilution_axis(panels[0])
    panels[0].set(title="Dilution: a line for each substrate")
    limits = [dilution["holds_to"]]
    if evaporation:
        lost = np.multiply(evaporation["lost"], 100)
        panels[1].plot(lost, _gapped(evaporation["path"]), "o-", color=DARK, markersize=3)
        panels[1].set(title="Evaporation", xlabel="Signal lost (%)", xlim=(-3, 100))
        limits.append(100 * evaporation["holds_to"])
    for axes, limit in zip(panels, limits, strict=True):
        axes.axhline(0, color="black", linewidth=0.8)
        axes.axvline(limit, color=ACCENT, linestyle="--")
    if found["follows"] == "log10_lr":
        likelihood_ratio_axis(panels[0])
    else:
        panels[0].set_ylabel("Opinion's score (0 is even)")


def dilution_axis(axes: Any) -> None:
    """A horizontal axis that falls from all of the signal to a hundredth."""
    axes.set(xscale="log", xlim=(1.1, 0.009), xlabel="Sample's share of the signal")
    parts = (1, 2, 5, 10, 30, 100)
    axes.set_xticks([1 / n for n in parts], ["all", *(f"1/{n}" for n in parts[1:])])
    axes.minorticks_off()


def likelihood_ratio_axis(axes: Any) -> None:
    """A vertical axis of log10 values, labelled with the ratios themselves."""
    low, high = axes.get_ylim()
    axes.set(ylabel="Likelihood ratio", ylim=(min(low, -1.05), max(high, 1.05)))
    axes.locator_params(axis="y", integer=True)
    axes.yaxis.set_major_formatter(power_of_ten)


def _gapped(path: Sequence[float | str]) -> FloatArray:
    return np.array([np.nan if isinstance(value, str) else value for value in path])
