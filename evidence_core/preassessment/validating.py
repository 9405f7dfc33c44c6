"""Validating a model on its own simulator."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from evidence_core.brittleness.audit.tasks import DRAWS, SEEDS, whole_number
from evidence_core.casework.cases import CaseSource, load_case
from evidence_core.casework.evaluation import under_settings
from evidence_core.casework.examples import example_request
from evidence_core.contract.model import Model
from evidence_core.document.wording import text_from
from evidence_core.laboratory import Laboratory
from evidence_core.preassessment.simulation import SIDES, simulation_of
from evidence_core.progress import Advance, stage
from evidence_core.registry import installed
from evidence_core.validation.metrics.bootstrap import DEFAULT_RESAMPLES
from evidence_core.validation.metrics.entropy import MAX_LOG10_LR
from evidence_core.validation.metrics.roc import DEFAULT_MAX_FPR
from evidence_core.validation.result import validate_lrs
from evidence_core.validation.table import TableValidation

DEFAULT_DRAWS = 10_000


def validate_model(
    model: str | Model,
    *,
    case: CaseSource | None = None,
    draws: int | None = None,
    max_fpr: float = DEFAULT_MAX_FPR,
    resamples: int = DEFAULT_RESAMPLES,
    seed: int = 0,
    laboratory: Laboratory | None = None,
    advance: Advance | None = None,
) -> TableValidation:
    """Measure the LRs of `draws` simulated examinations under each proposition.

    Settings and assumptions come from the model's evaluation in `case`, or else from its example.
    """
    laboratory, seed = laboratory or Laboratory(), whole_number("seed", seed, SEEDS)
    model = installed().model(model, laboratory.approved) if isinstance(model, str) else model
    draws = min(DEFAULT_DRAWS, model.draws) if draws is None else draws
    draws = whole_number("draws", draws, DRAWS)
    with under_settings(laboratory), TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if case is None:
            request = example_request(model, Path(scratch))
        else:
            request = load_case(case).request_for(model.name)
        simulation = simulation_of(model, request, laboratory, draws, seed, stage(advance, 0, 0.6))
        log10_lr = np.concatenate([simulation.sides[side].log10_lr for side in SIDES])
        withheld = np.isnan(log10_lr)
        note = text_from(
            "evidence_core/preassessment/validation_note.jinja",
            model=model,
            example=case is None,
            withheld=float(withheld.mean()),
        )
        notes = [*model.marks(simulation.case.fitted), note, *simulation.notes]
    limited = np.where(np.isinf(log10_lr), log10_lr, log10_lr.clip(-MAX_LOG10_LR, MAX_LOG10_LR))
    values, truth = np.where(withheld, 0, limited), np.arange(2 * draws) < draws
    result = validate_lrs(
        values,
        truth,
        max_fpr=max_fpr,
        resamples=resamples,
        seed=seed,
        advance=stage(advance, 0.6, 1),
    )
    summary = result.summary((), notes, laboratory.criteria)
    summary["simulated"] = {"model": model.name, "withheld": float(withheld.mean())}
    return TableValidation(result, summary)
