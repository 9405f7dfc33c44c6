"""Scoring debris with members and components that never saw its families of substrate."""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence

import attrs
import numpy as np

from evidence_core import BoolArray, IntArray
from evidence_fire_debris.ensemble.assessment import assess
from evidence_fire_debris.ensemble.calibration_set import COMPARISONS, CalibrationSet
from evidence_fire_debris.ensemble.trained import Ensemble
from evidence_fire_debris.spectra.families import Families, found_families, stated_families
from evidence_fire_debris.spectra.ingredients import SEPARATOR, ingredients, sources_of
from evidence_fire_debris.spectra.reference import evenly_spaced, reference_from
from evidence_fire_debris.spectra.tables import PLACEHOLDERS, Spectra, joined
from evidence_fire_debris.spectra.unmixing import LIQUIDS, Components, learn_components
from evidence_fire_debris.training.material import Material

FOLDS = 5
# Mixtures of families get their own folds until this many validation rows of each class are used.
ENOUGH_ROWS, MORE_FOLDS = 50, 20
# Members are trained without a fold only if that leaves this many rows of each class.
LEAST_TRAINING_ROWS = 10
# Liquid-free rows of the training table that join each fold, for the sake of their specimens.
TRAINING_ROWS_A_FOLD = 200
_CANDIDATES = 60


@attrs.frozen(eq=False)
class Fold:
    """Masks of both tables' rows: those with none of its families, and some with no other."""

    training: BoolArray
    tested: BoolArray


@attrs.frozen(eq=False)
class Folds:
    """`spectra` is the training table and then the validation table, with their `family`."""

    spectra: Spectra
    families: Sequence[Families]
    folds: Sequence[Fold]
    found: bool


def family_folds(material: Material, components: Components) -> Folds:
    """Each fold holds out some families, and tests samples that have no other."""
    assert material.validation is not None and material.validation_data is not None
    spectra = joined(material.training, material.validation)
    stated = stated_families(material.training, material.validation)
    families = stated or found_families(spectra, components)
    names = tuple(SEPARATOR.join(sorted(row)) for row in families)
    spectra = attrs.evolve(spectra, columns={**spectra.columns, "family": names})
    training = np.arange(len(spectra)) < len(material.training)
    labels = spectra.required_labels()
    # A table of simulated debris has few specimens. Laboratory samples are never added to.
    simulated = material.training_data.simulated and material.validation_data.simulated
    burns = {cell.casefold() for cell in spectra.column("source")} - PLACEHOLDERS
    spare = training & ~labels & (simulated and not burns)
    untested = ~training | spare
    folds: list[Fold] = []
    for number, held in enumerate(_groups_of(families, ~training)):
        done = np.bincount(labels[~training & ~untested], minlength=2).min()
        if number >= FOLDS + MORE_FOLDS or (number >= FOLDS and done >= ENOUGH_ROWS):
            break
        within = untested & [bool(row) and row <= held for row in families]
        tested = within & ~training
        tested[evenly_spaced(within & spare, TRAINING_ROWS_A_FOLD)] = True
        untested &= ~within
        if tested.any():
            folds.append(Fold(training & [held.isdisjoint(row) for row in families], tested))
    return Folds(spectra, families, folds, found=stated is None)


def _groups_of(families: Sequence[Families], validation: BoolArray) -> list[Families]:
    """The families dealt into `FOLDS` groups; then the commonest mixtures that span groups."""
    names = [name for name, _ in Counter(n for row in families for n in sorted(row)).most_common()]
    groups = [Families(names[first::FOLDS]) for first in range(FOLDS)]
    mixtures = Counter(itertools.compress(families, validation)).most_common()
    return groups + [row for row, _ in mixtures if not any(row <= group for group in groups)]


def held_out_scores(
    design: Folds, ensemble: Ensemble, fit: Callable[[BoolArray], Ensemble], jobs: int | None
) -> tuple[Spectra, CalibrationSet]:
    """The tested rows and their scores. `fit` trains members on a mask of both tables' rows."""
    spectra, labels = design.spectra, design.spectra.required_labels()
    sources = sources_of(spectra)
    sources = np.arange(len(spectra)) if sources is None else sources
    tested = np.zeros(len(spectra), bool)
    opinion, answered = np.full(len(spectra), np.nan), np.zeros(len(spectra), bool)
    unmixing, misfit = np.full((2, len(spectra), len(COMPARISONS)), np.nan)
    intensities = spectra.at(ensemble.components.ions)
    made_of = [{*row, source} for row, source in zip(ingredients(spectra), sources, strict=True)]
    rng = np.random.default_rng(ensemble.settings.seed)
    for fold in design.folds:
        rows = np.flatnonzero(fold.tested)
        tested[rows] = True
        if np.bincount(labels[fold.training], minlength=2).min() >= LEAST_TRAINING_ROWS:
            found = assess(fit(fold.training), spectra.take(rows), jobs=jobs)
            opinion[rows], answered[rows] = found.opinions.score, found.answered
        components = _components_of(spectra, fold, ensemble.components)
        others = _comparisons(rows, labels, design.families, made_of, rng)
        for column, count in enumerate(COMPARISONS):
            able = (others[:, :count] >= 0).all(axis=1)
            unmixed = components.unmix(intensities[rows[able]], intensities[others[able, :count]])
            unmixing[rows[able], column], misfit[rows[able], column] = unmixed.score, unmixed.misfit
    families = np.unique(spectra.column("family"), return_inverse=True)[1]
    known = CalibrationSet(labels, sources, families, answered, opinion, unmixing, misfit)
    return spectra.take(tested), known.take(tested)


def _components_of(spectra: Spectra, fold: Fold, whole: Components) -> Components:
    """A fold that leaves few liquids borrows them all: with fewer, every score would be too low."""
    labels = spectra.required_labels()[fold.training]
    own = attrs.evolve(whole, substrates=whole.substrates[:0])
    if labels.any() and not labels.all():
        own = learn_components(reference_from(spectra.take(fold.training), whole.ions))
    enough = labels.sum() >= LIQUIDS and not labels.all()
    return own if enough else attrs.evolve(own, liquids=whole.purer_liquids())


def _comparisons(
    rows: IntArray,
    labels: BoolArray,
    families: Sequence[Families],
    made_of: Sequence[set[object]],
    rng: np.random.Generator,
) -> IntArray:
    """For each row, liquid-free rows of its families and of other specimens, the simplest first.

    Where there are too few the last is repeated, and where there is none they are -1.
    """
    pools: dict[Families, list[int]] = {}
    for row in rows[~labels[rows]].tolist():
        pools.setdefault(families[row], []).append(row)
    most = max(COMPARISONS)
    chosen = np.full((len(rows), most), -1)
    for picks, row in zip(chosen, rows, strict=True):
        used, count = set(made_of[row]), 0
        candidates = rng.permutation(pools.get(families[row], []))[:_CANDIDATES].tolist()
        for other in sorted(candidates, key=lambda other: len(made_of[other])):
            if count < most and used.isdisjoint(made_of[other]):
                picks[count:], count = other, count + 1
                used |= made_of[other]
    return chosen
