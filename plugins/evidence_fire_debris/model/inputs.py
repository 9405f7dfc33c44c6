"""What a case gives the model."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import attrs

from evidence_core import (
    NON_NEGATIVE,
    PROBABILITY,
    File,
    Flag,
    InputError,
    InputReader,
    Kind,
    Opinion,
    checked_number,
    checked_table,
    located,
    measurement,
    setting,
)
from evidence_fire_debris.spectra.tables import EXPECTED_COLUMNS, Spectra, read_spectra

if TYPE_CHECKING:
    from evidence_fire_debris.ensemble.trained import Ensemble
    from evidence_fire_debris.instruments.run import Run

_MASSES = ("belief", "disbelief", "uncertainty")


@attrs.frozen
class EnsembleFile(File):
    """A trained ensemble's file or, from Python, the ensemble itself."""

    def parse(self, raw: Any, reader: InputReader) -> Any:
        from evidence_fire_debris.ensemble.storage import load_ensemble
        from evidence_fire_debris.ensemble.trained import Ensemble

        return raw if isinstance(raw, Ensemble) else load_ensemble(reader.path(raw))

    def shown(self, value: Any) -> None:
        return None


@attrs.frozen
class Sample(Kind):
    """One spectrum, or the run that it is to be summed from."""

    def parse(self, raw: Any, reader: InputReader) -> "Spectra | Run":
        from evidence_fire_debris.instruments.formats import is_run, read_run

        file = raw["file"] if isinstance(raw, Mapping) and list(raw) == ["file"] else raw
        if isinstance(file, str | os.PathLike) and is_run(file):
            return read_run(reader.path(file))
        spectra = read_spectra(
            raw if isinstance(raw, Spectra) else reader.table(raw, EXPECTED_COLUMNS)
        )
        if len(spectra) != 1:
            raise InputError(
                f"{spectra.source} has {len(spectra):,} rows, and a case takes one spectrum; "
                f'pick it as in {{ file = "...", where = {{ sample = "{spectra.samples[0]}" }} }}'
            )
        return spectra

    def shown(self, value: Any) -> None:
        return None

    def __str__(self) -> str:
        return "a one-row spectra table, { file, where }, or an instrument file"


@attrs.frozen
class StatedOpinion(Kind):
    reads_files = False

    def parse(self, raw: Any, reader: InputReader) -> Opinion:
        if isinstance(raw, Opinion):
            raw = {name: getattr(raw, name) for name in _MASSES}
        given, masses = checked_table(raw, _MASSES, _MASSES), []
        for name in _MASSES:
            with located(name):
                masses.append(checked_number(given[name], PROBABILITY))
        return Opinion(masses[0], masses[1], masses[2])

    def shown(self, value: Opinion) -> str:
        return ", ".join(f"{name} {getattr(value, name):g}" for name in _MASSES)

    def __str__(self) -> str:
        return "{ belief, disbelief, uncertainty }, which sum to 1"


@attrs.frozen
class Inputs:
    ensemble: "Ensemble" = setting("the trained ensemble", EnsembleFile())
    sample: "Spectra | Run" = measurement("the total ion spectrum of the debris", Sample())
    start: float | None = setting(
        "where the spectrum of a run begins, after the solvent",
        NON_NEGATIVE,
        unit="minutes",
        default=None,
    )
    end: float | None = setting(
        "where the spectrum of a run ends", NON_NEGATIVE, unit="minutes", default=None
    )
    keep_solvent: bool = setting(
        "whether to accept a window that one early peak dominates", Flag(), default=False
    )
    decide: bool = setting("whether to add a decision, with its error rates", Flag(), default=False)
    allow_outliers: bool = setting(
        "whether a sample unlike all training samples still gets an LR", Flag(), default=False
    )
    examiner_opinion: Opinion | None = setting(
        "the examiner's own opinion on whether a liquid is present", StatedOpinion(), default=None
    )
