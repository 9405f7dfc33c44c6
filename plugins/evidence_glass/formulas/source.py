"""Seheult's and Grove's ratios. x and y are the means of m control and n recovered measurements."""

from typing import NamedTuple

import numpy as np

from evidence_core import BoolArray, FloatArray
from evidence_glass.formulas.population import Population, log_normal

RARE_BEYOND = 3.0


class SeheultDensities(NamedTuple):
    """The logarithms of the four densities in Seheult's ratio."""

    difference: FloatArray
    pooled: FloatArray
    control: FloatArray
    recovered: FloatArray

    @property
    def log_lr(self) -> FloatArray:
        return self.difference + self.pooled - self.control - self.recovered


def seheult(
    x: FloatArray,
    y: FloatArray,
    m: FloatArray,
    n: FloatArray,
    sigma: FloatArray,
    population: Population,
) -> SeheultDensities:
    """Lindley's factor in Seheult's form (1978), with replicates, for any population."""
    variance = sigma**2
    return SeheultDensities(
        difference=log_normal(x - y, 0.0, variance * (1 / m + 1 / n)),
        pooled=population.log_density((m * x + n * y) / (m + n), variance / (m + n)),
        control=population.log_density(x, variance / m),
        recovered=population.log_density(y, variance / n),
    )


def grove_log_v(
    x: FloatArray, y: FloatArray, m: FloatArray, n: FloatArray, sigma: FloatArray, log_f: FloatArray
) -> FloatArray:
    """Grove's V (1980): the likelihood of one source at its maximum, over the density f at y."""
    peak = np.log(np.sqrt(n / (2 * np.pi)) / sigma)
    log_v: FloatArray = peak - (x - y) ** 2 / (2 * sigma**2 * (1 / m + 1 / n)) - log_f
    return log_v


def grove_activity_log_lr(
    log_v: FloatArray, p_transfer: FloatArray, p_other: FloatArray
) -> FloatArray:
    """Grove's 1 + Pt ((1/Pa - 1) V - 1), as (1 - Pt) + Pt V (1 - Pa) / Pa."""
    with np.errstate(divide="ignore"):
        no_transfer = np.log1p(-p_transfer)
        transfer = np.log(p_transfer) + log_v + np.log1p(-p_other) - np.log(p_other)
    log_lr: FloatArray = np.logaddexp(no_transfer, transfer)
    return log_lr


def is_rare(
    y: FloatArray, n: FloatArray, sigma: FloatArray, mu: FloatArray, tau: FloatArray
) -> BoolArray:
    """Whether y lies in the tail, where a normal population makes real glass far too rare."""
    return np.abs(y - mu) > RARE_BEYOND * np.sqrt(tau**2 + sigma**2 / n)
