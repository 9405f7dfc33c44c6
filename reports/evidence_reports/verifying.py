"""Verifying a report: its record is recomputed, and its text is held against the record."""

import re
from difflib import SequenceMatcher
from pathlib import Path

from evidence_core import InputError, PathLike, installed, located, read_bytes
from evidence_core.document import Document, Heading, Renderer, render
from evidence_core.record import (
    DISTRIBUTION,
    Record,
    Verification,
    find_case_folder,
    read_record,
    software_versions,
    verify_record,
)
from evidence_reports.composing import absent_essentials, case_report
from evidence_reports.formats.layout import lay_out
from evidence_reports.values import squeezed
from evidence_reports.writing import MAX_REPORT_BYTES, read_back, record_of

_FIGURE = re.compile(r"[-\u2212]?\d+(?:[.,]\d+)*")


def verify(
    path: PathLike, *, folder: PathLike | None = None, record: PathLike | None = None
) -> Verification:
    """Verify a report or a record.

    `folder` holds the case's files, and `record` is the record's file, where they cannot be found
    from `path`.
    """
    path = Path(path)
    stored = read_record(record) if record else record_of(path)
    text = Verification() if path.suffix.lower() == ".json" else _verify_text(path, stored)
    with located(path):
        return verify_record(stored, folder or find_case_folder(stored, path.parent)) + text


def _verify_text(path: Path, record: Record) -> Verification:
    renderer = installed().renderer(path)
    if renderer.text_of is None:
        raise InputError(f"{path}: its text cannot be read back; verify its record instead")
    shown = read_back(path, renderer.text_of)
    with located(path):
        absent = [
            f"{name} in the document is not the record's, which reads: {passage}"
            for name, passage in absent_essentials(record, shown)
        ]
        result = Verification.of(absent, "the conclusions and the printed hash are the record's")
        if other := _other_software(record, renderer):
            note = f"the other text was not compared, as another version of {other} is installed"
            return result + Verification(notes=(note,))
        try:
            document = case_report(record)
            rendered = render(lambda: document, path, record.laboratory)
        except InputError as error:
            return result + Verification(differences=(f"the record gives no document: {error}",))
    if rendered == read_bytes(path, MAX_REPORT_BYTES):
        whole = "the document's whole text is what the record gives, and so are its pictures"
        return result + Verification(agreements=(whole,))
    expected = renderer.text_of(rendered)
    return result + _edits(document, expected, shown, editable=renderer.record_of is None)


def _other_software(record: Record, renderer: Renderer) -> str | None:
    """A package that words or sets the report, and has changed since."""
    origins = [evaluation["method"]["origin"] or {} for evaluation in record.evaluations]
    names = [DISTRIBUTION, *(origin.get("distribution", "") for origin in origins)]
    then, now = record.content["software"], software_versions(record.evaluations)
    names += ["typst"] if renderer.suffix == ".pdf" else []
    return next((name for name in names if then.get(name) != now.get(name)), None)


def _edits(document: Document, expected: str, shown: str, editable: bool) -> Verification:
    """Any edit is a difference, but for harmless ones in a format that is there to be edited."""
    old_lines, new_lines = _lines(expected), _lines(shown)
    summary_lines = _summary_length(document, old_lines)
    found: list[str] = []
    noted: list[str] = []
    for _, start, end, low, high in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        old, new = " ".join(old_lines[start:end]), " ".join(new_lines[low:high])
        if squeezed(old) != squeezed(new):
            harmless = editable and start >= summary_lines and _keeps_facts(old, new, document)
            (noted if harmless else found).append(_edit(old, new))
    extent = "summary and figures are" if noted else "whole text is"
    notes = Verification(notes=Verification.of(noted, "").differences)
    return Verification.of(found, f"the document's {extent} what the record gives") + notes


def _summary_length(document: Document, lines: list[str]) -> int:
    """How many lines come before the second section."""
    sections = [p for p in lay_out(document).parts if isinstance(p, Heading) and p.level == 1]
    second = sections[1].text if len(sections) > 1 else None
    return lines.index(second) if second in lines else len(lines)


def _keeps_facts(old: str, new: str, document: Document) -> bool:
    """Whether new wording still holds the old one's marks, and its figures in their order."""
    figures = iter(_FIGURE.findall(new))
    marks_kept = all(mark in new for mark in document.marks if mark in old)
    return marks_kept and all(figure in figures for figure in _FIGURE.findall(old))


def _edit(old: str, new: str) -> str:
    start = max(next((i for i, c in enumerate(old) if c != new[i : i + 1]), len(old)) - 40, 0)
    was, now = (repr(text[start : start + 160]) if text else "nothing" for text in (old, new))
    return f"the document has {now} where the record gives {was}"


def _lines(text: str) -> list[str]:
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]
