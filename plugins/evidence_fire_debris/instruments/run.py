"""A GC-MS run at nominal mass, whatever file it came from."""

import attrs
import numpy as np

from evidence_core import Array, FloatArray, InputError, IntArray
from evidence_fire_debris.instruments.refusals import damaged, no_spectra

MAX_MASS = 30_000
# Outside these lie ANDI's mark for a missing time (-9999 seconds) and netCDF's fill value.
EARLIEST_MINUTES, LATEST_MINUTES = -60, 1e6
# A method changes its scan range a few times at most.
MOST_SEGMENTS = 10


@attrs.frozen(eq=False)
class Run:
    """Scan i was taken at `minutes[i]` and holds the points from `offsets[i]` to `offsets[i + 1]`.

    `scanned` has a row a scan: the lowest and highest m/z that the instrument covered.
    """

    source: str
    minutes: FloatArray
    offsets: IntArray
    ions: Array
    intensities: Array
    scanned: IntArray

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
    scanned: Array | None = None,
) -> Run:
    """A run from each scan's time and number of points, and the points in order.

    Where the file does not state the range `scanned`, it is taken from the masses recorded.
    """
    if not len(masses) or not len(minutes):
        raise no_spectra(source)
    offsets = np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
    if not len(minutes) == len(counts) or not offsets[-1] == len(masses) == len(intensities):
        raise damaged(source, "its scans and its points do not match in number")
    minutes = np.array(minutes, float)
    in_order = minutes >= np.concatenate([[EARLIEST_MINUTES], minutes[:-1]])
    if (wrong := ~(in_order & (minutes < LATEST_MINUTES))).any():
        raise damaged(source, f"the time of scan {wrong.argmax() + 1} is missing or out of order")
    lowest, highest = _range_of(source, offsets, masses, "mass", MAX_MASS)
    # The limit lies below netCDF's fill value, which marks a point that was never written.
    _range_of(source, offsets, intensities, "intensity", 1e30)
    if scanned is None:
        scanned = np.broadcast_to([lowest, highest], (len(minutes), 2))
    ions = np.rint(masses, out=np.empty(len(masses), np.int16), casting="unsafe")
    return Run(source, minutes, offsets, ions, intensities, np.rint(scanned).astype(np.int64))


def _range_of(
    source: str, offsets: IntArray, values: Array, name: str, limit: float
) -> tuple[float, float]:
    lowest, highest = float(values.min()), float(values.max())
    if not 0 <= lowest <= highest <= limit:
        point = np.argmin((values >= 0) & (values <= limit))
        scan = np.searchsorted(offsets, point, "right")
        raise InputError(f"{source}, scan {scan}: {values[point]:g} is not a valid {name}")
    return lowest, highest


def stated_range(low: Array, high: Array) -> Array | None:
    """Each scan's range as a file states it, unless it holds zeros or other stand-ins."""
    if not ((low > 0) & (low < high) & (high <= MAX_MASS)).all():
        return None
    stated = np.column_stack([low, high])
    # Many exporters write each scan's own extreme peaks here, and not the range of the method.
    changes = np.count_nonzero(np.diff(stated, axis=0).any(axis=1))
    if changes >= min(MOST_SEGMENTS, len(stated) / 10):
        return np.broadcast_to([low.min(), high.max()], stated.shape)
    return stated
