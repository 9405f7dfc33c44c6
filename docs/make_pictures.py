"""Makes the pictures in docs/images from the examples on the pages that show them.

`python docs/make_pictures.py [NAME ...]` makes those that are named, or all. Page one of the report
needs Poppler's `pdftoppm`, and the workbench needs Chromium.
"""

import base64
import contextlib
import importlib
import io
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from pages import ROOT, examples
from PIL import Image

import evidence_core as ec
from evidence_core import document

IMAGES = ROOT / "docs" / "images"
WIDTH = 945


def evidence(*arguments):
    command = Path(sys.executable).with_name("evidence")
    subprocess.run([command, *arguments], check=True, stdout=subprocess.DEVNULL)


def run_examples(page):
    """Returns the names that the page's Python defines."""
    names = {}
    for block in examples(ROOT / "docs" / page):
        if block.file:
            block.save()
        elif block.language == "python":
            exec(block.text, names)
        elif block.language == "sh":
            for _, *arguments in block.commands():
                evidence(*arguments)
    return names


def figure_in(report, caption, nth=0):
    """One of the figures of a Markdown report whose caption has these words."""
    label = re.findall(rf"^!\[.*{caption}.*\](\[picture-\d+\])", report, re.MULTILINE)[nth]
    return base64.b64decode(report.split(f"{label}: data:image/png;base64,")[1].split()[0])


def reported(page, command, caption, nth=0):
    """A figure from the report that a command writes, after a page's examples."""

    def make():
        run_examples(page)
        evidence(*shlex.split(command), "--out", "picture.md")
        return figure_in(Path("picture.md").read_text(encoding="utf-8"), caption, nth)

    return make


def audit_cliff():
    blocks = ec.audit_blocks(run_examples("tutorials/audit.md")["audit"])
    report = document.render(lambda: document.Document("Audit", blocks), "audit.md")
    return figure_in(report.decode(), "one input alone")


def glass_case_workbench():
    sys.path.append(str(ROOT / "tests"))
    browsing = importlib.import_module("browsing")
    run_examples("tutorials/glass-case.md")
    with browsing.serving(Path("window").resolve()) as address, browsing.chromium() as browser:
        page = browser.new_page(viewport={"width": 1260, "height": 760})
        page.goto(f"{address}case/inputs?case=case.toml")
        browsing.settled(page)
        return page.screenshot(animations="disabled")


def plugin_loci():
    sys.path.append(str(ROOT / "docs" / "examples"))
    model = importlib.import_module("profile_model").Profile()
    model.write_example_files(Path())
    return model.section(ec.evaluate_inputs(model, model.example).to_dict())[-1].png


def fire_classes():
    sample = '{ file = "debris.csv", where = { sample = "simulated-3" } }'
    inputs = f'inputs = {{ ensemble = "ensemble.npz", sample = {sample} }}'
    Path("case.toml").write_text(f'[[evaluation]]\nmodel = "fire.opinion"\n{inputs}\n', "utf-8")
    return reported("guides/fire-classes.md", "report case.toml", "opinion on the class")()


def spectra_written(page, table, titles):
    """Rows of the spectra table that a page's example writes, side by side."""

    def draw(canvas):
        rows = pd.read_csv(table, index_col="sample").filter(regex=r"^mz\d+$")
        ions = rows.columns.str.removeprefix("mz").astype(int)
        panels = canvas.subplots(1, len(titles), sharey=True, squeeze=False)[0]
        for axes, (sample, title) in zip(panels, titles.items(), strict=True):
            axes.vlines(ions, 0, rows.loc[sample], document.DARK)
            axes.set(title=title, xlabel="m/z", ylim=(0, 1.05))
        panels[0].set_ylabel("Relative intensity")

    def make():
        run_examples(page)
        return document.figure(draw, "", (6.3, 2.2)).png

    return make


def surfaces():
    models = ("glass.seheult", "glass.grove", "glass.walsh", "glass.evett")
    evidence("brittleness", *models, "--cases", "20", "--out", "comparison")
    return Path("comparison/surfaces.png").read_bytes()


def report_page_one():
    evidence("demo", "demo")
    page_one = ["pdftoppm", "-png", "-r", "114", "-l", "1", "demo/whole-case/report.pdf"]
    return subprocess.run(page_one, check=True, capture_output=True).stdout


PICTURES = {
    "glass-case": reported(
        "tutorials/glass-case.md", "report window/case.toml", "of every fragment"
    ),
    "glass-case-workbench": glass_case_workbench,
    "glass-profile": reported("guides/glass.md", "audit case.toml", "one input alone"),
    "glass-clothing": reported("guides/glass-clothing.md", "report case.toml", "of every fragment"),
    "elemental-differences": reported(
        "guides/glass-elemental.md", "report window/case.toml", "in each variable"
    ),
    "scores": reported("guides/scores.md", "report case/case.toml", "The case's score"),
    "preassessment": reported(
        "guides/preassessment.md", "preassess case.toml", "probabilities as bars"
    ),
    "validation-tippett": reported(
        "guides/validation.md",
        "validate example/simulated_pairs.csv",
        "Tippett",
    ),
    "audit-draws": reported("guides/audit.md", "audit example/case.toml", "against the bands"),
    "audit-cliff": audit_cliff,
    "plugin-loci": plugin_loci,
    "fire-case": reported("tutorials/fire-case.md", "report fire/report.pdf", "Chromatogram"),
    "fire-profiles": reported("tutorials/fire-case.md", "report fire/report.pdf", "Extracted-ion"),
    "fire-opinion": reported("guides/fire.md", "report case.toml", "on its triangle"),
    "fire-dilution": reported("guides/fire.md", "report example/case.toml", "is changed"),
    "fire-comparison": reported(
        "guides/fire-unfamiliar.md", "report case.toml", "Total ion", nth=1
    ),
    "fire-classes": fire_classes,
    "fire-spectrum": spectra_written("guides/fire-instruments.md", "spectrum.csv", {"debris": ""}),
    "fire-simulated": spectra_written(
        "guides/fire-simulation.md",
        "debris.csv",
        {"simulated-1": "Substrates alone", "simulated-3": "With weathered gasoline"},
    ),
    "surfaces": surfaces,
    "report-page-one": report_page_one,
}


def save_small(png, path):
    image = Image.open(io.BytesIO(png)).convert("RGB")
    image.thumbnail((WIDTH, image.height), Image.Resampling.LANCZOS)
    # Maximum coverage keeps pale shading, but tints the greys of a picture with many colours.
    method = Image.Quantize.MEDIANCUT if path.stem == "surfaces" else Image.Quantize.MAXCOVERAGE
    image.quantize(256, method, dither=Image.Dither.NONE).save(path, optimize=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or PICTURES:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            save_small(PICTURES[name](), IMAGES / f"{name}.png")
