"""The case report's pictures of a run, a spectrum, its driving ions and its stress tests."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from evidence_core import FloatArray
from evidence_core.document import ACCENT, DARK, LIGHT, MID, Figure, figure, power_of_ten

Findings = Mapping[str, Any]
LABELLED_PEAKS = 8
MOST_BARS = 6
_CONTROLS: Mapping[str, dict[str, Any]] = {
    "comparison": {"color": ACCENT, "linestyle": "-", "linewidth": 2, "alpha": 0.45},
    "blank": {"color": MID, "linestyle": "--", "linewidth": 0.8},
}


def captioned(draw: Callable[..., None], height: float) -> Callable[[Findings, str], Figure]:
    """What a template calls, with the findings and a caption, for a figure as wide as the page."""
    return lambda found, caption: figure(lambda canvas: draw(canvas, found), caption, (6.3, height))


def by_name(findings: Findings, controls: Findings | None) -> dict[str, Callable[..., Figure]]:
    """The figures of one sample, under the names by which templates call them."""

    def spectrum_and_drivers(canvas: Any, found: Findings) -> None:
        left, right = canvas.subfigures(1, 2, width_ratios=[1.25, 1])
        spectrum(left, findings["spectrum"], controls)
        drivers(right, found)

    return {
        "chromatogram_figure": captioned(partial(chromatogram, controls=controls), 1.9),
        "profiles_figure": captioned(partial(ion_profiles, controls=controls), 2.3),
        "spectrum_figure": captioned(partial(spectrum, controls=controls), 2.0),
        "drivers_figure": captioned(drivers, 1.7),
        "spectrum_and_drivers_figure": captioned(spectrum_and_drivers, 2.0),
    }


def _runs(run: Findings, controls: Findings | None) -> Iterator[tuple[Findings, dict[str, Any]]]:
    """The sample's run, on top, and the controls', with their styles. Each kind is named once."""
    yield run, {"color": DARK, "label": "Sample", "linewidth": 0.6, "zorder": 3}
    for kind, style in _CONTROLS.items():
        for number, other in enumerate(((controls or {}).get(kind) or {}).get("runs", ())):
            yield other, style | {"label": None if number else kind.capitalize()}


def chromatogram(canvas: Any, run: Findings, controls: Findings | None = None) -> None:
    """The whole run and its controls, on one scale, with the parts outside the window shaded."""
    axes, runs = canvas.subplots(), list(_runs(run, controls))
    minutes, top = run["minutes"], max(one["tallest_in_window"] for one, _ in runs)
    ends = minutes[0], max(minutes[-1], run["end"])
    for left, right in ((ends[0], run["start"]), (run["end"], ends[1])):
        if right - left > 0.01 * (ends[1] - ends[0]):
            axes.axvspan(left, right, color=LIGHT, linewidth=0)
    for one, style in runs:
        axes.plot(one["minutes"], one["signal"], **style)
    axes.margins(x=0.005)
    axes.set(xlabel="Minutes", ylabel="Signal", ylim=(0, 1.15 * top))
    axes.yaxis.set_major_formatter(_signal_label)
    if len(runs) > 1:
        axes.legend(loc="upper right", ncols=3, fontsize=8)


def _signal_label(value: float, position: int) -> str:
    return f"{value / 1e6:g} million" if value >= 1e6 else f"{value:,g}"


def ion_profiles(canvas: Any, run: Findings, controls: Findings | None = None) -> None:
    """Each class's extracted-ion profile within the window, with those of the controls."""
    profiles, runs = run["profiles"], list(_runs(run, controls))
    top = max(one["tallest_in_window"] for one, _ in runs)
    panels = canvas.subplots(-(-(len(profiles) + 1) // 2), 2, sharex=True, squeeze=False).ravel()
    for place, (axes, profile) in enumerate(zip(panels, profiles, strict=False)):
        for one, style in runs:
            axes.plot(
                one["profile_minutes"], np.divide(one["profiles"][place]["signal"], top), **style
            )
        ions = ", ".join(map(str, profile["ions"]))
        axes.set_title(f"{_short(profile['class']).capitalize()}: {ions}", pad=2, size=7)
        axes.margins(x=0.005)
        axes.set_ylim(bottom=0)
        axes.tick_params(labelsize=7)
    for axes in panels[len(profiles) :]:
        axes.axis("off")
    panels[-1].legend(*panels[0].get_legend_handles_labels(), loc="center", ncols=3, fontsize=7)
    for axes in panels[: len(profiles)][-2:]:
        axes.tick_params(labelbottom=True)
    panels[-2].set_xlabel("Minutes", size=8)
    canvas.supylabel("Signal (tallest peak = 1)", fontsize=8)


def spectrum(canvas: Any, found: Findings, controls: Findings | None = None) -> None:
    """The sample's spectrum under its controls, with the nearest training spectrum mirrored."""
    ions, heights = np.array(found["ions"]), np.array(found["intensities"])
    axes = canvas.subplots()
    axes.vlines(ions, 0, heights, DARK, lw=1.1, label="Sample")
    # Peaks whose labels would cover no taller peak, and no mark of a control.
    crossed = (heights > heights[:, None] + 0.05) & (abs(ions - ions[:, None]) <= 4)
    free = (heights > 0.1) & ~crossed.any(axis=1)
    for kind, style in _CONTROLS.items():
        if given := (controls or {}).get(kind):
            tops = np.ravel(given["intensities"])
            seen, masses = tops > 0.03, np.resize(given["ions"], tops.size)
            under_label = abs(tops - heights[:, None] - 0.14) < 0.1
            free &= ~(under_label & (abs(masses - ions[:, None]) <= 4)).any(axis=1)
            marker = "o" if kind == "comparison" else "x"
            axes.plot(
                masses[seen],
                tops[seen],
                marker,
                color=style["color"],
                ms=2,
                label=kind.capitalize(),
            )
    axes.vlines(found["nearest_ions"], 0, np.negative(found["nearest"]), MID, lw=1.1)
    axes.text(0.99, 0.03, "Nearest training spectrum", ha="right", size=7, transform=axes.transAxes)
    labelled: list[int] = []
    for i in np.argsort(-heights)[:LABELLED_PEAKS]:
        if free[i] and all(abs(ions[i] - ion) > 8 for ion in labelled):
            labelled.append(ions[i])
            axes.text(
                ions[i],
                heights[i] + 0.05,
                ions[i],
                ha="center",
                va="bottom",
                size=7,
            )
    axes.axhline(0, color="black", linewidth=0.6)
    axes.set_yticks([-1, 0, 1], ["1", "0", "1"])
    axes.set(xlabel="m/z", ylabel="Relative intensity", ylim=(-1.3, 1.3))
    axes.legend(loc="upper right", fontsize=7, borderaxespad=0, handlelength=1, labelspacing=0.2)


def drivers(canvas: Any, found: Findings) -> None:
    """Contributions to the projected probability, by compound class."""
    classes, axes = found["classes"][:MOST_BARS], canvas.subplots()
    sizes, errors = ([row[key] for row in classes] for key in ("contribution", "standard_error"))
    against = {"color": "white", "edgecolor": ACCENT, "hatch": "////"}
    for place, size in enumerate(sizes):
        axes.barh(place, size, height=0.7, **(against if size < 0 else {"color": DARK}))
    names = [f"{_short(row['class'])}, {row['level']}" for row in classes]
    axes.set_yticks(range(len(classes)), names, fontsize=7.5)
    axes.invert_yaxis()
    axes.axvline(0, color="black", linewidth=0.6)
    axes.errorbar(sizes, range(len(classes)), xerr=errors, fmt="none", color=MID, linewidth=1)
    axes.set_xlabel("Toward a liquid")


def _short(compound_class: str) -> str:
    return compound_class.replace(" and ", "/")


def stress(canvas: Any, found: Findings) -> None:
    """The result along each dilution, and along the evaporation."""
    dilution, evaporation = found["dilution"], found.get("evaporation")
    panels = canvas.subplots(1, 2 if evaporation else 1, sharey=True, squeeze=False)[0]
    for path in dilution["paths"]:
        panels[0].plot(dilution["shares"], _gapped(path), ".-", color=MID, lw=0.5, ms=2.5)
    dilution_axis(panels[0])
    panels[0].set(title="Dilution")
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
        panels[0].set_ylabel("Opinion's score")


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
