"""A picture of where likelihood ratios lie on their verbal scale."""

from functools import partial

from evidence_core import RecordedEvaluation, draw_ruler, parse_scale
from evidence_core.document import Figure, figure, text_from
from evidence_core.record import stated_lr

MAX_RESULTS_DRAWN = 20


def ruler(*evaluations: RecordedEvaluation) -> list[Figure]:
    """The scale's bands with each LR marked; nothing where they do not fit on one scale."""
    drawn = {n: e for n, e in enumerate(evaluations, 1) if e["log10_lr"] is not None}
    first = evaluations[0]
    if not 0 < len(drawn) <= MAX_RESULTS_DRAWN or any(
        each["scale"] != first["scale"] for each in evaluations
    ):
        return []

    def words(part: str, e: RecordedEvaluation = first, **values: object) -> str:
        template = "evidence_reports/case/ruler.jinja"
        return text_from(template, part=part, e=e, stated_lr=stated_lr, **values)

    scale = parse_scale(first["scale"])
    draw = partial(
        draw_ruler,
        log10_lr=[each["log10_lr"] or 0.0 for each in drawn.values()],
        scale=scale,
        result=[words("result", each) for each in drawn.values()],
        sides=words("sides"),
        starts=[words("edge", start=band.start) for band in scale.bands],
        names=[words("name", e, number=n) for n, e in drawn.items()] if evaluations[1:] else (),
    )
    absent = [n for n in range(1, len(evaluations) + 1) if n not in drawn]
    caption = words("caption", several=len(drawn) > 1, absent=absent)
    return [figure(draw, caption, (6.3, 0.65 + 0.33 * len(drawn)))]
