"""Every control against every recovered group, and the one LR of them all."""

import attrs
import numpy as np

from evidence_core import Array, FloatArray, Outcome, Quantities
from evidence_glass.elemental.fitting.background import Background
from evidence_glass.elemental.items import Glasses

SIDES = ("control", "recovered")
FIELDS = tuple(attrs.fields_dict(Glasses))


def glasses_in(q: Quantities, side: str) -> Glasses:
    """One side of a batch, with an axis of cases and one of that side's glasses."""
    shape = q.cases, q[f"{side}_count"][0].size
    mean, *others = (q[f"{side}_{field}"] for field in FIELDS)
    return Glasses(mean.reshape(*shape, -1), *(each.reshape(shape) for each in others))


def compare_pairs(q: Quantities, background: Background) -> Outcome:
    """A row for each case, control and group, in that order."""
    x, y = (glasses_in(q, side) for side in SIDES)
    case, control, group = np.indices((q.cases, x.count.shape[1], y.count.shape[1])).reshape(3, -1)
    return background.compare(x.take((case, control)), y.take((case, group)))


def compare_cases(q: Quantities, background: Background) -> Outcome:
    """The mean of each case's LRs, with the raw value and terms of its strongest pair.

    That is the LR that one of the groups comes from one of the controls, if no pair was likelier
    than another beforehand. So a search divides the strongest LR by the number of pairs tried.
    """
    pairs = compare_pairs(q, background)

    def by_case(values: object) -> Array:
        return np.asarray(values).reshape(q.cases, -1)

    log10_lrs: FloatArray = by_case(pairs.log10_lr)
    if "criterion_result" in q:
        result = by_case(q.criterion_result)
        log10_lrs = np.where(result < 0, by_case(pairs.terms["log10_lower_bound"]), log10_lrs)
        log10_lrs = np.where(result > 0, np.maximum(log10_lrs, 0), log10_lrs)
    strongest = np.arange(q.cases), log10_lrs.argmax(axis=1)
    most = log10_lrs[strongest]
    terms = {name: by_case(values)[strongest] for name, values in pairs.terms.items()}
    if log10_lrs.shape[1] > 1:
        terms["log10_lr_of_strongest_pair"] = most
    return Outcome(
        most + np.log10(np.mean(10 ** (log10_lrs - most[:, None]), axis=1)),
        raw_log10_lr=by_case(pairs.raw_log10_lr)[strongest],
        bounded=(by_case(pairs.bounded) & (log10_lrs == most[:, None])).all(axis=1),
        withheld={why: by_case(rows).any(axis=1) for why, rows in pairs.withheld.items()},
        terms=terms,
    )
