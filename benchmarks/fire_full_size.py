"""The paper's largest models through the `evidence` command, on simulated debris.

With no options: 100 forests of 500 trees on 60,000 rows with mtry 5, one case evaluated, audited
and reported with them, and 100 SVM members on 60,000 rows. It takes several minutes.
"""

import argparse
import tempfile
from pathlib import Path

from harness import duration, program, row, run

MAX_MIB = 4e9 / 2**20


def evidence(folder, *arguments):
    return run(program("evidence"), *arguments, cwd=folder)


def show(work, measured, file=None, limit=None):
    taken, peak = measured
    verdict = "" if limit is None else "under 4 GB: " + ("met" if peak < limit else "MISSED")
    size = f"{file.stat().st_size / 2**20:,.1f} MiB" if file else ""
    row(work, duration(taken), f"{peak:,.0f} MiB", size, verdict)


def train(folder, out, *options):
    tables = ["training.csv", "--validation", "validation.csv"]
    return evidence(folder, "fire", "train", *tables, "--out", out, "--force", *options)


def main(folder, size, members, trees):
    evidence(folder, "new", "fire.opinion", ".")
    for part, rows, seed in (("training", size, 1), ("validation", 1117, 2)):
        options = ["--size", rows, "--part", part, "--seed", seed, "--out", f"{part}.csv"]
        evidence(folder, "fire", "simulate", *options)
    # Kernels are compiled once after installation, not for each run.
    train(folder, "ensemble.npz", "--size", 100, "--trees", 10)
    train(folder, "svm.npz", "--size", 100, "--learner", "svm", "--members", 5)

    row("Work", "Time", "Peak memory", "File", "")
    row(*["---"] * 5)
    options = ["--ions", "paper", "--members", members, "--trees", trees, "--mtry", 5]
    work = f"Train and validate {members} forests of {trees} trees on {size:,} rows"
    show(work, train(folder, "ensemble.npz", *options), folder / "ensemble.npz", MAX_MIB)
    show("Evaluate one case", evidence(folder, "evaluate", "case.toml"))
    show("Audit it", evidence(folder, "audit", "case.toml"))
    show("Report it as PDF", evidence(folder, "report", "case.toml", "--out", "report.pdf"))
    options = ["ensemble.npz", "validation.csv", "--out", "opinions.csv"]
    show("Predict 1,117 samples", evidence(folder, "fire", "predict", *options))

    options = ["--ions", "paper", "--learner", "svm", "--members", members]
    work = f"Train and validate {members} SVM members on {size:,} rows"
    show(work, train(folder, "svm.npz", *options), folder / "svm.npz", MAX_MIB)
    options = ["svm.npz", "validation.csv", "--out", "svm_opinions.csv"]
    show("Predict 1,117 samples", evidence(folder, "fire", "predict", *options))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=60_000)
    parser.add_argument("--members", type=int, default=100)
    parser.add_argument("--trees", type=int, default=500)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), **vars(parser.parse_args()))
