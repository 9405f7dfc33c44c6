"""The shapes of the glass models' inputs."""

from typing import Any

import attrs
import numpy as np

import evidence_core as ec
from evidence_core import FloatArray
from evidence_glass.grouping import require_few_enough
from evidence_glass.indices import INDEX
from evidence_glass.surveys import SHAPE, Survey, only_survey

MIN_BACKGROUND = 20
# Surveys of glass spread by about 4e-3, and one pane by about 4e-5.
MIN_BACKGROUND_SD = 2e-4
COARSEST_STEP = 2e-3
MAX_TRANSFER_TERMS = 200


@attrs.frozen(kw_only=True)
class Sample(ec.Replicates):
    """The measurements of one glass."""

    domain: ec.Domain = INDEX

    def parse(self, raw: Any, reader: ec.InputReader) -> FloatArray:
        values = super().parse(raw, reader)
        require_few_enough(len(values))
        return values


@attrs.frozen(kw_only=True)
class Samples(ec.Groups):
    """The measurements of each window, or of each group. Quantities are named as for a `Sample`."""

    one: Sample
    each: str
    domain: ec.Domain = INDEX

    def parse(self, raw: Any, reader: ec.InputReader) -> tuple[FloatArray, ...]:
        samples = super().parse(raw, reader)
        require_few_enough(sum(map(len, samples)))
        return samples

    def quantities(self, name: str, meaning: str, unit: str) -> dict[str, ec.Quantity]:
        return self.one.quantities(name, meaning, unit)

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
        return f"{self.domain}, or a list with one for each {self.each}"


@attrs.frozen
class Background(ec.Vector):
    domain: ec.Domain = INDEX

    def parse(self, raw: Any, reader: ec.InputReader) -> FloatArray:
        values = super().parse(raw, reader)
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
        return values

    def shown(self, value: Any) -> Any:
        return f"{len(value):,} refractive indices"

    def __str__(self) -> str:
        return "a table's path, or { file, column, where }"


@attrs.frozen
class TransferTables(ec.Groups):
    """T0, T1, T2 and so on, for one window or for each: a quantity of (cases, windows, terms)."""

    domain: ec.Domain = ec.PROBABILITY

    def parse(self, raw: Any, reader: ec.InputReader) -> Any:
        tables = super().parse(raw, reader)
        if len({len(table) for table in tables}) != 1:
            raise ec.InputError("give one list, or a list of equally long lists, one a window")
        if not 2 <= len(tables[0]) <= MAX_TRANSFER_TERMS:
            raise ec.InputError(f"list from 2 to {MAX_TRANSFER_TERMS} terms, starting with T0")
        return np.array(tables)

    def quantities(self, name: str, meaning: str, unit: str) -> dict[str, ec.Quantity]:
        return {name: ec.Quantity(meaning, self.domain)}

    def reduce(self, name: str, value: Any) -> dict[str, Any]:
        return {name: value}

    def reduce_column(self, name: str, values: FloatArray) -> dict[str, Any]:
        raise ec.InputError(f"{name} is a list, so it cannot be a column; give it in a case file")

    def __str__(self) -> str:
        return "the list T0, T1, T2, ..., or one such list for each window"


@attrs.frozen
class SurveyCounts(ec.Kind):
    """A survey of type P or S, reduced to its zeta shape and that shape's standard error."""

    type: str

    def parse(self, raw: Any, reader: ec.InputReader) -> Survey:
        return only_survey(reader.table(raw, ["type", "n", "count"]), self.type)

    def quantities(self, name: str, meaning: str, unit: str) -> dict[str, ec.Quantity]:
        return {
            f"{name}_shape": ec.Quantity(f"zeta shape fitted to {name}", SHAPE),
            f"{name}_error": ec.Quantity(
                f"standard error of {name}_shape", ec.NON_NEGATIVE, optional=True
            ),
        }

    def reduce(self, name: str, value: Survey) -> dict[str, Any]:
        return {f"{name}_shape": value.shape, f"{name}_error": value.standard_error}

    def reduce_column(self, name: str, values: FloatArray) -> dict[str, Any]:
        raise ec.InputError(f"{name} is a table; give it in a case file, or give {name}_shape")

    def shown(self, value: Survey) -> Any:
        return f"zeta shape {value.shape:.4g}, fitted to {value.size:,} observations"

    def __str__(self) -> str:
        return "a table of type, n and count, as a path or { file, where }"


CONTROL, RECOVERED = Sample(count="m"), Sample(count="n")
