"""What a file states about its method is honoured, and no sound file is called damaged."""

import gzip
import re
import zlib

import numpy as np
import pytest

from evidence_core.errors import InputError
from evidence_fire_debris import read_run, tis
from evidence_fire_debris.instruments import mzml_elements, numpress
from evidence_fire_debris.instruments.spectrum import total_ion_spectrum
from evidence_fire_debris.instruments.window import Window
from fire.run_files import binary, term, write_agilent, write_andi, write_mzml

SCANS = [(1.0 + i, {28: 3, 43: 10, 57: 20 + i % 2, 91: 41, 207: 1}) for i in range(20)]
PLAIN = {43: 200, 57: 410, 91: 820}
FULL, SIM, MSN = "MS:1000579", "MS:1000582", "MS:1000580"
MASSES, INTENSITIES = "MS:1000514", "MS:1000515"


def counts(path):
    """The absolute spectrum."""
    row = tis(path).iloc[0]
    ions = row.filter(like="mz").astype(float)
    absolute = ions[ions > 0] / ions.sum() * row["total_signal"]
    return {int(name[2:]): round(value, 6) for name, value in absolute.items()}


def refusal(path):
    with pytest.raises(InputError, match=re.escape(path.name)) as caught:
        tis(path)
    message = str(caught.value).replace(str(path), "")
    assert "damaged" not in message
    return message


def content(*accessions):
    terms = "".join(map(term, accessions))
    return f"<fileDescription><fileContent>{terms}</fileContent></fileDescription>"


def instrument(name, identity="first"):
    terms = term("MS:1", name) + term("MS:1000392", "ionization efficiency", 1)
    return (
        f'<instrumentConfiguration id="{identity}"><componentList><source>{terms}</source>'
        "</componentList></instrumentConfiguration>"
    )


def in_groups(path, *accessions):
    """Moves every term of these accessions into a parameter group."""
    text, groups = path.read_text(), ""
    for number, whole in enumerate(
        set(re.findall(rf'<cvParam [^>]*"(?:{"|".join(accessions)})"[^>]*>', text))
    ):
        text = text.replace(whole, f'<referenceableParamGroupRef ref="g{number}"/>')
        groups += f'<referenceableParamGroup id="g{number}">{whole}</referenceableParamGroup>'
    groups = f"<referenceableParamGroupList>{groups}</referenceableParamGroupList>"
    path.write_text(text.replace("</cvList>", f"</cvList>{groups}"))
    return path


def interleaved(peaks):
    return [scan for t, full in SCANS for scan in ((t, full), (t + 0.5, peaks))]


@pytest.mark.parametrize(
    ("attribute", "text", "cause"),
    [
        ("test_ionization_mode", "Electrospray Ionization", "'Electrospray Ionization'"),
        ("test_ionization_mode", "Chemical Ionization", "needs electron ionisation"),
        ("test_ionization_mode", "Electron Capture", "needs electron ionisation"),
        ("test_ionization_polarity", "Negative Polarity", "negative ions"),
        ("experiment_type", "Continuum Mass Spectrum", "profile"),
        ("experiment_type", "Library Mass Spectrum", "library spectra"),
        ("test_scan_function", "SIM", "selected-ion"),
    ],
)
def test_andi_methods_that_cannot_be_compared(tmp_path, attribute, text, cause):
    assert cause in refusal(write_andi(tmp_path / "a.cdf", SCANS, method={attribute: text}))


@pytest.mark.parametrize("text", ["Electron Impact", "electron ionization ", "EI+", "Unknown"])
def test_andi_spellings_of_electron_ionisation(tmp_path, text):
    method = {"test_ionization_mode": text, "test_ionization_polarity": "Positive Polarity"}
    assert counts(write_andi(tmp_path / "a.cdf", SCANS, method=method)) == PLAIN


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ({"head": instrument("chemical ionization")}, "'chemical ionization'"),
        ({"head": instrument("nanoelectrospray", "unreferenced")}, "'nanoelectrospray'"),
        ({"kind": "MS:1000129"}, "negative ions"),
        ({"kind": [FULL] * 19 + ["MS:1000129"]}, "spectrum 20: recorded with negative"),
        ({"kind": "MS:1000128"}, "profile"),
        ({"head": content("MS:1000128")}, "profile"),
        ({"kind": SIM}, "selected-ion"),
        ({"kind": "MS:1000583"}, "selected-ion"),
        ({"kind": "", "head": content(SIM)}, "selected-ion"),
        ({"head": content(SIM)}, "selected-ion"),
        ({"kind": "", "head": content(SIM, FULL)}, "does not say whether"),
        ({"kind": "", "levels": [2] * 20}, "MS/MS spectra only"),
        ({"kind": [FULL] * 5 + [SIM] * 10 + [FULL] * 5}, "from 5.00 to 16.00 minutes"),
        ({"kind": [FULL] * 10 + [MSN] * 10}, "from 10.00 to 20.00 minutes"),
        ({"limits": [(30, 120, 90, 200)] * 20}, "overlap from m/z 90 to 120"),
    ],
)
def test_mzml_methods_that_cannot_be_compared(tmp_path, layout, cause, grouped):
    path = write_mzml(tmp_path / "a.mzML", SCANS, **layout)
    if grouped:
        in_groups(path, r"MS:1\d*")
    assert cause in refusal(path)


@pytest.mark.parametrize(
    "layout",
    [
        {"head": instrument("electron ionization") + instrument("chemical ionization", "unused")},
        {"head": instrument("ionization type")},
        {"head": content("MS:1000128"), "kind": "MS:1000127 MS:1000130"},
        {"limits": [(99.6, 300, 14, 99.6)] * 20},
        {"limits": [(14, 99, 100, 300)] * 20},
    ],
)
def test_mzml_methods_that_can(tmp_path, layout):
    path = write_mzml(tmp_path / "a.mzML", SCANS, **layout)
    assert tis(path).notna().all(axis=None)
    assert counts(path) == counts(in_groups(path, r"MS:1\d*")) == PLAIN


@pytest.mark.parametrize(
    "layout",
    [
        {"levels": [1, 2] * 20, "kind": ""},
        {"kind": [FULL, MSN] * 20},
        {"kind": [FULL, SIM] * 20, "head": content(FULL, SIM)},
    ],
)
def test_other_scans_between_the_full_scans_are_left_out(tmp_path, layout):
    path = write_mzml(tmp_path / "a.mzML", interleaved({91: 500}), **layout)
    assert counts(path) == counts(in_groups(path, r"MS:1\d*")) == PLAIN


def test_spectra_listed_out_of_order_are_sorted(tmp_path):
    assert counts(write_mzml(tmp_path / "a.mzML", SCANS[::-1])) == PLAIN


def test_ions_between_two_windows_were_not_scanned(tmp_path):
    row = tis(write_mzml(tmp_path / "a.mzML", SCANS, limits=[(20, 60, 64, 300)] * 20)).iloc[0]
    assert row.index[row.isna()].tolist() == ["mz61", "mz62", "mz63"]


@pytest.mark.parametrize(
    "cycle", [[(30, 200), (91, 119)], [(30, 120), (90, 200)], [(30, 200)] * 3 + [(30, 100)]]
)
@pytest.mark.parametrize(("before", "cycles"), [(0, 5), (100, 40)])
def test_alternating_ranges_are_refused(tmp_path, cycle, before, cycles):
    limits = [(30, 200)] * before + cycle * cycles
    scans = [(1.0 + i, {91: 5, 92: 3}) for i in range(len(limits))]
    low, high = np.array(limits, float).T
    for path in (
        write_mzml(tmp_path / "a.mzML", scans, limits=limits),
        write_andi(tmp_path / "a.cdf", scans, mass_range_min=low, mass_range_max=high),
    ):
        assert "alternate" in refusal(path)


def test_monitoring_between_full_scans_is_found_with_no_range_stated(tmp_path):
    full, monitored = dict.fromkeys(range(30, 60), 5), {43: 90, 57: 90}
    scans = [(1.0 + i, monitored if i % 2 else full) for i in range(80)]
    assert "alternate" in refusal(write_agilent(tmp_path / "a.D", scans))


def test_noisy_extremes_are_never_taken_for_alternating_ranges(tmp_path):
    random = np.random.default_rng(0)
    for choices in (2, 2, 3, 50):
        low, high = 30.0 + random.integers(choices, size=(2, 5000)) + [[0], [150]]
        scans = [
            (i, dict.fromkeys(range(90, 90 + n), 1))
            for i, n in enumerate(random.choice([1, 4], 5000))
        ]
        path = write_andi(tmp_path / "a.cdf", scans, mass_range_min=low, mass_range_max=high)
        assert read_run(path).scanned[0].tolist() == [30, 179 + choices]


def test_a_method_of_many_segments_keeps_each_ones_range(tmp_path):
    limits = [(40 + segment, 100) for segment in range(12) for _ in range(10)]
    scans = [(1.0 + i, {91: 5}) for i in range(120)]
    run = read_run(write_mzml(tmp_path / "a.mzML", scans, limits=limits))
    assert total_ion_spectrum(run).ions == tuple(range(51, 101))


# These bytes are from the reference implementation, through pynumpress 0.1.5.
NUMPRESS_MASSES = [28, 42.9, 43.2, 43.25, 57.1, 91.05, 207]
NUMPRESS_COUNTS = [6, 0, 0, 100, 70_000, 3e8, 15]
LINEAR = bytes.fromhex("412e848000000000003fab01209a8e02a0c8312b07f2c204292d10a3b231108833e4")
INTEGERS = bytes.fromhex("76886463071110003a1e117f")
LOGGED = bytes.fromhex("40a7700000000000ce16000000001536bd82bee47e20")


def test_numpress_gives_the_values_that_were_encoded():
    for points, length in ((0, 8), (1, 12), (2, 16), (7, None)):
        assert numpress.linear(LINEAR[:length]) == pytest.approx(NUMPRESS_MASSES[:points], abs=1e-6)
    assert numpress.positive_integer(INTEGERS).tolist() == NUMPRESS_COUNTS
    assert numpress.positive_integer(bytes.fromhex("7680")).tolist() == [6, 0]
    assert numpress.short_logged_float(LOGGED) == pytest.approx(NUMPRESS_COUNTS, rel=2e-4)


def numpress_run(path, masses):
    arrays = masses + binary(INTENSITIES, INTEGERS, "MS:1002313", "MS:1000523")
    return write_mzml(path, [(1.0, dict.fromkeys(NUMPRESS_MASSES))], arrays=arrays)


@pytest.mark.parametrize(
    "masses",
    [
        binary(MASSES, LINEAR, "MS:1002312"),
        binary(MASSES, zlib.compress(LINEAR), "MS:1002746"),
        binary(MASSES, zlib.compress(LINEAR), "MS:1002312", "MS:1000574"),
        binary(MASSES, np.array(NUMPRESS_MASSES, "<f4").tobytes(), "MS:1000521", "MS:1000576"),
        binary(MASSES, np.rint(NUMPRESS_MASSES).astype("<i4").tobytes(), "MS:1000519"),
    ],
    ids=["numpress", "with zlib", "with zlib apart", "32-bit float", "integer"],
)
def test_every_encoding_of_an_array(tmp_path, masses):
    assert counts(numpress_run(tmp_path / "a.mzML", masses)) == {43: 100, 57: 70_000, 91: 3e8}


def test_numpress_cut_anywhere_is_refused(tmp_path):
    for length in range(1, len(LINEAR)):
        path = numpress_run(tmp_path / "a.mzML", binary(MASSES, LINEAR[:length], "MS:1002312"))
        assert "spectrum 1: an array is not valid MS-Numpress" in refusal(path)


def test_numpress_from_pymzmls_encoder_is_refused_with_its_cause(tmp_path):
    # pymzml 2.6.1's bytes for NUMPRESS_MASSES. The digit 8, which means zero, heads 8 more digits.
    written = bytes.fromhex(
        "4178acb900000000c0432e2b6eb62842879dfb79eac1d4d98d5c2845181026ffe18024357e"
    )
    message = refusal(numpress_run(tmp_path / "a.mzML", binary(MASSES, written, "MS:1002312")))
    assert "not valid MS-Numpress" in message and "pymzml's encoder" in message


def test_a_compression_that_is_not_read_is_named(tmp_path):
    path = write_mzml(tmp_path / "a.mzML", SCANS)
    other = term("MS:1003780", "zstd compression")
    path.write_text(path.read_text().replace(term("MS:1000574"), other))
    assert "'zstd compression' is not read" in refusal(path)


def test_text_encodings(tmp_path):
    path = write_mzml(tmp_path / "a.mzML", SCANS)
    text = path.read_text().replace('id="run"', 'id="Brandschutt für Köln"')
    for encoding in ("utf-16", "iso-8859-1", "windows-1252"):
        path.write_bytes(text.replace("utf-8", encoding).encode(encoding))
        assert counts(path) == PLAIN
    path.write_bytes(text.replace("utf-8", "shift_jis").encode("shift_jis", "replace"))
    assert "text encoding is not read" in refusal(path)


def test_the_limit_on_size_holds_after_unpacking(tmp_path, monkeypatch):
    text = write_mzml(tmp_path / "a.mzML", SCANS).read_bytes()
    (packed := tmp_path / "a.mzML.gz").write_bytes(gzip.compress(text + b" " * 200_000))
    monkeypatch.setattr(mzml_elements, "MAX_RUN_BYTES", 100_000)
    assert "larger than the limit" in refusal(packed)


@pytest.mark.parametrize(
    ("name", "start", "format_name"),
    [
        ("a.cdf", b"\x89HDF\r\n\x1a\n", "netCDF-4"),
        ("a.nc", b"CDF\x05", "CDF-5"),
        ("a.mzXML", b"", "mzXML"),
        ("a.mzML", b"<mzXML><msRun/></mzXML>", "mzXML"),
        ("a.RAW", b"", "RAW"),
        ("a.qgd", b"", "Shimadzu"),
    ],
)
def test_a_format_that_is_not_read_is_named(tmp_path, name, start, format_name):
    (tmp_path / name).write_bytes(start)
    assert re.search(f"{format_name}.* format is not read", refusal(tmp_path / name))


def test_a_folder_passes_over_another_format_only_beside_its_export(tmp_path):
    write_andi(tmp_path / "a.cdf", SCANS)
    (tmp_path / "A.qgd").touch()
    assert tis(tmp_path)["sample"].tolist() == ["a"]
    (tmp_path / "b.qgd").touch()
    assert "b.qgd: the Shimadzu" in refusal(tmp_path)


def test_an_old_agilent_file_has_no_type_and_one_count(tmp_path):
    file = write_agilent(tmp_path / "a.D", SCANS) / "data.ms"
    data = bytearray(file.read_bytes())
    data[4:22], data[0x142:0x144] = bytes(18), bytes(2)
    file.write_bytes(data)
    assert counts(file.parent) == PLAIN


def with_report(folder, text, encoding="utf-16", name="acqmeth.txt"):
    (write_agilent(folder, SCANS) / name).write_bytes(f"Oven\r\n{text}".encode(encoding))
    return folder


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("acqmeth.txt", "Acquisition Mode    : SIM\r\n", "selected-ion"),
        ("acqmeth.txt", "Acquistion Mode     : SIM\r\n", "selected-ion"),
        ("PRE_POST.INI", "TuneName=ours.U\r\nCImode=1\r\n", "chemical ionisation"),
        ("MSPARMS.txt", "Ionization Mode     : API-ES\r\n", "'API-ES'"),
        ("MSPARMS.txt", "  Polarity          : Negative\r\n", "negative ions"),
    ],
)
def test_an_agilent_method_report_is_honoured(tmp_path, name, text, cause, encoding):
    assert cause in refusal(with_report(tmp_path / "a.D", text, encoding, name))


def test_the_scan_ranges_of_an_agilent_method(tmp_path):
    segments = enumerate([(0, 15, 100), (4.5, 33, 300), (-1, 50, 550)], 1)
    timed = "CImode=0\nCIpolarity=0\ndcpolarity=1\n" + "".join(
        f"scanstart{n}={start:.2f}\nlowmass{n}={low}\nhighmass{n}={high}\n"
        for n, (start, low, high) in segments
    )
    run = read_run(with_report(tmp_path / "a.D", timed, "cp1252", "PRE_POST.INI"))
    assert total_ion_spectrum(run, Window(None, 4)).ions == tuple(range(30, 101))
    assert total_ion_spectrum(run, Window(5)).ions == tuple(range(33, 161))
    printed = "Acquisition Mode : SIM/Scan\nLow Mass : 15.0\nHigh Mass : 100.0\n"
    run = read_run(with_report(tmp_path / "b.D", printed + "Low Mass : 33,0\nHigh Mass : 300,0\n"))
    assert total_ion_spectrum(run, Window(5)).ions == tuple(range(33, 101))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("made_up_ms2_in_group.mzML.gz", None),
        ("made_up_arrays_in_group.mzML.gz", None),
        ("gasoline_two_windows.mzML.gz", None),
        ("made_up_two_ranges.mzML.gz", "alternate"),
        ("made_up_scan_and_sim.cdf", "alternate"),
        ("gasoline_electrospray.cdf", "Electrospray"),
        ("gasoline_sim.mzML.gz", "selected-ion"),
        ("gasoline_profile.cdf", "profile"),
        # pymzml's encoder wrote it, and gives the very same bytes for other masses.
        ("gasoline_numpress.mzML.gz", "not valid MS-Numpress"),
    ],
)
def test_the_hard_runs(shared, name, cause):
    runs = shared / "cases/runs"
    if cause:
        assert cause in refusal(runs / name)
    else:
        plain = "made_up_plain.cdf" if name.startswith("made_up") else "gasoline_plain.cdf"
        assert counts(runs / name) == pytest.approx(counts(runs / plain))


def test_measured_runs_with_unusual_headers(shared):
    runs = shared / "cases/runs"
    assert len(read_run(runs / "no_scan_index.cdf").minutes) == 840
    assert len(read_run(runs / "alkanes.D").minutes) == 1531
    found = tis(runs / "alkanes.D").iloc[0][["mz57", "mz71", "mz43"]].tolist()
    assert found == pytest.approx([1, 0.682, 0.661], abs=5e-4)
