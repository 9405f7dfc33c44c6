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
from evidence_fire_debris.learners import Members
from evidence_fire_debris.spectra.families import Families, found_families, stated_families
from evidence_fire_debris.spectra.ingredients import SEPARATOR, ingredients, sources_of
from evidence_fire_debris.spectra.reference import Reference, evenly_spaced, reference_from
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
    """Masks: of the training rows with none of its families, and of tested rows with no other."""

    training: BoolArray
    tested: BoolArray


@attrs.frozen(eq=False)
class Folds:
    """`spectra` are the tested rows of both tables, each with its `family` and its source."""

    spectra: Spectra
    families: Sequence[Families]
    sources: IntArray
    folds: Sequence[Fold]
    found: bool


def family_folds(material: Material, components: Components) -> Folds:
    """Each fold holds out some families, and tests samples that have no other."""
    assert material.validation is not None and material.validation_data is not None
    tables = material.training, material.validation
    stated = stated_families(*tables)
    families = stated or [row for table in tables for row in found_families(table, components)]
    # A table of simulated debris has few specimens. Laboratory samples are never added to.
    simulated = material.training_data.simulated and material.validation_data.simulated
    burns = {cell.casefold() for one in tables for cell in set(one.column("source"))} - PLACEHOLDERS
    labels = np.concatenate([table.required_labels() for table in tables])
    count = len(material.training)
    folds = _folds(families, labels, np.arange(len(labels)) < count, simulated and not burns)

    tested = np.zeros(len(labels), bool)
    for fold in folds:
        tested |= fold.tested
    families, sources = list(itertools.compress(families, tested)), sources_of(*tables)
    spectra = joined(tables[0].take(tested[:count]), tables[1].take(tested[count:]))
    names = tuple(SEPARATOR.join(sorted(row)) for row in families)
    return Folds(
        attrs.evolve(spectra, columns={**spectra.columns, "family": names}),
        families,
        np.flatnonzero(tested) if sources is None else sources[tested],
        [Fold(fold.training[:count], fold.tested[tested]) for fold in folds],
        found=stated is None,
    )


def _folds(
    families: Sequence[Families], labels: BoolArray, training: BoolArray, test_training: bool
) -> list[Fold]:
    """With masks of the rows of both tables."""
    kinds = {kind: number for number, kind in enumerate(dict.fromkeys(families))}
    kind_of = np.fromiter(map(kinds.__getitem__, families), int)
    spare = training & ~labels & test_training
    untested = ~training | spare
    folds: list[Fold] = []
    for number, held in enumerate(_groups_of(families, ~training)):
        done = np.bincount(labels[~training & ~untested], minlength=2).min()
        if number >= FOLDS + MORE_FOLDS or (number >= FOLDS and done >= ENOUGH_ROWS):
            break
        within = untested & np.array([bool(kind) and kind <= held for kind in kinds])[kind_of]
        tested = within & ~training
        tested[evenly_spaced(within & spare, TRAINING_ROWS_A_FOLD)] = True
        untested &= ~within
        if tested.any():
            apart = np.array([held.isdisjoint(kind) for kind in kinds])[kind_of]
            folds.append(Fold(training & apart, tested))
    return folds


def _groups_of(families: Sequence[Families], validation: BoolArray) -> list[Families]:
    """The families dealt into `FOLDS` groups; then the commonest mixtures that span groups."""
    samples: Counter[str] = Counter()
    for mixture, count in Counter(families).items():
        samples.update(dict.fromkeys(sorted(mixture), count))
    names = [name for name, _ in samples.most_common()]
    groups = [Families(names[first::FOLDS]) for first in range(FOLDS)]
    mixtures = Counter(itertools.compress(families, validation)).most_common()
    return groups + [row for row, _ in mixtures if not any(row <= group for group in groups)]


def held_out_scores(
    design: Folds,
    ensemble: Ensemble,
    training: Spectra,
    fit: Callable[[int], Members],
    jobs: int | None,
) -> CalibrationSet:
    """The scores of the tested rows. `fit` trains the members of the fold of that number."""
    spectra, labels = design.spectra, design.spectra.labels
    assert labels is not None
    opinion, answered = np.full(len(spectra), np.nan), np.zeros(len(spectra), bool)
    unmixing, misfit = np.full((2, len(spectra), len(COMPARISONS)), np.nan)
    intensities = spectra.at(ensemble.components.ions)
    reference = reference_from(training, ensemble.components.ions)
    made_of = [
        {*row.tolist(), -1 - source}
        for row, source in zip(ingredients(spectra).of_each(), design.sources.tolist(), strict=True)
    ]
    rng = np.random.default_rng(ensemble.settings.seed)
    for number, fold in enumerate(design.folds):
        rows = np.flatnonzero(fold.tested)
        if np.bincount(reference.labels[fold.training], minlength=2).min() >= LEAST_TRAINING_ROWS:
            outliers = ensemble.outliers.on_rows(fold.training)
            without = attrs.evolve(ensemble, members=fit(number), outliers=outliers)
            found = assess(without, spectra.take(rows), jobs=jobs)
            opinion[rows], answered[rows] = found.opinions.score, found.answered
        components = _components_of(reference.take(fold.training), ensemble.components)
        others = _comparisons(rows, labels, design.families, made_of, rng)
        for column, count in enumerate(COMPARISONS):
            able = (others[:, :count] >= 0).all(axis=1)
            unmixed = components.unmix(intensities[rows[able]], intensities[others[able, :count]])
            unmixing[rows[able], column], misfit[rows[able], column] = unmixed.score, unmixed.misfit
    families = np.unique(spectra.column("family"), return_inverse=True)[1]
    return CalibrationSet(labels, design.sources, families, answered, opinion, unmixing, misfit)


def _components_of(training: Reference, whole: Components) -> Components:
    """A fold that leaves few liquids borrows them all: with fewer, every score would be too low."""
    labels = training.labels
    own = attrs.evolve(whole, substrates=whole.substrates[:0])
    if labels.any() and not labels.all():
        own = learn_components(training)
    enough = labels.sum() >= LIQUIDS and not labels.all()
    return own if enough else attrs.evolve(own, liquids=whole.purer_liquids())


def _comparisons(
    rows: IntArray,
    labels: BoolArray,
    families: Sequence[Families],
    made_of: Sequence[set[int]],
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
