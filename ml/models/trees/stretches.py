"""The range of a number that a row's way down a single tree lies in."""

import math

from ml.base.arrays import Flags, Floats, Records
from ml.base.kernels import kernel
from ml.models.kind import Stretch, Stretches
from ml.models.trees.layout import ANY_VALUE, LEAF, SPREAD
from ml.models.trees.model import TreeModel
from ml.models.trees.traversal import choose_branch


def stretches_of(model: TreeModel) -> Stretches | None:
    if len(model.trees) > 1:
        return None
    tree = model.trees[0]

    def stretch(row: Floats, term: int, label: int) -> Stretch:
        return _along_path(tree.nodes, tree.entries, model.schema.categorical, model.means, row, term)

    return stretch


@kernel
def _along_path(nodes: Records, entries: Records, categorical: Flags, means: Floats, row: Floats, term: int) -> Stretch:
    low, high, node = -math.inf, math.inf, nodes[0]
    while node["feature"] != LEAF:
        branch = choose_branch(node, entries, categorical, means, row)
        if branch == SPREAD:
            break
        if node["feature"] == term and node["threshold"] != ANY_VALUE:
            low, high = (max(low, node["threshold"]), high) if branch else (low, min(high, node["threshold"]))
        node = nodes[node["first_child"] + branch]
    return low, high
