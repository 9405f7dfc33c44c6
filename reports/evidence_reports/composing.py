"""A record as the document that goes to court. Nothing is computed here."""

import datetime
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from evidence_core import InputError, audit_blocks, installed
from evidence_core.document import (
    Block,
    Document,
    Fields,
    Heading,
    Paragraph,
    blocks_from,
    template_overrides,
    text_from,
)
from evidence_core.record import Record
from evidence_reports.profiles import REQUIRED_FIELDS, case_details, gaps
from evidence_reports.ruler import ruler
from evidence_reports.values import long_date, printed

DRAFT = "DRAFT"


def case_report(record: Record) -> Document:
    """The report on a record, in its laboratory's profile and wording."""
    if not record.intact:
        raise InputError("the record was edited after it was made; `evidence verify` shows where")
    laboratory, details, missing = record.laboratory, case_details(record), gaps(record)
    evaluations = record.evaluations
    with template_overrides(laboratory.templates):
        title = text_from("evidence_reports/case/title.jinja", case=details)
        blocks = blocks_from(
            "evidence_reports/case/report.jinja",
            record=record.content,
            case=details,
            laboratory=record.content["laboratory"],
            evaluations=evaluations,
            required=REQUIRED_FIELDS[laboratory.profile],
            gaps=missing,
            date=long_date(record.content["created"]),
            printed=printed,
            ruler=ruler,
            model_section=_model_section,
            validation_section=_validation_section,
            audit_section=_audit_section,
        )
    _require_essentials(record, blocks)
    marks = [mark for evaluation in evaluations for mark in evaluation["marks"]]
    return Document(
        title,
        blocks,
        reference=details.get("reference", ""),
        marks=dict.fromkeys([DRAFT, *marks] if missing else marks),
        issuer=details.get("laboratory", ""),
        logo=laboratory.logo,
        date=datetime.date.fromisoformat(record.content["created"]),
        paper="us-letter" if laboratory.profile == "us-federal" else "a4",
        record=record.to_json(),
    )


def essentials(record: Record) -> list[tuple[str, str]]:
    """The passages that every report on a record must hold word for word, each with its name."""
    statements = [
        (f"the {name} of evaluation {number}", evaluation[key])
        for number, evaluation in enumerate(record.evaluations, 1)
        for key, name in [("statement", "conclusion"), ("opinion_statement", "opinion statement")]
        if evaluation[key]
    ]
    return [*statements, ("the printed record hash", record.sha256)]


def _require_essentials(record: Record, blocks: list[Block]) -> None:
    texts = [block.text for block in blocks if isinstance(block, Paragraph)]
    texts += [row[-1] for block in blocks if isinstance(block, Fields) for row in block.rows]
    for name, passage in essentials(record):
        if not any(passage in text for text in texts):
            raise InputError(f"the laboratory's templates leave out {name}")


def _model_section(evaluation: Mapping[str, Any], level: int) -> list[Block]:
    model, version = installed().model(evaluation["model"]), evaluation["method"]["version"]
    if model.version != version:
        raise InputError(
            f"the record was made with version {version} of {model.name}, "
            f"but {model.version} is installed"
        )
    return _beneath(level, model.section(evaluation))


def _validation_section(evaluation: Mapping[str, Any], level: int) -> list[Block]:
    from evidence_core.validation import summary_blocks

    return _beneath(level, summary_blocks(evaluation["validation"]))


def _audit_section(evaluation: Mapping[str, Any], level: int) -> list[Block]:
    return _beneath(level, audit_blocks(evaluation["audit"]))


def _beneath(level: int, blocks: Iterable[Block]) -> list[Block]:
    """The blocks, with their highest heading moved to just beneath `level`."""
    blocks = list(blocks)
    highest = min((block.level for block in blocks if isinstance(block, Heading)), default=1)
    return [
        attrs.evolve(b, level=b.level - highest + level + 1) if isinstance(b, Heading) else b
        for b in blocks
    ]
