"""A record as the document that goes to court. Nothing is computed here."""

import datetime
from collections import Counter
from collections.abc import Iterable, Iterator

import attrs

from evidence_core import (
    EvidenceError,
    InputError,
    RecordedEvaluation,
    as_model_error,
    audit_blocks,
    installed,
)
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
from evidence_core.validation import summary_blocks
from evidence_reports.profiles import case_details, find_profile, gaps, profiles
from evidence_reports.ruler import ruler
from evidence_reports.values import label, printed, squeezed


def case_report(record: Record) -> Document:
    """The report on a record, in its laboratory's profile and wording."""
    if not record.intact:
        raise InputError("the record was edited after it was made; `evidence verify` shows where")
    laboratory, details, missing = record.laboratory, case_details(record), gaps(record)
    date = datetime.date.fromisoformat(record.content["created"])
    evaluations, profile = record.evaluations, find_profile(laboratory.profile)
    with template_overrides(laboratory.templates):
        title = text_from("evidence_reports/case/title.jinja", case=details)
        blocks = blocks_from(
            "evidence_reports/case/report.jinja",
            record=record.content,
            case=details,
            laboratory=record.content["laboratory"],
            evaluations=evaluations,
            profile=profile,
            required=[*profile.required, *profile.statements],
            statements={k: v for each in profiles().values() for k, v in each.statements.items()},
            gaps=missing,
            date=label("date", date=date),
            printed=printed,
            ruler=ruler,
            model_section=_model_section,
            validation_section=lambda e, level: _beneath(level, summary_blocks(e["validation"])),
            audit_section=lambda e, level: _beneath(level, audit_blocks(e["audit"])),
        )
    texts = [block.text for block in blocks if isinstance(block, Paragraph)]
    texts += [row[-1] for block in blocks if isinstance(block, Fields) for row in block.rows]
    for name, _ in absent_essentials(record, "".join(texts)):
        raise InputError(f"the laboratory's templates leave out {name}")
    marks = [mark for evaluation in evaluations for mark in evaluation["marks"]]
    return Document(
        title,
        blocks,
        reference=details.get("reference", ""),
        marks=dict.fromkeys(["DRAFT", *marks] if missing else marks),
        issuer=details.get("laboratory", ""),
        logo=laboratory.logo,
        date=date,
        paper=profile.paper,
        record=record.to_json(),
    )


def absent_essentials(record: Record, text: str) -> Iterator[tuple[str, str]]:
    """The name and words of each passage that a report must hold, and `text` lacks."""
    passages = {
        f"the {name} of evaluation {number}": passage or ""
        for number, e in enumerate(record.evaluations, 1)
        for name, passage in [
            ("conclusion", e["statement"]),
            ("opinion statement", e["opinion_statement"]),
        ]
    }
    text, needed = squeezed(text), Counter[str]()
    for name, passage in {**passages, "the printed record hash": record.sha256}.items():
        # Two evaluations may come to the same words.
        needed[passage] += 1
        if passage and text.count(squeezed(passage)) < needed[passage]:
            yield name, passage


def _model_section(evaluation: RecordedEvaluation, level: int) -> list[Block]:
    """A record opens even where its model has gone, or can no longer read what it recorded."""
    model = installed().models.get(evaluation["model"])
    if model:
        try:
            with as_model_error(model):
                return _beneath(level, model.section(evaluation))
        except EvidenceError:
            if model.version == evaluation["method"]["version"]:
                raise
    return blocks_from("evidence_reports/case/no_section.jinja", e=evaluation)


def _beneath(level: int, blocks: Iterable[Block]) -> list[Block]:
    """The blocks, with their highest heading moved to just beneath `level`."""
    blocks = list(blocks)
    highest = min((block.level for block in blocks if isinstance(block, Heading)), default=1)
    return [
        attrs.evolve(b, level=b.level - highest + level + 1) if isinstance(b, Heading) else b
        for b in blocks
    ]
