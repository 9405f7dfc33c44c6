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
    log10_lr: float,
    scale: Scale,
    prosecution: str,
    defence: str,
    bounded: bool = False,
    limit: str = "",
) -> str:
    """How much more probable the findings are under one proposition than under the other.

    `limit` explains a bound that is not one of validation.
    """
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
        bounded=bounded and not limit,
        limit=limit,
    )


def withheld_statement(reason: str, sided: bool = False) -> str:
    """Why no LR is given. With `sided`, the result points to a side all the same."""
    template = "undeclared_exclusion" if sided else "withheld"
    return text_from(f"evidence_core/{template}_statement.jinja", reason=_sentence(reason))


def exclusion_statement(reason: str, supports: str, prosecution: str, defence: str) -> str:
    """That the findings cannot occur under the proposition which they do not support."""
    return text_from(
        "evidence_core/exclusion_statement.jinja",
        reason=_sentence(reason),
        supports=supports,
        prosecution=prosecution,
        defence=defence,
    )


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."


def opinion_statement(opinion: Opinion, prosecution: str) -> str:
    """An opinion's three masses, and what they do not mean."""
    masses = opinion.to_dict()
    return text_from("evidence_core/opinion_statement.jinja", prosecution=prosecution, **masses)
