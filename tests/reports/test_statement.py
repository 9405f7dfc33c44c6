"""What a report says once, what it relates, and what it never holds."""

import io
import json
import pickle
import re
from functools import partial
from pathlib import Path

import attrs
import pytest
from pypdf import PdfReader

import evidence_core as ec
from evidence_core.casework.cases import LIST_FIELDS, TEXT_FIELDS
from evidence_core.document import Figure, Heading, PageBreak, Paragraph, render
from evidence_core.files import read_toml
from evidence_core.record import make_record, stated_lr, verify_record
from evidence_core.record.sealed import seal
from evidence_core.scales.statements import opinion_statement
from evidence_reports import case_report, report, verify
from evidence_reports.drafts import gaps
from evidence_reports.essentials import absent_essentials, text_of
from evidence_reports.left_out import unused_rows
from evidence_reports.sharing import side_by_side
from evidence_reports.strength import band_named
from evidence_reports.verifying.passages import passage_differences
from evidence_reports.verifying.pdf import page_texts


@attrs.frozen
class Inputs:
    size: float = ec.measurement("the size", ec.REAL, ec.Normal(0.1), unit="mm")
    table: object = ec.setting("the reference sizes", ec.File(), default=None)


class Sized(ec.Model):
    name, version, title, level = "test.sized", "1", "Sizes", "source"
    prosecution, defence = "it is one thing", "it is another"
    references, assumptions = (), ("Sizes are exact.",)
    limits = ("First limit.", "Second limit.", "Third limit.")
    inputs, example, draws = Inputs, {"size": 1}, 1000
    equations = (r"\mathrm{LR} = 10^{x}",)
    notation = {"twice_size": ("", "double the size"), "x": ("x", "the size")}

    def compute(self, q, fitted):
        log10_lr = q.size.copy()
        log10_lr[q.size > 50] = -float("inf")
        return ec.Outcome(
            log10_lr, excluded={"too large": q.size > 50}, terms={"twice_size": 2 * q.size}
        )

    def findings_section(self, evaluation):
        return [Paragraph(f"It measures {evaluation['inputs']['size']['value']} mm.")]

    def section(self, evaluation):
        own = Paragraph(f"Half is {evaluation['inputs']['size']['value'] / 2}.")
        return [Heading("The half"), own, Heading("The ruler"), Paragraph("It is of steel.")]


@pytest.fixture(autouse=True)
def sized(monkeypatch, drawn_once):
    monkeypatch.setitem(ec.installed().models, Sized.name, Sized())
    monkeypatch.setattr(type(ec.installed()), "origin", lambda *_: None)


def case_of(*sizes, **wording):
    return {"evaluation": [{"model": Sized.name, "inputs": {"size": s}, **wording} for s in sizes]}


def statement_and_annex(case):
    blocks = case_report(make_record(case)).blocks
    end = blocks.index(PageBreak())
    return text_of(blocks[:end]), text_of(blocks[end:])


def test_what_evaluations_share_is_said_once_and_the_rest_for_each():
    statement, annex = statement_and_annex(case_of(1.5, 2.5, -2.79))
    for passage in ["First limit.", "Second limit.", "Prosecution proposition", "1.5 mm", "2.5 mm"]:
        assert (statement.count(passage), annex.count(passage)) == (1, 0)
    shared = [
        "Third limit.",
        "Sizes are exact.",
        "It is of steel.",
        "x | the size",
        "Double the size",
        "standard deviation 0.1 (default)",
    ]
    for passage in [*shared, "Half is 0.75.", "Half is 1.25."]:
        assert (statement.count(passage), annex.count(passage)) == (0, 1)
    assert "about 1/610 | defence" in statement
    assert statement.count("not whether it is right") == 1
    assert "to the least. This shows how stable" in statement
    assert "twice_size" not in annex


def test_each_of_many_evaluations_has_its_figure_of_specifications(monkeypatch):
    other = ec.Specification("a larger size", {"size": 4})
    monkeypatch.setattr(Sized, "specifications", lambda self, case: [other])
    _, annex = statement_and_annex(case_of(1.5, 2.5, 3.5))
    assert annex.count("beside each other reasonable way") == 3


def test_the_caveat_on_opinions_is_given_once_and_cannot_be_left_out():
    content = make_record(case_of(1.5, 2.5)).content
    for each, belief in zip(content["evaluations"], (0.9, 0.8), strict=True):
        opinion = ec.Opinion(belief, 0.95 - belief, 0.05)
        each["opinion_statement"] = opinion_statement(opinion, "it is one thing")
    record = seal(content)
    text = text_of(case_report(record).blocks)
    assert [text.count(w) for w in ("belief 0.900", "belief 0.800", "not the probability")] == [
        1
    ] * 3
    for cut in ("not the probability", "belief 0.800"):
        assert list(absent_essentials(record, text.replace(cut, "")))


def test_a_result_with_neither_a_ratio_nor_an_opinion_leaves_no_figure():
    content = make_record(case_of(1.75)).content

    def printed(**changes):
        evaluation = {**content["evaluations"][0], **changes}
        text = text_of(case_report(seal({**content, "evaluations": [evaluation]})).blocks)
        return [passage in text for passage in ["Double the size | 3.5", "Audit of robustness"]]

    aside = {"opinion_set_aside": True}
    assert printed(details=aside) == [True, True]
    assert printed(withheld="no signal") == [False, True]
    assert printed(details=aside, withheld="no signal") == [False, False]


@pytest.mark.parametrize("opinion", [None, "It has belief 0.5."])
def test_the_working_of_a_withheld_lr_gives_no_raw_value(opinion):
    content = make_record(case_of(1.75)).content
    changes = {"withheld": "no signal", "log10_lr": None, "opinion_statement": opinion}
    evaluations = [content["evaluations"][0] | changes | {"raw_log10_lr": 15.5596}]
    text = text_of(case_report(seal({**content, "evaluations": evaluations})).blocks)
    assert "15.5596" not in text
    assert "So is the working of a withheld likelihood ratio" in text
    assert ("Double the size" in text) == ("these values give the result" in text) == bool(opinion)


def test_values_stand_side_by_side_under_their_labels():
    rows = side_by_side([[("a", "1"), ("a", "2")], [("b", "3"), ("a", "4")]])
    assert rows == [["a", "1", "4"], ["a", "2", ""], ["b", "", "3"]]


@pytest.mark.parametrize("suffix", [".pdf", ".html", ".docx", ".md"])
def test_the_formula_is_typeset_and_figures_are_vectors(suffix):
    document = case_report(make_record(case_of(1.5)))
    assert [b.description for b in document.blocks if getattr(b, "description", "")] == [
        *Sized.equations
    ]
    data = render(lambda: document, f"r{suffix}")
    if suffix == ".pdf":
        pages = PdfReader(io.BytesIO(data)).pages
        assert not any(page.images for page in pages)
        assert "1/1,000" in pages[0].extract_text()
        fonts = [font["/BaseFont"] for font in pages[0]["/Resources"]["/Font"].values()]
        assert all("Libertinus" in font for font in fonts)
    else:
        # A Word file names each of its parts twice.
        sign, count = {
            ".html": (b"image/svg+xml", 1),
            ".docx": (b".svg", 2),
            ".md": (b"image/png", 1),
        }[suffix]
        assert data.count(sign) == count * sum(isinstance(b, Figure) for b in document.blocks)


def test_an_exclusion_is_reported_and_verified(tmp_path):
    written = report(case_of(60.0, 1.0, 2.0), tmp_path / "r.md")
    text = written.path.read_text(encoding="utf-8")
    assert "cannot occur if it is one thing" in text
    assert "| none: an exclusion | defence |" in text
    assert verify(written.path).verified


@pytest.mark.parametrize(
    ("stated", "log10_lr", "words"),
    [
        ("about 620", -2.8, "about 1/620"),
        ("about 620", 2.8, "about 620"),
        ("just over 100", -2.001, "just under 1/100"),
        ("just over 1", -0.001, "just under 1"),
        ("more than a billion", -12, "less than one in a billion"),
    ],
)
def test_a_ratio_for_the_defence_is_never_turned_over(stated, log10_lr, words):
    assert stated_lr({"stated": stated, "log10_lr": log10_lr}) == words


@pytest.mark.parametrize(
    ("conclusion", "band"),
    [
        ("The findings strongly support the first.", "strong support"),
        ("They give very strong support.", "very strong support"),
        ("This moderately strongly supports it.", "moderately strong support"),
        ("It is a headstrong supporter.", None),
    ],
)
def test_the_band_that_an_examiner_names(conclusion, band):
    assert band_named(conclusion, ec.plain(ec.installed().scale("enfsi"))) == band


def test_the_examiners_words_are_related_to_the_computed_ones():
    own = {"conclusion": "It strongly supports this.", "prosecution": "he did it"}
    statement, _ = statement_and_annex(case_of(1.5, **own))
    assert "“strong support” stands for a factor of 1,000 to 10,000" in statement
    assert "ratio of about 31 is “moderate support”, for the prosecution" in statement
    assert "he did it\nIn the calculation: it is one thing." in statement
    assert "For comparison" not in statement_and_annex(case_of(3.5, **own))[0]
    assert (
        "1/3,100 is “strong support”, for the defence"
        in statement_and_annex(case_of(-3.5, **own))[0]
    )


@pytest.mark.parametrize(("scale", "span"), [("enfsi", "more than"), ("nfc", "at least")])
def test_the_last_band_of_a_scale_starts_as_its_rule_for_edges_says(scale, span):
    assert f"\n{span} 1,000,000 | " in statement_and_annex(case_of(1.5, scale=scale))[1]


def test_a_background_needs_a_source_but_not_in_an_earlier_record(tmp_path):
    (tmp_path / "sizes.csv").write_text("1")
    case = case_of(1.0)
    case["evaluation"][0]["inputs"]["table"] = tmp_path / "sizes.csv"
    record = make_record(case)
    assert "evaluation 1: sources.table" in map(str, gaps(record))
    assert "sources.table" not in str(gaps(seal({**record.content, "format_version": 1})))


def reading(file, left=None, column="ri"):
    pointer = {"file": file, "column": column}
    rows = [[row] for row in re.findall(r"\d+", left or "")]
    listing = {
        "file": file,
        "count": len(rows),
        "row_numbers": left,
        "header": ["row"],
        "rows": rows,
    }
    return {
        "inputs": {"x": {"role": "measurement", "read_from": [pointer]}},
        "files": [{"path": file}],
        "left_out": [listing] if left else [],
    }


@pytest.mark.parametrize(
    ("readers", "listed"),
    [
        ([reading("a", "2 to 5"), reading("a", "6 to 9")], []),
        ([reading("a", "2 to 5"), reading("a")], []),
        ([reading("a", "2 to 5, 9"), reading("a", "5 to 9")], [("5, 9", [1, 2])]),
        ([reading("a", "2"), reading("b")], [("2", [1])]),
        ([reading("a", "2"), reading("a", column="other")], [("2", [1])]),
        ([reading("a", "2 and 7 more"), reading("a", "3")], [("3", [2]), ("2 and 7 more", [1])]),
    ],
)
def test_rows_that_another_evaluation_used_are_not_left_out(readers, listed):
    assert [(rows["row_numbers"], rows["evaluations"]) for rows in unused_rows(readers)] == listed


def test_no_folder_is_named_and_files_of_one_name_stay_apart(write_case, tmp_path):
    other = tmp_path / "Operation Kestrel"
    other.mkdir()
    (other / "fragments.csv").write_text("ri\n1.51846\n1.51844\n")
    control = ("[1.51846, 1.51844, 1.51848]", json.dumps(str(other / "fragments.csv")))
    case = write_case(tmp_path / "Suspect Doe", control, ('"data/', '"../Suspect Doe/data/'))
    written = report(case, tmp_path / "out" / "r.html", draws=1000)
    text = written.path.read_text(encoding="utf-8")
    assert not re.search(f"Kestrel|Suspect Doe|data/frag|{tmp_path.name}", text)
    assert verify(written.path, folder=tmp_path).verified


@pytest.mark.parametrize("way", ["full path", "dots", "link", "no hash"])
def test_a_strangers_record_reads_nothing_outside_the_named_folder(tmp_path, way, monkeypatch):
    named, secret = tmp_path / "named", tmp_path / "private.csv"
    named.mkdir()
    secret.write_text("1")
    case = case_of(1.0)
    case["evaluation"][0]["inputs"]["table"] = secret
    content = make_record(case).to_json()
    path = {"dots": "../private.csv", "link": "private.csv"}.get(way, secret.as_posix())
    content = json.loads(content.replace('"private.csv"', json.dumps(path)))
    if way == "link":
        try:
            (named / "private.csv").symlink_to(secret)
        except OSError:
            pytest.skip("this system makes no links")
    content["files"] *= way != "no hash"
    opened, really_open = [], Path.open
    monkeypatch.setattr(
        Path, "open", lambda p, *a, **k: opened.append(p) or really_open(p, *a, **k)
    )
    result = verify_record(seal(content), named)
    assert re.search("is missing from|has no hash", str(result.differences + result.unchecked))
    assert secret.name not in [each.name for each in opened]


def test_an_amended_report_says_what_it_replaces_and_what_changed(tmp_path):
    first = {"case": {"reference": "R-1", "examiner": "A"}, **case_of(1.5, 2.5)}
    earlier = report(first, tmp_path / "Kestrel" / "first.html")
    details = {"reference": "R-1a", "examiner": "B", "supersedes": str(earlier.path)}
    amended = report({"case": details, **case_of(2.5, -1.5, 4.5)}, tmp_path / "second.md")
    assert "[case] changes" in map(str, amended.missing)
    assert "Kestrel" not in amended.record.to_json()
    text = text_of(case_report(amended.record).blocks)
    assert "This report replaces the report R-1 of" in text
    assert re.search("Evaluation 2 gave .* about 31, .* now gives .* about 1/31", text)
    assert "Evaluation 3 is new" in text
    assert "2 | The size | 1.5 | -1.5" in text
    assert " | Examiner | A | B" in text
    assert "Evaluation 1 gave" not in text
    assert earlier.record.sha256 in text
    assert verify(amended.path).verified
    hidden = {**amended.record.content["supersedes"], "changes": []}
    forged = seal({**amended.record.content, "supersedes": hidden})
    assert "the amendment" in verify_record(forged, tmp_path).differences[0]
    earlier.path.unlink()
    assert verify(amended.path).status == "partly checked"


def test_an_earlier_report_may_be_named_in_words_but_a_file_must_exist():
    statement, _ = statement_and_annex({"case": {"supersedes": "report 12"}, **case_of(1.0)})
    assert "replaces report 12" in statement
    assert "did not compare" in statement
    with pytest.raises(ec.InputError, match=r"supersedes: absent\.pdf: cannot be read"):
        make_record({"case": {"supersedes": "absent.pdf"}, **case_of(1.0)})


def test_the_reviewer_and_the_measurement_stand_in_the_statement():
    keys = ["reviewed_by", "methods", "sampling", "deviations", "place_of_work", "external_results"]
    statement, _ = statement_and_annex({"case": {k: f"Of {k}." for k in keys}, **case_of(1.0)})
    assert all(f"Of {key}." in statement for key in keys)
    assert statement.count("Signature and date") == 3


@pytest.mark.parametrize("sizes", [[1.5], [1.5, 1.5, 60.0]])
def test_an_untouched_pdf_holds_all_that_another_release_will_look_for(sizes):
    details = {key: f"Of {key}." for key in TEXT_FIELDS + LIST_FIELDS}
    wording = dict.fromkeys(["title", "prosecution", "defence", "conclusion"], "Own words")
    record = make_record({"case": details, **case_of(*sizes, **wording | {"title": "Item 7"})})
    pages = page_texts(render(lambda: case_report(record), "r.pdf"))
    assert list(passage_differences(record, pages, ".pdf")) == []


def test_an_assumed_encoding_keeps_the_report_a_draft(write_case, tmp_path):
    case = write_case(tmp_path, ("Examiner C", "Łukasz"))
    content = read_toml(case)
    case.write_bytes(case.read_text(encoding="utf-8").encode("cp1250"))
    draft = report(case, tmp_path / "a.md", draws=1000)
    assert "case.toml is not saved as Unicode" in draft.path.read_text(encoding="utf-8")
    final = report(case, tmp_path / "b.md", ec.Laboratory(encoding="Windows-1250"), draws=1000)
    assert (final.missing, final.record.content["case"]["details"]["examiner"]) == (
        (),
        content["case"]["examiner"],
    )
    assert verify(final.path).verified


def test_progress_rises_to_its_end_and_can_cancel(tmp_path):
    for work in (partial(report, case_of(1.5, 2.5)), verify):
        steps = []
        work(tmp_path / "r.html", advance=lambda done, total, to=steps: to.append(done / total))
        assert (steps, steps[-1]) == (sorted(steps), 1)
        assert len(set(steps)) > 3

    def cancel_at_the_end(done, total):
        if done == total:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        report(case_of(1.5), tmp_path / "cancelled.md", advance=cancel_at_the_end)
    assert [path.name for path in tmp_path.iterdir()] == ["r.html"]


@pytest.mark.parametrize("suffix", [".html", ".md"])
def test_sections_that_another_process_drew_give_the_same_report(suffix, monkeypatch):
    def through_a_pipe(work, items, **_):
        return pickle.loads(
            pickle.dumps([pickle.loads(pickle.dumps(work))(i, None) for i in items])
        )

    record = make_record(case_of(1.5))
    here = render(lambda: case_report(record), f"r{suffix}")
    monkeypatch.setattr("evidence_reports.drawn_sections.map_on_cores", through_a_pipe)
    assert render(lambda: case_report(record, suffix), f"r{suffix}") == here
