"""The keys of an audit's JSON. Where a figure is None, the key that ends in `_reason` says why.

Keys that are not required are absent from the records of release 0.1.
"""

from typing import Any, NotRequired, TypedDict


class Spread(TypedDict):
    """The log10 LRs of the draws that got one. An error is a Monte Carlo standard error."""

    mean: float
    mean_error: float
    sd: float
    sd_error: float
    quantiles: dict[str, float]
    quantile_errors: dict[str, float]


class ResultContent(TypedDict):
    """The result under other inputs or methods, with the keys that an evaluation has."""

    log10_lr: float | None
    withheld: str | None
    excluded: NotRequired[str | None]
    verbal: str | None
    supports: str | None
    stated: NotRequired[str | None]


class SpecificationContent(ResultContent):
    """Another reasonable way to weigh the findings, and the verdict that it alone would give."""

    label: str
    verdict: str
    verdict_cause: str | None


class CautiousContent(TypedDict):
    """The cautious LR in words, and what weakens the result most.

    `weakened_by` is "specifications", "assumptions" or "reference", and None where nothing does.
    `label` names the specification, or the assumption that matters most.
    """

    stated: str
    verbal: str
    supports: str
    weakened_by: str | None
    label: str | None


class CliffContent(ResultContent):
    """The nearest point found that changes the conclusion. Distances are in standard deviations."""

    distance: float
    kind: str
    size: float | None
    size_reason: str | None
    inputs: dict[str, Any] | None
    inputs_reason: str | None
    quantities: dict[str, Any]
    quantities_in_case: dict[str, Any]
    rounded_quantities: dict[str, Any] | None
    rounded_inputs: NotRequired[dict[str, list[Any]] | None]
    scores: list[float]


class ScopeContent(TypedDict):
    """What varying one kind of input showed. Each probability also has `_error` and `_ci` keys."""

    verdict: str
    verdict_cause: str | None
    spread: Spread | None
    spread_reason: str | None
    raw_spread: NotRequired[Spread | None]
    draws: NotRequired[int]
    flip_probability: float | None
    band_change_probability: float | None
    fold_change_probability: float | None
    withheld_probability: float | None
    weaker_probability: NotRequired[float | None]
    distance_to_flip: float | None
    distance_to_band_change: float | None
    distance_to_fold_change: float | None
    distance_to_withholding: float | None
    cliffs: dict[str, CliffContent | None]
    sobol: dict[str, dict[str, Any]]
    sobol_reason: str | None


class FactorContent(TypedDict):
    """One uncertain input. The changes are in log10 LR, one standard deviation away."""

    name: str
    role: str
    meaning: str
    group: str
    dimensions: int
    value: float | None
    uncertainty: str
    default: bool
    fixed: bool
    change_below: float | None
    change_above: float | None
    change_per_sd: float | None
    change_per_sd_reason: str | None
    cliffs: dict[str, dict[str, Any]]


class AuditContent(TypedDict):
    """One evaluation's audit. `figures` holds the plotted numbers."""

    verdict: str
    verdict_scope: NotRequired[str | None]
    sentences: list[str]
    log10_lr: float | None
    supports: NotRequired[str | None]
    verbal: NotRequired[str | None]
    stated: NotRequired[str | None]
    cautious_log10_lr: NotRequired[float | None]
    cautious: NotRequired[CautiousContent | None]
    specifications: NotRequired[list[SpecificationContent]]
    rule: dict[str, float | None]
    seed: int
    draws: int
    reach: float
    sensitivity_of: str
    default_uncertainties: list[str]
    factors: list[FactorContent]
    measurement: ScopeContent
    assumptions: ScopeContent
    combined: ScopeContent
    reference: NotRequired[ScopeContent]
    words: NotRequired[dict[str, str]]
    fixed_files: NotRequired[list[str]]
    stress: dict[str, Any] | None
    figures: dict[str, dict[str, Any] | None]
