import numpy as np
import pandas as pd
import pytest

from evidence_core import InputError
from evidence_fire_debris.spectra.reading import Labels, read_spectra


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "t.csv").write_text(text)
        return read_spectra(tmp_path / "t.csv", **options)

    return read


@pytest.mark.parametrize(
    "header",
    ["mz91,mz43,mz57", "91,43,57", "X91,X43,X57", "m/z 91,M/Z 43,m.z.57", "91.0,mz_43,x57"],
)
def test_ions_come_in_any_order_and_spelling(read, header):
    spectra = read(f"{header}\n300,100,200\n3,1,2\n")
    assert spectra.ions == (43, 57, 91)
    assert spectra.intensities.tolist() == [[100, 200, 300], [1, 2, 3]]
    assert spectra.samples == ("1", "2")


def test_other_columns_stay_text_and_survive_a_round_trip(read):
    text = "Sample,label,Class,IL ratio,mz43,mz57\n007,1,gasoline,2.5,1,0.5\nNA,0,,NA,0,2\n"
    spectra = read_spectra(read(text, labels=Labels()).to_frame(), labels=Labels())
    assert spectra.samples == ("007", "NA")
    assert spectra.labels.tolist() == [True, False]
    assert spectra.columns == {"class": ("gasoline", "")}
    np.testing.assert_array_equal(spectra.il_ratio, [2.5, np.nan])
    assert spectra.take([1]).columns == {"class": ("",)}


def test_the_label_column_and_its_values_can_be_named(read):
    text = "truth,mz43,mz57\nSUB,1,2\nIL,1,2\nil,1,2\n"
    assert read(text, labels=Labels("truth", "IL")).labels.tolist() == [False, True, True]
    assert read(text, labels=Labels("truth", "SUB", "IL")).labels.tolist() == [True, False, False]


def test_a_dataframe_may_have_boolean_labels_and_numbers_for_headers():
    frame = pd.DataFrame({"label": [True, False], 43: [1, 2], 57: [0.5, 0]})
    spectra = read_spectra(frame, labels=Labels())
    assert (spectra.ions, spectra.labels.tolist()) == ((43, 57), [True, False])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,1,2,3\n0,1,-2,3", r"t.csv, row 3, column 'mz57': '-2' is a negative"),
        ("1,1,2,3\n0,1,,3", r"row 3, column 'mz57': a blank cell"),
        ("1,1,2,3\n0,1,n/a,3", r"row 3, column 'mz57': 'n/a' is not a number"),
        ("1,1,2,3\n0,1,inf,3", r"row 3, column 'mz57': 'inf' is not a finite"),
        ("1,1,2,3\n0,0,0,0", r"row 3: the spectrum is all zero, .* 'mz43' to 'mz91'"),
        ("1,1,2,3\n0,,,", r"row 3: every ion's column is blank"),
        ("1,1,2,3\n1,1,2,3", r"rows 2 to 3, column 'label': a single class"),
        ("1,1,2,3\n2,1,2,3", r"row 3, column 'label': '2' is neither"),
        ("1,1,2,3\n,1,2,3", r"row 3, column 'label': a blank cell is no label"),
    ],
)
def test_a_bad_cell_is_refused_with_its_row_and_column(read, rows, message):
    with pytest.raises(InputError, match=message):
        read(f"label,mz43,mz57,mz91\n{rows}\n", labels=Labels())


def test_a_third_label_is_never_taken_for_the_negative_one(read):
    with pytest.raises(InputError, match=r"row 5, column 'label': 'unsure' is neither"):
        read("label,mz43\nyes,1\nno,1\nno,1\nunsure,1\n", labels=Labels(positive="yes"))


@pytest.mark.parametrize(
    ("text", "message"),
    [("mz43,X43\n1,2\n", "both hold m/z 43"), ("name,ri\na,1.5\n", "no column names an ion")],
)
def test_unclear_headers_are_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_an_ion_outside_one_rows_scan_range_is_missing_and_never_zero(read):
    spectra = read("mz31,mz43,mz57\n1,2,3\n,5,6\n")
    assert spectra.at([57, 43]).tolist() == [[3, 2], [6, 5]]
    with pytest.raises(InputError, match=r"row 3, column 'mz31'.*--without-ions 31,91"):
        spectra.at([31, 43, 91])


@pytest.mark.parametrize("header", ["Sample Name", "sample_id", "Name", "ID"])
def test_samples_keep_their_names_under_other_usual_headers(read, header):
    assert read(f"{header},mz43,mz57\n007,1,2\n3,2,1\n").samples == ("007", "3")
