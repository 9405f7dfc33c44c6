"""The shapes of the glass models' inputs."""

from collections.abc import Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import attrs
import numpy as np

import evidence_core as ec
from evidence_core import FloatArray
from evidence_glass.fragments import Fragments, read_fragments, require_few_enough
from evidence_glass.grouping import glasses_in
from evidence_glass.indices import INDEX
from evidence_glass.models.findings import bulk_of
from evidence_glass.surveys import SHAPE, SHARE, Survey, only_survey

MIN_BACKGROUND = 20
# Surveys of glass spread by about 4e-3, and one pane by about 4e-5.
MIN_BACKGROUND_SD = 2e-4
COARSEST_STEP = 2e-3
# Grouping leaves together fragments that differ by less than about this.
_ALIKE_WITHIN = 2e-4
_SHARE_MEANINGS = {
    "P": "share of the people surveyed who carried any glass",
    "S": "share of the groups surveyed that had more than one fragment",
}


@attrs.frozen(kw_only=True)
class Sample(ec.Replicates):
    """The fragments of one glass. Their quantities leave out any surfaces."""

    domain: ec.Domain = INDEX

    def parse(self, raw: Any, reader: ec.InputReader) -> Any:
        fragments = read_fragments(raw, reader)
        if not len(fragments):
            raise ec.InputError("the list is empty")
        require_few_enough(len(fragments))
        return fragments

    def reduce(self, name: str, value: Fragments | FloatArray) -> dict[str, Any]:
        return super().reduce(name, bulk_of(value) if isinstance(value, Fragments) else value)

    def shown(self, value: Fragments) -> Any:
        return value.indices.tolist()


@attrs.frozen(kw_only=True)
class Samples(ec.Groups):
    """The fragments of each window, or of each group. Quantities are named as for a `Sample`."""

    one: Sample
    each: str
    domain: ec.Domain = INDEX
    #: What a form calls an empty list, where that is a finding.
    none: str = ""

    @property
    def entry(self) -> ec.Entry:
        return ec.Entry(typed="numbers", file="column", several=True, none=self.none)

    def parse(self, raw: Any, reader: ec.InputReader) -> Any:
        raw = raw.tolist() if isinstance(raw, np.ndarray) else raw
        if not isinstance(raw, list | tuple) or any(isinstance(one, Real) for one in raw):
            return (self.one.parse(raw, reader),)
        samples = []
        for position, sample in enumerate(raw, 1):
            with ec.located(f"group {position}"):
                samples.append(self.one.parse(sample, reader))
        require_few_enough(sum(map(len, samples)))
        return tuple(samples)

    def quantities(self, name: str, meaning: str, unit: str) -> dict[str, ec.Quantity]:
        return self.one.quantities(name, meaning, unit)

    def shown(self, value: Any) -> Any:
        return [self.one.shown(sample) for sample in value]

    def reduce(self, name: str, value: Any) -> dict[str, Any]:
        each = [self.one.reduce(name, sample) for sample in value]
        return {key: np.squeeze([one[key] for one in each]) for key in self.one.names(name)}

    def reduce_column(self, name: str, values: FloatArray) -> dict[str, Any]:
        return self.one.reduce_column(name, values)

    def __str__(self) -> str:
        return f"a list or a table's column, or a list with one of those for each {self.each}"


@attrs.frozen
class OneOrMore(ec.Vector):
    """A number, which stays a number, or a list of them. `each` says what a list is for."""

    each: str = attrs.field(kw_only=True)

    def reduce(self, name: str, value: Any) -> dict[str, Any]:
        return {name: np.squeeze(value)}

    def reduce_column(self, name: str, values: FloatArray) -> dict[str, Any]:
        return {name: values}

    def shown(self, value: Any) -> Any:
        return np.squeeze(value.astype(int) if self.domain.whole else value).tolist()

    def __str__(self) -> str:
        return f"{self.domain.advice}, or a list with one for each {self.each}"


@attrs.frozen(eq=False, slots=False)
class OtherGlass:
    """A background: one index for each glass, and the readings that were rejected."""

    indices: FloatArray
    rejected: list[dict[str, str]]

    def resampled(self, rng: np.random.Generator) -> FloatArray:
        return rng.choice(self.indices, len(self.indices))

    @cached_property
    def in_runs(self) -> bool:
        """Whether most rows repeat the one before, as in a table of fragments and not of glasses.

        So do the rows of a sorted table, but they only rise or only fall.
        """
        steps = np.diff(self.indices)
        small = np.abs(steps) < _ALIKE_WITHIN
        # Each glass's own fragments may be sorted, or the glasses may be.
        unsorted = _rise_and_fall(steps[small]) or _rise_and_fall(steps[~small])
        return bool(small.mean() > 0.5 and unsorted)

    @property
    def means_of_runs(self) -> FloatArray | None:
        """None where runs are too wide for one glass, as when a table is roughly sorted."""
        run = np.append(0, np.cumsum(np.abs(np.diff(self.indices)) >= _ALIKE_WITHIN))
        means = np.bincount(run, self.indices) / np.bincount(run)
        return means if np.median(np.abs(self.indices - means[run])) < _ALIKE_WITHIN else None


def _rise_and_fall(steps: FloatArray) -> bool:
    fewer, more = sorted([np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)])
    return bool(2 * fewer > more)


@attrs.frozen
class Background(ec.Vector):
    entry = ec.Entry(file="column")
    domain: ec.Domain = INDEX

    def parse(self, raw: Any, reader: ec.InputReader) -> Any:
        fragments = read_fragments(raw, reader, by_item=True)
        values = glasses_in(fragments)
        if len(values) < MIN_BACKGROUND:
            raise ec.InputError(
                f"a background needs at least {MIN_BACKGROUND} glasses, and this has {len(values)}"
            )
        if values.std() < MIN_BACKGROUND_SD:
            raise ec.InputError(
                f"these indices have a standard deviation of {values.std():.2g}, like readings of "
                "one glass; a background needs one index for each of many different glasses"
            )
        if (step := np.diff(np.unique(values)).min()) > COARSEST_STEP:
            raise ec.InputError(
                f"these indices move in steps of {step:.2g}, so the glass between two steps would "
                "seem far too rare; give them unrounded"
            )
        return OtherGlass(values, fragments.rejected)

    def shown(self, value: Any) -> Any:
        return f"{len(value.indices):,} refractive indices"

    def __str__(self) -> str:
        return "a table's path, or { file, column, where }"


@attrs.frozen
class SurveyCounts(ec.Kind):
    """A survey of type P or S, reduced to the parameters of its fit."""

    type: str

    def parse(self, raw: Any, reader: ec.InputReader) -> Survey:
        fit = None
        if isinstance(raw, Mapping) and {"file", "fit"} <= raw.keys():
            raw, fit = {k: v for k, v in raw.items() if k != "fit"}, ec.checked_text(raw["fit"])
        return only_survey(reader.table(raw, ["type", "n", "count"]), self.type, fit)

    def quantities(self, name: str, meaning: str, unit: str) -> dict[str, ec.Quantity]:
        return {
            f"{name}_shape": ec.Quantity(f"zeta shape fitted to {name}", SHAPE),
            f"{name}_error": ec.Quantity(
                f"standard error of {name}_shape", ec.NON_NEGATIVE, optional=True
            ),
            f"{name}_share": ec.Quantity(
                _SHARE_MEANINGS[self.type], SHARE, optional=True, depends_on=(f"{name}_shape",)
            ),
        }

    def reduce(self, name: str, value: Survey) -> dict[str, Any]:
        share = {f"{name}_share": value.share} if value.share else {}
        return {f"{name}_shape": value.shape, f"{name}_error": value.standard_error, **share}

    def reduce_column(self, name: str, values: FloatArray) -> dict[str, Any]:
        raise ec.InputError(f"{name} is a table; give it in a case file, or give {name}_shape")

    def shown(self, value: Survey) -> Any:
        return f"{value.size:,} {'people' if self.type == 'P' else 'groups'} surveyed"

    def __str__(self) -> str:
        return "a table of type, n and count, as a path or { file, where, fit }"


CONTROL, RECOVERED = Sample(count="m"), Sample(count="n")
