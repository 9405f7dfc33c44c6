"""The kernel background at scale, on simulated refractive indices."""

import time

import numpy as np
from scipy.stats import gaussian_kde

from evidence_core.casework.batches import batch_table
from evidence_core.tables import write_table
from evidence_glass.formulas.population import KernelPopulation
from harness import duration, row, seconds, speedup

ROWS = 1_000_000
PEER_ROWS = 20_000
MANY_WINDOWS = """[[evaluation]]
model = "glass.evett"
[evaluation.inputs]
control = {controls}
recovered = {recovered}
grouping = true
expected_fragments = 3
background = "background.csv"
p_survey = "survey.csv"
s_survey = "survey.csv"
"""


def cpu(work):
    return seconds(work, clock=time.process_time)


def many_windows_case(folder):
    """Evett's model at its limits, all simulated: 6 windows, and 90 fragments in 30 groups."""
    rng = np.random.default_rng(0)
    write_table(folder / "background.csv", {"ri": rng.normal(1.5182, 4e-3, 2000).round(6)})
    survey = {"type": [*"PPPPPSSSSS"], "n": [0, 1, 2, 3, 4, 1, 2, 3, 4, 6]}
    write_table(folder / "survey.csv", survey | {"count": [64, 24, 8, 3, 1, 60, 15, 5, 3, 1]})
    glasses = 1.512 + 4e-4 * np.arange(30)
    controls = rng.normal(glasses[2::5, None], 4e-5, (6, 10)).round(6).tolist()
    recovered = rng.normal(glasses.repeat(3), 4e-5).round(6).tolist()
    (folder / "case.toml").write_text(MANY_WINDOWS.format(controls=controls, recovered=recovered))
    return folder / "case.toml"


def main():
    rng = np.random.default_rng(0)
    background, control = rng.normal(1.5182, 4e-3, 2656), rng.normal(1.5182, 4e-3, ROWS)
    few = control[:PEER_ROWS]
    speedup(
        f"Fit and evaluate a kernel density: 2,656 glasses, {PEER_ROWS:,} points",
        cpu(lambda: KernelPopulation(background).log_density(few)),
        "scipy gaussian_kde",
        cpu(lambda: gaussian_kde(background)(few)),
        target=2,
    )
    table = {
        "control_mean": control,
        "recovered_mean": control + rng.normal(0, 1e-4, ROWS),
        "m": rng.integers(1, 11, ROWS),
        "n": rng.integers(1, 11, ROWS),
        "sigma": rng.uniform(2e-5, 8e-5, ROWS),
    }
    populations = {
        "mu and tau": {"mu": 1.5182, "tau": 4e-3},
        "2,656 background glasses": {"background": background},
        f"{ROWS:,} background glasses": {"background": control},
    }
    for name, inputs in populations.items():
        taken = cpu(lambda inputs=inputs: batch_table("glass.seheult", table, inputs=inputs))
        row(f"Seheult, {ROWS:,} cases in memory, {name}", duration(taken), "", "", "", "")


if __name__ == "__main__":
    main()
