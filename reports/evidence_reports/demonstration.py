"""Every model's example, and one whole case: evaluated, audited and reported."""

from pathlib import Path

import attrs

import evidence_core as ec
from evidence_core import installed, stage
from evidence_core.document import publish
from evidence_core.record import Record, make_record
from evidence_reports.composing import case_report
from evidence_reports.example_case import MODELS, write_whole_case
from evidence_reports.writing import AUDITING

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
    jobs: int | None = None,
    advance: ec.Advance | None = None,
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
    for done, (model, target) in enumerate(folders.items()):
        own = stage(advance, done / len(folders), (done + 1) / len(folders))
        try:
            with ec.writing_folder(target, force) as scratch:
                record = _example(model, scratch, seed, jobs, own)
            results.append(Demonstration(model, target, record))
        except ec.EvidenceError as error:
            results.append(Demonstration(model, target, error=str(error)))
        own(1, 1)
    return results


def _example(model: str, folder: Path, seed: int, jobs: int | None, advance: ec.Advance) -> Record:
    case = write_whole_case(folder) if model == WHOLE_CASE else ec.new_case(model, folder)
    record = make_record(case, seed=seed, jobs=jobs, advance=stage(advance, 0, AUDITING))
    document = case_report(record, advance=stage(advance, AUDITING, 0.8))
    for name in REPORTS:
        publish(lambda: document, folder / name)
    return record
