"""ELUB and Cllr_min beside lir, and time and memory from 100,000 to 10 million simulated LRs.

benchmarks/.peers/bin/python benchmarks/validation.py
"""

import sys
import tracemalloc

import numpy as np

from evidence_core import validation
from harness import duration, row, seconds, speedup

SIZES = (100_000, 1_000_000, 10_000_000)


def simulated(size, share_of_positives=0.5):
    """Calibrated log10 LRs in random order: natural logs with variance twice their mean."""
    rng = np.random.default_rng(0)
    labels = (rng.random(size) < share_of_positives).astype(np.int64)
    return rng.normal(np.where(labels, 8.0, -8.0), 4.0) / np.log(10), labels


def all_pairs(size):
    count = round(size**0.5)
    sources = np.indices((count, count)).reshape(2, -1).T
    labels = sources[:, 0] == sources[:, 1]
    rng = np.random.default_rng(0)
    return rng.normal(np.where(labels, 8.0, -8.0), 4.0) / np.log(10), labels, sources


def beside_lir():
    from lir.algorithms.bayeserror import elub
    from lir.data.models import LLRData
    from lir.metrics import cllr_min

    for name, size, ours, theirs, tolerance, target in (
        ("ELUB", 100_000, validation.elub, elub, 0.011, 160),
        ("Cllr_min", 1_000_000, validation.cllr_min, cllr_min, 1e-9, 3.3),
    ):
        lrs, labels = simulated(size)
        data = LLRData(features=lrs.copy(), hypothesis=labels)
        np.testing.assert_allclose(ours(lrs, labels), theirs(data), rtol=0, atol=tolerance)
        our_time = seconds(lambda: ours(lrs, labels), 7)  # noqa: B023
        their_time = seconds(lambda: theirs(data))  # noqa: B023
        speedup(f"{name}, {size:,} LRs", our_time, "lir", their_time, target)


def cost(work, arguments):
    """The time of `work`, and the most memory that it holds beyond its arguments."""
    taken = seconds(lambda: work(*arguments), 1 if len(arguments[0]) > 1_000_000 else 2)
    tracemalloc.start()
    work(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{duration(taken)}, {peak / 1e6:,.0f} MB"


def scaling():
    row("Work", *(f"{size:,} LRs" for size in SIZES))
    row(*["---"] * (1 + len(SIZES)))
    for name, work, data in (
        ("ELUB", validation.elub, simulated),
        ("Cllr_min", validation.cllr_min, simulated),
        ("Every measure, with intervals", validation.validate_lrs, simulated),
        ("The same, after cross-validated calibration", validation.validate_scores, simulated),
        (
            "Every measure of all pairs, with intervals by source",
            validation.validate_lrs,
            all_pairs,
        ),
    ):
        row(name, *(cost(work, data(size)) for size in SIZES))


if __name__ == "__main__":
    if "--scaling" not in sys.argv:
        beside_lir()
        print()
    scaling()
