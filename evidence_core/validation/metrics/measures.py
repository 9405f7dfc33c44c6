"""The performance measures of a set of likelihood ratios, each with its interval."""

import numpy as np
from attrs import evolve, fields, frozen

from evidence_core.arrays import BoolArray, FloatArray, IntArray
from evidence_core.progress import Advance
from evidence_core.validation.labelled_scores import Classes, Tally, bin_of
from evidence_core.validation.metrics.bootstrap import Bootstrap, Sum
from evidence_core.validation.metrics.delong import Auc, area
from evidence_core.validation.metrics.entropy import cost, least_cost
from evidence_core.validation.metrics.hull import hull_of
from evidence_core.validation.metrics.intervals import (
    Estimate,
    clopper_pearson,
    korn_graubard,
    percentile_interval,
)
from evidence_core.validation.metrics.roc import crossing
from evidence_core.validation.sources import Sources

# Resamples count scores in bins. Up to this many distinct positive scores, that loses nothing.
MAX_EDGES = 500
# PAV's real bias over the bias that resamples show: 1 for LRs that take few values, and 2 to 3 in
# simulations of continuous LRs. An interval spans both corrections.
BIAS_FACTORS = (1, 3)


@frozen
class Measures:
    """`misleading_first` is the share of LRs below 1 where the first proposition is true, and
    `misleading_second` the share above 1 where the second is."""

    auc: Estimate
    cllr: Estimate
    cllr_min: Estimate
    calibration_loss: Estimate
    equal_error_rate: Estimate
    misleading_first: Estimate
    misleading_second: Estimate

    def by_name(self) -> dict[str, Estimate]:
        return {each.name: getattr(self, each.name) for each in fields(Measures)}


def _binned(scores: FloatArray, truth: BoolArray, tally: Tally) -> Sum:
    """Count each class in bins: the negatives' cells, then the positives'."""
    edges = tally.edges
    if edges.size > MAX_EDGES:
        spread = edges[np.linspace(0, edges.size - 1, MAX_EDGES).astype(int)]
        # The lowest positives and the hull's vertices carry Cllr_min, so they all stay.
        edges = np.unique(np.concatenate([edges[:20], spread, hull_of(tally).score]))
    bins = 2 * edges.size + 1
    return Sum(bin_of(edges, scores) + bins * truth, 2 * bins)


def _by_class(totals: FloatArray) -> list[tuple[IntArray, IntArray]]:
    """Each resample's counts of positives and of negatives."""
    negatives, positives = np.hsplit(totals.astype(np.int64), 2)
    return list(zip(positives, negatives, strict=True))


def _resample(
    bootstrap: Bootstrap,
    truth: BoolArray,
    log10_odds_on_truth: FloatArray,
    binned: list[Sum],
    advance: Advance,
) -> dict[str, FloatArray]:
    """Each measure on the binned data (entry 0) and on every resample that holds both classes."""
    sums = [
        Sum(truth, 2),
        Sum(truth, 2, np.nan_to_num(cost(log10_odds_on_truth), posinf=0)),
        Sum(truth, 2, log10_odds_on_truth < 0),
        *binned,
    ]
    totals = bootstrap.totals(sums, advance)
    rows, costs, misleading, *counts = (total[totals[0].all(axis=1)] for total in totals)
    of_lrs, of_scores = _by_class(counts[0]), _by_class(counts[-1])
    return {
        "auc": np.array([area(*each) for each in of_scores]),
        "cllr": (costs / rows).mean(axis=1),
        "cllr_min": np.array([least_cost(*each) for each in of_lrs]),
        "equal": np.array([crossing(*each) for each in of_lrs]),
        "misleading": misleading / rows,  # a column a label
    }


def _around(value: float, resampled: FloatArray) -> FloatArray:
    """The resamples, moved by the little that binning moved the estimate."""
    return np.asarray(resampled[1:] + (value - resampled[0]))


def _pav_interval(value: float, resampled: FloatArray, sources: int, most: float) -> Estimate:
    """The interval of a measure that is biased because PAV fits noise.

    A resample fits noise once more, which shows the bias's direction but understates its size.
    """
    bias = resampled[1:].mean() - resampled[0]
    centred = _around(value, resampled) - bias
    corrected = [centred - factor * bias for factor in BIAS_FACTORS]
    return percentile_interval(value, np.array(corrected), sources, most)


def _allow_for_unseen_errors(found: dict[str, Estimate], sources: int) -> dict[str, Estimate]:
    """Classes that do not overlap do not overlap in any resample, which gives intervals of no
    width. Widen those to the error rate that this many sources could have hidden."""
    unseen = clopper_pearson(0.0, sources).high or 0.0
    if found["auc"].low == 1:
        found["auc"] = Estimate(1.0, 1 - unseen, 1.0)
    if found["auc"].high == 0:
        found["auc"] = Estimate(0.0, 0.0, unseen)
    if found["equal_error_rate"].high == 0:
        coin = min(unseen, 0.5)
        entropy = float(-coin * np.log2(coin) - (1 - coin) * np.log2(1 - coin))
        found["equal_error_rate"] = Estimate(0.0, 0.0, unseen)
        found["cllr_min"] = Estimate(0.0, 0.0, entropy)
    # The true Cllr is never below the true Cllr_min.
    if found["cllr"].high is not None and found["cllr_min"].high is not None:
        found["cllr"] = evolve(found["cllr"], high=max(found["cllr"].high, found["cllr_min"].high))
    return found


def measure(
    log10_lrs: FloatArray,
    truth: BoolArray,
    sources: Sources,
    bootstrap: Bootstrap,
    scores: FloatArray,
    score_tally: Tally,
    delong: Auc,
    advance: Advance,
) -> dict[str, Estimate]:
    """Measure the LRs, and the area under the ROC curve of the scores behind them."""
    binned = [_binned(scores, truth, score_tally)]
    tally = score_tally
    if scores is not log10_lrs:
        tally = Classes.split(log10_lrs, truth).tally()
        binned.insert(0, _binned(log10_lrs, truth, tally))
    log10_odds_on_truth = np.where(truth, log10_lrs, -log10_lrs)
    resampled = _resample(bootstrap, truth, log10_odds_on_truth, binned, advance)
    classes = (~truth, truth)
    independent = [sources.independent(rows) for rows in classes]
    fewest = min(independent)

    def misleading(label: int) -> Estimate:
        events = log10_odds_on_truth[classes[label]] < 0
        share = float(events.mean())
        if not sources.named:
            return clopper_pearson(share, events.size)
        return korn_graubard(
            share, resampled["misleading"][1:, label], events.size, independent[label]
        )

    cllr = float(np.mean([cost(log10_odds_on_truth[rows]).mean() for rows in classes]))
    cllr_min = least_cost(tally.positives, tally.negatives)
    loss = max(cllr - cllr_min, 0.0)
    equal = crossing(tally.positives, tally.negatives)
    losses = resampled["cllr"] - resampled["cllr_min"]
    measures = Measures(
        auc=percentile_interval(delong.value, _around(delong.value, resampled["auc"]), fewest, 1)
        if sources.named
        else Estimate(delong.value, delong.low, delong.high),
        cllr=percentile_interval(cllr, resampled["cllr"][1:], fewest),
        cllr_min=_pav_interval(cllr_min, resampled["cllr_min"], fewest, 1),
        calibration_loss=_pav_interval(loss, losses, fewest, np.inf),
        equal_error_rate=percentile_interval(equal, _around(equal, resampled["equal"]), fewest, 1),
        misleading_first=misleading(1),
        misleading_second=misleading(0),
    )
    return _allow_for_unseen_errors(measures.by_name(), fewest)
