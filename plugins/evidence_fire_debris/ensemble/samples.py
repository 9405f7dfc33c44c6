"""Reading samples and controls, given as tables, runs or folders of runs."""

import os
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from evidence_core import Advance, InputError, IntArray, stage
from evidence_fire_debris.ensemble.controls import Controls
from evidence_fire_debris.instruments.formats import is_run
from evidence_fire_debris.instruments.run import Run
from evidence_fire_debris.instruments.spectrum import run_spectra
from evidence_fire_debris.instruments.window import WHOLE_RUN, Window
from evidence_fire_debris.spectra.reading import SpectraSource, read_by_range
from evidence_fire_debris.spectra.tables import Spectra, joined

# Tables, runs and folders of runs: one, or a list.
Samples = SpectraSource | Run | list[Any] | tuple[Any, ...]


def read_controls(
    comparison: Samples | None, blank: Samples | None, least_signal: float | None, window: Window
) -> Controls:
    # A clean blank holds little but its solvent, which is no reason to refuse it.
    lenient = attrs.evolve(window, keep_solvent=True)
    tables = (samples_by_range(comparison, window), samples_by_range(blank, lenient))
    comparisons, blanks = (joined(*(x for _, x in groups)) if groups else None for groups in tables)
    return Controls(comparisons, blanks, least_signal)


def require_runs(window: Window, *given: Samples | None) -> None:
    if window != WHOLE_RUN and not any(_holds_runs(x) for one in given for x in _listed(one)):
        raise InputError(
            "`start`, `end` and `keep_solvent` are for an instrument's run, but `sample` is a table"
        )


def _listed(given: Samples | None) -> list[Any]:
    return [] if given is None else [*given] if isinstance(given, list | tuple) else [given]


def _holds_runs(item: Any) -> bool:
    if isinstance(item, str | os.PathLike):
        return is_run(item) or Path(item).is_dir()
    return isinstance(item, Run)


def samples_by_range(
    given: Samples | None, window: Window, advance: Advance | None = None
) -> list[tuple[IntArray, Spectra]]:
    """Groups of samples with one scan range, each with its rows' places among them all."""
    groups: list[tuple[IntArray, Spectra]] = []
    items = _listed(given)
    for place, item in enumerate(items):
        told = stage(advance, place / len(items), (place + 1) / len(items))
        before = sum(len(rows) for rows, _ in groups)
        if _holds_runs(item):
            spectra_of_runs = run_spectra(item, window, advance=told)
            groups += [(np.array([n]), x) for n, x in enumerate(spectra_of_runs, before)]
        else:
            groups += [(before + rows, spectra) for rows, spectra in read_by_range(item)]
            told(1, 1)
    return groups
