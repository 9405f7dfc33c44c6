"""Laws for how many fragments were transferred, kept and found, given the mean of that number."""

import numpy as np

from evidence_core import FloatArray


def geometric_log_transfer(n: FloatArray, mean: FloatArray, or_more: bool = False) -> FloatArray:
    """Tn = mean^n / (1 + mean)^(n + 1): the law that assumes least for a given mean."""
    with np.errstate(divide="ignore", invalid="ignore"):
        log_tail = np.where(n == 0, 0, n * np.log(mean / (1 + mean)))
    return log_tail if or_more else log_tail - np.log1p(mean)


def poisson_log_transfer(n: FloatArray, mean: FloatArray, or_more: bool = False) -> FloatArray:
    """Tn = mean^n exp(-mean) / n!: Evett's own law, which is far narrower than real transfer."""
    from scipy.special import gammainc, gammaln, xlogy

    log_t: FloatArray = (
        np.log(gammainc(n, mean)) if or_more else xlogy(n, mean) - mean - gammaln(n + 1)
    )
    return log_t


def convolved(first: FloatArray, second: FloatArray) -> FloatArray:
    """T0, T1, ... of the sum of two counts. In all three, the last term is "that many or more"."""
    last = first.shape[-1] - 1
    total = np.zeros(np.broadcast_shapes(first.shape, second.shape))
    for n in range(last + 1):
        total[..., n:last] += first[..., n, None] * second[..., : last - n]
        total[..., last] += first[..., n] * second[..., last - n :].sum(axis=-1)
    return total
