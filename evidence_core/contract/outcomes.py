"""What a model's two steps return."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core.arrays import Array, BoolArray, FloatArray
from evidence_core.contract.opinions import Opinion

Level = Literal["source", "activity", "presence"]


@attrs.frozen(kw_only=True)
class Reduction:
    """What `Model.prepare` adds to one case. Whatever is left unset stays as it was.

    `quantities` have no axis of cases. `details` (plain data) go to the record and to the model's
    report section. `notes` are printed with the result, and `caveats` end its statement.
    `fitted` replaces what `compute` gets, and `validation` is a validation summary. Where
    `details["opinion_set_aside"]` is true, the outcome's opinion is recorded but not put in words.
    """

    quantities: Mapping[str, ArrayLike] = attrs.Factory(dict)
    details: Mapping[str, Any] = attrs.Factory(dict)
    notes: Sequence[str] = ()
    caveats: Sequence[str] = ()
    validation: Any = None
    fitted: Any = None
    level: Level | None = None
    prosecution: str | None = None
    defence: str | None = None


@attrs.frozen(eq=False)
class Outcome:
    """What `Model.compute` gives for a batch: arrays whose first axis is the case.

    `withheld` maps each reason, a sentence, to the rows that get no LR for it; the first that
    applies is given. `excluded` does the same for rows whose findings cannot occur under one
    proposition: their `log10_lr` is minus infinity where that is the prosecution's, and infinity
    where it is the defence's. `raw_log10_lr` is the value before calibration and bounds. `bounded`
    marks the rows held at a validation bound, or maps a sentence that explains another limit to
    its rows. `terms` are intermediate values for the appendix.
    """

    log10_lr: ArrayLike
    withheld: Mapping[str, ArrayLike] = attrs.field(factory=dict, kw_only=True)
    excluded: Mapping[str, ArrayLike] = attrs.field(factory=dict, kw_only=True)
    raw_log10_lr: ArrayLike | None = attrs.field(default=None, kw_only=True)
    bounded: ArrayLike | Mapping[str, ArrayLike] = attrs.field(default=False, kw_only=True)
    opinion: Opinion | None = attrs.field(default=None, kw_only=True)
    terms: Mapping[str, ArrayLike] = attrs.field(factory=dict, kw_only=True)


@attrs.frozen(eq=False)
class Results:
    """An outcome that core has checked. Each array has shape (cases,).

    `log10_lr` is NaN wherever no figure is given, and `reason` then indexes `reasons`, whose first
    entry is empty. `excluded` marks the rows whose reason is an exclusion. `signed` is like
    `log10_lr`, but infinite where the model gave a side and no figure.
    """

    log10_lr: FloatArray
    signed: FloatArray
    raw_log10_lr: FloatArray
    reason: Array
    reasons: tuple[str, ...]
    excluded: BoolArray
    outcome: Outcome

    @classmethod
    def refused(cls, reason: str) -> "Results":
        """One case that is withheld."""
        nan = np.full(1, np.nan)
        return cls(nan, nan, nan, np.ones(1, int), ("", reason), np.zeros(1, bool), Outcome(nan))

    @property
    def limits(self) -> Mapping[str, ArrayLike]:
        """The rows held at each limit, by its sentence. A validation bound has none of its own."""
        bounded = self.outcome.bounded
        return bounded if isinstance(bounded, Mapping) else {"": bounded}

    def why(self, row: int = 0) -> tuple[str | None, str | None]:
        """Why a row is withheld, and why it is excluded. At most one of them is given."""
        reason = self.reasons[self.reason[row]] or None
        return (None, reason) if self.excluded[row] else (reason, None)
