"""The settings that the four models share, and the tests and limits that follow from them."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

import evidence_core as ec
from evidence_core import BoolArray, FloatArray
from evidence_glass import indices
from evidence_glass.formulas import LN_10
from evidence_glass.formulas.homogeneity import too_wide
from evidence_glass.formulas.population import SMALLEST_BANDWIDTH, KernelPopulation
from evidence_glass.models.background import Background, OtherGlass
from evidence_glass.models.findings import SURFACE_MAY_MATCH, Findings

AT_LIMIT = (
    "This figure is a limit of reporting, and not an estimate. The formula gives a stronger one, "
    "but real glass does not vary as regularly as the formula assumes."
)


@attrs.frozen(slots=False)
class Settings:
    fragments_found: int | None = ec.measurement(
        "number of fragments found, where not all were measured",
        ec.Domain(1, 10**6, whole=True),
        ec.FIXED,
        default=None,
    )
    background: OtherGlass | None = ec.setting(
        "refractive indices of a collection of other glasses", Background(), default=None
    )
    bandwidth: float | None = ec.setting(
        "width of the background's kernel, in place of Silverman's rule",
        ec.Domain(SMALLEST_BANDWIDTH, 0.1),
        default=None,
    )
    spread_limit: float = ec.setting(
        "how many times their usual standard deviation the fragments of one glass may spread",
        indices.SPREAD_LIMIT,
        default=indices.USUAL_SPREAD_LIMIT,
    )
    spread_significance: float = ec.setting(
        "significance level of the test for a mixture",
        indices.SIGNIFICANCE,
        default=indices.USUAL_SPREAD_SIGNIFICANCE,
    )


def lowest_lr_input(when: str = "") -> Any:
    return ec.setting(
        f"lowest likelihood ratio that is reported{when}", ec.Domain(0, 0.1), default=1e-3
    )


@attrs.frozen(eq=False)
class Fitted:
    """The settings and the background; and once a case is prepared, its findings and quantities."""

    settings: Mapping[str, Any]
    population: KernelPopulation | None
    findings: Findings
    quantities: Mapping[str, Any] | None = None

    def is_mixture(self, sd: ArrayLike, n: ArrayLike, sigma: ArrayLike) -> BoolArray:
        tolerated_sd = np.multiply(self.settings["spread_limit"], sigma)
        return too_wide(sd, n, tolerated_sd, self.settings["spread_significance"])

    def is_one_glass(self, values: FloatArray) -> bool:
        sigma = self.findings.sigma
        return len(values) < 2 or not self.is_mixture(values.std(ddof=1), len(values), sigma)

    def require_one_glass(self, values: FloatArray, what: str, advice: str) -> None:
        if not self.is_one_glass(values):
            sd, limit = values.std(ddof=1), self.settings["spread_limit"]
            raise ec.InputError(
                f"{what} are a mixture, not one glass: the standard deviation of these "
                f"{len(values)}, {sd:.3g}, is significantly above {limit:g} "
                f"times sigma ({self.findings.sigma:g}). {advice}"
            )

    @property
    def grouping_rule(self) -> tuple[float, float, float]:
        """The tolerated spread and the two significance levels, as `divide` takes them."""
        rule = self.settings
        tolerated_sd = rule["spread_limit"] * self.findings.sigma
        return tolerated_sd, rule["grouping_significance"], rule["spread_significance"]

    def at_limit(self, log_lr: FloatArray) -> tuple[FloatArray, BoolArray]:
        """The log LR held at the limit of reporting, and the rows that are so held."""
        log_limit = np.log10(self.settings["lowest_lr"]) * LN_10
        held = np.isfinite(log_lr) & (log_lr < log_limit)
        return np.where(held, log_limit, log_lr), held


def outcome(
    q: ec.Quantities,
    fitted: Fitted,
    log_lr: FloatArray,
    log_published: FloatArray,
    held: ArrayLike,
    withheld: Mapping[str, ArrayLike],
    terms: Mapping[str, FloatArray],
) -> ec.Outcome:
    """The outcome of natural log LRs and their guards, which the cases may share."""

    def each(values: ArrayLike) -> ec.Array:
        return np.asarray(values) if np.shape(values) == (q.cases,) else np.full(q.cases, values)

    findings = fitted.findings
    if findings.withheld:
        withheld = {findings.withheld: True}
    elif findings.surface_may_match:
        withheld = {**withheld, SURFACE_MAY_MATCH: log_lr < 0}
    return ec.Outcome(
        each(log_lr / LN_10),
        raw_log10_lr=each(log_published / LN_10),
        bounded={AT_LIMIT: each(held)},
        withheld={why: each(rows) for why, rows in withheld.items() if np.count_nonzero(rows)},
        # Only a single case shows its terms. An axis of one window or one group is left out.
        terms={name: np.squeeze(term)[None] for name, term in terms.items()}
        if q.cases == 1
        else {},
    )
