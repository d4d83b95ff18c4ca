"""An exact tree: its splits, and what it knows of the rows that it was grown on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ml.base.arrays import Flags, Floats, Ints, Records
from ml.base.kernels import kernel
from ml.models.trees.branching import Branching, ranges, starts_of
from ml.models.trees.layout import CANDIDATE, ENTRY, LEAF, NODE

# The columns of a regression tree's totals.
WEIGHT, MEAN, VARIANCE = range(3)

_STORED_NODE_FIELDS = ("feature", "threshold", "children", "missing_branch", "other_branch", "entries")
_STORED_CANDIDATE_FIELDS = ("feature", "branches", "threshold", "score", "gain", "intrinsic_value", "gini_index")


@dataclass(frozen=True)
class Tree(Branching):
    """`totals` holds each node's class weights, or for regression its weight, mean and variance. See `packed`."""

    totals: Floats
    candidates: Records

    @property
    def filled_totals(self) -> Floats:
        """A copy of the totals, where a branch that no row reached has its parent's."""
        sources = np.where(self.nodes["weight"] > 0, np.arange(len(self.nodes)), self.parents)
        return self.totals[sources].astype(np.float64, copy=False)

    def smoothed_shares(self, smoothing: float) -> Floats:
        """Each node's class shares, with that much weight spread evenly over the classes, so that no vote changes."""
        totals = self.filled_totals
        totals += smoothing / totals.shape[1]
        totals /= totals.sum(axis=1, keepdims=True)
        return totals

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
        return Tree(_linked(nodes), entries, self.totals[order], candidates), order

    def packed(self) -> "Tree":
        """With totals that are whole as the narrowest integers. Such a tree is finished: no kernel takes it."""
        return replace(self, totals=compact(self.totals))

    def to_json(self) -> dict[str, Any]:
        """Arrays with one item a node; `totals`, `entry_*` and `candidate_*` run on from one node to the next."""
        stored = {name: compact(self.nodes[name]) for name in _STORED_NODE_FIELDS}
        stored["totals"] = compact(self.totals.ravel())
        stored |= {f"entry_{name}": compact(self.entries[name]) for name in ("key", "value")}
        if len(self.candidates):
            stored["candidates"] = compact(self.nodes["candidates"])
            stored |= {f"candidate_{name}": compact(self.candidates[name]) for name in _STORED_CANDIDATE_FIELDS}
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
        return cls(_linked(nodes), entries, totals, candidates)


def weights_of(totals: Floats, regression: bool) -> Floats:
    return totals[:, WEIGHT] if regression else totals.sum(axis=1)


def _linked(nodes: Records) -> Records:
    nodes["first_child"] = starts_of(nodes["children"]) + 1
    nodes["first_entry"] = starts_of(nodes["entries"])
    nodes["first_candidate"] = starts_of(nodes["candidates"])
    return nodes


def _records(dtype: np.dtype[Any], fields: dict[str, list[float]]) -> Records:
    records = np.zeros(len(next(iter(fields.values()))), dtype)
    for name, values in fields.items():
        records[name] = values
    return records


def compact(values: Records) -> Records:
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
