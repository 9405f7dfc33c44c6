"""Figures and typeset formulas, as blocks of a document."""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from evidence_core.document.blocks import Figure
from evidence_core.document.drawing import ACCENT as ACCENT
from evidence_core.document.drawing import DARK as DARK
from evidence_core.document.drawing import LIGHT as LIGHT
from evidence_core.document.drawing import MID as MID
from evidence_core.document.drawing import Drawing, drawn, styled
from evidence_core.errors import InputError

#: The matplotlib figure that is drawn on. Naming it must not load matplotlib.
if TYPE_CHECKING:
    import matplotlib.figure

    Canvas = matplotlib.figure.Figure
else:
    Canvas = Any

MAX_EQUATION_LENGTH = 1000

_EQUATION_POINTS = 11
_MAX_EQUATION_POINTS = 1000
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def canvas_of(draw: Callable[[Canvas], object], size: tuple[float, float]) -> Canvas:
    """A matplotlib figure of `size` inches with what `draw` puts on it. A notebook shows it."""
    canvas = drawn(draw, size)
    vars(canvas)["_repr_png_"] = lambda: Drawing(canvas).png
    return canvas


def figure(
    draw: Callable[[Canvas], object], caption: str, size: tuple[float, float] = (6.3, 3.0)
) -> Figure:
    """That picture as a block of a document."""
    return Figure(Drawing(drawn(draw, size)), caption, size[0])


@lru_cache(maxsize=64)
def equation(latex: str) -> Figure:
    """One displayed equation, in the LaTeX that matplotlib's mathtext reads, which runs no code."""
    import numpy as np
    from matplotlib.font_manager import FontProperties
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path
    from matplotlib.textpath import text_to_path

    if len(latex) > MAX_EQUATION_LENGTH:
        raise InputError(f"an equation has more than {MAX_EQUATION_LENGTH:,} characters")
    try:
        with styled():
            # As shapes, it is parsed only once, and needs no font that a reader may lack.
            vertices, codes = text_to_path.get_text_path(FontProperties(), f"${latex}$", True)
            points = np.array(vertices) * _EQUATION_POINTS / text_to_path.FONT_SCALE
            inked = points[np.array(codes) != Path.CLOSEPOLY]
            width, height = np.ptp(inked, axis=0).tolist()
    except (ValueError, RecursionError) as error:
        cause = str(error).strip().rpartition("\n")[2]
        raise InputError(f"the equation {latex!r} cannot be set: {cause}") from None
    if not (0 < width < _MAX_EQUATION_POINTS and 0 < height < _MAX_EQUATION_POINTS):
        raise InputError(f"the equation {latex!r} does not fit a page")
    width, height = width + 4, height + 4

    def draw(canvas: Canvas) -> None:
        canvas.set_layout_engine(None)
        inches = Path((points - inked.min(axis=0) + 2) / 72, codes)
        canvas.add_artist(PathPatch(inches, transform=canvas.dpi_scale_trans, color="black", lw=0))

    drawing = Drawing(drawn(draw, (width / 72, height / 72)))
    return Figure(drawing, "", width / 72, description=latex)


def power_of_ten(exponent: float, _position: object = None) -> str:
    """A tick label for an axis that holds log10 values. It serves as a matplotlib formatter."""
    if exponent != round(exponent):
        return f"{10**exponent:.3g}" if abs(exponent) < 300 else ""
    if -2 <= exponent <= 3:
        return f"{10.0**exponent:,g}"
    return "10" + str(round(exponent)).translate(_SUPERSCRIPTS)
