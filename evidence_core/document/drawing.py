"""A matplotlib figure in the project's style, as pixels or as vectors, to the same bytes."""

import html
import io
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

# The colours differ in lightness, and lines in dash too, so that a photocopy stays readable.
DARK, ACCENT, MID, LIGHT = "#12355b", "#d1661a", "#7a7a7a", "#dcdcdc"

_DPI = 200
# A layer of more marks than this is smaller, and quicker to show, as pixels.
_MAX_VECTOR_MARKS = 2000
# Each format takes the first that it has, which is the typeface of its page.
_PAGE_TYPEFACES = "'Times New Roman', 'Liberation Serif', 'Libertinus Serif', serif"
_TYPEFACES = re.compile(r'(<text [^>]*?font-family: )[^;"]*')
_LINE_OF_TEXT = re.compile(r'<text style="([^"]*font-size[^"]*)"([^>]*)>([^<]+)</text>')
_STYLE: dict[str, Any] = {
    # STIX comes with matplotlib, and has the widths of Times.
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "mathtext.fontset": "stix",
    "font.size": 9.5,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": (
        f"cycler(color={[DARK, ACCENT, MID, 'black']}, linestyle=['-', '--', '-.', ':'])"
    ),
    "legend.frameon": False,
    # A user's label with a dollar sign stays text. Write powers with `power_of_ten`.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "evidence",
}
# matplotlib's settings and Python's warning filters belong to the whole process.
_lock = threading.RLock()


class Drawing:
    """Drawn at once, and written out only in the form that a format asks for."""

    def __init__(self, canvas: "Canvas") -> None:
        # Private, since a laboratory's template must not reach a canvas, which can write files.
        self._canvas = canvas
        self.inches = canvas.get_figwidth(), canvas.get_figheight()

    def __getstate__(self) -> dict[str, Any]:
        """Another process gets the forms that were written out, and not the canvas."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @cached_property
    def png(self) -> bytes:
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from PIL import Image

        with styled():
            pixels: Any = FigureCanvasAgg(self._laid_out())
            # savefig would keep an alpha channel that no format needs.
            pixels.draw()
        png = io.BytesIO()
        image = Image.frombuffer("RGBA", pixels.get_width_height(), pixels.buffer_rgba())
        image.convert("RGB").save(png, "png", dpi=(_DPI, _DPI), compress_level=3)
        return png.getvalue()

    @cached_property
    def svg(self) -> bytes:
        svg, unnamed = io.BytesIO(), dict.fromkeys(["Creator", "Date", "Format", "Type"])
        with styled():
            self._laid_out().savefig(svg, format="svg", metadata=unnamed)
            content = _LINE_OF_TEXT.sub(_held_to_its_width, svg.getvalue().decode())
        content = content[content.index("<svg") :]
        return _TYPEFACES.sub(rf"\1{_PAGE_TYPEFACES}", content).encode()

    def _laid_out(self) -> "Canvas":
        """The layout is found once, as each further pass would move things a little."""
        canvas = self._canvas
        for axes in canvas.axes:
            for layer in axes.collections:
                values: Any = layer.get_array()
                marks: Any = layer.get_offsets()
                if max(len(marks), getattr(values, "size", 0)) > _MAX_VECTOR_MARKS:
                    layer.set_rasterized(True)
        if engine := canvas.get_layout_engine():
            _measuring_canvas()(canvas)
            engine.execute(canvas)
            canvas.set_layout_engine(None)
        return canvas

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Drawing) and self.svg == other.svg

    def __hash__(self) -> int:
        return hash(self.svg)


def _held_to_its_width(text: re.Match[str]) -> str:
    """A reader's wider typeface would run off the picture, and cut digits from a number."""
    style, place, words = text.groups()
    if not (words.isascii() or _measurable().issuperset(words)):
        # Letters of Thai or Hindi would be stretched to the width of the boxes that stand for them.
        return text[0]
    length = f'textLength="{_width(html.unescape(words), style):.2f}"'
    return f'<text style="{style}"{place} {length} lengthAdjust="spacingAndGlyphs">{words}</text>'


@cache
def _measurable() -> frozenset[str]:
    from matplotlib.font_manager import findfont, get_font

    fonts = (get_font(findfont(family)) for family in _STYLE["font.family"])
    return frozenset(chr(code) for font in fonts for code in font.get_charmap())


@lru_cache(maxsize=4096)
def _width(words: str, style: str) -> float:
    """In points. For no words, it is that of the two bars between which all words are measured."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    given = dict(re.findall(r"font-(size|style|weight): (\w[\w.]*?)(?:px)?;", style))
    font = FontProperties(**given)
    # Between bars, the room at either side of the letters counts too.
    barred = text_to_path.get_text_width_height_descent(f"|{words}|", font, False)[0]
    return barred - _width("", style) if words else barred


def drawn(draw: Callable[["Canvas"], object], size: tuple[float, float]) -> "Canvas":
    """A matplotlib figure of `size` inches with what `draw` puts on it."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure as Canvas

    with styled():
        canvas = Canvas(figsize=size, dpi=_DPI, layout="constrained")
        FigureCanvasAgg(canvas)
        draw(canvas)
    return canvas


@cache
def _measuring_canvas() -> Any:
    """A layout only measures text. One renderer for all needs no pixels, and remembers sizes."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg

    renderer = RendererAgg(1, 1, _DPI)  # type: ignore[no-untyped-call]
    return type("Measuring", (FigureCanvasAgg,), {"get_renderer": lambda _: renderer})


@contextmanager
def styled() -> Iterator[None]:
    from matplotlib import style

    with _lock, style.context(["default", _STYLE]), warnings.catch_warnings():
        # An item's name may be in any script. Vectors leave its letters to the reader's fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield
