"""A tree's splits as flat arrays, numbered level by level, so that a node's children are neighbours and follow it."""

from dataclasses import dataclass

import numpy as np

from ml.base.arrays import Flags, Floats, Ints, Records
from ml.models.trees.layout import LEAF, OBLIQUE, SPREAD


@dataclass(frozen=True)
class Branching:
    """Which way a row goes, and nothing of what it finds there. Node 0 is the root; entries are in the nodes' order."""

    nodes: Records
    entries: Records

    @property
    def inner(self) -> Flags:
        return is_inner(self.nodes)

    @property
    def leaf_count(self) -> int:
        return int(np.count_nonzero(~self.inner))

    @property
    def parents(self) -> Ints:
        """The root counts as its own parent."""
        return np.concatenate([[0], np.repeat(np.arange(len(self.nodes)), self.nodes["children"])])

    @property
    def depths(self) -> Ints:
        ends_of_children = np.cumsum(self.nodes["children"]) + 1
        # A level ends where the children of the level above it end.
        level_ends = [1]
        while level_ends[-1] < len(self.nodes):
            level_ends.append(ends_of_children[level_ends[-1] - 1])
        return np.repeat(np.arange(len(level_ends)), np.diff(level_ends, prepend=0))

    @property
    def depth(self) -> int:
        return int(self.depths[-1])

    @property
    def combined_features(self) -> Ints:
        """Those that some linear combination weighs."""
        in_combination = np.repeat(self.nodes["feature"] == OBLIQUE, self.nodes["entries"])
        return np.unique(self.entries["key"][in_combination])

    def sums_of_children(self, amounts: Floats) -> Floats:
        return np.asarray(np.bincount(self.parents[1:], amounts[1:], len(amounts)))

    def children_of(self, index: int) -> range:
        first = self.nodes["first_child"].item(index)
        return range(first, first + self.nodes["children"].item(index))

    def entries_of(self, index: int) -> Records:
        first = self.nodes["first_entry"].item(index)
        return self.entries[first : first + self.nodes["entries"].item(index)]


def is_inner(nodes: Records) -> Flags:
    return np.asarray(nodes["feature"] != LEAF)


def spreads(nodes: Records) -> Flags:
    """The nodes at which a missing value goes down every branch."""
    return np.asarray(is_inner(nodes) & (nodes["missing_branch"] == SPREAD))


def splits_by_level(nodes: Records, categorical: Flags) -> Flags:
    return np.asarray((nodes["feature"] >= 0) & categorical[np.maximum(nodes["feature"], 0)])


def entry_owners(nodes: Records) -> Ints:
    """The node of each entry."""
    return np.repeat(np.arange(len(nodes)), nodes["entries"])


def starts_of(counts: Records) -> Ints:
    """Where each of these runs begins, if they follow one another."""
    return np.asarray(np.cumsum(counts) - counts, np.int64)


def ranges(starts: Records, counts: Records) -> Ints:
    """The indices of all these ranges, one after another."""
    return np.asarray(np.repeat(starts - starts_of(counts), counts) + np.arange(counts.sum()), np.int64)


def joined(parts: list[Records]) -> tuple[Records, Ints]:
    """The parts in one new array, and where each begins."""
    # As bytes, because numpy would copy field by field.
    whole = np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)
    return whole, starts_of(np.array([len(part) for part in parts]))
