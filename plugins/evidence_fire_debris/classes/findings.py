"""What a prediction and a case's record say of the class. Without support they say nothing."""

from typing import Any

import numpy as np

from evidence_core import Array, BoolArray, MultinomialOpinion, plain
from evidence_fire_debris.classes.trained import ClassEnsemble, root_shares
from evidence_fire_debris.spectra.ions import ION_CLASSES, PROFILE_CLASSES
from evidence_fire_debris.spectra.reference import Reference
from evidence_fire_debris.spectra.tables import Spectra, unit_signal

# The share of each liquid's training samples, strongest first, that stand for that liquid.
STRONGEST = 0.25


def class_columns(
    classes: ClassEnsemble, spectra: Spectra, supported: BoolArray, jobs: int | None = None
) -> dict[str, Array]:
    """The leading class, the belief in it and the uncertainty; blank for unsupported rows."""
    leading = np.full(len(spectra), "", object)
    belief, uncertainty = np.full((2, len(spectra)), np.nan)
    if supported.any():
        opinion = classes.opinions(spectra.take(supported), jobs)
        leading[supported] = np.take(classes.design.names, opinion.belief.argmax(axis=1))
        # With no belief at all, no class leads.
        leading[np.flatnonzero(supported)[opinion.uncertainty == 1]] = ""
        belief[supported], uncertainty[supported] = opinion.belief.max(axis=1), opinion.uncertainty
    return {"liquid_class": leading, "class_belief": belief, "class_uncertainty": uncertainty}


def class_details(
    classes: ClassEnsemble, sample: Spectra, supported: bool, reference: Reference
) -> dict[str, Any]:
    """For one sample's record, as JSON. `reference` holds the ensemble's training spectra."""
    details: dict[str, Any] = {"design": classes.description(), "opinion": None}
    if supported:
        votes = classes.votes(sample)[0]
        opinion = MultinomialOpinion.from_votes(votes)
        details |= {
            "liquid_class": class_columns(classes, sample, np.ones(1, bool))["liquid_class"][0],
            "opinion": opinion,
            "member_range": np.quantile(votes, [0.05, 0.95], axis=0).T,
            "nearest": _nearest_liquid(sample, classes.design.ions, reference),
        }
    return dict(plain(details))


def _nearest_liquid(sample: Spectra, used: tuple[int, ...], reference: Reference) -> dict[str, Any]:
    """The nearest of the samples that are mostly liquid, of any class, with both ion profiles."""
    ions = [ion for ion in used if ion in reference.ions]
    rows = np.flatnonzero(reference.labels)
    # A sample's first ingredient is its liquid. A ratio that is not known is never too low.
    liquid, ratio = reference.sources[rows, 0], np.nan_to_num(reference.il_ratio[rows], nan=np.inf)
    strong = np.zeros(len(rows), bool)
    for own in (liquid == number for number in np.unique(liquid)):
        strong[own] = ratio[own] >= np.quantile(ratio[own], 1 - STRONGEST, method="higher")
    spectra, own = reference.intensities(rows[strong], ions), sample.at(ions)
    distances = np.linalg.norm(root_shares(spectra) - root_shares(own), axis=1)
    best = int(distances.argmin())
    shares = unit_signal(np.vstack([own, spectra[best]]))
    profiles = []
    for name in PROFILE_CLASSES:
        if shown := [ion for ion in ION_CLASSES[name] if ion in ions]:
            ours, theirs = shares[:, np.searchsorted(ions, shown)].round(6)
            profiles.append({"class": name, "ions": shown, "sample": ours, "reference": theirs})
    (described,) = reference.describe(rows[strong][[best]])
    return described | {"distance": distances[best], "profiles": profiles}
