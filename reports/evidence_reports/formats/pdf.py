"""PDF/A-3b through Typst, with the record attached. The same document gives the same bytes."""

import calendar
import io
import json
import logging
import re
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import attrs
import typst

from evidence_core import InputError, explained
from evidence_core.document import Document
from evidence_reports.formats.characters import cannot_set
from evidence_reports.formats.columns import TEXT_WIDTH
from evidence_reports.formats.layout import Part, Picture, kind_of, lay_out, leads_in

RECORD_NAME = "record.json"
_MISSING_GLYPH = re.compile(r'the text `"(?:\\u\{(\w+)\}|(.)).*could not be displayed')

# pypdf would print its complaints about a damaged file beside our one message.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def render(document: Document) -> bytes:
    """The document as a PDF."""
    pdf: bytes = _typeset(document, pdf_standards=["a-3b"])
    return pdf


def page_pictures(document: Document) -> list[bytes]:
    """Each page as a PNG, with a pixel for each point."""
    pages = _typeset(document, format="png", ppi=72)
    return pages if isinstance(pages, list) else [pages]


def _typeset(document: Document, **options: Any) -> Any:
    layout = lay_out(document)
    sources = {"main.typ": files(__package__).joinpath("page.typ").read_bytes()}
    if document.record:
        sources[RECORD_NAME] = document.record.encode()
    content = {
        **attrs.asdict(layout, recurse=False),
        "logo": layout.logo and _as_data(layout.logo, sources),
        "parts": [_as_data(part, sources) for part in layout.parts],
        "text_width": TEXT_WIDTH,
        "paper": document.paper,
        "has_record": bool(document.record),
        "record_name": RECORD_NAME,
    }
    text = json.dumps(content, ensure_ascii=False)
    sources["document.json"] = text.encode()
    # PDF/A demands a date. The clock's would make the bytes differ from run to run.
    timestamp = calendar.timegm(document.date.timetuple()) if document.date else 0
    try:
        # Typst takes text from memory, but pictures only from files.
        with explained(gettempdir(), "written"), TemporaryDirectory() as folder:
            for name, source in sources.items():
                Path(folder, name).write_bytes(source)
            main = Path(folder, "main.typ")
            return typst.compile(main, ignore_system_fonts=True, timestamp=timestamp, **options)
    except typst.TypstError as error:
        if missing := _MISSING_GLYPH.search(error.message):
            character = missing[2] or chr(int(missing[1], 16))
            passage = next((part for part in text.split('"') if character in part), character)
            advice = "in a PDF, whose fonts lack it; write .docx or .html, or replace it"
            raise cannot_set(character, passage, advice) from None
        raise InputError(f"the PDF cannot be set: {error.message}") from None


def text_of(data: bytes) -> str:
    """The text of every page."""
    from pypdf import PdfReader

    return "\n".join(page.extract_text() for page in PdfReader(io.BytesIO(data)).pages)


def record_of(data: bytes) -> str | None:
    """The attached record."""
    from pypdf import PdfReader

    attached = PdfReader(io.BytesIO(data)).attachments.get(RECORD_NAME)
    return attached[0].decode() if attached else None


def _as_data(part: Part, sources: dict[str, bytes]) -> dict[str, Any]:
    """A part as JSON. A picture's bytes join `sources` as a file."""
    data = {"kind": kind_of(part), "leads_in": leads_in(part), **attrs.asdict(part)}
    if isinstance(part, Picture):
        form, content = part.sharpest
        data["source"] = f"picture-{len(sources)}.{form}"
        sources[data["source"]] = content
    return data
