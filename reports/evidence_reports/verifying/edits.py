"""How a document's text and pictures differ from those that its record gives."""

import io
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise

import attrs
from PIL import Image

from evidence_core.document import Document, Heading, PageBreak
from evidence_core.record import Verification, first_few
from evidence_reports.formats.layout import lay_out

_FIGURE = re.compile(r"[-\u2212]?\d+(?:[.,]\d+)*")
_COLOUR = ("gamma", "chromaticity", "icc_profile", "exif")


@attrs.frozen
class Comparison:
    """A file's text, `shown`, beside what the record gives today.

    `other_drawing` names the libraries that draw, and are not those that the record was made with.
    """

    document: Document
    expected: bytes
    expected_text: str
    shown: str
    other_drawing: Sequence[str]

    def of_appearance(self, found: list[str]) -> Verification:
        """Differences in pictures, unless other libraries can explain them."""
        if found and self.other_drawing:
            cause = f"the record was made with {', '.join(self.other_drawing)}"
            return Verification(unchecked=first_few(f"{each}, but {cause}" for each in found))
        return Verification.of(found, "the document's pictures are what the record gives")


def text_edits(comparison: Comparison, editable: bool) -> Verification:
    """Any edit is a difference, but for new words in the annex of a format made to be edited."""
    old_lines, new_lines = _lines(comparison.expected_text), _lines(comparison.shown)
    annex = _start_of_annex(comparison.document, old_lines)
    found: list[str] = []
    reworded: list[str] = []
    for _, start, end, low, high in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        old, new = " ".join(old_lines[start:end]), " ".join(new_lines[low:high])
        if _letters(old) != _letters(new):
            mild = editable and start > annex and _keeps_facts(old, new, comparison.document)
            (reworded if mild else found).append(_edit(old, new))
    extent = "statement and the annex's figures are" if reworded else "whole text is"
    unchecked = first_few(f"whether an edit to the annex is true: {edit}" for edit in reworded)
    result = Verification.of(found, f"the document's {extent} what the record gives")
    return result + Verification(unchecked=unchecked)


def picture_edits(expected: Sequence[bytes], shown: Sequence[bytes]) -> list[str]:
    """Pictures in the order of the document. Pixels count, and not how they were compressed."""
    if len(expected) != len(shown):
        return [f"the document has {len(shown)} pictures where the record gives {len(expected)}"]
    return [
        f"picture {number} is not the one that the record gives"
        for number, (old, new) in enumerate(zip(expected, shown, strict=True), 1)
        if old != new and not _same_pixels(old, new)
    ]


def _same_pixels(old: bytes, new: bytes) -> bool:
    try:
        a, b = (Image.open(io.BytesIO(data), formats=["PNG", "JPEG"]) for data in (old, new))
        # Further frames or another colour space change what the same pixels show.
        if getattr(b, "is_animated", False) or any(a.info.get(k) != b.info.get(k) for k in _COLOUR):
            return False
        return a.size == b.size and a.convert("RGBA").tobytes() == b.convert("RGBA").tobytes()
    except (OSError, SyntaxError, Image.DecompressionBombError):
        return False


def _start_of_annex(document: Document, lines: list[str]) -> int:
    """Which of the lines is the annex's first heading."""
    parts = pairwise(lay_out(document).parts)
    heading = next((b for a, b in parts if isinstance(a, PageBreak)), None)
    first = heading.text if isinstance(heading, Heading) else None
    return lines.index(first) if first in lines else len(lines)


def _keeps_facts(old: str, new: str, document: Document) -> bool:
    """Whether new wording still holds the old one's marks, and its figures in their order."""
    figures = iter(_FIGURE.findall(new))
    marks_kept = all(mark in new for mark in document.marks if mark in old)
    return marks_kept and all(figure in figures for figure in _FIGURE.findall(old))


def _edit(old: str, new: str) -> str:
    start = max(next((i for i, c in enumerate(old) if c != new[i : i + 1]), len(old)) - 40, 0)
    was, now = (repr(text[start : start + 160]) if text else "nothing" for text in (old, new))
    return f"the document has {now} where the record gives {was}"


def _letters(text: str) -> tuple[str, list[str]]:
    """White space may move, but not into or out of a number."""
    return "".join(text.split()), _FIGURE.findall(text)


def _lines(text: str) -> list[str]:
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]
