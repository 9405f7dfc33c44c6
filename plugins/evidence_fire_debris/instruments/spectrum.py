"""The total ion spectrum of a run: every scan in a time window, summed."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import attrs

from evidence_core import Advance, InputError, PathLike, listed, located, stage
from evidence_core.document import text_from
from evidence_core.tables import TableSource, column_key
from evidence_fire_debris.instruments.formats import find_runs, read_run, run_name
from evidence_fire_debris.instruments.manifest import read_manifest
from evidence_fire_debris.instruments.run import Run
from evidence_fire_debris.instruments.solvent import dominant_peak
from evidence_fire_debris.instruments.window import WHOLE_RUN, Window
from evidence_fire_debris.spectra.tables import TABLE_IONS, Spectra, scale_to_base_peak

if TYPE_CHECKING:
    import pandas as pd

Runs = PathLike | Run | Iterable[PathLike | Run]
Item = TypeVar("Item")
TABLE_RANGE = (TABLE_IONS[0], TABLE_IONS[-1])


def total_ion_spectrum(
    run: Run, window: Window = WHOLE_RUN, mass_range: tuple[int, int] = TABLE_RANGE
) -> Spectra:
    """One spectrum with its base peak at 1, on the ions that were scanned throughout the window.

    Its columns give the times of the first and last scans used, a note on a dominant peak, and
    `total_signal`, the sum of its ions in the instrument's own counts.
    """
    scans = window.scans(run)
    lowest, highest = run.scanned[scans, 0].max(), run.scanned[scans, 1].min()
    scanned = tuple(i for i in TABLE_IONS if lowest <= i <= highest and i not in run.skipped)
    ions = tuple(ion for ion in scanned if mass_range[0] <= ion <= mass_range[1])
    if not ions:
        raise InputError(
            f"{run.source}: no ion from m/z {mass_range[0]} to {mass_range[1]} was scanned"
            " throughout the window"
        )
    if not (totals := run.spectrum(scans, ions)).any():
        raise InputError(f"{run.source}: the window has no signal from m/z {ions[0]} to {ions[-1]}")
    note = ""
    if peak := dominant_peak(run, scans, scanned):
        refused = bool(peak.solvent) and not window.keep_solvent
        note = text_from("evidence_fire_debris/chemistry/peak.jinja", peak=peak, refused=refused)
        if refused:
            raise InputError(f"{run.source}: {note}")
    start, end = run.minutes[scans][[0, -1]]
    return Spectra(
        ions=ions,
        intensities=scale_to_base_peak(totals[None]),
        samples=(run_name(run.source),),
        source=run.source,
        columns={
            "start": (f"{start:.4f}",),
            "end": (f"{end:.4f}",),
            "note": (note,),
            "total_signal": (repr(float(totals.sum())),),
            **({"origin": ("demonstration",)} if run.practice else {}),
        },
    )


def run_spectra(
    runs: Runs,
    window: Window = WHOLE_RUN,
    mass_range: tuple[int, int] = TABLE_RANGE,
    advance: Advance | None = None,
) -> list[Spectra]:
    """The spectrum of each run, and of each run in a folder."""
    spectra = [
        total_ion_spectrum(_read(run), window, mass_range)
        for run in _counted(_found(runs), advance)
    ]
    # Runs of one name, from different folders or formats, are told apart by their paths.
    uses = Counter(one.samples for one in spectra)
    return [s if uses[s.samples] == 1 else attrs.evolve(s, samples=(s.source,)) for s in spectra]


def _read(run: Path | Run) -> Run:
    return run if isinstance(run, Run) else read_run(run)


def _counted(items: Sequence[Item], advance: Advance | None) -> Iterator[Item]:
    for done, item in enumerate(items, 1):
        yield item
        stage(advance)(done, len(items))


def tis(
    runs: Runs = (),
    start: float | None = None,
    end: float | None = None,
    *,
    keep_solvent: bool = False,
    manifest: TableSource | None = None,
    mass_range: tuple[int, int] = TABLE_RANGE,
    advance: Advance | None = None,
) -> "pd.DataFrame":
    """A spectra table with a row for each run, or each run in a folder. Unscanned ions are NaN.

    With a `manifest` it is a library: a row for each of the manifest's, with that row's name,
    window and other columns. The runs are then those beside the manifest, unless they are given.
    """
    import pandas as pd

    window = Window(start, end, keep_solvent)
    if manifest is None:
        spectra = run_spectra(runs, window, mass_range, advance)
    else:
        spectra = _library(runs, manifest, window, mass_range, advance)
    table = pd.concat([one.to_frame() for one in spectra], ignore_index=True)
    described = dict.fromkeys(name for one in spectra for name in one.columns)
    columns = ["sample", *described, *(f"mz{ion}" for ion in TABLE_IONS)]
    numbers = dict.fromkeys(["start", "end", "total_signal"], float)
    return table.reindex(columns=columns).astype(numbers)


def _found(runs: Runs) -> list[Path | Run]:
    given = runs if isinstance(runs, Iterable) and not isinstance(runs, str) else [runs]
    found: list[Path | Run] = []
    for item in given:
        found.extend([item] if isinstance(item, Run) else find_runs([item]))
    if not found:
        raise InputError("no run was given")
    return found


def _library(
    runs: Runs,
    manifest: TableSource,
    default: Window,
    mass_range: tuple[int, int],
    advance: Advance | None,
) -> list[Spectra]:
    if not runs and isinstance(manifest, str | os.PathLike):
        runs = Path(manifest).parent
    loaded = {Path(run.source) if isinstance(run, Run) else run: run for run in _found(runs)}
    entries, spectra = read_manifest(manifest, list(loaded), default), []
    for entry in _counted(entries, advance):
        with located(entry.place):
            one = total_ion_spectrum(_read(loaded[entry.path]), entry.window, mass_range)
        notes = [cell for name, cell in entry.columns.items() if column_key(name) == "note"]
        columns: dict[str, tuple[str, ...]] = {
            n: (cell,) for n, cell in entry.columns.items() if column_key(n) != "note"
        }
        columns |= {**one.columns, "note": (" ".join([*notes, *one.column("note")]).strip(),)}
        spectra.append(attrs.evolve(one, samples=(entry.sample,), columns=columns))
    _require_same_ions(spectra)
    return spectra


def _require_same_ions(spectra: list[Spectra]) -> None:
    """An ion that one run lacks is lost to a whole library, which must be the user's choice."""
    every = {ion for one in spectra for ion in one.ions}
    if narrow := sorted(
        (s for s in spectra if len(s.ions) < len(every)), key=lambda s: len(s.ions)
    ):
        low, high = max(s.ions[0] for s in spectra), min(s.ions[-1] for s in spectra)
        raise InputError(
            f"{narrow[0].source}: m/z {listed(sorted(every - set(narrow[0].ions)))} not scanned"
            " throughout its window, so the whole library would lose them. Leave out the runs with"
            f" a narrower range ({listed(s.samples[0] for s in narrow)}), change their windows, or"
            f" limit every spectrum with --mass-range {low} {high}"
        )
