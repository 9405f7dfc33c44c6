"""An instrument file as a case's sample, through the commands."""

import pytest
from pypdf import PdfReader

from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.simulation.debris import simulate_spectra
from evidence_fire_debris.training.train import train
from fire.run_files import simulated_gasoline, write_agilent, write_andi, write_mzml

SCANS = [(t, {ion: round(x) for ion, x in peaks.items()}) for t, peaks in simulated_gasoline()]


def trained(path, without=(), learner="lda", **libraries):
    debris = simulate_spectra(1200, **libraries)
    train(
        debris,
        debris,
        Settings(
            learner=learner,
            members=30,
            trees=50,
            mtry=5,
            without_ions=without,
            calibrate_on="familiar",
        ),
        out=path,
    )
    return path


@pytest.fixture(scope="module")
def ensemble(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("runs") / "lda.ensemble")


def case(folder, ensemble, sample, window="start = 1.5"):
    (folder / "case.toml").write_text(
        '[[evaluation]]\nmodel = "fire.opinion"\n[evaluation.inputs]\n'
        f"ensemble = '{ensemble}'\nsample = '{sample}'\n{window}\n"
    )
    return folder / "case.toml"


def test_every_format_gives_the_opinion_of_its_table(evidence, ensemble, tmp_path):
    runs = [
        write_andi(tmp_path / "a.cdf", SCANS),
        write_mzml(tmp_path / "a.mzML", SCANS),
        write_agilent(tmp_path / "a.D", SCANS),
    ]
    assert evidence("fire", "tis", runs[0], "--start", 1.5, "--out", tmp_path / "a.csv").code == 0
    (table,) = evidence("evaluate", case(tmp_path, ensemble, "a.csv", ""), "--json").json[
        "evaluations"
    ]
    assert table["log10_lr"] > 0
    for run in runs:
        (found,) = evidence("evaluate", case(tmp_path, ensemble, run.name), "--json").json[
            "evaluations"
        ]
        assert found["opinion"] == pytest.approx(table["opinion"])


def test_the_audit_dilutes_and_evaporates(evidence, ensemble, tmp_path):
    path = case(tmp_path, ensemble, write_andi(tmp_path / "a.cdf", SCANS))
    dilution, evaporation = evidence("audit", path, "--json").json["evaluations"][0]["audit"][
        "stress"
    ]["sentences"]
    assert "the conclusion holds until the liquid's share falls to" in dilution
    assert "evaporation" in evaporation


def test_a_case_with_the_solvent_left_in_is_refused(evidence, ensemble, tmp_path):
    done = evidence("evaluate", case(tmp_path, ensemble, write_andi(tmp_path / "a.cdf", SCANS), ""))
    assert (done.code, "solvent peak" in done.err) == (2, True)


def test_an_unscanned_ion_is_refused_until_trained_without(evidence, ensemble, tmp_path):
    scans = [(t, {ion: x for ion, x in peaks.items() if ion >= 37}) for t, peaks in SCANS]
    run = write_andi(tmp_path / "a.cdf", scans)
    done = evidence("evaluate", case(tmp_path, ensemble, run))
    assert (done.code, "--without-ions 31" in done.err) == (2, True)
    narrower = trained(tmp_path / "narrow.ensemble", without=[31])
    (found,) = evidence("evaluate", case(tmp_path, narrower, run), "--json").json["evaluations"]
    assert found["log10_lr"] > 0


def test_measured_gasoline_goes_from_a_case_file_to_a_pdf(evidence, shared, tmp_path):
    folder = shared / "data/fire"
    libraries = {kind: folder / f"{kind}.csv" for kind in ("liquids", "substrates")}
    ensemble = trained(tmp_path / "rf.ensemble", learner="rf", **libraries)
    path = case(tmp_path, ensemble, folder / "runs/gasoline.cdf", "start = 2.3\nend = 25")
    assert evidence("report", path, "--out", tmp_path / "report.pdf").code == 0
    pages = PdfReader(tmp_path / "report.pdf").pages
    text = " ".join(" ".join(page.extract_text() for page in pages).split())
    for words in ("Chromatogram of", "Extracted-ion", "Total ion spectrum", "is not an outlier"):
        assert words in text
    assert "times more probable if the debris contains residue" in text
