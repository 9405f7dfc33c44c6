"""What the paper settles before it trains its ensembles: the ions, and the size of a forest."""

from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd

from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.learners import train_members
from evidence_fire_debris.learners.forest import MAX_TREES
from evidence_fire_debris.learners.forest_members import ForestMembers
from evidence_fire_debris.spectra.ions import compound_class
from evidence_fire_debris.spectra.pretreatment import ASTM_IONS, MAX_CORRELATION
from evidence_fire_debris.spectra.tables import scale_to_base_peak
from evidence_fire_debris.study.tables import auc_row
from evidence_fire_debris.training.fitting import Running
from evidence_fire_debris.training.material import Material

# Of the ensembles' own number of trees. With the default, these give the paper's 500 to 2,000.
TREE_MULTIPLES = (1, 2, 3, 4)
_FOREST_COLUMNS = ["size", "trees", "auc", "auc_low", "auc_high", "delong_p"]


def ion_table(material: Material, settings: Settings) -> pd.DataFrame:
    """Table 1: what became of each ion, and for a correlated one, which other it follows."""
    chosen = material.pretreatment
    fates = (
        dict.fromkeys(ASTM_IONS, "not listed")
        | dict.fromkeys(set(settings.without_ions) & set(ASTM_IONS), "left out")
        | dict.fromkeys(chosen.constant, "zero variance")
        | dict.fromkeys(chosen.correlated, "correlated")
        | dict.fromkeys(chosen.ions, "retained")
    )
    # Scaled as when they were selected. The retained ions come first.
    varying = [*chosen.ions, *chosen.correlated]
    spectra = scale_to_base_peak(material.training.at([*varying, *chosen.constant]))
    rows = {
        ion: {"mz": ion, "compound_class": compound_class(ion), "fate": fate}
        for ion, fate in fates.items()
    }
    if chosen.correlated:
        correlations = np.atleast_2d(np.corrcoef(spectra[:, : len(varying)], rowvar=False))
        np.fill_diagonal(correlations, 0)
        for ion in chosen.correlated:
            own = correlations[varying.index(ion)]
            # The ion that it follows may have been removed later, for following a third.
            retained = np.abs(own[: len(chosen.ions)])
            other = (retained if retained.max() > MAX_CORRELATION else np.abs(own)).argmax()
            rows[ion] |= {"correlated_with": varying[other], "correlation": own[other]}
    columns = ["mz", "compound_class", "fate", "correlated_with", "correlation"]
    table = pd.DataFrame([rows[ion] for ion in sorted(rows)], columns=columns)
    whole = table["correlated_with"].astype("Int64").astype(object)  # So that 57 is not 57.0.
    return table.assign(correlated_with=whole)


def forest_size_table(
    material: Material, trials: Sequence[Settings], running: Running
) -> pd.DataFrame:
    """One forest on the most rows, grown to more and more trees, each tested against the fewest."""
    forests = [settings for settings in trials if settings.learner == "rf"]
    if not forests or material.validation is None:
        return pd.DataFrame(columns=_FOREST_COLUMNS)
    largest = max(forests, key=lambda settings: settings.size or 0)
    features = material.pretreatment.features(material.validation)
    counts = sorted({min(largest.trees * multiple, MAX_TREES) for multiple in TREE_MULTIPLES})
    forest = train_members(
        attrs.evolve(largest, trees=counts[-1]).member(),
        material.features,
        material.training.required_labels(),
        members=1,
        size=largest.size,
        seed=largest.seed,
        advance=running.progress,
    )
    assert isinstance(forest, ForestMembers)
    # A forest of fewer trees from the same seed is the start of this one.
    smaller = {trees: attrs.evolve(forest, sizes=forest.sizes[:, :trees]) for trees in counts}
    votes = {trees: one.probabilities(features, 1)[:, 0] for trees, one in smaller.items()}
    labels = material.validation.required_labels()
    rows = [
        {"size": largest.size, "trees": trees}
        | auc_row(shares, votes[largest.trees] if trees > largest.trees else None, labels)
        for trees, shares in votes.items()
    ]
    return pd.DataFrame(rows, columns=_FOREST_COLUMNS)
