"""Trained forests: checking their arrays, and their votes."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from evidence_core import Array, FloatArray, IntArray

from .arrays import Arrays, SplitArray, WordArray, checked_arrays, checked_features, require_sound
from .parallel import on_threads
from .tree_format import BINS, FIRST_CHILD, GROUP

ROWS_AT_ONCE = 4096
# Below this many rows times trees a member, threads cost more than they save.
THREADED_WORK = 20_000


@attrs.frozen(eq=False)
class ForestMembers:
    """Forests, stored as `tree_format` describes. A member's probability is its share of votes."""

    edges: FloatArray  # (ions, BINS - 1)
    splits: SplitArray  # (groups * GROUP,)
    shapes: WordArray  # (groups,)
    sizes: IntArray  # (members, trees): each tree's number of groups
    mtry: IntArray  # (members,)

    @classmethod
    def from_arrays(cls, arrays: Arrays, n_features: int) -> "ForestMembers":
        """Check all but the nodes, which stay unread: the kernel checks each one that it visits."""
        layout = {
            "edges": (np.float64, (n_features, BINS - 1)),
            "splits": (np.uint16, ("splits",)),
            "shapes": (np.uint64, ("groups",)),
            "sizes": (np.int64, ("members", "trees")),
            "mtry": (np.int64, ("members",)),
        }
        forests = cls(**checked_arrays(arrays, layout))
        groups, sizes = len(forests.shapes), forests.sizes
        require_sound(len(forests.splits) == groups * GROUP, "splits and shapes differ in length")
        require_sound(
            sizes.min() >= 1
            and sizes.sum(dtype=np.float64) == groups,  # A float cannot wrap round.
            "the trees' sizes do not add up",
        )
        require_sound((forests.edges[:, 1:] >= forests.edges[:, :-1]).all(), "edges do not ascend")
        require_sound(
            1 <= forests.mtry.min() <= forests.mtry.max() <= n_features, "mtry is out of range"
        )
        return forests

    @property
    def count(self) -> int:
        return len(self.sizes)

    def probabilities(self, features: ArrayLike, jobs: int | None = None) -> FloatArray:
        table = checked_features(features, len(self.edges))
        shares = np.empty((len(table), self.count))
        for start in range(0, len(table), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            shares[rows] = self._votes(table[rows], jobs) / self.sizes.shape[1]
        return shares

    def _votes(self, table: FloatArray, jobs: int | None) -> IntArray:
        from .kernels.binning import to_bins
        from .kernels.voting import count_votes, rows_going_left, walk_for

        trees = self.sizes.shape[1]
        starts = np.concatenate([[0], np.cumsum(self.sizes)])
        goes_left = rows_going_left(to_bins(table, self.edges))

        def votes_of(member: int) -> NDArray[np.int32]:
            walk = walk_for(len(table))
            own = starts[member * trees : (member + 1) * trees + 1]
            sound = count_votes(self.splits, self.shapes, own, goes_left, walk)
            require_sound(sound, f"a tree of member {member + 1} points outside itself")
            return walk.votes[: len(table)]

        jobs = jobs if len(table) * trees >= THREADED_WORK else 1
        return np.column_stack(list(on_threads(votes_of, range(self.count), jobs)))

    def arrays(self) -> dict[str, Array]:
        return attrs.asdict(self, recurse=False)

    def summary(self) -> dict[str, Any]:
        # In a tree's last group, the next number to give out is its count of splits, with split 0.
        last = self.shapes[np.cumsum(self.sizes) - 1]
        splits = (last >> FIRST_CHILD) + np.bitwise_count(last.astype(np.uint16)) - 1
        nodes = int((2 * splits + 1).sum())
        return {"trees": self.sizes.shape[1], "mtry": self.mtry.tolist(), "nodes": nodes}
