"""Edits to a PDF report. Digital signatures are the only thing that may be added to one."""

import io
import math
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from evidence_core.document import Document
from evidence_core.record import Verification
from evidence_reports.verifying import stamps
from evidence_reports.verifying.edits import Comparison, text_edits

# Signing writes these, and nothing in them is shown but annotations, which are checked apart.
_OF_SIGNING = {"/AcroForm", "/Annots", "/DSS", "/Extensions", "/Metadata", "/Perms", "/Version"}
# How a file is stored and tagged.
_OF_STORAGE = {"/Length", "/Filter", "/DecodeParms", "/StructTreeRoot", "/Tabs"}
_ACTIVE = {
    "/OCProperties": "layers that can be switched off",
    "/OpenAction": "an action that runs when it opens",
    "/AA": "an action that runs by itself",
}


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
        elif not _is_signed(annotation) and stamps.words_in(reader.pages[number - 1], annotation):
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
            if {"/A", "/AA"} & field.keys():
                found.append("the document has a form field that runs an action")
            if "/Rect" in field and id(field) not in listed and math.prod(_size(field)) > 0:
                found.append("the document has a form field that is on none of its pages")
    return found


def edits(comparison: Comparison, data: bytes) -> Verification:
    result = text_edits(comparison, editable=False)
    if result.differences:
        return result
    old, new = (len(_opened(each).pages) for each in (comparison.expected, data))
    if old != new:
        return Verification.of([f"the document has {new} pages, not {old}"])
    appearance = comparison.of_appearance(drawn_otherwise(comparison.expected, data))
    return result + appearance + signatures(comparison.document, data)


def drawn_otherwise(expected: bytes, data: bytes) -> list[str]:
    """What is not the same in the two files, apart from annotations and how they are stored."""
    old, new = _opened(expected), _opened(data)
    found = [
        f"page {n} is not drawn as the record gives"
        for n, pair in enumerate(zip_longest(old.pages, new.pages), 1)
        if any(page is None for page in pair) or not _same(pair[0], pair[1], "/Parent")
    ]
    if not found and not _same(old.root_object, new.root_object):
        found.append("the document's attachments, bookmarks or settings were edited")
    if not found and _spoken(new) - _spoken(old):
        found.append("the words that a screen reader speaks were edited")
    return found


def signatures(document: Document, data: bytes) -> Verification:
    from evidence_reports.formats.pdf import page_pictures

    reader = _opened(data)
    fields = [(number, each) for number, each in _annotations(reader) if _is_signature(each)]
    visible = [(number, each) for number, each in fields if math.prod(_size(each)) > 0]
    pictures = page_pictures(document) if visible else []
    signed = "it has a digital signature; a PDF reader says whose, and whether it is valid"
    result = Verification(notes=(signed,) if any(_is_signed(each) for _, each in fields) else ())
    for number, stamp in visible:
        name = f"the signature's stamp on page {number}"
        words = stamps.words_in(reader.pages[number - 1], stamp)
        if stamps.covers_print(stamp, pictures[number - 1]):
            result += Verification.of([f"a signature's stamp covers print on page {number}"])
        elif not stamps.says_only_who_and_when(words):
            result += Verification(unchecked=(f"{name}, which says {words[:160]!r}",))
        elif not stamps.shows_only_its_words(stamp):
            cause = "it has a picture or lettering of its own, which could show anything"
            result += Verification(unchecked=(f"{name}: {cause}; look at it",))
        elif stamps.adjoins_print(stamp, pictures[number - 1]):
            cause = "it could be read as part of the print beside it"
            result += Verification(unchecked=(f"{name}: {cause}; look at it",))
        elif words:
            result += Verification(notes=(f"{name} says {words!r}",))
    return result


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


def _stream(entry: Any) -> tuple[bytes, list[str]] | None:
    """The content, and the filters that pypdf may pass over although a viewer obeys them."""
    if not hasattr(entry, "get_data"):
        return None
    filters = entry["/Filter"] if "/Filter" in entry else []  # noqa: SIM401
    names = filters if isinstance(filters, list) else [filters]
    return entry.get_data(), [name for name in names if name != "/FlateDecode"]


def _spoken(reader: Any) -> set[str]:
    """The texts that the tags give in place of what is printed, but for a signature's."""
    found, seen = set(), set()
    pending = [reader.root_object.get("/StructTreeRoot")]
    while pending:
        tag = (each := pending.pop()) and each.get_object()
        if isinstance(tag, list | dict) and id(tag) not in seen:
            seen.add(id(tag))
            pending += tag if isinstance(tag, list) else [tag.get("/K")]
            if isinstance(tag, dict) and tag.get("/S") != "/Form":
                found |= {str(tag[key]) for key in ("/ActualText", "/Alt", "/E") if key in tag}
    return found


def _opened(data: bytes) -> Any:
    from pypdf import PdfReader

    # Each program mends a faulty file in its own way, so one that needs mending is refused.
    if not data.startswith(b"%PDF-"):
        raise ValueError("something stands before its header")
    return PdfReader(io.BytesIO(data), strict=True)
