"""Grove (1980). x and y are the means of m control and n recovered measurements."""

import numpy as np

from evidence_core import FloatArray


def grove_log_v(
    x: FloatArray, y: FloatArray, m: FloatArray, n: FloatArray, sigma: FloatArray, log_f: FloatArray
) -> FloatArray:
    """V = sqrt(n / 2π) / sigma · exp(-(x - y)² / (2 sigma² (1/m + 1/n))) / f(y)."""
    peak = np.log(np.sqrt(n / (2 * np.pi)) / sigma)
    log_v: FloatArray = peak - (x - y) ** 2 / (2 * sigma**2 * (1 / m + 1 / n)) - log_f
    return log_v


def grove_activity_log_lr(log_v: FloatArray, p_t: FloatArray, p_a: FloatArray) -> FloatArray:
    """LR = 1 + Pt ((1/Pa - 1) V - 1), as (1 - Pt) + Pt V (1 - Pa) / Pa."""
    with np.errstate(divide="ignore"):
        transfer = np.log(p_t) + log_v + np.log1p(-p_a) - np.log(p_a)
        log_lr: FloatArray = np.logaddexp(np.log1p(-p_t), transfer)
    return log_lr
