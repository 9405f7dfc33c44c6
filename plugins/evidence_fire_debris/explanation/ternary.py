"""The opinion triangle: disbelief at the left, belief at the right and uncertainty on top."""

from typing import Any

from evidence_core.document import LIGHT, Canvas

_TICKS = (0.2, 0.4, 0.6, 0.8)


def ternary_axes(canvas: Canvas, *position: Any) -> Any:
    """Empty triangular axes at a subplot position.

    Their `plot` and `scatter` take uncertainty, disbelief and belief, in that order.
    """
    import mpltern  # noqa: F401 (registers the projection)

    axes: Any = canvas.add_subplot(*position, projection="ternary")
    axes.set_tlabel("Uncertainty")
    axes.set_llabel("Disbelief")
    axes.set_rlabel("Belief")
    for axis, mass in ((axes.taxis, "u"), (axes.laxis, "d"), (axes.raxis, "b")):
        axis.set_ticks(_TICKS, [f"{mass} {tick}" for tick in _TICKS])
        axis.set_label_rotation_mode("horizontal")
        axis.set_tick_params(labelsize=6.5, length=2, pad=3, labelrotation=("manual", 0))
    axes.grid(color=LIGHT, linewidth=0.5)
    axes.set_axisbelow(True)
    return axes


def draw_uncertainty_limit(axes: Any, limit: float) -> None:
    """The line above which an opinion is too uncertain for an LR or a decision."""
    ends = [limit, limit], [1 - limit, 0], [0, 1 - limit]
    axes.plot(*ends, "k--", linewidth=0.8, label="Limit on uncertainty")
