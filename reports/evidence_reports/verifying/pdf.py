"""Edits to a PDF report. Digital signatures are the only thing that may be added to one."""

import io
import math
import re
from collections.abc import Iterator
from typing import Any

from PIL import Image

from evidence_core.record import Verification
from evidence_reports.verifying.edits import Comparison, start_of_annex, text_edits

# Signing writes these, and nothing in them is shown but annotations, which are checked apart.
_OF_SIGNING = {"/AcroForm", "/Annots", "/DSS", "/Extensions", "/Metadata", "/Perms", "/Version"}
# How a file is stored and tagged.
_OF_STORAGE = {"/Length", "/Filter", "/DecodeParms", "/StructTreeRoot", "/Tabs"}
_ACTIVE = {
    "/OCProperties": "layers that can be switched off",
    "/OpenAction": "an action that runs when it opens",
    "/AA": "an action that runs by itself",
}
# The pale rules of a table are no print.
_DARKEST_BLANK = 175
# An annotation with one of these flags does not stay within its rectangle.
_NO_ZOOM_OR_ROTATE = 0b11000
_ABOUT_THE_RESULT = re.compile(
    r"\b(ratio|LR|times|support\w*|probab\w+|conclu\w+|proposition\w*|[mb]illion)\b|\d,\d{3}", re.I
)


def page_texts(data: bytes) -> list[str]:
    return [page.extract_text() for page in _opened(data).pages]


def additions(data: bytes) -> list[str]:
    """What no release writes, and could hide or alter what is shown."""
    reader = _opened(data)
    root = reader.root_object
    found = [f"the document has {what}" for key, what in _ACTIVE.items() if key in root]
    if "/AcroForm" in root and "/XFA" in root["/AcroForm"]:
        found.append("the document has a form that replaces its pages")
    annotations = list(_annotations(reader))
    for number, annotation in annotations:
        if not _is_signature(annotation):
            kind = str(annotation.get("/Subtype"))[1:]
            found.append(f"page {number} has an added annotation ({kind})")
        elif not _is_signed(annotation) and _words(reader.pages[number - 1], annotation):
            found.append(f"page {number} has words in a field that nobody has signed")
    # Some readers draw a form's fields even where no page lists them.
    listed = {id(annotation) for _, annotation in annotations}
    fields = [root["/AcroForm"]] if "/AcroForm" in root else []
    seen = set()
    while fields:
        field = fields.pop().get_object()
        if id(field) not in seen:
            seen.add(id(field))
            fields += [each for key in ("/Fields", "/Kids") if key in field for each in field[key]]
            if "/Rect" in field and id(field) not in listed and math.prod(_size(field)) > 0:
                found.append("the document has a form field that is on none of its pages")
    return found


def edits(comparison: Comparison, data: bytes) -> Verification:
    old, new = _opened(comparison.expected), _opened(data)
    result = text_edits(comparison, editable=False)
    if result.differences:
        return result
    if len(old.pages) != len(new.pages):
        return Verification.of([f"the document has {len(new.pages)} pages, not {len(old.pages)}"])
    pages = enumerate(zip(old.pages, new.pages, strict=True), 1)
    found = [
        f"page {n} is not drawn as the record gives"
        for n, pair in pages
        if not _same(*pair, "/Parent")
    ]
    if not found and not _same(old.root_object, new.root_object):
        found.append("the document's attachments, bookmarks or settings were edited")
    return result + comparison.of_appearance(found) + _signatures(comparison, new)


def _signatures(comparison: Comparison, reader: Any) -> Verification:
    from evidence_reports.formats.pdf import page_pictures

    fields = [(number, each) for number, each in _annotations(reader) if _is_signature(each)]
    stamps = [(number, each) for number, each in fields if math.prod(_size(each)) > 0]
    pictures = page_pictures(comparison.document) if stamps else []
    result = Verification.of(
        f"a signature's stamp covers print on page {number}"
        for number, stamp in stamps
        if _covers_print(stamp, pictures[number - 1])
    )
    notes = [f"page {number} has a signature's stamp: look at it" for number, _ in stamps]
    if fields:
        notes.append("it has a digital signature; a PDF reader says whose, and whether it is valid")
    return result + Verification(
        notes=tuple(notes), unchecked=tuple(_odd(comparison, reader, stamps))
    )


def _odd(comparison: Comparison, reader: Any, stamps: list[tuple[int, Any]]) -> Iterator[str]:
    """A stamp can show anything. It passes only where people sign, if it says nothing else."""
    pages = [page.extract_text().splitlines() for page in reader.pages] if stamps else []
    lines = [(number, line) for number, page in enumerate(pages, 1) for line in page]
    annex = start_of_annex(comparison.document, [line for _, line in lines])
    signed_on = {len(reader.pages), *(number - 1 for number, _ in lines[annex : annex + 1])}
    for number, stamp in stamps:
        words = _words(reader.pages[number - 1], stamp)
        if _ABOUT_THE_RESULT.search(words):
            yield f"the stamp on page {number}, which says {words[:160]!r}"
        elif number not in signed_on:
            yield f"the stamp on page {number}, which is not where the report is signed"


def _words(page: Any, annotation: Any) -> str:
    look: Any = annotation["/AP"].get("/N") if "/AP" in annotation else None
    is_drawn = look is not None and _stream(look.get_object())
    return " ".join(page.extract_xform_text(look.get_object()).split()) if is_drawn else ""


def _covers_print(stamp: Any, png: bytes) -> bool:
    x, y, other_x, other_y = map(float, stamp["/Rect"])
    page = Image.open(io.BytesIO(png)).convert("L")
    left, right = (min(max(round(each), 0), page.width) for each in sorted([x, other_x]))
    tops = sorted([page.height - y, page.height - other_y])
    top, bottom = (min(max(round(each), 0), page.height) for each in tops)
    darkest = min(page.crop((left, top, right, bottom)).tobytes(), default=255)
    return darkest < _DARKEST_BLANK or bool(int(stamp.get("/F", 0)) & _NO_ZOOM_OR_ROTATE)


def _size(annotation: Any) -> tuple[float, float]:
    left, bottom, right, top = map(float, annotation["/Rect"])
    return abs(right - left), abs(top - bottom)


def _annotations(reader: Any) -> Iterator[tuple[int, Any]]:
    for number, page in enumerate(reader.pages, 1):
        for annotation in page.annotations or ():
            yield number, annotation.get_object()


def _field(annotation: Any) -> Any:
    is_own = "/FT" in annotation or "/Parent" not in annotation
    return annotation if is_own else annotation["/Parent"]


def _is_signed(annotation: Any) -> bool:
    return "/V" in _field(annotation) and "/ByteRange" in _field(annotation)["/V"]


def _is_signature(annotation: Any) -> bool:
    is_widget = annotation.get("/Subtype") == "/Widget" and not {"/A", "/AA"} & annotation.keys()
    return bool(is_widget and _field(annotation).get("/FT") == "/Sig")


def _same(expected: Any, shown: Any, *skipped: str) -> bool:
    """Whether two objects have the same content, however the file numbers and packs them."""
    pending, seen = [(expected, shown)], set()
    ignored = {*_OF_SIGNING, *_OF_STORAGE, *skipped}
    while pending:
        old, new = (each.get_object() for each in pending.pop())
        if (id(old), id(new)) in seen:
            continue
        seen.add((id(old), id(new)))
        if isinstance(old, dict) and isinstance(new, dict):
            keys, other_keys = (each.keys() - ignored for each in (old, new))
            if keys != other_keys or _stream(old) != _stream(new):
                return False
            pending += [(old[key], new[key]) for key in keys]
        elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            pending += zip(old, new, strict=True)
        elif old != new:
            return False
    return True


def _stream(entry: Any) -> bytes | None:
    return entry.get_data() if hasattr(entry, "get_data") else None


def _opened(data: bytes) -> Any:
    from pypdf import PdfReader

    return PdfReader(io.BytesIO(data))
