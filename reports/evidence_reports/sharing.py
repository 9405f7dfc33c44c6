"""Saying once what several evaluations have in common."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

import attrs

from evidence_core.document import Block, Heading

#: The numbers of some evaluations, and what just those have.
Group = tuple[tuple[int, ...], list[Hashable]]


@attrs.define
class SaidOnce:
    """Remembers what a report's common parts have said, so that the others can leave it out."""

    _said: set[Hashable] = attrs.Factory(set)

    def common(self, lists: Iterable[Iterable[Hashable]], least: int = 2) -> list[Group]:
        """What stands in at least `least` of the lists, of which each evaluation has one."""
        lists = list(lists)
        holders: dict[Hashable, list[int]] = {}
        for number, items in enumerate(lists if len(lists) >= least else (), 1):
            for item in dict.fromkeys(self.rest(items)):
                holders.setdefault(item, []).append(number)
        groups: dict[tuple[int, ...], list[Hashable]] = {}
        for item, numbers in holders.items():
            if len(numbers) >= least:
                groups.setdefault(tuple(numbers), []).append(item)
                self._said.add(item)
        return sorted(groups.items(), key=lambda group: -len(group[0]))

    def first(self, rows: Iterable[Sequence[Hashable]]) -> list[Sequence[Hashable]]:
        """Those rows that have not been said yet. From now on they have."""
        new = [row for row in rows if tuple(row) not in self._said]
        self._said.update(map(tuple, new))
        return new

    def rest(self, items: Iterable[Hashable]) -> list[Hashable]:
        """Those items that no common part has said."""
        return [item for item in items if item not in self._said]


def side_by_side(columns: Sequence[Iterable[tuple[str, str]]]) -> list[list[str]]:
    """Each column's pairs of a label and a value, as rows under their labels."""
    rows: dict[tuple[str, int], list[str]] = {}
    for place, pairs in enumerate(columns, 1):
        # Two values of one column may have the same label.
        seen = Counter[str]()
        for label, value in pairs:
            seen[label] += 1
            rows.setdefault((label, seen[label]), [label] + [""] * len(columns))[place] = value
    return list(rows.values())


def headed_parts(blocks: Sequence[Block]) -> tuple[list[Block], list[tuple[Block, ...]]]:
    """What comes before the first of the highest headings, and each of them with what follows."""
    parts: list[list[Block]] = [[]]
    for block in beneath(0, blocks):
        if isinstance(block, Heading) and block.level == 1:
            parts.append([])
        parts[-1].append(block)
    return parts[0], [tuple(part) for part in parts[1:]]


def beneath(level: int, blocks: Iterable[Block]) -> list[Block]:
    """The blocks, with their highest heading moved to just beneath `level`."""
    blocks = list(blocks)
    highest = min((block.level for block in blocks if isinstance(block, Heading)), default=1)
    return [
        attrs.evolve(b, level=b.level - highest + level + 1) if isinstance(b, Heading) else b
        for b in blocks
    ]
