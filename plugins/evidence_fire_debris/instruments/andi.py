"""ANDI-MS (ASTM E2077) runs, which are netCDF files."""

import re
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from evidence_core import Array, InputError, located
from evidence_fire_debris.instruments.refusals import (
    damaged,
    no_spectra,
    not_read,
    parsed,
    require_comparable,
    selected_ions_only,
)
from evidence_fire_debris.instruments.run import Run, checked_run, per_minute

PRACTICE_TITLE = "Simulated from the demonstration library: not for casework"
_POINTS = ("mass_values", "intensity_values")
_SCANS = ("scan_acquisition_time", "scan_index", "point_count")
_RANGE = ("mass_range_min", "mass_range_max")
_METHOD = (
    "experiment_type",
    "test_ionization_mode",
    "test_ionization_polarity",
    "test_scan_function",
    "experiment_title",
)
_OTHER_FORMATS = {
    b"\x89HDF": "netCDF-4 (HDF5)",
    b"CDF\x05": "netCDF CDF-5 (64-bit data)",
    b"\xcd\xf3\x00\x01": "NASA CDF",
    b"PK\x03\x04": "zip",
    b"\x1f\x8b": "gzip",
}


@attrs.frozen(eq=False)
class _Contents:
    variables: dict[str, Array]
    time_unit: str
    method: list[str]  # The attributes in _METHOD.


def read_andi(path: Path) -> Run:
    """The run in an ANDI-MS file."""
    source = str(path)
    contents = parsed(source, lambda: _load(path))
    found = contents.variables
    if not found.keys() & _POINTS:
        raise no_spectra(source)
    experiment, ionisation, polarity, scan_function, title = contents.method
    if re.search(r"selected (ion|reaction)|\b(sim|sir|srm|mrm)\b", scan_function, re.I):
        raise selected_ions_only(source)
    with located(source):
        require_comparable(
            ionisation,
            negative=polarity.casefold().startswith(("neg", "-")),
            profile=bool(re.search("continu|profile", experiment, re.I)),
        )
        if "library" in experiment.casefold():
            raise InputError("holds library spectra, and is not a run")
        for names in (_POINTS[:1], _POINTS[1:], _SCANS[:1], _SCANS[1:]):
            if not found.keys() & names:
                raise InputError(f"lacks the variable {' or '.join(names)}; export the run again")
        minutes = found["scan_acquisition_time"].astype(float) / per_minute(contents.time_unit)
    masses, intensities = found["mass_values"], found["intensity_values"]
    if not len(masses) or not len(minutes):
        raise no_spectra(source)
    for name, values in found.items():
        if len(values) != len(masses if name in _POINTS else minutes):
            raise damaged(source, f"the variable {name} has the wrong length")
    counts, points = _scan_points(
        source, found.get("scan_index"), found.get("point_count"), len(masses)
    )
    stated = np.column_stack([found[n] for n in _RANGE]) if found.keys() >= {*_RANGE} else None
    run = checked_run(source, minutes, counts, masses[points], intensities[points], stated)
    return attrs.evolve(run, practice=title == PRACTICE_TITLE)


def _load(path: Path) -> _Contents:
    from scipy.io import netcdf_file

    with path.open("rb") as file:
        start = file.read(4)
        for signature, name in _OTHER_FORMATS.items():
            if start.startswith(signature):
                raise not_read(path, name)
        if start not in (b"CDF\x01", b"CDF\x02"):
            raise InputError(f"{path}: not an ANDI file (classic netCDF), or cut off at its start")
        file.seek(0)
        # Mapped, a length in a damaged header cannot make scipy claim that much memory.
        with netcdf_file(file, mmap=True) as cdf:
            return _copied(cdf)


def _copied(cdf: Any) -> _Contents:
    names = [name for name in (*_POINTS, *_SCANS, *_RANGE) if name in cdf.variables]
    return _Contents(
        {name: _unpacked(cdf.variables[name]) for name in names},
        _text(cdf.variables.get("scan_acquisition_time"), "units") or "seconds",
        [_text(cdf, name) for name in _METHOD],
    )


def _text(holder: Any, attribute: str) -> str:
    value = getattr(holder, attribute, b"")
    return (value.decode("latin-1") if isinstance(value, bytes) else str(value)).strip("\0 ")


def _unpacked(variable: Any) -> Array:
    """A variable's values after netCDF's rule: stored * scale_factor + add_offset."""
    scale = float(getattr(variable, "scale_factor", 1))
    offset = float(getattr(variable, "add_offset", 0))
    stored: Array = variable.data.reshape(len(variable.data))
    if (scale, offset) == (1, 0) and stored.dtype.kind == "f":
        return stored.astype(stored.dtype.newbyteorder("="))
    values: Array = stored.astype(float) * scale + offset
    return values


def _scan_points(
    source: str, starts: Array | None, counts: Array | None, total: int
) -> tuple[Array, Array | slice]:
    """Each scan's number of points, and where they lie. `scan_index` counts from zero."""
    for name, values in (("scan_index", starts), ("point_count", counts)):
        if (
            values is not None
            and not ((values == np.floor(values)) & (abs(values) < 2.0**31)).all()
        ):
            raise damaged(source, f"{name} does not hold whole numbers")
    if starts is None:
        assert counts is not None
        if counts.sum() != total:
            raise damaged(source, "point_count does not add up to the recorded points")
        starts = np.cumsum(counts) - counts
    starts = starts.astype(np.int64)
    counts = np.diff(starts, append=total) if counts is None else counts.astype(np.int64)
    outside = (counts < 0) | (counts > 0) & ((starts < 0) | (starts + counts > total))
    if outside.any():
        raise damaged(source, f"scan {outside.argmax() + 1} lies outside the recorded points")
    shift = starts - (np.cumsum(counts) - counts)
    if not shift[counts > 0].any():
        return counts, slice(counts.sum())
    order = np.flatnonzero(counts)[np.argsort(starts[counts > 0], kind="stable")]
    if (starts[order[1:]] < (starts + counts)[order[:-1]]).any():
        raise damaged(source, "its scans overlap")
    return counts, np.arange(counts.sum()) + np.repeat(shift, counts)
