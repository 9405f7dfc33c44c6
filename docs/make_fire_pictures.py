"""Makes the pictures of the fire-debris pages, as `make_pictures.py` does the others."""

import contextlib
import sys
import tempfile
from pathlib import Path

from make_pictures import IMAGES, reported, save_small

CLASSED_CASE = """[[evaluation]]
model = "fire.opinion"
inputs.ensemble = "ensemble.npz"
inputs.sample = { file = "debris.csv", where = { sample = "simulated-3" } }
"""


def classes():
    Path("case.toml").write_text(CLASSED_CASE, encoding="utf-8")
    return reported("guides/fire-classes.md", "report case.toml", "opinion on the class")()


PICTURES = {
    "fire-case": reported("tutorials/fire-case.md", "report fire/report.pdf", "Chromatogram"),
    "fire-profiles": reported("tutorials/fire-case.md", "report fire/report.pdf", "Extracted-ion"),
    "fire-opinion": reported("guides/fire.md", "report case.toml", "on its triangle"),
    "fire-dilution": reported("guides/fire-checks.md", "report example/case.toml", "is changed"),
    "fire-classes": classes,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PICTURES:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            save_small(PICTURES[name](), IMAGES / f"{name}.png")
