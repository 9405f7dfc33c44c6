"""Finding one peak that dominates a window, and telling whether it is a solvent."""

import attrs
import numpy as np

from evidence_core import FloatArray
from evidence_fire_debris.instruments.run import Run

# A peak ends where it falls to this share of its height. Anything wider is a hump, not a peak.
PEAK_FOOT = 0.02
WIDEST_PEAK_MINUTES = 2.0
DOMINANT_SHARE = 0.5


@attrs.frozen
class Solvent:
    """Refused when its peak holds more than `share` of the signal and matches to `cosine`."""

    name: str
    peaks: dict[int, float]  # approximate and model-written
    share: float = 0.25
    cosine: float = 0.85


# The last three are ignitable liquids too, so more is asked before they are called the solvent.
SOLVENTS = (
    Solvent("carbon disulphide", {76: 100, 32: 20, 44: 15, 78: 9, 38: 5}),
    Solvent("dichloromethane", {49: 100, 84: 64, 86: 41, 51: 31, 47: 16, 35: 8, 88: 7}),
    Solvent("chloroform", {83: 100, 85: 65, 47: 30, 48: 14, 35: 14, 87: 11, 49: 10}),
    Solvent("diethyl ether", {31: 100, 59: 55, 74: 40, 45: 36, 43: 8}, DOMINANT_SHARE, 0.9),
    Solvent("pentane", {43: 100, 42: 62, 41: 50, 39: 16, 57: 14, 72: 10}, DOMINANT_SHARE, 0.95),
    Solvent("hexane", {57: 100, 43: 80, 41: 72, 56: 50, 42: 38, 86: 15}, DOMINANT_SHARE, 0.96),
)


@attrs.frozen
class Peak:
    """Times are in minutes, and `share` is of the window's signal."""

    apex: float
    end: float
    share: float
    solvent: str | None


def dominant_peak(run: Run, scans: slice, ions: tuple[int, ...]) -> Peak | None:
    """The window's tallest peak, if it is a large solvent peak or most of the signal."""
    signal, minutes = run.profile(ions, scans), run.minutes[scans]
    apex = int(signal.argmax())
    feet = np.flatnonzero(signal < PEAK_FOOT * signal[apex])
    first = int(feet[feet < apex].max(initial=-1)) + 1
    stop = int(feet[feet > apex].min(initial=len(signal)))
    share = float(signal[first:stop].sum() / signal.sum())
    suspects = [solvent for solvent in SOLVENTS if share > solvent.share]
    if not suspects:
        return None
    spectrum = run.spectrum(slice(scans.start + first, scans.start + stop), ions)
    name = next((s.name for s in suspects if _cosine(s, ions, spectrum) >= s.cosine), None)
    narrow = minutes[stop - 1] - minutes[first] <= WIDEST_PEAK_MINUTES
    if name or (narrow and share > DOMINANT_SHARE):
        return Peak(float(minutes[apex]), float(minutes[min(stop, len(signal) - 1)]), share, name)
    return None


def _cosine(solvent: Solvent, ions: tuple[int, ...], spectrum: FloatArray) -> float:
    expected = np.array([solvent.peaks.get(ion, 0.0) for ion in ions])
    length = np.linalg.norm(expected) * np.linalg.norm(spectrum)
    return float(expected @ spectrum / length) if length else 0.0
