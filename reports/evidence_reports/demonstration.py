"""Every model's example, and one whole case: evaluated, audited and reported."""

from collections.abc import Callable
from pathlib import Path

import attrs

import evidence_core as ec
from evidence_core import installed
from evidence_core.document import publish
from evidence_core.record import Record, make_record
from evidence_reports.composing import case_report
from evidence_reports.example_case import MODELS, write_whole_case

REPORTS = ("report.html", "report.pdf")
WHOLE_CASE = "whole-case"


@attrs.frozen
class Demonstration:
    """One model's example, or the `WHOLE_CASE`. Where it has no record, `error` says why."""

    model: str
    folder: Path
    record: Record | None = None
    error: str | None = None


def demo(
    folder: ec.PathLike,
    *,
    seed: int = 0,
    force: bool = False,
    on_each: Callable[[Demonstration], object] | None = None,
) -> list[Demonstration]:
    """Write a folder for each model, with its example case and the report on it.

    The last folder holds a finished report of a whole case. A failure does not stop the others.
    """
    models = list(installed().models)
    names = [*models, WHOLE_CASE] if set(MODELS) <= set(models) else models
    folders = {name: Path(folder, name) for name in names}
    for target in folders.values():
        for name in (ec.CASE_FILE, *REPORTS):
            ec.require_free(target / name, force)
    results = []
    for model, target in folders.items():
        try:
            results.append(Demonstration(model, target, _example(model, target, seed, force)))
        except ec.EvidenceError as error:
            results.append(Demonstration(model, target, error=str(error)))
        if on_each:
            on_each(results[-1])
    return results


def _example(model: str, folder: Path, seed: int, force: bool) -> Record:
    with ec.writing_folder(folder, force) as scratch:
        case = write_whole_case(scratch) if model == WHOLE_CASE else ec.new_case(model, scratch)
        record = make_record(case, seed=seed)
        document = case_report(record)
        for name in REPORTS:
            publish(lambda: document, scratch / name)
    return record
