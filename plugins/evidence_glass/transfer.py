"""The circumstances of a breaking, and the transfer probabilities that follow from them."""

from typing import Any

import attrs
import numpy as np

import evidence_core as ec
from evidence_core import FloatArray
from evidence_glass.formulas import curran

AMOUNTS = {
    "transferred": ec.Domain(0, 100_000),
    "hours": ec.Domain(0, 10_000),
    "distance": ec.Domain(0.05, 100),
    "persistent": ec.PROBABILITY,
}
RANGES = curran.Rates._fields[1:]
_LISTED_TO = 0.999
_FEWEST_TERMS = 26


@attrs.frozen(kw_only=True)
class Circumstances:
    """The inputs of Curran's model. The defaults are those of the R package tfer."""

    transferred: float
    hours: float
    distance: float = 0.5
    persistent: float = 0.05
    first_hour_loss: tuple[float, float] = (0.8, 0.9)
    hourly_loss: tuple[float, float] = (0.45, 0.7)
    persistent_first_hour_loss: tuple[float, float] = (0.1, 0.15)
    persistent_hourly_loss: tuple[float, float] = (0.05, 0.1)
    recovery: tuple[float, float] = (0.5, 0.7)

    @classmethod
    def checked(cls, raw: Any) -> "Circumstances":
        values: dict[str, Any] = {}
        given = ec.checked_table(raw, [*AMOUNTS, *RANGES], ["transferred", "hours"])
        for key, value in given.items():
            with ec.located(key):
                values[key] = (
                    ec.checked_number(value, AMOUNTS[key]) if key in AMOUNTS else _range(value)
                )
        return cls(**values)

    @property
    def rates(self) -> curran.Rates:
        return curran.Rates(*(np.array(getattr(self, name)) for name in curran.Rates._fields))  # type: ignore[arg-type]

    @property
    def mean(self) -> float:
        """The mean number of fragments that are found."""
        found = curran.mean_found(self.distance, np.array(self.hours), self.rates)
        return self.transferred * float(found)

    def probabilities(self, terms: int) -> FloatArray:
        """T0, T1 and so on."""
        count, metres, hours = np.array([self.transferred, self.distance, self.hours], dtype=float)
        n = np.arange(terms, dtype=float)
        with np.errstate(all="ignore"):
            return np.exp(curran.curran_log_transfer(n, count, metres, hours, self.rates))


@attrs.frozen(eq=False)
class Transfer:
    """`transfer` lists T0, T1, ... up to the count that 999 cases in 1,000 do not exceed."""

    circumstances: Circumstances
    transfer: FloatArray

    def to_dict(self) -> dict[str, Any]:
        return {
            "transfer": self.transfer.tolist(),
            "t_l": max(1 - float(self.transfer[:3].sum()), 0),
            "mean": self.circumstances.mean,
            "circumstances": attrs.asdict(self.circumstances),
        }


def transfer_probabilities(transferred: float, hours: float, **more: Any) -> Transfer:
    """The probabilities of finding 0, 1, 2, ... fragments, by Curran's model.

    `transferred` is the mean number that land on a person at that `distance` (0.5 metres), and
    `hours` pass before the search. `more` takes the other keys of a case's `transfer`.
    """
    circumstances = Circumstances.checked({"transferred": transferred, "hours": hours, **more})
    terms = circumstances.probabilities(curran.MAX_COUNT + 1)
    enough = 1 + int(np.searchsorted(np.cumsum(terms), _LISTED_TO))
    return Transfer(circumstances, terms[: max(enough, _FEWEST_TERMS)])


def _range(raw: Any) -> tuple[float, float]:
    ends = list(raw) if isinstance(raw, list | tuple) else [raw, raw]
    if len(ends) != 2:
        raise ec.InputError("must be a share, or the list of its lowest and highest value")
    low = ec.checked_number(ends[0], ec.PROBABILITY)
    return low, ec.checked_number(ends[1], ec.Domain(low, 1))
