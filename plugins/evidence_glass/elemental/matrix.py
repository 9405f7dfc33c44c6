"""Every control against every recovered group, and the one LR of them all."""

import attrs
import numpy as np

from evidence_core import Array, BoolArray, FloatArray, Outcome, Quantities
from evidence_glass.elemental.fitting.background import Background
from evidence_glass.elemental.items import SIDES, Glasses

FIELDS = tuple(attrs.fields_dict(Glasses))


def glasses_in(q: Quantities, side: str) -> Glasses:
    """One side of a batch, with an axis of cases and one of that side's glasses."""
    shape = q.cases, q[f"{side}_count"][0].size
    mean, *others = (q[f"{side}_{field}"] for field in FIELDS)
    return Glasses(mean.reshape(*shape, -1), *(each.reshape(shape) for each in others))


def compare_pairs(q: Quantities, background: Background) -> Outcome:
    """A row for each case, control and group, in that order."""
    x, y = (glasses_in(q, side) for side in SIDES)
    case, control, group = np.nonzero(_present(q))
    return background.compare(x.take((case, control)), y.take((case, group)))


def compare_cases(q: Quantities, background: Background) -> Outcome:
    """The mean of each case's LRs, with the raw value and terms of its strongest pair.

    That is the LR that one of the groups comes from one of the controls, if no pair was likelier
    than another beforehand. So a search divides the strongest LR by the number of pairs tried.
    """
    pairs, present = compare_pairs(q, background), _present(q).reshape(q.cases, -1)
    # The place of an empty group repeats the pair before it, which only the mean would notice.
    rows = present.cumsum().reshape(present.shape) - 1

    def by_case(values: object) -> Array:
        return np.asarray(np.asarray(values)[rows])

    log10_lrs: FloatArray = by_case(pairs.log10_lr)
    if "criterion_result" in q:
        result = q.criterion_result.reshape(q.cases, -1)
        log10_lrs = np.where(result < 0, by_case(pairs.terms["log10_lower_bound"]), log10_lrs)
        log10_lrs = np.where(result > 0, np.maximum(log10_lrs, 0), log10_lrs)
    strongest, most = rows[np.arange(q.cases), log10_lrs.argmax(axis=1)], log10_lrs.max(axis=1)
    terms = {name: np.asarray(values)[strongest] for name, values in pairs.terms.items()}
    if log10_lrs.shape[1] > 1:
        terms["log10_lr_of_strongest_pair"] = most
    return Outcome(
        most + np.log10(np.mean(10 ** (log10_lrs - most[:, None]), axis=1, where=present)),
        raw_log10_lr=np.asarray(pairs.raw_log10_lr)[strongest],
        bounded=(by_case(pairs.bounded) & (log10_lrs == most[:, None])).all(axis=1),
        withheld={why: by_case(each).any(axis=1) for why, each in pairs.withheld.items()},
        terms=terms,
    )


def _present(q: Quantities) -> BoolArray:
    """By case, control and group. An audit's draw with fewer groups than others has empty ones."""
    controls, groups = (q[f"{side}_count"].reshape(q.cases, -1) > 0 for side in SIDES)
    return controls[:, :, None] & groups[:, None]
