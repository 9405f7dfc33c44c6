"""A Word document with real headings, tables and page numbers, for laboratories that edit."""

import datetime
import io
import re
from typing import Any

import docx
from docx.document import Document as WordDocument
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part as OpcPart
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Inches, Mm, Pt

from evidence_core.document import Bullets, Document, Heading, PageBreak, Paragraph
from evidence_reports.formats.columns import CELL_PADDING, TEXT_WIDTH
from evidence_reports.formats.docx_styles import define_styles, element, shading
from evidence_reports.formats.layout import Grid, Layout, Part, Picture, lay_out, leads_in

_PAPERS = {"a4": (Mm(210), Mm(297)), "us-letter": (Inches(8.5), Inches(11))}
_FIELDS = {"{page}": "PAGE", "{pages}": "NUMPAGES"}
_VECTORS = (
    f'<a:extLst {nsdecls("a", "r")}><a:ext uri="{{{{96DAC541-7B7A-43D3-8B79-37D633B846F1}}}}">'
    '<asvg:svgBlip xmlns:asvg="http://schemas.microsoft.com/office/drawing/2016/SVG/main"'
    ' r:embed="{}"/>'
    "</a:ext></a:extLst>"
)


def render(document: Document) -> bytes:
    """The document as a Word file."""
    layout = lay_out(document)
    word = docx.Document()
    define_styles(word)
    _describe(word, layout, document.date)
    _set_pages(word, layout, document.paper)
    if layout.logo:
        _add_picture(word, layout.logo, "Normal")
    if layout.issuer:
        word.add_paragraph(layout.issuer)
    _add_paragraph(word, "Title", layout.title)
    for before, part in zip((None, *layout.parts), layout.parts, strict=False):
        _add(word, part, new_page=isinstance(before, PageBreak))
    file = io.BytesIO()
    word.save(file)
    return file.getvalue()


def text_of(data: bytes) -> str:
    """The text of the page headers, the footers and the body, with tracked changes accepted."""
    word = docx.Document(io.BytesIO(data))
    related = [rel.target_part for rel in word.part.rels.values() if not rel.is_external]
    stories = [
        part.element
        for kind in ("header+xml", "footer+xml")
        for part in related
        if part.content_type.endswith(kind)
    ]
    lines = [
        "".join(run.text for run in paragraph.iter(qn("w:r")) if not _is_page_number(run))
        for story in [*stories, word.element.body]
        for paragraph in story.iter(qn("w:p"))
    ]
    return "\n".join(lines)


def _is_page_number(run: Any) -> bool:
    """Each program stores another value for such a field, and shows the true one."""
    simple = "parent::w:fldSimple[contains(@w:instr, 'PAGE')]"
    result = "preceding-sibling::w:r[1][w:fldChar[@w:fldCharType='separate']]"
    of_page = "preceding-sibling::w:r[w:instrText][1][contains(w:instrText, 'PAGE')]"
    return run.text.isdigit() and bool(run.xpath(f"self::*[{simple} or ({result} and {of_page})]"))


def _describe(word: WordDocument, layout: Layout, date: datetime.date | None) -> None:
    about = word.core_properties
    about.title, about.author, about.comments = layout.title[:255], layout.issuer[:255], ""
    if date:
        about.created = about.modified = datetime.datetime.combine(date, datetime.time())


def _set_pages(word: WordDocument, layout: Layout, paper: str) -> None:
    section = word.sections[0]
    width, height = _PAPERS[paper]
    section.page_width, section.page_height = width, height
    section.left_margin = section.right_margin = Pt((width.pt - TEXT_WIDTH) / 2)
    section.top_margin = section.bottom_margin = Mm(20)
    section.header_distance = section.footer_distance = Mm(11)
    if layout.marks:
        section.header.paragraphs[0].text = layout.marks
    footer = section.footer.part.element.p_lst[0]
    for piece in [f"{layout.reference}\t", *re.split(r"(\{pages?\})", layout.page_label)]:
        field = _FIELDS.get(piece)
        footer.append(element("fldSimple", _run("1"), instr=field) if field else _run(piece))


def _add(word: WordDocument, part: Part, new_page: bool) -> None:
    # A break of its own could spill over and leave a page empty.
    if new_page and not isinstance(part, Heading):
        _add_paragraph(word, "After Table").paragraph_format.page_break_before = True
    match part:
        case Heading(text, level):
            heading = _add_paragraph(word, f"Heading {level}", text)
            heading.paragraph_format.page_break_before = new_page or None
        case Paragraph(text, style):
            _add_paragraph(
                word, "Normal" if style == "body" else style.title(), text, leads_in(part)
            )
        case Bullets(items):
            for item in items:
                _add_paragraph(word, "List Bullet", item)
        case Grid():
            _add_table(word, part)
        case Picture():
            _add_picture(word, part, "Picture" if part.caption else "Equation")
            if part.caption:
                _add_paragraph(word, "Caption", part.caption)


def _add_paragraph(word: WordDocument, style: str, text: str = "", keep: bool = False) -> Any:
    """With `keep`, it stays on the page of what follows it."""
    paragraph = word.add_paragraph(text)
    # Given a style's name, python-docx would look through all its styles each time.
    paragraph._p.style = style.replace(" ", "")
    paragraph.paragraph_format.keep_with_next = keep or None
    return paragraph


def _add_picture(word: WordDocument, picture: Picture, style: str) -> None:
    run = _add_paragraph(word, style, keep=leads_in(picture)).add_run()
    run.add_picture(io.BytesIO(picture.pixels[1]), Pt(picture.width), Pt(picture.height))
    inline = run.element.xpath(".//wp:inline")[0]
    # Where these are absent, LibreOffice adds a margin that pushes the picture off the text.
    inline.attrib.update({"distL": "0", "distR": "0"})
    inline.docPr.set("descr", picture.description)
    form, data = picture.sharpest
    if form == "svg":
        # Word shows the vectors, and a program that does not know them the pixels.
        name = PackURI(f"/word/media/drawing{inline.docPr.id}.svg")
        part = OpcPart(name, "image/svg+xml", data, word.part.package)
        vectors = _VECTORS.format(word.part.relate_to(part, RELATIONSHIP_TYPE.IMAGE))
        inline.xpath(".//a:blip")[0].append(parse_xml(vectors))


def _add_table(word: WordDocument, grid: Grid) -> None:
    if grid.caption:
        _add_paragraph(word, "Caption", grid.caption, keep=True)
    table: Any = word.add_table(0, len(grid.columns))
    table.autofit = False
    for column, planned in zip(table.columns, grid.columns, strict=True):
        column.width = Pt(planned.width)
    rules = [element(s, val="single", sz=4, color="AAAAAA") for s in ("top", "bottom", "insideH")]
    padding = [element(s, w=Pt(CELL_PADDING).twips, type="dxa") for s in ("left", "right")]
    table = table._tbl
    fixed = table.tblPr.tblLayout
    fixed.addprevious(element("tblInd", w=Pt(CELL_PADDING).twips, type="dxa"))
    fixed.addprevious(element("tblBorders", *rules))
    fixed.addnext(element("tblCellMar", *padding))
    rows = [grid.header, *grid.rows] if grid.header else grid.rows
    for index, texts in enumerate(rows):
        # The first two rows and the last two are never parted.
        stays = index < len(rows) - 1 and (grid.keep_together or index in (0, len(rows) - 2))
        is_header = bool(grid.header) and index == 0
        table.append(_row(grid, texts, is_header, stays or grid.keep_with_next))
    _add_paragraph(word, "After Table", keep=grid.keep_with_next)


def _row(grid: Grid, texts: tuple[str, ...], is_header: bool, stays_with_next: bool) -> Any:
    """Built as XML, since python-docx looks through the whole table for each cell."""
    rules = [element("cantSplit")] if max(map(len, texts)) < 300 else []
    if is_header:
        rules.append(element("tblHeader"))
    elif not grid.header and not texts[1]:
        rules.append(element("trHeight", val=Pt(34).twips))
    row = element("tr", element("trPr", *rules))
    for index, (text, column) in enumerate(zip(texts, grid.columns, strict=True)):
        width = element("tcW", w=Pt(column.width).twips, type="dxa")
        fill = [shading("EEEEEE")] if is_header else []
        style = element("pStyle", val="TableNumber" if column.numeric else "TableText")
        keep = [element("keepNext")] if stays_with_next else []
        is_bold = is_header or (not grid.header and index == 0)
        paragraph = element("p", element("pPr", style, *keep), _run(text, is_bold))
        row.append(element("tc", element("tcPr", width, *fill), paragraph))
    return row


def _run(text: str, is_bold: bool = False) -> Any:
    run = element("r", element("rPr", element("b"))) if is_bold else element("r")
    run.text = text
    return run
