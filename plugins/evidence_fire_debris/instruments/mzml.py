"""mzML runs: which spectra are full scans, and what the file states about them."""

import re
from itertools import chain, pairwise
from pathlib import Path
from xml.etree.ElementTree import Element

import attrs
import numpy as np

from evidence_core import Array, FloatArray, InputError, located
from evidence_fire_debris.instruments.mzml_elements import Terms, decoded, elements, terms_of
from evidence_fire_debris.instruments.refusals import (
    MAX_RUN_BYTES,
    no_spectra,
    parsed,
    require_comparable,
    selected_ions_only,
    too_large,
)
from evidence_fire_debris.instruments.run import Run, checked_run, per_minute
from evidence_fire_debris.spectra.tables import TABLE_IONS

_LEVEL, _FULL_SCAN, _START_TIME = "MS:1000511", "MS:1000579", "MS:1000016"
_ARRAYS = ("MS:1000514", "MS:1000515")  # Masses and intensities.
_LIMITS = ("MS:1000501", "MS:1000500")  # Of a scan window.
_CENTROID, _PROFILE, _NEGATIVE, _POSITIVE = "MS:1000127", "MS:1000128", "MS:1000129", "MS:1000130"
# Selected ions or reactions, as spectra, as methods and as chromatograms.
_MONITORED = {"MS:1000582", "MS:1000583", "MS:1000205", "MS:1000206"}
_MONITORED_TRACES = {"MS:1001472", "MS:1001473"}
# Scans of product ions, precursor ions and neutral gains or losses.
_TANDEM = {"MS:1000580", "MS:1000581", "MS:1000343", "MS:1000341", "MS:1000325", "MS:1000326"}
# The vocabulary's names for kinds of ionisation. A source has other terms too, such as potentials.
_IONISATION = re.compile(
    r"ioni[sz]ation(?! type| efficiency)|spray|desorption|bombardment|proton transfer", re.I
)
_UNITS = {
    "UO:0000028": "millisecond",
    "UO:0000010": "second",
    "UO:0000031": "minute",
    "UO:0000032": "hour",
}
# In intervals between full scans. A longer stretch of other scans leaves a hole in the run.
LONGEST_INTERRUPTION = 5


@attrs.frozen(eq=False)
class _Scan:
    minutes: float
    masses: Array
    intensities: Array
    windows: tuple[tuple[float, ...], ...]  # Each one's lowest and highest m/z, in order.
    instrument: str | None  # None is the run's default.


def read_mzml(path: Path) -> Run:
    """The full scans of an mzML file. Other scans and other detectors are left out."""
    source = str(path)
    scans = sorted(parsed(source, lambda: _full_scans(path)), key=lambda scan: scan.minutes)
    limits = [(w[0][0], max(high for _, high in w)) if (w := s.windows) else (0, 0) for s in scans]
    run = checked_run(
        source,
        np.array([scan.minutes for scan in scans]),
        np.array([len(scan.masses) for scan in scans]),
        np.concatenate([scan.masses for scan in scans]),
        np.concatenate([scan.intensities for scan in scans]),
        np.array(limits, float),
    )
    return attrs.evolve(run, skipped=_between_windows(source, scans))


def _full_scans(path: Path) -> list[_Scan]:
    source, scans, others, number, points = str(path), [], [], 0, 0
    content: Terms = {}
    sources: dict[str | None, list[str]] = {}
    told_apart = False
    for element in elements(path):
        match element.tag:
            case "spectrum":
                number, terms = number + 1, terms_of(element)
                points += abs(int(element.get("defaultArrayLength", 0)))
                if 16 * points > MAX_RUN_BYTES:
                    raise too_large(path)
                told_apart |= bool(_MONITORED & terms.keys())
                with located(f"{source}, spectrum {number}"):
                    if _is_full_scan(element, terms, content):
                        scans.append(_scan(element, terms, content))
                    elif _ARRAYS[0] in terms and _START_TIME in terms:
                        others.append(_minutes(terms))
                element.clear()
            case "chromatogram":
                element.clear()
            case "fileContent":
                content = terms_of(element)
            case "instrumentConfiguration":
                names = [t.get("name", "") for t in element.iterfind(".//source//cvParam")]
                sources[element.get("id")] = list(filter(_IONISATION.search, names))
            case "spectrumList" if number < (stated := int(element.get("count", 0))):
                raise ValueError(f"it holds {number} of its {stated} spectra")
            case "run":
                default = element.get("defaultInstrumentConfigurationRef")
                for used in {scan.instrument or default for scan in scans}:
                    with located(source):
                        for name in sources.get(used, chain(*sources.values())):
                            require_comparable(ionisation=name)
    monitored = bool(_MONITORED & content.keys())
    if (monitored and not told_apart and _FULL_SCAN not in content) or (
        not scans and (monitored or told_apart or _MONITORED_TRACES & content.keys())
    ):
        raise selected_ions_only(source)
    if not scans:
        if others:
            raise InputError(f"{source}: holds MS/MS spectra only, and no full scan")
        raise no_spectra(source)
    _require_unbroken(source, np.sort([scan.minutes for scan in scans]), np.array(others))
    return scans


def _is_full_scan(spectrum: Element, terms: Terms, content: Terms) -> bool:
    """What a spectrum does not say of itself is taken from the file's list of its content."""
    if (_MONITORED | _TANDEM) & terms.keys():
        return False
    if _FULL_SCAN not in terms and _MONITORED & content.keys() and _FULL_SCAN not in content:
        return False
    if _LEVEL in terms:
        full = float(terms[_LEVEL].get("value") or 1) == 1
    else:
        full = _ARRAYS[0] in terms and spectrum.find(".//precursor") is None
    if full and _FULL_SCAN not in terms and _MONITORED & content.keys():
        raise InputError(
            "the file holds selected-ion monitoring, and does not say whether this is a full scan"
        )
    return full and (_ARRAYS[0] in terms or spectrum.find(".//binary") is None)


def _scan(spectrum: Element, terms: Terms, content: Terms) -> _Scan:
    require_comparable(
        negative=_NEGATIVE in terms or (_NEGATIVE in content and _POSITIVE not in terms),
        profile=_PROFILE in terms or (_PROFILE in content and _CENTROID not in terms),
    )
    points = int(spectrum.get("defaultArrayLength", 0))
    arrays = {}
    for array in spectrum.iter("binaryDataArray"):
        own = terms_of(array)
        for kind in own.keys() & _ARRAYS:
            arrays[kind] = decoded(array, own, points)
    if points and len(arrays) < 2:
        raise InputError("lacks its masses or its intensities")
    masses, intensities = (arrays.get(kind, np.empty(0)) for kind in _ARRAYS)
    windows = sorted(
        tuple(float(own[limit].get("value", 0)) for limit in _LIMITS)
        for own in map(terms_of, spectrum.iter("scanWindow"))
        if own.keys() >= set(_LIMITS)
    )
    instrument = next((s.get("instrumentConfigurationRef") for s in spectrum.iter("scan")), None)
    return _Scan(_minutes(terms), masses, intensities, tuple(windows), instrument)


def _minutes(terms: Terms) -> float:
    if _START_TIME not in terms:
        raise InputError("has no scan start time")
    time = terms[_START_TIME]
    unit = _UNITS.get(time.get("unitAccession", "")) or time.get("unitName", "")
    return float(time.get("value", "")) / per_minute(unit)


def _require_unbroken(source: str, full: FloatArray, others: FloatArray) -> None:
    """Refuse a run whose method leaves the full scan for a stretch of time."""
    if not len(others):
        return
    edges = np.concatenate([[min(others.min(), full[0])], full, [max(others.max(), full[-1])]])
    usual = np.median(np.diff(full)) if len(full) > 1 else 0
    for after in np.unique(np.searchsorted(full, others)):
        start, end = edges[after : after + 2]
        if end - start > LONGEST_INTERRUPTION * usual:
            raise InputError(
                f"{source}: from {start:.2f} to {end:.2f} minutes it holds only selected-ion"
                " monitoring or MS/MS; a total ion spectrum needs a full scan throughout"
            )


def _between_windows(source: str, scans: list[_Scan]) -> frozenset[int]:
    """The ions that lie between two windows of one scan. Those in two windows are refused."""
    skipped: set[int] = set()
    for windows in {scan.windows for scan in scans}:
        for (_, end), (start, last) in pairwise(dict.fromkeys(windows)):
            skipped.update(ion for ion in TABLE_IONS if end + 0.5 <= ion <= start - 0.5)
            if any(start + 0.5 <= ion <= min(end, last) - 0.5 for ion in TABLE_IONS):
                raise InputError(
                    f"{source}: two windows of one scan overlap from m/z {start:g} to"
                    f" {min(end, last):g}, so those ions would count twice"
                )
    return frozenset(skipped)
