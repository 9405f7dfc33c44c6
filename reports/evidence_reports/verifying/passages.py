"""What can be held against a document that another release set, whose layout is not known."""

import re
from collections.abc import Iterator

from evidence_core import RecordedEvaluation
from evidence_core.record import Record
from evidence_reports.drafts import case_details, marks_of
from evidence_reports.essentials import absent_essentials
from evidence_reports.values import printed, squeezed

#: A name for messages, the words, and how often they stand in the document at least.
_Passage = tuple[str, str, int]

# A longer row of a table may be cut by the end of a page.
_LONGEST_WHOLE_ROW = 250
_CLAIM = re.compile(r"Thisconclusionis[a-z]+|findingsare[a-z]*[\d,.]*times")
_FIRST_LAYOUT = "Appendix:theworking"


def passage_differences(record: Record, pages: list[str], suffix: str) -> Iterator[str]:
    """Each mark, conclusion, verdict or input that the document does not give as recorded."""
    marks = marks_of(record)
    for mark in marks:
        least = 2 if suffix == ".md" else 1
        if lacking := [n for n, page in enumerate(pages, 1) if _count(mark, page) < least]:
            where = f"page {lacking[0]}" if suffix == ".pdf" else "the document"
            yield f"{where} lacks the mark {mark}"
    if suffix == ".pdf":
        reference = case_details(record).get("reference", "")
        pages = [_without_margins(page, " · ".join(marks), reference) for page in pages]
    text = "\n".join(pages)
    for name, passage in absent_essentials(record, text):
        yield f"{name} in the document is not the record's, which reads: {passage}"
    yield from _strange_claims(record, text)
    # A laboratory's own templates may have left anything else out.
    if any(name.startswith("evidence_reports/") for name in record.laboratory.templates or ()):
        return
    for name, passage, least in _passages(record, _FIRST_LAYOUT in squeezed(text)):
        # A PDF stores right-to-left text in the order in which it is drawn.
        is_legible = suffix != ".pdf" or not re.search("[\u0590-\u08ff]", passage)
        if is_legible and _count(passage, text) < least:
            yield f"{name} in the document is not the record's, which reads: {passage}"


def _strange_claims(record: Record, text: str) -> Iterator[str]:
    recorded = squeezed(str(record.content).replace("\\n", ""))
    for claim in dict.fromkeys(_CLAIM.findall(squeezed(text))):
        if claim not in recorded and not record.laboratory.templates:
            found = re.search(_pattern(claim), text)
            words = " ".join(found[0].split()) if found else claim
            yield f"the document says {words!r}, which the record does not"


def _passages(record: Record, first_layout: bool) -> Iterator[_Passage]:
    for key, value in case_details(record).items():
        # A marking is checked among the marks, and the others only an amended report prints.
        if key not in ("marking", "supersedes", "changes"):
            for text in value if isinstance(value, list) else [value]:
                yield from _pieces(f"[case] {key}", text)
    for number, evaluation in enumerate(record.evaluations, 1):
        audit, of = evaluation["audit"], f"of evaluation {number}"
        for sentence in audit["sentences"]:
            # Evaluations may share a sentence, and then each needs its own copies of it.
            sharers = sum(sentence in each["audit"]["sentences"] for each in record.evaluations)
            is_closing = sentence == audit["sentences"][-1]
            least = 2 * sharers if first_layout else 1 if is_closing else sharers
            yield f"the audit's verdict {of}", sentence, least
        is_untitled = first_layout and len(record.evaluations) == 1
        wording = {**evaluation["case_wording"], **({"title": None} if is_untitled else {})}
        for text in [*evaluation["notes"], *filter(None, wording.values())]:
            yield from _pieces(f"the wording {of}", str(text))
        for name, passage, least in _figures(evaluation, first_layout):
            yield f"{name} {of}", passage, least


def _figures(evaluation: RecordedEvaluation, first_layout: bool) -> Iterator[_Passage]:
    """The first layout has each input in two tables. Later ones give assumptions by meaning."""
    for name, given in evaluation["inputs"].items():
        if given["value"] is None or isinstance(given["value"], dict):
            continue
        value, unit = printed(given["value"]), f"({given['unit']})" if given["unit"] else ""
        meaning = f"{given['meaning'][:1].upper()}{given['meaning'][1:]} {unit}"
        is_chosen = given["role"] != "setting" or not given["default"]
        labels = [f"{name} {given['role']}"] if first_layout else []
        labels += [meaning] if given["role"] == "assumption" or (first_layout and is_chosen) else []
        for label in labels:
            if len(value) < _LONGEST_WHOLE_ROW and value.count("\n") < 6:
                yield f"the input {name}", f"{label} {value}", 1
            else:
                yield from ((f"the input {name}", part, 1) for part in re.split(",? |\n", value))
        if given["source"]:
            yield from _pieces(f"the source for {name}", given["source"])
    if first_layout and evaluation["log10_lr"] is not None:
        yield "the result", f"log10 LR, as reported {printed(evaluation['log10_lr'], 8)}", 1
        audit = evaluation["audit"]
        scopes = audit["measurement"], audit["assumptions"], audit["combined"]
        verdicts = " ".join(scope["verdict"] for scope in scopes)
        if audit["verdict"] != "not assessed":
            yield (
                "the audit's table",
                f"Verdict {verdicts.replace('not assessed', 'not varied')}",
                1,
            )


def _pieces(name: str, text: str) -> Iterator[_Passage]:
    """A long text counts word by word."""
    pieces = [text] if len(text) < _LONGEST_WHOLE_ROW else text.split()
    return ((name, piece, 1) for piece in pieces if squeezed(piece))


def _without_margins(page: str, marks: str, reference: str) -> str:
    page = re.sub(_pattern(marks), "", page, count=1) if marks else page
    return re.sub(_pattern(reference) + r"\s*Page \d+ of \d+", "", page)


def _count(passage: str, text: str) -> int:
    """A number at its end must end there in the text too."""
    end = r"(?![.e]?-?\d)" if passage[-1:].isdigit() else ""
    return len(re.findall(_pattern(passage) + end, text))


def _pattern(passage: str) -> str:
    return "[\\s\u200e]*".join(map(re.escape, squeezed(passage)))
