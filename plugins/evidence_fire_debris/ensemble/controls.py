"""A case's controls: comparison samples of the substrate, a blank, and the least signal."""

from functools import lru_cache

import attrs
import numpy as np

from evidence_core import NON_NEGATIVE, BoolArray, FloatArray, InputError, checked_number, located
from evidence_fire_debris.spectra.ions import without_background
from evidence_fire_debris.spectra.tables import TABLE_IONS, Spectra, root_shares
from evidence_fire_debris.spectra.unmixing import Components, Unmixed

MOST_CONTROLS = 20
# What looks like a liquid in a sample must be this many times as strong as in the blank.
CARRY_OVER = 3.0
# Distances as in the outlier check. No two measurements agree as closely as the first. In simulated
# debris, most repeat runs of a specimen lie within the second, and few other specimens do.
SAME_SPECTRUM, SAME_SPECIMEN = 1.5e-6, 0.15

NOT_ABOVE_BLANK = "The sample's signal is no stronger than its blank's."
UNDER_LEAST_SIGNAL = "The sample's signal is under the laboratory's least signal."
OWN_COMPARISON = (
    "The sample's own spectrum is among its comparison samples, and would hide any liquid in it. "
    "Give a separate sample of the burnt material."
)
LIKE_THE_BLANK = (
    f"What looks like a liquid in the sample is not {CARRY_OVER:g} times as strong as in its "
    "blank, so it may have been carried over."
)


@attrs.frozen(eq=False)
class Controls:
    """Each of several blanks must be passed. `least_signal` is in the units of `total_signal`."""

    comparisons: Spectra | None = None
    blanks: Spectra | None = None
    least_signal: float | None = None

    def __attrs_post_init__(self) -> None:
        for name, given in (("comparison samples", self.comparisons), ("blanks", self.blanks)):
            if given is not None and len(given) > MOST_CONTROLS:
                raise InputError(f"{len(given):,} {name} were given; the limit is {MOST_CONTROLS}")
        if self.least_signal is not None:
            with located("the least signal"):
                checked_number(self.least_signal, NON_NEGATIVE)

    @property
    def need_signal(self) -> bool:
        return self.blanks is not None or self.least_signal is not None

    @property
    def distinct_comparisons(self) -> int:
        """Repeat runs are one comparison: several were validated only as different specimens."""
        assert self.comparisons is not None
        repeats = _within(SAME_SPECIMEN, self.comparisons, self.comparisons)
        # A chain of repeats is one too, so that their order does not matter.
        chained = np.linalg.matrix_power(repeats, len(repeats))
        return len(np.unique(chained, axis=0))

    def among_comparisons(self, spectra: Spectra) -> BoolArray:
        assert self.comparisons is not None
        return np.asarray(_within(SAME_SPECTRUM, spectra, self.comparisons).any(axis=1))

    def too_weak(self, spectra: Spectra) -> dict[str, BoolArray]:
        """The samples that get no LR for want of signal, by cause."""
        reasons = {}
        if self.blanks is not None:
            reasons[NOT_ABOVE_BLANK] = self.times_the_blank(spectra) <= 1
        if self.least_signal is not None:
            reasons[UNDER_LEAST_SIGNAL] = spectra.total_signal() < self.least_signal
        return reasons

    def times_the_blank(self, spectra: Spectra) -> FloatArray:
        """Each sample's signal over the strongest blank's, on the ions of both, less air."""
        assert self.blanks is not None
        ions = without_background(set(spectra.ions) & set(self.blanks.ions))
        if len(ions) < len(without_background(set(spectra.ions) & set(TABLE_IONS))) / 2:
            raise InputError(f"{self.blanks.source}: the blank lacks most of the sample's ions")
        # Rounded, so that a sample which is its own blank is no stronger than it.
        ratio = spectra.signal_at(ions) / max(self.blanks.signal_at(ions).max(), 1e-30)
        return ratio.round(9)

    def carried_over(
        self, spectra: Spectra, components: Components, unmixed: Unmixed | None
    ) -> BoolArray:
        """Where a blank holds nearly as much of what unmixing takes for a liquid.

        `unmixed` is that of the samples, where their LR rests on one.
        """
        if self.blanks is None:
            return np.zeros(len(spectra), bool)
        shared = components.on(components.shared_ions(spectra, self.blanks))
        share = (unmixed or shared.unmix(spectra.at(shared.ions))).liquid_share
        in_blanks = unmixed_controls(self.blanks, components, shared.ions).liquid_share
        blank = (in_blanks * self.blanks.signal_at(shared.ions)).max()
        carried: BoolArray = share * spectra.signal_at(shared.ions) < CARRY_OVER * blank
        return carried


NO_CONTROLS = Controls()


def _within(distance: float, rows: Spectra, columns: Spectra) -> BoolArray:
    """Which pairs of spectra are this close, whatever their scale."""
    ions = sorted(set(rows.ions) & set(columns.ions))
    first, second = (root_shares(one.at(ions)) for one in (rows, columns))
    return first @ second.T > 1 - distance**2 / 2


@lru_cache(maxsize=8)
def unmixed_controls(controls: Spectra, components: Components, ions: tuple[int, ...]) -> Unmixed:
    """Kept, since an audit sets one case's controls against hundreds of batches of spectra."""
    return components.on(ions).unmix(controls.at(ions))
