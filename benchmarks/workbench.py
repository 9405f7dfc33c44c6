"""The workbench in Chromium: from a changed input to its new LR on screen, and large pages.

`evidence serve` runs as a process of its own. A change is timed inside the page, from the input
event until the frame with the new LR has been painted. Every change is to a value or a file that
the server has not seen, and the median of seven is given. All data are simulated.
"""

import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import evidence_core as ec
from evidence_core.tables import read_table, write_table
from harness import different_evaluations, duration, program, row, run, seconds, share_of

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsing import CHROMIUM, chromium, settled

CHANGES = 7
RNG = np.random.default_rng(22)

TIMED_CHANGE = """([name, text]) => new Promise((timed) => {
  const box = document.querySelector(`[data-input=${name}] .way:not([hidden]) [data-box]`);
  const [live, start] = [document.getElementById("live"), performance.now()];
  new MutationObserver((_, observer) => {
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => timed((performance.now() - start) / 1000)));
  }).observe(live, { childList: true });
  box.value = text;
  box.dispatchEvent(new Event("input", { bubbles: true }));
})"""


@contextmanager
def served(folder):
    command = [program("evidence"), "serve", folder, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def indices_near(index):
    return lambda _: ", ".join(f"{each:.6f}" for each in RNG.normal(index, 2e-5, 3))


def tables_like(path):
    """Each is another file, whose measured values differ by about 1%."""
    table = read_table(path)
    measured = [n for n in table.names if n[:2] == "mz" or (n[0].isupper() and len(n) < 3)]

    def make(number):
        moved = {n: table.numbers(n) * RNG.lognormal(0, 0.01, len(table)) for n in measured}
        write_table(path.with_name(f"changed{number}.csv"), table.with_columns(moved))
        return f'"changed{number}.csv"'

    return make


def cases(folder):
    """Each one's name and file, the input to change, and what gives its new values."""
    glass = ec.new_case("glass.seheult", folder / "glass")
    yield "refractive index", glass, "recovered", indices_near(1.51847)
    clothing = ec.new_case("glass.walsh", folder / "clothing")
    yield "glass on clothing", clothing, "recovered", indices_near(1.51955)

    elemental = ec.new_case("glass.elemental", folder / "elemental")
    changed = tables_like(elemental.with_name("simulated_recovered.csv"))
    yield "elemental, from a background", elemental, "recovered", changed

    fitted = ec.new_case("glass.elemental", folder / "fitted")
    fit = ["fit", "simulated_background.csv", "--transform", "log10", "--out", "system.npz"]
    run(program("evidence"), "glass", *fit, cwd=fitted.parent)
    text = fitted.read_text("utf-8").replace('"simulated_background.csv"', '"system.npz"')
    fitted.write_text(text.replace("\nbackground =", "\nsystem ="), "utf-8")
    changed = tables_like(fitted.with_name("simulated_recovered.csv"))
    yield "elemental, from a fitted system", fitted, "recovered", changed

    fire = ec.new_case("fire.opinion", folder / "fire")
    yield "fire debris", fire, "sample", tables_like(fire.with_name("sample.csv"))

    (folder / "many").mkdir()
    many = different_evaluations(folder / "many", 30)
    index = np.mean(ec.load_case(many).requests[0].inputs["control"])
    yield "one of 30 evaluations", many, "recovered", indices_near(index)


def changes(page, address, folder):
    for name, case, changed, text_for in cases(folder):
        command = min(run(program("evidence"), "evaluate", case)[0] for _ in range(3))
        page.goto(f"{address}case/inputs?case={case.relative_to(folder).as_posix()}")
        idle, drawing = [], []
        for number in range(CHANGES):
            first, second = text_for(2 * number), text_for(2 * number + 1)
            settled(page)
            with page.expect_request("**/case/pictures?**"):
                idle.append(page.evaluate(TIMED_CHANGE, [changed, first]))
            drawing.append(page.evaluate(TIMED_CHANGE, [changed, second]))
        settled(page)
        shown = page.locator("#live .statement").inner_text()
        page.keyboard.press("Control+s")
        page.wait_for_selector("#saved:not(.unsaved)")
        assert shown == ec.evaluate(case)[0].statement
        for when, times in {"": idle, ", while pictures are drawn": drawing}.items():
            share_of(name + when, statistics.median(times), "`evaluate`", command, 0.25, 0.1)


def large_pages(page, address, folder):
    def load(path, selector):
        page.goto(address + path)
        page.wait_for_selector(selector)

    text = (folder / "glass/case.toml").read_text()
    for number in range(2000):
        (folder / f"case{number}").mkdir()
        (folder / f"case{number}/case.toml").write_text(text)
    row("the list of 2,000 cases", duration(seconds(lambda: load("", ".cases .badge"))))

    rows = 1_000_000
    columns = {"item": RNG.integers(20, size=rows), "ri": RNG.normal(1.5185, 4e-3, rows).round(5)}
    write_table(folder / "glass/large.csv", columns)
    (folder / "glass/case.toml").write_text(text.replace("control = ", "control = 'large.csv' #"))
    load("case/inputs?case=glass/case.toml", "#live .result")

    def preview():
        page.click("[data-input=control] button.file")
        page.wait_for_selector("#picker[open] .preview")
        page.keyboard.press("Escape")

    row("the preview of a table of 1,000,000 rows", duration(seconds(preview)))


if __name__ == "__main__":
    if not CHROMIUM:
        sys.exit("skipped: there is no chromium on PATH")
    with tempfile.TemporaryDirectory() as name, served(name) as address, chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        changes(page, address, Path(name))
        large_pages(page, address, Path(name))
