"""A library from a folder of runs and a manifest."""

import pandas as pd
import pytest

from evidence_core.errors import InputError
from evidence_fire_debris import Labels, read_spectra, tis
from fire.run_files import write_agilent, write_andi, write_mzml

SCANS = [(1.0, {28: 9, 57: 40}), (2.0, {43: 10, 57: 10}), (3.0, {91: 20, 207: 9})]


@pytest.fixture
def runs(tmp_path):
    (folder := tmp_path / "runs").mkdir()
    write_andi(folder / "a.cdf", SCANS)
    write_mzml(folder / "b.mzML", SCANS)
    write_agilent(folder / "007.D", SCANS)
    return folder


def manifest(folder, text):
    (folder / "manifest.csv").write_text(text)
    return folder / "manifest.csv"


def test_each_row_gives_a_name_a_class_a_label_and_a_window(evidence, runs, tmp_path):
    path = manifest(
        runs,
        "File,Name,Class,Label,Start (min),End,source,Note\n"
        "B.MZML,,carpet,0,,2,burn 1,\n"
        "a,petrol,gasoline,1,0,,can 7,weathered\n"
        "007,late,carpet,0,2.5,,burn 1,\n"
        "a.cdf,petrol cut,gasoline,1,,,can 7,\n",
    )
    out = tmp_path / "library.csv"
    done = evidence("fire", "tis", "--manifest", path, "--start", 1.5, "--out", out)
    assert done.code == 0, done.err
    library = read_spectra(out, labels=Labels())
    assert library.samples == ("b", "petrol", "late", "petrol cut")
    assert library.labels.tolist() == [False, True, False, True]
    assert library.column("class") == ("carpet", "gasoline", "carpet", "gasoline")
    assert library.column("source") == ("burn 1", "can 7", "burn 1", "can 7")
    assert library.column("note")[1].startswith("weathered")
    assert library.at([43, 57, 91]).tolist() == [[1, 1, 0], [0.2, 1, 0.4], [0, 0, 1], [0.5, 0.5, 1]]
    assert pd.read_csv(out)["total_signal"].tolist() == [20, 80, 20, 40]


def test_a_manifest_may_be_a_frame_that_names_runs_as_samples(runs):
    table = tis(runs, manifest=pd.DataFrame({"name": ["b", "007", "a"], "label": [0, 0, 1]}))
    assert table["sample"].tolist() == ["b", "007", "a"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,label\na,1\nb,0\n", "has no row for 007.D"),
        (
            "file,label\na,1\nb.mzXL,0\n007,0\n",
            "row 3.*unknown run 'b.mzXL'; did you mean 'b.mzML'",
        ),
        ("file,label\na,1\nb,0\n007,0\na,0\n", "row 2.*is in several rows"),
        ("file,start,end\na,1,2\nb,3,2\n007,1,2\n", "row 3: the window's start"),
        ("file,start\na,1\nb,soon\n007,1\n", "row 3.*'soon' is not a number"),
        ("file,start\na,1\nb,50\n007,1\n", "row 3.*b.mzML: no spectrum lies in the window"),
        ("file,window\na,1-2\nb,1-2\n007,1-2\n", "column 'window': give a window in"),
        ("file,start (s)\na,60\nb,60\n007,60\n", "in minutes"),
        ("file,keep_solvent\na,maybe\nb,no\n007,yes\n", "row 2.*neither true nor false"),
        ("file,mz43\na,1\nb,1\n007,1\n", "needed for the spectra"),
        ("class,label\ngasoline,1\n", "needs a column 'file'"),
    ],
)
def test_a_bad_manifest_is_refused_at_its_place(runs, text, message):
    with pytest.raises(InputError, match=f"manifest.csv.*{message}"):
        tis(runs, manifest=manifest(runs, text))


def test_a_name_that_fits_two_runs_is_refused(runs):
    write_mzml(runs / "a.mzML", SCANS)
    with pytest.raises(InputError, match="could be any of"):
        tis(manifest=manifest(runs, "file,label\na,1\n"))


def test_one_narrow_run_removes_no_ions_from_a_library_unasked(evidence, runs, tmp_path):
    write_andi(runs / "narrow.cdf", [(1.0, {33: 1, 57: 3, 200: 1})])
    command = "fire", "tis", runs, "--out", tmp_path / "library.csv", "--manifest"
    command += (manifest(runs, "run,label\na,1\nb,0\n007,0\nnarrow,1\n"),)
    done = evidence(*command)
    assert done.code == 2
    assert "narrow.cdf: m/z 30, 31, 32 not scanned" in done.err
    assert "--mass-range 33 160" in done.err
    assert evidence(*command, "--mass-range", 33, 160).code == 0
    table = pd.read_csv(tmp_path / "library.csv")
    assert table.filter(like="mz").count().tolist() == [0] * 3 + [4] * 128
