"""Class-balanced bootstrap draws, and each member's random numbers."""

import attrs
import numpy as np
from numpy.typing import ArrayLike

from evidence_core import BoolArray, InputError, IntArray

from .arrays import require_whole

MIN_SIZE = 4
MAX_SIZE = 10_000_000  # The forest counts rows in float32, which is exact to 2**24.


@attrs.frozen(eq=False, init=False)
class Draws:
    """A member's draws depend on the seed and its number alone, never on who computes them."""

    labels: BoolArray
    size: int
    seed: int
    classes: tuple[IntArray, IntArray]  # The rows labelled 0, and those labelled 1.

    def __init__(self, labels: ArrayLike, size: int | None = None, seed: int = 0) -> None:
        given = np.asarray(labels)
        if given.ndim != 1 or not ((given == 0) | (given == 1)).all():
            raise InputError("the labels must be one column of 0 and 1")
        classes = np.flatnonzero(given == 0), np.flatnonzero(given == 1)
        for label, rows in enumerate(classes):
            if len(rows) < 2:
                raise InputError(
                    f"training needs at least 2 rows of each class; label {label} has {len(rows)}"
                )
        size = len(given) // 2 * 2 if size is None else size
        require_whole("size", size, MIN_SIZE, MAX_SIZE)
        if size % 2:
            raise InputError(f"size must be even, as half is drawn from each class, not {size}")
        require_whole("seed", seed, 0, 2**64 - 1)
        self.__attrs_init__(given == 1, int(size), int(seed), classes)

    def places(self, member: int) -> list[IntArray]:
        """For each class, the places among its rows of `size / 2` draws with replacement."""
        random = self._stream(0, member)
        return [random.integers(len(rows), size=self.size // 2) for rows in self.classes]

    def rows(self, member: int) -> IntArray:
        """The member's `size` row numbers."""
        return np.concatenate(list(map(np.take, self.classes, self.places(member))))

    def counts(self, member: int) -> IntArray:
        """How often the member drew each row."""
        return np.bincount(self.rows(member), minlength=len(self.labels))

    def member_random(self, member: int) -> np.random.Generator:
        """Random numbers for fitting one member."""
        return self._stream(1, member)

    def shared_random(self) -> np.random.Generator:
        """Random numbers for what is chosen once for all members."""
        return self._stream(2, 0)

    def _stream(self, purpose: int, member: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(purpose, member)))
