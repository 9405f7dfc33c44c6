"""Which of a case's fragments are compared: bulk with bulk, or surface with surface."""

from collections.abc import Sequence

import attrs
import numpy as np

from evidence_core import FloatArray
from evidence_glass.fragments import Fragments

# The surfaces of one float pane lay up to 0.0042 from its bulk, and spread by 1.8e-4 and 1.2e-3.
SURFACE_REACH = 5e-3
_LEAST_SURFACE_SIGMA = 2e-4
_FEWEST_SURFACES = 3

_NO_CONTROL_SURFACE = (
    "The recovered fragments are original surfaces, whose refractive index differs from that of "
    "the rest of their pane. They can be compared only with three or more surface fragments of "
    "each control."
)
_NO_CONTROL_BULK = (
    "A control holds only original surfaces, whose refractive index differs from that of the rest "
    "of their pane, and the recovered fragments are not marked as surfaces."
)
SURFACE_MAY_MATCH = (
    "A recovered fragment is an original surface, and its refractive index is within the range "
    "that the surfaces of the control glass may have. So it cannot count against that glass."
)


@attrs.frozen(eq=False)
class Findings:
    """The indices of each window and group as they are compared, and their sigma.

    With `surfaces`, they are all original surfaces. `unweighed` are recovered surfaces beside
    bulk fragments. `withheld` says why nothing can be compared, where that is so.
    """

    sigma: float
    windows: tuple[FloatArray, ...] = ()
    groups: tuple[FloatArray, ...] = ()
    surfaces: bool = False
    unweighed: tuple[FloatArray, ...] = ()
    withheld: str = ""

    def samples(self, side: str) -> tuple[FloatArray, ...]:
        return self.windows if side == "control" else self.groups

    def within_surface_reach(self, samples: Sequence[FloatArray]) -> bool:
        return any(
            np.abs(sample - window.mean()).min() <= SURFACE_REACH
            for sample in samples
            for window in self.windows
        )

    @property
    def surface_may_match(self) -> bool:
        """A pane has two surfaces, and each varies too much for a difference to tell."""
        return self.within_surface_reach(self.groups if self.surfaces else self.unweighed)


def bulk_of(fragments: Fragments) -> FloatArray:
    """The indices of the fragments that are not surfaces, or of all where there are none such."""
    return fragments.indices if fragments.surface.all() else fragments.indices[~fragments.surface]


def like_with_like(
    controls: Sequence[Fragments], recovered: Sequence[Fragments], sigma: float
) -> Findings:
    windows = tuple(map(bulk_of, controls))
    marked = tuple(one.indices[one.surface] for one in recovered if one.surface.any())
    if bulk := tuple(bulk_of(one) for one in recovered if not one.surface.all()):
        withheld = _NO_CONTROL_BULK * any(one.surface.all() for one in controls)
        return Findings(sigma, windows, bulk, unweighed=marked, withheld=withheld)
    if not marked:
        return Findings(sigma, windows)
    surfaces = tuple(one.indices[one.surface] for one in controls)
    if any(len(one) < _FEWEST_SURFACES for one in surfaces):
        return Findings(sigma, windows, marked, withheld=_NO_CONTROL_SURFACE)
    widest = max([sigma, _LEAST_SURFACE_SIGMA, *(float(one.std(ddof=1)) for one in surfaces)])
    return Findings(widest, surfaces, marked, surfaces=True)
