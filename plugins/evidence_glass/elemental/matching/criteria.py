"""The match criteria for ICP and micro-XRF data, as Trejos et al. (2013) describe them."""

import re
from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np

from evidence_core import BoolArray, Domain, FloatArray, checked_number, located, unknown
from evidence_glass.elemental.items import Items

# Each criterion's multiplier, least relative SD, and least known readings, known fragments and
# questioned readings.
CRITERIA = {"e2927": (4.0, 0.03, (9, 3, 1)), "e2926": (3.0, 0.0, (3, 1, 2))}
MULTIPLIERS, LEAST_RSDS = Domain(0.1, 100), Domain(0, 1)
# Glass holds tens of parts per million or more of these, and log10 of a million is 6.
ABUNDANT = re.compile(r"\d*(Na|Mg|Al|Si|K|Ca|Ti|Mn|Fe|Sr|Zr|Ba)[\s_-]*\d*", re.IGNORECASE)
LARGEST_LOGARITHM = 6.0
UNDECLARED = "the values look like logarithms, and the case does not say whether they are"


@attrs.frozen(eq=False)
class Intervals:
    """One pair's elements, in their own units. A range is the least and the greatest reading."""

    known_mean: FloatArray
    low: FloatArray
    high: FloatArray
    questioned_mean: FloatArray
    known_range: FloatArray
    questioned_range: FloatArray
    differs: BoolArray


@attrs.frozen
class Criterion:
    """Glasses are distinguishable if any one element differs."""

    name: str
    multiplier: float
    least_rsd: float

    @classmethod
    def of(cls, name: str, multiplier: float | None = None, least_rsd: float | None = None) -> Self:
        if (key := name.casefold()) not in CRITERIA:
            raise unknown("criterion", name, CRITERIA)
        usual = CRITERIA[key]
        with located("multiplier"):
            multiplier = usual[0] if multiplier is None else checked_number(multiplier, MULTIPLIERS)
        with located("least_rsd"):
            least_rsd = usual[1] if least_rsd is None else checked_number(least_rsd, LEAST_RSDS)
        return cls(key, multiplier, least_rsd)

    def shortfall(self, known_readings: int, known_fragments: int, questioned_readings: int) -> str:
        """What the criterion lacks, or nothing where there are readings enough."""
        readings, fragments, questioned = CRITERIA[self.name][2]
        if known_readings < readings or known_fragments < fragments:
            source = f" from {fragments} fragments" if fragments > 1 else ""
            return (
                f"the criterion needs {readings} readings{source} of the known glass, which has "
                f"{known_readings} from {known_fragments}"
            )
        if questioned_readings < questioned:
            return (
                f"the criterion needs {questioned} readings of the questioned glass, which has "
                f"{questioned_readings}"
            )
        return ""

    def apply(self, known: FloatArray, questioned: FloatArray) -> Intervals:
        """From concentrations, a row a reading: known mean ± multiplier · max(SD, least SD)."""
        mean, other = known.mean(axis=0), questioned.mean(axis=0)
        sd = np.maximum(known.std(axis=0, ddof=1), self.least_rsd * np.abs(mean))
        low, high = mean - self.multiplier * sd, mean + self.multiplier * sd
        first, second = (np.array([v.min(axis=0), v.max(axis=0)]) for v in (known, questioned))
        # Rounding must not put a mean that lies on the limit outside it.
        differs = np.abs(other - mean) > self.multiplier * sd + 1e-12 * np.abs(mean)
        if self.name == "e2926":
            differs |= (second[0] > first[1]) | (second[1] < first[0])
        return Intervals(mean, low, high, other, first.T, second.T, differs)


@attrs.frozen
class CaseCriterion:
    """A criterion as a case sets it. `logarithms` is None where the case does not say."""

    criterion: Criterion
    logarithms: bool | None

    def results(self, controls: Items, groups: Items) -> list[dict[str, Any]]:
        """For each control and group: the elements that differ, or why it is not applied."""
        everything = np.concatenate([controls.rows, groups.rows])
        doubtful = self.logarithms is None and look_like_logarithms(controls.variables, everything)
        results: list[dict[str, Any]] = []
        for known, fragments in zip(controls.rows_by_item(), controls.counts, strict=True):
            for questioned in groups.rows_by_item():
                lack = self.criterion.shortfall(len(known), fragments, len(questioned))
                if lack or doubtful:
                    results.append({"elements": None, "not_applied": lack or UNDECLARED})
                    continue
                values = (10**v if self.logarithms else v for v in (known, questioned))
                differing = np.array(controls.variables)[self.criterion.apply(*values).differs]
                results.append({"elements": differing.tolist(), "not_applied": None})
        return results


def look_like_logarithms(variables: Sequence[str], values: FloatArray) -> bool:
    """Whether a table that is not declared either way could well hold logarithms."""
    if any(name.casefold().startswith(("log", "ln")) for name in variables):
        return True
    if (values.mean(axis=0) < 0).any():
        return True
    return bool(values.max() <= LARGEST_LOGARITHM) and any(map(ABUNDANT.fullmatch, variables))
