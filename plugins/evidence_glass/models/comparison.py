"""What Seheult's and Grove's models share: one control, one group and a known sigma."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

import evidence_core as ec
from evidence_core import FloatArray
from evidence_glass.formulas.population import NormalPopulation, Population
from evidence_glass.indices import INDEX, SIGMA
from evidence_glass.models.base import MIXTURE, Fitted, GlassModel, Settings, outcome
from evidence_glass.models.kinds import CONTROL, RECOVERED

_RARE = (
    "The recovered glass lies more than 3 standard deviations from the population mean, where a "
    "normal distribution makes real glass far too rare. A background table is needed in place of "
    "mu and tau."
)
_RARE_BEYOND = 3.0
_MIXED_CONTROL = "The control measurements spread too widely to be one glass with this sigma."


@attrs.frozen(slots=False)
class Comparison:
    control: FloatArray = ec.measurement(
        "refractive indices of the control glass",
        CONTROL,
        lambda q: ec.Normal(q.sigma / np.sqrt(q.m)),
    )
    recovered: FloatArray = ec.measurement(
        "refractive indices of the recovered fragments",
        RECOVERED,
        lambda q: ec.Normal(q.sigma / np.sqrt(q.n)),
    )
    sigma: float = ec.assumption(
        "standard deviation of measurements on one glass", SIGMA, ec.LogNormal(1.2)
    )
    mu: float | None = ec.assumption(
        "mean refractive index of glass in the population",
        INDEX,
        lambda q: ec.Normal(q.tau / 10),
        default=None,
    )
    tau: float | None = ec.assumption(
        "standard deviation of refractive index in the population",
        ec.Domain(1e-6, 1),
        ec.LogNormal(1.1),
        default=None,
    )


@attrs.frozen(slots=False)
class ComparisonInputs(Settings, Comparison):
    pass


class ComparisonModel(GlassModel):
    level = "source"
    prosecution = "the recovered fragments came from the same glass object as the control"
    defence = "the recovered fragments came from some other glass object"
    assumptions = (
        "The recovered fragments all come from one glass object.",
        "Measurements on one glass are independent and normal, with the known standard deviation "
        "sigma.",
        "The background table, or the normal distribution given by mu and tau, represents the "
        "glass from which the fragments would otherwise have come.",
    )
    limits = (
        "Refractive index alone is compared. Many panes share one index.",
        "Real glass is not normally distributed. Given only mu and tau, a likelihood ratio above 1 "
        "is withheld for glass more than 3 standard deviations from the mean.",
    )
    example: Mapping[str, Any] = {
        "control": [1.51846, 1.51844, 1.51848, 1.51851, 1.51843],
        "recovered": [1.51845, 1.51850, 1.51849],
        "sigma": 4e-5,
        "mu": 1.5182,
        "tau": 4e-3,
    }
    alternatives: tuple[ec.Either, ...] = (ec.Either(("mu", "tau"), ("background",)),)
    ranges: Mapping[str, ec.Span] = {
        "control_mean": ec.Span(1.5177, 1.5187),
        "recovered_mean": ec.Span(1.5177, 1.5187),
        "sigma": ec.Span(2e-5, 8e-5, log=True),
        "mu": ec.Span(1.517, 1.520),
        "tau": ec.Span(2e-3, 6e-3, log=True),
    }
    axes = ("control_mean", "recovered_mean")
    surface: Mapping[str, float] = {"m": 1, "n": 1}

    def prepare(self, inputs: Any, fitted: Fitted) -> ec.Reduction:
        fitted.require_one_glass(
            inputs.recovered,
            inputs.sigma,
            "inputs.recovered: the fragments",
            "Sort them with `evidence glass group`, or weigh them all with glass.walsh or "
            "glass.evett and grouping = true",
        )
        fitted.require_one_glass(
            inputs.control,
            inputs.sigma,
            "inputs.control: the measurements",
            "Check them and sigma, or use glass.walsh, which takes the control's own spread",
        )
        samples = [inputs.control], [inputs.recovered]
        return ec.Reduction(details=fitted.details(*samples), notes=fitted.cautions(*samples))

    def simulate(
        self, rng: np.random.Generator, size: int, prosecution: bool, case: ec.PreparedCase
    ) -> Mapping[str, ArrayLike]:
        q = case.quantities
        population = _population(q, case.fitted)
        control = population.draw(rng, size)
        recovered = control if prosecution else population.draw(rng, size)
        return {
            "control_mean": rng.normal(control, q.sigma / np.sqrt(q.m)),
            "recovered_mean": rng.normal(recovered, q.sigma / np.sqrt(q.n)),
        }


def arguments(
    q: ec.Quantities, fitted: Fitted
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray, FloatArray, Population]:
    """x, y, m, n, sigma and the population, as the formulas take them."""
    x, y, m, n, sigma = map(q.compact, ("control_mean", "recovered_mean", "m", "n", "sigma"))
    return x, y, m, n, sigma, _population(q, fitted)


def guarded(
    q: ec.Quantities, fitted: Fitted, log_lr: FloatArray, **terms: FloatArray
) -> ec.Outcome:
    """The outcome, withheld for a mixture and for rare glass."""
    _, y, m, n, sigma, population = arguments(q, fitted)
    withheld = {
        MIXTURE: fitted.is_mixture(q.compact("recovered_sd"), n, sigma),
        _MIXED_CONTROL: fitted.is_mixture(q.compact("control_sd"), m, sigma),
    }
    if isinstance(population, NormalPopulation):
        reach = _RARE_BEYOND * np.sqrt(population.tau**2 + sigma**2 / n)
        withheld[_RARE] = (log_lr > 0) & (np.abs(y - population.mu) > reach)
    return outcome(q, log_lr, withheld, terms)


def _population(q: ec.Quantities, fitted: Fitted) -> Population:
    return fitted.population or NormalPopulation(q.compact("mu"), q.compact("tau"))
