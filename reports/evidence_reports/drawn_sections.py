"""Every evaluation's sections with their figures written out, on several cores."""

from collections.abc import Sequence
from functools import partial

# Loaded here, so that neither the estimate of the work nor a helper's first item includes it.
import matplotlib.figure  # noqa: F401

from evidence_core import Advance, RecordedEvaluation, map_on_cores
from evidence_core.document import Drawing, Figure
from evidence_reports.sections import Sections, sections_of

# These formats show no pixels of a drawing.
_FORMS = {".pdf": ("svg",), ".html": ("svg",)}


def drawn_sections(
    evaluations: list[RecordedEvaluation],
    suffix: str | None = None,
    jobs: int | None = None,
    advance: Advance | None = None,
) -> list[Sections]:
    """Without a format's `suffix`, the figures stay in this process, and are written out later."""
    forms = () if suffix is None else _FORMS.get(suffix, ("svg", "png"))
    work = partial(_drawn, count=len(evaluations), forms=forms)
    return map_on_cores(work, evaluations, jobs=jobs if forms else 1, advance=advance)


def _drawn(e: RecordedEvaluation, _: Advance, count: int, forms: Sequence[str]) -> Sections:
    sections = sections_of(e, count)
    for block in sections.blocks:
        if isinstance(block, Figure) and isinstance(block.picture, Drawing):
            for form in forms:
                getattr(block.picture, form)
    return sections
