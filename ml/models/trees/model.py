"""A fitted tree, or a forest of them."""

from typing import Any

import numpy as np
from pydantic import Field

from ml.base.arrays import Floats
from ml.base.messages import InputError
from ml.features.schema import Schema
from ml.models.params import QueryOptions
from ml.models.trees.layout import CANDIDATE, ENTRY, LEAF, NODE
from ml.models.trees.traversal import Paths, average_outputs, detour_count
from ml.models.trees.tree import MEAN, Tree, join_paths


class WhichTree(QueryOptions):
    index: int | None = Field(None, ge=0)
    """Which of a forest's trees."""


class TreeModel:
    kind = "trees"

    def __init__(self, schema: Schema, regression: bool, trees: list[Tree], means: Floats, smoothing: float) -> None:
        self.schema, self.regression = schema, regression
        self.trees = trees
        self.means = means
        self.smoothing = smoothing
        nodes, entries, self.roots = (
            join_paths(trees) if len(trees) > 1 else (trees[0].nodes, trees[0].entries, np.zeros(1, np.int64))
        )
        self.paths = Paths(nodes, entries, schema.categorical, means)
        self.node_outputs = np.empty((len(nodes), 1 if regression else trees[0].totals.shape[1]))
        for root, tree in zip(self.roots, trees, strict=True):
            self.node_outputs[root : root + len(tree.nodes)] = self.outputs(tree)
        self.detours = max(map(detour_count, trees))

    def outputs(self, tree: Tree) -> Floats:
        """What each node answers. Smoothing spreads that much weight evenly over the classes, so no vote changes."""
        totals = tree.filled_totals
        if self.regression:
            return totals[:, MEAN : MEAN + 1].copy()
        totals += self.smoothing / totals.shape[1]
        totals /= totals.sum(axis=1, keepdims=True)
        return totals

    def tree_at(self, index: int) -> Tree:
        if index >= len(self.trees):
            raise InputError("tree_not_found", f"This version has no such tree. Use an index below {len(self.trees)}.")
        return self.trees[index]

    def predict(self, matrix: Floats) -> Floats:
        return average_outputs(self.paths, self.roots, self.node_outputs, self.detours, matrix)

    def to_json(self) -> dict[str, Any]:
        return {"smoothing": self.smoothing, "means": self.means, "trees": [tree.to_json() for tree in self.trees]}

    @classmethod
    def from_json(cls, stored: dict[str, Any], schema: Schema, classes: int) -> "TreeModel":
        trees = [Tree.from_json(tree, not classes) for tree in stored["trees"]]
        return cls(schema, not classes, trees, np.array(stored["means"], np.float64), stored["smoothing"])


def specimen(schema: Schema) -> TreeModel:
    root = np.zeros(1, NODE)
    root["feature"], root["weight"] = LEAF, 2.0
    leaf = Tree(root, np.ones((1, 2)), np.zeros(0, ENTRY), np.zeros(0, CANDIDATE))
    return TreeModel(schema, False, [leaf], np.zeros(len(schema.names)), 0.0)
