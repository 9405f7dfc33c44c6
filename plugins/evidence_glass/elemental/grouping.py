"""Sorting recovered fragments into groups that could each be one glass."""

import numpy as np

from evidence_core import Array, InputError, IntArray
from evidence_glass.elemental.fitting.background import Background
from evidence_glass.elemental.items import Items
from evidence_glass.elemental.measurements import Measured
from evidence_glass.elemental.scores.distances import squared_distances

MAX_PIECES = 500


def grouped(recovered: Measured, controls: Items | None, background: Background) -> Items:
    """The recovered glass as groups, each named for its items or fragments.

    The pieces that are grouped are the fragments where the table names them, and else the items.
    """
    items, piece_names = recovered.items, recovered.fragment_names
    pieces = items.regrouped(piece_names)
    if len(pieces) > MAX_PIECES:
        raise InputError(
            f"{recovered.table.source}: {len(pieces):,} fragments or items are more than the "
            f"limit of {MAX_PIECES}"
        )
    group, item = np.empty((2, len(piece_names)), dtype=np.int64)
    group[pieces.places] = _group_numbers(pieces, controls, background)[pieces.item_of_row]
    item[items.places] = items.item_of_row
    # An item whose fragments all fall in one group goes by its own name.
    parted = np.array([np.ptp(group[item == i]) > 0 for i in range(len(items))])
    members = np.where(parted[item], piece_names, items.names[item])
    names = [_name(members[group == g]) for g in range(group.max() + 1)]
    return items.regrouped(np.array(names)[group])


def _name(members: Array) -> str:
    """Such as "Q1 + Q2", or "jacket, fragment 1 + 3"."""
    labels: dict[str, list[str]] = {}
    for member in dict.fromkeys(members.tolist()):
        item, word, label = member.rpartition("fragment ")
        labels.setdefault(item + word, []).append(label)
    return " + ".join(start + " + ".join(own) for start, own in labels.items())


def _group_numbers(pieces: Items, controls: Items | None, fitted: Background) -> IntArray:
    """Each piece's group, numbered from 0 as they appear, by average linkage.

    Groups are joined while their pieces lie, on average, no further apart than the `grouping`
    share of the background's fragments lie from the next of their own item. Where the background
    is not of the controls' kind, their own scatter scales that limit.
    """
    background, precision = fitted.system.background, fitted.precision
    if len(pieces) == 1:
        return np.zeros(1, dtype=np.int64)
    from scipy.cluster.hierarchy import fcluster, linkage

    of_one_item = np.diff(background.item_of_fragment) == 0
    steps = np.diff(background.values, axis=0)[of_one_item] @ precision.whitening
    limit = np.quantile(np.sqrt(np.square(steps).sum(axis=1) / 2), fitted.grouping)
    if controls is not None:
        limit *= np.median(fitted.error_scales(precision.glasses(controls)))
    means = (pieces.means - pieces.means.mean(axis=0)) @ precision.whitening
    variance = 1 / precision.counts(precision.glasses(pieces))
    distances = np.sqrt(squared_distances(means, means) / (variance[:, None] + variance))
    tree = linkage(distances[np.triu_indices(len(pieces), 1)], "average")
    labels = fcluster(tree, limit, "distance").tolist()
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    return np.array([numbers[label] for label in labels])
