"""Thousands of small two-way trees, as a few flat arrays. Each tree adds its leaf's value to one score."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from ml.base.arrays import Flags, Floats, Ints
from ml.base.kernels import kernel
from ml.models.trees.branching import starts_of
from ml.models.trees.layout import LEAF
from ml.models.trees.tree import compact, sum_upwards

_FRACTIONAL = ("number", "leaf_weights")
# What `sum_upwards` reads of a node.
_LINK = np.dtype([("first_child", "i4"), ("children", "i4")])


@dataclass(frozen=True)
class Grove:
    """Nodes run on from tree to tree, each tree level by level, so that no links need be stored.

    A row takes a number's second branch if it is above the threshold. The `levels` that a category's split lists take
    the branch that gaps do not, and every other level goes with the gaps.
    """

    # For each tree: its number of nodes, and the score that it adds to.
    sizes: Ints
    scores: Ints
    # For each node. `number` is a threshold, or a leaf's value.
    feature: Ints
    number: Floats
    missing_branch: Ints
    level_counts: Ints
    # These run on from one split, or one leaf, to the next.
    levels: Ints
    leaf_weights: Floats

    @property
    def inner(self) -> Flags:
        return np.asarray(self.feature != LEAF)

    @property
    def roots(self) -> Ints:
        return starts_of(self.sizes)

    @property
    def tree_of(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @property
    def first_children(self) -> Ints:
        """Before a split's children come two nodes for each earlier split, and the roots. A leaf has itself."""
        inner = self.inner
        return np.where(inner, 2 * starts_of(inner) + self.tree_of + 1, np.arange(len(inner)))

    @property
    def level_owners(self) -> Ints:
        """The node of each listed level."""
        return np.repeat(np.arange(len(self.feature)), self.level_counts)

    @property
    def weights(self) -> Floats:
        """Of the training rows at each node."""
        inner = self.inner
        links, weights = np.empty(len(inner), _LINK), np.zeros(len(inner))
        links["first_child"], links["children"] = self.first_children, 2 * inner
        weights[~inner] = self.leaf_weights
        sum_upwards(links, weights.reshape(-1, 1))
        return weights

    @property
    def depths(self) -> Ints:
        depths = np.zeros(len(self.feature), np.int64)
        _count_downwards(self.first_children, depths)
        return depths

    def scaled(self, factor: float) -> "Grove":
        return replace(self, number=self.number * np.where(self.inner, 1.0, factor))

    @classmethod
    def joined(cls, parts: Sequence["Grove"]) -> "Grove":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def to_json(self) -> dict[str, Any]:
        return {field.name: compact(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Grove":
        types = {field.name: np.float64 if field.name in _FRACTIONAL else np.int64 for field in fields(cls)}
        arrays: dict[str, Any] = {name: np.array(stored[name], own) for name, own in types.items()}
        return cls(**arrays)


@kernel
def _count_downwards(first_children: Ints, depths: Ints) -> None:
    for node in range(len(depths)):
        child = first_children[node]
        if child != node:
            depths[child] = depths[child + 1] = depths[node] + 1
