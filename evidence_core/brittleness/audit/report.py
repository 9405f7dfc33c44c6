"""An audit's JSON as sentences and as a report's section. Nothing is computed here."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from evidence_core.brittleness.audit.figures import (
    draw_histogram,
    draw_profile,
    draw_specifications,
    draw_tornado,
)
from evidence_core.document.blocks import Block, Document, Heading, Paragraph
from evidence_core.document.figures import figure
from evidence_core.document.wording import blocks_from, text_from
from evidence_core.results.audit import AuditContent, CliffContent, FactorContent
from evidence_core.results.evaluation import RecordedEvaluation

MAX_LISTED = 12
_TEMPLATE = "evidence_core/brittleness/{}.jinja"


def audit_sentences(audit: AuditContent) -> list[str]:
    """A few sentences that a juror could follow."""

    def worded(part: str) -> list[str]:
        blocks = blocks_from(_TEMPLATE.format(part), audit=audit)
        return [block.text for block in blocks if isinstance(block, Paragraph)]

    # Put together here, so that a laboratory's own wording of one part cannot drop another.
    general = worded("sentences")
    return [*(worded("trials") or general[:1]), *worded("cautious"), *general[1:]]


def drawings(audit: AuditContent) -> dict[str, tuple[Callable[[Any], None], tuple[float, float]]]:
    """The figures that this audit has, each with its size in inches."""
    shown = [{**f, "name": _said(audit, f["name"])} for f in _ranked(audit)[:MAX_LISTED]]
    numbers, swings = audit["figures"], any(map(_swing, _ranked(audit)))
    along = numbers["profile"] and {
        **numbers["profile"],
        "factor": _said(audit, numbers["profile"]["factor"]),
    }
    compared = audit.get("specifications") or audit.get("reference", {"draws": 0}).get("draws")
    rows = _side_by_side(audit) if compared else []
    plotted = any(row["log10_lr"] is not None for row in rows)
    possible: dict[str, tuple[Any, Callable[[Any, Any], None], float]] = {
        "specifications": (plotted and rows, draw_specifications, 0.55 + 0.2 * len(rows)),
        "histogram": (numbers["histogram"], draw_histogram, 3.0),
        "profile": (along, draw_profile, 2.7),
        "tornado": (swings and shown, draw_tornado, 1.0 + 0.3 * len(shown)),
    }
    return {
        name: (partial(draw, data), (6.3, height))
        for name, (data, draw, height) in possible.items()
        if data
    }


def audit_blocks(audit: AuditContent, *, figures: bool = True, brief: bool = False) -> list[Block]:
    """The body of a report's section on robustness. A `brief` one lists no cliff or input."""
    ranked, drawable = _ranked(audit), drawings(audit) if figures else {}
    shown = ranked[:MAX_LISTED]

    def picture(name: str, caption: str) -> list[Block]:
        return [figure(drawable[name][0], caption, drawable[name][1])] if name in drawable else []

    values = {
        "audit": audit,
        "ranked": shown,
        "unlisted": len(ranked) - len(shown),
        "picture": picture,
        "brief": brief,
        "drawn": list(drawable),
        "moves": partial(_moves, audit),
        "said": partial(_said, audit),
        "most": MAX_LISTED,
    }
    main, specifications, reading = (
        blocks_from(_TEMPLATE.format(part), **values)
        for part in ("audit", "specifications", "reading")
    )
    return [*main[:1], *specifications, *main[1:], *reading]


def audit_report(evaluations: Sequence[RecordedEvaluation]) -> Document:
    """A case's audits as a document of their own."""
    blocks: list[Block] = []
    for evaluation in evaluations:
        blocks += [Heading(evaluation["model"]), Paragraph(evaluation["statement"], "conclusion")]
        blocks += [
            Heading(block.text, block.level + 1) if isinstance(block, Heading) else block
            for block in audit_blocks(evaluation["audit"])
        ]
    marks = dict.fromkeys(mark for evaluation in evaluations for mark in evaluation["marks"])
    return Document("Brittleness audit", blocks, marks=marks)


def _side_by_side(audit: AuditContent) -> list[dict[str, Any]]:
    """The reported result, each specification's, and the middle of the scopes that are drawn."""

    def row(label: str, result: Mapping[str, Any], span: Any = None) -> dict[str, Any]:
        return {
            "label": label,
            "log10_lr": result["log10_lr"],
            "range": span,
            "text": text_from(_TEMPLATE.format("ratio"), result=result)
            if "stated" in result
            else "",
            "opposed": result.get("verdict_cause") == "flip_share",
        }

    rows = [row("as reported", audit)]
    rows += [row(each["label"], each) for each in audit.get("specifications", [])]
    scopes = {
        "assumptions varied": audit["assumptions"],
        "reference data drawn again": audit.get("reference"),
    }
    for label, scope in scopes.items():
        # The draws that get an LR lie close to one that is withheld, and would give it away.
        if scope and (spread := scope["spread"]) and audit["verdict"] != "withheld":
            at = spread["quantiles"]
            rows.append(row(label, {"log10_lr": at["median"]}, [at["p2.5"], at["p97.5"]]))
    return rows


def _said(audit: AuditContent, name: str) -> str:
    return audit.get("words", {}).get(name, name)


def _ranked(audit: AuditContent) -> list[FactorContent]:
    return sorted((f for f in audit["factors"] if not f["fixed"]), key=_swing, reverse=True)


def _swing(factor: FactorContent) -> float:
    return max(abs(factor["change_below"] or 0.0), abs(factor["change_above"] or 0.0))


def _moves(audit: AuditContent, cliff: CliffContent) -> list[tuple[str, str, str]]:
    """Each number that differs at a cliff: its name, and its value in the case and there."""
    if typed := cliff.get("rounded_inputs"):
        return [
            (_said(audit, name), _typed(here), _typed(there))
            for name, (here, there) in typed.items()
        ]
    rows = []
    for name, there in (cliff["rounded_quantities"] or {}).items():
        said = _said(audit, name)
        here = _elements(said, cliff["quantities_in_case"].get(name))
        for label, value in _elements(said, there).items():
            start = here.get(label)
            if isinstance(value, str):
                rows.append((label, str(start), value))
            elif value is not None and value != start:
                before = "" if start is None else f"{start:.9g}"
                rows.append((label, before, f"{value:.15g}"))
    return rows


def _typed(value: Any) -> str:
    if not isinstance(value, list):
        return value if isinstance(value, str) else f"{value:.12g}"
    return ("; " if value and isinstance(value[0], list) else ", ").join(map(_typed, value))


def _elements(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, list):
        return {name: value}
    return {
        label: element
        for number, item in enumerate(value, 1)
        for label, element in _elements(
            name if len(value) == 1 else f"{name}, no. {number}", item
        ).items()
    }
