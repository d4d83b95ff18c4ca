"""What a version shows of its trees."""

from collections.abc import Sequence

from typing_extensions import TypedDict

from ml.models.kind import Outline
from ml.models.problem import Facts
from ml.models.trees.branching import Branching
from ml.models.trees.params import TreeParams
from ml.models.trees.pruning_record import PruningRecord


class Size(TypedDict):
    """Of many trees, the nodes and leaves of all the trees, and the depth of the deepest."""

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


def size_of(trees: Sequence[Branching]) -> Size:
    return {
        "nodes": sum(len(tree.nodes) for tree in trees),
        "leaves": sum(tree.leaf_count for tree in trees),
        "depth": max(tree.depth for tree in trees),
    }


def is_one_tree(outline: Outline) -> bool:
    params: TreeParams = outline.params
    return params.is_one_tree
