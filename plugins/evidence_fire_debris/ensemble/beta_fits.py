"""Maximum-likelihood beta fits to the members' probabilities, for all samples at once."""

import numpy as np

from evidence_core import FloatArray, fit_dirichlet, inside_simplex


def fit_beta(probabilities: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Alpha and beta for each row of a (samples, members) array of probabilities in [0, 1]."""
    alpha, beta = fit_dirichlet([probabilities, 1 - probabilities])
    return alpha, beta


def ks_distance(probabilities: FloatArray, alpha: FloatArray, beta: FloatArray) -> FloatArray:
    """Kolmogorov-Smirnov distance of each row from its fitted beta; 0 where all members agree."""
    from scipy.special import betainc

    ordered = np.sort(inside_simplex(np.stack([probabilities, 1 - probabilities]))[0], axis=1)
    members, distance = ordered.shape[1], np.zeros(len(ordered))
    midway = (np.arange(members) + 0.5) / members
    rows = spread = np.flatnonzero(ordered[:, 0] < ordered[:, -1])
    # The fitted curve is costly, and rises. So a stretch of members, from `first` to `last`, is
    # halved only while the curve's values on either side of it leave room for a greater distance.
    first, last = np.zeros_like(rows), np.full_like(rows, members - 1)
    below, above = np.zeros_like(rows, float), np.ones_like(rows, float)
    while len(rows):
        middle = (first + last) // 2
        fitted = betainc(alpha[rows], beta[rows], ordered[rows, middle])
        np.maximum.at(distance, rows, abs(fitted - midway[middle]))
        halves = (rows, first, middle - 1, below, fitted), (rows, middle + 1, last, fitted, above)
        rows, first, last, below, above = map(np.concatenate, zip(*halves, strict=True))
        room = np.maximum(above - (first + 0.5) / members, (last + 0.5) / members - below)
        left = (first <= last) & (room > distance[rows])
        rows, first, last, below, above = (x[left] for x in (rows, first, last, below, above))
    distance[spread] += 0.5 / members
    return distance


def ks_critical_distance(members: int) -> float:
    """The distance past which the paper rejects a beta fit, at the 5% level."""
    return float(1.358 / np.sqrt(members))
