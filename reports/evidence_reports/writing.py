"""Writing a report with its record."""

import datetime
from pathlib import Path

import attrs

import evidence_core as ec
from evidence_core import stage
from evidence_core.document import equation, render
from evidence_core.record import Record, make_record, record_beside
from evidence_core.record import record_of as record_of
from evidence_reports.composing import case_report
from evidence_reports.drafts import Gap, gaps, reminders
from evidence_reports.profiles import find_profile

#: About this share of the time of a report goes to its audits.
AUDITING = 0.6


@attrs.frozen
class Report:
    """What was written. It is a draft while anything is `missing`."""

    path: Path
    record_path: Path | None
    record: Record
    missing: tuple[Gap, ...]

    @property
    def reminders(self) -> list[str]:
        """The fields of `[case]` that are absent, and wanted where they are relevant."""
        return reminders(self.record)

    def to_dict(self) -> dict[str, object]:
        return {
            "out": self.path,
            "record": self.record_path or self.path,
            "sha256": self.record.sha256,
            "draft": bool(self.missing),
            "missing": [str(gap) for gap in self.missing],
            "reminders": self.reminders,
        }


@ec.protecting_files()
def report(
    case: ec.CaseSource,
    out: ec.PathLike,
    laboratory: ec.Laboratory | None = None,
    *,
    seed: int = 0,
    draws: int | None = None,
    date: datetime.date | None = None,
    force: bool = False,
    jobs: int | None = None,
    advance: ec.Advance | None = None,
) -> Report:
    """Evaluate and audit a case, and write its report in the format that `out` names."""
    find_profile((laboratory or ec.Laboratory()).profile)
    _require_room(Path(out), force)
    auditing, drawing = stage(advance, 0, AUDITING), stage(advance, AUDITING, 1)
    record = make_record(
        case,
        laboratory,
        seed=seed,
        draws=draws,
        date=date,
        jobs=jobs,
        advance=auditing,
        meanwhile=_set_formulas,
    )
    return write_report(record, out, force=force, jobs=jobs, advance=drawing)


def write_report(
    record: Record,
    out: ec.PathLike,
    *,
    force: bool = False,
    jobs: int | None = None,
    advance: ec.Advance | None = None,
) -> Report:
    """Write the report on a record that exists already."""
    out = Path(out)
    _require_room(out, force)
    beside, suffix = record_beside(out), out.suffix.lower()
    document = case_report(record, suffix, jobs=jobs, advance=stage(advance, 0, 0.8))
    content = render(lambda: document, out, record.laboratory)
    stage(advance)(1, 1)
    with ec.writing_folder(out.parent, force) as scratch:
        (scratch / out.name).write_bytes(content)
        if beside:
            (scratch / beside.name).write_bytes(record.to_json().encode())
    return Report(out, beside, record, tuple(gaps(record)))


def _set_formulas(evaluations: list[ec.Evaluation]) -> None:
    """They need no audit, and are remembered. The first also loads matplotlib, which is slow."""
    for evaluation in evaluations:
        for line in evaluation.model.equations:
            equation(line)


def _require_room(out: Path, force: bool) -> None:
    for path in filter(None, [out, record_beside(out)]):
        ec.require_free(path, force)
