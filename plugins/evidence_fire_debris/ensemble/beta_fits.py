"""Maximum-likelihood beta fits to the members' probabilities, for all samples at once."""

import numpy as np
from scipy.special import betainc

from evidence_core import FloatArray, fit_dirichlet, inside_simplex


def _votes(probabilities: FloatArray) -> FloatArray:
    return np.stack([probabilities, 1 - probabilities])


def fit_beta(probabilities: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Alpha and beta for each row of a (samples, members) array of probabilities in [0, 1]."""
    alpha, beta = fit_dirichlet(_votes(probabilities))
    return alpha, beta


def ks_distance(probabilities: FloatArray, alpha: FloatArray, beta: FloatArray) -> FloatArray:
    """Kolmogorov-Smirnov distance of each row from its fitted beta; 0 where all members agree."""
    ordered = np.sort(inside_simplex(_votes(probabilities))[0], axis=1)
    members = ordered.shape[1]
    spread = ordered[:, 0] < ordered[:, -1]
    fitted = betainc(alpha[spread, None], beta[spread, None], ordered[spread])
    midway = (np.arange(members) + 0.5) / members
    distance = np.zeros(len(ordered))
    distance[spread] = np.abs(fitted - midway).max(axis=1) + 0.5 / members
    return distance


def ks_critical_distance(members: int) -> float:
    """The distance past which the paper rejects a beta fit, at the 5% level."""
    return float(1.358 / np.sqrt(members))
