"""What a case gives the model."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import attrs

import evidence_core as ec
from evidence_fire_debris.ensemble.controls import MOST_CONTROLS
from evidence_fire_debris.spectra.reading import EXPECTED_COLUMNS, read_spectra
from evidence_fire_debris.spectra.tables import Spectra

if TYPE_CHECKING:
    from evidence_fire_debris.ensemble.trained import Ensemble
    from evidence_fire_debris.instruments.run import Run

_MASSES = ("belief", "disbelief", "uncertainty")


@attrs.frozen
class EnsembleFile(ec.File):
    """A trained ensemble's file or, from Python, the ensemble itself."""

    def parse(self, raw: Any, reader: ec.InputReader) -> Any:
        from evidence_fire_debris.ensemble.storage import load_ensemble
        from evidence_fire_debris.ensemble.trained import Ensemble

        return raw if isinstance(raw, Ensemble) else load_ensemble(reader.path(raw))

    def shown(self, value: Any) -> None:
        return None


@attrs.frozen
class Sample(ec.Kind):
    """One spectrum, or the run that it is to be summed from."""

    def parse(self, raw: Any, reader: ec.InputReader) -> "Spectra | Run":
        spectra = _spectra_or_run(raw, reader)
        if isinstance(spectra, Spectra) and len(spectra) != 1:
            raise ec.InputError(
                f"{spectra.source} has {len(spectra):,} rows, and a case takes one spectrum; "
                f'pick it as in {{ file = "...", where = {{ sample = "{spectra.samples[0]}" }} }}'
            )
        return spectra

    def shown(self, value: Any) -> None:
        return None

    def __str__(self) -> str:
        return "a one-row spectra table, { file, where }, or an instrument file"


@attrs.frozen
class ControlSamples(ec.Kind):
    """Any number of spectra and runs."""

    entry = ec.Entry(file="rows", several=True)

    def parse(self, raw: Any, reader: ec.InputReader) -> "tuple[Spectra | Run, ...]":
        given = raw if isinstance(raw, list | tuple) else [raw]
        if not 1 <= len(given) <= MOST_CONTROLS:
            raise ec.InputError(f"give from 1 to {MOST_CONTROLS} samples, not {len(given):,}")
        return tuple(_spectra_or_run(one, reader) for one in given)

    def shown(self, value: Any) -> None:
        return None

    def __str__(self) -> str:
        return "a spectra table, { file, where }, an instrument file, or a list of those"


def _spectra_or_run(raw: Any, reader: ec.InputReader) -> "Spectra | Run":
    from evidence_fire_debris.instruments.formats import is_run, read_run

    file = raw["file"] if isinstance(raw, Mapping) and list(raw) == ["file"] else raw
    if isinstance(file, str | os.PathLike) and is_run(file):
        return read_run(reader.path(file))
    return read_spectra(raw if isinstance(raw, Spectra) else reader.table(raw, EXPECTED_COLUMNS))


@attrs.frozen
class StatedOpinion(ec.Kind):
    reads_files = False
    entry = ec.Entry(keys={name: name.capitalize() for name in _MASSES})

    def parse(self, raw: Any, reader: ec.InputReader) -> ec.Opinion:
        if isinstance(raw, ec.Opinion):
            raw = {name: getattr(raw, name) for name in _MASSES}
        given, masses = ec.checked_table(raw, _MASSES, _MASSES), []
        for name in _MASSES:
            with ec.located(name):
                masses.append(ec.checked_number(given[name], ec.PROBABILITY))
        return ec.Opinion(masses[0], masses[1], masses[2])

    def shown(self, value: ec.Opinion) -> str:
        return ", ".join(f"{name} {getattr(value, name):g}" for name in _MASSES)

    def __str__(self) -> str:
        return "{ belief, disbelief, uncertainty }, which sum to 1"


@attrs.frozen
class Inputs:
    ensemble: "Ensemble" = ec.setting("the trained ensemble", EnsembleFile())
    sample: "Spectra | Run" = ec.measurement("the total ion spectrum of the debris", Sample())
    comparison: "tuple[Spectra | Run, ...] | None" = ec.measurement(
        "comparison samples (the substrate with no liquid)", ControlSamples(), default=None
    )
    blank: "tuple[Spectra | Run, ...] | None" = ec.measurement(
        "the blank that was run with the sample", ControlSamples(), default=None
    )
    least_signal: float | None = ec.setting(
        "the least total signal for which an LR is given", ec.NON_NEGATIVE, default=None
    )
    start: float | None = ec.setting(
        "where the spectrum of a run begins, after the solvent",
        ec.NON_NEGATIVE,
        unit="minutes",
        default=None,
    )
    end: float | None = ec.setting(
        "where the spectrum of a run ends", ec.NON_NEGATIVE, unit="minutes", default=None
    )
    keep_solvent: bool = ec.setting(
        "whether to accept a window that one early peak dominates", ec.Flag(), default=False
    )
    decide: bool = ec.setting(
        "whether to add a decision, with its error rates", ec.Flag(), default=False
    )
    allow_outliers: bool = ec.setting(
        "whether a sample unlike all training samples still gets an LR", ec.Flag(), default=False
    )
    examiner_opinion: ec.Opinion | None = ec.setting(
        "the examiner's own opinion on whether a liquid is present", StatedOpinion(), default=None
    )
