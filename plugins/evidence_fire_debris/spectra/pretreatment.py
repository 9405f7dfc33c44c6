"""The paper's pretreatment: choose ions on training data, and scale each spectrum to them."""

from collections.abc import Collection, Sequence
from typing import Literal

import attrs
import numpy as np

from evidence_core import FloatArray, InputError
from evidence_fire_debris.spectra.tables import Spectra, scale_to_base_peak

# The ions of ASTM E1618 up to m/z 160, and those that the paper's training data left (its Table 1).
ASTM_IONS = (
    *(31, 43, 45, 55, 57, 58, 69, 71, 72, 82, 83, 85, 86, 91, 92, 93, 99),
    *(104, 105, 106, 117, 118, 119, 120, 128, 131, 132, 134, 136, 142, 146, 154, 156),
)
PAPER_IONS = tuple(ion for ion in ASTM_IONS if ion not in (69, 71, 82, 85, 131, 134, 146))

MAX_CORRELATION = 0.9

IonChoice = Literal["select", "paper"] | Sequence[int]


@attrs.frozen
class Pretreatment:
    """The ions kept, and those dropped for having no variance or for following another ion."""

    ions: tuple[int, ...]
    constant: tuple[int, ...] = ()
    correlated: tuple[int, ...] = ()

    def features(self, spectra: Spectra) -> FloatArray:
        """A row a spectrum and a column a kept ion, scaled so that the largest is 1."""
        return scale_to_base_peak(spectra.at(self.ions))


def learn_pretreatment(
    training: Spectra, ions: IonChoice = "select", without: Collection[int] = ()
) -> Pretreatment:
    """Select among the ASTM ions, or take the paper's 26 or a list of one's own as they are."""
    if isinstance(ions, str) and ions not in ("select", "paper"):
        raise InputError(f"ions must be 'select', 'paper' or a list of m/z values, not {ions!r}")
    offered = (ASTM_IONS if ions == "select" else PAPER_IONS) if isinstance(ions, str) else ions
    candidates = tuple(sorted(set(offered) - set(without)))
    _require_two(candidates, training)
    intensities = scale_to_base_peak(training.at(candidates))
    if not isinstance(ions, str) or ions == "paper":
        return Pretreatment(candidates)

    varies = np.ptp(intensities, axis=0) > 0
    varying = [ion for ion, keep in zip(candidates, varies, strict=True) if keep]
    _require_two(varying, training)
    correlated = {varying[column] for column in redundant_columns(intensities[:, varies])}
    kept = tuple(ion for ion in varying if ion not in correlated)
    _require_two(kept, training)
    constant = tuple(ion for ion in candidates if ion not in varying)
    return Pretreatment(kept, constant, tuple(sorted(correlated)))


def redundant_columns(intensities: FloatArray) -> list[int]:
    """Columns to drop so that no two are correlated, in either direction, above the limit.

    Of the most correlated pair, the one more correlated with all the others goes first.
    """
    correlation = np.abs(np.corrcoef(intensities, rowvar=False))
    np.fill_diagonal(correlation, 0)
    dropped: list[int] = []
    while correlation.max() > MAX_CORRELATION:
        pair = divmod(int(correlation.argmax()), len(correlation))
        # Rounded, so that exact copies tie whatever the spectra's scale; the heavier ion then goes.
        column = max(pair, key=lambda column: (correlation[column].sum().round(9), column))
        correlation[column, :] = correlation[:, column] = 0
        dropped.append(column)
    return dropped


def _require_two(ions: Collection[int], training: Spectra) -> None:
    if len(ions) < 2:
        raise InputError(
            f"{training.source}: fewer than two ions are left to learn from, once those left out, "
            "those with no variance and those that follow another ion are dropped"
        )
