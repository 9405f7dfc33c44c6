"""A record as the document that goes to court. Nothing is computed here."""

import datetime
from collections.abc import Iterator
from importlib import metadata
from itertools import chain
from typing import Any

import attrs

from evidence_core import Advance, InputError, RecordedEvaluation
from evidence_core.document import (
    Block,
    Document,
    Figure,
    blocks_from,
    equation,
    template_overrides,
    text_from,
)
from evidence_core.record import DISTRIBUTION, Record, file_name, stated_lr
from evidence_reports.drafts import case_details, gaps, marks_of
from evidence_reports.essentials import (
    absent_essentials,
    opinion_parts,
    text_of,
)
from evidence_reports.false_claims import false_claims
from evidence_reports.left_out import unused_rows
from evidence_reports.profiles import all_statements, find_profile
from evidence_reports.ruler import ruler
from evidence_reports.sections import MAX_ILLUSTRATED, Parts, Sections
from evidence_reports.sharing import SaidOnce, beneath, side_by_side
from evidence_reports.strength import band_named
from evidence_reports.values import is_worth_printing, long_date, printed, unlike

_PARTS = "evidence_reports/case"


def case_report(
    record: Record,
    suffix: str | None = None,
    *,
    jobs: int | None = None,
    advance: Advance | None = None,
) -> Document:
    """The report on a record, in its laboratory's profile and wording.

    With a `suffix`, such as ".pdf", it serves that format alone, and is drawn on `jobs` cores.
    """
    if not record.intact:
        raise InputError("the record was edited after it was made; `evidence verify` shows where")
    laboratory = record.laboratory
    with template_overrides(laboratory.templates):
        title, blocks = _composed(record, suffix, jobs, advance)
    text = _text(title, blocks)
    if absent := [name for name, _ in absent_essentials(record, text)]:
        raise InputError(f"the laboratory's templates leave out {' and '.join(absent)}")
    if cause := next(false_wording(record, text), None):
        raise InputError(f"with the laboratory's templates, {cause}")
    details = case_details(record)
    return Document(
        title,
        blocks,
        reference=details.get("reference", ""),
        marks=marks_of(record),
        issuer=details.get("laboratory", ""),
        logo=laboratory.logo,
        date=datetime.date.fromisoformat(record.content["created"]),
        paper=find_profile(laboratory.profile).paper,
        record=record.to_json(),
    )


def false_wording(record: Record, text: str | None = None) -> Iterator[str]:
    """Each result that the laboratory's templates make up. `text` is the report, if at hand."""
    if not record.laboratory.templates:
        return
    with template_overrides(record.laboratory.templates):
        own = text or _text(*_composed(record))
    with template_overrides(None):
        packaged = _text(*_composed(record))
    yield from false_claims(record, own, packaged)


def set_with() -> str:
    """The release that words a report. It may be later than the one that made the record."""
    return f"Set with {DISTRIBUTION} {metadata.version(DISTRIBUTION)}."


def _composed(
    record: Record,
    suffix: str | None = None,
    jobs: int | None = None,
    advance: Advance | None = None,
) -> tuple[str, list[Block]]:
    from evidence_reports.drawn_sections import drawn_sections

    details, evaluations = case_details(record), record.evaluations
    sections = drawn_sections(evaluations, suffix, jobs, advance)
    profile = find_profile(record.laboratory.profile)
    blocks = blocks_from(
        f"{_PARTS}/report.jinja",
        record=record.content,
        case=details,
        laboratory=record.content["laboratory"],
        evaluations=evaluations,
        profile=profile,
        required=profile.required_fields,
        statements=all_statements(),
        gaps=gaps(record),
        unused=unused_rows(evaluations),
        date=long_date(record.content["created"]),
        set_with=set_with(),
        band_named=band_named,
        captioned=_captioned,
        equation=equation,
        file_name=file_name,
        is_worth_printing=is_worth_printing,
        long_date=long_date,
        opinion_parts=opinion_parts,
        printed=printed,
        ruler=ruler,
        side_by_side=side_by_side,
        stated_lr=stated_lr,
        unlike=unlike,
        **_section_values(evaluations, sections),
    )
    return text_from(f"{_PARTS}/title.jinja", case=details), blocks


def _text(title: str, blocks: list[Block]) -> str:
    return f"{title}\n{text_of(blocks)}"


def _captioned(picture: Figure, whose: str) -> Figure:
    return attrs.evolve(picture, caption=f"{whose}. {picture.caption}") if whose else picture


def _section_values(
    evaluations: list[RecordedEvaluation], own_sections: list[Sections]
) -> dict[str, Any]:
    """For templates: each evaluation's sections, and what of them no common part has said."""
    once, illustrated = SaidOnce(), len(evaluations) <= MAX_ILLUSTRATED
    sections = dict(zip(map(id, evaluations), own_sections, strict=True))

    def own(opening: list[Block], parts: Parts, level: int) -> list[Block]:
        rest: Any = once.rest(parts)
        return beneath(level, chain(opening, *rest))

    def model_section(evaluation: RecordedEvaluation, level: int) -> list[Block]:
        of = sections[id(evaluation)]
        return own(of.model_opening, of.model_parts, level)

    def audit_section(evaluation: RecordedEvaluation, level: int) -> list[Block]:
        of = sections[id(evaluation)]
        return own(of.audit_opening, of.audit_parts, level)

    return {
        "once": once,
        "illustrated": illustrated,
        "beneath": beneath,
        "sections": own_sections,
        "sections_of": lambda evaluation: sections[id(evaluation)],
        "model_section": model_section,
        "audit_section": audit_section,
        "validation_section": lambda e, level: beneath(level, sections[id(e)].validation),
    }
