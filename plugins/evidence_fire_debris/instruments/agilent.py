"""Agilent `.D` folders that hold ChemStation's `data.ms`, through rainbow."""

import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from evidence_core import Array, InputError, explained, located, read_bytes
from evidence_fire_debris.instruments.refusals import (
    damaged,
    no_spectra,
    parsed,
    require_comparable,
    require_size,
    selected_ions_only,
)
from evidence_fire_debris.instruments.run import Run, checked_run

_FINISHED_HEADER = b"\x01\x32\x00\x00"
# rainbow takes the number of scans from a second field, which old files leave at zero, unless the
# header names this type. All files hold the number in the first.
_SECOND_COUNT, _OLD_TYPE = slice(0x142, 0x144), b"\x11MSD Spectral File"
_METHOD_REPORTS = ("acqmeth.txt", "msparms.txt", "pre_post.ini")
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")
MAX_REPORT_BYTES = 2**24


def read_agilent(folder: Path) -> Run:
    """The full-scan run in a `.D` folder."""
    if not folder.is_dir():
        raise InputError(f"{folder}: an Agilent run is a folder, and this is not one")
    names = sorted(path.name for path in folder.iterdir())
    file, report = _scan_file(folder, names), _method_report(folder, names)
    if report:
        _require_full_scan(folder, report)
    data = parsed(str(file), lambda: _load(file))
    if len(data.ylabels) == 1:
        raise selected_ions_only(str(folder))
    recorded = np.flatnonzero(data.data > 0)
    firsts = np.arange(len(data.xlabels) + 1) * len(data.ylabels)
    counts = np.diff(recorded.searchsorted(firsts))
    return checked_run(
        str(folder),
        data.xlabels,
        counts,
        data.ylabels.take(recorded - firsts[:-1].repeat(counts)),
        data.data.take(recorded),
        _scanned(report, data.xlabels) if report else None,
    )


def _load(file: Path) -> Any:
    from rainbow.agilent.chemstation import parse_ms

    with explained(file), file.open("rb") as opened:
        header = opened.read(_SECOND_COUNT.stop)
        require_size(file)
    # rainbow would read what there is of an unfinished file, as if that were the whole run.
    if not header.startswith(_FINISHED_HEADER):
        raise damaged(str(file), "its header is not that of a finished ChemStation acquisition")
    if any(header[_SECOND_COUNT]):
        return parse_ms(str(file))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        typed = _FINISHED_HEADER + _OLD_TYPE
        (copy := Path(scratch, "data.ms")).write_bytes(typed + file.read_bytes()[len(typed) :])
        return parse_ms(str(copy))


def _scan_file(folder: Path, names: list[str]) -> Path:
    files = [name for name in names if name.lower().endswith(".ms") and name[0] != "."]
    scans = [name for name in files if "sim" not in name.lower()]
    if len(scans) > 1:
        raise InputError(
            f"{folder}: holds several signals ({', '.join(scans)}); export the one that is meant"
        )
    if scans:
        return folder / scans[0]
    if files:
        raise selected_ions_only(str(folder))
    if (folder / "AcqData" / "MSScan.bin").exists():
        raise InputError(
            f"{folder}: holds MassHunter data but no data.ms; export it as mzML or ANDI"
        )
    raise no_spectra(str(folder))


def _method_report(folder: Path, names: list[str]) -> str:
    """The method as the instrument recorded it. Its fields are ASCII, in one byte or two."""
    reports = [folder / name for name in names if name.lower() in _METHOD_REPORTS]
    text = b"\n".join(read_bytes(path, MAX_REPORT_BYTES) for path in reports)
    return text.replace(b"\0", b"").decode("ascii", "ignore")


def _stated(report: str, field: str) -> list[str]:
    return re.findall(rf"^[ \t]*(?:{field})[ \t]*[:=][ \t]*(\S[^\r\n]*)", report, re.I | re.M)


def _numbers(report: str, field: str) -> list[float]:
    found = filter(None, map(_NUMBER.match, _stated(report, field)))
    return [float(number[0].replace(",", ".")) for number in found]


def _require_full_scan(folder: Path, report: str) -> None:
    modes = " ".join(_stated(report, "Acquisi?tion Mode")).casefold()  # Old reports misspell it.
    if "sim" in modes and "scan" not in modes:
        raise selected_ions_only(str(folder))
    with located(folder):
        for name in _stated(report, "Ionization Mode"):
            require_comparable(ionisation=name)
        require_comparable(
            ionisation="chemical ionisation" if any(_numbers(report, "CImode")) else "",
            negative=any(word.lower().startswith("neg") for word in _stated(report, "Polarity")),
        )


def _scanned(report: str, minutes: Array) -> Array | None:
    """Each scan's range by the timed segments, or else the range that all printed ones share."""
    timed = [_numbers(report, rf"{field}\d+") for field in ("scanstart", "lowmass", "highmass")]
    if len(set(map(len, timed))) == 1:
        # A segment that is not in use starts at -1.
        segments = np.array(sorted(row for row in zip(*timed, strict=True) if row[0] >= 0))
        if len(segments):
            return segments[np.searchsorted(segments[1:, 0], minutes, "right"), 1:]
    low, high = _numbers(report, "Low Mass"), _numbers(report, "High Mass")
    return np.broadcast_to([max(low), min(high)], (len(minutes), 2)) if low and high else None
