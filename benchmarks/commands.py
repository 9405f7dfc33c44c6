"""Every command and its Python function, on a small, a large and a ten times larger input.

The inputs are simulated here, with seeds and sizes that no tuning used. A command is timed as a
whole process. Its function is timed on the same files with its libraries loaded, and writes no
table. Name commands to time only those.
"""

import contextlib
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.io import netcdf_file

import evidence_core as ec
import evidence_fire_debris as fire
import evidence_glass as glass
import evidence_reports as reports
from evidence_core.tables import write_table
from evidence_fire_debris.study.running import Plan
from evidence_glass.elemental.simulation import measure as measure_glass
from evidence_glass.elemental.simulation import simulate_sources, simulate_study
from harness import different_evaluations, program, row, run, seconds

RNG = np.random.default_rng(2027)


def glass_case(background, evaluations=1):
    different_evaluations(Path(), evaluations, background)


def elemental_tables(background, items):
    tables = simulate_study(background, items, seed=13)
    for name, table in tables.items():
        write_table(f"{name}.csv", table)
    return [f"{name}.csv" for name in tables]


def known_pairs(sources):
    first, second = np.divmod(np.arange(sources**2), sources)
    label = (first == second).astype(int)
    names = {"source_a": first + 1, "source_b": second + 1}
    write_table("pairs.csv", {**names, "label": label, "score": RNG.normal(4 * label).round(4)})


def debris(rows):
    write_table("training.csv", fire.simulate(rows, part="training", seed=11))
    write_table("validation.csv", fire.simulate(1000, part="validation", seed=12))


def models(_):
    return "", lambda: [ec.describe_model(name) for name in ec.models()]


def new(_):
    return "glass.walsh a", lambda: ec.new_case("glass.walsh", "b")


def demo(_):
    return "a", lambda: reports.demo("b")


def evaluate(rows):
    glass_case(rows)
    return "case.toml", lambda: ec.evaluate("case.toml")


def batch(rows):
    glass_case(2000)
    control = RNG.normal(1.5185, 0.004, rows)
    recovered = control + RNG.normal(0, 1e-4, rows)
    write_table("rows.csv", {"control": control.round(6), "recovered": recovered.round(6)})
    return (
        "glass.seheult rows.csv --case case.toml --out lrs.csv",
        lambda: ec.batch("glass.seheult", "rows.csv", case="case.toml"),
    )


def audit(draws):
    glass_case(2000)
    return f"case.toml --draws {draws}", lambda: ec.audit("case.toml", draws=draws)


def brittleness(cases):
    return (
        f"glass.grove --cases {cases} --out a",
        lambda: ec.write_comparison(ec.compare_brittleness(["glass.grove"], cases=cases), "b"),
    )


def validate(rows):
    label = RNG.integers(2, size=rows)
    write_table("scores.csv", {"label": label, "score": RNG.normal(2 * label).round(6)})
    return "scores.csv", lambda: ec.validate("scores.csv")


def validate_by_source(sources):
    known_pairs(sources)
    return (
        "pairs.csv --source source_a --source source_b",
        lambda: ec.validate("pairs.csv", source=["source_a", "source_b"]),
    )


def audit_of_a_score(sources):
    known_pairs(sources)
    Path("case.toml").write_text(
        '[[evaluation]]\nmodel = "score.calibrated"\ninputs = { score = 3.5, known = "pairs.csv" }'
    )
    return "case.toml", lambda: ec.audit("case.toml")


def preassess(draws):
    ec.new_case("glass.walsh", ".")
    return f"case.toml --draws {draws}", lambda: ec.preassess("case.toml", draws=draws)


def report(evaluations):
    glass_case(2000, evaluations)
    return "case.toml --out a.pdf", lambda: reports.report("case.toml", "b.pdf")


def verify(evaluations):
    report(evaluations)[1]()
    return "b.pdf", lambda: reports.verify("b.pdf")


def plugin_new(_):
    return "fibre a", lambda: ec.new_plugin("fibre", "b")


def plugin_check(_):
    return "glass.seheult", lambda: ec.check_plugin("glass.seheult")


def glass_group(fragments):
    sources = RNG.normal(1.5185, 0.004, 5)
    write_table("ri.csv", {"ri": RNG.normal(RNG.choice(sources, fragments), 4e-5).round(6)})
    return "ri.csv", lambda: glass.group_fragments("ri.csv")


def glass_survey(people):
    groups, count = np.unique(RNG.zipf(3, people) - 1, return_counts=True)
    write_table("survey.csv", {"type": ["P"] * len(count), "n": groups, "count": count})
    return "survey.csv", lambda: glass.fit_surveys("survey.csv")


def glass_transfer(transferred):
    return (
        f"--transferred {transferred} --hours 3",
        lambda: glass.transfer_probabilities(transferred, 3),
    )


def glass_fit(items):
    elemental_tables(items, 2)
    return (
        "background.csv --transform log10 --out a.npz",
        lambda: glass.fit_elemental("background.csv", "b.npz", transform="log10"),
    )


def glass_compare(items):
    sources, files = simulate_sources(items, RNG), ["known.csv", "questioned.csv"]
    for file, readings in zip(files, (9, 3), strict=True):
        write_table(file, measure_glass(sources, readings, RNG))
    return " ".join([*files, "--concentrations"]), lambda: glass.compare_items(
        *files, logarithms=False
    )


def glass_validate(items):
    files = elemental_tables(600, items)
    return (
        " ".join([*files, "--transform log10"]),
        lambda: glass.validate_pairs(*files, transform="log10"),
    )


def fire_simulate(rows):
    return f"--size {rows} --out a.csv", lambda: fire.simulate(rows)


def fire_train(rows):
    debris(rows)
    settings = fire.Settings(members=20, trees=50, mtry=5)
    return (
        "training.csv --validation validation.csv --members 20 --trees 50 --mtry 5 --out a.npz",
        lambda: fire.train("training.csv", "validation.csv", settings, out="b.npz"),
    )


def fire_predict(rows):
    fire_train(2000)[1]()
    write_table("samples.csv", fire.simulate(rows, part="validation", seed=14))
    return "b.npz samples.csv --out a.csv", lambda: fire.predict("b.npz", "samples.csv")


def fire_study(rows):
    debris(rows)
    plan = Plan(
        learners=["lda", "rf"],
        sizes=[100, rows],
        settings=fire.Settings(members=20, trees=50, mtry=5),
    )
    return (
        f"training.csv --validation validation.csv --learners lda,rf --sizes 100,{rows} "
        "--members 20 --trees 50 --mtry 5 --out a",
        lambda: fire.run_study("training.csv", "validation.csv", "b", plan),
    )


def fire_tis(scans):
    ions = np.arange(30.0, 230.0)
    variables = {
        "scan_acquisition_time": ("scan_number", np.linspace(120, 2400, scans)),
        "scan_index": ("scan_number", np.arange(scans, dtype="i4") * len(ions)),
        "point_count": ("scan_number", np.full(scans, len(ions), "i4")),
        "mass_values": ("point_number", np.tile(ions, scans).astype("f4")),
        "intensity_values": ("point_number", RNG.exponential(100, scans * len(ions)).astype("f4")),
    }
    with netcdf_file("run.cdf", "w") as cdf:
        cdf.createDimension("scan_number", scans)
        cdf.createDimension("point_number", scans * len(ions))
        for name, (dimension, values) in variables.items():
            cdf.createVariable(name, values.dtype, [dimension])[:] = values
    return "run.cdf --out a.csv", lambda: fire.tis(["run.cdf"])


JOBS = [
    (models, "", [None]),
    (new, "", [None]),
    (demo, "", [None]),
    (plugin_new, "", [None]),
    (plugin_check, "", [None]),
    (evaluate, "background rows", [100, 30_000, 300_000]),
    (batch, "rows", [100, 500_000, 5_000_000]),
    (audit, "draws", [1000, 200_000, 2_000_000]),
    (brittleness, "cases", [100, 1500, 15_000]),
    (validate, "scores", [200, 300_000, 3_000_000]),
    (validate_by_source, "sources, all pairs", [20, 300, 950]),
    (audit_of_a_score, "sources, all pairs", [20, 300, 950]),
    (preassess, "draws", [1000, 100_000, 1_000_000]),
    (report, "evaluations", [1, 3, 30]),
    (verify, "evaluations", [1, 3, 30]),
    (glass_group, "fragments", [12, 400, 4000]),
    (glass_survey, "people", [200, 20_000, 200_000]),
    (glass_transfer, "fragments", [10, 120, 1200]),
    (glass_fit, "items", [60, 600, 6000]),
    (glass_compare, "items a side", [3, 14, 140]),
    (glass_validate, "items a side", [30, 250, 2500]),
    (fire_simulate, "rows", [200, 30_000, 300_000]),
    (fire_train, "rows", [300, 30_000, 300_000]),
    (fire_predict, "rows", [10, 10_000, 100_000]),
    (fire_study, "rows", [300, 10_000, 100_000]),
    (fire_tis, "scans", [500, 6000, 60_000]),
]


def command_of(job):
    """The command that a job times: `glass fit` for glass_fit, and `audit` for audit_of_a_score."""
    return re.split("_(?:by|of)_", job.__name__)[0].replace("_", " ")


def measure(job, size):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        arguments, function = job(size)
        command = run(program("evidence"), *command_of(job).split(), *arguments.split())
        return *command, seconds(function, repeats=1)


def main(wanted):
    row("Command", "Inputs", "Whole process (s)", "From Python (s)", "Peak memory (MiB)")
    row(*["---"] * 5)
    for job, unit, sizes in JOBS:
        name = command_of(job)
        if name in wanted or not wanted:
            measure(job, sizes[0])  # Loads the libraries and compiles the kernels.
            whole, memory, function = zip(*(measure(job, size) for size in sizes), strict=True)
            inputs = unit and f"{figures(sizes, ',')} {unit}"
            row(f"`{name}`", inputs, figures(whole), figures(function), figures(memory, ",.0f"))


def figures(values, form=".2g"):
    return "; ".join(format(value, form) for value in values)


if __name__ == "__main__":
    main(sys.argv[1:])
