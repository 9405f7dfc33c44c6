"""Edits to a Word report."""

import io
import re
import zipfile
from typing import Any

from evidence_core.record import Verification
from evidence_reports.verifying.edits import Comparison, picture_edits, text_edits

_NEVER_WRITTEN = {
    "hidden text": "//w:r[w:t]/w:rPr/w:vanish",
    "struck-out text": "//w:r[w:t]/w:rPr/*[self::w:strike or self::w:dstrike]",
    "a floating picture or text box": "//wp:anchor | //w:pict | //w:framePr",
    "embedded content": "//w:altChunk | //w:object",
    "a footnote or comment": "//w:footnoteReference | //w:endnoteReference | //w:commentReference",
}
# These change when a file is signed or filed, and show nothing.
_UNSEEN = re.compile("/(docProps|_xmlsignatures)/")


def additions(data: bytes) -> list[str]:
    """What no release writes, and could hide or alter what is shown."""
    body = _opened(data).element
    found = [what for what, path in _NEVER_WRITTEN.items() if body.xpath(path)]
    names = [name.lower() for name in zipfile.ZipFile(io.BytesIO(data)).namelist()]
    # Programs differ in which of the two they show.
    found += ["two parts of one name"] if len(set(names)) < len(names) else []
    return [f"the document has {what}" for what in found]


def edits(comparison: Comparison, data: bytes) -> Verification:
    old, new = _opened(comparison.expected), _opened(data)
    if _parts(old) == _parts(new) and old.part.partname == new.part.partname:
        return Verification(agreements=("every part of the document is what its record gives",))
    (old_pixels, old_vectors), (pixels, vectors) = _pictures(old), _pictures(new)
    found = picture_edits(old_pixels, pixels)
    # A program may drop the vectors when it saves, and the pixels then show.
    if any(drawn not in (None, own) for own, drawn in zip(old_vectors, vectors, strict=False)):
        found.append("a drawing is not the one that the record gives")
    rest = "the document's formatting, as it was saved again; formatting can hide text"
    result = text_edits(comparison, editable=True) + comparison.of_appearance(found)
    return result + Verification(unchecked=(rest,))


def _opened(data: bytes) -> Any:
    import docx

    return docx.Document(io.BytesIO(data))


def _parts(word: Any) -> dict[str, Any]:
    """Each part's kind and content, and where its references lead."""
    return {
        part.partname: (
            part.content_type,
            part.blob,
            {key: (rel.reltype, rel.target_ref) for key, rel in part.rels.items()},
        )
        for part in word.part.package.iter_parts()
        if not _UNSEEN.match(part.partname)
    }


def _pictures(word: Any) -> tuple[list[bytes], list[bytes | None]]:
    def content(references: list[str]) -> Any:
        return word.part.related_parts[references[0]].blob if references else None

    blips = word.element.xpath("//a:blip")
    embed = "@*[local-name() = 'embed']"
    pixels = [content(blip.xpath(embed)) or b"" for blip in blips]
    return pixels, [content(blip.xpath(f"*//{embed}")) for blip in blips]
