import attrs
import numpy as np
import pandas as pd

import evidence_core as ec
from evidence_fire_debris import predict, read_spectra, simulate, tis
from evidence_fire_debris.simulation.libraries import demonstration_library
from evidence_fire_debris.spectra.tables import unit_signal
from fire.run_files import write_andi


def test_practice_runs_sum_to_their_products_and_stay_marked(evidence, tmp_path):
    assert evidence("fire", "practice", tmp_path).code == 0
    table = tis(manifest=tmp_path / "substrates" / "manifest.csv")
    known = demonstration_library("substrates")
    rows = [known.names.index(name) for name in table["sample"]]
    measured = unit_signal(read_spectra(table).intensities)
    assert abs(measured - known.spectra[rows]).sum(axis=1).max() < 0.1
    assert table["family"].tolist() == np.take(known.classes, rows).tolist()
    assert "nylon carpet 1" not in set(table["sample"])
    own = pd.DataFrame({"sample": ["a", "b"], "mz57": [9, 1], "mz91": [1, 9]})
    assert set(simulate(10, liquids=own, substrates=table)["origin"]) == {"demonstration"}

    measured = write_andi(tmp_path / "real.cdf", [(1.0, {43: 5, 57: 9}), (2.0, {43: 5, 57: 9})])
    mixed = tis([measured, tmp_path / "debris.cdf"], keep_solvent=True)
    assert mixed["origin"].fillna("").tolist() == ["", "demonstration"]

    (tmp_path / "liquids" / "regular gasoline 2.cdf").unlink()
    assert "exists already" in evidence("fire", "practice", tmp_path).err
    assert not (tmp_path / "liquids" / "regular gasoline 2.cdf").exists()


def test_an_ensemble_fit_for_casework_marks_a_simulated_sample_or_control(default_ensemble):
    real = attrs.evolve(default_ensemble.training_data, simulated=False, demonstration=False)
    ensemble = attrs.evolve(default_ensemble, training_data=real, validation_data=real)
    simulated = simulate(2)[:1]
    measured, mark = simulated.drop(columns="origin"), "NOT FOR CASEWORK: a sample is simulated"
    for sample, comparison, marks in [
        (measured, measured, []),
        (simulated, measured, [mark]),
        (measured, simulated, [mark]),
    ]:
        inputs = {"ensemble": ensemble, "sample": sample, "comparison": comparison}
        assert ec.evaluate_inputs("fire.opinion", inputs).to_dict()["marks"] == marks
        assert [*predict(ensemble, sample, comparison=comparison).get("caution", [])] == marks
