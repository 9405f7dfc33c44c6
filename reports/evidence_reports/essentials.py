"""What no wording may leave out of a report."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from evidence_core import RecordedEvaluation
from evidence_core.document import Block, Bullets, Fields, Figure, Heading, Paragraph, Table
from evidence_core.record import Record
from evidence_reports.values import squeezed


def absent_essentials(record: Record, text: str) -> Iterator[tuple[str, str]]:
    """The name and words of each passage that a report must hold, and `text` lacks."""
    passages = {"the printed record hash": record.sha256}
    for number, evaluation in enumerate(record.evaluations, 1):
        passages[f"the conclusion of evaluation {number}"] = evaluation["statement"]
        if opinion := evaluation["opinion_statement"]:
            figures, caveat = opinion_parts(opinion)
            passages[f"the opinion statement of evaluation {number}"] = figures
            if caveat not in passages.values():
                passages[f"the caveat on the opinion of evaluation {number}"] = caveat
    text, needed = squeezed(text), Counter[str]()
    for name, passage in passages.items():
        # Two evaluations may come to the same words.
        needed[passage] += 1
        if text.count(squeezed(passage)) < needed[passage]:
            yield name, passage


def has_no_figures(evaluation: RecordedEvaluation) -> bool:
    """With neither an LR nor an opinion to give, a model's working would only mislead."""
    return bool(evaluation["withheld"] and evaluation["details"].get("opinion_set_aside"))


def opinion_parts(statement: str) -> tuple[str, str]:
    """The sentences up to its last figure, and the rest, which evaluations may share."""
    parts = re.fullmatch(r"(.*\d\D*?\.) (\D*)", statement)
    return (parts[1], parts[2]) if parts else (statement, "")


def text_of(blocks: Iterable[Block]) -> str:
    """All the words of some blocks, a line for each paragraph or row."""
    lines: list[str] = []
    for block in blocks:
        match block:
            case Heading(text) | Paragraph(text) | Figure(_, text):
                lines.append(text)
            case Bullets(items):
                lines += items
            case Fields(rows):
                lines += map(" ".join, rows)
            case Table(header, rows, caption):
                lines += [caption, *map(" | ".join, [header, *rows])]
    return "\n".join(lines)
