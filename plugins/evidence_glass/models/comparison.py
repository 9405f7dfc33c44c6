"""What Seheult's and Grove's models share: one control, one group and a known sigma."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

import evidence_core as ec
from evidence_core import FloatArray
from evidence_glass.formulas.outliers import OUTLIER_SHARE, log_outlier_factor
from evidence_glass.formulas.population import NormalPopulation, Population
from evidence_glass.fragments import Fragments
from evidence_glass.indices import INDEX, SIGMA
from evidence_glass.models.base import MIXTURE, GlassModel
from evidence_glass.models.fitted import Fitted, Settings, lowest_lr_input, outcome
from evidence_glass.models.kinds import CONTROL, RECOVERED
from evidence_glass.models.single_readings import mean_error, moved_sds

_RARE = (
    "The recovered glass lies more than 3 standard deviations from the population mean, where a "
    "normal distribution makes real glass far too rare. A background table is needed in place of "
    "mu and tau."
)
_RARE_BEYOND = 3.0
_MIXED_CONTROL = "The control measurements spread too widely to be one glass with this sigma."
_NO_SPREAD_BETWEEN = (
    "sigma is not below the spread between different glasses, so the index tells nothing."
)
# An audit moves single measurements where so many standard deviations could make them a mixture.
_NEAR_MIXTURE = 3.0
NOTATION = {
    "control_mean": ("x", "mean of the control measurements"),
    "recovered_mean": ("y", "mean of the recovered fragments"),
    "m": ("m", "number of control measurements"),
    "n": ("n", "number of recovered fragments"),
    "sigma": ("σ", "standard deviation of measurements on one glass"),  # noqa: RUF001
    "mu": ("μ", "mean refractive index of glass in the population"),
    "tau": ("τ", "standard deviation of refractive index in the population"),
}


@attrs.frozen(slots=False)
class Comparison:
    control: Fragments = ec.measurement(
        "refractive indices of the control glass",
        CONTROL,
        lambda q: mean_error("control", q, q.compact("sigma")),
    )
    recovered: Fragments = ec.measurement(
        "refractive indices of the recovered fragments",
        RECOVERED,
        lambda q: mean_error("recovered", q, q.compact("sigma")),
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
class ComparisonSettings(Settings):
    lowest_lr: float = lowest_lr_input()


@attrs.frozen(slots=False)
class ComparisonInputs(ComparisonSettings, Comparison):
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
        "The original surface of a pane differs in index from the rest of it, so a difference "
        "never excludes a pane outright.",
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
    reduced: Mapping[str, ec.Quantity] = {
        **GlassModel.reduced,
        "outlier_share": ec.Quantity(
            "share of measurements whose errors are three times sigma",
            ec.Domain(0, 0.1),
            optional=True,
        ),
    }
    axes = ("control_mean", "recovered_mean")
    surface: Mapping[str, float] = {"m": 1, "n": 1}

    @abstractmethod
    def compute(self, q: ec.Quantities, fitted: Fitted) -> ec.Outcome: ...

    def checked(self, inputs: Any, fitted: Fitted) -> Fitted:
        fitted.require_one_glass(
            fitted.findings.groups[0],
            "inputs.recovered: the fragments",
            "Sort them with `evidence glass group`, or weigh them all with glass.walsh or "
            "glass.evett and grouping = true",
        )
        fitted.require_one_glass(
            fitted.findings.windows[0],
            "inputs.control: the measurements",
            "Check them and sigma, or use glass.walsh, which takes the control's own spread",
        )
        return fitted

    def own_quantities(self, fitted: Fitted) -> dict[str, Any]:
        findings = fitted.findings
        if not findings.surfaces:
            return {}
        return {**CONTROL.reduce("control", findings.windows[0]), "sigma": findings.sigma}

    def tests_readings(self, side: str, fitted: Fitted) -> bool:
        """Only the test for a mixture looks at more than the mean."""
        (sample,), sigma = fitted.findings.samples(side), fitted.findings.sigma
        reach = sample.std(ddof=1) + _NEAR_MIXTURE * sigma / np.sqrt(len(sample) - 1)
        return bool(fitted.is_mixture(reach, len(sample), sigma))

    def account(self, inputs: Any, q: ec.Quantities, fitted: Fitted) -> tuple[ec.Reduction, float]:
        return ec.Reduction(), float(np.ravel(self.compute(q, fitted).log10_lr)[0])

    def specifications(self, case: ec.PreparedCase) -> Iterator[ec.Specification]:
        yield from super().specifications(case)
        outliers = {"outlier_share": OUTLIER_SHARE}
        yield ec.Specification("an occasional outlying measurement", quantities=outliers)

    def sister_applies(self, case: ec.PreparedCase) -> bool:
        return "p_transfer" not in case.quantities

    def stand_ins(self, values: Mapping[str, Any], planned: Mapping[str, int]) -> dict[str, Any]:
        """Equal readings, since the example's would be a mixture for a small enough sigma."""
        usual = super().stand_ins(values, planned)
        return {name: np.full(len(readings), readings[0]) for name, readings in usual.items()}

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


def log_for_outliers(q: ec.Quantities, fitted: Fitted) -> FloatArray | float:
    """What an audit's allowance for outliers adds to the log LR of the source."""
    if "outlier_share" not in q:
        return 0.0
    x, y, m, n, sigma, _ = arguments(q, fitted)
    return log_outlier_factor(x - y, m, n, sigma, np.nan_to_num(q.compact("outlier_share")))


def guarded(
    q: ec.Quantities, fitted: Fitted, log_lr: FloatArray, **terms: FloatArray
) -> ec.Outcome:
    """The outcome: held at the limit of reporting, and withheld for a mixture or rare glass."""
    _, y, m, n, sigma, population = arguments(q, fitted)
    sd = {s: moved_sds(q, s, fitted.findings)[:, 0] for s in ("control", "recovered")}
    withheld = {
        _NO_SPREAD_BETWEEN: sigma >= population.tau,
        MIXTURE: fitted.is_mixture(sd["recovered"], n, sigma),
        _MIXED_CONTROL: fitted.is_mixture(sd["control"], m, sigma),
    }
    if isinstance(population, NormalPopulation):
        reach = _RARE_BEYOND * np.sqrt(population.tau**2 + sigma**2 / n)
        withheld[_RARE] = (log_lr > 0) & (np.abs(y - population.mu) > reach)
    reported, held = fitted.at_limit(log_lr)
    return outcome(q, fitted, reported, log_lr, held, withheld, terms)


def _population(q: ec.Quantities, fitted: Fitted) -> Population:
    return fitted.population or NormalPopulation(q.compact("mu"), q.compact("tau"))
