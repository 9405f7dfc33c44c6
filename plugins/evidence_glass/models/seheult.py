"""Seheult's model (1978)."""

from collections.abc import Mapping

import evidence_core as ec
from evidence_glass.formulas import LN_10
from evidence_glass.formulas.seheult import seheult_log_lr
from evidence_glass.models.comparison import (
    NOTATION,
    ComparisonInputs,
    ComparisonModel,
    arguments,
    guarded,
    log_for_outliers,
)
from evidence_glass.models.fitted import Fitted

LINDLEY = "Lindley, D. V. (1977). A problem in forensic science. Biometrika 64, 207-213."


class Seheult(ComparisonModel):
    name = "glass.seheult"
    title = "Glass by refractive index: Seheult's likelihood ratio"
    inputs = ComparisonInputs
    formula = (
        "LR = difference · pooled / (control · recovered)\n"
        "difference = N(control_mean - recovered_mean; 0, sigma² (1/m + 1/n))\n"
        "pooled, control, recovered: density of the population at the mean\n"
        "  of all m + n measurements, at control_mean and at recovered_mean,\n"
        "  each widened by the error of that mean"
    )
    equations = (
        r"\mathrm{LR} = \dfrac{N\left(x - y;\ 0,\ \sigma^2/m + \sigma^2/n\right)\ F(w,\ m + n)}"
        r"{F(x,\ m)\ F(y,\ n)}",
    )
    notation: Mapping[str, tuple[str, str]] = {
        **NOTATION,
        "w": ("w", "mean of all the measurements"),
        "N": ("N(a; b, v)", "normal density at a, with mean b and variance v"),
        "F": ("F(z, q)", "density of the population at z, for a mean of q measurements"),
        "log10_difference": ("", "log₁₀ density of the difference of the means, for one glass"),
        "log10_pooled": ("", "log₁₀ density of the population at the mean of all measurements"),
        "log10_control": ("", "log₁₀ density of the population at the control mean"),
        "log10_recovered": ("", "log₁₀ density of the population at the recovered mean"),
    }
    sister = ("glass.grove", "Grove's model")
    references = (
        "Seheult, A. (1978). On a problem in forensic science.",
        LINDLEY,
    )

    def compute(self, q: ec.Quantities, fitted: Fitted) -> ec.Outcome:
        log_lr, densities = seheult_log_lr(*arguments(q, fitted))
        terms = {f"log10_{name}": log / LN_10 for name, log in densities.items()}
        return guarded(q, fitted, log_lr + log_for_outliers(q, fitted), **terms)
