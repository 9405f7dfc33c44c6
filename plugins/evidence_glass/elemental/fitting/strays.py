"""Readings that cannot be of the same glass as the others of their item."""

from pathlib import PurePath

import attrs
import numpy as np

from evidence_core import BoolArray, FloatArray, InputError, listed
from evidence_core.tables import Table
from evidence_glass.elemental.fitting.scope import Precision
from evidence_glass.elemental.items import Items

# One item that gives this share of a variable's scatter has widened U enough to hide in it.
MOST_SHARE_OF_ERROR = 0.9
MOST_PASSES = 5
MOST_SHARE_LEFT_OUT = 0.02


@attrs.frozen(eq=False)
class Strays:
    """`alone` marks each reading that the rest of its item outvote; `mixed` marks other items."""

    alone: BoolArray
    mixed: BoolArray
    #: For each reading: how far it lies from its item's median, and in which variable most.
    distance: FloatArray
    variable: list[str]

    @classmethod
    def of(cls, items: Items, precision: Precision, suspect: BoolArray | None = None) -> "Strays":
        """The farthest reading of a `suspect` item strays, however near it seems."""
        deviations = precision.deviations(items)
        distance = precision.size(deviations)
        item, far = items.item_of_row, distance > precision.reading_limit
        if suspect is not None:
            far |= suspect[item] & _farthest(items, distance)
        strays, readings = np.bincount(item, far), np.bincount(item)
        outvoted = (strays == 1) & (readings > 2)
        scattered = precision.glasses(items).spread > precision.spread_limit
        worst = np.abs(deviations / np.sqrt(np.diag(precision.within))).argmax(axis=1)
        return cls(
            alone=far & outvoted[item],
            mixed=((strays > 0) | scattered) & ~outvoted,
            distance=distance,
            variable=[items.variables[i] for i in worst],
        )

    def worst_of_mixed(self, items: Items) -> BoolArray:
        """The farthest readings of each item that is a mixture."""
        return _farthest(items, self.distance) & self.mixed[items.item_of_row]

    def places(self, items: Items, table: Table, rows: BoolArray) -> list[str]:
        # A record holds these, and must not show the folders of the machine that made it.
        table = attrs.evolve(table, source=PurePath(table.source).name)
        return [table.place(items.places[i], self.variable[i]) for i in np.flatnonzero(rows)]


def require_one_glass_each(items: Items, precision: Precision, table: Table) -> None:
    """Refuse readings that disagree: their mean would be a glass that does not exist."""
    strays = Strays.of(items, precision)
    if strays.alone.any():
        raise InputError(
            f"{strays.places(items, table, strays.alone)[0]}: this reading lies "
            f"{strays.distance[strays.alone][0]:.3g} standard deviations from the others of its "
            f"glass, where the limit is {precision.reading_limit:.3g}; correct it, or give the "
            "reason to reject it in a column named rejected"
        )
    if strays.mixed.any():
        place = strays.places(items, table, strays.worst_of_mixed(items))[0]
        raise InputError(
            f"{place}: this reading and "
            "others of its glass scatter far more widely than the background's replicates, so "
            "they are a mixture of glasses or hold errors; give each glass its own item"
        )


def without_strays(background: Items, table: Table) -> tuple[Items, list[str]]:
    """A background less its stray readings, and their places.

    One bad reading would widen U, and make different glasses look alike.
    """
    left_out: list[str] = []
    most = max(MOST_SHARE_LEFT_OUT * len(background.rows), 2)
    for _ in range(MOST_PASSES):
        squares = np.add.reduceat(np.square(background.residuals), background.starts)
        suspect = (squares > MOST_SHARE_OF_ERROR * squares.sum(axis=0)).any(axis=1)
        strays = Strays.of(background, Precision.of(background), suspect)
        # An item that merely scatters stays, or the trials would flatter the method.
        rows = strays.alone | (strays.mixed & suspect)[background.item_of_row]
        if not rows.any():
            break
        left_out += strays.places(background, table, rows)
        if len(left_out) > most:
            raise InputError(
                f"too many readings lie far from the others of their item ({listed(left_out, 5)}); "
                "correct them, or give the reason to reject each in a column named rejected"
            )
        background = background.without(rows)
    return background, left_out


def _farthest(items: Items, distance: FloatArray) -> BoolArray:
    farthest = np.zeros(len(items))
    np.maximum.at(farthest, items.item_of_row, distance)
    return np.isclose(distance, farthest[items.item_of_row])
