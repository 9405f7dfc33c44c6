"""Which characters a document may hold."""

import re
import unicodedata

from evidence_core import InputError

# Controls, the overrides that show digits in reverse order, surrogates, private use, noncharacters.
_NEVER_SET = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e\ud800-\uf8ff\ufdd0-\ufdef\ufffe\uffff]"
)


def settable(text: str) -> str:
    """The text with one kind of line end, refused if no format could show it as it was typed."""
    text = re.sub("\r\n?", "\n", text)
    if found := _NEVER_SET.search(text):
        raise cannot_set(found[0], text, "in a report; remove it")
    return text


def cannot_set(character: str, text: str, where: str) -> InputError:
    """The error that names a character and shows the words around it."""
    name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
    at = max(text.find(character), 0)
    around = text[max(at - 30, 0) : at + 30]
    return InputError(f"the character {character!r} ({name}) in {around!r} cannot be set {where}")
