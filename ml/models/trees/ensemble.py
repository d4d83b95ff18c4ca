"""Trees that answer together. The exports know no more of a model than this."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Generic, Literal, TypeVar

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.messages import InputError, advise
from ml.features.schema import Schema
from ml.models.trees.branching import Branching, joined
from ml.models.trees.traversal import Paths, detour_count, sums_by_row

AnyTree = TypeVar("AnyTree", bound=Branching)


class Ensemble(Generic[AnyTree]):
    """A row's outputs are the mean or the sum of the values of its leaves.

    `values` has a row for each node, tree after tree, and a column for each score. An inner node's row is what is
    expected of a row that gets there, which only explanations read. `means` stand in for gaps in linear combinations.
    """

    def __init__(
        self,
        schema: Schema,
        means: Floats,
        trees: Sequence[AnyTree],
        values: Floats,
        *,
        combine: Literal["mean", "sum"],
    ) -> None:
        self.schema, self.means, self.values = schema, means, values
        self.divisor = len(trees) if combine == "mean" else 1
        self.nodes, self.roots = joined([tree.nodes for tree in trees])
        self.entries, first_entries = joined([tree.entries for tree in trees])
        # Each node is held once: a tree is a view of the joined arrays, and its links count from its own start.
        self.trees = [
            replace(tree, nodes=self.nodes[root:][: len(tree.nodes)], entries=self.entries[first:][: len(tree.entries)])
            for tree, root, first in zip(trees, self.roots, first_entries, strict=True)
        ]
        starts = np.stack([self.roots, first_entries], axis=1)
        self.paths = Paths(self.nodes, self.entries, starts, schema.categorical, means)
        self.detours = max(map(detour_count, trees))

    def predict(self, matrix: Floats) -> Floats:
        return sums_by_row(self.paths, self.detours, matrix, self.values, self.divisor)

    @property
    def root_scores(self) -> Floats:
        """The scores of a row of which nothing has been asked yet."""
        return np.asarray(self.values[self.roots].sum(axis=0) / self.divisor)

    @property
    def first_children(self) -> Ints:
        """Each node's first child, as a place among the nodes of all the trees."""
        own_roots = np.repeat(self.roots, [len(tree.nodes) for tree in self.trees])
        return np.asarray(own_roots + self.nodes["first_child"])

    def tree_at(self, index: int) -> AnyTree:
        if index >= len(self.trees):
            advice = advise(f"Use an index below {len(self.trees)}.", index=None)
            raise InputError("tree_not_found", "This version has no such tree.", advice=advice)
        return self.trees[index]
