"""The background: a table of other glass, and the glasses that its rows stand for."""

from typing import Any

import attrs
import numpy as np

import evidence_core as ec
from evidence_core import FloatArray, IntArray
from evidence_glass.fragments import Fragments, read_fragments
from evidence_glass.grouping import glasses_in
from evidence_glass.indices import INDEX

MIN_BACKGROUND = 20
# Surveys of glass spread by about 4e-3, and one pane by about 4e-5.
MIN_BACKGROUND_SD = 2e-4
COARSEST_STEP = 2e-3
# Grouping leaves together fragments that differ by less than about this.
_ALIKE_WITHIN = 2e-4
_SHARE_NEAR = 0.9
_TOO_FEW = f"a background needs at least {MIN_BACKGROUND} glasses, and this has"
_ADVICE = (
    "Counting fragments as glasses would overstate how rare a glass is. Give all the fragments of "
    "each glass one name, in a column `item`; or, if it is so already or every row is a "
    "different glass, sort the table by refractive index"
)


@attrs.frozen(eq=False)
class OtherGlass:
    """A background's indices, the glass of each counted from 0, and the rejected readings."""

    indices: FloatArray
    glass: IntArray
    rejected: list[dict[str, str]]

    @property
    def size(self) -> int:
        """The number of glasses."""
        return int(self.glass[-1]) + 1

    @property
    def in_runs(self) -> bool:
        return self.size < len(self.indices)

    @property
    def means(self) -> FloatArray:
        return np.bincount(self.glass, self.indices) / np.bincount(self.glass)

    def resampled(self, rng: np.random.Generator) -> FloatArray:
        """The rows of as many glasses, drawn with replacement."""
        drawn = np.bincount(rng.choice(self.size, self.size), minlength=self.size)
        return self.indices.repeat(drawn[self.glass])


@attrs.frozen
class Background(ec.Vector):
    entry = ec.Entry(file="column")
    domain: ec.Domain = INDEX

    def parse(self, raw: Any, reader: ec.InputReader) -> Any:
        fragments = read_fragments(raw, reader, by_item=True)
        values = glasses_in(fragments)
        if len(values) < MIN_BACKGROUND:
            raise ec.InputError(f"{_TOO_FEW} {len(values)}")
        if values.std() < MIN_BACKGROUND_SD:
            raise ec.InputError(
                f"these indices have a standard deviation of {values.std():.2g}, like readings of "
                "one glass; a background needs one index for each of many different glasses"
            )
        if (step := np.diff(np.unique(values)).min()) > COARSEST_STEP:
            raise ec.InputError(
                f"these indices move in steps of {step:.2g}, so the glass between two steps would "
                "seem far too rare; give them unrounded"
            )
        # Runs outweigh names, since an `item` may only number the fragments.
        if not _lists_fragments(values) or _named_and_sorted(fragments):
            return OtherGlass(values, np.arange(len(values)), fragments.rejected)
        return _by_runs(values, fragments.rejected)

    def shown(self, value: Any) -> Any:
        return f"{len(value.indices):,} refractive indices"

    def __str__(self) -> str:
        return "a table's path, or { file, column, where }"


def _lists_fragments(indices: FloatArray) -> bool:
    """Whether most rows repeat the one before. So do those of a sorted table, but in order."""
    steps = np.diff(indices)
    small = np.abs(steps) < _ALIKE_WITHIN
    # Each glass's own fragments may be sorted, or the glasses may be.
    return bool(small.mean() > 0.5) and (_unsorted(steps[small]) or _unsorted(steps[~small]))


def _unsorted(steps: FloatArray) -> bool:
    """In random order, half of the steps rise and two in three turn. Sorted blocks seldom turn."""
    rises = steps[steps != 0] > 0
    return bool(3 * min(rises.sum(), (~rises).sum(), np.diff(rises).sum()) > len(rises))


def _named_and_sorted(fragments: Fragments) -> bool:
    """Merging the rows of a sorted table by `item` leaves its glasses only roughly in order."""
    if fragments.readings is None or fragments.values is None or not fragments.items:
        return False
    steps = np.diff(fragments.values)
    return all(fragments.readings.kept.text("item")) and bool(steps.min() >= 0 or steps.max() <= 0)


def _by_runs(indices: FloatArray, rejected: list[dict[str, str]]) -> OtherGlass:
    run = np.append(0, np.cumsum(np.abs(np.diff(indices)) >= _ALIKE_WITHIN))
    background = OtherGlass(indices, run, rejected)
    if np.mean(np.abs(indices - background.means[run]) < _ALIKE_WITHIN) <= _SHARE_NEAR:
        raise ec.InputError(
            "most rows nearly repeat the row before, as fragments of one glass would, but they do "
            f"not show where one glass ends. {_ADVICE}"
        )
    if background.size < MIN_BACKGROUND:
        raise ec.InputError(
            f"{_TOO_FEW} {background.size}, if each run of like rows is fragments of one glass. "
            + _ADVICE
        )
    return background
