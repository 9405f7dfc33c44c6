"""What the text of a cell can be: a number, a unit, a missing value, a name or a note."""

import re
import unicodedata
from collections.abc import Sequence

Row = Sequence[str]

NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+\u2212]?\d+)?")
# 1,234 or 1.234: a decimal in one country and a thousand times more in another.
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
MISTYPED_NUMBER = re.compile(r"[-+<>~]?[\dlIO]*[.,]\d.*")
# Letter case counts, as Na and Nd are elements.
BELOW_LIMIT = re.compile(r"[<\u2264].*|ND|nd|(?i:n\.d\.?|b\.?d\.?l\.?|lo[dq])")
# As #DIV/0! and #N/A, in a spreadsheet of any language; ### is a number too wide for its cell.
FAILED_FORMULA = re.compile(
    r"#[^\s#]+[!?]|#[^\W\d]/[^\W\d]|#{3,}|(Err|Fehler):5\d\d|"
    r"#(NV|NB|YOK|HIÁNYZIK|NENÍ_K_DISPOZICI|GETTING_DATA)"
)
NO_VALUE = re.compile(
    rf"NA|{BELOW_LIMIT.pattern}|{FAILED_FORMULA.pattern}|"
    r"(?i:n/a|n\.a\.?|nan|null|none|missing|lost)"
)
DITTO = re.compile(r"""-?\s*("|''|,,|//|[\u201c-\u201e\u2033\u3003])\s*-?|(?i:ditto|idem|dito)""")

_UNUSUAL_SPACE = re.compile(r"[\u00a0\u2000-\u200a\u202f]")
_INVISIBLE = re.compile(r"[\u00ad\u200b\u2060\ufeff]")

_UNIT = re.compile(
    r"[(\[].*[)\]]|.{0,5}%|\w{1,3}/\w{1,3}|°.|[-\u2013]|(?i:pp[mb]|cps|a\.u\.|units?)"
)
_SPACE_OR_MARKUP = re.compile(r"\s|\*\*|</?[a-z]+ ?/?>|&nbsp;|\x1b\[[\d;]*m")
_PROSE = re.compile(r"(?s)#.*|.*[^\W\d]{2}(:.*|\W*\s.*[^\W\d]{2}.*|\s+\d+[-./]\d+[-./]\d+)")
_ENDS_IN_A_FRACTION = re.compile(r"(^|\s)\d+[.,]\d+$")


def as_seen(text: str) -> str:
    """Text without the differences that no reader sees, such as the kind of a space."""
    spaced = _UNUSUAL_SPACE.sub(" ", _INVISIBLE.sub("", text))
    return unicodedata.normalize("NFC", spaced).strip()


def column_key(name: object) -> str:
    """A header without its letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", as_seen(str(name))).casefold()


def name_key(name: str) -> str:
    """What two spellings of one name have in common, where a slip of the hand made them two."""
    folded = _SPACE_OR_MARKUP.sub("", unicodedata.normalize("NFKC", name).casefold())
    return folded.rstrip(".,;").removesuffix(".0").lstrip("0")


def has_number(row: Row) -> bool:
    return any(map(NUMBER.fullmatch, row))


def gives_units(row: Row) -> bool:
    """Whether a row has no number, and units in at least half of its filled cells."""
    units = sum(bool(_UNIT.fullmatch(cell)) and not NO_VALUE.fullmatch(cell) for cell in row)
    return 0 < sum(map(bool, row)) <= 2 * units and not has_number(row)


def is_note(row: Row) -> bool:
    """Whether a row starts with a phrase, and holds nothing that could be meant as a value."""
    cells = [cell.strip() for cell in row if cell.strip()]
    values = NUMBER.fullmatch, NO_VALUE.fullmatch, _ENDS_IN_A_FRACTION.search
    return (
        bool(cells and _PROSE.fullmatch(cells[0][:200]))
        # Two words and further cells are more likely a row of data, as in "left shoe, wet".
        and (len(cells) == 1 or bool(re.search(r"^#|:|\s\S+\s", cells[0])))
        and not any(is_value(cell) for cell in cells for is_value in values)
        and not any(re.match(r"[-+<>~]?\d*[.,]\d+(?![.\d])", cell) for cell in cells)
    )
