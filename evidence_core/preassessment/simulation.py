"""A case whose measurements need not exist yet, and its results on simulated examinations."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from evidence_core.arrays import BoolArray, FloatArray
from evidence_core.casework.cases import Request
from evidence_core.casework.evaluation import require_approved_files
from evidence_core.casework.preparation import prepare, read_inputs
from evidence_core.contract.domains import Domain
from evidence_core.contract.kinds import Groups, Vector
from evidence_core.contract.model import Model, PreparedCase, as_model_error
from evidence_core.contract.quantities import Quantities
from evidence_core.contract.reader import InputReader
from evidence_core.contract.values import checked_number, checked_table
from evidence_core.errors import InputError, ModelError, located
from evidence_core.laboratory import Laboratory
from evidence_core.progress import Advance, stage

SIDES = ("prosecution", "defence")
PLANNED = Domain(1, 1000, whole=True)
_CHUNK_ROWS = 2**14


class NoSimulator(InputError):
    """The model cannot simulate this case."""


@attrs.frozen(eq=False)
class Simulated:
    """The results under one proposition. A log10 LR is NaN where it is withheld.

    `reasons` counts why, `findings` gives the rows of each kind, and `drawn` names the quantities.
    """

    log10_lr: FloatArray
    reasons: Counter[str]
    findings: dict[str, BoolArray]
    notes: list[str]
    drawn: set[str]


@attrs.frozen(eq=False)
class Simulation:
    """A case, and its results under each proposition."""

    case: PreparedCase
    sides: dict[str, Simulated]

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for side in self.sides.values() for note in side.notes))


def simulation_of(
    model: Model, request: Request, laboratory: Laboratory, draws: int, seed: int, advance: Advance
) -> Simulation:
    """Simulate `draws` examinations under each proposition, and weigh each as a case would be."""
    if (type(model).simulate, type(model).examinations) == (Model.simulate, Model.examinations):
        raise NoSimulator(f"{request.place}: {model.name} has no simulator")
    with located(request.place):
        require_approved_files(model, request, laboratory)
        given, stand_ins = _with_stand_ins(model, request)
    # The uncertainties belong to the audit, and may name findings that do not exist yet.
    case = prepare(model, attrs.evolve(request, inputs=given | stand_ins), with_factors=False)
    measurements = [n for n in case.values if model.declared[n].role == "measurement"]
    case = attrs.evolve(case, stand_ins=tuple(name for name in measurements if name in stand_ins))
    with located(request.place):
        sides = {
            side: _simulated(case, side, draws, seed, stage(advance, n / 2, (n + 1) / 2))
            for n, side in enumerate(SIDES)
        }
    if not all(len(side.log10_lr) for side in sides.values()):
        raise NoSimulator(f"{request.place}: {model.name} cannot simulate a case of this form")
    for name in case.stand_ins:
        # An input that has no quantity of its own acts through those of `prepare`.
        own = list(model.declared[name].quantities)[:1] or list(case.reduction.quantities)
        if not all(side.drawn.intersection(own) for side in sides.values()):
            raise InputError(
                f"{request.place}: inputs: {name!r} is missing, and {model.name} does not "
                "simulate it; measure it first"
            )
    return Simulation(case, sides)


def _with_stand_ins(model: Model, request: Request) -> tuple[dict[str, Any], dict[str, Any]]:
    """The inputs that exist, and the model's stand-ins for those that are planned or left out."""
    given, planned = {}, {}
    with located("inputs"):
        checked_table(request.inputs, model.declared)
    for name, raw in request.inputs.items():
        if not (isinstance(raw, Mapping) and "planned" in raw):
            given[name] = raw
            continue
        declared = model.declared[name]
        with located(f"inputs.{name}"):
            if declared.role != "measurement" or not isinstance(declared.kind, Vector | Groups):
                raise InputError("only a list of measurements can be planned")
            planned[name] = int(checked_number(checked_table(raw, ["planned"])["planned"], PLANNED))
    values = read_inputs(model, given, InputReader(request.folder))
    with as_model_error(model), located("inputs"):
        stand_ins = model.stand_ins(values, planned)
    if unplanned := planned.keys() - stand_ins.keys():
        raise InputError(f"inputs.{min(unplanned)}: {model.name} cannot plan it; give its values")
    return given, stand_ins


def _simulated(case: PreparedCase, side: str, draws: int, seed: int, advance: Advance) -> Simulated:
    rng, model = np.random.default_rng([seed, SIDES.index(side)]), case.model
    log10_lr, done = np.empty(draws), 0
    reasons, findings, notes = Counter[str](), dict[str, BoolArray](), list[str]()
    drawn = set[str]()
    for start in range(0, draws, _CHUNK_ROWS):
        size = min(_CHUNK_ROWS, draws - start)
        with as_model_error(model):
            batches = list(model.examinations(rng, size, side == "prosecution", case))
            cases = [case.quantities.replace(Quantities(each.quantities)) for each in batches]
        if not batches:
            break
        if (found := sum(each.cases for each in cases)) != size:
            raise ModelError(f"{model.name} simulated {found:,} cases where {size:,} were asked")
        for batch, quantities in zip(batches, cases, strict=True):
            results, rows = case.run(quantities), slice(done, done := done + quantities.cases)
            # An infinite value that is no declared exclusion is withheld from a case too.
            log10_lr[rows] = np.where(results.excluded, results.signed, results.log10_lr)
            counts = np.bincount(results.reason[~results.excluded])
            reasons += Counter(dict(zip(results.reasons[1:], counts[1:].tolist(), strict=False)))
            for words, own in batch.findings.items():
                findings.setdefault(words, np.zeros(draws, dtype=bool))[rows] = own
            advance(done, draws)
            notes += batch.notes
            drawn |= set(batch.quantities)
    return Simulated(log10_lr[:done], reasons, findings, notes, drawn)
