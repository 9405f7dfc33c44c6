"""Keeping the liquids and substrates of validation samples out of training."""

import attrs
import numpy as np

from evidence_fire_debris.spectra.ingredients import materials
from evidence_fire_debris.spectra.tables import PLACEHOLDERS, Spectra


@attrs.frozen(eq=False)
class HeldOut:
    """The rows to use. `note` says which were left out, or that the two sets still overlap."""

    training: Spectra
    validation: Spectra
    note: str = ""


def hold_out(training: Spectra, validation: Spectra) -> HeldOut:
    """The two sets with no ingredient in common, wherever their `part` columns allow it."""
    seen, tested = materials(training), materials(validation)
    if not (shared := seen & tested):
        return HeldOut(training, validation)
    kept, left = _part(training, "training"), _part(validation, "validation")
    if kept and left and not materials(kept) & materials(left):
        note = (
            "So that validation has liquids and substrates that training never saw,"
            f" {len(kept):,} of {len(training):,} training rows and"
            f" {len(left):,} of {len(validation):,} validation rows were used,"
            " as their part column says."
        )
        return HeldOut(kept, left, note)
    note = (
        f"Training saw {len(shared):,} of the {len(tested):,} sources, liquids and substrates"
        " of the validation samples, so the error rates are likely to be too low and the"
        " likelihood ratios too strong."
    )
    return HeldOut(training, validation, note)


def _part(spectra: Spectra, name: str) -> Spectra | None:
    """The rows that are not marked for the other part. A laboratory's own rows have no mark."""
    allowed = PLACEHOLDERS | {name}
    rows = np.flatnonzero([mark.casefold() in allowed for mark in spectra.column("part")])
    both_classes = len(np.unique(spectra.required_labels()[rows])) == 2
    return spectra.take(rows) if both_classes else None
