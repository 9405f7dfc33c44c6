"""What every learner provides: a trainer, and the members that it trains."""

from collections.abc import Sequence
from typing import Any, Protocol

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core import Advance, Array, FloatArray


class Members(Protocol):
    """The trained members of one ensemble."""

    @property
    def count(self) -> int: ...

    def probabilities(self, features: ArrayLike, jobs: int | None = None) -> FloatArray:
        """(rows, members): each member's probability of label 1."""

    def arrays(self) -> dict[str, Array]:
        """All that `load_members` needs to give these members back."""

    def summary(self) -> dict[str, Any]:
        """What training chose and made, as JSON values."""


def logistic(log_odds: FloatArray) -> FloatArray:
    """scipy's expit, whose import would slow the start of every prediction."""
    smaller_odds = np.exp(-np.abs(log_odds))
    probabilities: FloatArray = np.where(log_odds > 0, 1.0, smaller_odds) / (1 + smaller_odds)
    return probabilities


@attrs.frozen
class MemberCost:
    """What training takes, as a learner's pilot run foretells it."""

    seconds: float  # For one member on one core.
    stored_bytes: float  # For one member.
    working_bytes: float  # For one thread.
    unstored_bytes: float = 0.0  # For one member that lives only in memory.
    shared_seconds: float = 0.0
    shared_bytes: float = 0.0  # Stored once for all members.
    tasks: int | None = None  # The most that can run at once, if not one for each member.


class Trainer(Protocol):
    """A learner bound to its data. Threads share one, and each Dask worker is sent one."""

    def batch(self, members: int, threads: int) -> int:
        """How many members one task fits. The threads may decide it only if no result changes."""

    def fit(self, members: range, advance: Advance | None = None) -> Any:
        """A long task tells `advance` of its progress, which is also where it can be cancelled."""

    def assemble(self, fitted: Sequence[Any]) -> Members:
        """Members from the results of `fit`, in order."""
