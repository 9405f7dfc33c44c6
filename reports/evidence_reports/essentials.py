"""What no wording may leave out of a report, or put into one."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

from evidence_core import RecordedEvaluation, lr_statement, parse_scale
from evidence_core.document import (
    Block,
    Bullets,
    Fields,
    Figure,
    Heading,
    Paragraph,
    Table,
    template_overrides,
)
from evidence_core.record import Record, stated_lr
from evidence_reports.values import squeezed

_NUMBER = r"\d+(?:[.,' \u00a0\u202f]\d{3}(?!\d))*(?:[.,]\d+)?(?:e[+-]?\d+)?"
_SIZE = r"(?:\s+(?:thousand|million|billion|trillion))?"
_HEDGE = r"(?:\s|[:=≈~<>]|\b(?:of|is|was|about|just|over|under|more than|at least)\b)*"
_RATIO = re.compile(
    rf"({_NUMBER}{_SIZE})(?:\s*(?:times\b|\u00d7|to (?:1|one)\b(?![.,]?\d))|-fold)"
    rf"|\b(?:LR|ratio|odds|factor|(?:1|one)(?: chance)? in)\b{_HEDGE}({_NUMBER}{_SIZE})",
    re.IGNORECASE,
)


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


def opinion_parts(statement: str) -> tuple[str, str]:
    """The sentences up to its last figure, and the rest, which evaluations may share."""
    parts = re.fullmatch(r"(.*\d\D*?\.) (\D*)", statement)
    return (parts[1], parts[2]) if parts else (statement, "")


def false_statements(record: Record) -> Iterator[str]:
    """Each computed statement to which a template gave another figure than the LR's."""
    for number, evaluation in enumerate(record.evaluations, 1):
        if (log10_lr := evaluation["log10_lr"]) is None:
            continue
        scale, sides = parse_scale(evaluation["scale"]), evaluation["propositions"]
        words = partial(lr_statement, log10_lr, scale, sides["prosecution"], sides["defence"])
        with template_overrides(None):
            packaged = words(evaluation["bounded"])
        with template_overrides(record.laboratory.templates):
            own = words(evaluation["bounded"])
        # Beside the true figure, a statement may cite a year or a procedure.
        true = _figures(evaluation["stated"] or "")
        suspect = _figures(own) if true and not true & _figures(own) else _ratios(own)
        for figure in sorted(suspect - _figures(packaged)):
            stated = stated_lr(evaluation)
            yield f"the conclusion of evaluation {number} gives {figure} for an LR of {stated}"


def false_ratios(text: str, packaged: str, evaluations: list[RecordedEvaluation]) -> Iterator[str]:
    """Each figure that `text` gives as an LR, though neither the record nor `packaged` does."""
    known = _ratios(packaged) | _figures(" ; ".join(str(e["stated"]) for e in evaluations))
    sizes = [e["log10_lr"] for e in evaluations if e["log10_lr"] is not None]
    # An audit's rule speaks of ratios too.
    known |= {f"{limit or 1:g}" for e in evaluations for limit in [1, *e["audit"]["rule"].values()]}
    exact = [value for size in sizes for value in (size, 10 ** min(abs(size), 300))]
    for figure in sorted(_ratios(text) - known):
        plain = re.fullmatch(r"\d+(\.\d+)?(e[+-]?\d+)?", figure)
        if not (plain and any(abs(float(figure) - abs(x)) <= 0.05 * abs(x) for x in exact)):
            yield f"the report gives a ratio of {figure}, which no evaluation has"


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


def _ratios(text: str) -> set[str]:
    return {_normal(found[1] or found[2]) for found in _RATIO.finditer(text)}


def _figures(text: str) -> set[str]:
    return {_normal(figure) for figure in re.findall(_NUMBER + _SIZE, text)}


def _normal(figure: str) -> str:
    """One spelling for 1,000 and 1 000, and for 6.3 and 6,3."""
    return re.sub(r"[.,' \u00a0\u202f](?=\d{3}(?!\d))", "", figure).replace(",", ".")
