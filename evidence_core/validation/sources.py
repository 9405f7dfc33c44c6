"""Which rows share a source, and so are not independent of each other."""

import numpy as np
from attrs import frozen
from numpy.typing import ArrayLike

from evidence_core.arrays import Array, BoolArray, FloatArray, IntArray
from evidence_core.errors import InputError
from evidence_core.validation.labelled_scores import refuse_rows


def generator(seed: int) -> np.random.Generator:
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")
    return np.random.default_rng(seed)


def _numbered(ids: Array) -> IntArray:
    """Numbers as 0, 1, 2, ... in their sorted order."""
    if ids.dtype.kind in "iu" and ids.min() >= 0 and ids.max() < 4 * ids.size:
        present = np.zeros(int(ids.max()) + 1, dtype=bool)
        present[ids] = True
        return np.asarray((np.cumsum(present) - 1)[ids])
    return np.unique(ids, return_inverse=True)[1].reshape(ids.shape)


def _numbered_names(ids: Array) -> IntArray:
    """Names as 0, 1, 2, ... in their sorted order, and blanks as -1."""
    # Not np.unique: numpy 2.4 can crash when it sorts variable-width strings.
    cells = ids.ravel().tolist()
    words = [cell if type(cell) is str else _as_name(cell) for cell in cells]
    numbers = {w: n if w.strip() else -1 for n, w in enumerate(sorted(set(words)))}
    return np.fromiter(map(numbers.get, words), np.int64, ids.size).reshape(ids.shape)


def _as_name(cell: object) -> str:
    return "" if str(cell) in ("None", "nan", "<NA>", "NaT") else str(cell)


@frozen(eq=False)
class Sources:
    """Each row's two sources, numbered from 0. A row with one source has it twice."""

    first: IntArray
    second: IntArray
    count: int
    named: bool

    @classmethod
    def of(cls, sources: "ArrayLike | Sources | None", rows: int) -> "Sources":
        """From one id a row, two for a comparison, or None where each row is its own source."""
        if isinstance(sources, Sources):
            return sources
        if sources is None:
            own = np.arange(rows)
            return cls(own, own, rows, named=False)
        ids = np.asarray(sources)
        if ids.shape not in ((rows,), (rows, 1), (rows, 2)):
            raise InputError(
                f"expected one or two sources for each of {rows:,} rows, "
                f"but got an array of shape {ids.shape}"
            )
        ids = ids.reshape(rows, -1)
        are_names = ids.dtype.kind in "OUT"
        numbers = _numbered_names(ids) if are_names else _numbered(ids)
        blank = numbers < 0 if are_names else ids != ids  # NaN or NaT
        refuse_rows(np.asarray(blank.any(axis=1)), "the source is blank")
        return cls(numbers[:, 0], numbers[:, -1], int(numbers.max()) + 1, named=True)

    @property
    def paired(self) -> bool:
        return not np.array_equal(self.first, self.second)

    @property
    def shared(self) -> bool:
        """Whether any two rows have a source in common."""
        return self.count < self.first.size + int(np.count_nonzero(self.first != self.second))

    def present(self, rows: BoolArray) -> BoolArray:
        """For each source, whether any of these rows has it."""
        seen = np.zeros(self.count, dtype=bool)
        seen[self.first[rows]] = seen[self.second[rows]] = True
        return seen

    def independent(self, rows: BoolArray) -> int:
        """How many of these rows, at most, can be chosen so that no two share a source."""
        alone = self.present(rows & (self.first == self.second))
        in_pairs = self.present(rows) & ~alone
        return min(int(alone.sum() + in_pairs.sum() // 2), int(rows.sum()))

    def weights(self, truth: BoolArray) -> FloatArray:
        """Each row's share of a test: in a class, each source or pair of sources is one test."""
        if not self.named:
            return np.ones(truth.size)
        low, high = np.minimum(self.first, self.second), np.maximum(self.first, self.second)
        test = 2 * (low * self.count + high if self.paired else low) + truth
        if not self.paired:
            return np.asarray(1 / np.bincount(test)[test])
        # Pairs are too many to count in a table, and few of them are tried twice.
        order = np.argsort(test, kind="stable")
        runs = np.diff(np.flatnonzero(np.diff(test[order], prepend=-1, append=-1)))
        weights = np.empty(test.size)
        weights[order] = (1 / runs).repeat(runs)
        return weights

    def kinds(self, truth: BoolArray) -> IntArray:
        """For each source: 1 if it has positive rows alone, -1 if negative ones, 0 if both."""
        return self.present(truth).astype(np.int64) - self.present(~truth)

    def dealt(self, hands: int, truth: BoolArray, rng: np.random.Generator) -> IntArray:
        """Deal the sources at random into hands, each with its share of either class."""
        shuffled = rng.permutation(self.count)
        by_kind = shuffled[np.argsort(self.kinds(truth)[shuffled], kind="stable")]
        hand = np.empty(self.count, dtype=np.int64)
        hand[by_kind] = np.arange(self.count) % hands
        return hand
