"""The background: a table of other glass, and the glasses that its rows stand for."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np

import evidence_core as ec
from evidence_core import FloatArray, IntArray
from evidence_glass.fragments import read_fragments
from evidence_glass.grouping import glasses_in
from evidence_glass.indices import INDEX

MIN_BACKGROUND = 20
# Surveys of glass spread by about 4e-3, and one pane by about 4e-5.
MIN_BACKGROUND_SD = 2e-4
COARSEST_STEP = 2e-3
# Grouping leaves together fragments that differ by less than about this.
_ALIKE_WITHIN = 2e-4
_SHARE_NEAR = 0.9


@attrs.frozen(eq=False, slots=False)
class OtherGlass:
    """A background's indices, the readings that were rejected, and whether every row is named."""

    indices: FloatArray
    rejected: list[dict[str, str]]
    named: bool

    @cached_property
    def in_runs(self) -> bool:
        """Whether most rows repeat the one before, as in a table of fragments and not of glasses.

        So do the rows of a sorted table, but they only rise or only fall.
        """
        steps = np.diff(self.indices)
        small = np.abs(steps) < _ALIKE_WITHIN
        # Each glass's own fragments may be sorted, or the glasses may be.
        unsorted = _rise_and_fall(steps[small]) or _rise_and_fall(steps[~small])
        return bool(small.mean() > 0.5 and unsorted)

    @cached_property
    def runs(self) -> IntArray | None:
        """Each row's run. None if runs are too wide for one glass, as in a roughly sorted table."""
        if not self.in_runs:
            return None
        run = np.append(0, np.cumsum(np.abs(np.diff(self.indices)) >= _ALIKE_WITHIN))
        near = np.abs(self.indices - self.means(run)[run]) < _ALIKE_WITHIN
        return run if near.mean() > _SHARE_NEAR else None

    @cached_property
    def glass(self) -> IntArray:
        """Each row's glass, counted from 0."""
        return np.arange(len(self.indices)) if self.named or self.runs is None else self.runs

    @property
    def size(self) -> int:
        """The number of glasses."""
        return int(self.glass[-1]) + 1

    def means(self, labels: IntArray) -> FloatArray:
        return np.bincount(labels, self.indices) / np.bincount(labels)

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
        too_few = f"a background needs at least {MIN_BACKGROUND} glasses, and this has"
        if len(values) < MIN_BACKGROUND:
            raise ec.InputError(f"{too_few} {len(values)}")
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
        kept = fragments.readings.kept if fragments.readings else None
        named = kept is not None and "item" in kept and all(kept.text("item"))
        background = OtherGlass(values, fragments.rejected, named)
        if background.size < MIN_BACKGROUND:
            raise ec.InputError(
                f"{too_few} {background.size}: its {len(values):,} rows come in runs of like "
                "index, as fragments of one glass would. If they are different glasses, name each "
                "in a column `item`"
            )
        return background

    def shown(self, value: Any) -> Any:
        return f"{len(value.indices):,} refractive indices"

    def __str__(self) -> str:
        return "a table's path, or { file, column, where }"


def _rise_and_fall(steps: FloatArray) -> bool:
    """In random order, half of the steps rise, and two in three turn. Sorted blocks seldom turn."""
    rises = steps[steps != 0] > 0
    return bool(3 * min(rises.sum(), (~rises).sum(), np.diff(rises).sum()) > len(rises))
