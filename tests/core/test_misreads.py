"""Ordinary tables are read, and those that would give a wrong number are refused with the cause."""

import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.styles import Font
from openpyxl.workbook.defined_name import DefinedName

import evidence_core as ec
from evidence_core import InputError
from evidence_core.tables import read_table
from evidence_core.tables.formulas import sums_up_its_column

RI = [1.51855, 1.51859, 1.51857]
FRAGMENTS = "fragment,ri\nf1,1.51855\nf2,1.51859\nf3,1.51857\n"
JACKET = "item,ri\njacket,1.51855\njacket,1.51859\njacket,1.51857\n"


def numbers_in(source, **pointer):
    reader = ec.InputReader(source.parent if hasattr(source, "parent") else None, "control")
    return reader.numbers({"file": source, **pointer}, ec.Domain()).tolist()


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_bytes(text.encode())
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize(
    "label", ["Mittelwert", "Moyenne (n=3)", "Średnia", "Μέσος όρος", "Ø", "x̄", "ממוצע", ""]
)
@pytest.mark.parametrize("value", ["1.51857", "1.5186", "1.518570"])
def test_a_mean_is_refused_in_any_language_and_place(saved, label, value):
    header, *rows = FRAGMENTS.splitlines()
    for place in (0, 2, 3):
        lines = [header, *rows[:place], f"{label},{value}", *rows[place:]]
        with pytest.raises(InputError, match=f"row {place + 2} .*looks like a summary"):
            read_table(saved("\n".join(lines)))


@pytest.mark.parametrize(
    "text",
    [
        FRAGMENTS + "Yhteensä,4.55571\n",
        FRAGMENTS + "Hajonta,0.00002\n",
        FRAGMENTS + "\nVidurkis,1.51857\nNuokrypis,0.00002\n",
        FRAGMENTS.replace(",", ";").replace(".", ",") + "Vidurkis;1,51857\n",
        "no,ri\n1,1.51855\n2,1.51859\n3,1.51857\n,1.51857\n",
        "no,piece,ri\n1,a,1.51855\n2,b,1.51859\n3,c,1.51857\n4,Vidurkis,1.51857\n",
        FRAGMENTS + "Mean of f1 to f3,1.51857\n",
        FRAGMENTS + "K1_mean,1.51857\n",
        FRAGMENTS.replace("f1,", "Median,1.51856\nf1,").replace("1.51857", "1.51869"),
        "piece,ri,remark\n1,1.51855,\n2,1.51859,\n3,1.51857,\n4,1.51857,moyenne\n",
        "item,ri,piece\nK,1.51855,f1\nK,1.51859,f2\nK,1.51857,f3\nK,1.51857,Vidurkis\n",
        JACKET + "moyenne,1.51857\n",
        JACKET + "Vidurkis,1.51857\n",
        JACKET + ",1.51857\n",
        "piece,readings,ri\nf1,1,1.51855\nf2,4,1.51859\nVidurkis,2,1.51857\n",
        "ri\n1.51855\n1.51859\n1.51857\n\n1.51857\n",
        "ri\n1.51855\n1.51859\n1.51856\n1.518566667\n",
        "item,piece,K\ns1,f1,2.1\ns1,f2,2.3\ns1,Vidurkis,2.2\ns2,f1,5.0\ns2,f2,5.4\ns2,Vidurkis,5.2",
        "item,K,Ti,Zr\nleft,2.11,50.3,7.1\nright,2.37,51.9,8.4\ntop,2.2,49.9,7.7\n"
        "all,2.227,50.70,7.733\n",
    ],
)
def test_other_summaries_are_refused(saved, text):
    with pytest.raises(InputError, match="looks like a summary"):
        read_table(saved(text))


def test_a_summary_is_looked_for_among_the_rows_that_are_read_together(saved):
    path = saved(
        "item,piece,ri\nshoe,1,1.52\njacket,1,1.51855\nshoe,2,1.53\njacket,2,1.51859\n"
        "shoe,3,1.51\njacket,Vidurkis,1.51857\n"
    )
    assert numbers_in(path, column="ri", where={"item": "shoe"}) == [1.52, 1.53, 1.51]
    with pytest.raises(InputError, match="row 7 looks like a summary"):
        numbers_in(path, column="ri", where={"item": "jacket"})
    path = saved(FRAGMENTS + "recovered,1.51857\n")
    assert numbers_in(path, column="ri", where={"fragment": "recovered"}) == [1.51857]


@pytest.mark.parametrize("label", ["", "K1,"])
def test_a_mean_of_many_columns_is_refused_without_a_label_of_its_own(saved, label):
    rows = np.random.default_rng(0).normal(100, 5, (5, 7)).round(2)
    header = ("item," if label else "") + "K,Ti,Mn,Sr,Zr,Ba,Fe"
    lines = [label + ",".join(f"{x:.2f}" for x in row) for row in [*rows, rows.mean(axis=0)]]
    assert len(read_table(saved("\n".join([header, *lines[:-1]])))) == 5
    with pytest.raises(InputError, match="row 7 looks like a summary"):
        read_table(saved("\n".join([header, *lines])))


def test_a_summary_in_a_frame_is_refused():
    with pytest.raises(InputError, match="row 4 looks like a summary"):
        read_table(pd.DataFrame({"piece": [1, 2, 3, "mean"], "ri": [*RI, np.mean(RI)]}))


@pytest.mark.parametrize(
    "labels",
    [
        ["f1", "f2", "f3", "f4"],
        ["a", "b", "c", "d"],
        ["I", "V", "X", "XI"],
        ["1", "2", "3", "3b"],
        ["c1", "c2", "c3", "r1"],
        ["left", "right", "top", "bottom"],
        ["control", "control", "control", "recovered"],
        ["", "", "", ""],
    ],
)
def test_a_measurement_that_equals_the_others_mean_is_read(saved, labels):
    rows = [f"{label},{value}" for label, value in zip(labels, [*RI, 1.51857], strict=True)]
    assert len(read_table(saved("\n".join(["piece,ri", *rows])))) == 4


@pytest.mark.parametrize(
    "remarks",
    [["no", "no", ""], ["yes", "no", ""], ["no", "no", "Too faint"], ["4 March", "4 March", ""]],
)
def test_a_column_of_remarks_makes_no_summary(remarks):
    assert len(read_table({"fragment": [1, 1, 2], "remark": remarks, "ri": RI})) == 3


@pytest.mark.parametrize("remarks", [["2 edges", "3 edges", "poor"], ["A", "A", "JB"]])
def test_remarks_beside_named_rows_are_no_labels(remarks):
    names = {"item": ["K1"] * 3, "fragment": [1, 1, 2], "reading": [1, 2, 1]}
    assert len(read_table(names | {"ri": RI, "remark": remarks})) == 3


def test_a_batch_may_hold_a_row_midway_between_the_others():
    rows = {"sample": ["As reported", "low", "high"], "control_mean": [1.51846, 1.51845, 1.51847]}
    shared = {"recovered": [1.51846], "sigma": 4e-5, "mu": 1.5182, "tau": 4e-3}
    rows["m"] = [3] * 3
    middle, low, high = ec.batch("glass.seheult", rows, inputs=shared)["log10_lr"]
    assert middle > max(low, high)


@pytest.mark.parametrize(
    "text", ["run,label\na,1\nb,0\n007,0\nnarrow,1", "file,start\n01.D,2.3\n02.D,2.3\nblank.D,2.3"]
)
def test_labels_and_settings_make_no_summary(saved, text):
    assert len(read_table(saved(text))) == text.count("\n")


def test_digits_from_arithmetic_do_not_make_a_summary():
    assert len(read_table({"ri": [1.5181, 1.5183, 1.5182000000000002]})) == 3


def test_simulated_fragments_are_read_though_many_equal_the_mean():
    rng, equal = np.random.default_rng(0), 0
    for _ in range(150):
        ri = rng.normal(1.5185, 2e-5, rng.integers(3, 8)).round(5)
        equal += ri[-1] == ri[:-1].mean().round(5)
        sides = ["control"] * (len(ri) - 1) + ["recovered"]
        assert len(read_table({"side": sides, "ri": ri})) == len(ri)
    assert equal > 15


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('ri,kind\n1.51,float\n1.52,"\n1.53,"\n', "row 3: .*ditto"),
        ('kind,ri\nfloat,1.51\n",1.52\n",1.53\n', "row 3: .*ditto"),
        ('a,b,ri\nx,y,1.51\n",",1.52\n', "row 3: .*ditto"),
        ('ri,kind\n1.51,float\n1.52,"\n', "row 3: .*ditto"),
        ('ri,kind\n1.51,"big\n1.52,flat"\n', "row 2: a quotation mark joins"),
        pytest.param("a,b,ri\n" + "x,y,1.51\n" * 300 + '",",1.5\n', "row 302: .*ditto", id="late"),
        ("n;ri\n0;1.000\n1;300\n2;90\n", "'1.000' could hold a decimal mark or a thousands"),
        ("n\tri\n0\t4.608\n1\t872\n", "thousands"),
        ("n;ri\n0;4,608\n1;872\n", "thousands"),
        ("n;ri\n0;102.770\n1;102.510\n", "thousands"),
        ("n;ri\n0;1\u00a0200\n", "holds a space; use no thousands separator"),
        ("n,ri\n0,1.5\n1,<LOD\n", "row 3, column 'ri': '<LOD' .* below a limit of detection"),
        ("n,ri\n0,< 0.05\n1,1.5\n", "row 2, column 'ri': .* below a limit of detection"),
        ("id,ri,K\n,-,ppm\na,1.5,2\n", r"row 2 holds units \(-, ppm\)"),
        ("id,ri,K\n(name),(nD),[µg/g]\na,1.5,2\n", "row 2 holds units"),
        (FRAGMENTS + "left shoe,\n", "row 5, column 'ri': a blank cell"),
        (FRAGMENTS + "\nleft shoe,wet\n", "row 6, column 'ri': 'wet'"),
        (FRAGMENTS + "\nleft shoe,lost\n", "row 6, column 'ri': 'lost'"),
        (FRAGMENTS + "\nleft shoe 1.51862\n", "row 6, column 'ri': a blank cell"),
        ("ri\n1.51\n1.52\n\n1.53 (chipped edge)\n", "row 5, column 'ri'"),
    ],
)
def test_what_would_be_misread_is_named(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(text)).numbers("ri")


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("ri\n1.518\n1.519\n", [1.518, 1.519]),
        ("n;ri\n0;1,518\n1;1,519\n", [1.518, 1.519]),
        ("n,ri\n0.5,4.608\n1,872\n", [4.608, 872]),
        ("n,ri\n0,4.608\n1,1872\n", [4.608, 1872]),
        ('ri,note\n1.51,"flat, and\nclear"\n1.52,5" pane\n', [1.51, 1.52]),
    ],
)
def test_what_only_resembles_those_is_read(saved, text, values):
    assert read_table(saved(text)).numbers("ri").tolist() == values


@pytest.mark.parametrize(
    "text",
    [
        "1.51855\n1.51859\n1.51857\n",
        "\n1,51855\n1,51859\n1,51857",
        "Fragment;Index\na;1,51855\nb;1,51859\nc;1,51857\n",
        "No.,item,index\n1,coat,1.51855\n2,coat,1.51859\n3,coat,1.51857\n",
        FRAGMENTS + "\nMeasured on GRIM3 by AB\n",
        FRAGMENTS + "Measured on the GRIM3 by AB\n",
        FRAGMENTS + "\nMeasured by AB, checked by CD, and filed\nDate:,2026-03-04\n",
        FRAGMENTS + "# exported\n",
        "ri\n1.51855\n1.51859\n1.51857\n\nChecked 04.03.2026\n",
        FRAGMENTS.replace("ri", "ri" + "," * 6000),
    ],
    ids=lambda text: text[-30:],
)
def test_ordinary_layouts_give_the_plain_result(saved, text):
    assert numbers_in(saved(text)) == RI


@pytest.mark.parametrize(
    "text",
    [
        "temp,index\n64.8,1.51855\n67.2,1.51859\n",
        "side,index\ncontrol,1.51855\ncontrol,1.51859\nrecovered,1.52\n",
        "fragment,index\n1,x\n2,y\n",
    ],
)
def test_a_column_is_not_guessed(saved, text):
    with pytest.raises(InputError, match="name one"):
        numbers_in(saved(text))


def test_exhibits_that_are_equal_as_numbers_stay_apart(saved):
    path = saved("item,ri\n1.1,1.51\n1.10,1.52\n1.1,1.53\n2,1.54\n2.0,1.55\n")
    with pytest.raises(InputError, match=r"row 3, column 'item': '1\.10' equals '1\.1' as a"):
        numbers_in(path, where={"item": 1.1})
    assert numbers_in(path, where={"item": "1.1"}) == [1.51, 1.53]
    assert numbers_in(path, where={"item": "1.10"}) == [1.52]
    assert numbers_in(path, where={"item": 2}) == [1.54, 1.55]


@pytest.mark.parametrize("twin", ["café\u00a0door", "cafe\u0301 door", "café door\u200b"])
def test_what_looks_the_same_is_one_source(saved, twin):
    path = saved(f"item,ri\ncafé door,1.51\n{twin},1.52\nshoe,1.53\n")
    assert read_table(path).labels("item").tolist() == ["café door", "café door", "shoe"]
    assert numbers_in(path, where={"item": twin}) == [1.51, 1.52]


@pytest.mark.parametrize(
    "slip", ["Left shoe", "left\tshoe", "<b>left shoe</b>", "left shoe.", "\u3003", "''", ""]
)
def test_a_slip_in_a_name_parts_no_rows(saved, slip):
    path = saved(f"item,ri\nleft shoe,1.51\n{slip},1.52\n")
    with pytest.raises(InputError, match="row 3, column 'item'"):
        read_table(path).labels("item")
    with pytest.raises(InputError, match="row 3, column 'item'"):
        numbers_in(path, where={"item": "left shoe"})


def test_a_mapping_of_columns_is_a_table():
    columns = {"file": ["a", "a", "b"], "ri": np.array(RI)}
    assert numbers_in(columns, column="ri", where={"file": "a"}) == RI[:2]
    reader = ec.InputReader(None, "control")
    assert reader.numbers({"ri": RI}, ec.Domain()).tolist() == RI
    assert numbers_in(pd.DataFrame({"ri": RI})) == RI
    assert reader.table(columns).names == ["file", "ri"]


def test_columns_of_text_are_told_from_columns_of_numbers():
    table = read_table({"plant": ["A", "2b"], "K": ["x", "2,5"], "Hf": ["<LOD", "n.d."]})
    assert [table.holds_numbers(name) for name in table.names] == [False, True, True]


@pytest.mark.parametrize(
    ("formula", "is_summary"),
    [
        ("(B2+B3+B4)/3", True),
        ("AVERAGE($B$2:$B$4)", True),
        ("ROUND(SUMPRODUCT(A2:C4)/9,5)", True),
        ("AVERAGE(B6:B9)", True),
        ("MEDIAN(B:B)", True),
        ("AVERAGE('Run 1'!B2:B4)", True),
        ("AVERAGE(Readings)", True),
        ("SUBTOTAL(101,Table1[ri])", True),
        ("B4+1", False),
        ("B4+A5", False),
        ("AVERAGE(C2:C4)", False),
        ("AVERAGE(C5:E5)", False),
        ("AVERAGE(Raw!B2:B4)", False),
        ("AVERAGE(AB2:AB4)", False),
        ("LOG10(A5)-A$1", False),
        ('IF(A5="B2:B4",1,2)', False),
        ("A5/SUM(Table1[K])", False),
        ("AVERAGE(Table1[[#This Row],[a]:[c]])", False),
    ],
)
def test_formulas_over_their_own_column(formula, is_summary):
    names = {"readings": "'Run 1'!$B$2:$B$4"}
    assert sums_up_its_column(formula, "B5", "Run 1", names) is is_summary


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    for row in [["fragment", "ri"], *zip("abc", RI, strict=True)]:
        book.active.append(row)
    return book


def stored(book, path, *changes):
    """Saves a workbook, with changes to its XML that openpyxl would not make."""
    book.save(data := io.BytesIO())
    with zipfile.ZipFile(data) as old, zipfile.ZipFile(path / "book.xlsx", "w") as new:
        for name in old.namelist():
            content = old.read(name).decode().replace("<v />", "<v></v>").replace("<v/>", "<v></v>")
            for before, after in changes:
                content = content.replace(before, after)
            new.writestr(name, content)
    return path / "book.xlsx"


def test_a_zero_counts_only_where_it_was_computed(book, tmp_path):
    book.active["B4"] = "=1-1"
    zero = ("<v></v>", "<v>0</v>")
    with pytest.raises(InputError, match="B4 holds a formula but not its value"):
        read_table(stored(book, tmp_path, zero))
    assert numbers_in(stored(book, tmp_path, zero, (' fullCalcOnLoad="1"', ""))) == [*RI[:2], 0]


def test_a_summary_of_a_named_range_is_refused_unless_above_the_header(book, tmp_path):
    book.defined_names["readings"] = DefinedName("readings", attr_text="Sheet!$B$2:$B$4")
    book.active["B5"] = "=MAX(readings)"
    value = ("<v></v>", "<v>1.51859</v>")
    with pytest.raises(InputError, match="B5 is a summary"):
        read_table(stored(book, tmp_path, value))
    book.active.delete_rows(5)
    book.active.insert_rows(1, 2)
    book.active["B1"] = "=MAX(B4:B6)"
    assert numbers_in(stored(book, tmp_path, value), column="ri") == RI


@pytest.mark.parametrize("cell", ["A3", "B3"])
def test_a_struck_cell_is_refused(book, tmp_path, cell):
    book.active["B9"].font = Font(strike=True)
    assert numbers_in(stored(book, tmp_path)) == RI
    book.active[cell].font = Font(strike=True)
    with pytest.raises(InputError, match=f"{cell} is struck through"):
        read_table(stored(book, tmp_path))


def test_notes_remarks_and_stray_formats_in_a_workbook_are_passed_over(book, tmp_path):
    book.active["XFD1"].font = Font(bold=True)
    book.active["D3"] = "chipped"
    book.create_sheet("Hinweise", 0).append(["Measured on GRIM3"])
    book.create_sheet("Notes").append(["Room", 21.5])
    assert numbers_in(stored(book, tmp_path), column="ri") == RI


def test_only_text_in_a_workbook_can_hide_a_thousand(book, tmp_path):
    book.active["B2"], book.active["B3"], book.active["B4"] = 4.608, 872, 90
    assert numbers_in(stored(book, tmp_path)) == [4.608, 872, 90]
    book.active["B2"] = "4.608"
    with pytest.raises(InputError, match="thousands"):
        numbers_in(stored(book, tmp_path))


def test_a_strict_workbook_is_refused_by_name(book, tmp_path):
    strict = "schemas.openxmlformats.org/spreadsheetml/2006", "purl.oclc.org/ooxml/spreadsheetml"
    with pytest.raises(InputError, match="Strict Open XML"):
        read_table(stored(book, tmp_path, strict))


@pytest.mark.parametrize(
    ("name", "pointer", "result"),
    [
        ("ditto_marks.csv", {}, "ditto"),
        ("formula_not_computed.xlsx", {"column": "fragments"}, "formula but not its value"),
        ("thousands_survey.csv", {"column": "count"}, "thousands"),
        ("mean_german.csv", {}, "summary"),
        ("mean_first.csv", {}, "summary"),
        ("mean_formula.xlsx", {}, "summary"),
        ("total_row.xlsx", {"column": "ri"}, "summary"),
        ("struck_through.xlsx", {}, "struck through"),
        ("item_1_10.csv", {"where": {"item": 1.1}}, "as a number"),
        ("strict_namespace.xlsx", {}, "Strict Open XML"),
        ("no_header.csv", {}, 3),
        ("one_numeric_column.csv", {}, 3),
        ("trailing_note.csv", {}, 3),
        ("stray_format.xlsx", {}, 2),
    ],
)
def test_files_that_were_once_misread(shared, name, pointer, result):
    path = shared / "cases" / "tables" / name
    if isinstance(result, int):
        assert numbers_in(path, **pointer) == pytest.approx([1.5185] * result, abs=1e-4)
    else:
        with pytest.raises(InputError, match=result):
            numbers_in(path, **pointer)


FAILED = ["#DIV/0!", "#N/A", "#NAME?", "#¡REF!", "#NV", "#\u041d/\u0414", "#YOK", "Err:502", "####"]


@pytest.mark.parametrize(
    "layout",
    [
        "ri\n1.5181\n1.5183\n{}\n",
        "ri\n1.5181\n1.5183\n\n{}\n",
        "ri\n{}\n1.5181\n1.5183\n",
        "{}\n1.5181\n1.5183\n",
        "item,ri\na,{}\nb,1.5181\nc,1.5183\n",
    ],
)
def test_a_reading_whose_formula_failed_is_no_comment_and_no_header(tmp_path, layout):
    for failed in FAILED:
        (path := tmp_path / "readings.csv").write_bytes(layout.format(failed).encode())
        table = read_table(path)
        with pytest.raises(ec.InputError, match="is not a number"):
            table.numbers(table.names[-1])


def test_a_failed_formula_names_no_source_but_a_numbered_name_does():
    for failed in FAILED:
        with pytest.raises(ec.InputError, match=r"row 3.* is a spreadsheet's error"):
            read_table({"source": ["#1/2", "#A", failed]}).labels("source")


def test_comments_round_a_column_are_no_failed_formulas(tmp_path):
    (path := tmp_path / "readings.csv").write_text("#####\n#RI\n1.5181\n1.5183\n#END\n")
    assert read_table(path).numbers("#RI").tolist() == [1.5181, 1.5183]
