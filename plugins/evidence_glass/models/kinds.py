"""The shapes of the glass models' inputs."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import attrs
import numpy as np

import evidence_core as ec
from evidence_core import FloatArray
from evidence_glass.fragments import Fragments, read_fragments, require_few_enough
from evidence_glass.indices import INDEX
from evidence_glass.models.findings import bulk_of
from evidence_glass.surveys import SHAPE, SHARE, Survey, only_survey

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
