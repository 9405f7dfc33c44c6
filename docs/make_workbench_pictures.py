"""Makes the workbench's pictures in docs/images from the demo's cases. It needs Chromium."""

import sys
import tempfile

from make_pictures import IMAGES, evidence
from pages import ROOT
from PIL import Image

sys.path.append(str(ROOT / "tests"))
from browsing import chromium, serving, settled


def save(page, name):
    settled(page)
    page.mouse.move(0, 0)
    page.screenshot(path=(path := IMAGES / f"{name}.png"), animations="disabled")
    with Image.open(path) as image:
        small = image.convert("RGB").quantize(
            256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE
        )
    small.save(path, optimize=True)


def make(page, address):
    page.goto(f"{address}case/inputs?case=whole-case/case.toml")
    save(page, "workbench")
    page.locator("[data-input=recovered] button.file").first.click()
    page.wait_for_selector("#picker[open]")
    save(page, "workbench-picker")
    page.goto(f"{address}case/explore?case=glass.seheult/case.toml")
    page.get_by_role("slider").fill("430")
    page.get_by_role("slider").blur()
    save(page, "workbench-explore")
    page.goto(f"{address}case/report?case=glass.seheult/case.toml")
    page.get_by_role("button", name="Make the report").click()
    page.frame_locator("iframe").locator("h1").wait_for()
    save(page, "workbench-report")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        evidence("demo", folder)
        with serving(folder) as address, chromium() as browser:
            make(browser.new_page(viewport={"width": 1366, "height": 768}), address)
