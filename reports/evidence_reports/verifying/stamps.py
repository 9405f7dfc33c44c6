"""The stamp of a visible digital signature. It can show anything, so little of it is accepted."""

import hashlib
import io
import re
from typing import Any

from PIL import Image

# The pale rules of a table are no print.
_DARKEST_BLANK = 175
# In points. Words nearer than this to a line of print seem to continue it.
_CLEARANCE = 10
# An annotation with one of these flags does not stay within its rectangle.
_NO_ZOOM_OR_ROTATE = 0b11000
_WORD = r"[^\W\d_][^\s\d:<>]*"
_WHO_AND_WHEN = re.compile(
    rf"(digitally )?signed by:?( {_WORD}){{1,6}}( <[\w.+-]+@[\w.-]+>)?\.?"
    r"( (date|time|timestamp): \d{4}[-.]\d\d[-.]\d\d( [\d:]{5,8})?"
    r"( ?([a-z]{1,5}|[+-][\d:']{2,6}))?\.?)?",
    re.IGNORECASE,
)
_OF_THE_RESULT = re.compile(
    r"\b(ratio|LR|times|support\w*|probab\w+|conclu\w+|proposition\w*|is|not)\b"
    r"|\b(hundred|thousand|[mb]illion)",
    re.IGNORECASE,
)
# These place text, and paint nothing else.
_OF_TEXT = {b"q", b"Q", b"cm", b"gs", b"w", b"BMC", b"EMC", b"BT", b"ET"}
_OF_TEXT |= {b"Tf", b"TL", b"Td", b"TD", b"T*", b"Tj"}
_STANDARD_FONT = re.compile(r"/(Courier|Helvetica|Times)(-(Roman|Bold|Italic|Oblique)+)?")
#: The SHA-256 of what a known program draws behind its words: pyHanko's rubber stamp.
_EMBLEMS = {"74e1354d7226a621469e54d6bce5e3228fff90fae975324d7f1a662a02217b66"}


def words_in(page: Any, stamp: Any) -> str:
    look = _look(stamp)
    return " ".join(page.extract_xform_text(look).split()) if look is not None else ""


def says_only_who_and_when(words: str) -> bool:
    return not words or bool(_WHO_AND_WHEN.fullmatch(words) and not _OF_THE_RESULT.search(words))


def shows_only_its_words(stamp: Any) -> bool:
    """Whether it has no picture or drawing, and no font whose letters could look like others."""
    from pypdf.generic import ContentStream

    if "/AP" not in stamp:
        return "/MK" not in stamp
    look = _look(stamp)
    if look is None or stamp["/AP"].keys() != {"/N"} or not _has_plain_resources(look):
        return False
    operations = ContentStream(look, None).operations
    drawn = [
        (name, [float(each) for each in operands if isinstance(each, int | float)])
        for operands, name in operations
        if name not in _OF_TEXT
    ]
    if [name for name, _ in drawn[-2:]] == [b"re", b"S"]:  # A frame.
        drawn = drawn[:-2]
    return not drawn or hashlib.sha256(repr(drawn).encode()).hexdigest() in _EMBLEMS


def covers_print(stamp: Any, page_picture: bytes) -> bool:
    """`page_picture` has a pixel for each point."""
    darkest = min(_greys_under(stamp, page_picture), default=255)
    return darkest < _DARKEST_BLANK or bool(int(stamp.get("/F", 0)) & _NO_ZOOM_OR_ROTATE)


def adjoins_print(stamp: Any, page_picture: bytes) -> bool:
    """Whether it continues a line, or lies on shading such as a conclusion's.

    A stamp can show just a part of its words, such as the zeros of its time.
    """
    greys = _greys_under(stamp, page_picture, _CLEARANCE)
    return min(greys, default=255) < _DARKEST_BLANK or greys.count(255) < len(greys) / 2


def _greys_under(stamp: Any, page_picture: bytes, wider: int = 0) -> bytes:
    x, y, other_x, other_y = map(float, stamp["/Rect"])
    page = Image.open(io.BytesIO(page_picture)).convert("L")
    sides = min(x, other_x) - wider, max(x, other_x) + wider
    left, right = (min(max(round(each), 0), page.width) for each in sides)
    tops = sorted([page.height - y, page.height - other_y])
    top, bottom = (min(max(round(each), 0), page.height) for each in tops)
    return page.crop((left, top, right, bottom)).tobytes()


def _look(stamp: Any) -> Any:
    look = _entries(stamp, "/AP").get("/N")
    return look if hasattr(look, "get_data") else None


def _has_plain_resources(look: Any) -> bool:
    resources = _entries(look, "/Resources")
    states, fonts = (_entries(resources, kind).values() for kind in ("/ExtGState", "/Font"))
    return all(state.keys() <= {"/Type", "/CA", "/ca"} for state in states) and all(
        font.get("/Subtype") == "/Type1"
        and _STANDARD_FONT.fullmatch(str(font.get("/BaseFont")))
        and font.get("/Encoding") in (None, "/WinAnsiEncoding")
        and "/ToUnicode" not in font
        and not any(key.startswith("/FontFile") for key in _entries(font, "/FontDescriptor"))
        for font in fonts
    )


def _entries(parent: Any, key: str) -> dict[str, Any]:
    """A dictionary inside another, with its references followed."""
    found = parent[key] if key in parent else {}  # noqa: SIM401
    return {name: value.get_object() for name, value in found.items()}
