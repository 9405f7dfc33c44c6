"""What an ensemble is to be: its members, its ions and its limits."""

import operator
from collections.abc import Iterable
from typing import Any

import attrs

from evidence_core import InputError, checked_number, located, unknown
from evidence_fire_debris.learners import Classifier, Forest, Lda, Learner, Svm
from evidence_fire_debris.learners.arrays import require_whole
from evidence_fire_debris.spectra.pretreatment import IonChoice

LEARNERS = ("lda", "rf", "svm")
SUBSTRATES = ("unfamiliar", "familiar")
MAX_SEED = 2**32 - 1


def _ions(values: Iterable[int]) -> tuple[int, ...]:
    try:
        return tuple(sorted({operator.index(value) for value in values}))
    except TypeError:
        raise InputError(f"ions must be a list of whole m/z values, not {values!r}") from None


def _ion_choice(choice: IonChoice) -> IonChoice:
    return choice if isinstance(choice, str) else _ions(choice)


@attrs.frozen(kw_only=True)
class Settings:
    """The defaults are the paper's.

    learner: `lda`, `rf`, `svm`, or any scikit-learn classifier that gives probabilities.
    size: rows in each member's draw, half of each class; by default as many as the table has.
    mtry: ions tried at a forest's split; by default tuned for each member.
    svm_search: run the paper's grid search, in place of its C and sigma.
    ions: `select` among the ASTM ions, the `paper`'s 26, or a list of m/z values.
    max_uncertainty: a sample above it gets no LR and no decision.
    calibrate_on: `unfamiliar` substrates, whose families were held out of training, or the
        `familiar` ones of the paper's protocol. This default alone is not the paper's.
    classes: also train members for an opinion on the liquid's class.
    max_fpr: the false positive rate that sets the threshold for a decision.
    """

    learner: Any = "rf"
    members: int = 100
    size: int | None = None
    trees: int = 500
    mtry: int | None = None
    svm_search: bool = False
    ions: IonChoice = attrs.field(default="select", converter=_ion_choice)
    without_ions: tuple[int, ...] = attrs.field(default=(), converter=_ions)
    max_uncertainty: float = 0.10
    max_fpr: float = 0.05
    calibrate_on: str = "unfamiliar"
    classes: bool = False
    seed: int = 0

    def __attrs_post_init__(self) -> None:
        self.member()
        require_whole("seed", self.seed, 0, MAX_SEED)
        if self.calibrate_on not in SUBSTRATES:
            raise unknown("kind of substrate to calibrate on", self.calibrate_on, SUBSTRATES)
        for name in ("members", "max_uncertainty", "max_fpr"):
            with located(name):
                checked_number(getattr(self, name))
        if self.members < 2:
            raise InputError(f"a beta fit needs at least 2 members, not {self.members}")
        if not 0 < self.max_uncertainty <= 1:
            raise InputError(
                "the limit on uncertainty must be above 0 and at most 1, "
                f"not {self.max_uncertainty}"
            )
        if not 0 <= self.max_fpr < 1:
            raise InputError(
                f"the false positive rate must be at least 0 and below 1, not {self.max_fpr}"
            )

    def member(self) -> Learner:
        """What each member is."""
        learner = self.learner
        if not isinstance(learner, str):
            return learner if isinstance(learner, Learner) else Classifier(learner)
        if learner not in LEARNERS:
            raise unknown("learner", learner, LEARNERS)
        if learner == "rf":
            return Forest(trees=self.trees, mtry=self.mtry)
        return Lda() if learner == "lda" else Svm(search=self.svm_search)
