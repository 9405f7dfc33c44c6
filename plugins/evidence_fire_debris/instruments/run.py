"""A GC-MS run at nominal mass, whatever file it came from."""

import attrs
import numpy as np

from evidence_core import Array, FloatArray, InputError, IntArray, located
from evidence_fire_debris.instruments.refusals import damaged, no_spectra
from evidence_fire_debris.instruments.scan_ranges import MAX_MASS, scan_ranges

# Outside these lie ANDI's mark for a missing time (-9999 seconds) and netCDF's fill value.
EARLIEST_MINUTES, LATEST_MINUTES = -60, 1e6
_PER_MINUTE = {
    **dict.fromkeys(["millisecond", "milliseconds", "ms"], 60_000.0),
    **dict.fromkeys(["second", "seconds", "sec", "s"], 60.0),
    **dict.fromkeys(["minute", "minutes", "min"], 1.0),
    **dict.fromkeys(["hour", "hours"], 1 / 60),
}


@attrs.frozen(eq=False)
class Run:
    """Scan i was taken at `minutes[i]` and holds the points from `offsets[i]` to `offsets[i + 1]`.

    `scanned` has a row a scan: the lowest and highest m/z that the instrument covered. It did
    not cover the ions `skipped`, which lie between two windows of a scan. A `practice` run was
    simulated from the demonstration library.
    """

    source: str
    minutes: FloatArray
    offsets: IntArray
    ions: Array
    intensities: Array
    scanned: IntArray
    skipped: frozenset[int] = frozenset()
    practice: bool = False

    def spectrum(self, scans: slice, ions: tuple[int, ...]) -> FloatArray:
        """The summed intensity of each of these ions over consecutive scans."""
        points = slice(self.offsets[scans.start], self.offsets[scans.stop])
        totals = np.bincount(self.ions[points], self.intensities[points], minlength=max(ions) + 1)
        return totals[list(ions)].astype(float)

    def profile(self, ions: tuple[int, ...], scans: slice | None = None) -> FloatArray:
        """The summed intensity of these ions in each scan, or in each of consecutive scans."""
        offsets = self.offsets if scans is None else self.offsets[scans.start : scans.stop + 1]
        points = slice(offsets[0], offsets[-1])
        wanted = np.zeros(MAX_MASS + 1)
        wanted[list(ions)] = 1
        signal = wanted.take(self.ions[points])
        signal *= self.intensities[points]
        # reduceat would give an empty scan the first point of the next.
        filled = np.flatnonzero(np.diff(offsets))
        profile = np.zeros(len(offsets) - 1)
        profile[filled] = np.add.reduceat(signal, offsets[filled] - offsets[0])
        return profile


def checked_run(
    source: str,
    minutes: Array,
    counts: Array,
    masses: Array,
    intensities: Array,
    stated: Array | None = None,
) -> Run:
    """A run from each scan's time and number of points, and the points in order.

    `stated` holds what the file gives as each scan's lowest and highest m/z.
    """
    if not len(masses) or not len(minutes):
        raise no_spectra(source)
    offsets = np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
    if not len(minutes) == len(counts) or not offsets[-1] == len(masses) == len(intensities):
        raise damaged(source, "its scans and its points do not match in number")
    minutes = np.array(minutes, float)
    in_order = minutes >= np.concatenate([[EARLIEST_MINUTES], minutes[:-1]])
    if (wrong := ~(in_order & (minutes < LATEST_MINUTES))).any():
        raise InputError(
            f"{source}: the time of scan {wrong.argmax() + 1} is missing or out of order"
        )
    recorded = _range_of(source, offsets, masses, "mass", MAX_MASS)
    # The limit lies below netCDF's fill value, which marks a point that was never written.
    _range_of(source, offsets, intensities, "intensity", 1e30)
    with located(source):
        scanned = scan_ranges(stated, counts, recorded)
    ions = np.rint(masses, out=np.empty(len(masses), np.int16), casting="unsafe")
    return Run(source, minutes, offsets, ions, intensities, scanned)


def _range_of(
    source: str, offsets: IntArray, values: Array, name: str, limit: float
) -> tuple[float, float]:
    lowest, highest = float(values.min()), float(values.max())
    if not 0 <= lowest <= highest <= limit:
        point = np.argmin((values >= 0) & (values <= limit))
        scan = np.searchsorted(offsets, point, "right")
        raise InputError(f"{source}, scan {scan}: {values[point]:g} is not a valid {name}")
    return lowest, highest


def per_minute(unit: str) -> float:
    """How many of a file's units of time make a minute."""
    if unit.casefold() not in _PER_MINUTE:
        raise InputError(f"scan times are in {unit!r}, an unknown unit")
    return _PER_MINUTE[unit.casefold()]
