"""Growing trees leaf by leaf, always at the split that gains most. This is the leader's part."""

import numpy as np

from ml.base.arrays import Ints, Records
from ml.base.kernels import inlined, kernel
from ml.base.team import LEADER, post, wait_until_finished
from ml.models.trees.boosted.growing.bins import MOST_BINS
from ml.models.trees.boosted.growing.splits import order_levels, setting_of, step_and_gain
from ml.models.trees.boosted.growing.state import (
    FULL_SCALE,
    NO_SPLIT,
    Columns,
    Growth,
    Rows,
    Rules,
    Singles,
    curvature_of,
    random_place,
)
from ml.models.trees.boosted.growing.steps import (
    COLUMNS_IN_A_GROUP,
    DIVIDE,
    MEASURE,
    NO_NODE,
    PLANT,
    SEARCH,
    SETTLE,
    take_part,
)
from ml.models.trees.layout import LEAF

# Keeps a node's random numbers apart from a shard's.
_NODE_PURPOSES = 1 << 20
_LEAST_SUM = 1e-20
# Where a class is rare, Newton's step in log-odds is far too long. A value's, which lies within ±1, never is.
_LARGEST_VALUE = 4.0
# A search that is repeated, since a leaf was too light, asks this much more than seems to be needed.
_MARGIN = 1.25
# A child of just the least weight must pass, however its cells were rounded.
_ROUNDED = 0.99


@kernel
def grow_trees(
    columns: Columns, rows: Rows, growth: Growth, rules: Rules, member: int, first: int, sizes: Ints, grown: Records
) -> int:
    """The leader grows a tree for each of the `sizes`, and gives their number of nodes. A helper waits to help."""
    if member != LEADER:
        take_part(columns, rows, growth, rules, member)
        return 0
    task, written = growth.task[0], 0
    for index in range(len(sizes)):
        task["tree"], task["score"] = first + index, (first + index) % len(rows.scores)
        step = MEASURE
        while True:
            task["step"] = step
            items = -(-len(columns.sizes) // COLUMNS_IN_A_GROUP) if step == SEARCH else len(rows.sums)
            post(growth.board, items)
            take_part(columns, rows, growth, rules, member)
            wait_until_finished(growth.board, items)
            if step == SETTLE:
                break
            step = _next_step(columns, rows, growth, rules, step)
        sizes[index] = task["nodes"]
        _write_by_level(growth, rules.rate, grown[written:])
        written += task["nodes"]
    return written


@inlined
def _next_step(columns: Columns, rows: Rows, growth: Growth, rules: Rules, finished: int) -> int:
    """Takes in what a step found, and sets up the one after it."""
    task, nodes = growth.task[0], growth.nodes
    if finished == MEASURE:
        _set_units(task, rows.sums)
        task["nodes"], task["counted"], task["sibling"], task["needs_histogram"] = 1, 0, NO_NODE, True
        return PLANT
    if finished == SEARCH:
        _take_offers(growth)
    else:
        weight = 0.0
        for shard in range(len(rows.sums)):
            weight += rows.sums[shard]["weight"]
        new_nodes = _plant_root(growth, rules, weight) if finished == PLANT else _settle_split(growth, rules, weight)
        if task["needs_histogram"]:
            _choose_columns(growth, rules, rows.noise, new_nodes)
            return SEARCH
    best = _best_leaf(nodes[: task["nodes"]])
    if best == NO_NODE or task["nodes"] == len(nodes):
        return SETTLE
    _mark_branches(columns, growth, rules, best)
    _add_children(growth, rules, columns.signs, best)
    return DIVIDE


@inlined
def _set_units(task: np.void, sums: Records) -> None:
    slopes, curvatures, squares = _LEAST_SUM, _LEAST_SUM, 0.0
    for shard in range(len(sums)):
        slopes += sums[shard]["slopes"]
        curvatures += sums[shard]["curvatures"]
        squares += sums[shard]["squares"]
    task["slope_unit"], task["curvature_unit"] = slopes / FULL_SCALE, curvatures / FULL_SCALE
    task["dispersion"] = squares / curvatures


@inlined
def _plant_root(growth: Growth, rules: Rules, weight: float) -> int:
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
def _best_leaf(nodes: Records) -> int:
    best, most = NO_NODE, NO_SPLIT
    for index in range(len(nodes)):
        if not nodes[index]["first_child"] and nodes[index]["offer"]["gain"] > most:
            best, most = index, nodes[index]["offer"]["gain"]
    return best


@inlined
def _mark_branches(columns: Columns, growth: Growth, rules: Rules, index: int) -> None:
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
def _add_children(growth: Growth, rules: Rules, signs: Singles, index: int) -> None:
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
def _settle_split(growth: Growth, rules: Rules, counted_weight: float) -> int:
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
    shortfall = rules.min_leaf_weight / max(lighter["weight"], _LEAST_SUM)
    parent["least_curvature"] = _MARGIN * shortfall * curvature_of(lighter["total"])
    for member in range(len(growth.partial)):
        for place in range(growth.partial.shape[1] if growth.has_partial[member] else 0):
            growth.partial[member, place] = 0
    task["counted"], task["needs_histogram"] = NO_NODE, True
    return 1


@inlined
def _choose_columns(growth: Growth, rules: Rules, noise: Singles, new_nodes: int) -> None:
    """For each node that can be split, so many columns at random."""
    task, columns = growth.task[0], growth.tried.shape[1]
    for place in range(2):
        index = task["node"] + place
        can_split = place < new_nodes and growth.nodes[index]["weight"] >= 2 * rules.min_leaf_weight
        draws = noise[random_place(rules.seed, task["tree"], _NODE_PURPOSES + index, noise) :]
        wanted = rules.columns_tried * can_split
        for column in range(columns):
            growth.tried[place, column] = is_tried = np.float64(draws[column]) * (columns - column) < wanted
            wanted -= is_tried
    task["searched"] = new_nodes


@inlined
def _take_offers(growth: Growth) -> None:
    task = growth.task[0]
    for member in range(len(growth.has_partial)):
        growth.has_partial[member] = False
    for place in range(task["searched"]):
        best = 0
        for column in range(len(growth.offers)):
            if growth.offers[column, place]["gain"] > growth.offers[best, place]["gain"]:
                best = column
        offer, own = growth.offers[best, place], growth.nodes[task["node"] + place]["offer"]
        own["gain"], own["left"], own["column"] = offer["gain"], offer["left"], offer["column"]
        own["cut"], own["missing_branch"] = offer["cut"], offer["missing_branch"]


@inlined
def _write_by_level(growth: Growth, rate: float, grown: Records) -> None:
    queue, listed = growth.queue, 1
    queue[0] = 0
    for place in range(growth.task[0]["nodes"]):
        node, written, branches = growth.nodes[queue[place]], grown[place], growth.branches[queue[place]]
        written["value"], written["weight"], written["column"] = rate * node["value"], node["weight"], LEAF
        if not node["first_child"]:
            continue
        offer = node["offer"]
        written["column"], written["cut"], written["gain"] = offer["column"], offer["cut"], offer["gain"]
        for byte in range(MOST_BINS // 8):
            bits = 0
            for bit in range(8):
                bits |= branches[8 * byte + bit] << bit
            written["branches"][byte] = bits
        queue[listed], queue[listed + 1] = node["first_child"], node["first_child"] + 1
        listed += 2
