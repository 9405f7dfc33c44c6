"""mzML runs, through pymzml."""

import logging
import warnings
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from evidence_core import Array, InputError
from evidence_fire_debris.instruments.refusals import (
    damaged,
    no_spectra,
    parsed,
    selected_ions_only,
)
from evidence_fire_debris.instruments.run import Run, checked_run, stated_range

# pymzml downloads an ontology that it does not ship. It ships this one.
ONTOLOGY = "4.1.33"
_LEVEL, _MASS_ARRAY, _SELECTED_IONS = "MS:1000511", "MS:1000514", "MS:1000582"
_START_TIME, _LOWER_LIMIT, _UPPER_LIMIT = "MS:1000016", "MS:1000501", "MS:1000500"
_PER_MINUTE = {
    **dict.fromkeys(["UO:0000028", "millisecond"], 60_000.0),
    **dict.fromkeys(["UO:0000010", "second"], 60.0),
    **dict.fromkeys(["UO:0000031", "minute"], 1.0),
    **dict.fromkeys(["UO:0000032", "hour"], 1 / 60),
}


@attrs.frozen(eq=False)
class _Scan:
    minutes: float
    masses: Array
    intensities: Array
    limits: tuple[float, float]


def read_mzml(path: Path) -> Run:
    """The full scans of an mzML file. Product-ion spectra and other detectors are left out."""
    source = str(path)
    scans = parsed(source, lambda: _full_scans(source))
    return checked_run(
        source,
        np.array([scan.minutes for scan in scans]),
        np.array([len(scan.masses) for scan in scans]),
        np.concatenate([scan.masses for scan in scans]),
        np.concatenate([scan.intensities for scan in scans]),
        stated_range(*np.array([scan.limits for scan in scans]).T),
    )


def _full_scans(source: str) -> list[_Scan]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ImportWarning)  # about an optional compiled decoder
        import pymzml

    # It logs a warning for a file with no index, which reading in order does not need.
    logging.getLogger("pymzml").setLevel(logging.ERROR)
    scans, monitored, number = [], False, 0
    with pymzml.run.Reader(source, obo_version=ONTOLOGY) as reader:
        stated = reader.get_spectrum_count() or 0
        for number, spectrum in enumerate(reader, 1):
            terms = {term.get("accession"): term for term in spectrum.element.iter()}
            level = terms[_LEVEL].get("value") if _LEVEL in terms else None
            if _SELECTED_IONS in terms:
                monitored = True
            elif level == "1" or (level is None and _MASS_ARRAY in terms):
                scans.append(_scan(f"{source}, spectrum {number}", spectrum, terms))
    if number < stated:
        raise damaged(source, f"it holds {number} of its {stated} spectra")
    if not scans:
        raise selected_ions_only(source) if monitored else no_spectra(source)
    return scans


def _scan(place: str, spectrum: Any, terms: dict[str, Any]) -> _Scan:
    if _START_TIME not in terms:
        raise InputError(f"{place}: has no scan start time")
    time = terms[_START_TIME]
    unit = time.get("unitAccession") or time.get("unitName")
    if unit not in _PER_MINUTE:
        raise InputError(f"{place}: the unit of its time, {unit!r}, is unknown")
    masses, intensities = spectrum.mz, spectrum.i
    stated = int(spectrum.element.get("defaultArrayLength", len(masses)))
    if not stated == len(masses) == len(intensities):
        raise damaged(
            place, f"{len(masses)} masses and {len(intensities)} intensities for {stated} points"
        )
    low, high = (
        float(terms[limit].get("value")) if limit in terms else 0
        for limit in (_LOWER_LIMIT, _UPPER_LIMIT)
    )
    return _Scan(float(time.get("value")) / _PER_MINUTE[unit], masses, intensities, (low, high))
