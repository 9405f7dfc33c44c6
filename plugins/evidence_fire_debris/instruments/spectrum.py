"""The total ion spectrum of a run: every scan in a time window, summed."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import attrs
import numpy as np

from evidence_core import InputError, PathLike
from evidence_core.document import text_from
from evidence_fire_debris.instruments.formats import find_runs, read_run, run_name
from evidence_fire_debris.instruments.run import Run
from evidence_fire_debris.instruments.solvent import dominant_peak
from evidence_fire_debris.spectra.tables import TABLE_IONS, Spectra, scale_to_base_peak

if TYPE_CHECKING:
    import pandas as pd

# Minutes. A scan at the window's very edge is inside it, however its time was rounded.
_EDGE = 1e-6


@attrs.frozen
class Window:
    """From `start` to `end` in minutes, both included. None is the run's own start or end."""

    start: float | None = None
    end: float | None = None
    keep_solvent: bool = False

    def __attrs_post_init__(self) -> None:
        for name, minutes in (("start", self.start), ("end", self.end)):
            if minutes is not None and not 0 <= minutes < math.inf:
                raise InputError(f"the window's {name} must be 0 minutes or more, not {minutes}")
        if self.start is not None and self.end is not None and self.start >= self.end:
            raise InputError(
                f"the window's start ({self.start:g} min) must come before its end"
                f" ({self.end:g} min)"
            )

    def scans(self, run: Run) -> slice:
        """The scans of a run that lie inside."""
        first = 0 if self.start is None else np.searchsorted(run.minutes, self.start - _EDGE)
        stop = np.searchsorted(run.minutes, math.inf if self.end is None else self.end + _EDGE)
        if run.offsets[first] >= run.offsets[stop]:
            raise InputError(
                f"{run.source}: no spectrum lies in the window; the run goes from"
                f" {run.minutes[0]:.2f} to {run.minutes[-1]:.2f} minutes"
            )
        return slice(int(first), int(stop))


WHOLE_RUN = Window()


def total_ion_spectrum(run: Run, window: Window = WHOLE_RUN) -> Spectra:
    """One spectrum with its base peak at 1, on the ions that were scanned throughout the window.

    Its columns give the times of the first and last scans used, and a note on a dominant peak.
    """
    scans = window.scans(run)
    lowest, highest = run.scanned[scans, 0].max(), run.scanned[scans, 1].min()
    ions = tuple(range(max(lowest, TABLE_IONS[0]), min(highest, TABLE_IONS[-1]) + 1))
    if not ions or not (totals := run.spectrum(scans, ions)).any():
        raise InputError(
            f"{run.source}: the window has no signal from m/z {TABLE_IONS[0]} to {TABLE_IONS[-1]}"
        )
    note = ""
    if peak := dominant_peak(run, scans, ions):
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
        columns={"start": (f"{start:.4f}",), "end": (f"{end:.4f}",), "note": (note,)},
    )


def tis(
    runs: PathLike | Run | Iterable[PathLike | Run],
    start: float | None = None,
    end: float | None = None,
    *,
    keep_solvent: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> "pd.DataFrame":
    """A spectra table with a row for each run, or each run in a folder. Unscanned ions are NaN."""
    import pandas as pd

    window = Window(start, end, keep_solvent)
    given = runs if isinstance(runs, Iterable) and not isinstance(runs, str) else [runs]
    found: list[PathLike | Run] = []
    for item in given:
        found.extend([item] if isinstance(item, Run) else find_runs([item]))
    if not found:
        raise InputError("no run was given")
    spectra = []
    for item in found:
        spectra.append(
            total_ion_spectrum(item if isinstance(item, Run) else read_run(item), window)
        )
        progress(len(spectra), len(found))
    table = pd.concat([one.to_frame() for one in spectra], ignore_index=True)
    # Runs of one name, from different folders or formats, are told apart by their paths.
    uses = Counter(table["sample"])
    table["sample"] = [s.samples[0] if uses[s.samples[0]] == 1 else s.source for s in spectra]
    columns = ["sample", *spectra[0].columns, *(f"mz{ion}" for ion in TABLE_IONS)]
    return table.reindex(columns=columns).astype({"start": float, "end": float})
