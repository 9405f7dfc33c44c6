"""Pre-assessment: the probability of each strength of support, under each proposition."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from evidence_core.arrays import BoolArray
from evidence_core.brittleness.audit.tasks import DRAWS, SEEDS, whole_number
from evidence_core.casework.cases import CaseSource, Request, load_case
from evidence_core.casework.evaluation import describe_inputs, find_scale, under_settings
from evidence_core.contract.kinds import Replicates
from evidence_core.cores import map_on_cores
from evidence_core.document.figures import Canvas, canvas_of
from evidence_core.errors import InputError, located
from evidence_core.json_values import plain
from evidence_core.laboratory import Laboratory
from evidence_core.preassessment.report import drawing
from evidence_core.preassessment.simulation import (
    SIDES,
    NoSimulator,
    Simulated,
    Simulation,
    simulation_of,
)
from evidence_core.progress import Advance
from evidence_core.registry import installed
from evidence_core.results import Result
from evidence_core.scales import Scale
from evidence_core.scales.statements import stated_ratio, supported_side

if TYPE_CHECKING:
    import pandas as pd

EXCLUSION, WITHHELD = "exclusion", "no LR"


class Preassessment(Result[dict[str, Any]]):
    """One evaluation's JSON. Its `preassessment` is None, with a reason, without a simulator."""

    def _content(self) -> Mapping[str, Any]:
        if self["preassessment"] is None:
            raise InputError(self["preassessment_reason"])
        return dict(self["preassessment"])

    def to_frame(self) -> "pd.DataFrame":
        """A row for each result, with its probability under each proposition."""
        from pandas import DataFrame

        content = self["preassessment"] or dict.fromkeys(SIDES, ())
        frame = DataFrame(content["prosecution"], columns=["supports", "band"])
        return frame.assign(**{s: [row["probability"] for row in content[s]] for s in SIDES})

    def plot(self) -> Canvas:
        """Those probabilities as bars, in a matplotlib figure."""
        return canvas_of(*drawing(self._content()))

    def __repr__(self) -> str:
        return f"<Pre-assessment of {self['model']}>"


def preassess(
    case: CaseSource,
    laboratory: Laboratory | None = None,
    *,
    seed: int = 0,
    draws: int | None = None,
    jobs: int | None = None,
    advance: Advance | None = None,
) -> list[Preassessment]:
    """What each evaluation of a case can be expected to give. Its measurements may be left out."""
    laboratory, seed = laboratory or Laboratory(), whole_number("seed", seed, SEEDS)
    with under_settings(laboratory):
        work = partial(_preassessed, laboratory, seed, draws)
        results = map_on_cores(work, load_case(case).requests, jobs=jobs, advance=advance)
    if not any(result["preassessment"] for result in results):
        raise InputError(results[0]["preassessment_reason"])
    return results


def _preassessed(
    laboratory: Laboratory, seed: int, draws: int | None, request: Request, advance: Advance
) -> Preassessment:
    with located(request.place):
        model = installed().model(request.model, laboratory.approved)
        scale = find_scale(request.scale or laboratory.scale or model.scale, laboratory)
    draws = whole_number("draws", model.draws if draws is None else draws, DRAWS)
    head = {"model": model.name, "version": model.version, "title": request.title or model.title}
    try:
        simulation = simulation_of(model, request, laboratory, draws, seed, advance)
    except NoSimulator as refusal:
        return Preassessment(head, preassessment=None, preassessment_reason=str(refusal))
    case, sides = simulation.case, simulation.sides
    inputs = describe_inputs(case, request)
    content = {
        **{name: _results(side, scale) for name, side in sides.items()},
        "findings": _findings(simulation, scale),
        "withheld": [
            {"reason": reason, **{name: sides[name].reasons[reason] / draws for name in SIDES}}
            for reason, _ in (sides["prosecution"].reasons + sides["defence"].reasons).most_common()
        ],
        "measurements": _measurements(simulation),
        "notes": simulation.notes,
        "draws": draws,
        "seed": seed,
    }
    body = {
        "level": case.reduction.level or model.level,
        "propositions": case.propositions,
        "case_wording": {side: getattr(request, side) for side in SIDES},
        "scale": scale,
        "marks": list(model.marks(case.fitted)),
        "departure": model.departure,
        "inputs": {name: one for name, one in inputs.items() if one["role"] != "measurement"},
        "files": case.reader.files(),
        "preassessment": content,
        "preassessment_reason": None,
    }
    return Preassessment(plain(head | body))


def _share(rows: BoolArray) -> dict[str, float]:
    share = float(rows.mean())
    return {"probability": share, "probability_error": (share * (1 - share) / len(rows)) ** 0.5}


def _results(side: Simulated, scale: Scale) -> list[dict[str, Any]]:
    """Every result that a case could get, from the strongest for the prosecution. They add to 1."""
    values, stated = side.log10_lr, np.isfinite(side.log10_lr)
    steps = scale.signed_band(np.where(stated, values, 0))
    labels = [band.label for band in scale.bands if not band.neutral]
    ranks = list(enumerate(labels, 1))
    rows: list[tuple[str | None, str, BoolArray]] = [
        ("prosecution", EXCLUSION, values == np.inf),
        *(("prosecution", label, steps == step) for step, label in reversed(ranks)),
        ("neither", scale.label(0), stated & (steps == 0)),
        *(("defence", label, steps == -step) for step, label in ranks),
        ("defence", EXCLUSION, values == -np.inf),
        (None, WITHHELD, np.isnan(values)),
    ]
    return [{"supports": supports, "band": band, **_share(own)} for supports, band, own in rows]


def _findings(simulation: Simulation, scale: Scale) -> list[dict[str, Any]]:
    """Each kind of finding: its probabilities, the median of its LRs, and how often it has none."""
    sides, rows = simulation.sides, []
    for words in sides["prosecution"].findings | sides["defence"].findings:
        own = {n: s.findings.get(words, np.zeros(len(s.log10_lr), bool)) for n, s in sides.items()}
        values = np.concatenate([side.log10_lr[own[name]] for name, side in sides.items()])
        withheld = np.isnan(values)
        values = np.sort(values[~withheld])
        median = float(values[len(values) // 2]) if len(values) else np.nan
        rows.append(
            {
                "finding": words,
                **{name: float(each.mean()) for name, each in own.items()},
                "median_log10_lr": median,
                "stated": stated_ratio(median, scale) if np.isfinite(median) else None,
                "supports": None if np.isnan(median) else supported_side(median, scale),
                "withheld": float(withheld.mean()) if len(withheld) else 0.0,
            }
        )
    return rows


def _measurements(simulation: Simulation) -> list[dict[str, Any]]:
    """For each measurement: whether it was simulated, if that shows, and as how many readings."""
    case, rows = simulation.case, []
    drawn = simulation.sides["prosecution"].drawn
    for name, declared in case.model.declared.items():
        if declared.role == "measurement" and name in case.values:
            reduced = list(declared.quantities)
            counted = isinstance(declared.kind, Replicates) and reduced[1] not in drawn
            rows.append(
                {
                    "input": name,
                    "meaning": declared.meaning,
                    "given": name not in case.stand_ins,
                    "simulated": bool(drawn.intersection(reduced)) if reduced else None,
                    "readings": int(case.quantities[reduced[1]].item()) if counted else None,
                }
            )
    return rows
