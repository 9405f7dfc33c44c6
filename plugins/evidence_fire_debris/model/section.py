"""The model's part of a case report. It renders the record, and computes nothing."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from evidence_core.document import Block, Figure, blocks_from, figure
from evidence_fire_debris.explanation.sample_chemistry import explanation_blocks
from evidence_fire_debris.explanation.stress_tests import stress_blocks
from evidence_fire_debris.model import plots

_FIGURES = {
    "opinion": (plots.draw_opinion, (4.8, 3.3)),
    "members": (plots.draw_members, (5.4, 2.2)),
    "hull": (plots.draw_place_on_hull, (3.2, 3.0)),
}


def section_blocks(evaluation: Mapping[str, Any]) -> list[Block]:
    details = evaluation["details"]
    stress = (evaluation.get("audit") or {}).get("stress")

    def picture(name: str, caption: str) -> Figure:
        draw, size = _FIGURES[name]
        return figure(partial(draw, details=details), caption, size)

    return blocks_from(
        "evidence_fire_debris/model/section.jinja",
        **details,
        evaluation=evaluation,
        picture=picture,
        explanation_blocks=explanation_blocks(details["explanation"]),
        stress_blocks=stress_blocks(stress) if stress else [],
    )
