"""Whole processes beside `lir --help`, and a million-row batch beside pandas.

Give words, such as "audit" or "report", to time only the rows that hold one of them.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from glass import many_windows_case
from harness import SHARED, different_evaluations, program, run, share_of

ROWS = 1_000_000
PANDAS = "import pandas as pd; pd.read_csv('cases.csv').to_csv('copy.csv', index=False)"
REFRACTIVE_INDEX = ("glass.seheult", "glass.grove", "glass.evett", "glass.walsh")
ELEMENTAL_CASE = """[[evaluation]]
model = "glass.elemental"
[evaluation.inputs]
control = "triplo.csv"
recovered = "duplo.csv"
{name} = "{path}"
"""


def fastest(commands, folder, repeats):
    """Each command's shortest time. They take turns, so that a busy moment hits all alike."""
    rounds = [[run(*command, cwd=folder)[0] for command in commands] for _ in range(repeats)]
    return np.min(rounds, axis=0)


def as_pdf(case):
    return "report", case, "--out", "report.pdf", "--force"


def examples(evidence, folder):
    """Rows of the work, its arguments, the greatest share allowed, and the share aimed at."""
    yield "`evidence --help`", ["--help"], 0.4, 0.25
    for model in (*REFRACTIVE_INDEX, "glass.elemental", "fire.opinion"):
        run(evidence, "new", model, folder / model)
        case = f"{model}/case.toml"
        if model in REFRACTIVE_INDEX:
            yield f"`evaluate`, {model}", ["evaluate", case], 0.6, 0.3
            yield f"`audit`, {model}", ["audit", case], 1.2, 0.6
            yield f"`report`, {model}", as_pdf(case), 2.0, 1.2
        else:
            yield f"`audit`, {model}", ["audit", case], 2.5, 1.2


def large_cases(evidence, folder):
    thirty = different_evaluations(folder, 30)
    run(evidence, "report", thirty, "--out", folder / "thirty.pdf")
    yield "`report`, 30 evaluations", as_pdf(thirty), 8, 4
    yield "`verify`, 30 evaluations", ["verify", "thirty.pdf"], 8, 4
    (folder / "windows").mkdir()
    windows = many_windows_case(folder / "windows")
    yield "`audit`, Evett with 6 windows and 30 groups", ["audit", windows], 20, 5


def public_data(evidence, folder):
    if not SHARED.exists():
        print(f"skipped the NFI's data and the burglary: {SHARED} is absent")
        return
    yield "`report`, the burglary", as_pdf(SHARED / "cases/glass/burglary.toml"), 3.0, 1.5
    background = SHARED / "data/glass/nfi_training.csv"
    for name in ("triplo", "duplo"):
        table = pd.read_csv(SHARED / f"data/glass/nfi_{name}.csv")
        table[table.Item == 1].to_csv(folder / f"{name}.csv", index=False)
    run(evidence, "glass", "fit", background, "--out", folder / "system.npz")
    for name, path in (("background", background.as_posix()), ("system", "system.npz")):
        (folder / f"{name}.toml").write_text(ELEMENTAL_CASE.format(name=name, path=path))
        yield f"`audit`, elemental, the NFI's {name}", ["audit", f"{name}.toml"], 2.5, 1.2
    yield "`evaluate`, elemental, the NFI's system", ["evaluate", "system.toml"], 0.7, 0.4


def write_cases(path):
    rng = np.random.default_rng(0)
    control = rng.normal(1.5182, 0.004, ROWS)
    columns = {
        "control_mean": control.round(6),
        "recovered_mean": (control + rng.normal(0, 6e-5, ROWS)).round(6),
        "m": rng.integers(1, 11, ROWS),
        "n": rng.integers(1, 11, ROWS),
        "sigma": 4e-5,
        "mu": 1.5182,
        "tau": 0.004,
    }
    pd.DataFrame(columns).to_csv(path, index=False)


def main(folder, words):
    def wanted(work):
        return not words or any(word in work for word in words)

    evidence = program("evidence")
    rows = [row for kind in (examples, large_cases, public_data) for row in kind(evidence, folder)]
    for work, arguments, *limits in (row for row in rows if wanted(row[0])):
        commands = [[evidence, *arguments], [program("lir"), "--help"]]
        ours, theirs = fastest(commands, folder, 15 if limits[0] <= 3 else 5)
        share_of(work, ours, "`lir --help`", theirs, *limits)
    if wanted("batch"):
        write_cases(folder / "cases.csv")
        batch = [evidence, "batch", "glass.seheult", "cases.csv", "--out", "lrs.csv", "--force"]
        ours, theirs = fastest([batch, [sys.executable, "-c", PANDAS]], folder, 3)
        share_of(f"`batch`, {ROWS:,} rows", ours, "pandas, read and write", theirs, 0.55)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:])
