"""Likelihood ratios and opinions in words."""

import math
from decimal import ROUND_FLOOR, Context, Decimal

from evidence_core.contract.opinions import Opinion
from evidence_core.document.wording import text_from
from evidence_core.scales import MAX_STATED_LOG10_LR, ROUNDING, Scale


def stated_ratio(log10_lr: float, scale: Scale) -> str:
    """The LR or its reciprocal, to two significant figures and rounded toward 1.

    It always lies in the band of the unrounded LR: "about 170", "just over 100".
    """
    size = abs(log10_lr)
    if size - ROUNDING > MAX_STATED_LOG10_LR:
        return "more than a billion"
    figure = Context(2, ROUND_FLOOR).create_decimal_from_float(10 ** (size + ROUNDING))
    start = Decimal(repr(scale.bands[int(scale.band_index(log10_lr))].start))
    if figure <= start and size - ROUNDING > math.log10(start):
        return f"just over {start.normalize():,f}"
    return f"about {max(figure, start).normalize():,f}"


def supported_side(log10_lr: float, scale: Scale) -> str:
    """Which of "prosecution", "defence" and "neither" the scale says that an LR supports."""
    band = int(scale.signed_band(log10_lr))
    return "neither" if band == 0 else "prosecution" if band > 0 else "defence"


def lr_statement(
    log10_lr: float, scale: Scale, prosecution: str, defence: str, bounded: bool = False
) -> str:
    """How much more probable the findings are under one proposition than under the other."""
    return text_from(
        "evidence_core/lr_statement.jinja",
        ratio=stated_ratio(log10_lr, scale),
        equal=abs(log10_lr) <= ROUNDING,
        for_prosecution=log10_lr >= 0,
        neutral=supported_side(log10_lr, scale) == "neither",
        label=scale.label(log10_lr),
        scale=scale,
        prosecution=prosecution,
        defence=defence,
        bounded=bounded,
    )


def withheld_statement(reason: str) -> str:
    reason = reason[:1].upper() + reason[1:].rstrip(".") + "."
    return text_from("evidence_core/withheld_statement.jinja", reason=reason)


def opinion_statement(opinion: Opinion, prosecution: str) -> str:
    """An opinion's three masses, and what they do not mean."""
    masses = opinion.to_dict()
    return text_from("evidence_core/opinion_statement.jinja", prosecution=prosecution, **masses)
