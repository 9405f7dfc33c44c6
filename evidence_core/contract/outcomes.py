"""What a model's two steps return."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import attrs
from numpy.typing import ArrayLike

from evidence_core.arrays import Array, FloatArray
from evidence_core.contract.opinions import Opinion

Level = Literal["source", "activity", "presence"]


@attrs.frozen(kw_only=True)
class Reduction:
    """What `Model.prepare` adds to one case. Whatever is left unset stays as it was.

    `quantities` have no axis of cases. `details` (plain data) go to the record and to the model's
    report section. `notes` are printed with the result.
    `fitted` replaces what `compute` gets, and `validation` is a validation summary.
    """

    quantities: Mapping[str, ArrayLike] = attrs.Factory(dict)
    details: Mapping[str, Any] = attrs.Factory(dict)
    notes: Sequence[str] = ()
    validation: Any = None
    fitted: Any = None
    level: Level | None = None
    prosecution: str | None = None
    defence: str | None = None


@attrs.frozen(eq=False)
class Outcome:
    """What `Model.compute` gives for a batch: arrays whose first axis is the case.

    `withheld` maps each reason, a sentence, to the rows that get no LR for it; the first that
    applies is given. `raw_log10_lr` is the value before calibration and bounds, and `bounded`
    marks the rows held at a validation bound. `terms` are intermediate values for the appendix.
    """

    log10_lr: ArrayLike
    withheld: Mapping[str, ArrayLike] = attrs.field(factory=dict, kw_only=True)
    raw_log10_lr: ArrayLike | None = attrs.field(default=None, kw_only=True)
    bounded: ArrayLike = attrs.field(default=False, kw_only=True)
    opinion: Opinion | None = attrs.field(default=None, kw_only=True)
    terms: Mapping[str, ArrayLike] = attrs.field(factory=dict, kw_only=True)


@attrs.frozen(eq=False)
class Results:
    """An outcome that core has checked. `log10_lr` is NaN exactly where it is withheld.

    `reason` indexes `reasons`, whose first entry is empty and means that an LR is given.
    """

    log10_lr: FloatArray
    raw_log10_lr: FloatArray
    reason: Array
    reasons: tuple[str, ...]
    outcome: Outcome
