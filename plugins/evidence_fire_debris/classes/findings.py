"""What a prediction and a case's record say of the class of a liquid."""

from typing import Any

import attrs
import numpy as np

from evidence_core import Array, BoolArray, IntArray, MultinomialOpinion, plain
from evidence_fire_debris.classes.trained import ClassEnsemble, Design
from evidence_fire_debris.spectra.ions import ION_CLASSES, PROFILE_CLASSES
from evidence_fire_debris.spectra.nearest_neighbours import nearest_rows
from evidence_fire_debris.spectra.reference import Reference
from evidence_fire_debris.spectra.tables import Spectra, root_shares, unit_signal
from evidence_fire_debris.spectra.unmixing import Components

# The share of each liquid's training samples, strongest first, that stand for that liquid.
STRONGEST = 0.25
UNSUPPORTED = "No LR supports a liquid here, so this is the class only if one is present."


def less_comparisons(
    spectra: Spectra, comparisons: Spectra | None, components: Components
) -> Spectra:
    """Each spectrum less as much of the comparison samples as unmixing finds in it."""
    if comparisons is None or len(ions := components.shared_ions(spectra, comparisons)) < 2:
        return spectra
    own, theirs = spectra.at(ions), unit_signal(comparisons.at(ions))
    _, shares = components.on(ions).fit(own, theirs)
    shares = shares[:, len(components.substrates) + 1 :][:, : len(theirs)]
    # An ion that unmixing does not use falls with the signal as a whole.
    left = spectra.intensities * (1 - shares.sum(axis=1, keepdims=True))
    left[:, np.searchsorted(spectra.ions, ions)] = own - own.sum(axis=1)[:, None] * shares @ theirs
    return attrs.evolve(spectra, intensities=left.clip(0))


def class_columns(
    classes: ClassEnsemble,
    spectra: Spectra,
    classed: BoolArray,
    supported: BoolArray,
    reference: Reference,
    jobs: int | None = None,
) -> dict[str, Array]:
    """The leading class, its belief, the uncertainty and any doubts; blank unless `classed`.

    `reference` holds the ensemble's training spectra.
    """
    leading, notes = np.full((2, len(spectra)), "", object)
    belief, uncertainty = np.full((2, len(spectra)), np.nan)
    if classed.any():
        held = spectra.take(classed)
        opinion = classes.opinions(held, jobs)
        nearest = reference.describe(_nearest_liquids(held, classes.design.ions, reference))
        belief[classed], uncertainty[classed] = opinion.belief.max(axis=1), opinion.uncertainty
        for row, beliefs, liquid in zip(
            np.flatnonzero(classed), opinion.belief, nearest, strict=True
        ):
            leading[row], *others = _named(classes.design, beliefs, liquid["class"]) or [""]
            doubts = [f"The nearest reference liquid is of the class {name}." for name in others]
            notes[row] = " ".join([UNSUPPORTED] * (not supported[row]) + doubts)
    return {
        "liquid_class": leading,
        "class_belief": belief,
        "class_uncertainty": uncertainty,
        "class_doubts": notes,
    }


def class_details(
    classes: ClassEnsemble, sample: Spectra, supported: bool, reference: Reference
) -> dict[str, Any]:
    """For one sample's record, as JSON."""
    details: dict[str, Any] = {"design": classes.description(), "opinion": None}
    if supported:
        votes = classes.votes(sample)[0]
        opinion = MultinomialOpinion.from_votes(votes)
        nearest = _nearest_liquid(sample, classes.design.ions, reference)
        named = _named(classes.design, opinion.belief, nearest["class"])
        details |= {
            "liquid_class": " or ".join(named),
            "named": named,
            "opinion": opinion,
            "member_range": np.quantile(votes, [0.05, 0.95], axis=0).T,
            "nearest": nearest,
        }
    return dict(plain(details))


def _named(design: Design, beliefs: Array, nearest_class: str) -> list[str]:
    """The leading class, and the nearest liquid's if that is another. With no belief, none.

    On another instrument or substrate the members can agree on a wrong class, so they never name
    one alone against the reference liquids.
    """
    if not beliefs.any():
        return []
    leading, other = design.names[beliefs.argmax()], nearest_class.strip()
    return [leading, other] if other in {*design.names, *design.left_out} - {leading} else [leading]


def _nearest_liquids(spectra: Spectra, used: tuple[int, ...], reference: Reference) -> IntArray:
    """For each sample, the nearest reference row among those that are mostly liquid."""
    import pandas as pd

    ions = [ion for ion in used if ion in reference.ions]
    rows = np.flatnonzero(reference.labels)
    # A sample's first ingredient is its liquid. A ratio that is not known is never too low.
    ratios = pd.Series(reference.il_ratio[rows]).fillna(np.inf).groupby(reference.sources[rows, 0])
    strong = rows[ratios.rank(method="max", pct=True) > 1 - STRONGEST]
    liquids = root_shares(reference.intensities(strong, ions))
    nearest: IntArray = strong[nearest_rows(root_shares(spectra.at(ions)), liquids)]
    return nearest


def _nearest_liquid(sample: Spectra, used: tuple[int, ...], reference: Reference) -> dict[str, Any]:
    """One sample's nearest liquid, with its distance and both ion profiles."""
    ions = [ion for ion in used if ion in reference.ions]
    row = _nearest_liquids(sample, used, reference)
    shares = unit_signal(np.vstack([sample.at(ions), reference.intensities(row, ions)]))
    profiles = []
    for name in PROFILE_CLASSES:
        if shown := [ion for ion in ION_CLASSES[name] if ion in ions]:
            ours, theirs = shares[:, np.searchsorted(ions, shown)].round(6)
            profiles.append({"class": name, "ions": shown, "sample": ours, "reference": theirs})
    distance = np.linalg.norm(np.diff(np.sqrt(shares), axis=0))
    return reference.describe(row)[0] | {"distance": distance, "profiles": profiles}
