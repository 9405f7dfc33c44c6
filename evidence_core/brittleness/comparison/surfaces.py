"""A model's LR over two of its quantities, with the rest held at a case."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from evidence_core.arrays import FloatArray
from evidence_core.brittleness.comparison.populations import NEARBY_SD, across
from evidence_core.brittleness.perturbed_case import PerturbedCase
from evidence_core.contract.model import Model, Span
from evidence_core.contract.quantities import Quantities, breaks_any, is_categorical
from evidence_core.errors import InputError, located, unknown

MOST_STOPS = 201


@attrs.frozen(eq=False)
class Axis:
    name: str
    meaning: str
    values: FloatArray
    log: bool


@attrs.frozen(eq=False)
class Surface:
    """`log10_lr[i, j]` is at `y.values[i]` and `x.values[j]`. It is NaN where the LR is withheld
    or the pair breaks a constraint. `held` are the other quantities that are single numbers."""

    x: Axis
    y: Axis
    log10_lr: FloatArray
    held: dict[str, float]


def surface_of(
    varied: PerturbedCase, ranges: Mapping[str, Span], axes: Sequence[str] | None = None
) -> Surface | None:
    """The surface on these axes or the model's own; None where it has no two numbers to vary."""
    case, model = varied.case, varied.case.model
    spans = {**ranges, **{n: s for n, s in nearby_spans(varied).items() if n not in ranges}}
    numbers = [name for name in spans if _is_number(case.quantities, name)]
    names = [quantity_named(model, name) for name in axes or model.axes or numbers[:2]]
    if not axes and (len(names) < 2 or not all(_is_number(case.quantities, n) for n in names)):
        return None
    if len(set(names)) != 2 or len(names) != 2:
        raise InputError("a surface needs two different quantities as its axes")
    stops = min(MOST_STOPS, int(model.draws**0.5))
    x, y = (_axis(model, case.quantities, name, spans, stops) for name in names)
    grid = dict(zip(names, np.meshgrid(x.values, y.values), strict=True))
    held = {name: np.array(value) for name, value in model.surface.items() if name not in grid}
    cases = case.quantities.replace(
        {name: _shaped(case.quantities, name, values) for name, values in {**held, **grid}.items()}
    )
    log10_lr = np.full(cases.cases, np.nan)
    if (possible := ~breaks_any(model.constraints, cases)).any():
        results = case.run(cases.take(possible))
        shown = results.raw_log10_lr if model.raw_surface else results.log10_lr
        log10_lr[possible] = np.where(results.reason, np.nan, shown)
    others = {
        name: v for name, v in single_numbers(cases.take(slice(1))).items() if name not in grid
    }
    return Surface(
        x,
        y,
        log10_lr.reshape(len(y.values), len(x.values)),
        {name: values.item() for name, values in others.items() if np.isfinite(values)},
    )


def single_numbers(cases: Quantities) -> dict[str, FloatArray]:
    """The quantities that are one number a case."""
    return {name: cases[name].ravel() for name in cases if _is_number(cases, name)}


def nearby_spans(varied: PerturbedCase) -> dict[str, Span]:
    """A few standard deviations around the case, for quantities that are given no range."""
    spans = {}
    for factor in varied.factors:
        if factor.dimensions == 1 and factor.shift is None:
            ends = varied.case.perturbed([factor], np.array([[-NEARBY_SD], [NEARBY_SD]]))
            low, high = ends[factor.quantity].ravel().tolist()
            if low < high:
                spans[factor.quantity] = Span(low, high)
    return spans


def checked_ranges(model: Model, own: Mapping[str, Span]) -> dict[str, Span]:
    """The model's plausible ranges, with some replaced or added."""
    ranges = {quantity_named(model, name): span for name, span in {**model.ranges, **own}.items()}
    for name, span in ranges.items():
        domain = model.declared_quantities[name].domain
        with located(f"the range of {name}"):
            if not domain.contains([span.low, span.high]).all():
                raise InputError(f"each end must be {domain}")
            if span.low >= span.high:
                raise InputError("its low end must lie below its high end")
            if span.log and span.low <= 0:
                raise InputError("a logarithmic range must lie above 0")
    return ranges


def quantity_named(model: Model, name: str) -> str:
    """A quantity's name. An input's name stands for its first quantity, such as its mean."""
    of_inputs = {n: next(iter(d.quantities)) for n, d in model.declared.items() if d.quantities}
    names = {**of_inputs, **{name: name for name in model.declared_quantities}}
    if name not in names:
        raise unknown("quantity", name, names)
    return names[name]


def _axis(model: Model, case: Quantities, name: str, spans: Mapping[str, Span], stops: int) -> Axis:
    if not _is_number(case, name):
        raise InputError(f"{name} holds several numbers, and an axis needs one")
    if name not in spans:
        raise InputError(f"{name} has no plausible range; give one, as in --range {name}=1:10")
    values = np.unique(across(model, name, spans[name], np.linspace(0, 1, stops)))
    return Axis(name, model.declared_quantities[name].meaning, values, spans[name].log)


def _is_number(cases: Quantities, name: str) -> bool:
    return name not in cases or (cases[name][0].size == 1 and not is_categorical(cases[name]))


def _shaped(case: Quantities, name: str, values: FloatArray) -> FloatArray:
    """One value a case, laid out as the model holds this quantity."""
    shape = case[name].shape[1:] if name in case else ()
    return np.broadcast_to(values.reshape(-1, *[1] * len(shape)), (values.size, *shape))
