"""Sorting recovered fragments into groups that could each be one glass."""

from typing import Self

import attrs
import numpy as np

from evidence_core import Array, FloatArray, InputError, IntArray
from evidence_glass.elemental.fitting.background import Background
from evidence_glass.elemental.fitting.scope import Precision
from evidence_glass.elemental.items import Glasses, Items
from evidence_glass.elemental.measurements import Measured

MAX_PIECES = 500


@attrs.frozen(eq=False)
class Grouping:
    """The pieces to group: the fragments where the table names them, and else the items.

    Groups are joined while their pieces lie, on average, within `limit` standard errors.
    """

    recovered: Measured
    pieces: Items
    precision: Precision
    limit: float

    @classmethod
    def of(cls, recovered: Measured, controls: Glasses | None, fitted: Background) -> Self:
        """The limit holds the `grouping` share of the steps between a background item's fragments.

        Where the background is not of the controls' kind, their own scatter scales it.
        """
        pieces = recovered.items.regrouped(recovered.fragment_names)
        if len(pieces) > MAX_PIECES:
            raise InputError(
                f"{recovered.table.source}: {len(pieces):,} fragments or items are more than the "
                f"limit of {MAX_PIECES}"
            )
        background, precision = fitted.system.background, fitted.precision
        of_one_item = np.diff(background.item_of_fragment) == 0
        steps = np.diff(background.values, axis=0)[of_one_item] @ precision.whitening
        limit = np.quantile(np.sqrt(np.square(steps).sum(axis=1) / 2), fitted.grouping)
        scale = 1 if controls is None else np.median(fitted.error_scales(controls))
        return cls(recovered, pieces, precision, float(limit * scale))

    def numbers(self, means: FloatArray) -> IntArray:
        """Each piece's group, for the pieces' means in each case: (cases, pieces, variables)."""
        points = (means - means[:, :1]) @ self.precision.whitening
        products = points @ points.mT
        lengths = np.einsum("cii->ci", products)
        squares = np.abs(lengths[:, :, None] + lengths[:, None] - 2 * products)
        variance = 1 / self.precision.counts(self.precision.glasses(self.pieces))
        return average_linkage(np.sqrt(squares / (variance[:, None] + variance)), self.limit)

    def groups(self) -> Items:
        """The recovered glass as groups, each named for its items or fragments."""
        items, pieces, piece_names = (
            self.recovered.items,
            self.pieces,
            self.recovered.fragment_names,
        )
        group, item = np.empty((2, len(piece_names)), dtype=np.int64)
        group[pieces.places] = self.numbers(pieces.means[None])[0, pieces.item_of_row]
        item[items.places] = items.item_of_row
        # An item whose fragments all fall in one group goes by its own name.
        parted = np.array([np.ptp(group[item == i]) > 0 for i in range(len(items))])
        members = np.where(parted[item], piece_names, items.names[item])
        names = [_name(members[group == g]) for g in range(group.max() + 1)]
        return items.regrouped(np.array(names)[group])


def average_linkage(distances: FloatArray, limit: float) -> IntArray:
    """Each point's group, from 0 as they appear, for distances of shape (cases, points, points).

    scipy links one case at a time, and an audit has many thousands.
    """
    cases, points = distances.shape[:2]
    apart = distances + np.diag(np.full(points, np.inf))
    # A group goes by its first point.
    first, size = np.tile(np.arange(points), (cases, 1)), np.ones((cases, points))
    for _ in range(points - 1):
        i, j = np.divmod(apart.reshape(cases, -1).argmin(axis=1), points)
        if not (rows := np.flatnonzero(apart[np.arange(cases), i, j] <= limit)).size:
            break
        i, j = np.sort([i[rows], j[rows]], axis=0)
        m, n = size[rows, i, None], size[rows, j, None]
        apart[rows, i] = apart[rows, :, i] = (m * apart[rows, i] + n * apart[rows, j]) / (m + n)
        apart[rows, j] = apart[rows, :, j] = np.inf
        size[rows, i] += size[rows, j]
        first[rows] = np.where(first[rows] == j[:, None], i[:, None], first[rows])
    return np.take_along_axis(np.cumsum(first == np.arange(points), axis=1) - 1, first, axis=1)


def _name(members: Array) -> str:
    """Such as "Q1 + Q2", or "jacket, fragment 1 + 3"."""
    labels: dict[str, list[str]] = {}
    for member in dict.fromkeys(members.tolist()):
        item, word, label = member.rpartition("fragment ")
        labels.setdefault(item + word, []).append(label)
    return " + ".join(start + " + ".join(own) for start, own in labels.items())
