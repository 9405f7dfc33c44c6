"""Telling instrument files by their names, and reading one of any format."""

from collections.abc import Iterable
from pathlib import Path

from evidence_core import InputError, PathLike, explained
from evidence_fire_debris.instruments.agilent import read_agilent
from evidence_fire_debris.instruments.andi import read_andi
from evidence_fire_debris.instruments.mzml import read_mzml
from evidence_fire_debris.instruments.refusals import not_read, require_size
from evidence_fire_debris.instruments.run import Run

_READERS = {
    ".cdf": read_andi,
    ".nc": read_andi,
    ".mzml": read_mzml,
    ".mzml.gz": read_mzml,
    ".d": read_agilent,
}
_NOT_READ = {
    ".nc4": "netCDF-4",
    ".mzxml": "mzXML",
    ".mzxml.gz": "mzXML",
    ".mzdata": "mzData",
    ".mzmlb": "mzMLb",
    ".mz5": "mz5",
    ".raw": "Thermo, Waters or PerkinElmer RAW",
    ".qgd": "Shimadzu QGD",
    ".sms": "Varian SMS",
    ".xms": "Varian XMS",
    ".peg": "LECO PEG",
    ".wiff": "Sciex WIFF",
    ".dx": "OpenLab or JCAMP DX",
}
_FORMATS = "ANDI netCDF (.cdf), mzML or an Agilent .D folder"


def is_run(path: PathLike) -> bool:
    """Whether the name is that of an instrument file, even in a format that is not read."""
    return bool(_suffix(Path(path)))


def run_name(path: PathLike) -> str:
    """The name of a run's file, less the format's suffix."""
    name = Path(path).name
    return name[: len(name) - len(_suffix(Path(path)))]


def read_run(path: PathLike) -> Run:
    """The scans of an ANDI, mzML or Agilent run."""
    path = Path(path)
    with explained(path):
        if (suffix := _suffix(path)) in _NOT_READ:
            raise not_read(path, _NOT_READ[suffix])
        require_size(path)
        if not suffix:
            raise InputError(f"{path}: not an instrument file; give {_FORMATS}")
        try:
            return _READERS[suffix](path)
        except ModuleNotFoundError as error:
            raise InputError(
                f"{path}: reading this format needs {error.name};"
                " install it with: pip install 'evidence-core[instruments]'"
            ) from None


def find_runs(paths: Iterable[PathLike]) -> list[Path]:
    """The paths, with each plain folder replaced by the runs directly inside it."""
    runs = []
    for path in map(Path, paths):
        if is_run(path) or not path.is_dir():
            runs.append(path)
            continue
        with explained(path):
            inside = sorted(p for p in path.iterdir() if is_run(p) and not p.name.startswith("."))
        if not inside:
            raise InputError(f"{path}: holds no run ({_FORMATS})")
        # A maker's own file is passed over only where its export lies beside it.
        exported = {run_name(p).casefold() for p in inside if _suffix(p) in _READERS}
        runs += [
            p for p in inside if _suffix(p) in _READERS or run_name(p).casefold() not in exported
        ]
    return runs


def _suffix(path: Path) -> str:
    return next((end for end in (*_READERS, *_NOT_READ) if path.name.lower().endswith(end)), "")
