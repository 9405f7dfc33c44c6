"""Why a run cannot be used, in the same words for every format."""

import gc
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from evidence_core import InputError, PathLike

Loaded = TypeVar("Loaded")

MAX_RUN_BYTES = 2 * 2**30
_ELECTRON_IONISATION = re.compile(r"\bei\b|^electron[ _-]?(impact|ioni[sz]ation)", re.I)
_UNSTATED = ("", "unknown", "none", "n/a", "not specified", "undefined")


def require_comparable(ionisation: str = "", negative: bool = False, profile: bool = False) -> None:
    """Refuse spectra that cannot be compared with a library's."""
    if ionisation.strip().casefold() not in _UNSTATED and not _ELECTRON_IONISATION.search(
        ionisation
    ):
        raise InputError(
            f"its ionisation is {ionisation.strip()!r}; a total ion spectrum needs electron"
            " ionisation, as other sources give other ions"
        )
    if negative:
        raise InputError("recorded with negative ions; a total ion spectrum needs positive ions")
    if profile:
        raise InputError(
            "recorded in profile (continuum) mode, where neighbouring masses run together;"
            " export the run again as centroids"
        )


def not_read(path: PathLike, format_name: str) -> InputError:
    return InputError(
        f"{path}: the {format_name} format is not read; export the run as mzML, or as ANDI in"
        " classic netCDF"
    )


def too_large(path: PathLike) -> InputError:
    return InputError(f"{path}: larger than the limit of {MAX_RUN_BYTES // 2**30} GiB")


def require_size(file: Path) -> None:
    if file.stat().st_size > MAX_RUN_BYTES:
        raise too_large(file)


def no_spectra(source: str) -> InputError:
    return InputError(
        f"{source}: holds no mass spectra (a chromatogram alone is not enough);"
        " export the run again with its full-scan spectra"
    )


def selected_ions_only(source: str) -> InputError:
    return InputError(
        f"{source}: recorded by selected-ion monitoring; a total ion spectrum needs a full scan"
    )


def damaged(source: str, cause: object) -> InputError:
    return InputError(f"{source}: truncated or damaged ({cause}); copy or export the run again")


def parsed(source: str, load: Callable[[], Loaded]) -> Loaded:
    """What a format's library loads. They raise whatever the first wrong byte leads to."""
    with warnings.catch_warnings():
        # They also leave their files open when they fail, for the collector to close.
        warnings.simplefilter("ignore", ResourceWarning)
        warnings.filterwarnings("ignore", "Cannot close a netcdf_file")
        try:
            return load()
        except (InputError, ImportError, PermissionError, IsADirectoryError, MemoryError):
            raise
        except Exception as error:
            cause = str(error)
        gc.collect()
    raise damaged(source, f"no mass spectra could be read: {cause}")
