"""The four validation plots. Each draws on the axes it is given, for any number of LRs."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from evidence_core.arrays import FloatArray, IntArray
from evidence_core.document.figures import ACCENT, DARK, LIGHT, MID, power_of_ten
from evidence_core.validation.labelled_scores import Classes
from evidence_core.validation.metrics.entropy import checked_lrs, cross_entropy
from evidence_core.validation.metrics.hull import Hull, Vertex, hull_of
from evidence_core.validation.metrics.roc import RocCurve, Threshold, curve_at, share_at_least

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_POINTS = 2000
# An axis of log10 LRs that passes this magnitude is compressed, so that the middle stays visible.
LINEAR_REACH = 10
PRIORS = np.linspace(-3, 3, 61)


def _ranks(size: int) -> IntArray:
    """Ranks from 0 to size - 1, enough to draw a sorted class, and densest in its tails."""
    if size <= MAX_POINTS:
        return np.arange(size)
    tail = np.geomspace(1, size, MAX_POINTS // 4).astype(np.int64) - 1
    even = np.linspace(0, size - 1, MAX_POINTS // 2).astype(np.int64)
    return np.unique(np.concatenate([tail, even, size - 1 - tail]))


def _landmarks(classes: Classes) -> FloatArray:
    return np.union1d(*(each[_ranks(each.size)] for each in (classes.positives, classes.negatives)))


def drawable_curve(scores: ArrayLike, labels: ArrayLike) -> RocCurve:
    """The ROC curve, with no more points than a figure can show."""
    classes = Classes.of(scores, labels)
    return curve_at(classes, _landmarks(classes))


def _lr_axis(axes: "Axes", name: str, log10_lrs: FloatArray, label: str) -> tuple[float, float]:
    """Lay out the "x" or "y" axis for these log10 LRs. Gives the ends for drawing infinite ones."""
    finite = log10_lrs[np.isfinite(log10_lrs)]
    low, high = float(finite.min(initial=-1.0)), float(finite.max(initial=1.0))
    axis = axes.xaxis if name == "x" else axes.yaxis
    if max(-low, high) <= LINEAR_REACH:
        low, high = low - 0.06 * (high - low), high + 0.06 * (high - low)
        step = math.ceil((high - low) / 9)
        ticks = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1.0)
    else:
        low, high = 1.5 * low, 1.5 * high
        powers = math.ceil(math.log10(max(-low, high)))
        far = 10.0 ** np.arange(0, powers + 1, math.ceil(powers / 5))
        far = far[1:] if powers > 5 else far
        ticks = np.concatenate([-far[::-1], [0], far])
        ticks = ticks[(ticks >= low) & (ticks <= high)]
        set_scale = axes.set_xscale if name == "x" else axes.set_yscale
        set_scale("symlog", linthresh=1, linscale=0.7)
        axis.set_ticks([], minor=True)
        label += " (scale compressed away from 1)"
    words = [power_of_ten(t) if abs(t) < 1e7 else f"10^({t:.0e})" for t in ticks.tolist()]
    axis.set_ticks(ticks, words)
    axes.set(**{f"{name}lim": (low, high), f"{name}label": label})
    return low, high


def draw_roc(
    axes: "Axes",
    hull: Hull,
    curve: RocCurve | None = None,
    threshold: Threshold | None = None,
    mark: float | None = None,
    *,
    log_fpr: bool = False,
) -> None:
    """The hull, with the curve, the threshold, and the segment that covers the score `mark`."""
    fpr, tpr = np.append(0.0, hull.fpr), np.append(0.0, hull.tpr)
    least = min(0.5 / hull.negatives.sum(), 0.01)
    # Straight lines bend on a logarithmic axis, so they are drawn through many points.
    grid = np.geomspace(least, 1, 200) if log_fpr else np.array([0.0, 1.0])

    def line(x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        between = np.setdiff1d(grid[(grid > x[0]) & (grid < x[-1])], x)
        at = np.searchsorted(x, between)
        return np.insert(x, at, between), np.insert(y, at, np.interp(between, x, y))

    axes.plot(grid, grid, ":", color=MID, linewidth=0.8)
    if curve is not None:
        axes.plot(*line(curve.fpr, curve.tpr), "-", color=DARK, linewidth=1, label="ROC curve")
    axes.plot(*line(fpr, tpr), "--", color=ACCENT, linewidth=1.3, label="Convex hull")
    if mark is not None:
        ends = int(hull.segment(mark)) + np.arange(2)
        axes.plot(*line(fpr[ends], tpr[ends]), "-|", color="black", linewidth=3, label="This case")
    if threshold is not None and threshold.tpr > 0:
        point = max(threshold.fpr, least) if log_fpr else threshold.fpr, threshold.tpr
        axes.plot(*point, "o", color="black", mfc="white", clip_on=False, label="Threshold")
    axes.set(xlabel="False positive rate", ylabel="True positive rate", ylim=(-0.02, 1.02))
    if log_fpr:
        axes.set(xscale="log", xlim=(least, 1), xlabel="False positive rate (logarithmic)")
        axes.xaxis.set_major_formatter(lambda rate, _: power_of_ten(round(math.log10(rate))))
        axes.xaxis.set_ticks([], minor=True)
    else:
        axes.set(xlim=(-0.02, 1.02))
        axes.legend(loc="lower right")


def draw_vertices(axes: "Axes", hull: list[Vertex]) -> None:
    """The hull as a summary holds it."""
    axes.plot([0, 1], [0, 1], ":", color=MID, linewidth=0.8)
    axes.plot([each["fpr"] for each in hull], [each["tpr"] for each in hull], ".-", color=ACCENT)
    axes.set(xlabel="False positive rate", ylabel="True positive rate")


def draw_tippett(axes: "Axes", log10_lrs: ArrayLike, labels: ArrayLike) -> None:
    """The share of each class whose LR is at least each value."""
    classes = Classes.split(*checked_lrs(log10_lrs, labels))
    points = _landmarks(classes)
    low, high = _lr_axis(axes, "x", points, "Likelihood ratio")
    points = np.concatenate([[low], points[np.isfinite(points)], [high]])
    axes.axvline(0, color=MID, linewidth=0.8, linestyle=":")
    for each, style, colour, label in (
        (classes.positives, "-", DARK, "Prosecution's proposition true"),
        (classes.negatives, "--", ACCENT, "Defence's proposition true"),
    ):
        share = share_at_least(each, points)
        axes.plot(points, share, style, color=colour, drawstyle="steps-pre", label=label)
    axes.set(ylabel="Share with at least this LR", ylim=(-0.02, 1.02))
    _legend_above(axes)


def _in_runs(ascending: FloatArray) -> tuple[FloatArray, IntArray]:
    """The means and sizes of short runs of neighbours, which stand in for a large class."""
    starts = _ranks(ascending.size)
    sizes = np.diff(starts, append=ascending.size)
    return np.add.reduceat(ascending, starts) / sizes, sizes


def _entropy_curve(lrs: Classes, positives: IntArray, negatives: IntArray) -> FloatArray:
    held = Classes(lrs.positives[positives > 0], lrs.negatives[negatives > 0])
    weights = positives[positives > 0], negatives[negatives > 0]
    return np.array([cross_entropy(held, prior, weights) for prior in PRIORS])


def draw_cross_entropy(axes: "Axes", log10_lrs: ArrayLike, labels: ArrayLike) -> None:
    """The cross-entropy by prior odds: of these LRs, of the same after PAV, and of an LR of 1."""
    classes = Classes.split(*checked_lrs(log10_lrs, labels))
    hull = hull_of(classes.tally())
    (positives, first), (negatives, second) = map(_in_runs, (classes.positives, classes.negatives))
    given = _entropy_curve(Classes(positives, negatives), first, second)
    best = _entropy_curve(Classes(hull.log10_lr, hull.log10_lr), hull.positives, hull.negatives)
    neutral = [cross_entropy(Classes(np.zeros(1), np.zeros(1)), prior) for prior in PRIORS]
    finite = bool(np.isfinite(given).all())
    label = "These LRs" if finite else "These LRs (infinite)"
    axes.plot(PRIORS, given, "-", color=DARK, label=label)
    axes.plot(PRIORS, best, "--", color=ACCENT, label="After PAV")
    axes.plot(PRIORS, neutral, ":", color=MID, label="LR always 1")
    if finite and given.max() > 10:
        axes.set_yscale("symlog", linthresh=1)
        axes.yaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_major_formatter(power_of_ten)
    axes.set(xlabel="Prior odds", ylabel="Cross-entropy (bits)", xlim=(-3, 3), ylim=(0, None))
    _legend_above(axes)


def draw_pav(axes: "Axes", log10_lrs: ArrayLike, labels: ArrayLike) -> None:
    """Each LR against the LR that PAV gives it on these data. Calibrated LRs lie on the line."""
    classes = Classes.split(*checked_lrs(log10_lrs, labels))
    hull = hull_of(classes.tally())
    given = np.union1d(_landmarks(classes), hull.score)
    pooled = hull.apply(given)
    left, right = _lr_axis(axes, "x", given, "Likelihood ratio as given")
    bottom, top = _lr_axis(axes, "y", 1.2 * pooled, "LR after PAV")
    equal = np.linspace(max(left, bottom), min(right, top), 200)
    axes.plot(equal, equal, ":", color=MID, label="Equal")
    given, inside = given.clip(left, right), np.isfinite(pooled)
    axes.plot(given[inside], pooled[inside], ".", color=DARK, markersize=4, label="These LRs")
    for edge, outside, marker, label in (
        (top, pooled == np.inf, "^", "Prosecution's only"),
        (bottom, pooled == -np.inf, "v", "Defence's only"),
    ):
        if outside.any():
            ends = given[outside][[0, -1]]
            axes.plot(ends, [edge, edge], f"-{marker}", color=ACCENT, clip_on=False, label=label)
    axes.grid(color=LIGHT, linewidth=0.4)
    _legend_above(axes)


OF_LRS = {"tippett": draw_tippett, "cross_entropy": draw_cross_entropy, "pav": draw_pav}


def _legend_above(axes: "Axes") -> None:
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1.02), ncols=4)
