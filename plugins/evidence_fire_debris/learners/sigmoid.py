"""From scores to probabilities."""

import numpy as np

from evidence_core import BoolArray, FloatArray


def logistic(log_odds: FloatArray) -> FloatArray:
    smaller_odds = np.exp(-np.abs(log_odds))
    probabilities: FloatArray = np.where(log_odds > 0, 1.0, smaller_odds) / (1 + smaller_odds)
    return probabilities


def fit_sigmoid(scores: FloatArray, labels: BoolArray) -> tuple[float, float]:
    """Slope and intercept of Platt's sigmoid, with the two classes weighted equally.

    Platt's softened targets keep the slope finite when the scores part the classes.
    """
    from scipy.optimize import minimize

    in_class = np.where(labels, labels.sum(), (~labels).sum())
    targets = np.where(labels, in_class + 1, 1) / (in_class + 2)
    weights = 1 / in_class
    centre, scale = scores.mean(), scores.std() or 1.0
    standard = (scores - centre) / scale

    def loss(line: FloatArray) -> tuple[float, FloatArray]:
        log_odds = line[0] * standard + line[1]
        residuals = weights * (logistic(log_odds) - targets)
        value = (weights * (np.logaddexp(0, log_odds) - targets * log_odds)).sum()
        return value, np.array([(residuals * standard).sum(), residuals.sum()])

    slope, intercept = minimize(loss, [0.0, 0.0], jac=True, method="L-BFGS-B", tol=1e-12).x
    return slope / scale, intercept - slope * centre / scale
