"""Which bands of a verbal scale some words name."""

import re
from collections.abc import Mapping
from typing import Any


def bands_named(text: str, scale: Mapping[str, Any]) -> list[str]:
    """The labels that it holds, longest first. "Strongly supports" is "strong support"."""
    phrases = {_stems(band["label"]): band["label"] for band in scale["bands"]}
    # "Very strong" is that band, whatever noun follows. "Strong" alone is an everyday word.
    short = {stems.removesuffix("support "): label for stems, label in phrases.items()}
    phrases |= {stems: label for stems, label in short.items() if len(stems.split()) > 1}
    words, named = _stems(text), []
    for phrase in sorted(phrases, key=len, reverse=True):
        if phrase.strip() and phrase in words:
            named.append(phrases[phrase])
            words = words.replace(phrase, " | ")
    return list(dict.fromkeys(named))


def band_named(conclusion: str, scale: Mapping[str, Any]) -> str | None:
    """The band that an examiner's own conclusion names."""
    return next(iter(bands_named(conclusion, scale)), None)


def _stems(text: str) -> str:
    words = re.findall(r"\w+", re.sub(r"\([+-]?\d\)", "", text).casefold())
    return " " + "".join(re.sub("(ly|s|ed|ing)$", "", word) + " " for word in words)
