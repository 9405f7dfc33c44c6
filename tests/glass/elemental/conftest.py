import pandas as pd
import pytest

from evidence_glass.elemental.simulation import simulate_study


@pytest.fixture
def study():
    """Simulated concentrations: a background, and controls and recovered items of 25 others."""
    return {name: pd.DataFrame(table) for name, table in simulate_study(60, 25).items()}


@pytest.fixture
def case(study):
    return {
        "control": study["controls"].query("item == 1"),
        "recovered": study["recovered"].query("item == 1"),
        "background": study["background"],
        "transform": "log10",
        "method": "kernel",
    }
