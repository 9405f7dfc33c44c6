"""Where a laboratory's templates state a result that the record does not hold."""

import math
import re
from collections.abc import Iterator, Mapping
from textwrap import shorten
from typing import Any

from evidence_core import RecordedEvaluation, lr_statement, parse_scale
from evidence_core.document import template_overrides
from evidence_core.record import Record, result_in_words
from evidence_reports.ratios import figures_in, ratios_in
from evidence_reports.strength import bands_named

_IF_HONEST = (
    "if those words are about something else, word them so that they cannot be read as a ratio "
    "(“5% of cases” for “one in twenty cases”), or move them to `methods` in [case]"
)


def false_claims(record: Record, text: str, packaged: str) -> Iterator[str]:
    """`text` is the report in the laboratory's wording, and `packaged` the same without it."""
    templates = record.laboratory.templates or {}
    for number, evaluation in enumerate(record.evaluations, 1):
        for fault in _faults_of_statement(evaluation, templates):
            result = result_in_words(evaluation)
            yield f"the conclusion of evaluation {number}, which has {result}, {fault}"
    yield from _false_ratios(text, packaged, record.evaluations)
    new_lines = sorted(set(text.splitlines()) - set(packaged.splitlines()))
    yield from _false_strengths(new_lines, "\n".join(templates.values()), record.evaluations)


def _faults_of_statement(e: RecordedEvaluation, templates: Mapping[str, str]) -> Iterator[str]:
    if (log10_lr := e["log10_lr"]) is None:
        return
    scale, sides = parse_scale(e["scale"]), e["propositions"]

    def statement(log10: float) -> str:
        return lr_statement(log10, scale, sides["prosecution"], sides["defence"], e["bounded"])

    with template_overrides(None):
        packaged = statement(log10_lr)
    with template_overrides(templates):
        own, opposite = statement(log10_lr), statement(-log10_lr)
        extremes = {statement(math.copysign(size, log10_lr)) for size in (0.1, 8.9)}
    # Beside the true figure, a statement may cite a year or a procedure.
    true = figures_in(e["stated"] or "")
    suspect = figures_in(own) if true and not true & figures_in(own) else ratios_in(own)
    yield from (f"gives {_shown(each)}" for each in sorted(suspect - figures_in(packaged)))
    named = _bands_claimed(own, e["scale"])
    # Beside the true band, "no support" is said of the other side.
    allowed = {
        e["verbal"],
        e["verbal"] in named and scale.bands[0].neutral and scale.bands[0].label,
    }
    bands = named - allowed - _bands_claimed(packaged, e["scale"])
    yield from (f"speaks of “{band}”" for band in sorted(bands))
    # These two hold in any language.
    if extremes == {own}:
        yield "has the same words whatever the ratio is"
    elif e["supports"] == "defence" and own == opposite:
        yield "has the words of a result for the prosecution"


def _false_ratios(text: str, packaged: str, evaluations: list[RecordedEvaluation]) -> Iterator[str]:
    known = ratios_in(packaged) | figures_in(" ; ".join(str(e["stated"]) for e in evaluations))
    # An audit's rule speaks of ratios too.
    known |= {1, *(limit or 1 for e in evaluations for limit in e["audit"]["rule"].values())}
    sizes = [abs(e["log10_lr"]) for e in evaluations if e["log10_lr"] is not None]
    exact = [value for size in sizes for value in (size, 10 ** min(size, 300))]
    for figure in sorted(ratios_in(text) - known):
        if not any(abs(figure - value) <= 0.05 * value for value in exact):
            claim = f"the report gives a ratio of {_shown(figure)}, which no evaluation has"
            sentences = re.split(r"(?<=[.;:])\s+(?=[A-Z])|\n", text)
            where = next((each for each in sentences if figure in ratios_in(each)), None)
            yield f"{claim}{f', in “{shorten(where, 200)}”' if where else ''}; {_IF_HONEST}"


def _false_strengths(
    lines: list[str], source: str, evaluations: list[RecordedEvaluation]
) -> Iterator[str]:
    """Only the templates' own words count: an audit or the examiner may name another band."""
    true = {e["verbal"] for e in evaluations}
    for scale in {e["scale"]["name"]: e["scale"] for e in evaluations}.values():
        starts = {band["label"]: band["start"] for band in scale["bands"] if not band["neutral"]}
        suspect = (starts.keys() & _bands_claimed(source, scale)) - true
        for line in lines if suspect else ():
            named = _bands_claimed(line, scale)
            # A line that explains the scale lists its bands, or says where one starts.
            for band in sorted(named & suspect) if len(named) < 3 else ():
                if starts[band] not in figures_in(line):
                    yield f"the report speaks of “{band}”, which no evaluation gives"


def _bands_claimed(text: str, scale: Mapping[str, Any]) -> set[str]:
    """Any ratio is explained in these words, although they are bands of the NFI's scale."""
    return set(bands_named(re.sub(r"(?i)\bhow much\b", "", text), scale)) - {"more probable"}


def _shown(figure: float) -> str:
    return f"{figure:,.15g}"
