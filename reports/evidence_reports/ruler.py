"""A picture of where a likelihood ratio lies on its verbal scale."""

from evidence_core import RecordedEvaluation, draw_ruler, parse_scale
from evidence_core.document import Figure, figure, text_from


def ruler(evaluation: RecordedEvaluation) -> Figure:
    """The scale's bands on both sides of 1, at equal widths, with the result marked."""
    scale, log10_lr = parse_scale(evaluation["scale"]), evaluation["log10_lr"] or 0.0

    def words(part: str, **values: float) -> str:
        return text_from("evidence_reports/case/ruler.jinja", part=part, e=evaluation, **values)

    labels = words("result"), words("sides"), [words("edge", start=b.start) for b in scale.bands]
    return figure(lambda c: draw_ruler(c, log10_lr, scale, *labels), words("caption"), (6.3, 1.1))
