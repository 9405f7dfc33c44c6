"""Asking an ensemble about spectra that were made up from a sample."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from evidence_core import FloatArray
from evidence_fire_debris.spectra.tables import Spectra

if TYPE_CHECKING:
    import pandas as pd

# `predict` with its ensemble filled in.
Predict = Callable[[Spectra], "pd.DataFrame"]


def unnamed(ions: tuple[int, ...], intensities: FloatArray) -> Spectra:
    """Spectra from an array whose last axis is the ions."""
    rows = intensities.reshape(-1, len(ions))
    return Spectra(ions, rows, ("",) * len(rows))
