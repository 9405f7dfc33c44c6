"""Simulated GC-MS runs of the demonstration library, for practising a case from start to end."""

from pathlib import Path

import numpy as np

from evidence_core import FloatArray, PathLike, require_free, writing
from evidence_core.tables import write_table
from evidence_fire_debris.instruments.andi import PRACTICE_TITLE
from evidence_fire_debris.simulation.compounds import compounds, surviving_shares, vapour_pressure
from evidence_fire_debris.simulation.libraries import demonstration_library
from evidence_fire_debris.spectra.tables import TABLE_IONS, unit_signal

MINUTES = np.arange(2, 26, 0.03)
PEAK_WIDTH_MINUTES = 0.03
COUNTS, AIR_COUNTS, LEAST_COUNTS = 1e8, 100, 20
# The case's ingredients, which the libraries lack.
LIQUID, SUBSTRATE, COMPARISON = "regular gasoline 1", "nylon carpet 1", "nylon carpet 2"


def write_practice_runs(folder: PathLike, force: bool = False) -> int:
    """Write a case's three runs, and the folders `liquids` and `substrates`. Gives their count."""
    products: dict[str, FloatArray] = {}
    runs: dict[Path, FloatArray] = {}
    manifests = {}
    for kind, column in (("liquids", "class"), ("substrates", "family")):
        library = demonstration_library(kind)
        assert library.amounts is not None
        products |= zip(library.names, library.amounts, strict=True)
        kept = dict(zip(library.names, library.classes, strict=True))
        kept = {name: x for name, x in kept.items() if name not in (LIQUID, SUBSTRATE, COMPARISON)}
        runs |= {Path(folder, kind, f"{name}.cdf"): products[name] for name in kept}
        manifests[Path(folder, kind, "manifest.csv")] = {
            "file": [f"{name}.cdf" for name in kept],
            column: list(kept.values()),
        }
    pressures, fresh = vapour_pressure(compounds().boiling_celsius), products[LIQUID]
    residue = unit_signal(fresh * surviving_shares(fresh[None], pressures, np.array([0.5]))[0, 0])
    case = {
        "debris": residue + products[SUBSTRATE],
        "comparison": products[COMPARISON],
        "blank": 0.002 * products[COMPARISON],
    }
    runs |= {Path(folder, f"{name}.cdf"): amounts for name, amounts in case.items()}
    for path in (*runs, *manifests):
        require_free(path, force)
    rng = np.random.default_rng(0)
    for path, amounts in runs.items():
        _write_andi(path, _scans(amounts, rng), force)
    for path, manifest in manifests.items():
        write_table(path, manifest, force)
    return len(runs)


def _scans(amounts: FloatArray, rng: np.random.Generator) -> FloatArray:
    """(scans, ions). The compounds elute in the order of their boiling points, over some air."""
    known = compounds()
    retention = np.interp(known.boiling_celsius, [30, 340], [MINUTES[0] + 1, MINUTES[-1] - 1])
    peaks = unit_signal(np.exp(-0.5 * ((MINUTES - retention[:, None]) / PEAK_WIDTH_MINUTES) ** 2))
    counts = COUNTS * (peaks.T * amounts) @ known.spectra + AIR_COUNTS * np.equal(TABLE_IONS, 32)
    noisy: FloatArray = counts * rng.lognormal(0, 0.03, len(TABLE_IONS))
    return noisy


def _write_andi(path: Path, counts: FloatArray, force: bool) -> None:
    from scipy.io import netcdf_file

    recorded = counts >= LEAST_COUNTS
    scans = {
        "scan_acquisition_time": 60 * MINUTES,
        "point_count": recorded.sum(axis=1, dtype=np.int32),
        "mass_range_min": np.full(len(MINUTES), TABLE_IONS[0], float),
        "mass_range_max": np.full(len(MINUTES), TABLE_IONS[-1], float),
    }
    points = {
        "mass_values": np.take(TABLE_IONS, recorded.nonzero()[1]).astype(np.float32),
        "intensity_values": counts[recorded].round().astype(np.float32),
    }
    with writing(path, force) as scratch, netcdf_file(scratch, "w") as cdf:
        cdf.experiment_title = PRACTICE_TITLE
        for dimension, variables in (("scan_number", scans), ("point_number", points)):
            cdf.createDimension(dimension, len(next(iter(variables.values()))))
            for name, values in variables.items():
                cdf.createVariable(name, values.dtype, [dimension])[:] = values
