"""The blocks that a model, its validation and its audit add to a report."""

from collections.abc import Iterator, Sequence
from itertools import chain

import attrs

from evidence_core import (
    EvidenceError,
    RecordedEvaluation,
    as_model_error,
    audit_blocks,
    installed,
)
from evidence_core.document import Block, Figure, Paragraph, blocks_from
from evidence_reports.essentials import has_no_figures
from evidence_reports.sharing import headed_parts

#: With more evaluations, their pictures of findings move to the annex.
MAX_ILLUSTRATED = 2


Parts = list[tuple[Block, ...]]


@attrs.frozen
class Sections:
    """Of one evaluation. A section is its opening, then headed parts that others may share."""

    findings: list[Block]
    pictures: list[Block]
    model_opening: list[Block]
    model_parts: Parts
    validation: tuple[Block, ...]
    audit_opening: list[Block]
    audit_parts: Parts

    @property
    def blocks(self) -> Iterator[Block]:
        openings = self.findings, self.pictures, self.model_opening, self.audit_opening
        return chain(*openings, *self.model_parts, self.validation, *self.audit_parts)


def sections_of(evaluation: RecordedEvaluation, count: int) -> Sections:
    """`count` is the number of the report's evaluations. Only one alone has its audit in full."""
    findings, section = _of_the_model(evaluation)
    audit = evaluation["audit"]
    blocks = [] if has_no_figures(evaluation) else audit_blocks(audit, brief=count > 1)
    # The statement has these sentences already.
    said = Paragraph(" ".join(audit["sentences"]))
    return Sections(
        [block for block in findings if not isinstance(block, Figure)],
        [block for block in findings if isinstance(block, Figure)],
        *headed_parts(section),
        _of_the_validation(evaluation),
        *headed_parts([b for b in blocks if b != said]),
    )


def _of_the_model(evaluation: RecordedEvaluation) -> tuple[Sequence[Block], Sequence[Block]]:
    """A record opens even where its model has gone, or can no longer read what it recorded."""
    if model := installed().models.get(evaluation["model"]):
        try:
            with as_model_error(model):
                return list(model.findings_section(evaluation)), list(model.section(evaluation))
        except EvidenceError:
            if model.version == evaluation["method"]["version"]:
                raise
    return (), blocks_from("evidence_reports/case/no_section.jinja", e=evaluation)


def _of_the_validation(evaluation: RecordedEvaluation) -> tuple[Block, ...]:
    if not evaluation["validation"]:
        return ()
    from evidence_core.validation import summary_blocks

    return tuple(summary_blocks(evaluation["validation"]))
