"""Errors that are normal but for an occasional outlier: Tukey's contaminated normal (1960)."""

import numpy as np

from evidence_core import FloatArray
from evidence_glass.formulas.population import log_normal

#: An outlier's standard deviation, in sigmas.
OUTLIER_WIDTH = 3.0
#: The share of measurements that an audit takes to be outliers.
OUTLIER_SHARE = 0.01


def log_outlier_factor(
    difference: FloatArray, m: FloatArray, n: FloatArray, sigma: FloatArray, share: FloatArray
) -> FloatArray:
    """Log of the factor by which this `share` of outliers changes the density of x - y.

    It allows for one outlier, on the side with fewer measurements, where it moves the mean most.
    """
    fewer, usual = np.minimum(m, n), sigma**2 * (1 / m + 1 / n)
    wider = usual + (OUTLIER_WIDTH**2 - 1) * (sigma / fewer) ** 2
    log_ratio = log_normal(difference, 0.0, wider) - log_normal(difference, 0.0, usual)
    none = (1 - share) ** fewer
    log_factor: FloatArray = np.logaddexp(np.log(none), np.log1p(-none) + log_ratio)
    return log_factor
