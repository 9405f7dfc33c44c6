"""Training the class members in folds, each of which is tested on the liquids that it left out."""

import math
from collections import Counter
from collections.abc import Collection

import attrs
import numpy as np

from evidence_core import (
    Advance,
    BoolArray,
    FloatArray,
    InputError,
    IntArray,
    MultinomialOpinion,
    listed,
    stage,
)
from evidence_fire_debris.classes.trained import ClassEnsemble, Design, Fold
from evidence_fire_debris.learners import Forest, Learner, train_members
from evidence_fire_debris.spectra.ingredients import numbered
from evidence_fire_debris.spectra.ions import without_background
from evidence_fire_debris.spectra.pretreatment import ASTM_IONS
from evidence_fire_debris.spectra.tables import PLACEHOLDERS, Spectra, root_shares

FOLDS = 5
MAX_CLASSES = 20
MIN_SAMPLES = 8
# Every class brings this many rows to a fold, so that a library of gasolines favours no class.
ROWS_A_CLASS = 300
# There is a forest for each class, so each is kept small.
MAX_TREES = 50


def class_ions(training: Spectra, used: Collection[int], without: Collection[int]) -> list[int]:
    """Every ion from the lightest to the heaviest that the ensemble uses."""
    spanned = (ion for ion in without_background(training.ions) if min(used) <= ion <= max(used))
    return sorted({*spanned, *used} - set(without))


def classed_samples(training: Spectra) -> tuple[Spectra, tuple[str, ...]]:
    """The samples with a liquid of a known class, and the classes too rare to be learned."""
    kinds = [kind.strip() for kind in training.column("class")]
    known = training.required_labels() & [
        kind.casefold() not in {*PLACEHOLDERS, "unclassified"} for kind in kinds
    ]
    counts = Counter(kind for kind, use in zip(kinds, known, strict=True) if use)
    names = sorted(name for name, count in counts.items() if count >= MIN_SAMPLES)
    place = f"{training.source}, column 'class'"
    if not 2 <= len(names) <= MAX_CLASSES:
        found = listed(f"{name} ({count})" for name, count in counts.most_common()) or "none"
        raise InputError(
            f"{place}: an opinion on the class needs 2 to {MAX_CLASSES} classes of liquid with "
            f"{MIN_SAMPLES} or more samples each; the table has {found}"
        )
    if twins := [x for x in counts if [*map(str.casefold, counts)].count(x.casefold()) > 1]:
        raise InputError(f"{place}: {listed(twins)} differ only in capitals; spell each one way")
    named = attrs.evolve(training, columns={**training.columns, "class": tuple(kinds)})
    return named.take(known & np.isin(kinds, names)), tuple(sorted(set(counts) - set(names)))


def train_classes(
    training: Spectra,
    ions: Collection[int],
    learner: Learner,
    *,
    members: int = 100,
    seed: int = 0,
    jobs: int | None = None,
    advance: Advance | None = None,
) -> ClassEnsemble:
    """Members for the classes in the table's `class` column, from its samples with a liquid."""
    samples, left_out = classed_samples(training)
    names, kinds = np.unique(samples.column("class"), return_inverse=True)
    roots = root_shares(samples.at(sorted(ions)))
    named = np.isin(sorted(ions), ASTM_IONS)
    rng = np.random.default_rng(seed)
    liquids = _liquids(samples)
    fold_of = _dealt(liquids, kinds, rng)
    each = max(math.ceil(members / FOLDS), 2)
    folds, leading = [], np.full(len(samples), -1)
    for number in range(FOLDS):
        held = fold_of == number
        told = stage(advance, number / FOLDS, (number + 1) / FOLDS)
        folds.append(_fold(roots[~held], kinds[~held], named, learner, each, rng, jobs, told))
        if held.any():
            opinion = MultinomialOpinion.from_votes(folds[-1].votes(roots[held], jobs))
            leading[held] = opinion.projected_probability.argmax(axis=1)

    def confusion(rows: BoolArray) -> list[list[int]]:
        table = np.zeros((len(names), len(names)), np.int64)
        np.add.at(table, (kinds[rows], leading[rows]), 1)
        return [[*row] for row in table.tolist()]

    tested = leading >= 0
    ratio = np.zeros(len(samples)) if samples.il_ratio is None else samples.il_ratio
    design = Design(
        names=tuple(names.tolist()),
        ions=tuple(sorted(ions)),
        learner=learner.name,
        folds=FOLDS,
        by_liquid=all(_is_name(cell) for cell in samples.column("liquid")),
        confusion=confusion(tested),
        strong_confusion=confusion(tested & (ratio > 1)),
        left_out=left_out,
    )
    return ClassEnsemble(design, tuple(folds))


def _is_name(cell: str) -> bool:
    return cell.strip().casefold() not in PLACEHOLDERS


def _liquids(samples: Spectra) -> IntArray:
    """A number for each row's liquid, or else for its source, or else for the row alone."""
    cells = enumerate(zip(samples.column("liquid"), samples.column("source"), strict=True))
    return numbered([next(filter(_is_name, given), f"row {row}").strip() for row, given in cells])


def _dealt(liquids: IntArray, kinds: IntArray, rng: np.random.Generator) -> IntArray:
    """Each row's fold. A liquid that its class cannot spare trains in every fold (-1)."""
    kind_of = kinds[np.unique(liquids, return_index=True)[1]]
    place = np.argsort(np.lexsort((rng.random(len(kind_of)), kind_of)))
    fold = (place % FOLDS)[liquids]
    for kind in range(kinds.max() + 1):
        for number in range(FOLDS):
            if np.sum((kinds == kind) & (fold != number)) < MIN_SAMPLES // 2:
                fold[np.isin(liquids, liquids[(kinds == kind) & (fold == number)])] = -1
    return fold


def _fold(
    roots: FloatArray,
    kinds: IntArray,
    named: BoolArray,
    learner: Learner,
    members: int,
    rng: np.random.Generator,
    jobs: int | None,
    advance: Advance,
) -> Fold:
    classes = [np.flatnonzero(kinds == kind) for kind in range(kinds.max() + 1)]
    # The features are the discriminants, and beside them the ions that the standard names.
    discriminants = discriminant_axes([roots[rows] for rows in classes])
    axes = np.hstack([discriminants, np.eye(len(named))[:, named]])
    if isinstance(learner, Forest):
        learner = Forest(min(learner.trees, MAX_TREES), math.ceil(math.sqrt(axes.shape[1])))
    balanced = np.concatenate([np.resize(rng.permutation(rows), ROWS_A_CLASS) for rows in classes])
    features = roots[balanced] @ axes
    trained = (
        train_members(
            learner,
            features,
            kinds[balanced] == kind,
            members=members,
            size=2 * ROWS_A_CLASS,
            seed=int(rng.integers(2**32)),
            jobs=jobs,
            advance=stage(advance, kind / len(classes), (kind + 1) / len(classes)),
        )
        for kind in range(len(classes))
    )
    return Fold(axes, tuple(trained))


def discriminant_axes(classes: list[FloatArray]) -> FloatArray:
    """Fisher's directions that best part the classes' means, with every class weighted equally."""
    from scipy.linalg import eigh

    within = np.mean([np.cov(rows.T, bias=True) for rows in classes], axis=0)
    between = np.cov(np.array([rows.mean(axis=0) for rows in classes]).T)
    # Each ion's variance is raised by their mean, or faint ions would decide, and those differ
    # from one instrument or substrate to the next. The floor is for rows that are all alike.
    ridge = max(np.trace(within) / len(within), 1e-9)
    axes = eigh(between, within + ridge * np.eye(len(within)))[1][:, ::-1][:, : len(classes) - 1]
    # An eigenvector's sign is arbitrary, and must not depend on the machine.
    return np.asarray(axes * np.sign(axes[np.abs(axes).argmax(axis=0), range(axes.shape[1])]))
