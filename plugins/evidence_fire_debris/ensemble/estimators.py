"""The pretreatment and the ensemble as scikit-learn estimators, for pipelines and searches."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from evidence_core import Array, FloatArray, InputError
from evidence_fire_debris.ensemble.opinions import Opinions, fit_opinions
from evidence_fire_debris.ensemble.settings import Settings
from evidence_fire_debris.learners import train_members
from evidence_fire_debris.spectra.pretreatment import IonChoice, learn_pretreatment
from evidence_fire_debris.spectra.reading import SpectraSource, read_spectra


class IonSelector(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The paper's pretreatment of a DataFrame of spectra. Parameters are as in `Settings`."""

    def __init__(self, ions: IonChoice = "select", without_ions: tuple[int, ...] = ()) -> None:
        self.ions = ions
        self.without_ions = without_ions

    def fit(self, X: SpectraSource, y: object = None) -> Self:
        self.pretreatment_ = learn_pretreatment(read_spectra(X), self.ions, self.without_ions)
        return self

    def transform(self, X: SpectraSource) -> FloatArray:
        check_is_fitted(self)
        return self.pretreatment_.features(read_spectra(X))

    def get_feature_names_out(self, input_features: object = None) -> Array:
        check_is_fitted(self)
        return np.array([f"mz{ion}" for ion in self.pretreatment_.ions], dtype=object)


@dataclass(eq=False, repr=False)
class OpinionEnsemble(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Members trained on class-balanced draws, whose probabilities are fused into an opinion.

    It takes any features of shape (samples, features), and two classes. `predict_proba` gives the
    projected probability, which assumes equal base rates and is not calibrated. `learner` is
    `lda`, `rf`, `svm` or any classifier with `predict_proba`; the rest are as in `Settings`.
    """

    learner: Any = "rf"
    _: KW_ONLY
    members: int = 100
    size: int | None = None
    trees: int = 500
    mtry: int | None = None
    svm_search: bool = False
    random_state: int | np.random.RandomState | None = 0
    n_jobs: int | None = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, targets = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(targets)
        self.classes_, labels = np.unique(targets, return_inverse=True)
        if len(self.classes_) != 2:
            found = "one class" if len(self.classes_) == 1 else f"{len(self.classes_)} classes"
            raise InputError(f"Only binary classification is supported. The labels show {found}.")
        shared = "learner", "members", "trees", "mtry", "svm_search"
        settings = Settings(**{name: getattr(self, name) for name in shared})
        self.members_ = train_members(
            settings.member(),
            features,
            labels,
            members=self.members,
            size=self.size,
            seed=self._seed(),
            jobs=effective_n_jobs(self.n_jobs),
        )
        return self

    def opinions(self, X: ArrayLike) -> Opinions:
        """The opinion, for each row, that it belongs to the second of `classes_`."""
        check_is_fitted(self)
        features = validate_data(self, X, dtype=np.float64, reset=False)
        return fit_opinions(self.members_.probabilities(features, effective_n_jobs(self.n_jobs)))

    def decision_function(self, X: ArrayLike) -> FloatArray:
        """The paper's score: the log10 odds of the projected probability."""
        return self.opinions(X).score

    def predict_proba(self, X: ArrayLike) -> FloatArray:
        projected = self.opinions(X).projected_probability
        return np.column_stack([1 - projected, projected])

    def predict(self, X: ArrayLike) -> Array:
        second = self.decision_function(X) > 0
        return np.asarray(self.classes_[second.astype(int)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _seed(self) -> int:
        # A number is used as it is, so that it gives the members that `train` gives with that seed.
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))
