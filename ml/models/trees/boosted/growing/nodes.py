"""Making the nodes of the tree that is being grown: their values, their bounds and their weights."""

import numpy as np

from ml.base.kernels import inlined
from ml.base.team import LEADER
from ml.models.trees.boosted.growing.bins import MOST_BINS
from ml.models.trees.boosted.growing.splits import order_levels, setting_of, step_and_gain
from ml.models.trees.boosted.growing.state import (
    NO_SPLIT,
    Columns,
    Growth,
    Rules,
    Singles,
    curvature_of,
)
from ml.models.trees.boosted.growing.steps import NO_NODE

# Where a class is rare, Newton's step in log-odds is far too long. A value's, which lies within ±1, never is.
_LARGEST_VALUE = 4.0
# A search that is repeated, since a leaf was too light, asks this much more than seems to be needed.
_MARGIN = 1.25
# A child of just the least weight must pass, however its cells were rounded.
_ROUNDED = 0.99
_LEAST_WEIGHT = 1e-20


@inlined
def plant_root(growth: Growth, rules: Rules, weight: float) -> int:
    task, root, total = growth.task[0], growth.nodes[0], 0
    for member in range(len(growth.partial)):
        for place in range(MOST_BINS):
            total += growth.partial[member, place]
    root["total"], root["value"], root["depth"], root["slot"], root["first_child"] = total, 0.0, 0, 0, 0
    root["lowest"], root["highest"], root["offer"]["gain"] = -_LARGEST_VALUE, _LARGEST_VALUE, NO_SPLIT
    root["value"] = step_and_gain(total, setting_of(root, task, rules))[0]
    _weigh(root, weight, rules)
    task["node"], task["needs_histogram"] = 0, weight > 0
    return 1


@inlined
def _weigh(node: np.void, weight: float, rules: Rules) -> None:
    """Bins hold no weights, so the search takes a child's share of the curvature for its share of the weight."""
    node["weight"] = weight
    node["least_curvature"] = max(float(curvature_of(node["total"])) * rules.min_leaf_weight / weight * _ROUNDED, 1.0)


@inlined
def mark_branches(columns: Columns, growth: Growth, rules: Rules, index: int) -> None:
    """The branch that each bin takes at this node's split."""
    node, branches, task = growth.nodes[index], growth.branches[index], growth.task[0]
    offer, column = node["offer"], node["offer"]["column"]
    sums = growth.histograms[node["slot"], column, : columns.sizes[column]]
    if columns.has_levels[column]:
        levels, at = growth.levels[LEADER], setting_of(node, task, rules)
        count = order_levels(sums, at, growth.keys[LEADER], levels, growth.ordered[LEADER])
        for level in range(MOST_BINS):
            branches[level] = offer["missing_branch"]
        for place in range(1, count):
            branches[levels[place]] = place > offer["cut"]
        return
    # Where the node has no rows, the cut goes half way. Only one above all its rows stays, to set the gaps apart.
    lowest = highest = np.int64(offer["cut"])
    while lowest > 1 and sums[lowest - 1] == sums[highest] and highest < len(sums) - 1:
        lowest -= 1
    offer["cut"] = cut = (lowest + highest) // 2
    for place in range(MOST_BINS):
        branches[place] = place > cut
    branches[0] = offer["missing_branch"]


@inlined
def add_children(growth: Growth, rules: Rules, signs: Singles, index: int) -> None:
    """They are not yet counted among the nodes. The one with less curvature gets a new histogram."""
    task, parent = growth.task[0], growth.nodes[index]
    first, offer, at = task["nodes"], parent["offer"], setting_of(parent, task, rules)
    left, right = growth.nodes[first], growth.nodes[first + 1]
    left["total"], right["total"] = offer["left"], parent["total"] - offer["left"]
    for place in range(first, first + 2):
        child = growth.nodes[place]
        child["value"] = at.centre + step_and_gain(child["total"], at)[0]
        child["value"] = min(max(child["value"], parent["lowest"]), parent["highest"])
        child["lowest"], child["highest"], child["slot"] = parent["lowest"], parent["highest"], parent["slot"]
        child["depth"], child["first_child"], child["offer"]["gain"] = parent["depth"] + 1, 0, NO_SPLIT
    sign = signs[offer["column"]]
    if sign:
        lower, upper = (left, right) if sign > 0 else (right, left)
        lower["highest"] = upper["lowest"] = (left["value"] + right["value"]) / 2
    lighter = np.int64(curvature_of(right["total"]) < curvature_of(left["total"]))
    task["node"], task["counted"], task["sibling"] = index, first + lighter, first + 1 - lighter
    growth.nodes[first + lighter]["slot"] = (first + 1) // 2
    task["needs_histogram"] = first + 2 < len(growth.nodes) and left["depth"] < rules.max_depth


@inlined
def settle_split(growth: Growth, rules: Rules, counted_weight: float) -> int:
    """Keeps the split, or takes it back if a child is too light after all. Gives the number of nodes to search."""
    task = growth.task[0]
    parent, counted, sibling = growth.nodes[task["node"]], growth.nodes[task["counted"]], growth.nodes[task["sibling"]]
    _weigh(counted, counted_weight, rules)
    _weigh(sibling, max(parent["weight"] - counted_weight, 0.0), rules)
    lighter = counted if counted["weight"] < sibling["weight"] else sibling
    if lighter["weight"] >= rules.min_leaf_weight:
        parent["first_child"] = task["node"] = task["nodes"]
        task["nodes"] += 2
        return 2
    shortfall = rules.min_leaf_weight / max(lighter["weight"], _LEAST_WEIGHT)
    parent["least_curvature"] = _MARGIN * shortfall * curvature_of(lighter["total"])
    for member in range(len(growth.partial)):
        for place in range(growth.partial.shape[1] if growth.has_partial[member] else 0):
            growth.partial[member, place] = 0
    task["counted"], task["needs_histogram"] = NO_NODE, True
    return 1
