import base64
import io
import json
import re
import shutil
import subprocess
import sys
import zipfile

import attrs
import docx as python_docx
import pytest
from docx.opc.packuri import PackURI
from PIL import Image
from pypdf import PdfWriter
from pypdf.annotations import FreeText, Rectangle
from pypdf.generic import (
    ArrayObject,
    DictionaryObject,
    NameObject,
    RectangleObject,
    StreamObject,
    TextStringObject,
)

import evidence_core as ec
from evidence_core.document import Figure, Paragraph, publish, render
from evidence_core.record import finding_files, make_record, recomputing, verify_record
from evidence_core.record.sealed import seal
from evidence_reports import case_report, record_of, report, verify, write_report
from evidence_reports.false_claims import false_claims
from evidence_reports.ratios import ratios_in

SUFFIXES = [".pdf", ".html", ".docx", ".md"]
STATEMENT = "evidence_core/lr_statement.jinja"
LIMITS = "evidence_reports/case/limits.jinja"
_RENDERED = {}


@pytest.fixture(scope="module")
def original(write_case, tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    record = make_record(write_case(folder / "case", ("Manager D", "[manager]")), draws=1000)
    for suffix in SUFFIXES:
        write_report(record, folder / f"r{suffix}")
    return folder


@pytest.fixture
def moved(original, tmp_path):
    """The reports and their case, in a copy of the whole tree."""
    return shutil.copytree(original, tmp_path / "moved")


@pytest.fixture
def quick(original, monkeypatch, drawn_once):
    """For edits to the document alone, the evaluation is not worked out again."""
    recorded = record_of(original / "r.md").evaluations[0]
    monkeypatch.setattr(recomputing, "recorded_evaluation", lambda *_: recorded)

    def rendered_once(compose, path, laboratory):
        key = compose().record, path.suffix
        if key not in _RENDERED:
            _RENDERED[key] = render(compose, path, laboratory)
        return _RENDERED[key]

    monkeypatch.setattr("evidence_reports.verifying.render", rendered_once)


def replace(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def causes(path, **options):
    result = verify(path, **options)
    assert result.status == "differs"
    return "\n".join(result.differences)


def set_otherwise(path, change):
    """The report, with `change` applied to each of its blocks."""
    document = case_report(record_of(path))
    edited = attrs.evolve(document, blocks=[change(block) for block in document.blocks])
    assert edited != document
    publish(lambda: edited, path, force=True)


def rewrite_pdf(path, change):
    writer = PdfWriter(clone_from=io.BytesIO(path.read_bytes()))
    change(writer)
    writer.write(path)


def entries(**values):
    return DictionaryObject(
        {NameObject(f"/{k}"): NameObject(v) if isinstance(v, str) else v for k, v in values.items()}
    )


def sign(writer, page, rectangle, signed=True, words=b"Digitally signed by C", art=b"", **font):
    """A signature's field, with a stamp. Without a page, only the form lists it."""
    look = StreamObject()
    font = entries(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica") | entries(**font)
    look.update(entries(Subtype="/Form", Resources=entries(Font=entries(F=DictionaryObject(font)))))
    look.set_data(b"%s BT /F 9 Tf (%s) Tj ET 0 0 9 9 re S" % (art, words))
    field = entries(Type="/Annot", Subtype="/Widget", FT="/Sig", Rect=RectangleObject(rectangle))
    field |= entries(AP=entries(N=writer._add_object(look)))
    if signed:
        field |= entries(V=entries(ByteRange=ArrayObject()))
    if page is None:
        field |= entries(P=writer.pages[0].indirect_reference)
        added = writer._add_object(field)
    else:
        added = writer.add_annotation(page, field).indirect_reference
    writer.root_object.update(entries(AcroForm=entries(Fields=ArrayObject([added]))))


def resealed(path, change):
    """The report, set again from an edited record under a new hash."""
    content = json.loads(record_of(path).to_json())
    change(content)
    return write_report(seal(content), path, force=True).path


def rewrite_part(path, name, change):
    with zipfile.ZipFile(path) as archive:
        parts = {each: archive.read(each) for each in archive.namelist()}
    name = next(each for each in parts if re.fullmatch(name, each))
    assert change(parts[name]) != parts[name]
    with zipfile.ZipFile(path, "w") as archive:
        for each, content in parts.items():
            archive.writestr(each, change(content) if each == name else content)


@pytest.mark.parametrize("name", [*(f"r{suffix}" for suffix in SUFFIXES), "r.md.record.json"])
def test_an_untouched_report_verifies_after_a_move(evidence, moved, name):
    result = evidence("verify", moved / name, "--json").json
    assert (result["verified"], result["differences"], result["notes"]) == (True, [], [])
    assert str(moved) in result["agreements"][1]


def test_one_digit_in_a_data_file(evidence, moved, drawn_once):
    replace(moved / "case/data/fragments.csv", "1.51849", "1.51848")
    run = evidence("verify", moved / "r.md")
    assert run.code == 1
    assert re.search(r"DIFFERS: the file .*fragments\.csv has changed", run.out)
    assert "log10_lr is recorded as" in run.out


def test_one_digit_in_a_record(moved, quick):
    log10_lr = record_of(moved / "r.html").evaluations[0]["log10_lr"]
    replace(moved / "r.html", f'"log10_lr": {log10_lr}', f'"log10_lr": {log10_lr + 1}')
    found = causes(moved / "r.html")
    assert "the record was edited" in found
    assert f"log10_lr is recorded as {log10_lr + 1}, but recomputing gives {log10_lr}" in found
    assert "the printed record hash in the document is not the record's" in found


def test_a_record_that_is_not_its_case_files(moved, quick):
    content = record_of(moved / "r.md").content
    case = json.loads(json.dumps(content["case"]).replace("Examiner C", "Examiner X"))
    write_report(seal({**content, "case": case}), moved / "r.md", force=True)
    assert re.search("recorded as 'Examiner X', but .*case.toml has", causes(moved / "r.md"))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_one_digit_in_the_conclusion(moved, quick, suffix):
    path = moved / f"r{suffix}"
    statement = record_of(path).evaluations[0]["statement"]
    edited = Paragraph(statement.replace("100 times", "700 times"), "conclusion")
    set_otherwise(path, lambda block: edited if getattr(block, "text", "") == statement else block)
    found = causes(path)
    assert "the conclusion of evaluation 1 in the document is not the record's" in found
    assert re.search("the document has .*700 times.* where the record gives .*100 times", found)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_swapped_picture(moved, quick, blank_picture, suffix):
    def swap(block):
        is_drawn = isinstance(block, Figure) and not block.description
        return attrs.evolve(block, picture=blank_picture) if is_drawn else block

    set_otherwise(moved / f"r{suffix}", swap)
    assert re.search("picture|where the record gives", causes(moved / f"r{suffix}"))


@pytest.mark.parametrize(
    "annotation",
    [
        Rectangle(rect=(60, 400, 540, 600), interior_color="ffffff"),
        FreeText(text="9,000,000 times", rect=(60, 400, 540, 600)),
    ],
)
def test_an_annotation_over_the_conclusion(moved, quick, annotation):
    rewrite_pdf(moved / "r.pdf", lambda writer: writer.add_annotation(0, annotation))
    assert "page 1 has an added annotation" in causes(moved / "r.pdf")


def cover(writer):
    content = writer.pages[0].get_contents()
    content.set_data(content.get_data() + b"\n1 1 1 rg 60 400 480 200 re f")
    writer.pages[0].replace_contents(content)


def crop(writer):
    writer.pages[0].cropbox = RectangleObject((0, 0, 595, 400))


def test_a_page_that_is_added_to_a_pdf(moved, quick):
    rewrite_pdf(moved / "r.pdf", lambda writer: writer.add_blank_page())
    assert "pages, not" in causes(moved / "r.pdf")


def garble(writer):
    """A viewer takes the page's content for a broken JPEG, and shows nothing."""
    content = StreamObject()
    content.set_data(writer.pages[0].get_contents().get_data())
    content.update(entries(Filter="/DCTDecode"))
    writer.pages[0].update(entries(Contents=writer._add_object(content)))


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.replace(b"/Type /Page\n", b"/A 1/A 2   \n", 1),
        lambda data: b"\n" + data,
    ],
)
def test_a_pdf_that_programs_read_differently_is_refused(moved, quick, change):
    path = moved / "r.pdf"
    rewrite_pdf(path, lambda writer: None)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(ec.InputError, match="damaged") as refusal:
        verify(path)
    assert str(refusal.value).count("r.pdf") == 1


@pytest.mark.parametrize("change", [cover, crop, garble])
def test_a_page_that_keeps_its_text_but_does_not_show_it(moved, quick, change):
    rewrite_pdf(moved / "r.pdf", change)
    assert "page 1 is not drawn as the record gives" in causes(moved / "r.pdf")


def test_a_signature_passes_if_its_stamp_says_only_who_signed_and_when(moved, quick):
    path, foot = moved / "r.pdf", (400, 5, 590, 25)
    words = b"Digitally signed by Ana de la Cruz-Li <a.1@x.example>. Date: 2027-01-04 16:20 UTC."
    rewrite_pdf(
        path, lambda writer: [sign(writer, 0, (0, 0, 0, 0)), sign(writer, 1, foot, words=words)]
    )
    result = verify(path)
    assert result.verified
    assert f"stamp on page 2 says {words.decode()!r}" in result.notes[1]
    stamps = [
        {"words": b"Read 9,000,000"},
        {"words": b"Signed by Read Nine Hundred Thousand"},
        {"words": b"Digitally signed by C who is not sure"},
        {"words": b"Digitally signed by C. Reason: withdrawn"},
        {"art": b"BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"},
        {"art": b"/Picture Do"},
        {"art": b"0 0 m 5 5 l 9 0 l S"},
        {"Encoding": entries(Differences=ArrayObject())},
        {"BaseFont": "/Own"},
    ]
    rewrite_pdf(
        path,
        lambda writer: [
            sign(writer, n % 4, foot, **{"words": b"Signed by C" + b"C" * n, **stamp})
            for n, stamp in enumerate(stamps)
        ],
    )
    result = verify(path)
    assert (result.status, len(result.unchecked)) == ("partly checked", len(stamps))
    assert "Read 9,000,000" in result.unchecked[0]
    rewrite_pdf(path, lambda writer: sign(writer, 0, (60, 400, 540, 600)))
    assert "stamp covers print on page 1" in causes(path)


def test_a_stamp_that_could_continue_a_line_of_print(moved, quick):
    # Just left of the footer's reference.
    rewrite_pdf(moved / "r.pdf", lambda writer: sign(writer, 0, (5, 25, 68, 42)))
    assert "read as part of the print" in verify(moved / "r.pdf").unchecked[0]


def dub(writer):
    tags = writer.root_object["/StructTreeRoot"]["/K"]
    tags[0].get_object()[NameObject("/ActualText")] = TextStringObject("It is 9,000,000.")


def script(writer):
    field = writer._add_object(entries(FT="/Tx", AA=entries(C=entries(S="/JavaScript"))))
    writer.root_object.update(entries(AcroForm=entries(Fields=ArrayObject([field]))))


def adopt(writer):
    """A page takes its box and its rotation from the parent that it names."""
    parent = writer._add_object(entries(Type="/Pages", CropBox=RectangleObject((0, 0, 595, 400))))
    writer.pages[0][NameObject("/Parent")] = parent


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda writer: sign(writer, 0, (60, 822, 540, 840), signed=False), "nobody has signed"),
        (lambda writer: sign(writer, None, (60, 400, 540, 600)), "on none of its pages"),
        (adopt, "settings were edited"),
        (dub, "a screen reader speaks"),
        (script, "runs an action"),
    ],
)
def test_an_edit_among_what_signing_or_saving_may_change(moved, quick, change, cause):
    rewrite_pdf(moved / "r.pdf", change)
    assert cause in causes(moved / "r.pdf")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('<p class="conclusion">', '<p class="conclusion" hidden>', "has hidden"),
        ('<p class="conclusion">', '<p class="conclusion" style="opacity:0">', "has the style"),
        (".note {", ".conclusion::after { content: 'not' } .note {", "style or markup"),
        ("</head>", "<style>p { color: #fff }</style></head>", "added <style>"),
        ('<p class="conclusion">', '<p class="note">', "style or markup"),
        ("<footer>2027-0142", "<footer>2027-0143", "2027-0143"),
        ('@bottom-left { content: "2', '@bottom-left { content: "3', "style or markup"),
        ("End of report.", "The end.", "The end."),
        ("data:image/svg+xml", "data:image/png", "style or markup"),
        (";base64,", ";base64,=", "picture 1 is not"),
    ],
)
def test_any_edit_to_a_web_page(moved, quick, old, new, cause):
    replace(moved / "r.html", old, new)
    assert cause in causes(moved / "r.html")


@pytest.mark.parametrize("suffix", [".html", ".md"])
def test_other_line_ends_are_no_edit(moved, quick, suffix):
    path = moved / f"r{suffix}"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert verify(path).verified


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("| 0.004 |", "| 0.005 |"),
        ("| 0.004 |", "| 0.0 04 |"),
        ("This conclusion is", "This conclusion is not"),
        ("## 3 Limits", "The defendant broke it.\n\n## 3 Limits"),
        ("**DRAFT**", ""),
        ("This conclusion is", "<span hidden>This</span> conclusion is"),
        ("This conclusion is", "~~This conclusion~~ is"),
    ],
)
def test_an_edit_to_a_figure_the_statement_or_a_mark_in_markdown(moved, quick, old, new):
    replace(moved / "r.md", old, new)
    assert causes(moved / "r.md")


def test_markdown_is_also_read_as_plain_text(moved, quick):
    replace(moved / "r.md", "## 3 L", "[Note]: # (It is 9,000,000.)\n\n## 3 L")
    assert not verify(moved / "r.md").verified


def test_a_picture_whose_second_frame_is_what_shows(moved, quick):
    picture = re.search("base64,(.*)", (moved / "r.md").read_text(encoding="utf-8"))[1]
    first, film = Image.open(io.BytesIO(base64.b64decode(picture))), io.BytesIO()
    first.save(film, "PNG", save_all=True, append_images=[first.rotate(180)], default_image=True)
    replace(moved / "r.md", picture, base64.b64encode(film.getvalue()).decode())
    assert "picture 1 is not" in causes(moved / "r.md")


def test_a_word_file_that_opens_another_part(moved, quick):
    word = python_docx.Document(moved / "r.docx")
    package, true = word.part.package, word.part
    false = type(true).load(PackURI("/docProps/x.xml"), true.content_type, true.blob, package)
    for key, rel in true.rels.items():
        false.load_rel(rel.reltype, rel.target_part, key)
    false.relate_to(true, "kept")
    false.document.add_paragraph("The defendant broke it.")
    next(rel for rel in package.rels.values() if rel.target_part is true)._target = false
    package.save(str(moved / "r.docx"))
    assert not verify(moved / "r.docx").verified


@pytest.mark.parametrize(
    "change",
    [
        lambda audit: audit["figures"]["histogram"].update(case=1.0),
        lambda audit: audit["combined"]["cliffs"]["flip"].update(scores=[9.0]),
    ],
)
def test_what_an_audit_draws_or_finds_under_a_new_hash(moved, quick, change):
    content = json.loads(record_of(moved / "r.md").to_json())
    change(content["evaluations"][0]["audit"])
    (moved / "new.json").write_text(seal(content).to_json())
    assert "the audit's pictures and cliffs" in verify(moved / "new.json").unchecked[0]


def test_a_record_that_claims_the_earlier_format_and_its_laxer_rules(moved, quick):
    path = resealed(moved / "r.md", lambda content: content.update(format_version=1))
    assert verify(path).status == "partly checked"


def test_an_assumed_encoding_that_was_struck_from_the_record(write_case, tmp_path):
    case = write_case(tmp_path)
    (tmp_path / "data/fragments.csv").write_bytes(b"item,ri\njacket,1.51845\nb\xe9ret,1.52\n")
    content = make_record(case, draws=1000).content
    assert verify_record(seal(content), tmp_path).verified
    struck = verify_record(seal({**content, "assumed_encoding": []}), tmp_path)
    assert "encoding of fragments.csv" in struck.differences[0]


@pytest.mark.parametrize(
    ("part", "old", "new", "cause"),
    [
        (r"word/footer1\.xml", b"2027-0142", b"2027-0143", "2027-0143"),
        (r"word/header1\.xml", b"DRAFT", b"", "DRAFT"),
        (
            r"word/document\.xml",
            b"<w:r><w:t>The f",
            b"<w:r><w:rPr><w:vanish/></w:rPr><w:t>The f",
            "hidden",
        ),
        (r"word/media/.*\.svg", b"<g ", b'<g opacity="0" ', "a drawing is not"),
    ],
)
def test_an_edit_inside_a_word_file(moved, quick, part, old, new, cause):
    rewrite_part(moved / "r.docx", part, lambda content: content.replace(old, new, 1))
    assert cause in causes(moved / "r.docx")


def test_a_word_file_with_new_words_or_styles_is_only_partly_checked(evidence, moved, quick):
    word = python_docx.Document(moved / "r.docx")
    word.styles["Conclusion"].font.hidden = True
    word.add_paragraph("A copy for the defence.")
    word.save(moved / "r.docx")
    run = evidence("verify", moved / "r.docx")
    assert run.code == 3
    assert "verified" not in run.out
    assert "'A copy for the defence.'" in run.out
    assert "NOT COMPARED: the document's formatting" in run.out


def test_a_picture_is_only_partly_checked_with_another_drawing_library(moved, quick, blank_picture):
    content = record_of(moved / "r.md").content
    older = seal({**content, "software": {**content["software"], "matplotlib": "1.0"}})
    path = write_report(older, moved / "r.md", force=True).path
    assert verify(path).verified
    picture = re.search("base64,(.*)", path.read_text(encoding="utf-8"))[1]
    replace(path, picture, base64.b64encode(blank_picture).decode())
    assert verify(path).status == "partly checked"


def test_a_new_version_of_the_model_says_what_it_changes(evidence, moved, monkeypatch, drawn_once):
    model = type(ec.installed().model("glass.seheult"))
    monkeypatch.setattr(model, "version", "99")
    same = verify(moved / "r.md")
    assert same.status == "partly checked"
    assert "of the model, but 99 is installed" in same.notes[0]
    monkeypatch.setattr(model, "compute", lambda self, q, fitted: ec.Outcome(0 * q.sigma - 2.5))
    run = evidence("verify", moved / "r.md.record.json")
    assert run.code == 4
    assert re.search(r"CHANGED: .*100, for the prosecution.*about 1/310, for the defence", run.out)


def as_of_another_release(path, monkeypatch):
    content = record_of(path).content
    older = seal({**content, "software": {**content["software"], "evidence-core": "0.0.1"}})
    with monkeypatch.context() as patch:
        patch.setattr("evidence_reports.composing.set_with", lambda: "Set with another.")
        return older, case_report(older)


@pytest.mark.parametrize("suffix", [".pdf", ".html"])
def test_a_report_of_another_release(moved, quick, monkeypatch, suffix):
    path = moved / f"r{suffix}"
    older, document = as_of_another_release(path, monkeypatch)
    (moved / "older.json").write_text(older.to_json())
    verdict = f"is {older.evaluations[0]['audit']['verdict']}"

    def status(marks=document.marks, old="", new=""):
        def edit(block):
            if isinstance(block, Paragraph):
                return attrs.evolve(block, text=block.text.replace(old, new))
            if hasattr(block, "rows"):
                rows = [[cell.replace(old, new) for cell in row] for row in block.rows]
                return attrs.evolve(block, rows=rows)
            return block

        edited = attrs.evolve(document, blocks=list(map(edit, document.blocks)), marks=marks)
        publish(lambda: edited, path, force=True)
        result = verify(path, record=moved / "older.json")
        return "\n".join(result.differences) or result.status

    assert status() == "partly checked"
    assert "lacks the mark DRAFT" in status(marks=())
    assert "the audit's verdict" in status(old=verdict, new="is certain")
    assert "the input tau" in status(old="0.004", new="0.0045")


@pytest.mark.parametrize(
    "templates",
    [
        {STATEMENT: "The findings are 9,000,000 times more probable if {{ prosecution }}."},
        {STATEMENT: "Die Befunde sind 9.000.000 Mal wahrscheinlicher."},
        {STATEMENT: "The LR is {{ ratio }}, that is, 9 million times."},
        {"evidence_reports/case/limits.jinja": "{{ paragraph('The LR is about 9,000,000.') }}"},
        {"evidence_reports/case/title.jinja": "A likelihood ratio of 9e6"},
        *(
            {"evidence_reports/case/limits.jinja": "{{ paragraph('" + words + "') }}"}
            for words in ["It is 9,000,000 to 1.", "One in 9 million.", "A factor of 9,000,000."]
        ),
        {STATEMENT: "The LR is {{ ratio }}, that is, nine million times."},
    ],
)
def test_a_template_that_gives_another_ratio(moved, quick, templates):
    content = record_of(moved / "r.md").content
    record = seal({**content, "laboratory": {**content["laboratory"], "templates": templates}})
    with pytest.raises(ec.InputError, match=r"with the laboratory's templates, .* 9"):
        write_report(record, moved / "new.md")
    (moved / "r.md.record.json").write_text(record.to_json())
    assert re.search("gives .*9", causes(moved / "r.md.record.json"))


@pytest.mark.parametrize(
    ("name", "words", "cause"),
    [
        (STATEMENT, "It is {{ ratio }}: extremely strong support.", "extremely strong support"),
        (STATEMENT, "It is {{ ratio }}, which strongly supports it.", "“strong support"),
        (STATEMENT, "Die Befunde sind neun Millionen Mal wahrscheinlicher.", "whatever the ratio"),
        (LIMITS, "{{ paragraph('It is millions of times likelier.') }}", "ratio of 1,000,000"),
        (LIMITS, "{{ paragraph('The evidence is very strong.') }}", "very strong support"),
        (LIMITS, "{{ paragraph('Each was read three times: a ratio of two sums.') }}", None),
        (LIMITS, "{{ paragraph('Each was measured 20 times, after 50-fold dilution.') }}", None),
        (LIMITS, "{{ paragraph('It was measured 900 times more probable.') }}", "ratio of 900"),
        (LIMITS, "{{ paragraph('So. It errs in one in 17 cases.') }}", "in “It errs in one in 17"),
        (LIMITS, "{{ paragraph('It errs in one in 17 cases.') }}", "or move them to `methods`"),
        (LIMITS, "{{ paragraph('It errs in 5% of cases.') }}", None),
        (LIMITS, "{{ paragraph('From 10,000, we speak of very strong support.') }}", None),
    ],
)
def test_a_false_result_in_words_fails_even_for_its_own_laboratory(
    moved, quick, name, words, cause
):
    content, templates = record_of(moved / "r.md").content, {name: words}
    record = seal({**content, "laboratory": {**content["laboratory"], "templates": templates}})
    (moved / "new.json").write_text(record.to_json())
    result = verify(moved / "new.json", laboratory=ec.Laboratory(templates=templates))
    assert cause in "\n".join(result.differences) if cause else result.verified


def test_the_words_that_explain_a_ratio_name_no_band_of_the_nfi(original):
    content = json.loads(record_of(original / "r.md").to_json())
    words = "It says how much more probable they are, and not what is more probable."
    content["laboratory"]["templates"] = {LIMITS: words}
    nfi = {"scale": ec.plain(ec.installed().scale("nfi")), "verbal": "slightly more probable"}
    content["evaluations"][0] |= nfi | {"log10_lr": 0.5, "stated": "about 3.1"}
    assert not list(false_claims(seal(content), words, ""))


def test_a_statement_that_does_not_say_that_it_is_for_the_defence(original):
    content = json.loads(record_of(original / "r.md").to_json())
    content["laboratory"]["templates"] = {STATEMENT: "They are {{ ratio }} times more probable."}
    content["evaluations"][0] |= {"log10_lr": -2.02, "supports": "defence"}
    assert "a result for the prosecution" in next(false_claims(seal(content), "", ""))


@pytest.mark.parametrize(
    ("words", "ratio"),
    [
        ("a hundred and six times", 106),
        ("Nine hundred and ninety-nine thousand and one to one", 999_001),
        ("one in a billion", 1e9),
        ("a thousandfold", 1000),
        ("a factor of 2.5 million", 2_500_000),
        ("three times more likely", 3),
        ("sixteen times", 16),
        ("an LR of 9.000.000", 9e6),
    ],
)
def test_a_ratio_is_read_however_it_is_spelt(words, ratio):
    assert ratios_in(f"It is {words}.") == {ratio}


def test_a_laboratorys_wording_is_verified_only_by_one_who_has_the_same(moved, drawn_once):
    words = "Under procedure 12, the findings are {{ ratio }} times more probable."
    laboratory = ec.Laboratory(templates={STATEMENT: words})
    path = report(moved / "case/case.toml", moved / "new.md", laboratory, draws=1000).path
    assert "lr_statement.jinja" in verify(path).unchecked[0]
    assert verify(path, laboratory=laboratory).verified


def test_so_is_its_verbal_scale_and_its_rule_is_noted(moved, drawn_once):
    bands = [ec.Band(1, "conclusive support")]
    scale = attrs.evolve(ec.installed().scale("enfsi"), name="own", bands=bands)
    laboratory = ec.Laboratory(scale="own", scales=(scale,), verdict={"sensitive_within": 1.0})
    record = make_record(moved / "case/case.toml", laboratory, draws=1000)
    (path := moved / "new.json").write_text(record.to_json())
    result = verify(path)
    assert "verbal scale 'own'" in result.unchecked[0]
    assert "a rule of the laboratory's own" in result.notes[0]
    assert verify(path, laboratory=laboratory).verified


@pytest.mark.parametrize(
    "change",
    [
        lambda content: content["software"].update(python="3. The ratio is 9,000,000"),
        lambda content: content["evaluations"][0]["method"]["origin"].update(version="Read 9,000"),
    ],
)
def test_words_in_the_place_of_a_version(moved, quick, change):
    assert "as the name or version of a program" in causes(resealed(moved / "r.md", change))


@pytest.mark.parametrize(
    ("title", "status"),
    [
        ("Expert report {{ case.reference }}", "verified"),
        ("Strength: 9,000,000", "partly checked"),
        ("The suspect broke the window", "partly checked"),
    ],
)
def test_a_title_of_the_laboratorys_own_passes_if_it_claims_nothing(moved, quick, title, status):
    templates = {"evidence_reports/case/title.jinja": title}
    result = verify(resealed(moved / "r.md", lambda c: c["laboratory"].update(templates=templates)))
    assert result.status == status
    assert "title.jinja" in (result.notes + result.unchecked)[0]


def test_files_are_found_only_beneath_the_report_or_where_told(moved, quick, tmp_path, monkeypatch):
    (tmp_path / "alone").mkdir()
    alone = shutil.copy(moved / "r.md.record.json", tmp_path / "alone")
    monkeypatch.chdir(moved / "case")
    assert verify(alone).status == "partly checked"
    missing, not_worked_out = verify(alone).unchecked
    assert "fragments.csv is missing" in missing
    assert "was not worked out again" in not_worked_out
    assert verify(alone, folder=moved / "case").verified
    assert verify(alone, folder=[tmp_path / "alone", moved / "case/data"]).verified


def test_a_made_up_missing_file_does_not_stop_the_recomputing(moved, quick):
    def forge(content):
        e, absent = content["evaluations"][0], {"path": "x.csv", "sha256": "0" * 64}
        e["statement"] = e["statement"].replace("100", "9,000,000")
        e["files"].append(absent)
        content["files"].append(absent)

    assert "statement is recorded as" in causes(resealed(moved / "r.md", forge))


def test_an_unchanged_copy_does_not_hide_a_changed_file(moved, quick):
    shutil.copytree(moved / "case/data", moved / "case/data/copy")
    replace(moved / "case/data/fragments.csv", "1.52231", "1.52232")
    assert re.search("copy.* was used, and not .*which differs", verify(moved / "r.md").notes[0])


def test_a_case_file_of_the_same_name_may_be_another_cases(moved, quick):
    replace(moved / "case/case.toml", "Examiner C", "Examiner X")
    assert "case.toml has changed" in causes(moved / "r.md")
    replace(moved / "case/case.toml", "2027-0142", "2027-0999")
    assert "case.toml is absent" in verify(moved / "r.md").notes[0]


def test_a_search_that_is_cut_short_has_seen_the_nearest_files(moved, quick, monkeypatch):
    monkeypatch.setattr(finding_files, "MAX_ENTRIES_SEARCHED", 8)
    assert "fragments.csv is missing" in verify(moved / "r.md").unchecked[0]
    shutil.move(moved / "case/data/fragments.csv", moved)
    assert verify(moved / "r.md").verified


def test_the_pdf_library_adds_nothing_to_the_message(tmp_path):
    (tmp_path / "r.pdf").write_bytes(b"%PDF-1.7 cut short")
    command = [sys.executable, "-c", "from evidence_core.cli import main; main()", "verify"]
    run = subprocess.run([*command, tmp_path / "r.pdf"], capture_output=True, text=True)
    assert (run.returncode, run.stderr.count("\n")) == (2, 1)


def test_a_record_from_another_report_is_noticed(moved, quick, tmp_path):
    other = seal({**record_of(moved / "r.md").content, "created": "2020-01-01"})
    (tmp_path / "other.json").write_text(other.to_json())
    assert "printed record hash" in causes(moved / "r.md", record=tmp_path / "other.json")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.pdf", b"%PDF-1.7 cut short", "damaged"),
        ("r.docx", b"PK", "damaged"),
        ("r.html", b"<p>A page</p>", "holds no record"),
        ("new.md", b"text", "new.md.record.json, is missing"),
        ("r.json", json.dumps({"format": "other"}).encode(), "not the record of a report"),
    ],
)
def test_what_is_no_report_gets_one_message(evidence, moved, name, content, message):
    (moved / name).write_bytes(content)
    run = evidence("verify", moved / name)
    assert (run.code, run.err.count("\n")) == (2, 1)
    assert name in run.err
    assert message in run.err
