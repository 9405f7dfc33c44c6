"""ANDI-MS (ASTM E2077) runs, which are netCDF files."""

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

_NEEDED = ("scan_acquisition_time", "scan_index", "mass_values", "intensity_values")
_OPTIONAL = ("point_count", "mass_range_min", "mass_range_max")
_PER_MINUTE = {"seconds": 60, "second": 60, "sec": 60, "s": 60, "minutes": 1, "minute": 1, "min": 1}


@attrs.frozen(eq=False)
class _Contents:
    variables: dict[str, Array]
    time_unit: str
    scan_function: str


def read_andi(path: Path) -> Run:
    """The run in an ANDI-MS file."""
    source = str(path)
    contents = parsed(source, lambda: _load(path))
    found = contents.variables
    if "mass_values" not in found and "intensity_values" not in found:
        raise no_spectra(source)
    for name in _NEEDED:
        if name not in found:
            raise damaged(source, f"the variable {name} is missing")
    if "selected ion" in contents.scan_function:
        raise selected_ions_only(source)
    if contents.time_unit not in _PER_MINUTE:
        raise InputError(f"{source}: scan times are in {contents.time_unit!r}, an unknown unit")
    minutes = found["scan_acquisition_time"].astype(float) / _PER_MINUTE[contents.time_unit]
    masses, intensities = found["mass_values"], found["intensity_values"]
    if not len(masses) or not len(minutes):
        raise no_spectra(source)
    for name, values in found.items():
        if len(values) != len(masses if name.endswith("_values") else minutes):
            raise damaged(source, f"the variable {name} has the wrong length")
    counts, points = _scan_points(
        source, found["scan_index"], found.get("point_count"), len(masses)
    )
    return checked_run(
        source, minutes, counts, masses[points], intensities[points], _scanned(found)
    )


def _load(path: Path) -> _Contents:
    from scipy.io import netcdf_file

    with path.open("rb") as file:
        if file.read(4) not in (b"CDF\x01", b"CDF\x02"):
            raise InputError(f"{path}: not an ANDI file (classic netCDF), or cut off at its start")
        file.seek(0)
        # Mapped, a length in a damaged header cannot make scipy claim that much memory.
        with netcdf_file(file, mmap=True) as cdf:
            return _copied(cdf)


def _copied(cdf: Any) -> _Contents:
    names = [name for name in (*_NEEDED, *_OPTIONAL) if name in cdf.variables]
    unit = getattr(cdf.variables.get("scan_acquisition_time"), "units", b"") or b"seconds"
    return _Contents(
        {name: _unpacked(cdf.variables[name]) for name in names},
        unit.decode("latin-1").strip().casefold(),
        getattr(cdf, "test_scan_function", b"").decode("latin-1").casefold(),
    )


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
    source: str, starts: Array, counts: Array | None, total: int
) -> tuple[Array, Array | slice]:
    """Each scan's number of points, and where they lie. `scan_index` counts from zero."""
    for name, values in (("scan_index", starts), ("point_count", counts)):
        if (
            values is not None
            and not ((values == np.floor(values)) & (abs(values) < 2.0**31)).all()
        ):
            raise damaged(source, f"{name} does not hold whole numbers")
    starts = starts.astype(np.int64)
    counts = np.diff(starts, append=total) if counts is None else counts.astype(np.int64)
    outside = (counts < 0) | (counts > 0) & ((starts < 0) | (starts + counts > total))
    if outside.any():
        raise damaged(source, f"scan {outside.argmax() + 1} lies outside the recorded points")
    order = np.flatnonzero(counts)[np.argsort(starts[counts > 0], kind="stable")]
    if (starts[order[1:]] < (starts + counts)[order[:-1]]).any():
        raise damaged(source, "its scans overlap")
    shift = starts - (np.cumsum(counts) - counts)
    if not shift[order].any():
        return counts, slice(counts.sum())
    return counts, np.arange(counts.sum()) + np.repeat(shift, counts)


def _scanned(found: dict[str, Array]) -> Array | None:
    if "mass_range_min" not in found or "mass_range_max" not in found:
        return None
    return stated_range(found["mass_range_min"], found["mass_range_max"])
