"""What the four models share: the steps of a case, its audit and its report."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, ClassVar

import attrs
import numpy as np
from numpy.typing import ArrayLike

import evidence_core as ec
from evidence_core import FloatArray
from evidence_core.document import Block
from evidence_core.tables import Table
from evidence_glass import indices
from evidence_glass.formulas.population import SMALLEST_BANDWIDTH, KernelPopulation
from evidence_glass.fragments import Fragments
from evidence_glass.models import single_readings
from evidence_glass.models.description import describe_case, fragments_measured
from evidence_glass.models.findings import Findings, like_with_like
from evidence_glass.models.fitted import Fitted

BROKE = "the person was close to the window when it broke"
DID_NOT_BREAK = "the person had nothing to do with the window or its breaking"
MIXTURE = "The recovered fragments spread too widely to be one glass: they are a mixture."
# A table this coarse is good to 1%, and a background drawn again is tabulated for a single case.
_RESAMPLED_STEPS = 4
# The draws of a larger background would take too much memory to keep.
_LARGEST_KEPT = 20_000


class GlassModel(ec.Model):
    version = "3"
    raw_surface = True
    reduced: Mapping[str, ec.Quantity] = single_readings.ERRORS
    resamples = 100
    #: The name of the other model that weighs the same findings, and how a sentence calls it.
    sister: ClassVar[tuple[str, str]]

    def fit(self, settings: Mapping[str, Any]) -> Fitted:
        background, bandwidth = settings["background"], settings["bandwidth"]
        if background is None and bandwidth is not None:
            raise ec.InputError("inputs.bandwidth: it applies to a background, and none is given")
        population = background and KernelPopulation(background.indices, bandwidth, background.size)
        return Fitted(settings, population, Findings(settings.get("sigma", indices.USUAL_SIGMA)))

    def prepare(self, inputs: Any, fitted: Fitted) -> ec.Reduction:
        if fitted.quantities is not None:
            # Only the background is new, as in `resampled`, and no check depends on that.
            return ec.Reduction(quantities=fitted.quantities)
        controls, recovered = _samples(inputs.control), _samples(inputs.recovered)
        _require_sense(inputs, recovered, fitted)
        fitted = attrs.evolve(fitted, findings=like_with_like(controls, recovered, inputs.sigma))
        if not fitted.findings.withheld:
            fitted = self.checked(inputs, fitted)
        findings, own = fitted.findings, self.own_quantities(fitted)
        for side in single_readings.COUNTS:
            count = sum(map(len, findings.samples(side)))
            if 1 < count <= single_readings.MAX_MOVED and self.tests_readings(side, fitted):
                own[f"{side}_errors"] = np.zeros(count)
        given = ec.reduce_inputs(self, attrs.asdict(inputs, recurse=False))
        with ec.located("inputs"), np.errstate(all="ignore"):
            reduction, log10_lr = self.account(inputs, ec.Quantities.of_case(given | own), fitted)
        described = describe_case(inputs, controls, recovered, fitted, log10_lr)
        return attrs.evolve(
            reduction,
            quantities=own,
            fitted=attrs.evolve(fitted, quantities=own),
            details={**described.details, **reduction.details},
            notes=[*reduction.notes, *described.notes],
            caveats=described.caveats,
        )

    @abstractmethod
    def checked(self, inputs: Any, fitted: Fitted) -> Fitted:
        """Refuse findings that the model cannot take, and group them if it does so."""

    @abstractmethod
    def own_quantities(self, fitted: Fitted) -> dict[str, Any]:
        """The quantities in which the findings as compared differ from the inputs as given."""

    @abstractmethod
    def tests_readings(self, side: str, fitted: Fitted) -> bool:
        """Whether the single measurements of this side could change the result."""

    @abstractmethod
    def account(self, inputs: Any, q: ec.Quantities, fitted: Fitted) -> tuple[ec.Reduction, float]:
        """The model's own details and notes on a case, and the case's log10 LR."""

    def batch_quantities(
        self, table: Table, shared: Mapping[str, Any], fitted: Fitted
    ) -> Mapping[str, ArrayLike]:
        if any(one.surface.any() for one in _samples(shared.get("recovered"))) or any(
            one.surface.all() for one in _samples(shared.get("control"))
        ):
            raise ec.InputError("a batch cannot weigh surfaces; evaluate each case on its own")
        return {}

    def factors(self, case: ec.PreparedCase) -> Sequence[ec.Factor]:
        factors, sigma = [], case.fitted.findings.sigma
        for factor in super().factors(case):
            side, errors = factor.name, f"{factor.name}_errors"
            if side in single_readings.COUNTS and "sigma" not in case.quantities:
                error = partial(single_readings.mean_error, side, sigma=sigma)
                factor = attrs.evolve(factor, uncertainty=error)
            factors.append(factor)
            if errors in case.quantities:
                factors.append(
                    ec.Factor(
                        errors,
                        "measurement",
                        ec.Normal(sigma),
                        dimensions=case.quantities[errors][0].size,
                        meaning=self.reduced[errors].meaning,
                        input=side,
                        group=side,
                    )
                )
        return factors

    def inputs_giving(
        self, case: ec.PreparedCase, moved: Mapping[str, FloatArray]
    ) -> dict[str, Any] | None:
        findings, typed, rest = case.fitted.findings, {}, dict(moved)
        if findings.surfaces or findings.unweighed or findings.withheld:
            return None
        q = case.quantities.replace({name: values[None] for name, values in moved.items()})
        for side in single_readings.COUNTS:
            if own := rest.keys() & {f"{side}_mean", f"{side}_errors"}:
                rest = {name: values for name, values in rest.items() if name not in own}
                samples = findings.samples(side)
                readings = single_readings.layout_of(findings, side).readings(q)[0]
                parts = np.split(readings, np.cumsum([len(sample) for sample in samples])[:-1])
                grouped = side == "recovered" and case.fitted.settings.get("grouping")
                typed[side] = readings if grouped or len(parts) == 1 else parts
        others = super().inputs_giving(case, rest)
        return None if others is None else typed | others

    def specifications(self, case: ec.PreparedCase) -> Iterator[ec.Specification]:
        if (population := case.fitted.population) and case.fitted.findings.groups:
            for words, factor in (("half", 0.5), ("twice", 2)):
                if SMALLEST_BANDWIDTH <= (bandwidth := factor * population.bandwidth) <= 0.1:
                    label = f"{words} the smoothing of the background"
                    yield ec.Specification(label, {"bandwidth": bandwidth})
            if (background := case.inputs.background).in_runs:
                label = "each glass of the background given the same weight"
                # Sorted, so that like neighbours are not taken for runs a second time.
                yield ec.Specification(label, {"background": np.sort(background.means)})
        if self.sister_applies(case):
            name, words = self.sister
            yield ec.Specification(words, model=ec.installed().models[name])
        findings = case.fitted.findings
        if any(one.unassigned for one in _samples(case.inputs.recovered)) and not (
            findings.surfaces or findings.unweighed
        ):
            means = [group.mean() for group in findings.groups]
            one_list = len(means) == 1 or case.fitted.settings["grouping"]
            yield ec.Specification(
                "each group's readings taken to be of one fragment",
                {"recovered": means if one_list else [[mean] for mean in means]},
            )

    @abstractmethod
    def sister_applies(self, case: ec.PreparedCase) -> bool:
        """Whether the case gives all that the sister model needs for the same propositions."""

    def resampled(self, case: ec.PreparedCase, rng: np.random.Generator) -> ec.Specification | None:
        if (background := case.inputs.background) is None:
            return None
        values = background.resampled(rng)
        fit = _redrawn if len(values) <= _LARGEST_KEPT else _redrawn.__wrapped__
        drawn = fit(values.tobytes(), case.inputs.bandwidth, background.size)
        fitted = attrs.evolve(case.fitted, population=drawn)
        return ec.Specification("the reference data drawn again", fitted=fitted)

    def findings_section(self, evaluation: ec.RecordedEvaluation) -> Sequence[Block]:
        from evidence_glass.presentation import statement_blocks

        return statement_blocks(evaluation)

    def section(self, evaluation: ec.RecordedEvaluation) -> Sequence[Block]:
        from evidence_glass.presentation import findings_blocks

        return findings_blocks(evaluation)


@lru_cache(maxsize=128)
def _redrawn(values: bytes, bandwidth: float | None, glasses: int) -> KernelPopulation:
    """Evaluations that share a background are given the same draws of it."""
    return KernelPopulation(np.frombuffer(values), bandwidth, glasses, _RESAMPLED_STEPS)


def _samples(given: Fragments | Sequence[Fragments] | None) -> Sequence[Fragments]:
    return [given] if isinstance(given, Fragments) else given or ()


def _require_sense(inputs: Any, recovered: Sequence[Fragments], fitted: Fitted) -> None:
    found, measured = inputs.fragments_found, fragments_measured(inputs, recovered)
    if found is not None and not 0 < measured <= found:
        raise ec.InputError(
            f"inputs.fragments_found: {found} were found and {measured} measured; "
            "some must be measured, and no more than were found"
        )
    name, spread = "tau", getattr(inputs, "tau", None)
    if fitted.population:
        name, spread = "the background's standard deviation", fitted.population.tau
    if spread is not None and inputs.sigma > spread:
        raise ec.InputError(
            f"inputs.sigma: sigma ({inputs.sigma:g}) is not below {name} ({spread:.3g}). One glass "
            "varies far less than different glasses do: check that the two have not changed places"
        )
