"""The stretch of a run that is summed."""

import math

import attrs
import numpy as np

from evidence_core import InputError
from evidence_fire_debris.instruments.run import Run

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
