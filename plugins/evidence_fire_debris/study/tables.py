"""The paper's Tables 2 to 6, and each validation sample's opinion, as rows of plain data."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu, norm, shapiro

from evidence_core import BoolArray, FloatArray, InputError
from evidence_core.validation import auc, compare_aucs
from evidence_fire_debris.ensemble.opinions import MEASURES
from evidence_fire_debris.spectra.reference import evenly_spaced
from evidence_fire_debris.spectra.tables import Spectra
from evidence_fire_debris.study.trials import Trial
from evidence_fire_debris.training.error_rates import strengths

Row = dict[str, Any]

TABLE_NAMES = (
    *("table2_beta_fits", "table3_uncertainty", "table4_auc", "table5_auc_by_strength"),
    *("table1_ions", "table6_hull", "forest_size", "opinions", "series"),
)
# Royston's approximation to the p-value of Shapiro and Wilk's test holds up to this many values.
MOST_SHAPIRO_VALUES = 5000

_HULL_COLUMNS = ["learner", "size", "point", "fpr", "tpr", "score", "lr", "reported_lr", "reason"]


def study_tables(trials: Sequence[Trial], validation: Spectra) -> dict[str, pd.DataFrame]:
    """The tables by file name. Trials come learner by learner, in rising size."""
    labels = validation.required_labels()

    def table(row: Callable[[Trial, Trial | None], Row]) -> pd.DataFrame:
        return pd.DataFrame([now.name | row(now, before) for now, before in _with_smaller(trials)])

    return {
        "table2_beta_fits": table(lambda trial, _: beta_fit_row(trial)),
        "table3_uncertainty": table(uncertainty_row),
        "table4_auc": table(
            lambda trial, smaller: auc_row(
                trial.opinions.score, None if smaller is None else smaller.opinions.score, labels
            )
        ),
        "table5_auc_by_strength": table(lambda trial, _: strength_row(trial, validation)),
        "table6_hull": pd.DataFrame(
            [trial.name | row for trial in trials for row in hull_rows(trial)],
            columns=_HULL_COLUMNS,
        ),
        "opinions": pd.concat(
            [_opinions(trial, validation) for trial in trials], ignore_index=True
        ),
    }


def _with_smaller(trials: Sequence[Trial]) -> Iterator[tuple[Trial, Trial | None]]:
    for before, trial in zip([None, *trials], trials, strict=False):
        same_learner = before is not None and before.settings.learner == trial.settings.learner
        yield trial, before if same_learner else None


def beta_fit_row(trial: Trial) -> Row:
    """Table 2: how well a beta distribution describes the members' probabilities."""
    opinions = trial.opinions
    return {
        "mean_ks_distance": opinions.ks_distance.mean(),
        "non_beta_fits": opinions.poor_fit.sum(),
        "non_beta_percent": 100 * opinions.poor_fit.mean(),
    }


def uncertainty_row(trial: Trial, smaller: Trial | None) -> Row:
    """Table 3, with Wilcoxon's two-sided rank-sum test against the next smaller size.

    Shapiro and Wilk's test of normality is the paper's reason for a test by ranks.
    """
    uncertainty = trial.opinions.uncertainty
    tested = uncertainty[evenly_spaced(np.isfinite(uncertainty), MOST_SHAPIRO_VALUES)]
    w, p_value = shapiro(tested) if len(tested) > 2 and np.ptp(tested) > 1e-15 else (np.nan, np.nan)
    test = smaller and mannwhitneyu(uncertainty, smaller.opinions.uncertainty, method="asymptotic")
    return {
        "bimodal": trial.opinions.bimodal.sum(),
        "median_uncertainty": np.median(uncertainty),
        "max_uncertainty": uncertainty.max(),
        "wilcoxon_p": test.pvalue if test else np.nan,
        "shapiro_w": w,
        "shapiro_p": p_value,
    }


def auc_row(scores: FloatArray, before: FloatArray | None, labels: BoolArray) -> Row:
    """Table 4, on all validation samples, with DeLong's test against the scores `before`."""
    area = auc(scores, labels)
    try:
        test = None if before is None else compare_aucs(scores, before, labels)
    except InputError:  # The difference has no variance, so there is nothing to test.
        test = None
    p_value = test.p_value if test else np.nan
    return {"auc": area.value, "auc_low": area.low, "auc_high": area.high, "delong_p": p_value}


def strength_row(trial: Trial, validation: Spectra) -> Row:
    """Table 5: the AUC as the weak, and then the moderate, samples are left out."""
    labels, bands = validation.required_labels(), strengths(validation)
    nothing = np.zeros_like(labels)
    strong, moderate = bands.get("strong", nothing), bands.get("moderate", nothing)
    row: Row = {}
    for name, positives in {
        "all": labels,
        "strong_moderate": strong | moderate,
        "strong": strong,
    }.items():
        rows = positives | ~labels
        area = auc(trial.opinions.score[rows], labels[rows]) if positives.any() else None
        row[f"auc_{name}"] = area.value if area else np.nan
        row[f"standard_error_{name}"] = area.standard_error if area else np.nan
    scores, none = trial.opinions.score, trial.opinions.score[~labels]
    return row | {
        "delong_p_strong_moderate": nested_delong_p(
            scores[strong | moderate], scores[labels & ~strong & ~moderate], none
        ),
        "delong_p_strong": nested_delong_p(scores[strong], scores[moderate], none),
    }


def nested_delong_p(kept: FloatArray, left_out: FloatArray, negatives: FloatArray) -> float:
    """DeLong's two-sided test that leaving out some positives does not change the AUC.

    The AUC of all positives is a weighted mean of those of the two parts, so this is the test that
    the parts' AUCs are equal. They share their negatives, and so are not independent.
    """
    if min(len(kept), len(left_out), len(negatives)) < 2:
        return np.nan
    first, second = (_share_below(part, negatives) for part in (kept, left_out))
    shared = _share_below(negatives, kept) - _share_below(negatives, left_out)
    variance = sum(part.var(ddof=1) / len(part) for part in (first, second, shared))
    if variance < 1e-24:
        return np.nan
    return float(2 * norm.sf(abs(first.mean() - second.mean()) / np.sqrt(variance)))


def _share_below(scores: FloatArray, others: FloatArray) -> FloatArray:
    """DeLong's placement of each score among the others, with a tie counted as half."""
    ordered = np.sort(others)
    ranks = np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")
    return ranks / (2 * len(others))


def hull_rows(trial: Trial) -> list[Row]:
    """Table 6: the hull of the answered samples. `lr` is the slope, as in the paper."""
    if trial.calibration is None:
        return []
    hull = trial.calibration.hull
    reported = [None, *(10 ** trial.calibration.calibrator.apply(hull.score)).tolist()]
    return [
        {"point": point, **row, "reported_lr": lr}
        for point, (row, lr) in enumerate(zip(hull.rows(), reported, strict=True), 1)
    ]


def _opinions(trial: Trial, validation: Spectra) -> pd.DataFrame:
    return pd.DataFrame(
        trial.name
        | {"sample": validation.samples, "label": validation.required_labels().astype(int)}
        | {name: getattr(trial.opinions, name) for name in MEASURES}
        | {"answered": trial.answered}
    )
