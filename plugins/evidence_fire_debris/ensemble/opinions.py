"""From the members' probabilities to a subjective opinion on each sample."""

from functools import cached_property

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core import BoolArray, FloatArray, InputError, Opinion
from evidence_fire_debris.ensemble.beta_fits import fit_beta, ks_critical_distance, ks_distance

# Every member is trained on as many samples with a liquid as without. This is no case's prior.
BASE_RATE = 0.5
MEASURES = ("belief", "disbelief", "uncertainty", "projected_probability", "score")


def _of_opinion(name: str) -> "cached_property[FloatArray]":
    return cached_property(lambda self: np.asarray(getattr(self.opinion, name)))


@attrs.frozen(eq=False, slots=False)
class Opinions:
    """One entry a sample. `alpha` and `beta` are as fitted, before either is raised to 1."""

    probabilities: FloatArray
    alpha: FloatArray
    beta: FloatArray

    @cached_property
    def opinion(self) -> Opinion:
        return Opinion.from_beta(self.alpha, self.beta, BASE_RATE)

    belief = _of_opinion("belief")
    disbelief = _of_opinion("disbelief")
    uncertainty = _of_opinion("uncertainty")
    projected_probability = _of_opinion("projected_probability")
    #: The paper's equation 9. It ranks samples, and is no LR until it is calibrated.
    score = _of_opinion("log10_lr")

    @property
    def raised(self) -> BoolArray:
        """Where a fitted shape was below 1, and was raised to 1 for the opinion."""
        return np.minimum(self.alpha, self.beta) < 1

    @property
    def bimodal(self) -> BoolArray:
        """Where both shapes were below 1: the members contradict each other."""
        return np.maximum(self.alpha, self.beta) < 1

    @cached_property
    def ks_distance(self) -> FloatArray:
        # Ten times the cost of the fit, and an audit never asks for it.
        return ks_distance(self.probabilities, self.alpha, self.beta)

    @property
    def poor_fit(self) -> BoolArray:
        """Where the paper's test rejects the fitted beta."""
        return self.ks_distance > ks_critical_distance(self.probabilities.shape[1])


def fit_opinions(probabilities: ArrayLike) -> Opinions:
    """Opinions from probabilities of shape (samples, members)."""
    values = np.ascontiguousarray(probabilities, dtype=np.float64)
    if values.ndim != 2 or values.shape[1] < 2:
        raise InputError("an opinion needs a row a sample, with the probabilities of two members")
    if not ((values >= 0) & (values <= 1)).all():
        raise InputError("each member's probability must be a number from 0 to 1")
    return Opinions(values, *fit_beta(values))
