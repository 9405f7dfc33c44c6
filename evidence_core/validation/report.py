"""A validation as a document, and its summary as blocks for a case report or the terminal."""

from collections.abc import Iterable, Mapping
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from evidence_core.contract.model import Model
from evidence_core.document.blocks import Block, Document, Figure
from evidence_core.document.figures import figure
from evidence_core.document.wording import blocks_from, template_overrides, text_from
from evidence_core.laboratory import Laboratory
from evidence_core.registry import installed
from evidence_core.scales.statements import stated_ratio
from evidence_core.validation import plots
from evidence_core.validation.result import FORMAT_VERSION, Validation
from evidence_core.validation.stored import finite_numbers, reading, require_version

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

TEMPLATES = "evidence_core/validation"


def summary_blocks(summary: Mapping[str, Any]) -> list[Block]:
    """What `Validation.summary` holds, in words and one table. It needs none of the data."""
    scale = installed().scale(Model.scale)
    with reading("validation summary"):
        require_version(summary, FORMAT_VERSION, "validation summary")
        bounds = [stated_ratio(bound, scale) for bound in finite_numbers(summary["elub"]).tolist()]
        return blocks_from(f"{TEMPLATES}/summary.jinja", summary=summary, bounds=bounds)


def _figures(validation: Validation) -> dict[str, Figure]:
    lrs = validation.log10_lrs, validation.labels

    def roc(canvas: "Canvas") -> None:
        curve = plots.drawable_curve(validation.scores, validation.labels)
        for axes, log_fpr in zip(canvas.subplots(1, 2), (False, True), strict=True):
            plots.draw_roc(axes, validation.hull, curve, validation.threshold, log_fpr=log_fpr)

    drawings = {
        "roc": roc,
        "tippett": lambda canvas: plots.draw_tippett(canvas.subplots(), *lrs),
        "cross_entropy": lambda canvas: plots.draw_cross_entropy(canvas.subplots(), *lrs),
        "pav": lambda canvas: plots.draw_pav(canvas.subplots(), *lrs),
    }
    return {
        name: figure(draw, text_from(f"{TEMPLATES}/captions.jinja", figure=name))
        for name, draw in drawings.items()
    }


def validation_report(
    validation: Validation,
    summary: Mapping[str, Any],
    *,
    title: str = "Validation report",
    extra: Iterable[Block] = (),
    marks: Iterable[str] = (),
    laboratory: Laboratory | None = None,
) -> Document:
    """The report on a validation and its summary. `extra` blocks follow the results."""
    laboratory = laboratory or Laboratory()
    with template_overrides(laboratory.templates):
        blocks = blocks_from(
            f"{TEMPLATES}/report.jinja",
            summary=summary,
            results=summary_blocks(summary),
            extra=list(extra),
            figures=_figures(validation),
            version=version("evidence-core"),
        )
    return Document(
        title,
        blocks,
        reference=", ".join(each["name"] for each in summary["data"]),
        marks=marks,
        issuer="\n".join(filter(None, [laboratory.name, laboratory.address])),
        logo=laboratory.logo,
    )
