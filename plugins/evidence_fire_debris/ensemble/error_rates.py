"""Cross-validated error rates of the LRs and decisions, overall and by a sample's strength."""

from typing import Any

import numpy as np

from evidence_core import Array, BoolArray, FloatArray
from evidence_core.validation import auc, rate, splits
from evidence_fire_debris.ensemble.calibration import calibrate
from evidence_fire_debris.spectra.ingredients import sources_of
from evidence_fire_debris.spectra.tables import Spectra


def strengths(spectra: Spectra) -> dict[str, BoolArray]:
    """The samples with a liquid, by the paper's bands of liquid-to-substrate ratio.

    The paper leaves a ratio of exactly 1 open; here it is moderate.
    """
    if spectra.il_ratio is None:
        return {}
    ratio = np.where(spectra.required_labels(), spectra.il_ratio, np.nan)
    return {"weak": ratio < 0.5, "moderate": (ratio >= 0.5) & (ratio <= 1), "strong": ratio > 1}


def cross_validate(
    scores: FloatArray,
    labels: BoolArray,
    answered: BoolArray,
    sources: Array | None,
    max_fpr: float,
    seed: int,
) -> tuple[FloatArray, BoolArray]:
    """Each row's log10 LR and decision, from a calibration that never saw its source."""
    log10_lrs, decisions = np.zeros(len(scores)), np.zeros(len(scores), dtype=bool)
    for train, test in splits(labels, sources, seed=seed):
        # With one class alone there is no calibration: the LR stays neutral and nothing is found.
        if len(np.unique(labels[train & answered])) == 2:
            calibration = calibrate(scores[train], labels[train], answered[train], max_fpr)
            log10_lrs[test] = calibration.log10_lr(scores[test])
            decisions[test] = calibration.decide(scores[test])
    return log10_lrs, decisions


def error_rates(
    validation: Spectra,
    scores: FloatArray,
    answered: BoolArray,
    held_out: tuple[FloatArray, BoolArray] | None,
    seed: int,
) -> dict[str, dict[str, Any]]:
    """For each group of samples, the share withheld and the error rates among the rest."""
    labels, sources = validation.required_labels(), sources_of(validation)

    def share(name: str, events: BoolArray, rows: BoolArray) -> dict[str, Any]:
        if not rows.any():
            return {name: None, f"{name}_ci": None, f"{name}_reason": "there is no such sample"}
        return rate(events[rows], None if sources is None else sources[rows], seed=seed).to_json(
            name
        )

    rates: dict[str, dict[str, Any]] = {}
    for name, group in {"liquid": labels, **strengths(validation), "none": ~labels}.items():
        given = group & answered
        rates[name] = {"samples": int(group.sum()), "answered": int(given.sum())}
        rates[name] |= share("withheld", ~answered, group)
        if held_out is not None:
            log10_lrs, decisions = held_out
            rates[name] |= share("misleading", np.where(labels, -log10_lrs, log10_lrs) > 0, given)
            rates[name] |= share("decided_liquid", decisions, given)
            if name != "none" and given.any():
                rows = given | (answered & ~labels)
                rates[name] |= {"auc": auc(scores[rows], labels[rows]).value}
    return rates
