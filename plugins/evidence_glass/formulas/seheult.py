"""Seheult (1978). x and y are the means of m control and n recovered measurements."""

from evidence_core import FloatArray
from evidence_glass.formulas.population import Population, log_normal


def seheult_log_lr(
    x: FloatArray, y: FloatArray, m: FloatArray, n: FloatArray, sigma: FloatArray, f: Population
) -> tuple[FloatArray, dict[str, FloatArray]]:
    """The log LR, and the logs of its four densities.

        LR = N(x - y; 0, sigma² (1/m + 1/n)) F(w, m + n) / (F(x, m) F(y, n))

    w is the mean of all the measurements, and F(z, q) the population's density for a mean of q.
    """
    difference = log_normal(x - y, 0.0, sigma**2 * (1 / m + 1 / n))
    pooled = f.log_density((m * x + n * y) / (m + n), sigma**2 / (m + n))
    control, recovered = f.log_density(x, sigma**2 / m), f.log_density(y, sigma**2 / n)
    terms = {"difference": difference, "pooled": pooled, "control": control, "recovered": recovered}
    return difference + pooled - control - recovered, terms
