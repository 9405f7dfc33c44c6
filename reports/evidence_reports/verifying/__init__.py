"""Verifying a report: its record is recomputed, and the document is held against the record."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from evidence_core import (
    Advance,
    InputError,
    Laboratory,
    PathLike,
    installed,
    listed,
    located,
    stage,
)
from evidence_core.document import render, template_overrides, text_from
from evidence_core.record import (
    DISTRIBUTION,
    Folders,
    Record,
    Verification,
    other_software,
    read_back,
    read_record,
    record_of,
    verify_record,
)
from evidence_reports.composing import case_report, false_wording, set_with
from evidence_reports.drafts import case_details
from evidence_reports.essentials import absent_essentials
from evidence_reports.values import squeezed
from evidence_reports.verifying import docx, markup, pdf
from evidence_reports.verifying.edits import Comparison, text_edits
from evidence_reports.verifying.passages import passage_differences

_TITLE = "evidence_reports/case/title.jinja"
# A title that is made of these, and of the case's reference and laboratory, claims nothing.
_OF_A_TITLE = re.compile(
    r"\b(an?|and|analysis|case|certificate|debris|evaluat\w+|evidence|examination|expert|fire"
    r"|forensic|glass|laboratory|of|on|our|reference|report|science|statement|test|the|witness)\b"
    r"|[\s.,:()·-]",
    re.IGNORECASE,
)
# For each format: what no release puts into a report, and all that a file changes in one.
_ADDITIONS = {
    ".pdf": pdf.additions,
    ".html": markup.html_additions,
    ".docx": docx.additions,
    ".md": markup.markdown_additions,
}
_EDITS = {
    ".pdf": pdf.edits,
    ".html": markup.html_edits,
    ".docx": docx.edits,
    ".md": markup.markdown_edits,
}
# Another version of these may draw the same figure to other bytes.
_DRAWING = {"matplotlib", "numpy", "pillow", "system"}


def verify(
    path: PathLike,
    *,
    folder: Folders | None = None,
    record: PathLike | None = None,
    laboratory: Laboratory | None = None,
    jobs: int | None = None,
    advance: Advance | None = None,
) -> Verification:
    """Verify a report or a record.

    The case's files are looked for beneath `folder`, which may be several, or else beneath the
    report's own. `record` is the record's file, where it is not in or beside the report. Wording
    of a laboratory's own is accepted where `laboratory` has the same.
    """
    path = Path(path)
    stored = read_record(record) if record else record_of(path)
    compared = [Verification()] if path.suffix.lower() == ".json" else []

    def compare(progress: Advance) -> None:
        compared.append(_document(path, stored, jobs, progress))

    with located(path):
        results = verify_record(
            stored,
            folder or path.parent,
            jobs=jobs,
            advance=advance,
            meanwhile=None if compared else compare,
        )
        trusted = laboratory or Laboratory()
        wording = _wording(stored, trusted) + _settings(stored, trusted) + _versions(stored)
        if not compared:
            compare(stage(None))
        return results + wording + compared[0]


def _settings(record: Record, trusted: Laboratory) -> Verification:
    """A scale's words stand in the conclusion, and can say anything, as a template's can."""
    used, own = {e["scale"]["name"] for e in record.evaluations}, record.laboratory
    strange = [each.name for each in own.scales if each.name in used and each not in trusted.scales]
    advice = "read it in the annex, or verify under the laboratory's settings (--lab)"
    rule = "the audit's verdicts follow a rule of the laboratory's own, which the annex gives"
    return Verification(
        unchecked=tuple(f"the words of the verbal scale {name!r}: {advice}" for name in strange),
        notes=(rule,) if own.verdict != Laboratory().verdict else (),
    )


def _versions(record: Record) -> Verification:
    """A report prints these, and nothing can recompute them."""
    software = record.content["software"]
    texts = [software.get(name, "") for name in (DISTRIBUTION, "python")]
    for origin in filter(None, (e["method"]["origin"] for e in record.evaluations)):
        texts += [origin["distribution"], origin["version"]]
    return Verification.of(
        f"the record gives {text[:160]!r} as the name or version of a program"
        for text in texts
        if not re.fullmatch(r"[\w.+!-]{0,80}", text)
    )


def _wording(record: Record, trusted: Laboratory) -> Verification:
    """A template can say anything, and only a reader can tell whether it is true."""
    templates, own = record.laboratory.templates or {}, trusted.templates or {}
    if not templates:
        return Verification()
    found: list[str] = []
    # Templates that no longer run give no document, which is said where one is compared.
    with suppress(InputError):
        found.extend(false_wording(record))
    result = Verification.of(found)
    reworded = f"the laboratory reworded {listed(templates)}"
    strange = {name for name, text in templates.items() if own.get(name) != text}
    if not strange or (strange == {_TITLE} and _has_plain_title(record)):
        return result + Verification(notes=(reworded,))
    advice = "read that wording in the record, or verify under the laboratory's settings (--lab)"
    return result + Verification(unchecked=(f"what the words say, as {reworded}: {advice}",))


def _has_plain_title(record: Record) -> bool:
    details = case_details(record)
    with suppress(InputError), template_overrides(record.laboratory.templates):
        title = text_from(_TITLE, case=details)
        for key in ("reference", "laboratory"):
            title = title.replace(details.get(key, ""), "", 1)
        return not _OF_A_TITLE.sub("", title)
    return False


def _document(path: Path, record: Record, jobs: int | None, advance: Advance) -> Verification:
    renderer = installed().renderer(path)
    if renderer.text_of is None:
        raise InputError(f"{path}: its text cannot be read back; verify its record instead")
    data, suffix = read_back(path, bytes), renderer.suffix
    try:
        document = case_report(record, suffix, jobs=jobs, advance=advance)
        expected = render(lambda: document, path, record.laboratory)
    except InputError as error:
        expected, refusal = None, f"the record gives no document: {error}"
    if expected == data:
        return Verification(agreements=("the document is byte for byte what its record gives",))
    result = Verification.of(read_back(path, _ADDITIONS.get(suffix, lambda _: [])))
    # A PDF's text is slow to read, and cannot differ where its pages are the same.
    if (
        suffix == ".pdf"
        and expected
        and not read_back(path, partial(pdf.drawn_otherwise, expected))
    ):
        same = Verification(agreements=("every page is drawn as the record gives",))
        return result + same + read_back(path, partial(pdf.signatures, document))
    shown, others = read_back(path, renderer.text_of), other_software(record)
    if setters := _other_setters(record, suffix, shown):
        pages = read_back(path, pdf.page_texts) if suffix == ".pdf" else [shown]
        agreement = "the conclusions, verdicts, inputs and marks are the record's"
        rest = f"the rest of the document, as it was set with {', '.join(setters)}"
        result += Verification.of(passage_differences(record, pages, suffix), agreement)
        return result + Verification(unchecked=(rest,))
    expected_text = "" if expected is None else renderer.text_of(expected)
    result += Verification.of(
        f"{name} in the document is not the record's, which reads: {passage}"
        for name, passage in absent_essentials(record, shown)
        if expected is None or squeezed(passage) in squeezed(expected_text)
    )
    if expected is None:
        return result + Verification.of([refusal])
    drawing = [others[name] for name in sorted(_DRAWING & others.keys())]
    comparison = Comparison(document, expected, expected_text, shown, drawing)
    edits = _EDITS.get(suffix, _plugin_format_edits)
    return result + read_back(path, lambda content: edits(comparison, content))


def _other_setters(record: Record, suffix: str, shown: str) -> list[str]:
    """The packages that worded the document or placed its text, and have changed since."""
    origins = [evaluation["method"]["origin"] or {} for evaluation in record.evaluations]
    names = {DISTRIBUTION, *(origin.get("distribution", "") for origin in origins)}
    if squeezed(set_with()) in squeezed(shown):
        names.remove(DISTRIBUTION)
    names |= {"typst", "matplotlib"} if suffix == ".pdf" else set()
    return [versions for name, versions in other_software(record).items() if name in names]


def _plugin_format_edits(comparison: Comparison, _: bytes) -> Verification:
    rest = "the document's pictures and appearance, which this format cannot read back"
    return text_edits(comparison, editable=False) + Verification(unchecked=(rest,))
