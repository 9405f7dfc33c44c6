"""The base class of every model, and a case that a model has prepared."""

import sys
import traceback
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import MappingProxyType
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core.arrays import FloatArray
from evidence_core.contract.factors import Factor, Perturbation
from evidence_core.contract.inputs import Input, declared_inputs, quantities_of
from evidence_core.contract.kinds import Rows
from evidence_core.contract.outcomes import Level, Outcome, Reduction, Results
from evidence_core.contract.quantities import (
    Constraint,
    Either,
    MissingQuantity,
    Quantities,
    Quantity,
    is_categorical,
)
from evidence_core.contract.reader import InputReader, is_table
from evidence_core.contract.uncertainty import FIXED
from evidence_core.document.blocks import Block
from evidence_core.errors import EvidenceError, ModelError
from evidence_core.results.evaluation import RecordedEvaluation
from evidence_core.tables import Table

_NOTHING: Mapping[str, Any] = MappingProxyType({})
_UNDECLARED = (
    "The model's result lies on the {0}'s side, beyond any figure that can be stated, but the "
    "model does not declare that the findings cannot occur under the {1} proposition."
)


@attrs.frozen
class Span:
    """A plausible range. With `log`, it is drawn and plotted evenly in the logarithm."""

    low: float
    high: float
    log: bool = False


@attrs.frozen(eq=False)
class Specification:
    """Another reasonable way to weigh the same findings. `label` completes "With ...".

    `inputs` replace the case's, as a case file would give them, and None removes one. `model` is a
    sister model, which gets those of the case's inputs that it declares. `fitted` stands in for the
    result of `fit`. After any of those, `prepare` runs again. `quantities` replace prepared ones.
    """

    label: str
    inputs: Mapping[str, Any] = attrs.Factory(dict)
    model: "Model | None" = attrs.field(default=None, kw_only=True)
    fitted: Any = attrs.field(default=None, kw_only=True)
    quantities: Mapping[str, ArrayLike] = attrs.field(factory=dict, kw_only=True)


@attrs.frozen(eq=False)
class Examinations:
    """A batch of simulated examinations, whose `quantities` replace the case's.

    `findings` sorts them into kinds: the words for each kind, with its rows. `notes` say what the
    simulation assumed beyond the case.
    """

    quantities: Mapping[str, ArrayLike]
    findings: Mapping[str, ArrayLike] = attrs.field(factory=dict, kw_only=True)
    notes: Sequence[str] = attrs.field(default=(), kw_only=True)


class Model(ABC):
    """Declares its inputs, and turns a batch of them into log10 likelihood ratios.

    A subclass sets the attributes that have no value here and writes `compute`.
    """

    # Identity: what a report prints of the method.
    #: Of the form `field.model`.
    name: str
    #: Raise it whenever a result changes, since a record is verified against it.
    version: str
    #: The method in a few words.
    title: str
    #: What the propositions are about: "source", "activity" or "presence".
    level: Level
    #: A clause that can follow "if", such as "the samples share a source".
    prosecution: str
    #: The other proposition. The two must read well in either order.
    defence: str
    #: The publications behind the method.
    references: Sequence[str]
    #: What the method takes to be true, in whole sentences.
    assumptions: Sequence[str]
    #: Where it does not apply, in whole sentences.
    limits: Sequence[str]
    #: The formula as plain text.
    formula: str = ""
    #: The formula for a report, an equation a line, in the LaTeX that matplotlib's mathtext reads.
    equations: Sequence[str] = ()
    #: A plain-text symbol and its words, by the name of a quantity, factor or term.
    notation: Mapping[str, tuple[str, str]] = _NOTHING
    #: The verbal scale for a case or laboratory that names none.
    scale: str = "enfsi"

    # Inputs: what a case gives, and the rules that it must meet.
    #: An attrs class of `measurement`, `assumption` and `setting` fields.
    inputs: type
    #: Quantities that `prepare` gives, beside those that come with the inputs' kinds.
    reduced: Mapping[str, Quantity] = _NOTHING
    #: Rules between quantities, which hold in a case, a batch and the audit.
    constraints: Sequence[Constraint] = ()
    #: Sets of optional inputs that exclude each other.
    alternatives: Sequence[Either] = ()
    #: The inputs of one case that runs, as a case file would give them.
    example: Mapping[str, Any]

    def write_example_files(self, folder: Path) -> None:  # noqa: B027
        """Write the files that `example` points to."""

    @property
    def declared(self) -> dict[str, Input]:
        """The inputs by name. Core works this out."""
        return dict(declared_inputs(self.inputs))

    @property
    def declared_quantities(self) -> dict[str, Quantity]:
        """The quantities by name, from the inputs and from `reduced`. Core works this out."""
        return {**quantities_of(self.inputs), **self.reduced}

    # Computing: `fit` runs once, `prepare` once a case, and `compute` on every batch.
    def fit(self, settings: Mapping[str, Any]) -> Any:
        """Load and fit the settings, once for a case or a batch. The result is `fitted`."""
        return settings

    def prepare(self, inputs: Any, fitted: Any) -> Reduction:
        """Check one case's observed data, and reduce what its kinds do not. May refuse it."""
        return Reduction()

    @abstractmethod
    def compute(self, q: Quantities, fitted: Any) -> Outcome | ArrayLike:
        """The log10 LR of each case, shape (cases,). Never raise for a row: withhold it."""

    def batch_quantities(
        self, table: Table, shared: Mapping[str, Any], fitted: Any
    ) -> Mapping[str, ArrayLike]:
        """Quantities that span several columns of a batch table, such as a spectrum.

        `shared` holds the checked inputs that `--case` gave. Each result has an axis of cases.
        """
        return {}

    # The audit of one case.
    #: Monte Carlo draws of an audit.
    draws: int = 100_000
    #: How often an audit of that size draws the reference data again.
    resamples: int = 200

    def factors(self, case: "PreparedCase") -> Sequence[Factor]:
        """What an audit perturbs: by default, each input's first quantity."""
        factors = []
        for name, declared in self.declared.items():
            first, quantity = next(iter(declared.quantities.items()), (name, None))
            if not quantity or first not in case.quantities:
                continue
            # A case can state a misclassification where the model has no default.
            categories = quantity.categories if is_categorical(case.quantities[first]) else ()
            if uncertainty := declared.uncertainty or (FIXED if categories else None):
                factors.append(
                    Factor(
                        name,
                        declared.role,
                        uncertainty,
                        quantity=first,
                        domain=quantity.domain,
                        dimensions=len(categories) or case.quantities[first][0].size,
                        categories=categories,
                        meaning=declared.meaning,
                    )
                )
        return factors

    def specifications(self, case: "PreparedCase") -> Iterable[Specification]:
        """The other reasonable ways to weigh these findings. One known to be wrong is left out."""
        return ()

    def resampled(self, case: "PreparedCase", rng: np.random.Generator) -> Specification | None:
        """The case with its reference data drawn again by source, or None where it has none.

        By default, each setting whose `Rows` are a sample is drawn again, and `fit` is repeated.
        """
        redrawn = {
            name: table
            for name, declared in self.declared.items()
            if declared.role == "setting"
            and isinstance(declared.kind, Rows)
            and name in case.values
            if (table := declared.kind.resampled(case.values[name], rng)) is not None
        }
        return Specification("the reference data drawn again", redrawn) if redrawn else None

    def inputs_giving(
        self, case: "PreparedCase", moved: Mapping[str, FloatArray]
    ) -> dict[str, Any] | None:
        """What to put in the case file to get these quantities; None where no such text exists."""
        inputs = {}
        for name, declared in self.declared.items():
            given, first = getattr(case.inputs, name), next(iter(declared.quantities), "")
            if given is not None and first in moved:
                here, there = case.quantities[first][0], moved[first]
                if (value := declared.kind.moved(given, here, there)) is not None:
                    inputs[name] = value
        return inputs if len(inputs) == len(moved) else None

    def stress(self, case: "PreparedCase") -> Mapping[str, Any] | None:
        """The model's own one-way tests for the audit, as plain data with a list of `sentences`."""
        return None

    # The model as a whole: its calibration, and `evidence brittleness`.
    #: Plausible ranges of quantities, in their own units.
    ranges: Mapping[str, Span] = _NOTHING
    #: The two quantities that a surface is drawn over.
    axes: tuple[str, str] | None = None
    #: Values of other quantities on that surface.
    surface: Mapping[str, float] = _NOTHING
    #: Whether that surface shows `raw_log10_lr`, as for a published formula that is limited.
    raw_surface: bool = False
    #: Why the LRs are known not to be calibrated under `simulate`, where that is so.
    departure: str = ""

    def simulate(
        self, rng: np.random.Generator, size: int, prosecution: bool, case: "PreparedCase"
    ) -> Mapping[str, ArrayLike] | None:
        """Findings drawn under one proposition, shape (size, ...), in place of the case's."""
        return None

    # Pre-assessment, and validation on the simulator.
    def stand_ins(self, values: Mapping[str, Any], planned: Mapping[str, int]) -> dict[str, Any]:
        """Inputs, as a case file gives them, in place of the measurements that are yet to be made.

        `values` are the checked inputs that exist, and `planned` says how many readings an input
        will have. By default they come from `example`. Simulated findings must replace them all.
        """
        inputs = {}
        for name, declared in self.declared.items():
            wanted = name in planned or (declared.required and name not in values)
            if wanted and declared.role == "measurement" and name in self.example:
                example = self.example[name]
                if not (declared.kind.reads_files and is_table(example)):
                    inputs[name] = np.resize(example, planned[name]) if name in planned else example
        return inputs

    def examinations(
        self, rng: np.random.Generator, size: int, prosecution: bool, case: "PreparedCase"
    ) -> Iterable[Examinations]:
        """`size` whole examinations, in as many batches as they have shapes; or no batch at all.

        By default they come from `simulate`, unless `prepare` gave the case another level.
        """
        if case.reduction.level not in (None, self.level):
            return ()
        findings = self.simulate(rng, size, prosecution, case)
        return () if findings is None else [Examinations(findings)]

    # The report.
    def marks(self, fitted: Any) -> Sequence[str]:
        """Cautions that go with every result of these settings, and on every page of a report."""
        return ()

    def terminal_section(self, evaluation: RecordedEvaluation) -> Sequence[Block]:
        """What `evidence evaluate` prints under the result, such as a table of its parts."""
        return ()

    def findings_section(self, evaluation: RecordedEvaluation) -> Sequence[Block]:
        """What was found, for the signed statement: a few sentences and at most one figure."""
        return ()

    def section(self, evaluation: RecordedEvaluation) -> Sequence[Block]:
        """The model's own part of a report, from the evaluation as the record holds it."""
        return ()


@attrs.frozen(eq=False)
class PreparedCase:
    """One case, ready to be computed and perturbed.

    `inputs` is an instance of the model's class, and `quantities` a batch of one case. `factors`
    carry the case's own uncertainties where it gave any; those held fixed are among them.
    `given` holds the inputs as the case gave them, and `values` the same after their checks.
    `fitted_settings` is the result of `fit`, which `prepare` may have replaced in `fitted`.
    In a pre-assessment, `stand_ins` names the measurements that have not been made.
    """

    model: Model
    inputs: Any
    fitted: Any
    quantities: Quantities
    reduction: Reduction
    reader: InputReader
    values: Mapping[str, Any]
    fitted_settings: Any
    given: Mapping[str, Any] = _NOTHING
    factors: tuple[Factor, ...] = ()
    stand_ins: tuple[str, ...] = ()

    @property
    def propositions(self) -> dict[str, str]:
        """The two propositions, by side."""
        sides = "prosecution", "defence"
        return {side: getattr(self.reduction, side) or getattr(self.model, side) for side in sides}

    @property
    def words(self) -> dict[str, str]:
        """What a report calls each input, quantity and factor, in place of its name in the code."""
        model = self.model
        words = {name: quantity.meaning for name, quantity in model.declared_quantities.items()}
        words |= {factor.name: factor.meaning for factor in self.factors if factor.meaning}
        words = {name: declared.meaning for name, declared in model.declared.items()} | words
        return words | {name: said for name, (_, said) in model.notation.items()}

    def run(self, quantities: Quantities | None = None) -> Results:
        """The model's checked results for this case, or for a batch with its settings."""
        batch = self.quantities if quantities is None else quantities
        with as_model_error(self.model):
            return run_model(self.model, batch, self.fitted)

    def perturbed(self, factors: Sequence[Factor], scores: FloatArray) -> Quantities:
        """This case moved by normal scores of shape (draws, the factors' dimensions)."""
        return Perturbation(self.quantities, factors, self.model.constraints)(scores)


@contextmanager
def as_model_error(model: Model, passing: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Turn a fault in a model's own code into one message that names the model and the line."""
    try:
        yield
    except Exception as error:
        if isinstance(error, (EvidenceError, MemoryError, *passing)):
            raise
        frames = traceback.extract_tb(error.__traceback__)
        own = getattr(sys.modules.get(type(model).__module__), "__file__", None)
        frame = next((f for f in reversed(frames) if f.filename == own), frames[-1])
        raise ModelError(
            f"{getattr(model, 'name', 'the model')} raised {type(error).__name__}: {error} "
            f"({frame.filename}, line {frame.lineno})"
        ) from error


def run_model(model: Model, quantities: Quantities, fitted: Any) -> Results:
    """Call a model on a batch and hold it to the contract."""
    with np.errstate(all="ignore"), as_model_error(model, (MissingQuantity,)):
        given = model.compute(quantities, fitted)
    outcome = given if isinstance(given, Outcome) else Outcome(given)
    log10_lr = np.asarray(outcome.log10_lr, dtype=float)
    if log10_lr.shape != (quantities.cases,):
        raise ModelError(
            f"{model.name} gave log10 LRs of shape {log10_lr.shape} for {quantities.cases} cases; "
            "it must give one for each"
        )
    raw = log10_lr if outcome.raw_log10_lr is None else np.asarray(outcome.raw_log10_lr, float)
    causes = [*outcome.withheld.items(), *outcome.excluded.items()]
    if not (finite := np.isfinite(log10_lr).all()):
        causes += [
            (_UNDECLARED.format("defence", "prosecution"), log10_lr == -np.inf),
            (_UNDECLARED.format("prosecution", "defence"), log10_lr == np.inf),
        ]
    reasons = ("", *(cause for cause, _ in causes))
    reason = np.zeros(len(log10_lr), dtype=np.int16)
    for code, (_, rows) in reversed(list(enumerate(causes, 1))):
        if np.count_nonzero(rows):
            np.copyto(reason, code, where=np.asarray(rows, dtype=bool))
    sided = reason > len(outcome.withheld)
    stated = np.where(reason == 0, log10_lr, np.nan)
    if finite and not sided.any():
        return Results(stated, stated, raw, reason, reasons, sided, outcome)
    excluded = sided & (reason <= len(outcome.withheld) + len(outcome.excluded))
    for faulty, fault in (
        (np.isnan(log10_lr) & (reason == 0), "NaN, and no reason to withhold it"),
        (excluded & ~np.isinf(log10_lr), "an exclusion whose log10 LR is not -inf or inf"),
    ):
        if faulty.any():
            raise ModelError(
                f"{model.name} gave {fault}, for {quantities.case(int(faulty.argmax()))}"
            )
    signed = np.where(sided, log10_lr, stated)
    return Results(stated, signed, raw, reason, reasons, excluded, outcome)
