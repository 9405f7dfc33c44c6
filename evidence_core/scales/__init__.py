"""Verbal scales: bands of likelihood ratios, each with its words."""

import tomllib
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core.arrays import Array, FloatArray
from evidence_core.contract.domains import Domain
from evidence_core.contract.values import checked_number, checked_table, checked_text
from evidence_core.errors import InputError, located
from evidence_core.files import PathLike, read_toml

#: An LR past a billion is stated as "more than a billion".
MAX_STATED_LOG10_LR = 9.0
#: A log10 LR this near to a round figure is that figure, less a rounding error.
ROUNDING = 1e-12


@attrs.frozen
class Band:
    """The LRs from `start` to the next band's start. A `neutral` band supports neither side."""

    start: float
    label: str
    neutral: bool = False


@attrs.frozen
class Scale:
    """Bands from an LR of 1 upward. Below 1, the reciprocal counts for the other side.

    `edges` says whether the "weaker" or the "stronger" band has an LR that lies on an edge.
    `sentence` places a band's `{label}` between the `{favoured}` and the `{other}` proposition.
    """

    name: str
    title: str
    source: str
    bands: tuple[Band, ...] = attrs.field(converter=tuple[Band, ...])
    edges: str = "weaker"
    sentence: str = "the findings give {label} for {favoured} over {other}"

    def __attrs_post_init__(self) -> None:
        starts = [band.start for band in self.bands]
        if starts[:1] != [1] or any(low >= high for low, high in pairwise(starts)):
            raise InputError("the first band must start at 1, and each later one higher")
        if starts[-1] > 10**MAX_STATED_LOG10_LR:
            raise InputError("no band may start past a billion, the greatest LR that is stated")
        if any(band.neutral for band in self.bands[1:]):
            raise InputError("only the first band can be neutral")
        if self.edges not in ("weaker", "stronger"):
            raise InputError('edges must be "weaker" or "stronger"')
        if "{label}" not in self.sentence or "{favoured}" not in self.sentence:
            raise InputError("the sentence must hold {label} and {favoured}")

    @property
    def log10_edges(self) -> FloatArray:
        """Where each band but the first starts."""
        return np.log10([band.start for band in self.bands[1:]])

    def band_index(self, log10_lr: ArrayLike) -> Array:
        """Which of `bands` holds each LR or its reciprocal."""
        nudge = ROUNDING if self.edges == "stronger" else -ROUNDING
        return np.searchsorted(self.log10_edges, np.abs(log10_lr) + nudge)

    def signed_band(self, log10_lr: ArrayLike) -> Array:
        """0 for a neutral result; 1, 2, ... for the prosecution; -1, -2, ... for the defence."""
        steps = self.band_index(log10_lr) + (not self.bands[0].neutral)
        side = np.greater(log10_lr, ROUNDING).astype(int) - np.less(log10_lr, -ROUNDING)
        return np.asarray(steps * side)

    def label(self, log10_lr: float) -> str:
        """The words for one LR, whichever side it supports."""
        if not self.bands[0].neutral and not self.signed_band(log10_lr):
            return "no support"
        return self.bands[int(self.band_index(log10_lr))].label


def load_scale(path: PathLike) -> Scale:
    """A scale from its TOML file."""
    content = read_toml(path)
    with located(path):
        return parse_scale(content)


def parse_scale(content: Mapping[str, Any]) -> Scale:
    """A scale from the content of its file, or from a record."""
    required = ["name", "title", "source", "bands"]
    fields = dict(checked_table(content, attrs.fields_dict(Scale), required))
    raw_bands = fields.pop("bands")
    bands = []
    for number, raw in enumerate(raw_bands if isinstance(raw_bands, list) else [raw_bands], 1):
        with located(f"band {number}"):
            checked_table(raw, attrs.fields_dict(Band), ["start", "label"])
            if not isinstance(neutral := raw.get("neutral", False), bool):
                raise InputError("neutral must be true or false")
            bands.append(
                Band(checked_number(raw["start"], Domain(1)), checked_text(raw["label"]), neutral)
            )
    return Scale(bands=tuple(bands), **{key: checked_text(text) for key, text in fields.items()})


def packaged_scales() -> list[Scale]:
    # These are none of the user's files, so no confinement to the user's folders applies.
    paths = sorted(Path(__file__).parent.glob("*.toml"))
    return [parse_scale(tomllib.loads(path.read_text("utf-8"))) for path in paths]
