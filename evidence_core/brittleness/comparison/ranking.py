"""The brittleness of whole models, side by side."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import attrs
import numpy as np

from evidence_core.arrays import FloatArray, IntArray
from evidence_core.brittleness.audit.tasks import SEEDS, whole_number
from evidence_core.brittleness.comparison.populations import draw_populations
from evidence_core.brittleness.comparison.scores import CaseDistances, describe_population
from evidence_core.brittleness.comparison.surfaces import Surface, checked_ranges, surface_of
from evidence_core.brittleness.comparison.unlike_neighbours import NeighbourSearch
from evidence_core.brittleness.perturbed_case import PerturbedCase
from evidence_core.brittleness.search.response import Reading
from evidence_core.brittleness.verdict import REACH
from evidence_core.casework.cases import CaseSource, load_case
from evidence_core.casework.evaluation import Evaluation, evaluate_request, under_settings
from evidence_core.casework.examples import evaluate_example
from evidence_core.contract.domains import Domain
from evidence_core.contract.factors import Factor, Perturbation
from evidence_core.contract.model import Model, Span
from evidence_core.contract.quantities import Quantities
from evidence_core.errors import InputError, listed, located
from evidence_core.json_values import plain
from evidence_core.laboratory import Laboratory
from evidence_core.progress import Advance, stage
from evidence_core.registry import installed
from evidence_core.tuning import one_blas_thread, usable_cores

FORMAT_VERSION = 1
CASES = Domain(10, 100_000, whole=True)
DEFAULT_CASES = 1000
#: A costly model, known by its few draws, gets one case for this many of them.
DRAWS_PER_CASE = 20
#: Cases times dimensions searched together. Small chunks leave threads waiting for the GIL.
CHUNK_CELLS = 16_000


@attrs.frozen(eq=False)
class ModelBrittleness:
    """One model's random cases, by where they came from, and its surface."""

    base: Evaluation
    from_example: bool
    populations: dict[str, CaseDistances]
    surface: Surface | None

    @property
    def source(self) -> str:
        """Where the scored cases came from: "simulator", "ranges" or "example"."""
        return "simulator" if "prosecution" in self.populations else next(iter(self.populations))

    @property
    def scored(self) -> list[CaseDistances]:
        names = ["prosecution", "defence"] if self.source == "simulator" else [self.source]
        return [self.populations[name] for name in names]

    def is_like(self, other: "ModelBrittleness") -> bool:
        """Whether both were scored on the very same findings, so that their scores compare."""
        # NaN stands for what a case lacks, and equals nothing, not even itself.
        if self is other:
            return True
        return self.source == other.source and all(
            mine.varying == theirs.varying
            and all(np.array_equal(mine.cases[n], theirs.cases[n]) for n in mine.varying)
            for mine, theirs in zip(self.scored, other.scored, strict=True)
        )

    def to_dict(self) -> dict[str, Any]:
        scored = describe_population(self.scored)
        model, surface = self.base.model, self.surface
        return {
            "model": model.name,
            "version": model.version,
            "title": model.title,
            "cases_from": self.source,
            **scored,
            "populations": {n: describe_population([p]) for n, p in self.populations.items()},
            "drawn": {name: p.varying for name, p in self.populations.items()},
            "base": "example" if self.from_example else "case",
            "propositions": self.base.prepared.propositions,
            "marks": model.marks(self.base.prepared.fitted),
            "uncertainties": {
                factor.name: str(factor.uncertainty_in(self.base.prepared.quantities))
                for factor in PerturbedCase.of(self.base.prepared).factors
            },
            "surface": surface and {"axes": [surface.x.name, surface.y.name], "held": surface.held},
            "surface_reason": None
            if surface
            else "the case gives it no two single numbers to vary",
        }


@attrs.frozen(eq=False, repr=False)
class Comparison:
    """Models from the most brittle to the least. Only those of one group compare."""

    models: tuple[ModelBrittleness, ...]
    seed: int

    def __repr__(self) -> str:
        return f"<Comparison of {listed(each.base.model.name for each in self.models)}>"

    def to_dict(self) -> dict[str, Any]:
        head = {"format_version": FORMAT_VERSION, "seed": self.seed, "reach": REACH}
        firsts = [next(i for i, m in enumerate(self.models) if m.is_like(n)) for n in self.models]
        groups = np.unique(firsts, return_inverse=True)[1].tolist()
        models = [{**plain(m), "group": g + 1} for m, g in zip(self.models, groups, strict=True)]
        return {**head, "models": models}


def compare_brittleness(
    models: str | Model | Iterable[str | Model],
    *,
    case: CaseSource | None = None,
    cases: int | None = None,
    axes: Sequence[str] | None = None,
    ranges: Mapping[str, Span] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    laboratory: Laboratory | None = None,
    advance: Advance | None = None,
) -> Comparison:
    """Draw random cases of each model, find each one's nearest flip, and rank the models.

    Settings, uncertainties and whatever is not drawn come from the model's evaluation in `case`,
    or else from its example.
    """
    seed = whole_number("seed", seed, SEEDS)
    cases = None if cases is None else whole_number("cases", cases, CASES)
    approved = laboratory.approved if laboratory else None
    given = [models] if isinstance(models, str | Model) else models
    found = [installed().model(m, approved) if isinstance(m, str) else m for m in given]
    bases = [_base(m, case, laboratory) for m in {model.name: model for model in found}.values()]
    # All that can be refused comes before the long work.
    plans = [_plan(base, cases, axes, ranges or {}, seed) for base in bases]
    searches = [
        (varied, populations[name], factors)
        for varied, populations, _ in plans
        for name in populations
        for factors in _factor_sets(varied)
    ]
    distances = iter(_search_all(searches, seed, jobs, advance))
    results = []
    for base, (varied, populations, surface) in zip(bases, plans, strict=True):
        measured = {}
        for name, drawn in populations.items():
            own = [next(distances) for _ in _factor_sets(varied)]
            log10_lr = varied.case.run(drawn).signed
            measured[name] = CaseDistances(drawn, log10_lr, np.minimum(own[0], own[-1]), own[-1])
        results.append(ModelBrittleness(base, case is None, measured, surface))
    return Comparison(tuple(sorted(results, key=_score, reverse=True)), seed)


def _score(result: ModelBrittleness) -> float:
    score = result.to_dict()["score"]
    return -1.0 if score is None else float(score)


def _base(model: Model, case: CaseSource | None, laboratory: Laboratory | None) -> Evaluation:
    if case is None:
        return evaluate_example(model)
    with under_settings(laboratory):
        return evaluate_request(load_case(case).request_for(model.name), laboratory, model)


def _plan(
    base: Evaluation,
    cases: int | None,
    axes: Sequence[str] | None,
    own_ranges: Mapping[str, Span],
    seed: int,
) -> tuple[PerturbedCase, dict[str, Quantities], Surface | None]:
    model = base.model
    size = cases or int(np.clip(model.draws // DRAWS_PER_CASE, CASES.low, DEFAULT_CASES))
    with located(model.name):
        varied = PerturbedCase.of(base.prepared)
        if not varied.factors:
            raise InputError("no input is uncertain, so there is no distance to measure")
        ranges = checked_ranges(model, own_ranges)
        surface = surface_of(varied, ranges, axes)
        return (
            varied,
            draw_populations(varied, ranges, size, np.random.default_rng(seed)),
            surface,
        )


def _factor_sets(varied: PerturbedCase) -> list[tuple[Factor, ...]]:
    """All the factors, and then the measurements alone where that is not the same."""
    measured = tuple(factor for factor in varied.factors if factor.role == "measurement")
    return [varied.factors] + [measured] * (len(measured) < len(varied.factors))


def _search_all(
    searches: Sequence[tuple[PerturbedCase, Quantities, Sequence[Factor]]],
    seed: int,
    jobs: int | None,
    advance: Advance | None,
) -> list[FloatArray]:
    """Each search's distances. Chunks have their own seeds, so `jobs` changes no result."""
    chunks = []
    for number, (varied, cases, factors) in enumerate(searches):
        size = max(1, CHUNK_CELLS // max(8, varied.dimensions))
        for start in range(0, cases.cases, size):
            rng = np.random.default_rng([seed, 1, start])
            chunk = cases.take(slice(start, start + size))
            chunks.append((number, partial(flip_distances, varied, chunk, factors, rng)))
    parts: list[list[FloatArray]] = [[] for _ in searches]
    with one_blas_thread(), ThreadPoolExecutor(jobs or usable_cores()) as pool:
        for done, found in enumerate(pool.map(lambda chunk: chunk[1](), chunks)):
            parts[chunks[done][0]].append(found)
            stage(advance)(done + 1, len(chunks))
    return [np.concatenate(part) for part in parts]


def flip_distances(
    varied: PerturbedCase, cases: Quantities, factors: Sequence[Factor], rng: np.random.Generator
) -> FloatArray:
    """Each case's distance to a flip when these factors vary."""

    def respond(rows: IntArray, scores: FloatArray) -> Reading:
        moved = Perturbation(cases.take(rows), factors, varied.case.model.constraints)(scores)
        return Reading.of(varied.case.run(moved))

    dimensions = sum(factor.dimensions for factor in factors)
    return NeighbourSearch(respond, cases.cases, dimensions).run(rng)
