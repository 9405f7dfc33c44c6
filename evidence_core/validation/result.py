"""A whole validation, and its summary as plain data."""

from collections.abc import Iterable, Mapping
from typing import Any

from attrs import asdict, frozen
from numpy.typing import ArrayLike

from evidence_core.arrays import BoolArray, FloatArray
from evidence_core.validation.calibration.bounds import bounds_of
from evidence_core.validation.calibration.calibrator import (
    Calibrator,
    calibrator_of,
    checked_scores,
)
from evidence_core.validation.calibration.cross_validation import DEFAULT_FOLDS, held_out_lrs
from evidence_core.validation.criteria import judge
from evidence_core.validation.labelled_scores import Classes, checked
from evidence_core.validation.metrics.bootstrap import DEFAULT_RESAMPLES, Bootstrap
from evidence_core.validation.metrics.delong import Auc, auc_of
from evidence_core.validation.metrics.entropy import checked_lrs
from evidence_core.validation.metrics.hull import Hull, hull_of
from evidence_core.validation.metrics.measures import Measures, measure
from evidence_core.validation.metrics.roc import DEFAULT_MAX_FPR, Threshold, threshold_of
from evidence_core.validation.sources import Sources

FORMAT_VERSION = 1


@frozen
class DataIdentity:
    """Which data a validation used."""

    name: str
    sha256: str
    rows: int


@frozen
class Design:
    """How a validation was run. `sources` is None where rows were taken as independent."""

    positives: int
    negatives: int
    sources: int | None
    paired: bool
    resamples: int
    seed: int
    folds: int | None = None


@frozen(eq=False)
class Validation(Measures):
    """The measures of `log10_lrs`, and the ROC analysis of the `scores` behind them."""

    delong: Auc
    hull: Hull
    threshold: Threshold
    elub: tuple[float, float]
    calibrator: Calibrator | None
    design: Design
    scores: FloatArray
    log10_lrs: FloatArray
    labels: BoolArray

    def summary(
        self,
        data: Iterable[DataIdentity] = (),
        notes: Iterable[str] = (),
        criteria: Mapping[str, float] | None = None,
    ) -> dict[str, Any]:
        """Strict JSON, which a model can attach to its evaluations. `notes` print as warnings."""
        summary: dict[str, Any] = {"format_version": FORMAT_VERSION}
        for name, estimate in self.by_name().items():
            summary |= estimate.to_json(name)
        judged = judge(criteria or {}, self.by_name())
        low, high = self.elub
        return summary | {
            # DeLong's formula does not hold for rows that share a source.
            "auc_standard_error": None if self.design.sources else self.delong.standard_error,
            "elub": [low, high],
            "beyond_elub": float(((self.log10_lrs < low) | (self.log10_lrs > high)).mean()),
            "threshold": self.threshold.to_json(),
            "hull": self.hull.rows(),
            "calibrator": self.calibrator.to_json() if self.calibrator else None,
            "design": asdict(self.design),
            "data": [asdict(each) for each in data],
            "criteria": judged,
            "passed": all(each["met"] for each in judged) if judged else None,
            "notes": list(notes),
        }


def _validation(
    scores: FloatArray,
    log10_lrs: FloatArray,
    truth: BoolArray,
    sources: Sources,
    design: Design,
    max_fpr: float,
    method: str | None = None,
) -> Validation:
    classes = Classes.split(scores, truth)
    threshold = threshold_of(classes, max_fpr)
    calibrator = calibrator_of(classes, method) if method else None
    if calibrator:
        elub = calibrator.bounds
    else:
        elub = bounds_of(classes if scores is log10_lrs else Classes.split(log10_lrs, truth))
    tally = classes.tally()
    del classes
    delong = auc_of(tally)
    bootstrap = Bootstrap.of(sources, design.resamples, design.seed)
    measures = measure(log10_lrs, truth, sources, bootstrap, scores, tally, delong)
    return Validation(
        **measures.by_name(),
        delong=delong,
        hull=hull_of(tally),
        threshold=threshold,
        elub=elub,
        calibrator=calibrator,
        design=design,
        scores=scores,
        log10_lrs=log10_lrs,
        labels=truth,
    )


def _design(
    truth: BoolArray, sources: Sources, resamples: int, seed: int, folds: int | None = None
) -> Design:
    positives = int(truth.sum())
    count = sources.count if sources.named else None
    return Design(positives, truth.size - positives, count, sources.paired, resamples, seed, folds)


def validate_lrs(
    log10_lrs: ArrayLike,
    labels: ArrayLike,
    sources: ArrayLike | None = None,
    *,
    max_fpr: float = DEFAULT_MAX_FPR,
    resamples: int = DEFAULT_RESAMPLES,
    seed: int = 0,
    scores: ArrayLike | None = None,
) -> Validation:
    """Measure LRs as they are. They must come from a system that was not fitted to these rows.

    With `scores`, the ROC curve, its area, hull and threshold are those of the scores.
    """
    values, truth = checked_lrs(log10_lrs, labels)
    ranking = values if scores is None else checked(scores, labels)[0]
    origin = Sources.of(sources, truth.size)
    design = _design(truth, origin, resamples, seed)
    return _validation(ranking, values, truth, origin, design, max_fpr)


def validate_scores(
    scores: ArrayLike,
    labels: ArrayLike,
    sources: ArrayLike | None = None,
    *,
    method: str = "hull",
    folds: int = DEFAULT_FOLDS,
    max_fpr: float = DEFAULT_MAX_FPR,
    resamples: int = DEFAULT_RESAMPLES,
    seed: int = 0,
) -> Validation:
    """Calibrate scores under cross-validation, and measure the held-out LRs.

    The result's calibrator and bounds are fitted to all rows, for use on new scores.
    """
    values, truth = checked_scores(scores, labels)
    origin = Sources.of(sources, truth.size)
    log10_lrs = held_out_lrs(values, truth, origin, method, folds, seed)
    design = _design(truth, origin, resamples, seed, folds)
    return _validation(values, log10_lrs, truth, origin, design, max_fpr, method)
