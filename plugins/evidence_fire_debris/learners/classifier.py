"""Members that are any scikit-learn classifier."""

import time
from collections.abc import Sequence
from typing import Any, ClassVar

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core import Advance, Array, FloatArray, InputError

from .arrays import checked_features
from .draws import Draws
from .members import MemberCost
from .parallel import on_threads


@attrs.frozen
class Classifier:
    """Each member is a clone of `estimator`, with every `random_state` set from the seed."""

    name: ClassVar[str] = "classifier"
    estimator: Any

    def __attrs_post_init__(self) -> None:
        methods = ("get_params", "fit", "predict_proba")
        if isinstance(self.estimator, type) or not all(hasattr(self.estimator, m) for m in methods):
            raise InputError(
                f"{self.estimator!r} is not a scikit-learn classifier with predict_proba"
            )

    def trainer(self, features: FloatArray, draws: Draws) -> "ClassifierTrainer":
        return ClassifierTrainer(self.estimator, features, draws)

    def pilot(self, features: FloatArray, draws: Draws, members: int) -> MemberCost:
        """Fit whole members, as nothing is known of how their cost grows.

        The first loads libraries and claims working memory. The second shows what one more takes.
        """
        import psutil

        trainer, process = self.trainer(features, draws), psutil.Process()
        held = [trainer.fit(range(1))]
        started, memory = time.perf_counter(), process.memory_info().rss
        held.append(trainer.fit(range(1, 2)))
        return MemberCost(
            seconds=time.perf_counter() - started,
            stored_bytes=0,
            working_bytes=8 * draws.size * features.shape[1],
            unstored_bytes=max(process.memory_info().rss - memory, 0),
        )


@attrs.frozen(eq=False)
class ClassifierTrainer:
    estimator: Any
    features: FloatArray
    draws: Draws

    def batch(self, members: int, threads: int) -> int:
        return 1

    def fit(self, members: range, advance: Advance | None = None) -> Any:
        from sklearn.base import clone

        (member,) = members
        fresh, random = clone(self.estimator), self.draws.member_random(member)
        seeded = [
            name for name in sorted(fresh.get_params()) if name.split("__")[-1] == "random_state"
        ]
        fresh.set_params(**{name: int(random.integers(2**31)) for name in seeded})
        # Shuffled, for classifiers that hold out or stream rows in the order given.
        rows = random.permutation(self.draws.rows(member))
        fresh.fit(self.features[rows], self.draws.labels[rows].astype(np.int64))
        return fresh

    def assemble(self, fitted: Sequence[Any]) -> "ClassifierMembers":
        return ClassifierMembers(tuple(fitted), self.features.shape[1])


@attrs.frozen(eq=False)
class ClassifierMembers:
    estimators: tuple[Any, ...]
    n_features: int

    @property
    def count(self) -> int:
        return len(self.estimators)

    def probabilities(self, features: ArrayLike, jobs: int | None = None) -> FloatArray:
        table = checked_features(features, self.n_features)
        if not len(table):
            return np.empty((0, self.count))
        columns = on_threads(
            lambda member: member.predict_proba(table)[:, 1], self.estimators, jobs
        )
        probabilities = np.column_stack(list(columns)).astype(np.float64)
        wrong = np.argwhere(~((probabilities >= 0) & (probabilities <= 1)))
        if len(wrong):
            row, member = wrong[0]
            raise InputError(
                f"member {member + 1} gave row {row + 1} a probability of "
                f"{probabilities[row, member]}"
            )
        return probabilities

    def arrays(self) -> dict[str, Array]:
        raise InputError(
            "an ensemble of scikit-learn classifiers cannot be saved, as that would need a pickle; "
            "use the lda, rf or svm learner"
        )

    def summary(self) -> dict[str, Any]:
        return {"estimator": type(self.estimators[0]).__name__}
