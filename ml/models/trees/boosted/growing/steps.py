"""The steps of growing a tree that a team shares, by shards of the rows or by groups of columns."""

import numpy as np

from ml.base.arrays import Ints
from ml.base.kernels import inlined, routine
from ml.base.team import LEADER, NO_ITEM, finish_item, take_item, wait_for_item
from ml.models.trees.boosted.growing.shards import (
    add_values,
    count_rows,
    count_shard,
    divide_rows,
    draw_rows,
    weigh_rows,
)
from ml.models.trees.boosted.growing.slopes import fill_cells, measure_shard
from ml.models.trees.boosted.growing.splits import offer_cut, order_levels, price_cuts, setting_of
from ml.models.trees.boosted.growing.state import DRAWN, NO_SPLIT, STRIDE, Columns, Growth, Rows, Rules

MEASURE, PLANT, DIVIDE, SEARCH, SETTLE = range(5)
NO_NODE = -1
COLUMNS_IN_A_GROUP = 4


@routine
def take_part(columns: Columns, rows: Rows, growth: Growth, rules: Rules, member: int) -> None:
    """The leader returns when no item is left to take, and a helper when it is dismissed."""
    while True:
        item = take_item(growth.board, member) if member == LEADER else wait_for_item(growth.board, member)
        if item == NO_ITEM:
            return
        _do_item(columns, rows, growth, rules, member, item)
        finish_item(growth.board)


@inlined
def _do_item(columns: Columns, rows: Rows, growth: Growth, rules: Rules, member: int, item: int) -> None:
    task = growth.task[0]
    step, node = task["step"], task["node"]
    if step == MEASURE:
        measure_shard(rows, rules, task["score"], item)
    elif step == SEARCH:
        for column in range(item * COLUMNS_IN_A_GROUP, min((item + 1) * COLUMNS_IN_A_GROUP, len(columns.sizes))):
            if task["counted"] != NO_NODE:
                _gather(growth, task, column, columns.sizes[column])
            for place in range(2):
                _search(columns, growth, rules, member, column, place)
    elif step == SETTLE:
        add_values(rows, growth.nodes[: task["nodes"]], rules.rate, task["score"], item)
    elif step == PLANT:
        fill_cells(rows, rules, task, item)
        draw_rows(rows, rules, task["tree"], item)
        count_shard(columns.by_column, rows.cells, rows.starts[item], rows.starts[item + 1], growth.partial[member])
        weigh_rows(rows, rules, 0, item)
        growth.has_partial[member] = True
    else:
        bins = columns.by_column[growth.nodes[node]["offer"]["column"]]
        divide_rows(rows, bins, growth.branches[node], node, task["nodes"], item)
        weigh_rows(rows, rules, task["counted"], item)
        start, end = rows.spans[item, task["counted"], DRAWN]
        if task["needs_histogram"] and start < end:
            count_rows(columns.by_row, rows.cells, rows.order[start:end], growth.partial[member])
            growth.has_partial[member] = True


@inlined
def _gather(growth: Growth, task: np.void, column: int, size: int) -> None:
    """The counted node's histogram from the members' parts. Its sibling's is their parent's without it."""
    sums, is_first = growth.histograms[growth.nodes[task["counted"]]["slot"], column, :size], True
    for member in range(len(growth.partial)):
        if growth.has_partial[member]:
            _absorb(growth.partial[member, column * STRIDE :], sums, is_first)
            is_first = False
    running = 0
    for place in range(size):
        sums[place] = running = running + sums[place]
    if task["sibling"] != NO_NODE:
        others = growth.histograms[growth.nodes[task["sibling"]]["slot"], column]
        for place in range(size):
            others[place] -= sums[place]


@inlined
def _absorb(part: Ints, sums: Ints, is_first: bool) -> None:
    for place in range(len(sums)):
        sums[place] = part[place] if is_first else sums[place] + part[place]
        part[place] = 0


@inlined
def _search(columns: Columns, growth: Growth, rules: Rules, member: int, column: int, place: int) -> None:
    task, offer = growth.task[0], growth.offers[column, place]
    offer["gain"], offer["column"] = NO_SPLIT, column
    if not growth.tried[place, column]:
        return
    node = growth.nodes[task["node"] + place]
    sums, at = growth.histograms[node["slot"], column, : columns.sizes[column]], setting_of(node, task, rules)
    costs = growth.no_costs
    if columns.has_levels[column]:
        # The keys are free again once the levels are in order.
        ordered, costs = growth.ordered[member], growth.keys[member]
        sums = ordered[: order_levels(sums, at, costs, growth.levels[member], ordered)]
        price_cuts(len(sums) - 1, rules.level_cost * task["dispersion"], costs)
    offer_cut(sums, at, columns.signs[column], costs, offer)
    offer["gain"] -= rules.depth_cost * node["depth"] * task["dispersion"]
