import datetime
import io
import json
import math
import re

import attrs
import pytest
from pypdf import PdfReader

from evidence_core import InputError, Opinion, Scale, evaluate, load_case, new_case
from evidence_core.casework.cases import LIST_FIELDS, TEXT_FIELDS
from evidence_core.document.blocks import Fields, Figure, Heading, PageBreak, Paragraph, Table
from evidence_core.files import read_toml
from evidence_core.laboratory import Laboratory
from evidence_core.record import make_record
from evidence_core.record.sealed import seal
from evidence_core.registry import installed
from evidence_core.scales import Band
from evidence_core.scales.ruler import ruler_position
from evidence_core.scales.statements import opinion_statement
from evidence_reports import (
    Gap,
    case_fields,
    case_gaps,
    case_report,
    record_of,
    report,
    write_report,
)
from evidence_reports.drafts import gaps, is_filled
from evidence_reports.formats.layout import Grid, Picture, lay_out
from evidence_reports.profiles import profiles

pytestmark = pytest.mark.usefixtures("drawn_once")
SUFFIXES = [".pdf", ".html", ".docx", ".md"]
TYPED = '<script> {{ 7*7 }} #read("x") // $ * & é Ωμέγα Жук'


def squeezed(text):
    return "".join(text.split())


def shown(document, suffix=".md"):
    renderer = installed().renderers[suffix]
    return renderer.text_of(renderer.render(document))


def recorded(case, **laboratory):
    return make_record(case, Laboratory(**laboratory), draws=1000)


@pytest.fixture(scope="module")
def case(write_case, tmp_path_factory):
    return write_case(tmp_path_factory.mktemp("case"))


@pytest.fixture(scope="module")
def record(case):
    return recorded(case)


@pytest.fixture(scope="module")
def document(record):
    return case_report(record)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_holds_the_same_statements_and_figures(document, case, suffix):
    text = squeezed(shown(document, suffix))
    assert squeezed(evaluate(case)[0].statement) in text
    for part in lay_out(document).parts:
        if isinstance(part, Grid):
            assert all(squeezed("".join(row)) in text for row in part.rows)
        elif isinstance(part, Picture):
            assert squeezed(part.caption) in text
        elif isinstance(part, Heading):
            assert squeezed(part.text) in text


def test_page_one_serves_a_judge(document, record):
    page = PdfReader(io.BytesIO(installed().renderers[".pdf"].render(document))).pages[0]
    evaluation, text = record.evaluations[0], squeezed(page.extract_text())
    wanted = ["How strongly", "Prosecution proposition", "Defence proposition", "Jacket"]
    for passage in [*wanted, evaluation["statement"], *evaluation["audit"]["sentences"]]:
        assert squeezed(passage) in text


def test_sections_come_in_order_and_the_end_is_marked(document):
    headings = [b.text for b in document.blocks if isinstance(b, Heading) and b.level == 1]
    annex = document.blocks.index(PageBreak())
    assert headings[:5] == [
        *["The question", "Findings and conclusion", "Limits", "The case", "Authorisation"]
    ]
    assert document.blocks[annex - 1].rows[-1] == ("Signature and date", "")
    assert all(text.startswith("Annex: ") for text in headings[5:])
    assert document.blocks[-1] == Paragraph("End of report.")


def test_the_lr_can_be_worked_out_from_the_printed_appendix(document, record):
    tables = [block for block in document.blocks if isinstance(block, Table)]
    printed = {r[0]: r[1] for table in tables if table.header[0] != "Symbol" for r in table.rows}
    evaluation = record.evaluations[0]

    def value_of(name):
        symbol, words = evaluation["method"]["notation"].get(name, ("", ""))
        words = (evaluation["inputs"].get(name) or {}).get("meaning") or words
        words = (words or evaluation["meanings"][name]).casefold()
        rows = [label for label in printed if label == symbol or label.casefold().startswith(words)]
        return float(printed[rows[0]])

    names = ["control_mean", "recovered_mean", "m", "n", "sigma", "mu", "tau"]
    x, y, m, n, sigma, mu, tau = map(value_of, names)

    def density(value, mean, variance):
        return math.exp(-((value - mean) ** 2) / (2 * variance)) / math.sqrt(2 * math.pi * variance)

    def population(value, count):
        return density(value, mu, tau**2 + sigma**2 / count)

    joint = density(x, y, sigma**2 * (1 / m + 1 / n)) * population((m * x + n * y) / (m + n), m + n)
    by_hand = math.log10(joint / (population(x, m) * population(y, n)))
    assert float(printed["log₁₀ LR, as reported"]) == pytest.approx(by_hand, abs=1e-6)


def test_sources_and_left_out_rows_are_printed(document):
    rows = [row for block in document.blocks if isinstance(block, Table) for row in block.rows]
    assert ("4", "shoe", "1.52231") in rows
    assert any(row[1:] == ("4e-05", "Instrument check") for row in rows)


def test_many_left_out_rows_are_listed_by_number(write_case, tmp_path):
    case = write_case(tmp_path)
    with (tmp_path / "data" / "fragments.csv").open("a") as table:
        table.write("shoe,1.52231\n" * 99)
    text = shown(case_report(recorded(case)))
    assert "4 to 103" in text
    assert text.count("1.52231") == 8


def test_case_text_comes_out_as_typed_in_every_format(write_case, tmp_path):
    typed = json.dumps(TYPED)
    own = f'"glass.seheult"\nprosecution = {typed}\ndefence = {typed}\nconclusion = {typed}'
    changes = [('"A window was broken."', typed), ('"Instrument check"', typed)]
    document = case_report(recorded(write_case(tmp_path, *changes, ('"glass.seheult"', own))))
    for suffix in SUFFIXES:
        text = shown(document, suffix)
        assert TYPED in text
        assert squeezed(text).count(squeezed(TYPED)) == 5
        assert "In the calculation: the recovered" in text


def test_a_character_that_cannot_be_set_leaves_no_file(evidence, write_case, tmp_path):
    case = write_case(tmp_path, ("Jacket", "上着"))
    run = evidence("report", case, "--out", tmp_path / "r.pdf", "--draws", 1000)
    assert run.code == 2
    assert "U+4E0A" in run.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["case.toml", "data"]


def test_several_evaluations_give_each_kind_of_statement(case):
    content = read_toml(case)
    first = content["evaluation"][0]
    findings = [(1.51846, 1.51847), (1.51846, 1.5190), (1.51846, 1.518625), (1.48893, 1.48893)]
    content["evaluation"] = [
        {**first, "inputs": {**first["inputs"], "control": x, "recovered": y}} for x, y in findings
    ]
    record = recorded(content)
    sides = [evaluation["supports"] for evaluation in record.evaluations]
    assert sides == ["prosecution", "defence", "neither", None]
    document = case_report(record)
    stated = [b.text for b in document.blocks if getattr(b, "style", "") == "conclusion"]
    assert stated == [evaluation["statement"] for evaluation in record.evaluations]
    overview = next(block for block in document.blocks if isinstance(block, Table))
    assert [row[2] for row in overview.rows] == ["prosecution", "defence", "neither", "neither"]
    assert overview.rows[3][1] == "withheld"
    assert re.match("about 1/|less than one in", overview.rows[1][1])
    assert "must not be multiplied" in shown(document)


def test_an_opinion_and_a_models_mark_are_printed(record):
    opinion = opinion_statement(Opinion(0.9, 0.04, 0.06), "a liquid is present")
    evaluation = {**record.evaluations[0], "opinion_statement": opinion, "marks": ["NOT FOR USE"]}
    document = case_report(seal({**record.content, "evaluations": [evaluation]}))
    for suffix in SUFFIXES:
        text = squeezed(shown(document, suffix))
        assert squeezed(opinion) in text
        assert "NOTFORUSE" in text


def test_the_real_case_lists_the_six_fragments_left_out(shared, case, tmp_path):
    content, table = read_toml(case), shared / "data" / "glass" / "ri_casework.csv"
    matching = {"gp": "R", "ri": {"low": 1.5197, "high": 1.52}}
    content["evaluation"][0]["inputs"] |= {
        "control": {"file": table, "column": "ri", "where": {"gp": "C"}},
        "recovered": {"file": table, "column": "ri", "where": matching},
    }
    written = report(content, tmp_path / "r.html", draws=1000)
    rows = [line.split(",") for line in table.read_text().splitlines()[1:]]
    left_out = [ri for _, ri, gp in rows if gp == '"R"' and not 1.5197 <= float(ri) <= 1.52]
    assert len(left_out) == 6
    assert all(f">{ri}</td>" in written.path.read_text(encoding="utf-8") for ri in left_out)


def test_a_withheld_lr_is_not_placed_on_the_scale(case):
    content = read_toml(case)
    content["evaluation"][0]["inputs"] |= {"control": 1.48893, "recovered": 1.48893}
    blocks = case_report(recorded(content)).blocks
    summary = blocks[: blocks.index(Heading("The case"))]
    assert any("No likelihood ratio is given" in getattr(b, "text", "") for b in summary)
    assert not any("ENFSI" in block.caption for block in summary if isinstance(block, Figure))


@pytest.mark.parametrize(
    ("log10_lr", "position"), [(0, 0), (1, 1), (-1.5, -1.25), (3, 2), (-20_000, -3), (6, 2.5)]
)
def test_the_ruler_marks_the_band_of_the_result(log10_lr, position):
    scale = Scale("s", "S", "", [Band(1, "a"), Band(10, "b"), Band(1000, "c")])
    assert ruler_position(log10_lr, scale) == pytest.approx(position, abs=1e-6)


def test_a_finished_case_is_no_draft(document):
    assert document.marks == ()
    assert "draft" not in shown(document).casefold()


def test_a_draft_is_marked_on_every_page_and_the_command_lists_why(evidence, write_case, tmp_path):
    changes = [("Examiner C", "[examiner]"), ('customer = "Customer B"', "")]
    changes += [("Instrument check", " Example"), ('mu = "Survey of floats"', "")]
    out = tmp_path / "r.pdf"
    run = evidence("report", write_case(tmp_path, *changes), "--out", out, "--draws", 1000)
    assert [line.strip() for line in run.out.splitlines()[2:-1]] == [
        "[case] customer",
        "[case] examiner",
        "evaluation 1: sources.sigma",
        "evaluation 1: sources.mu",
    ]
    assert all("DRAFT" in page.extract_text() for page in PdfReader(out).pages)


@pytest.mark.parametrize("value", [None, "", " ", "[name]", [], ["a", "[b]"], "received: [date]"])
def test_placeholders_do_not_count(value):
    assert not is_filled(value)


@pytest.mark.parametrize("value", ["A", "He [sic] left", "[2019] EWCA 1", "Items:", ["a", "b"]])
def test_real_words_count(value):
    assert is_filled(value)


@pytest.mark.parametrize("profile", ["england-wales", "us-federal"])
def test_a_profile_asks_for_the_examiners_statements_and_prints_them(case, profile):
    own = profiles()[profile].required_fields[len(profiles()["general"].required) :]
    draft = recorded(case, profile=profile)
    assert [gap.key for gap in gaps(draft)] == [*own, "conclusion"]
    content = read_toml(case)
    content["case"] = {key: f"Words of {key}." for key in TEXT_FIELDS + LIST_FIELDS}
    del content["case"]["marking"]
    content["evaluation"][0] |= {"conclusion": "Mine."}
    content["evaluation"][0]["inputs"]["recovered"] = 1.51847
    document = case_report(recorded(content, profile=profile))
    assert document.marks == ()
    assert document.paper == ("us-letter" if profile == "us-federal" else "a4")
    text = shown(document)
    assert all(words in text for words in content["case"].values())


@pytest.mark.parametrize("profile", profiles())
def test_every_field_is_described_with_what_the_profile_asks_of_it(profile):
    fields = case_fields(Laboratory(profile=profile))
    assert sorted(field.key for field in fields) == sorted(TEXT_FIELDS + LIST_FIELDS)
    needing = {f.need: {g.key for g in fields if g.need == f.need} for f in fields}
    assert needing["required"] == set(profiles()[profile].required_fields)
    assert needing["where relevant"] == set(profiles()[profile].where_relevant)


@pytest.mark.parametrize("model", ["glass.seheult", "glass.evett", "score.calibrated"])
def test_the_gaps_of_a_case_are_known_without_evaluating_it(model, tmp_path):
    case = load_case(new_case(model, tmp_path))
    laboratory = Laboratory(name="Laboratory Z", profile="us-federal")
    found = case_gaps(case, laboratory)
    assert found == gaps(make_record(case, laboratory, draws=1000))
    assert any(gap.key.startswith("sources.") for gap in found)
    assert Gap("examiner") in case_gaps({"evaluation": [{"model": model}]})


def test_a_wrong_profile_is_refused_before_the_case_is_read(evidence, tmp_path):
    run = evidence("report", "absent.toml", "--out", tmp_path / "r.pdf", "--profile", "england")
    assert run.code == 2
    assert "did you mean 'england-wales'" in run.err


def test_the_signature_is_left_to_the_examiner(document):
    rows = [row for block in document.blocks if isinstance(block, Fields) for row in block.rows]
    assert {value for label, value in rows if label.startswith("Signature")} == {""}


def test_a_laboratory_gives_its_name_logo_scale_and_wording(write_case, tmp_path, blank_picture):
    case = write_case(tmp_path, ("Laboratory A", "[laboratory]"))
    laboratory = Laboratory(
        name="Laboratory Z",
        logo=blank_picture,
        scale="ours",
        scales=(Scale("ours", "house scale", "Our manual.", [Band(1, "some support")]),),
        templates={"evidence_reports/case/title.jinja": "Statement {{ case.reference }}"},
    )
    written = report(case, tmp_path / "r.html", laboratory, draws=1000)
    document = case_report(record_of(written.path))
    assert (document.title, document.issuer) == ("Statement 2027-0142", "Laboratory Z")
    assert (document.logo, written.missing) == (blank_picture, ())
    assert "On the house scale, the findings give some support" in shown(document)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ paragraph(no_such_name) }}", "no_such_name"),
        ("{{ paragraph(case.no_such_field) }}", "no_such_field"),
        ("{{ paragraph(printed.__globals__) }}", "unsafe"),
        ("{{ case.clear() }}", "unsafe"),
        ("{% if %}", "summary.jinja, line 1"),
        ("{{ heading('Summary') }}", "leave out the conclusion of evaluation 1"),
    ],
)
def test_a_faulty_override_is_refused(record, template, message):
    templates = {"evidence_reports/case/summary.jinja": template}
    laboratory = {**record.content["laboratory"], "templates": templates}
    with pytest.raises(InputError, match=message):
        case_report(seal({**record.content, "laboratory": laboratory}))


def test_the_same_record_gives_the_same_pdf_bytes(evidence, case, tmp_path):
    options = {"draws": 1000, "date": datetime.date(2027, 3, 4)}
    first = report(case, tmp_path / "a.pdf", **options)
    (tmp_path / "record.json").write_text(first.record.to_json())
    assert evidence("report", tmp_path / "record.json", "--out", tmp_path / "b.pdf").code == 0
    assert (tmp_path / "a.pdf").read_bytes() == (tmp_path / "b.pdf").read_bytes()
    assert make_record(case, kept_in=tmp_path, **options) == first.record
    assert "4 March 2027" in PdfReader(first.path).pages[0].extract_text()


def test_an_edited_record_is_not_rendered(record):
    with pytest.raises(InputError, match="edited"):
        case_report(attrs.evolve(record, content={**record.content, "seed": 1}))


def test_nothing_is_replaced_without_force(record, tmp_path):
    beside = tmp_path / "r.md.record.json"
    beside.write_text("earlier")
    with pytest.raises(InputError, match="exists already"):
        write_report(record, tmp_path / "r.md")
    assert [path.name for path in tmp_path.iterdir()] == [beside.name]
    assert write_report(record, tmp_path / "r.md", force=True).record_path == beside
    assert record_of(tmp_path / "r.md") == record


def test_an_unknown_format_is_refused_before_the_case_is_read(evidence, tmp_path):
    run = evidence("report", tmp_path / "absent.toml", "--out", tmp_path / "r.odt")
    assert run.code == 2
    assert ".docx, .html, .md, .pdf" in run.err
