"""Drawing figures in one style, to the same bytes every time."""

import io
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from evidence_core.document.blocks import Figure

#: The matplotlib figure that is drawn on. Naming it must not load matplotlib.
if TYPE_CHECKING:
    import matplotlib.figure

    Canvas = matplotlib.figure.Figure
else:
    Canvas = Any

# The colours differ in lightness, and lines in dash too, so that a photocopy stays readable.
DARK, ACCENT, MID, LIGHT = "#12355b", "#d1661a", "#7a7a7a", "#dcdcdc"

_DPI = 200
_STYLE: dict[str, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": (
        f"cycler(color={[DARK, ACCENT, MID, 'black']}, linestyle=['-', '--', '-.', ':'])"
    ),
    "legend.frameon": False,
    # A user's label with a dollar sign stays text. Write powers with `power_of_ten`.
    "text.parse_math": False,
}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def canvas_of(draw: Callable[[Canvas], object], size: tuple[float, float]) -> Canvas:
    """A matplotlib figure of `size` inches with what `draw` puts on it. A notebook shows it."""
    from matplotlib import style
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure as Drawn

    with style.context(["default", _STYLE]):
        canvas = Drawn(figsize=size, dpi=_DPI, layout="constrained")
        pixels: Any = FigureCanvasAgg(canvas)
        draw(canvas)
        # savefig would draw it all twice, and keep an alpha channel that no format needs.
        pixels.draw()
    vars(canvas)["_repr_png_"] = lambda: _png(pixels)
    return canvas


def figure(
    draw: Callable[[Canvas], object], caption: str, size: tuple[float, float] = (6.3, 3.0)
) -> Figure:
    """That picture as a block of a document."""
    return Figure(_png(canvas_of(draw, size).canvas), caption, size[0])


def _png(pixels: Any) -> bytes:
    from PIL import Image

    png = io.BytesIO()
    image = Image.frombuffer("RGBA", pixels.get_width_height(), pixels.buffer_rgba())
    image.convert("RGB").save(png, "png", dpi=(_DPI, _DPI), compress_level=3)
    return png.getvalue()


def power_of_ten(exponent: float, _position: object = None) -> str:
    """A tick label for an axis that holds log10 values. It serves as a matplotlib formatter."""
    if exponent != round(exponent):
        return f"{10**exponent:.3g}" if abs(exponent) < 300 else ""
    if -2 <= exponent <= 3:
        return f"{10.0**exponent:,g}"
    return "10" + str(round(exponent)).translate(_SUPERSCRIPTS)
