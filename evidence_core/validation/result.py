"""A whole validation, and its summary as plain data."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from attrs import frozen
from numpy.typing import ArrayLike

from evidence_core.arrays import BoolArray, FloatArray
from evidence_core.document.figures import Canvas, canvas_of
from evidence_core.progress import Advance, stage
from evidence_core.results import html_summary
from evidence_core.validation import plots
from evidence_core.validation.calibration.bounds import elub
from evidence_core.validation.calibration.calibrator import Calibrator
from evidence_core.validation.calibration.known_scores import DEFAULT_FOLDS, KnownScores
from evidence_core.validation.criteria import judge
from evidence_core.validation.labelled_scores import Classes, checked
from evidence_core.validation.metrics.bootstrap import DEFAULT_RESAMPLES, Bootstrap
from evidence_core.validation.metrics.delong import Auc, auc_of
from evidence_core.validation.metrics.entropy import checked_lrs
from evidence_core.validation.metrics.hull import Hull, hull_of
from evidence_core.validation.metrics.measures import Measures, measure
from evidence_core.validation.metrics.roc import DEFAULT_MAX_FPR, Threshold, threshold_of
from evidence_core.validation.sources import Sources
from evidence_core.validation.summary import DataIdentity, Design, ValidationSummary

if TYPE_CHECKING:
    import pandas as pd


@frozen(eq=False, repr=False)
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
    sources: Sources

    def summary(
        self,
        data: Iterable[DataIdentity] = (),
        notes: Iterable[str] = (),
        criteria: Mapping[str, float] | None = None,
    ) -> ValidationSummary:
        """Strict JSON, which a model can attach to its evaluations. `notes` print as warnings."""
        summary = ValidationSummary(format_version=1)
        for name, estimate in self.by_name().items():
            summary.update(estimate.to_json(name))
        low, high = self.elub
        (judged, passed), named = judge(criteria or {}, summary), self.design["sources"]
        summary.content.update(
            {
                # DeLong's formula does not hold for rows that share a source.
                "auc_standard_error": None if named else self.delong.standard_error,
                "elub": [low, high],
                "beyond_elub": float(((self.log10_lrs < low) | (self.log10_lrs > high)).mean()),
                "threshold": self.threshold.to_json(),
                "hull": self.hull.rows(),
                "calibrator": self.calibrator.to_json() if self.calibrator else None,
                "design": self.design.copy(),
                "data": list(data),
                "criteria": judged,
                "passed": passed,
                "notes": list(notes),
            }
        )
        return summary

    def __repr__(self) -> str:
        return repr(self.summary())

    _repr_html_ = html_summary

    def to_frame(self) -> "pd.DataFrame":
        """A row a measure, with the ends of its 95% interval."""
        return self.summary().to_frame()

    def plot(self) -> Canvas:
        """The ROC, Tippett, cross-entropy and PAV plots."""
        return canvas_of(self._draw, (9.5, 6.5))

    def _draw(self, canvas: Canvas) -> None:
        roc, *others = canvas.subplots(2, 2).flat
        curve = plots.drawable_curve(self.scores, self.labels)
        plots.draw_roc(roc, self.hull, curve, self.threshold)
        for axes, draw in zip(others, plots.OF_LRS.values(), strict=True):
            draw(axes, self.log10_lrs, self.labels)


def validate_lrs(
    log10_lrs: ArrayLike,
    labels: ArrayLike,
    sources: ArrayLike | Sources | None = None,
    *,
    max_fpr: float = DEFAULT_MAX_FPR,
    resamples: int = DEFAULT_RESAMPLES,
    seed: int = 0,
    scores: ArrayLike | None = None,
    calibrator: Calibrator | None = None,
    folds: int | None = None,
    advance: Advance | None = None,
) -> Validation:
    """Measure LRs as they are. They must come from a system that was not fitted to these rows.

    With `scores`, the ROC curve, its area, hull and threshold are those of the scores. Where the
    LRs were held out in `folds` folds, `calibrator` is the one that a case gets, with its bounds.
    """
    values, truth = checked_lrs(log10_lrs, labels)
    ranking = values if scores is None else checked(scores, labels)[0]
    origin = Sources.of(sources, truth.size)
    classes = Classes.split(ranking, truth)
    threshold, tally = threshold_of(classes, max_fpr), classes.tally()
    del classes
    delong = auc_of(tally)
    bootstrap = Bootstrap.of(origin, resamples, seed)
    measures = measure(
        values, truth, origin, bootstrap, ranking, tally, delong, stage(advance, 0.2, 0.9)
    )
    return Validation(
        **measures,
        delong=delong,
        hull=hull_of(tally),
        threshold=threshold,
        elub=calibrator.bounds if calibrator else elub(values, truth, origin),
        calibrator=calibrator,
        design=Design(
            positives=int(tally.positives.sum()),
            negatives=int(tally.negatives.sum()),
            sources=origin.count if origin.named else None,
            paired=origin.paired,
            resamples=resamples,
            seed=seed,
            folds=folds,
        ),
        scores=ranking,
        log10_lrs=values,
        labels=truth,
        sources=origin,
    )


def validate_scores(
    scores: ArrayLike,
    labels: ArrayLike,
    sources: ArrayLike | Sources | None = None,
    *,
    method: str = "hull",
    folds: int = DEFAULT_FOLDS,
    max_fpr: float = DEFAULT_MAX_FPR,
    resamples: int = DEFAULT_RESAMPLES,
    seed: int = 0,
    advance: Advance | None = None,
) -> Validation:
    """Calibrate scores under cross-validation, and measure the held-out LRs.

    The result's calibrator and bounds are fitted to all rows, for use on new scores.
    """
    known = KnownScores.of(scores, labels, sources)
    held_out = known.held_out_lrs(method, folds, seed, stage(advance, 0, 0.5))
    options: dict[str, Any] = {"max_fpr": max_fpr, "resamples": resamples, "seed": seed}
    options |= {"scores": known.scores, "calibrator": known.calibrator(method), "folds": folds}
    origin = known.sources
    del known  # its sorted rows take as much memory as the resampling will
    return validate_lrs(held_out, labels, origin, advance=stage(advance, 0.5, 1), **options)
