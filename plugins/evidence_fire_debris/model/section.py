"""The model's part of a case report. It renders the record, and computes nothing."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from evidence_core.document import Block, Figure, blocks_from, figure
from evidence_fire_debris.classes.section import class_blocks
from evidence_fire_debris.explanation import figures
from evidence_fire_debris.explanation.sample_chemistry import explanation_blocks
from evidence_fire_debris.explanation.stress_tests import stress_blocks
from evidence_fire_debris.model import plots

# A laboratory's own template may ask for the panels one by one.
_FIGURES = {
    "panels": (plots.draw_panels, (6.3, 2.0)),
    "opinion": (plots.draw_opinion, (4.8, 3.3)),
    "members": (plots.draw_members, (5.4, 2.2)),
    "hull": (plots.draw_place_on_hull, (3.2, 3.0)),
}
# What earlier versions of the model did not record.
_LATER = dict.fromkeys(
    ["controls", "conflict", "classes", "unmixing_score", "total_signal", "calibrated_comparisons"]
) | dict.fromkeys(
    ["familiar_rates", "rates_by_class", "rates_by_family", "hardest_families", "too_weak"]
)


def _details(evaluation: Mapping[str, Any]) -> dict[str, Any]:
    """With `no_result`, nothing is shown that could be taken for a result."""
    details: dict[str, Any] = _LATER | evaluation["details"]
    set_aside = details.get("opinion_set_aside", details["too_weak"])
    return details | {"no_result": bool(set_aside and details["withheld"])}


def findings_blocks(evaluation: Mapping[str, Any]) -> list[Block]:
    details = _details(evaluation)
    return blocks_from(
        "evidence_fire_debris/model/findings.jinja",
        **details,
        **figures.by_name(details["explanation"], details["controls"]),
    )


def section_blocks(evaluation: Mapping[str, Any]) -> list[Block]:
    details = _details(evaluation)
    stress = (evaluation.get("audit") or {}).get("stress")
    chemistry = details["explanation"], details["controls"], details["no_result"]

    def picture(name: str, caption: str) -> Figure:
        draw, size = _FIGURES[name]
        return figure(partial(draw, details=details), caption, size)

    return blocks_from(
        "evidence_fire_debris/model/section.jinja",
        **details,
        evaluation=evaluation,
        picture=picture,
        explanation_blocks=explanation_blocks(*chemistry),
        stress_blocks=stress_blocks(stress) if stress else [],
        class_blocks=class_blocks(details["classes"]) if details["classes"] else [],
    )
