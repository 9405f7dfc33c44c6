"""The members that tell classes of liquid apart, their votes, and their stored form."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import attrs
import msgspec
import numpy as np

from evidence_core import Array, FloatArray, MultinomialOpinion
from evidence_fire_debris.ensemble.archive import part_of
from evidence_fire_debris.learners import Members, load_members
from evidence_fire_debris.learners.arrays import checked_arrays, require_sound
from evidence_fire_debris.spectra.tables import Spectra, root_shares, unit_signal

_Counts = list[list[Annotated[int, msgspec.Meta(ge=0)]]]


@attrs.frozen(eq=False)
class Fold:
    """What was learned with a fifth of the liquids left out.

    `axes` (ions, features) gives the features. `members` has an entry a class, which tells
    that class from all the others.
    """

    axes: FloatArray
    members: tuple[Members, ...]

    def votes(self, roots: FloatArray, jobs: int | None = None) -> FloatArray:
        """(samples, members, classes). A member that claims no class votes evenly."""
        claims = np.stack([one.probabilities(roots @ self.axes, jobs) for one in self.members], -1)
        return unit_signal(np.where(claims.any(axis=-1, keepdims=True), claims, 1.0))


@attrs.frozen
class Design:
    """What the class members were trained on, and how they fared on liquids left out.

    A confusion table has a row a true class and a column a leading class. `strong_confusion` is
    for samples with more liquid than substrate. `left_out` names classes with too few samples.
    """

    names: tuple[str, ...]
    ions: tuple[int, ...]
    learner: str
    folds: Annotated[int, msgspec.Meta(ge=1)]
    by_liquid: bool
    confusion: _Counts
    strong_confusion: _Counts
    left_out: tuple[str, ...]


@attrs.frozen(eq=False)
class ClassEnsemble:
    """All folds' members vote together, so their spread shows what hangs on a few liquids."""

    design: Design
    folds: tuple[Fold, ...]

    def votes(self, spectra: Spectra, jobs: int | None = None) -> FloatArray:
        """(samples, members, classes): each member's probabilities, which sum to 1."""
        roots = root_shares(spectra.at(self.design.ions))
        return np.concatenate([fold.votes(roots, jobs) for fold in self.folds], axis=1)

    def opinions(self, spectra: Spectra, jobs: int | None = None) -> MultinomialOpinion:
        """The opinion on each sample's class, if it holds a liquid at all."""
        return MultinomialOpinion.from_votes(self.votes(spectra, jobs))

    def description(self) -> dict[str, Any]:
        """The design and the confusion tables, as strict JSON."""
        return attrs.asdict(self.design)

    def to_parts(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays: dict[str, Array] = {"axes": np.array([fold.axes for fold in self.folds])}
        for number, fold in enumerate(self.folds):
            for kind, members in enumerate(fold.members):
                arrays |= {f"{number}/{kind}/{name}": x for name, x in members.arrays().items()}
        return self.description(), arrays

    @classmethod
    def from_parts(cls, header: Any, arrays: Mapping[str, Array]) -> Self:
        """Raises ValueError unless the parts fit together."""
        design = msgspec.convert(header, Design)
        classes = len(design.names)
        shapes = {np.shape(design.confusion), np.shape(design.strong_confusion)}
        require_sound(classes > 1 and shapes == {(classes, classes)}, "the classes do not match")
        layout = {"axes": (np.float64, (design.folds, len(design.ions), "features"))}
        axes = checked_arrays({"axes": arrays["axes"]}, layout)["axes"]

        def members(prefix: str) -> Members:
            return load_members(design.learner, part_of(arrays, prefix), axes.shape[2])

        folds = tuple(
            Fold(own, tuple(members(f"{number}/{kind}") for kind in range(classes)))
            for number, own in enumerate(axes)
        )
        counts = {one.count for fold in folds for one in fold.members}
        require_sound(len(counts) == 1, "the classes differ in their number of members")
        return cls(design, folds)
