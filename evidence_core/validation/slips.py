"""Slips in making a table of tests, which its measures would not show."""

from collections.abc import Collection, Iterator

import numpy as np

from evidence_core.arrays import BoolArray, FloatArray
from evidence_core.tables import Table
from evidence_core.validation.sources import Sources

# A column with fewer names than this describes the tests, as a sex or a quality does.
_FEWEST_SOURCES = 6
# On a scale with fewer steps, such as a count of matching features, a full score is usual.
_FEWEST_STEPS = 30
_ROUNDING = 1e-9

SOME_COMPARED_WITH_THEMSELVES = (
    "Every source has a row with the very highest score. If those rows compare a measurement with "
    "itself, delete them: they make the method seem better than it is."
)


def slips(
    table: Table, used: Collection[str], truth: BoolArray, sources: Sources, top: BoolArray
) -> Iterator[str]:
    """What makes the results wrong in nearly every table that has it. `top` is `at_the_top`."""
    for name in [] if sources.named else [name for name in table.names if name not in used]:
        if _FEWEST_SOURCES <= table.columns[name].n_unique() <= len(table) / 2:
            yield (
                f"Rows share the values in column {name!r}, but count as independent tests. If "
                "those are sources, name their one or two columns, with --source or in a case's "
                "`sources`; if not, delete the column."
            )
            break
    if sources.paired and (odd := truth != (sources.first == sources.second)).any():
        row = int(odd.argmax())
        yield (
            f"Row {table.rows[row]} has the label {int(truth[row])}, but names "
            f"{'two sources' if truth[row] else 'one source twice'}. Check that the label 1 means "
            "one source, and that both columns give a source the same name, whichever sample of it "
            "was measured."
        )
    if np.array_equal(top, truth):
        yield (
            "Every row with the label 1 has the very same score, as when a measurement is compared "
            "with itself. Score two separate samples of each source. If you did, and the scale "
            "ends there, give the scores as they were before they were capped or rounded."
        )


def at_the_top(scores: FloatArray, truth: BoolArray, sources: Sources) -> BoolArray:
    """The rows with the highest score, where each source has one and no row labelled 0 does."""
    others, highest = scores[~truth], scores.max()
    top: BoolArray = scores >= highest - _ROUNDING * (highest - np.median(others))
    each_has_one = np.array_equal(sources.present(top), sources.present(truth))
    is_odd = each_has_one and top.sum() >= _FEWEST_SOURCES and not top[~truth].any()
    return top & bool(is_odd and np.unique(others).size >= _FEWEST_STEPS)
