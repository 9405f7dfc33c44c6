"""A validation as a document, and its summary as blocks for a case report or the terminal."""

from collections.abc import Iterable, Mapping
from importlib.metadata import version
from typing import Any

from evidence_core.contract.model import Model
from evidence_core.document.blocks import Block, Document, Figure
from evidence_core.document.figures import Canvas, figure
from evidence_core.document.wording import blocks_from, text_from
from evidence_core.registry import installed
from evidence_core.scales.statements import stated_ratio
from evidence_core.validation import plots
from evidence_core.validation.result import Validation
from evidence_core.validation.summary import ValidationSummary

TEMPLATES = "evidence_core/validation"


def summary_blocks(summary: Mapping[str, Any]) -> list[Block]:
    """What `Validation.summary` holds, in words and one table. It needs none of the data."""
    scale = installed().scale(Model.scale)
    bounds = [stated_ratio(bound, scale) for bound in ValidationSummary.of(summary).content["elub"]]
    return blocks_from(f"{TEMPLATES}/summary.jinja", summary=summary, bounds=bounds)


def _figure(validation: Validation, name: str) -> Figure:
    def draw(canvas: Canvas) -> None:
        if name == "roc":
            curve = plots.drawable_curve(validation.scores, validation.labels)
            for axes, log_fpr in zip(canvas.subplots(1, 2), (False, True), strict=True):
                plots.draw_roc(axes, validation.hull, curve, validation.threshold, log_fpr=log_fpr)
        else:
            plots.OF_LRS[name](canvas.subplots(), validation.log10_lrs, validation.labels)

    return figure(draw, text_from(f"{TEMPLATES}/captions.jinja", figure=name))


def validation_report(
    validation: Validation,
    summary: Mapping[str, Any],
    *,
    title: str = "Validation report",
    extra: Iterable[Block] = (),
    marks: Iterable[str] = (),
) -> Document:
    """The report on a validation and its summary. `extra` blocks follow the results."""
    blocks = blocks_from(
        f"{TEMPLATES}/report.jinja",
        summary=summary,
        results=summary_blocks(summary),
        extra=list(extra),
        figures={name: _figure(validation, name) for name in ("roc", *plots.OF_LRS)},
        version=version("evidence-core"),
    )
    names = ", ".join(each["name"] for each in summary["data"])
    return Document(title, blocks, reference=names, marks=marks)
