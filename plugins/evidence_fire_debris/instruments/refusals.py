"""Why a run cannot be used, in the same words for every format."""

import gc
import warnings
from collections.abc import Callable
from typing import TypeVar

from evidence_core import InputError

Loaded = TypeVar("Loaded")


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
        except (InputError, ImportError):
            raise
        except Exception as error:
            cause = str(error)
        gc.collect()
    raise damaged(source, f"no mass spectra could be read: {cause}")
