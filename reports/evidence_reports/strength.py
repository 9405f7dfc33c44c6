"""Which band of the verbal scale an examiner's own conclusion names."""

import re
from collections.abc import Mapping
from typing import Any


def band_named(conclusion: str, scale: Mapping[str, Any]) -> str | None:
    """The label that the words hold, in any inflection: "strongly supports" is "strong support"."""
    labels = sorted((band["label"] for band in scale["bands"]), key=len, reverse=True)
    words = _stems(conclusion)
    return next((label for label in labels if _stems(label) in words), None)


def _stems(text: str) -> str:
    words = re.findall(r"\w+", re.sub(r"\([+-]?\d\)", "", text).casefold())
    return " " + "".join(re.sub("(ly|s|ed|ing)$", "", word) + " " for word in words)
