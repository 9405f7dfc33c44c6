"""The two-level kernel model beside lir, the elemental model's accuracy, and ten million pairs."""

import tempfile
import time
from pathlib import Path

import numpy as np
from lir.lrsystems.two_level import TwoLevelModelNormalKDE
from threadpoolctl import threadpool_limits

from elemental_errors import zadora_tables
from evidence_core.tables import read_table, write_table
from evidence_glass.elemental.measurements import Layout
from evidence_glass.elemental.pairs import validate_pairs
from evidence_glass.elemental.scores.covariance import Levels
from evidence_glass.elemental.scores.methods import METHODS, fit_scorer
from evidence_glass.elemental.simulation import simulate_study
from harness import duration, program, row, run, seconds, shared, speedup

NFI = [shared(f"data/glass/nfi_{name}.csv") for name in ("training", "duplo", "triplo")]


def beside_lir():
    """Both fit the background and score all 102,400 pairs, on one thread."""
    tables = list(map(read_table, NFI))
    background, duplo, triplo = (Layout.of(tables[0]).read(table).items for table in tables)

    def ours():
        return fit_scorer(Levels.of(background), "kernel").all_pairs(
            duplo.means, triplo.means, 2, 3
        )

    x, y = (each.values.reshape(len(each), -1, len(each.variables)) for each in (duplo, triplo))
    x, y = np.repeat(x, len(y), axis=0), np.tile(y, (len(x), 1, 1))
    start = time.perf_counter()
    peer = TwoLevelModelNormalKDE()
    peer.fit_on_unpaired_instances(background.values, background.item_of_fragment)
    theirs = peer.transform(x, y)
    their_time = time.perf_counter() - start
    speedup("Two-level kernel model, 102,400 pairs", seconds(ours), "lir", their_time, 3600)
    gap = np.abs(ours().ravel() - theirs).max()
    row("Largest difference from lir over those pairs, in log10", f"{gap:.1e}")


def accuracy(name, tables):
    ranking = {}
    for method in (None, *METHODS):
        summary = validate_pairs(*tables, method=method).summary()
        ranking |= summary["model"]["cllr_by_method"]
        row(
            name,
            method or f"default ({summary['model']['method']})",
            f"on the background {ranking[summary['model']['method']]:.4f}",
            "Cllr {:.4f} ({:.4f} to {:.4f})".format(summary["cllr"], *summary["cllr_ci"]),
            f"Cllr_min {summary['cllr_min']:.4f}",
            f"raw Cllr {summary['raw']['cllr']:.4f}",
            f"{summary['withheld']['pairs']} pairs withheld",
        )


def whole_command(work, arguments):
    time_taken, memory = run(program("evidence"), "glass", "validate", *arguments)
    row(f"evidence glass validate, {work}", duration(time_taken), f"{memory:.0f} MiB")


def many_pairs(tested):
    with tempfile.TemporaryDirectory() as folder:
        tables = simulate_study(background=659, tested=tested)
        paths = [Path(folder, f"{name}.csv") for name in tables]
        for path, table in zip(paths, tables.values(), strict=True):
            write_table(path, table)
        whole_command(f"{tested**2:,} simulated pairs", [*paths, "--transform", "log10"])


with threadpool_limits(1):
    beside_lir()
accuracy("NFI", NFI)
accuracy("zadora", zadora_tables(shared("data/glass/zadora.csv").parent))
whole_command("102,400 NFI pairs", NFI)
many_pairs(1_000)
many_pairs(3_163)
