import numpy as np
import pandas as pd

from evidence_fire_debris import read_spectra, simulate, tis
from evidence_fire_debris.simulation.libraries import demonstration_library
from evidence_fire_debris.spectra.tables import unit_signal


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

    (tmp_path / "liquids" / "regular gasoline 2.cdf").unlink()
    assert "exists already" in evidence("fire", "practice", tmp_path).err
    assert not (tmp_path / "liquids" / "regular gasoline 2.cdf").exists()
