"""Grove's model (1980), at source and at activity level."""

from collections.abc import Mapping
from typing import Any

import attrs

import evidence_core as ec
from evidence_core.document import text_from
from evidence_glass.formulas import LN_10
from evidence_glass.formulas.grove import grove_activity_log_lr, grove_log_v
from evidence_glass.models.base import BROKE, DID_NOT_BREAK
from evidence_glass.models.comparison import (
    NOTATION,
    Comparison,
    ComparisonModel,
    ComparisonSettings,
    arguments,
    guarded,
    log_for_outliers,
)
from evidence_glass.models.fitted import Fitted
from evidence_glass.models.seheult import LINDLEY


@attrs.frozen(slots=False)
class _Activity(Comparison):
    p_transfer: float | None = ec.assumption(
        "probability that fragments were transferred from the window, persisted and were found",
        ec.PROBABILITY,
        ec.LogNormal(1.3),
        default=None,
    )
    p_other: float | None = ec.assumption(
        "probability that the person carries glass from some other source",
        ec.Domain(0, 1, open_low=True, open_high=True),
        ec.LogNormal(1.3),
        default=None,
    )


@attrs.frozen(slots=False)
class GroveInputs(ComparisonSettings, _Activity):
    pass


class Grove(ComparisonModel):
    name = "glass.grove"
    title = "Glass by refractive index: Grove's ratio"
    inputs = GroveInputs
    formula = (
        "V = sqrt(n / 2π) / sigma · exp(-d² / (2 sigma² (1/m + 1/n))) / f\n"
        "d = control_mean - recovered_mean\n"
        "f: density of the population at recovered_mean\n"
        "Source level: LR = V\n"
        "Activity level: LR = 1 + p_transfer ((1/p_other - 1) V - 1)"
    )
    equations = (
        r"V = \dfrac{\sqrt{n/2\pi}}{\sigma\,f(y)}\ "
        r"\exp\left(-\dfrac{(x - y)^2}{2\sigma^2\,(1/m + 1/n)}\right)",
        r"\mathrm{LR} = V\ \ \mathrm{(source)},\quad "
        r"\mathrm{LR} = 1 + P_t\,\left((1/P_a - 1)\,V - 1\right)\ \ \mathrm{(activity)}",
    )
    notation: Mapping[str, tuple[str, str]] = {
        **NOTATION,
        "p_transfer": ("Pₜ", "probability that fragments were transferred, kept and found"),
        "p_other": ("Pₐ", "probability that the person carries glass from some other source"),
        "log10_f": ("log₁₀ f(y)", "log₁₀ density of the population at the recovered mean"),
        "log10_v": ("log₁₀ V", "log₁₀ of Grove's ratio of maximised likelihoods"),
    }
    sister = ("glass.seheult", "Seheult's model")
    references = (
        "Grove, D. M. (1980). The interpretation of forensic evidence using a likelihood ratio.",
        LINDLEY,
    )
    departure = (
        "V is a ratio of maximised likelihoods, so it overstates the evidence: its mean over "
        "different-source pairs is sqrt(1 + n/m), or 1.414 for m = n, and not 1."
    )
    alternatives = (*ComparisonModel.alternatives, ec.Either((), ("p_transfer", "p_other")))

    def account(self, inputs: Any, q: ec.Quantities, fitted: Fitted) -> tuple[ec.Reduction, float]:
        _, log10_lr = super().account(inputs, q, fitted)
        notes = [text_from("evidence_glass/grove_note.jinja", excess=(1 + q.n / q.m).item() ** 0.5)]
        if inputs.p_transfer is None:
            return ec.Reduction(notes=notes), log10_lr
        propositions: dict[str, Any] = {"prosecution": BROKE, "defence": DID_NOT_BREAK}
        return ec.Reduction(notes=notes, level="activity", **propositions), log10_lr

    def compute(self, q: ec.Quantities, fitted: Fitted) -> ec.Outcome:
        x, y, m, n, sigma, population = arguments(q, fitted)
        log_f = population.log_density(y)
        log_lr = log_v = grove_log_v(x, y, m, n, sigma, log_f) + log_for_outliers(q, fitted)
        if "p_transfer" in q:
            log_lr = grove_activity_log_lr(log_v, q.compact("p_transfer"), q.compact("p_other"))
        return guarded(q, fitted, log_lr, log10_f=log_f / LN_10, log10_v=log_v / LN_10)
