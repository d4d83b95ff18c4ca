"""Growing trees leaf by leaf, always at the split that gains most. This is the leader's part."""

import numpy as np

from ml.base.arrays import Ints, Records
from ml.base.kernels import inlined, kernel
from ml.base.team import LEADER, post, wait_until_finished
from ml.models.trees.boosted.growing.bins import MOST_BINS
from ml.models.trees.boosted.growing.nodes import add_children, mark_branches, plant_root, settle_split
from ml.models.trees.boosted.growing.state import (
    FULL_SCALE,
    NO_SPLIT,
    Columns,
    Growth,
    Rows,
    Rules,
    Singles,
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
        new_nodes = plant_root(growth, rules, weight) if finished == PLANT else settle_split(growth, rules, weight)
        if task["needs_histogram"]:
            _choose_columns(growth, rules, rows.noise, new_nodes)
            return SEARCH
    best = _best_leaf(nodes[: task["nodes"]])
    if best == NO_NODE or task["nodes"] == len(nodes):
        return SETTLE
    mark_branches(columns, growth, rules, best)
    add_children(growth, rules, columns.signs, best)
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
def _best_leaf(nodes: Records) -> int:
    best, most = NO_NODE, NO_SPLIT
    for index in range(len(nodes)):
        if not nodes[index]["first_child"] and nodes[index]["offer"]["gain"] > most:
            best, most = index, nodes[index]["offer"]["gain"]
    return best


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
