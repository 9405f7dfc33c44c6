"""Which characters a document may hold."""

import re
import unicodedata

from evidence_core import InputError

# Controls, the overrides that show digits in reverse order, surrogates, private use, noncharacters.
_NEVER_SET = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e\ud800-\uf8ff\ufdd0-\ufdef\ufffe\uffff]"
)
_RIGHT_TO_LEFT = "\u0590-\u08ff\u200f\ufb1d-\ufdcf\ufdf0-\ufdff\ufe70-\ufefc\U00010800-\U00010fff"
# From one such letter to the last before another script, or before what parts a report's values.
_RIGHT_TO_LEFT_RUN = re.compile(
    f"[{_RIGHT_TO_LEFT}](?:(?:(?![^\\W\\d]|[\n·;“”]).)*[{_RIGHT_TO_LEFT}])*"
)
# One of these that is left open would turn the rest of its paragraph round.
_DIRECTION_CONTROLS = re.compile("[\u200e\u202a-\u202c\u2066-\u2069]")


def settable(text: str) -> str:
    """The text with one kind of line end, refused if no format could show it as it was typed."""
    text = re.sub("\r\n?", "\n", text)
    if found := _NEVER_SET.search(text):
        raise cannot_set(found[0], text, "in a report; remove it")
    return in_reading_order(text)


def in_reading_order(text: str) -> str:
    """The text with marks around each right-to-left run, to keep figures beside it in place."""
    return _RIGHT_TO_LEFT_RUN.sub("\u200e\\g<0>\u200e", _DIRECTION_CONTROLS.sub("", text))


def cannot_set(character: str, text: str, where: str) -> InputError:
    """The error that names a character and shows the words around it."""
    name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
    at = max(text.find(character), 0)
    around = text[max(at - 30, 0) : at + 30]
    return InputError(f"the character {character!r} ({name}) in {around!r} cannot be set {where}")
