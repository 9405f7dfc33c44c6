"""Cross-validated error rates of the LRs and decisions, overall and by the kind of sample."""

from collections import Counter
from typing import Any

import numpy as np

from evidence_core import BoolArray, FloatArray
from evidence_core.validation import auc, rate
from evidence_fire_debris.spectra.ingredients import sources_of
from evidence_fire_debris.spectra.tables import Spectra

MOST_KINDS = 12


def strengths(spectra: Spectra) -> dict[str, BoolArray]:
    """The samples with a liquid, by the paper's bands of liquid-to-substrate ratio.

    The paper leaves a ratio of exactly 1 open; here it is moderate.
    """
    if spectra.il_ratio is None:
        return {}
    ratio = np.where(spectra.required_labels(), spectra.il_ratio, np.nan)
    return {"weak": ratio < 0.5, "moderate": (ratio >= 0.5) & (ratio <= 1), "strong": ratio > 1}


def rates_by(
    column: str, spectra: Spectra, liquid: bool, log10_lrs: FloatArray, found: BoolArray
) -> dict[str, dict[str, Any]]:
    """The shares of all samples of each kind, with or without a liquid. NaN is a withheld LR."""
    kinds, wanted = np.array(spectra.column(column)), spectra.required_labels() == liquid
    events = {
        "withheld": np.isnan(log10_lrs),
        "misleading": (-log10_lrs if liquid else log10_lrs) > 0,
        "tenfold_for_liquid": log10_lrs >= 1,
        "decided_liquid": found,
    }
    commonest = Counter(kind for kind in kinds[wanted].tolist() if kind).most_common(MOST_KINDS)
    groups = {kind: wanted & (kinds == kind) for kind, _ in sorted(commonest)}
    return {
        kind: {"samples": int(rows.sum())} | {k: float(x[rows].mean()) for k, x in events.items()}
        for kind, rows in groups.items()
    }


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
            if name != "none" and given.any() and answered[~labels].any():
                rows = given | (answered & ~labels)
                rates[name] |= {"auc": auc(scores[rows], labels[rows]).value}
    return rates
