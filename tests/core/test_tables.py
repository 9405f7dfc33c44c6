import csv
import io
import random
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidence_core import InputError
from evidence_core.tables import read_table, reading, rows, write_table

CLEAN = "sample,ri\n007,1.5181\nNA,1.5192\né µ,1.5203\n"


def table_of(tmp_path, content, expected=()):
    path = tmp_path / "table.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, expected)


@pytest.mark.parametrize("expected", [(), ("ri",)])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", ",,\n") + ",,,\n",
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Measurements\n\n" + CLEAN,
        "Measurements; second run,\n" + CLEAN,
        "Case 12, second run, checked\n" + CLEAN,
        CLEAN.replace("sample,ri", " Sample , RI"),
        '"","sample","ri"\n"1","007",1.5181\n"2","NA",1.5192\n"3","é µ",1.5203\n',
        '"sample"\t"ri"\n"1"\t"007"\t1.5181\n"2"\t"NA"\t1.5192\n"3"\t"é µ"\t1.5203\n',
        'sample,ri\n007,"1,5181"\nNA,"1,5192"\né µ,"1,5203"',
    ],
)
def test_a_table_reads_the_same_however_it_is_saved(tmp_path, content, expected):
    table = table_of(tmp_path, content, expected)
    assert table.text("sample").tolist() == ["007", "NA", "é µ"]
    assert table.numbers("ri").tolist() == [1.5181, 1.5192, 1.5203]


@pytest.mark.parametrize(
    "content",
    [
        "ri\n1,5181\n1,5192\n",
        "Glass, 2026\n\nri\n1.5181\n\n1.5192",
        'A title\n"ri"\n1.5181\n1.5192',
    ],
)
def test_one_column(tmp_path, content):
    table = table_of(tmp_path, content)
    assert table.names == ["ri"]
    assert table.numbers("ri").tolist() == [1.5181, 1.5192]


def test_whole_numbers_can_be_headers(tmp_path):
    table = table_of(tmp_path, "Run of today\nsample,43,55,57\na,1,0.5,0\nb,0.1,1,0\n")
    assert table.matrix(["43", "55"]).tolist() == [[1, 0.5], [0.1, 1]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows of data"),
        ("1.5,2\n1.6,3\n", "no row above it names the columns"),
        ("a,b\n1,2\n\n,3\n", "row 4, column 'a': a blank cell is not a number"),
        ("a,b\n1,2\nNaN,3\n", "row 3, column 'a': 'NaN' is not a number"),
        ("a,b\n1,2\ninf,3\n", "row 3, column 'a': 'inf' is not a finite number"),
        ("a,b\n1,2\n1_5,3\n", "'1_5' is not a number"),
        ("a\n1.5l8\n1.519\n1.520\n", "'1.5l8' is not a number"),
        ("a,b\n1,2\n2,3\n1,5,3\n", "row 4 has 3 cells, but the header names 2"),
        ('a,b\n"1,234",2\n"2,000",3\n', "decimal mark or a thousands separator"),
        ("a;b\n1.234;2,5\n12.000;3,5\n", "decimal mark or a thousands separator"),
        ("a;b\n1,5;2\n2.5;3\n", "both commas and points"),
        ("a,a\n1,2\n", "2 columns are named 'a'"),
        ("A,b,A_\n1,2,3\n", "both spell 'a'"),
        ("aa,b\n1,2\n", "unknown column 'a'; did you mean 'aa'"),
        ("id,a\nx,1\ny,2\nMean,1.5\n", "row 4 .'Mean'. looks like a summary"),
        ("id,a\nx,1\nMean RI,1\ny,2\nMean RI,2\n" + "z,1\n" * 9, "row 3 .'Mean RI'. looks like"),
        ("id,a\nx,1\ny,2\nAvg. (n=2),1.5\n", "row 4 .* looks like a summary"),
        ("a\nNA\n1.519\n1.520\n", "row 2, column 'a': 'NA' is not a number"),
        ("id,a\nx,n.d.\ny,1.519\n", "row 2, column 'a': 'n.d.' is not a number"),
        ("a\nl.518\n1.519\n1.520\n", "'l.518' is not a number"),
        ("1.5l8\n1.519\n1.520\n", "no row above it names the columns"),
        ("a\n1.1\n1.2\n\nid,a,b\n" + "x,1.3,1\n" * 3, "row 2 holds values, but stands above"),
        ("a;b\n1,234;0.5\n2,500;0.25\n", "decimal mark or a thousands separator"),
        pytest.param("a;b\n" + "1.234;1\n" * 250 + "1.500;1,5\n", "thousands", id="late comma"),
        ('a,b\n1,"open\n2,3\n', "quotation mark"),
        (b"\x00\x01\x02\xff", "not a text file"),
    ],
)
def test_what_is_unclear_is_refused_with_its_place(tmp_path, content, message):
    with pytest.raises(InputError, match=r"table\.csv.*" + message):
        table_of(tmp_path, content).numbers("a")


def test_a_workbook_with_a_title_and_a_margin(tmp_path):
    book = openpyxl.Workbook()
    for row in [[None, "Results"], [], [None, "Sample", "RI"], [None, "007", 1.5181], [None, 8, 2]]:
        book.active.append(row)
    book.create_sheet("empty")
    book.save(tmp_path / "book.xlsx")
    table = read_table(tmp_path / "book.xlsx")
    assert table.text("sample").tolist() == ["007", "8"]
    assert table.numbers("ri").tolist() == [1.5181, 2]
    assert table.rows.tolist() == [4, 5]

    book["empty"].append(["other"])
    book["empty"].append([1])
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="several sheets"):
        read_table(tmp_path / "book.xlsx")
    assert read_table(tmp_path / "book.xlsx", sheet="empty").names == ["other"]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx"])
def test_text_stays_text_when_written(tmp_path, suffix):
    names = ["007", "NA", "=1+1", "@SUM(A1)", "-3", "'=x", 'a,"b"', "Ωмега"]
    path = tmp_path / f"out.{suffix}"
    write_table(path, {"sample": names, "value": [0.1, np.nan, 1e-300, 3, 4, 5, 6, 7]})
    table = read_table(path)
    assert table.text("sample").tolist() == names
    np.testing.assert_equal(table.numbers("value", blank=True)[:3], [0.1, np.nan, 1e-300])
    if suffix == "xlsx":
        assert {cell.data_type for cell in openpyxl.load_workbook(path).active["A"]} == {"s"}
    else:
        assert "\n=" not in path.read_text(encoding="utf-8")
        assert "\n'=1+1" in path.read_text(encoding="utf-8")


def test_a_frame_keeps_its_names_and_is_not_changed():
    frame = pd.DataFrame({"Item": [1.0, 2.5], "name": ["007", None], "x": [1, np.nan]})
    table = read_table(frame)
    assert table.text("item").tolist() == ["1", "2.5"]
    assert table.text("name").tolist() == ["007", ""]
    table.numbers("item")[:] = 0
    assert frame["Item"].tolist() == [1, 2.5]
    with pytest.raises(InputError, match="row 2, column 'x': a blank cell"):
        table.numbers("x")


def test_text_columns_can_be_sorted(tmp_path):
    names = sorted(map(str, range(1, 321))) * 2
    assert len(np.unique(table_of(tmp_path, "item\n" + "\n".join(names)).text("item"))) == 320


@pytest.mark.parametrize("limit", ["MAX_TABLE_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(rows if hasattr(rows, limit) else reading, limit, 1)
    with pytest.raises(InputError, match="limit"):
        table_of(tmp_path, CLEAN)


@given(
    values=st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2), min_size=1),
    separator=st.sampled_from(",;\t"),
)
def test_every_number_is_read_exactly(tmp_path_factory, values, separator):
    path = tmp_path_factory.getbasetemp() / "exact.csv"
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("a", "b"), *values])
    assert read_table(path).matrix(["a", "b"]).tolist() == [list(row) for row in values]


def test_long_files_are_split_just_as_short_ones(tmp_path, monkeypatch):
    pieces = [
        "1.5",
        "x",
        ",",
        ",",
        ",",
        "\n",
        "\n",
        "\r\n",
        "\r",
        " ",
        '"',
        '"q"',
        '"a,b"',
        "é",
        "#",
    ]
    rng, quick, tidy = random.Random(0), rows._split_if_tidy, 0

    def result(text, split):
        monkeypatch.setattr(rows, "_split_if_tidy", split)
        try:
            table = table_of(tmp_path, "a,b,c\n" + "1,2,3\n" * 199 + text)
        except InputError as error:
            return str(error)
        return table.rows.tolist(), [table.text(name).tolist() for name in table.names]

    for _ in range(150):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 8)))
        tidy += quick(f"0,1,2\n{text}".encode(), ",") is not None
        assert result(text, quick) == result(text, lambda *_: None), repr(text)
    assert tidy > 40


def test_an_expected_name_among_the_data_is_not_the_header(tmp_path):
    table = table_of(tmp_path, "group,value\nsuspect,1.1\ncontrol,1.2\nx,1.3\n", ["control"])
    assert table.numbers("value").tolist() == [1.1, 1.2, 1.3]
    assert table_of(tmp_path, "Control\n" + CLEAN, ["control", "ri"]).names == ["sample", "ri"]
    with pytest.raises(InputError, match="stands above the header in row 4"):
        table_of(tmp_path, "x\n1.1\n1.2\ncontrol\n1.3\n", ["control"])


def test_particulars_above_a_wider_table_are_a_title(tmp_path):
    table = table_of(tmp_path, "Case,12\nRun,3\nid,piece,ri\n" + "a,1,1.5\n" * 3, ["ri"])
    assert table.rows.tolist() == [4, 5, 6]


def workbook_ending_in(path, row):
    """A sheet of two values, and a last row given as the XML that a spreadsheet would save."""
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for cells in [["ri"], [1.5], [1.7]]:
        book.active.append(cells)
    book.save(saved)
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</sheetData>", row + b"</sheetData>"))
    return path


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (b'<row r="4" hidden="1"><c r="A4"><v>1.6</v></c></row>', "row 4 is hidden"),
        (b'<row r="4"><c r="A4"><f>A3+1</f><v/></c></row>', "A4 holds a formula but not its value"),
        (b'<row r="4"><c r="A4"><f>AVERAGE(A2:A3)</f><v>1.6</v></c></row>', "A4 is a summary"),
    ],
)
def test_a_sheet_whose_values_mislead_is_refused(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        read_table(workbook_ending_in(tmp_path / "book.xlsx", row))


def test_a_formula_gives_its_saved_value(tmp_path):
    rows = b'<row r="4"><c r="A4"><f>AVERAGE(C2:C3)</f><v>1.6</v></c></row><row r="5" hidden="1"/>'
    table = read_table(workbook_ending_in(tmp_path / "book.xlsx", rows))
    assert table.numbers("ri").tolist() == [1.5, 1.7, 1.6]


def test_only_a_workbook_has_sheets():
    with pytest.raises(InputError, match="only an xlsx workbook"):
        read_table({"a": [1]}, sheet="Results")


def test_unusual_arrays():
    table = read_table(
        {"code": [10**30, 1], "a": np.ma.array([1, 2.0], mask=[0, 1]), "b": np.longdouble([1, 2])}
    )
    assert table.text("code")[0] == str(10**30)
    np.testing.assert_equal(table.numbers("a", blank=True), [1, np.nan])
    assert table.numbers("b").tolist() == [1, 2]


def test_a_table_is_not_written_under_the_name_of_another_format(tmp_path):
    with pytest.raises(InputError, match=r"must end in one of \.csv"):
        write_table(tmp_path / "out.xls", {"a": [1]})


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_leaves_no_workbook(tmp_path):
    script = """
import resource, sys
from evidence_core import InputError
from evidence_core.tables import write_table
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
try:
    write_table("out.xlsx", {"a": list(range(5000))})
except InputError as error:
    print(error)
"""
    run = subprocess.run(
        [sys.executable, "-B", "-c", script], cwd=tmp_path, capture_output=True, check=True
    )
    assert run.stdout.startswith(b"out.xlsx: cannot be written")
    assert not list(tmp_path.iterdir())


def test_too_many_cells_are_refused_before_any_is_stored(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "MAX_CELLS", 600)
    assert len(table_of(tmp_path, "a,b\n" + "1,2\n" * 300)) == 300
    monkeypatch.setattr(rows, "_gathered", lambda *_: pytest.fail("cells were stored"))
    with pytest.raises(InputError, match="limit of 600 cells"):
        table_of(tmp_path, "a,b\n" + "1,2\n" * 301)


def test_decimal_commas_in_quotes_are_read_in_a_table_that_commas_divide(tmp_path):
    (path := tmp_path / "ri.csv").write_text('item,ri\na,"1,518"\nb,"1,51846"\n')
    table = read_table(path)
    assert (table.decimal_marks, table.numbers("ri").tolist()) == (",", [1.518, 1.51846])


@pytest.mark.parametrize("cell", ["b ", "\tb", "b\f", "b\v", "b\u00a0", '"b\n"', "b\r"])
def test_white_space_is_stripped_from_a_late_cell_of_an_otherwise_bare_table(tmp_path, cell):
    (path := tmp_path / "ri.csv").write_bytes(
        ("ri,item\n" + "1.5,a\n" * 300 + f"1.5,{cell}\n").encode()
    )
    assert read_table(path).columns["item"][-1] == "b"
