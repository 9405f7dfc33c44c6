"""Reading a GC-MS run, against what its library needs to load all the file's arrays."""

import logging
import time

import numpy as np
import pymzml
import rainbow
from scipy.io import netcdf_file

from evidence_fire_debris.instruments.formats import read_run
from evidence_fire_debris.instruments.spectrum import total_ion_spectrum
from evidence_fire_debris.instruments.window import Window
from harness import duration, row, seconds, share_of, shared

# pymzml is a peer only: pip install pymzml. It ships this ontology, and would download others.
ONTOLOGY = "4.1.33"


def load_andi(path):
    with netcdf_file(path, mmap=False) as cdf:
        return {name: variable.data for name, variable in cdf.variables.items()}


def load_andi_mapped(path):
    with netcdf_file(path, mmap=True) as cdf:
        return {name: np.array(variable.data) for name, variable in cdf.variables.items()}


def load_mzml(path):
    with pymzml.run.Reader(str(path), obo_version=ONTOLOGY) as reader:
        return [(scan.scan_time_in_minutes(), scan.mz, scan.i) for scan in reader]


def load_agilent(path):
    return rainbow.read(str(path))


def compare(name, library, load, window, rounds):
    path = shared("data/fire/runs") / name
    jobs = [
        lambda: load(path),
        lambda: read_run(path),
        lambda: total_ion_spectrum(read_run(path), window),
    ]
    times = [[seconds(job, 2, time.process_time) for job in jobs] for _ in range(rounds)]
    theirs, reading, summing = np.min(times, axis=0)
    share_of(f"Read {name}", reading, library, theirs, 1.5)
    row(
        "and check it for a solvent and sum it",
        duration(summing),
        "",
        f"{summing / theirs:.2f}",
        "",
        "",
    )


if __name__ == "__main__":
    logging.getLogger("pymzml").setLevel(logging.ERROR)
    row("Work", "Ours", "Library", "Ratio", "Target", "")
    compare("gasoline.cdf", "scipy", load_andi, Window(2.3, 25), 30)
    compare("gasoline.cdf", "scipy, mapped and copied", load_andi_mapped, Window(2.3, 25), 30)
    compare("alkane_ladder.mzML", "pymzml", load_mzml, Window(), 4)
    compare("reaction_mixture.D", "rainbow", load_agilent, Window(), 30)
