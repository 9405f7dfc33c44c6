"""Cross-validated error rates of the LRs and decisions, overall and by a sample's strength."""

from typing import Any

import numpy as np

from evidence_core import BoolArray, FloatArray
from evidence_core.validation import auc, rate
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
