"""The study's figures: opinions on the triangle, ROC curves, and trends with training size."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.ticker import LogLocator

from evidence_core import BoolArray
from evidence_core.document import ACCENT, DARK, MID, Canvas
from evidence_core.validation import draw_roc, drawable_curve
from evidence_fire_debris.explanation.ternary import draw_uncertainty_limit, ternary_axes
from evidence_fire_debris.study.trials import Trial

_STYLES = {
    "lda": {"label": "LDA", "color": MID, "linestyle": ":"},
    "rf": {"label": "Random forest", "color": DARK, "linestyle": "-"},
    "svm": {"label": "SVM", "color": ACCENT, "linestyle": "--"},
}
_MARKERS = {"lda": "s", "rf": "o", "svm": "^"}


def draw_opinions(canvas: Canvas, trial: Trial, labels: BoolArray, eligible: bool = False) -> None:
    """The paper's Figures 2, 4 and 6: each class on its own triangle.

    With `eligible` it is Figure 7, of the samples that were not withheld.
    """
    opinions, shown = trial.opinions, trial.answered | (not eligible)
    for column, (rows, title) in enumerate(
        ((shown & ~labels, "Without a liquid"), (shown & labels, "With a liquid"))
    ):
        axes = ternary_axes(canvas, 1, 2, column + 1)
        masses = opinions.uncertainty[rows], opinions.disbelief[rows], opinions.belief[rows]
        axes.scatter(*masses, s=7, color=DARK, alpha=0.5, linewidths=0, clip_on=False)
        draw_uncertainty_limit(axes, trial.settings.max_uncertainty)
        axes.text(0.5, -0.24, title, transform=axes.transAxes, ha="center", weight="bold")


def draw_curves(canvas: Canvas, trials: Sequence[Trial], labels: BoolArray) -> None:
    """The paper's Figures 3 and 5: the ROC curves of all validation samples."""
    axes = canvas.add_subplot()
    axes.plot([0, 1], [0, 1], "-", color=MID, linewidth=0.5)
    for trial in trials:
        curve, style = drawable_curve(trial.opinions.score, labels), _STYLES[trial.settings.learner]
        label = f"{style['label']}, {trial.settings.size:,} rows"
        axes.plot(curve.fpr, curve.tpr, **(style | {"label": label}))  # type: ignore[arg-type]
    axes.set(xlabel="False positive rate", ylabel="True positive rate", aspect="equal")
    axes.legend(loc="lower right")


def draw_hull(canvas: Canvas, trial: Trial, labels: BoolArray) -> None:
    """The paper's Figure 8: the answered samples' curve, its hull and the decision's threshold."""
    assert trial.calibration is not None
    curve = drawable_curve(trial.opinions.score[trial.answered], labels[trial.answered])
    axes = canvas.add_subplot(aspect="equal")
    draw_roc(axes, trial.calibration.hull, curve, trial.calibration.threshold)


def draw_trends(canvas: Canvas, uncertainty: pd.DataFrame, areas: pd.DataFrame) -> None:
    """Tables 3 and 4 at a glance."""
    left, right = canvas.subplots(1, 2)
    for axes, table, column in ((left, uncertainty, "median_uncertainty"), (right, areas, "auc")):
        for learner, rows in table.groupby("learner", sort=False):
            axes.plot(rows["size"], rows[column], marker=_MARKERS[learner], **_STYLES[learner])
        axes.set(xscale="log", xlabel="Rows that each member draws")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_ticks(table["size"].unique(), minor=True, labels=[])
    left.set(yscale="log", ylabel="Median uncertainty")
    left.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
    left.yaxis.set_major_formatter("{x:g}")
    left.yaxis.set_minor_formatter("")
    right.set(ylabel="AUC")
    canvas.legend(*right.get_legend_handles_labels(), loc="outside upper center", ncols=3)
