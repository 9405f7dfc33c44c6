"""The plots of fragments and of transfer, and the refractive-index models' parts of a report."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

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
_TALLEST, _TALLEST_IN_A_STATEMENT, _LEAST_ROW = 8.0, 2.2, 0.14
_LONGEST_LABEL = 28
_LIKENESS = ("match", "near", "small", "unlike")
_LIKE = {"match": "like", "near": "close to", "small": "close to"}
# Unicode has no subscript L, so a small capital stands for it.
_SUBSCRIPTS = str.maketrans("0123456789L", "₀₁₂₃₄₅₆₇₈₉ʟ")
_NEGLIGIBLE = 1e-3
# What the models' first versions did not record.
_UNRECORDED: Mapping[str, Any] = {
    **dict.fromkeys(("grouped", "surfaces"), False),
    **dict.fromkeys(("pairs", "surveys", "poolings", "repeats", "unweighed", "control_aside"), ()),
    **dict.fromkeys(("window_items", "recovered_items"), ()),
}


def statement_blocks(evaluation: Mapping[str, Any]) -> list[Block]:
    """What was compared and what matches, with a plot of the fragments."""
    values = _values(evaluation)
    windows, groups = values["windows"], values["groups"]
    names = values["sample_names"]
    if len(groups) > 1 and values["pairs"]:
        likenesses = (_likest(values, group["number"]) for group in groups)
        names = names[: len(windows)] + [
            f"{name}, {_LIKE[likeness]} {' and '.join(like)}" if like else f"{name}, no match"
            for name, (likeness, like) in zip(names[len(windows) :], likenesses, strict=True)
        ]
    plot = [fragments_figure(windows, groups, names, _TALLEST_IN_A_STATEMENT)] if groups else []
    return blocks_from(
        "evidence_glass/statement.jinja", **values, tallies=_tallies(values), plot=plot
    )


def findings_blocks(evaluation: Mapping[str, Any]) -> list[Block]:
    """Every fragment, each comparison, and what was estimated from tables."""
    return blocks_from(
        "evidence_glass/findings.jinja", **_values(evaluation), subscripts=_SUBSCRIPTS
    )


def _values(evaluation: Mapping[str, Any]) -> dict[str, Any]:
    """An evaluation's details, with a name for each window, group and pooled source."""
    inputs, numbered = evaluation["inputs"], "window_count" in evaluation["details"]
    law = "poisson" if "expected_fragments" in inputs else "typed"
    details = {
        **_UNRECORDED,
        "sigma": inputs["sigma"]["value"],
        "sizes": [group["count"] for group in evaluation["details"]["groups"]],
        "transfer": {"law": law, "circumstances": ()} if numbered else None,
        **evaluation["details"],
    }
    count, items = details.get("window_count", 1), details["window_items"]
    if len(set(filter(None, items))) < count:
        items = [f"window {number + 1}" for number in range(count)] if count > 1 else []
    names = items or ["the window" if numbered else "the control"]

    expected = inputs.get("expected_fragments", {}).get("value")

    def named(windows: Sequence[int]) -> str:
        return " and ".join(names[number - 1] for number in windows)

    controls = [item.replace("window ", "Window ") for item in items] or [
        "Window" if numbered else "Control"
    ]
    recovered = [f"Group {group['number']}" for group in details["groups"]]
    if len(recovered) == 1:
        recovered = [", ".join(details["recovered_items"]) or "Recovered"]
    return details | {
        "numbered": numbered,
        "window_name": "Window" if numbered else "Control",
        "group_name": "Group" if numbered else "Recovered",
        "window_names": names,
        "expected": expected if isinstance(expected, list) and len(expected) == len(names) else (),
        "sample_names": [*controls[: len(details["windows"])], *recovered],
        "spread_limit": inputs["spread_limit"]["value"],
        "pairs": [
            {**pair, "name": named(pair.get("windows", [pair["window"]])) if items else "1"}
            for pair in details["pairs"]
        ],
        "poolings": [
            {**one, "pooled": [named(source) for source in one["sources"] if len(source) > 1]}
            for one in details["poolings"]
        ],
    }


def _tallies(values: Mapping[str, Any]) -> list[dict[str, Any]]:
    """How many fragments are how like which windows."""
    counts: Counter[tuple[str, tuple[str, ...]]] = Counter()
    for number, size in enumerate(values["sizes"] if values["pairs"] else (), 1):
        counts[_likest(values, number)] += size
    return [
        {"likeness": likeness, "windows": windows, "count": counts[likeness, windows]}
        for likeness, windows in sorted(counts, key=lambda key: (_LIKENESS.index(key[0]), key[1]))
    ]


def _likest(values: Mapping[str, Any], group: int) -> tuple[str, tuple[str, ...]]:
    """How like a group is to the windows that it is most like, and their names."""
    pairs = [pair for pair in values["pairs"] if pair["group"] == group]
    best = min(map(_likeness, pairs), key=_LIKENESS.index)
    return best, tuple(
        values["window_names"][window - 1]
        for pair in pairs
        if _likeness(pair) == best != "unlike"
        for window in pair.get("windows", [pair["window"]])
    )


def _likeness(pair: Mapping[str, Any]) -> str:
    """Walsh has no match test, and a g somewhat below f1 can still raise the LR."""
    if "match" in pair:
        return "match" if pair["match"] else "unlike"
    if pair["small"]:
        return "small" if pair["unweighed"] else "unlike"
    ratio = (pair["g"] or 0) / pair["f1"]
    return "match" if ratio > 1 else "near" if ratio > _NEGLIGIBLE else "unlike"


def transfer_figure(transfer: Mapping[str, Any]) -> Figure:
    """A bar for each of T0, T1, T2 and so on."""
    terms = transfer["transfer"]

    def draw(canvas: Canvas) -> None:
        axes = canvas.subplots()
        axes.bar(range(len(terms)), terms, color=DARK)
        axes.locator_params(axis="x", integer=True)
        axes.set(xlabel="Number of fragments found", ylabel="Probability", xlim=(-1, len(terms)))
        axes.set_title(caption, wrap=True)

    caption = text_from("evidence_glass/transfer_caption.jinja", **transfer["circumstances"])
    return figure(draw, caption)


def fragments_figure(
    windows: Sequence[Summary],
    groups: Sequence[Summary],
    labels: Sequence[str] | None = None,
    tallest: float = _TALLEST,
) -> Figure:
    """A row of points for each window and group, enlarged where far glass would crowd the rest."""
    samples = [*windows, *groups]
    labels = labels or [f"Group {group['number']}" for group in groups]
    names = [
        f"{label[:_LONGEST_LABEL]}{'…' * (len(label) > _LONGEST_LABEL)} ({sample['count']})"
        for label, sample in zip(labels, samples, strict=True)
    ]
    height = min(0.7 + 0.25 * len(samples), tallest)
    low, high = _extent(windows or groups)
    lowest, highest = _extent(samples)
    enlarged = highest - lowest > 2 * (high - low + 2 * _NEAR)

    def draw(canvas: Canvas) -> None:
        panels = canvas.subplots(1, 1 + enlarged, sharey=True, squeeze=False)[0]
        for axes in panels:
            _draw_rows(axes, samples, len(windows))
        step = math.ceil(_LEAST_ROW * len(samples) / (height - 0.5))
        panels[0].set_yticks(range(0, len(samples), step), names[::step])
        panels[0].set_ylim(len(samples) - 0.4, -0.6)
        # Equal indices would give the axis no scale.
        if enlarged or math.isclose(lowest, highest):
            panels[-1].set_xlim(low - _NEAR, high + _NEAR)

    caption = text_from(
        "evidence_glass/fragments_caption.jinja", windows=windows, enlarged=enlarged
    )
    return figure(draw, caption, (6.3, height))


def _draw_rows(axes: "Axes", samples: Sequence[Summary], windows: int) -> None:
    for window in samples[:windows]:
        axes.axvspan(window["values"][0], window["values"][-1], color=LIGHT, zorder=0)
    for first, some, face in ((0, samples[:windows], "white"), (windows, samples[windows:], DARK)):
        # Neighbours alternate above and below the row, so that equal values do not hide each other.
        points = [
            (value, row + 0.14 * (place % 3 - 1))
            for row, sample in enumerate(some, first)
            for place, value in enumerate(sample["values"], 1)
        ]
        x, y = np.reshape(points, (-1, 2)).T
        axes.scatter(x, y, s=14, facecolors=face, edgecolors=DARK, linewidths=0.8)
    rows, means = np.arange(len(samples)), [sample["mean"] for sample in samples]
    axes.vlines(means, rows - 0.35, rows + 0.35, color="black", linewidth=0.8)
    axes.set_xlabel("Refractive index")
    axes.locator_params(axis="x", nbins=4)


def _extent(samples: Sequence[Summary]) -> tuple[float, float]:
    return min(one["values"][0] for one in samples), max(one["values"][-1] for one in samples)
