"""The memory that the growth kernel works in."""

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.models.trees.exact.growth import CANDIDATES_NEAR_ROOT, Choice
from ml.models.trees.layout import BRANCH, CANDIDATE, CUT, ENTRY, FRAME, NODE, TALLIES, Arena, Output, Routing, Search
from ml.models.trees.tree import Tree

_NODES_AT_ONCE = 1 << 16
_TOTALS_AT_ONCE = 1 << 22


class Workspace:
    """Scratch space for one thread, reused from task to task."""

    def __init__(self, rows: int, classes: int, level_counts: Ints) -> None:
        width = classes or 2
        # One more for missing values.
        levels = max(int(level_counts.max()) + 1, 2)
        self._features = len(level_counts)
        self.search = Search(
            moments=np.empty((rows, 2)),
            tallies=np.zeros((len(TALLIES), width)),
            table=np.empty((levels, width)),
            levels=np.zeros((3, levels), np.int64),
            keys=np.empty(levels),
        )
        self.routing = Routing(
            branch_of=np.empty(rows, np.int32),
            sides=np.empty(rows, np.uint8),
            branches=np.empty(levels, BRANCH),
            receivers=np.empty(levels, np.int64),
            spare=np.empty(rows + 1, np.int64),
            spare_shares=np.empty(rows),
        )
        capacity = min(4 * rows, _NODES_AT_ONCE, _TOTALS_AT_ONCE // width) + levels + 2
        self.output = Output(
            nodes=np.empty(capacity, NODE),
            totals=np.empty((capacity, classes or 3)),
            entries=np.empty(2 * capacity, ENTRY),
            candidates=np.empty(2 * capacity + CANDIDATES_NEAR_ROOT, CANDIDATE),
            frames=np.empty(capacity, FRAME),
        )

    def choice(self, projections: Ints, projection_bits: Floats) -> Choice:
        offered = self._features + len(projections)
        order, shuffled = np.zeros((2, offered), np.int64)
        return Choice(
            np.zeros(offered, CANDIDATE), np.zeros(offered, CUT), order, shuffled, projections, projection_bits
        )

    def grown_tree(self, nodes: int, entries: int, candidates: int) -> Tree:
        """A copy of so much of the kernel's output."""
        output = self.output
        return Tree(
            output.nodes[:nodes].copy(),
            output.entries[:entries].copy(),
            output.totals[:nodes].copy(),
            output.candidates[:candidates].copy(),
        )


def move_to_own_arena(arena: Arena, start: int, end: int, room: int) -> Arena:
    """A copy of one span, with room for rows that go down several branches."""
    moved = Arena(np.empty((len(arena.lists), room), np.int64), np.empty(room, np.int64), np.empty(room))
    for source, target in zip(arena, moved, strict=True):
        target[..., : end - start] = source[..., start:end]
    return moved
