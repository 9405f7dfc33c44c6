"""Agilent `.D` folders that hold ChemStation's `data.ms`, through rainbow."""

from pathlib import Path

import numpy as np

from evidence_core import InputError
from evidence_fire_debris.instruments.refusals import (
    damaged,
    no_spectra,
    parsed,
    selected_ions_only,
)
from evidence_fire_debris.instruments.run import Run, checked_run

_FINISHED_HEADER = b"\x01\x32\x00\x00"


def read_agilent(folder: Path) -> Run:
    """The full-scan run in a `.D` folder."""
    import rainbow

    file = _scan_file(folder)
    with file.open("rb") as opened:
        # rainbow would read what there is of an unfinished file, as if that were the whole run.
        if opened.read(4) != _FINISHED_HEADER:
            raise damaged(str(file), "its header is not that of a finished acquisition")
    names = [file.name.lower()]
    data = parsed(
        str(file), lambda: rainbow.agilent.read(str(folder), requested_files=names).datafiles[0]
    )
    if data.metadata.get("acquisition_mode") == "SIM":
        raise selected_ions_only(str(folder))
    recorded = np.flatnonzero(data.data > 0)
    scans, columns = np.divmod(recorded, max(len(data.ylabels), 1))
    counts = np.bincount(scans, minlength=len(data.xlabels))
    return checked_run(
        str(folder), data.xlabels, counts, data.ylabels[columns], data.data.take(recorded)
    )


def _scan_file(folder: Path) -> Path:
    if not folder.is_dir():
        raise InputError(f"{folder}: an Agilent run is a folder, and this is not one")
    files = sorted(path for path in folder.iterdir() if path.suffix.lower() == ".ms")
    scans = [path for path in files if "sim" not in path.stem.lower()]
    if len(scans) > 1:
        names = ", ".join(path.name for path in scans)
        raise InputError(f"{folder}: holds several signals ({names}); export the one that is meant")
    if scans:
        return scans[0]
    if files:
        raise selected_ions_only(str(folder))
    if (folder / "AcqData" / "MSScan.bin").exists():
        raise InputError(
            f"{folder}: holds MassHunter data but no data.ms; export it as mzML or ANDI"
        )
    raise no_spectra(str(folder))
