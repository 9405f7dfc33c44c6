import datetime
import io
import json
import random
import re
import zipfile

import attrs
import pytest
from PIL import Image
from pypdf import PdfReader

from evidence_core.document import equation, figure
from evidence_core.document.blocks import (
    Bullets,
    Document,
    Fields,
    Figure,
    Heading,
    PageBreak,
    Paragraph,
    Table,
)
from evidence_core.errors import InputError
from evidence_reports.formats import docx, html, markdown, pdf
from evidence_reports.formats.columns import TEXT_WIDTH, text_width
from evidence_reports.formats.layout import lay_out

every_format = pytest.mark.parametrize("form", [pdf, html, docx, markdown])
AWKWARD = [
    "<script>alert(1)</script> </style> <!-- <b>",
    '{{ 7*7 }} {% if %} #read("x") // $x$ *a* & &amp;',
    "Zoë Ångström, Αθήνα, Москва",
    "1. _a_ a_b __c__ `d` [e](f) | \\ ~~g~~ @h -- ... 'i' ffi",
    "- dash 4e-05",
    "> 100",
    "=== # +",
]


def picture(size=(40, 20), form="PNG"):
    file = io.BytesIO()
    Image.new("RGB", size).save(file, form)
    return file.getvalue()


def everywhere(text):
    styles = ["body", "conclusion", "note", "warning", "formula"]
    blocks = [
        Heading(text),
        *(Paragraph(text, style) for style in styles),
        Bullets([text]),
        Fields([("Label", text)]),
        Table([text], [[text]], text),
        Figure(picture(), text),
    ]
    return Document("Title", blocks, issuer=text, marks=[text], reference=text)


@every_format
@pytest.mark.parametrize("text", AWKWARD)
def test_text_comes_out_as_typed_in_every_kind_of_block(form, text):
    shown = form.text_of(form.render(everywhere(text)))
    repeats = shown.count("Page ") if form is pdf else 1
    # Twelve in the blocks and the issuer. Marks and the reference stand in the margins.
    margins = {pdf: 2 * repeats, html: 2, docx: 2, markdown: 3}[form]
    assert shown.count(text) == 13 + margins


def test_random_punctuation_survives_markdown():
    draw = random.Random(0)
    for _ in range(300):
        text = "".join(draw.choices("\\`*_{}[]()<>#+-.!|&$~=:;1a \"'", k=8)).strip()
        blocks = [Paragraph(text), Paragraph(text, "conclusion"), Bullets([text])]
        blocks += [Table(["x"], [[text]])]
        shown = markdown.text_of(markdown.render(Document("T", blocks)))
        assert [line for line in shown.split("\n") if line] == ["T", *[text] * 3, "x", text]


@every_format
def test_line_breaks_and_tabs_still_part_words(form):
    shown = form.text_of(form.render(Document("T", [Paragraph("one\r\ntwo\tthree")])))
    assert re.search(r"one ?\ntwo\sthree", shown)


@every_format
@pytest.mark.parametrize("character", ["\x07", "\u202e", "\ue000"])
def test_a_character_that_no_format_can_set_is_named(form, character):
    with pytest.raises(InputError, match=rf"U\+{ord(character):04X}.*before"):
        form.render(Document("T", [Table(["a"], [[f"before{character}after"]])]))


def test_a_character_that_the_pdf_fonts_lack_is_named():
    with pytest.raises(InputError, match=r"'日' \(U\+65E5 CJK.*seized at"):
        pdf.render(Document("T", [Paragraph("seized at 日本")]))


def test_pdf_is_archival_repeatable_and_marked_on_every_page():
    document = Document(
        "T",
        [Paragraph("a"), PageBreak(), Paragraph("b")],
        reference="R-1",
        marks=["DRAFT"],
        date=datetime.date(2027, 1, 2),
        logo=picture(form="JPEG"),
    )
    data = pdf.render(document)
    assert data == pdf.render(document)
    reader = PdfReader(io.BytesIO(data))
    assert (reader.xmp_metadata.pdfaid_part, reader.xmp_metadata.pdfaid_conformance) == ("3", "B")
    assert reader.metadata.creation_date.date() == document.date
    for number, page in enumerate(reader.pages, 1):
        assert all(w in page.extract_text() for w in ["DRAFT", "R-1", f"Page {number} of 2"])


@pytest.mark.parametrize("form", [pdf, html])
def test_the_record_is_embedded(form):
    record = {"text": "</script><!-- Москва"}
    document = Document("T", [], record=json.dumps(record, ensure_ascii=False))
    assert json.loads(form.record_of(form.render(document))) == record
    assert form.record_of(form.render(attrs.evolve(document, record=None))) is None


def test_html_needs_no_other_file_and_runs_nothing():
    page = html.render(everywhere(AWKWARD[0])).decode()
    assert "<script" not in page
    assert page.count("</style>") == 1
    assert {address[:5] for address in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:"}


def test_word_file_has_live_page_numbers_and_repeats_table_headers():
    with zipfile.ZipFile(io.BytesIO(docx.render(everywhere("x")))) as parts:
        footer, body = parts.read("word/footer1.xml"), parts.read("word/document.xml")
    assert re.findall(rb'instr="(\w+)"', footer) == [b"PAGE", b"NUMPAGES"]
    assert body.count(b"<w:tblHeader/>") == 1


def test_every_paragraph_of_a_word_file_has_a_style_that_the_file_defines():
    with zipfile.ZipFile(io.BytesIO(docx.render(everywhere("x")))) as parts:
        used = set(re.findall(rb'pStyle w:val="(.*?)"', parts.read("word/document.xml")))
        defined = set(re.findall(rb'styleId="(.*?)"', parts.read("word/styles.xml")))
    assert {b"Heading1", b"Conclusion", b"ListBullet"} <= used <= defined


def test_headings_figures_and_tables_are_numbered():
    headings = [Heading("a"), Heading("b", 2), Heading("c", 3), Heading("d"), Heading("e", 2)]
    others = [Figure(picture(), "f"), Table(["x"], [], "g"), Figure(picture(), "h")]
    parts = lay_out(Document("T", headings + others)).parts
    assert [part.text for part in parts[:5]] == ["1 a", "1.1 b", "c", "2 d", "2.1 e"]
    assert [part.caption for part in parts[5:]] == ["Figure 1. f", "Table 1. g", "Figure 2. h"]


def test_a_wide_table_is_split_and_loses_no_cell():
    header = ["Item", *(f"element{i}" for i in range(30))]
    row = ["a", *(f"{i}.23456789" for i in range(30))]
    parts = lay_out(Document("T", [Table(header, [row], "Wide")])).parts
    assert [cell for part in parts for cell in part.rows[0][1:]] == row[1:]
    for part in parts:
        assert part.header[0] == "Item"
        assert sum(column.width for column in part.columns) == pytest.approx(TEXT_WIDTH, abs=1)
        assert all(text_width(c) < w.width for c, w in zip(part.rows[0], part.columns, strict=True))


def test_a_word_wider_than_the_page_is_broken_in_the_pdf():
    word = "0123456789abcdef" * 20
    shown = pdf.text_of(pdf.render(Document("T", [Table(["a", "b"], [[word, "1"]])])))
    assert word in "".join(shown.split())
    assert max(map(len, shown.splitlines())) < 130


def test_a_ragged_table_and_a_damaged_logo_are_refused():
    with pytest.raises(InputError, match="'Sizes' has 2 columns, but a row has 1"):
        lay_out(Document("T", [Table(["a", "b"], [["1"]], "Sizes")]))
    with pytest.raises(InputError, match="logo: not a sound PNG or JPEG"):
        lay_out(Document("T", [], logo=picture()[:-20]))


@pytest.mark.parametrize("name", ["שרה כהן", "\u202bשרה", "\u2067שרה"])
def test_a_right_to_left_name_leaves_the_figures_beside_it_in_place(name):
    line = Paragraph(f"by {name} · 4 January: {name} 3 fragments")
    shown = PdfReader(io.BytesIO(pdf.render(Document("T", [line])))).pages[0]
    content = shown.extract_text(extraction_mode="layout")
    assert re.search("by [\u0590-\u05ff ]+· 4 January: [\u0590-\u05ff ]+3 fragments", content)
    fenced = "\u200e" + name.strip("\u202b\u2067") + "\u200e"
    assert f"by {fenced} · 4 January: {fenced} 3" in html.text_of(
        html.render(Document("T", [line]))
    )


def test_headings_never_break_inside_a_word():
    header = ["Item", *(f"Concentration{i}" for i in range(9)), "WWWWWWWWWWWWWWWWWWWWWW"]
    title = "Sachverständigengutachtenentwurfsfassung"
    shown = pdf.text_of(pdf.render(Document(title, [Table(header, [["1"] * len(header)])])))
    assert all(word in shown for word in [title, *header])


@pytest.mark.parametrize(
    "latex", [r"\frac{", r"\input{x}", r"a\hspace{9999}b", "x" * 1001, "", "a$", r"\ "]
)
def test_an_equation_that_cannot_be_set_is_refused(latex):
    with pytest.raises(InputError, match="equation"):
        equation(latex)


def test_a_figure_gives_the_same_bytes_whichever_form_is_asked_for_first():
    def drawn():
        return figure(lambda canvas: canvas.subplots().plot([1, 3], label="日本"), "").picture

    first, second = drawn(), drawn()
    assert (first.png, first.svg) == (second.svg, second.png)[::-1]
