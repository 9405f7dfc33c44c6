"""Whole processes for an elemental case, beside `lir --help`: from a background and a system."""

import tempfile
from pathlib import Path

import pandas as pd

from harness import program, run, share_of, shared
from startup import fastest

CASE = """[[evaluation]]
model = "glass.elemental"
[evaluation.inputs]
control = "triplo.csv"
recovered = "duplo.csv"
{name} = "{path}"
"""


def main(folder):
    evidence, background = program("evidence"), shared("data/glass/nfi_training.csv")
    for name in ("triplo", "duplo"):
        table = pd.read_csv(shared(f"data/glass/nfi_{name}.csv"))
        table[table.Item == 1].to_csv(folder / f"{name}.csv", index=False)
    run(evidence, "glass", "fit", background, "--out", folder / "system.npz")
    run(evidence, "new", "glass.elemental", folder / "example")
    for name, path in (("background", background.as_posix()), ("system", "system.npz")):
        (folder / f"{name}.toml").write_text(CASE.format(name=name, path=path))
    work = {
        ("evaluate", "system.toml"): ("the NFI's fitted system", 0.7, 0.4),
        ("audit", "example/case.toml"): ("the elemental example", 2.5, 1.2),
        ("audit", "system.toml"): ("the NFI's fitted system", 2.5, 1.2),
        ("audit", "background.toml"): ("the NFI's background", 2.5, 1.2),
    }
    commands = [[program("lir"), "--help"], *([evidence, *arguments] for arguments in work)]
    lir, *times = fastest(commands, folder, 5)
    for ((command, _), (case, *targets)), time in zip(work.items(), times, strict=True):
        share_of(f"`evidence {command}`, {case}", time, "`lir --help`", lir, *targets)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
