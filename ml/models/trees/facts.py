"""What a version shows of its trees."""

import numpy as np
from typing_extensions import TypedDict

from ml.models.kind import Outline
from ml.models.problem import Facts
from ml.models.trees.pruning_record import PruningRecord
from ml.models.trees.tree import Tree


class Size(TypedDict):
    """In a forest, the nodes and leaves of all the trees, and the depth of the deepest."""

    nodes: int
    leaves: int
    depth: int


class SizeFacts(Facts):
    size: Size


class TreeFacts(SizeFacts):
    pruning: PruningRecord | None = None


class ForestFacts(SizeFacts):
    oob_score: float | None = None
    """The out-of-bag accuracy, or R² in regression."""


def size_of(trees: list[Tree]) -> Size:
    return {
        "nodes": sum(len(tree.nodes) for tree in trees),
        "leaves": sum(int(np.count_nonzero(~tree.inner)) for tree in trees),
        "depth": max(int(tree.depths[-1]) for tree in trees),
    }


def is_one_tree(outline: Outline) -> bool:
    return bool(getattr(outline.params, "trees", 1) == 1)
