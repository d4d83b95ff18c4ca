"""An exact tree, or a forest of them: the mean of trees whose values follow from their totals."""

from typing import Any

import numpy as np
from pydantic import Field

from ml.base.arrays import Floats
from ml.features.schema import Schema
from ml.models.params import QueryOptions
from ml.models.trees.ensemble import Ensemble
from ml.models.trees.layout import CANDIDATE, ENTRY, LEAF, NODE
from ml.models.trees.tree import MEAN, Tree


class WhichTree(QueryOptions):
    index: int | None = Field(None, ge=0)
    """Which of a forest's trees."""


class TreeModel(Ensemble[Tree]):
    kind = "trees"

    def __init__(self, schema: Schema, regression: bool, trees: list[Tree], means: Floats, smoothing: float) -> None:
        self.regression, self.smoothing = regression, smoothing
        values = np.empty((sum(len(tree.nodes) for tree in trees), 1 if regression else trees[0].totals.shape[1]))
        super().__init__(schema, means, trees, values, combine="mean")
        for root, tree in zip(self.roots, trees, strict=True):
            values[root : root + len(tree.nodes)] = self.outputs(tree)

    def outputs(self, tree: Tree) -> Floats:
        """What each node answers."""
        if self.regression:
            return tree.filled_totals[:, MEAN : MEAN + 1].copy()
        return tree.smoothed_shares(self.smoothing)

    def to_json(self) -> dict[str, Any]:
        return {"smoothing": self.smoothing, "means": self.means, "trees": [tree.to_json() for tree in self.trees]}

    @classmethod
    def from_json(cls, stored: dict[str, Any], schema: Schema, classes: int) -> "TreeModel":
        trees = [Tree.from_json(tree, not classes) for tree in stored["trees"]]
        return cls(schema, not classes, trees, np.array(stored["means"], np.float64), stored["smoothing"])


def specimen(schema: Schema) -> TreeModel:
    root = np.zeros(1, NODE)
    root["feature"], root["weight"] = LEAF, 2.0
    leaf = Tree(root, np.zeros(0, ENTRY), np.ones((1, 2)), np.zeros(0, CANDIDATE))
    return TreeModel(schema, False, [leaf], np.zeros(len(schema.names)), 0.0)
