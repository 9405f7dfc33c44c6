"""The figures that an English text gives as ratios, in digits or in words."""

import re

_NUMBER = r"\d+(?:[.,' \u00a0\u202f]\d{3}(?!\d))*(?:[.,]\d+)?(?:e[+-]?\d+)?"
_HEDGE = r"(?:\s|[:=≈~<>]|\b(?:of|is|was|about|just|over|under|more than|at least)\b)*"
_RATIO = re.compile(
    rf"({_NUMBER})(?:\s*(?:(?:of )?times\b|\u00d7|to (?:1|one)\b(?![.,]?\d))|-?fold)"
    rf"|\b(?:LR|ratio|odds|factor|(?:1|one)(?: chance)? in)\b{_HEDGE}({_NUMBER})",
    re.IGNORECASE,
)
_UNITS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SMALL = {word: n for n, word in enumerate(_UNITS.split(), 1)}
_SMALL |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_LARGE = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SIZE = rf"(?:{'|'.join(_LARGE)})s?"
_WORD = rf"(?:{'|'.join(_SMALL)}|{_SIZE})(?=\b|fold)"
_SPELT = re.compile(
    rf"(?:({_NUMBER})\s+(?={_SIZE})|\ba (?={_SIZE})|\b)({_WORD}(?:(?:[ -]| and ){_WORD})*)",
    re.IGNORECASE,
)
_COMPARING = re.compile(r"(?: times|-?fold) (?:more|less|as|likelier|greater)\b", re.IGNORECASE)
# A laboratory's method may be "measured 20 times" or "at 400-fold magnification".
_OF_A_METHOD = re.compile(
    r"\b(?:measured|read|repeated|run|injected|diluted|concentrated|magnified|rinsed|washed)"
    rf"(?: at least| up to)? {_NUMBER}(?: times|-?fold)(?! (?:more|less|as|likelier|greater)\b)"
    rf"|{_NUMBER}(?: ?\u00d7|-?fold) (?:magnification|objective|dilution)",
    re.IGNORECASE,
)


def ratios_in(text: str) -> set[float]:
    """Those of "600 times", "a ratio of nine million", "one in a thousand" and the like."""
    claims = _RATIO.finditer(_OF_A_METHOD.sub("", _in_digits(text)))
    return {_value(found[1] or found[2]) for found in claims}


def figures_in(text: str) -> set[float]:
    return set(map(_value, re.findall(_NUMBER, _in_digits(text))))


def _in_digits(text: str) -> str:
    def digits(found: re.Match[str]) -> str:
        total, part = 0.0, _value(found[1]) if found[1] else 0.0
        for word in re.findall(_WORD, found[2].lower()):
            if size := _LARGE.get(word.removesuffix("s")):
                part = (part or 1) * size
                total, part = (total, part) if size == 100 else (total + part, 0)
            else:
                part += _SMALL[word]
        # "Measured three times" and "the ratio of two probabilities" claim nothing.
        is_ordinary = total + part <= 10 and not _COMPARING.match(text, found.end())
        return found[0] if is_ordinary else f"{total + part:.0f}"

    return _SPELT.sub(digits, text)


def _value(figure: str) -> float:
    """1,000 and 1 000 are one number, and so are 6.3 and 6,3."""
    return float(re.sub(r"[.,' \u00a0\u202f](?=\d{3}(?!\d))", "", figure).replace(",", "."))
