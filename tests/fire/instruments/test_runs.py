import gzip
import sys

import numpy as np
import pandas as pd
import pytest

from evidence_core import protecting_files, require_free
from evidence_core.errors import InputError
from evidence_fire_debris.instruments import refusals
from evidence_fire_debris.instruments.formats import read_run
from evidence_fire_debris.instruments.spectrum import tis, total_ion_spectrum
from evidence_fire_debris.instruments.window import Window
from fire.run_files import (
    DICHLOROMETHANE,
    simulated_gasoline,
    write_agilent,
    write_andi,
    write_mzml,
)

# One peak in the first scan only and another in the last, with an empty scan between.
SCANS = [
    (1.0, {28: 6, 57.1: 400}),
    (2.0, {42.9: 100, 43.2: 20}),
    (3.0, {}),
    (4.0, {43: 80, 207: 2}),
    (5.0, {91.05: 800}),
]
WRITERS = {"run.cdf": write_andi, "run.mzML": write_mzml, "run.D": write_agilent}
every_format = pytest.mark.parametrize("name", WRITERS)


def peaks(path, *window):
    spectrum = total_ion_spectrum(read_run(path), Window(*window))
    return {ion: x for ion, x in zip(spectrum.ions, spectrum.intensities[0], strict=True) if x}


@every_format
def test_first_and_last_scans_are_read_exactly(tmp_path, name):
    path = WRITERS[name](tmp_path / name, SCANS)
    assert peaks(path) == peaks(path, 1, 5) == {43: 0.25, 57: 0.5, 91: 1}
    assert peaks(path, 1.01) == {43: 0.25, 91: 1}
    assert peaks(path, None, 4.99) == {43: 0.5, 57: 1}
    run = read_run(path)
    assert run.minutes.tolist() == [1, 2, 3, 4, 5]
    assert run.profile((43, 91)).tolist() == [0, 120, 0, 80, 800]
    assert run.profile((43, 91), slice(2, 4)).tolist() == [0, 80]


@pytest.mark.parametrize(
    "layout",
    [
        {"mass_scale": 0.05},
        {"intensity_scale": 0.5, "offset": 2},
        {"unit": "Minutes"},
        {"unit": "Seconds"},
        {"point_count": None},
        {"scan_index": None},
        {  # stored backwards, with points that belong to no scan
            "scan_index": [7, 5, -1, 2, 0],
            "mass_values": [91.0, 99, 43, 207, 99, 43, 43, 28, 57, 99],
            "intensity_values": [800.0, 7, 80, 2, 7, 100, 20, 6, 400, 7],
        },
    ],
)
def test_andi_scale_factors_units_and_offsets(tmp_path, layout):
    path = write_andi(tmp_path / "RUN.CDF", SCANS, **layout)
    assert peaks(path) == {43: 0.25, 57: 0.5, 91: 1}
    assert peaks(path, 2, 4) == {43: 1}


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"scan_index": [1, 3, 5, 5, 7]}, "scan 5 lies outside"),
        ({"scan_index": [0, 1, 4, 4, 6]}, "overlap"),
        ({"scan_index": [0, 2.5, 4, 4, 6]}, "whole numbers"),
        ({"point_count": [2, 2, np.nan, 2, 1]}, "whole numbers"),
        ({"scan_index": None, "point_count": None}, "lacks the variable scan_index or"),
        ({"scan_index": None, "point_count": [2, 2, 0, 2, 2]}, "does not add up"),
        ({"scan_acquisition_time": [60.0, 120, 90, 240, 300]}, "scan 3 is missing or out of order"),
        ({"scan_acquisition_time": [-9999.0] * 5}, "scan 1 is missing"),
        ({"scan_acquisition_time": [60, 120, 180, 240, 9.96921e36]}, "scan 5 is missing"),
        ({"intensity_values": [1, 1, -1.0, 1, 1, 1, 1]}, "scan 2: -1 is not a valid intensity"),
        ({"intensity_values": [1, 1, 1, 1, 1, 1, 9.96921e36]}, "scan 5: .* not a valid intensity"),
        ({"mass_values": [1, 1, 1, 1, np.nan, 1, 1]}, "scan 4: nan is not a valid mass"),
        ({"unit": "Scans"}, "unknown unit"),
        ({"method": {"test_scan_function": "Selected Ion Detection"}}, "selected-ion monitoring"),
    ],
)
def test_inconsistent_andi_files_are_refused(tmp_path, layout, message):
    with pytest.raises(InputError, match=f"run.cdf.*{message}"):
        read_run(write_andi(tmp_path / "run.cdf", SCANS, **layout))


@pytest.mark.parametrize("unit", ["second", "millisecond"])
def test_mzml_time_units(tmp_path, unit):
    run = read_run(write_mzml(tmp_path / "run.mzML", SCANS, unit=unit))
    assert run.minutes.tolist() == [1, 2, 3, 4, 5]


def test_mzml_keeps_full_scans_only(tmp_path):
    path = tmp_path / "run.mzML"
    assert peaks(write_mzml(path, SCANS, levels=[1, 1, 1, 1, 2])) == {43: 0.5, 57: 1}
    with pytest.raises(InputError, match="selected-ion"):
        read_run(write_mzml(path, SCANS, kind="MS:1000582"))
    with pytest.raises(InputError, match="spectrum 1: scan times are in 'day', an unknown unit"):
        read_run(write_mzml(path, SCANS, unit="day"))


def test_mzml_that_lost_a_spectrum_is_refused(tmp_path):
    path = write_mzml(tmp_path / "run.mzML", SCANS)
    path.write_text(path.read_text().replace('spectrumList count="5"', 'spectrumList count="6"'))
    with pytest.raises(InputError, match="5 of its 6 spectra"):
        read_run(path)


@pytest.mark.parametrize("name", ["run.mzML.gz", "run.MZML.GZ", "run.mzML"])
def test_compressed_mzml(tmp_path, name):
    packed = tmp_path / name
    packed.write_bytes(gzip.compress(write_mzml(tmp_path / "x.mzML", SCANS).read_bytes()))
    assert peaks(packed) == {43: 0.25, 57: 0.5, 91: 1}
    assert tis(packed)["sample"].tolist() == ["run"]


@every_format
def test_a_truncated_file_is_refused_wherever_it_was_cut(tmp_path, name):
    path = WRITERS[name](tmp_path / name, SCANS)
    file = path / "data.ms" if path.is_dir() else path
    whole = file.read_bytes()
    if name == "run.mzML":  # With the line ends of Windows, on every system.
        whole = b"".join(line + b"\r\n" for line in whole.splitlines())
    # The last bytes of an Agilent scan hold no data, nor does the line end of an mzML file.
    last = {"run.D": len(whole) - 10, "run.mzML": len(whole.rstrip())}.get(name, len(whole)) - 1
    for length in np.linspace(0, last, 6).astype(int):
        file.write_bytes(whole[:length])
        with pytest.raises(InputError, match=f"{name}.*(truncated|cut off)"):
            read_run(path)


@every_format
def test_a_run_with_no_spectra_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="no mass spectra"):
        read_run(WRITERS[name](tmp_path / name, [(1.0, {}), (2.0, {})]))


def test_the_scans_in_an_agilent_folder_are_never_an_output(tmp_path):
    folder = write_agilent(tmp_path / "run.D", SCANS, "data.ms")
    with protecting_files():
        read_run(folder)
        with pytest.raises(InputError, match="also an input"):
            require_free(folder / "data.ms", force=True)


def test_agilent_folders_without_one_full_scan(tmp_path):
    folder = write_agilent(tmp_path / "run.D", SCANS[:2], "dataSIM.ms")
    with pytest.raises(InputError, match="selected-ion"):
        read_run(folder)
    assert peaks(write_agilent(folder, SCANS, "DATA.MS"))[91] == 1
    with pytest.raises(InputError, match="several signals"):
        read_run(write_agilent(folder, SCANS, "MSD2.MS"))
    (tmp_path / "empty.D").mkdir()
    with pytest.raises(InputError, match="no mass spectra"):
        read_run(tmp_path / "empty.D")


def test_other_files_are_refused(tmp_path, monkeypatch):
    (tmp_path / "notes.txt").write_text("x")
    with pytest.raises(InputError, match="not an instrument file"):
        read_run(tmp_path / "notes.txt")
    with pytest.raises(InputError, match=r"absent\.cdf: cannot be read"):
        read_run(tmp_path / "absent.cdf")
    with pytest.raises(InputError, match="holds no run"):
        tis(tmp_path)
    monkeypatch.setitem(sys.modules, "rainbow.agilent.chemstation", None)
    with pytest.raises(InputError, match=r"evidence-core\[instruments\]"):
        read_run(write_agilent(tmp_path / "run.D", SCANS))
    monkeypatch.setattr(refusals, "MAX_RUN_BYTES", 100)
    for path in (tmp_path / "run.D", write_andi(tmp_path / "run.cdf", SCANS)):
        with pytest.raises(InputError, match="larger than the limit"):
            read_run(path)


@every_format
def test_an_ion_never_scanned_is_missing_not_zero(tmp_path, name):
    path = WRITERS[name](tmp_path / name, [(1.0, {37: 5, 57: 9}), (2.0, {91: 9, 150: 1})])
    row = tis(path).iloc[0]
    assert row[["mz30", "mz36", "mz151", "mz160"]].isna().all()
    assert (row["mz38"], row["mz149"]) == (0, 0)
    with pytest.raises(InputError, match="--without-ions 31,154"):
        total_ion_spectrum(read_run(path)).at([31, 43, 154])


def test_the_stated_scan_range_counts_over_the_whole_window(tmp_path):
    scans = [(1.0 + i, {57: 5, 91: 9}) for i in range(20)]
    limits = [(15, 100)] * 5 + [(33, 300)] * 15
    low, high = np.array(limits, float).T
    for path in (
        write_mzml(tmp_path / "run.mzML", scans, limits=limits),
        write_andi(tmp_path / "run.cdf", scans, mass_range_min=low, mass_range_max=high),
    ):
        run = read_run(path)
        assert total_ion_spectrum(run, Window(None, 5)).ions == tuple(range(30, 101))
        assert total_ion_spectrum(run, Window(6)).ions == tuple(range(33, 161))
        assert total_ion_spectrum(run).ions == tuple(range(33, 101))


def test_each_scans_own_extremes_are_not_taken_for_the_range(tmp_path):
    scans = [(1.0, {31: 5, 57: 9}), (2.0, {43: 5, 156: 9}), (3.0, {55: 9, 91: 9})]
    ranges = {"mass_range_min": [31.0, 43, 55], "mass_range_max": [57.0, 156, 91]}
    limits = list(zip(*ranges.values(), strict=True))
    for path in (
        write_andi(tmp_path / "run.cdf", scans, **ranges),
        write_mzml(tmp_path / "run.mzML", scans, limits=limits),
    ):
        assert total_ion_spectrum(read_run(path)).ions == tuple(range(31, 157))


@pytest.mark.parametrize(
    ("window", "message"),
    [
        ((5, 2), "must come before"),
        ((-1, 2), "0 minutes or more"),
        ((float("nan"), 2), "0 minutes or more"),
        ((138, 1500), "the run goes from 1.00 to 5.00 minutes"),
        ((2.5, 3.5), "no spectrum lies in the window"),
    ],
)
def test_bad_windows(tmp_path, window, message):
    with pytest.raises(InputError, match=message):
        peaks(write_andi(tmp_path / "run.cdf", SCANS), *window)


def test_a_solvent_peak_is_refused_unless_cut_or_kept(tmp_path):
    run = read_run(write_andi(tmp_path / "run.cdf", simulated_gasoline()))
    with pytest.raises(InputError, match=r"solvent peak \(dichloromethane.* at 1.00 min.*--start"):
        total_ion_spectrum(run)
    assert total_ion_spectrum(run, Window(1.5)).columns["note"] == ("",)
    kept = total_ion_spectrum(run, Window(keep_solvent=True))
    assert kept.at(list(DICHLOROMETHANE)).max() == 1
    assert "kept on request" in kept.columns["note"][0]


def test_command_reads_a_folder_of_runs(evidence, tmp_path):
    (runs := tmp_path / "runs").mkdir()
    for name, write in WRITERS.items():
        write(runs / name, SCANS)
    write_andi(runs / "narrow.cdf", [(2.0, {37: 1, 160: 4})])
    (runs / "notes.txt").write_text("not a run")
    out = tmp_path / "tis.csv"
    done = evidence("fire", "tis", runs, "--start", 1.5, "--out", out)
    assert done.code == 0, done.err
    assert "narrow: m/z 30, 31, 32, 33, 34, 35, 36 not scanned" in done.err
    assert "a single peak at 5.00 minutes dominates" in done.err
    table = pd.read_csv(out)
    assert table["sample"].is_unique
    assert table["mz43"].tolist() == [0, 0.25, 0.25, 0.25]
    assert table["mz31"].isna().tolist() == [True, False, False, False]
    assert "--force" in evidence("fire", "tis", runs, "--out", out).err


def test_command_writes_nothing_if_one_run_is_bad(evidence, tmp_path):
    write_andi(tmp_path / "a.cdf", SCANS)
    (tmp_path / "b.cdf").write_bytes(b"CDF\x01")
    done = evidence("fire", "tis", tmp_path, "--out", tmp_path / "tis.csv")
    assert (done.code, "b.cdf" in done.err) == (2, True)
    assert not (tmp_path / "tis.csv").exists()


def test_measured_gasoline_matches_its_published_spectrum(shared):
    found = tis(shared / "data/fire/runs/gasoline.cdf", 2.3, 25).filter(like="mz").iloc[0]
    expected = pd.read_csv(shared / "data/fire/measured_tis.csv").filter(like="mz").iloc[0]
    np.testing.assert_allclose(found.drop("mz32"), expected.drop("mz32"), rtol=0, atol=0.001)


def test_measured_runs_are_read_or_refused(shared):
    runs = shared / "data/fire/runs"
    with pytest.raises(InputError, match="dichloromethane"):
        tis(runs / "gasoline.cdf")
    with pytest.raises(InputError, match="no mass spectra"):
        tis(runs / "chromatogram_only.cdf")
    table = tis([runs / "alkane_ladder.mzML", runs / "reaction_mixture.D"]).filter(like="mz")
    assert table.columns[table.isna().any()].tolist() == [f"mz{ion}" for ion in range(30, 37)]
    assert table.iloc[0].idxmax() == "mz57"
