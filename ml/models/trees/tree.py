"""A tree as flat arrays, numbered level by level, so that a node's children are neighbours and follow it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ml.base.arrays import Flags, Floats, Ints, Records
from ml.base.kernels import kernel
from ml.models.trees.layout import CANDIDATE, ENTRY, LEAF, NODE

# The columns of a regression tree's totals.
WEIGHT, MEAN, VARIANCE = range(3)

_STORED_NODE_FIELDS = ("feature", "threshold", "children", "missing_branch", "other_branch", "entries")
_STORED_CANDIDATE_FIELDS = ("feature", "branches", "threshold", "score", "gain", "intrinsic_value", "gini_index")


@dataclass(frozen=True)
class Tree:
    """`totals` holds each node's class weights, or for regression its weight, mean and variance. See `packed`."""

    nodes: Records
    totals: Floats
    entries: Records
    candidates: Records

    @property
    def inner(self) -> Flags:
        return np.asarray(self.nodes["feature"] != LEAF)

    @property
    def parents(self) -> Ints:
        """The root counts as its own parent."""
        return np.concatenate([[0], np.repeat(np.arange(len(self.nodes)), self.nodes["children"])])

    @property
    def depths(self) -> Ints:
        level_ends = np.cumsum(self.nodes["children"]) + 1
        ends = [1]
        while ends[-1] < len(self.nodes):
            ends.append(level_ends[ends[-1] - 1])
        return np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))

    @property
    def filled_totals(self) -> Floats:
        """A copy of the totals, where a branch that no row reached has its parent's."""
        sources = np.where(self.nodes["weight"] > 0, np.arange(len(self.nodes)), self.parents)
        return self.totals[sources].astype(np.float64, copy=False)

    def cut_at(self, leaves: Flags) -> tuple["Tree", Ints]:
        """The tree with these nodes made leaves, renumbered, and the former number of each node that is left."""
        nodes = self.nodes.copy()
        blank = np.zeros(np.count_nonzero(leaves), NODE)
        blank["feature"], blank["weight"] = LEAF, nodes["weight"][leaves]
        nodes[leaves] = blank
        order = np.zeros(len(nodes), np.int64)
        order = order[: _list_by_level(nodes, order)]
        nodes = np.take(nodes, order)
        entries = np.take(self.entries, ranges(nodes["first_entry"], nodes["entries"]))
        candidates = np.take(self.candidates, ranges(nodes["first_candidate"], nodes["candidates"]))
        return Tree(_linked(nodes), self.totals[order], entries, candidates), order

    def packed(self) -> "Tree":
        """With totals that are whole as the narrowest integers. Such a tree is finished: no kernel takes it."""
        return replace(self, totals=_compact(self.totals))

    def to_json(self) -> dict[str, Any]:
        """Arrays with one item a node; `totals`, `entry_*` and `candidate_*` run on from one node to the next."""
        stored = {name: _compact(self.nodes[name]) for name in _STORED_NODE_FIELDS}
        stored["totals"] = _compact(self.totals.ravel())
        stored |= {f"entry_{name}": _compact(self.entries[name]) for name in ("key", "value")}
        if len(self.candidates):
            stored["candidates"] = _compact(self.nodes["candidates"])
            stored |= {f"candidate_{name}": _compact(self.candidates[name]) for name in _STORED_CANDIDATE_FIELDS}
        return stored

    @classmethod
    def from_json(cls, stored: dict[str, Any], regression: bool) -> "Tree":
        nodes = _records(NODE, {name: stored[name] for name in _STORED_NODE_FIELDS})
        nodes["candidates"] = stored.get("candidates", 0)
        totals = np.array(stored["totals"], np.float64).reshape(len(nodes), -1)
        entries = _records(ENTRY, {name: stored[f"entry_{name}"] for name in ("key", "value")})
        candidates = _records(
            CANDIDATE, {name: stored.get(f"candidate_{name}", []) for name in _STORED_CANDIDATE_FIELDS}
        )
        nodes["weight"] = weights_of(totals, regression)
        return cls(_linked(nodes), totals, entries, candidates)


def weights_of(totals: Floats, regression: bool) -> Floats:
    return totals[:, WEIGHT] if regression else totals.sum(axis=1)


def join(trees: list[Tree]) -> tuple[Tree, Ints]:
    """All the trees in one set of arrays, and where each begins."""
    nodes, entries, starts = join_paths(trees)
    totals = np.concatenate([tree.totals for tree in trees])
    return Tree(nodes, totals, entries, _concatenate([tree.candidates for tree in trees])), starts


def join_paths(trees: list[Tree]) -> tuple[Records, Records, Ints]:
    """Only the nodes and the entries, and where each tree begins."""
    sizes = [len(tree.nodes) for tree in trees]
    starts = _starts(np.array(sizes))
    nodes = _concatenate([tree.nodes for tree in trees])
    nodes["first_child"] += np.repeat(starts, sizes)
    nodes["first_entry"] += np.repeat(_starts(np.array([len(tree.entries) for tree in trees])), sizes)
    nodes["first_candidate"] += np.repeat(_starts(np.array([len(tree.candidates) for tree in trees])), sizes)
    return nodes, _concatenate([tree.entries for tree in trees]), starts


def ranges(starts: Records, counts: Records) -> Ints:
    """The indices of all these ranges, one after another."""
    return np.asarray(np.repeat(starts - _starts(counts), counts) + np.arange(counts.sum()), np.int64)


def _concatenate(parts: list[Records]) -> Records:
    # As bytes, because numpy would copy field by field.
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


def _starts(counts: Records) -> Ints:
    return np.asarray(np.cumsum(counts) - counts, np.int64)


def _linked(nodes: Records) -> Records:
    nodes["first_child"] = _starts(nodes["children"]) + 1
    nodes["first_entry"] = _starts(nodes["entries"])
    nodes["first_candidate"] = _starts(nodes["candidates"])
    return nodes


def _records(dtype: np.dtype[Any], fields: dict[str, list[float]]) -> Records:
    records = np.zeros(len(next(iter(fields.values()))), dtype)
    for name, values in fields.items():
        records[name] = values
    return records


def _compact(values: Records) -> Records:
    """Whole numbers as integers, which are smaller in memory and have no decimal point in JSON."""
    largest = max(float(values.max(initial=0)), -float(values.min(initial=0)))
    if not (largest < 2**53 and (values.dtype.kind == "i" or np.all(values == np.trunc(values)))):
        return np.ascontiguousarray(values, np.float64)
    return np.ascontiguousarray(values, np.min_scalar_type(-int(largest) - 1))


@kernel
def _list_by_level(nodes: Records, order: Ints) -> int:
    listed, position = 1, 0
    while position < listed:
        node = nodes[order[position]]
        for branch in range(node["children"]):
            order[listed] = node["first_child"] + branch
            listed += 1
        position += 1
    return listed


@kernel
def sum_upwards(nodes: Records, amounts: Floats) -> None:
    """Replace each inner node's amounts by the sum of its children's."""
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        for column in range(amounts.shape[1] if node["children"] else 0):
            total = 0.0
            for branch in range(node["children"]):
                total += amounts[node["first_child"] + branch, column]
            amounts[index, column] = total
