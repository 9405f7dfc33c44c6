"""A pre-assessment's JSON as tables, a picture and a short report. Nothing is computed here."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from evidence_core.document.blocks import Block, Document
from evidence_core.document.figures import ACCENT, DARK, Canvas, figure
from evidence_core.document.wording import blocks_from, percent

Row = tuple[str, float, float]


def result_rows(content: Mapping[str, Any]) -> list[Row]:
    """Each result in words, with both probabilities. Results beyond any that arose are left out."""
    rows = [
        (_words(first), first["probability"], second["probability"])
        for first, second in zip(content["prosecution"], content["defence"], strict=True)
    ]
    arose = [index for index, row in enumerate(rows) if any(row[1:])]
    bands = [index for index in arose if 0 < index < len(rows) - 2]
    kept = {*arose, *(range(bands[0], bands[-1]) if bands else ())}
    return [rows[index] for index in sorted(kept)]


def _words(row: Mapping[str, Any]) -> str:
    sided = row["supports"] in ("prosecution", "defence")
    return f"{row['band']}, for the {row['supports']}" if sided else str(row["band"])


def drawing(content: Mapping[str, Any]) -> tuple[Callable[[Canvas], None], tuple[float, float]]:
    """How to draw the bars, and their size in inches."""
    rows = result_rows(content)
    return partial(_draw, rows), (6.3, 0.8 + 0.25 * len(rows))


def _draw(rows: Sequence[Row], canvas: Canvas) -> None:
    words, *columns = zip(*rows, strict=True)
    panels = canvas.subplots(1, 2, sharex=True, sharey=True)
    sides = ("prosecution", DARK), ("defence", ACCENT)
    for axes, shares, (side, colour) in zip(panels, columns, sides, strict=True):
        bars = axes.barh(range(len(rows)), shares, color=colour)
        axes.bar_label(bars, [percent(s) if s else "" for s in shares], padding=2, fontsize=8)
        axes.set(title=f"If the {side}\nproposition is true", xlim=(0, 1.3), xticks=[])
        axes.spines["bottom"].set_visible(False)
    panels[0].set_yticks(range(len(rows)), words, fontsize=8)
    panels[0].invert_yaxis()


def preassessment_blocks(evaluation: Mapping[str, Any], *, brief: bool = False) -> list[Block]:
    """One evaluation's part of the report. A `brief` one has no picture and lists no input."""
    content = evaluation["preassessment"]

    def picture(caption: str) -> Block:
        draw, size = drawing(content)
        return figure(draw, caption, size)

    return blocks_from(
        "evidence_core/preassessment/report.jinja",
        e=evaluation,
        results=content and result_rows(content),
        picture=picture,
        brief=brief,
    )


def preassessment_report(evaluations: Sequence[Mapping[str, Any]], reference: str = "") -> Document:
    """A case's pre-assessments as a document of their own."""
    blocks = [block for evaluation in evaluations for block in preassessment_blocks(evaluation)]
    marks = dict.fromkeys(mark for each in evaluations for mark in each.get("marks", ()))
    return Document("Pre-assessment", blocks, reference=reference, marks=marks)
