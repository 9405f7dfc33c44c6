"""A whole made-up case, from which the demonstration makes a finished report."""

import shutil
from pathlib import Path

import numpy as np

from evidence_core import CASE_FILE

MODELS = ("glass.walsh", "glass.evett")

_WINDOW, _SIGMA = 1.51912, 3e-5
# Each item's glasses: a refractive index, and the number of fragments.
_ITEMS = {"K1": [(_WINDOW, 10)], "Q1": [(_WINDOW, 6), (1.51630, 1)], "Q2": [(1.52240, 1)]}
# People by their number of groups (P), and groups by their number of fragments (S).
_SURVEY = {"P": {0: 310, 1: 62, 2: 18, 3: 7, 4: 3}, "S": {1: 96, 2: 19, 3: 7, 4: 4, 6: 2, 9: 1}}


def write_whole_case(folder: Path) -> Path:
    """Write the case and its simulated tables. Returns the case file's path."""
    rng = np.random.default_rng(1)
    fragments = [
        f"{item},{index:.5f}"
        for item, glasses in _ITEMS.items()
        for mean, count in glasses
        for index in rng.normal(mean, _SIGMA, count)
    ]
    survey = [f"{kind},{n},{count}" for kind in _SURVEY for n, count in _SURVEY[kind].items()]
    background = [f"{index:.5f}" for index in rng.normal(1.5185, 0.003, 1000)]
    tables = {
        "fragments.csv": ["item,ri", *fragments],
        "survey.csv": ["type,n,count", *survey],
        "background.csv": ["ri", *background],
    }
    for name, lines in tables.items():
        (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return shutil.copyfile(Path(__file__).with_suffix(".toml"), folder / CASE_FILE)
