"""Which families of substrate (wood, carpet, foam) each sample holds: as stated, or as found."""

import unicodedata

import numpy as np

from evidence_core import InputError
from evidence_fire_debris.spectra.ingredients import SEPARATOR
from evidence_fire_debris.spectra.tables import PLACEHOLDERS, Spectra, row_blocks, unit_signal
from evidence_fire_debris.spectra.unmixing import Components

FOUND_FAMILIES = 5
# A family that was found counts as being in a sample from this share of its substrates' signal.
LEAST_SHARE = 0.25

Families = frozenset[str]


def stated_families(*tables: Spectra) -> list[Families] | None:
    """Each row's families, table after table. None unless all tables name them, in common words.

    To hold a family out of training under one name would do nothing if it were there under another.
    """
    if not all("family" in table.columns for table in tables):
        return None
    stated = [_stated(table) for table in tables]
    if not frozenset.intersection(*(Families().union(*set(rows)) for rows in stated)):
        return None
    return [families for rows in stated for families in rows]


def _stated(table: Spectra) -> list[Families]:
    cells = table.column("family")
    named = {cell: _names(cell) - PLACEHOLDERS for cell in set(cells)}
    rows = [named[cell] for cell in cells]
    for sample, families, liquid in zip(table.samples, rows, table.required_labels(), strict=True):
        if not families and not liquid:
            raise InputError(
                f"{table.source}, sample {sample!r}, column 'family': name the family of its "
                "substrate, such as wood or carpet; only a neat liquid has none"
            )
    return rows


def _names(cell: str) -> Families:
    """One family in two spellings would be held out under one and trained on under the other."""
    words = unicodedata.normalize("NFKC", cell).casefold().replace("_", " ")
    return Families(" ".join(name.split()).rstrip(". ") for name in words.split(SEPARATOR))


def found_families(spectra: Spectra, components: Components) -> list[Families]:
    """Each row's families, where a family is a cluster (Ward's) of the typical substrates."""
    from scipy.cluster.hierarchy import fcluster, linkage

    clusters = np.ones(len(components.substrates), int)
    if len(clusters) > 1:
        tree = linkage(np.sqrt(components.substrates), "ward")
        clusters = fcluster(tree, FOUND_FAMILIES, "maxclust")
    numbers = np.unique(clusters)
    labels, amounts = spectra.required_labels(), np.zeros((len(spectra), len(clusters)))
    for wanted, parts in ((labels, components), (~labels, components.without_liquids())):
        rows = np.flatnonzero(wanted)
        for some in (rows[block] for block in row_blocks(len(rows))):
            amounts[some] = parts.fit(spectra.at(parts.ions, some))[1][:, : len(clusters)]
    shares = unit_signal(amounts @ (clusters[:, None] == numbers))
    held = (shares >= np.minimum(LEAST_SHARE, shares.max(axis=1, keepdims=True))) & (shares > 0)
    kinds, kind_of = np.unique(held, axis=0, return_inverse=True)
    named = [Families(f"cluster {number}" for number in numbers[row]) for row in kinds]
    return [named[kind] for kind in kind_of.ravel().tolist()]
