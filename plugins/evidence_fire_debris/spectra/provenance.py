"""Which data an ensemble learnt from, and what that means for its use."""

import hashlib
import os
from pathlib import Path

import attrs
import numpy as np

from evidence_core import sha256_of
from evidence_fire_debris.spectra.reading import SpectraSource
from evidence_fire_debris.spectra.tables import Spectra


@attrs.frozen
class Provenance:
    """A table's name and hash, the rows used, and whether they were simulated."""

    name: str
    sha256: str
    rows: int
    simulated: bool
    demonstration: bool


def provenance_of(source: SpectraSource, used: Spectra) -> Provenance:
    """The hash is that of the file or, for a table in memory, of everything read from it."""
    if isinstance(source, str | os.PathLike):
        name, sha256 = Path(source).name, sha256_of(source)
    else:
        name, sha256 = used.source, content_hash(used)
    return Provenance(
        name, sha256, len(used), is_simulated(used), "demonstration" in _origins(used)
    )


def is_simulated(spectra: Spectra) -> bool:
    """Whether the column `origin` says so of any row."""
    return not _origins(spectra).isdisjoint({"simulated", "demonstration"})


def _origins(spectra: Spectra) -> set[str]:
    return {origin.casefold() for origin in set(spectra.column("origin"))}


def content_hash(spectra: Spectra) -> str:
    """The SHA-256 of the spectra with their names, labels and other columns."""
    text = repr((spectra.ions, spectra.samples, sorted(spectra.columns.items())))
    digest = hashlib.sha256(text.encode())
    for array in (spectra.intensities, spectra.labels, spectra.il_ratio):
        digest.update(b"none" if array is None else np.ascontiguousarray(array, "<f8").data)
    return digest.hexdigest()


def casework_marks(training: Provenance, validation: Provenance | None) -> tuple[str, ...]:
    """What must stand on every page that rests on these data."""
    causes = []
    if training.demonstration:
        causes.append("trained on the demonstration library")
    if validation is not None and validation.simulated:
        causes.append("validated on simulated data")
    return (f"NOT FOR CASEWORK: {' and '.join(causes)}",) if causes else ()
