"""Moving one shard's rows through a tree: drawing them, dividing them, counting them, and giving them their values."""

import numpy as np

from ml.base.arrays import Ints, Records
from ml.base.kernels import inlined, prefetch, routine
from ml.models.trees.boosted.growing.bins import Bytes
from ml.models.trees.boosted.growing.state import DRAWN, IDLE, STRIDE, RowNumbers, Rows, Rules, random_place

_ROWS_AHEAD = 16


@routine
def draw_rows(rows: Rows, rules: Rules, tree: int, shard: int) -> None:
    """The root's two lists. An idle row's cell is emptied."""
    start, end = rows.starts[shard], rows.starts[shard + 1]
    order, spare, weights = rows.order[start:end], rows.spare[start:end], rows.weights[start:end]
    noise = rows.noise[random_place(rules.seed, tree, 2 * shard + 1, rows.noise) :]
    cells, drawn, share = rows.cells[start:end], np.uint64(0), np.float32(rules.row_share)
    for place in range(len(order)):
        order[drawn] = spare[np.uint64(place) - drawn] = start + place
        is_drawn = (weights[place] > 0) & (noise[place] < share)
        cells[place] *= is_drawn
        drawn += np.uint64(is_drawn)
    _copy(spare, order[drawn:])
    spans, middle = rows.spans[shard, 0], start + np.int64(drawn)
    spans[DRAWN, 0], spans[DRAWN, 1], spans[IDLE, 0], spans[IDLE, 1] = start, middle, middle, end


@routine
def divide_rows(rows: Rows, bins: Bytes, branches: Bytes, node: int, first_child: int, shard: int) -> None:
    spans, spare = rows.spans[shard], rows.spare[rows.starts[shard] :]
    for which in range(2):
        start, end = spans[node, which, 0], spans[node, which, 1]
        order, left = rows.order[start:end], np.uint64(0)
        for place in range(len(order)):
            row = order[place]
            order[left] = spare[np.uint64(place) - left] = row
            left += np.uint64(branches[bins[row]] ^ 1)
        _copy(spare, order[left:])
        spans[first_child, which, 0], spans[first_child + 1, which, 1] = start, end
        spans[first_child, which, 1] = spans[first_child + 1, which, 0] = start + np.int64(left)


@inlined
def _copy(source: RowNumbers, target: RowNumbers) -> None:
    for place in range(len(target)):
        target[place] = source[place]


@routine
def weigh_rows(rows: Rows, rules: Rules, node: int, shard: int) -> None:
    start, end = rows.spans[shard, node, DRAWN]
    weight = float(end - start)
    if not rules.has_even_weights:
        weight = 0.0
        for place in range(start, end):
            weight += rows.weights[rows.order[place]]
    rows.sums[shard]["weight"] = weight


@routine
def count_shard(by_column: Bytes, cells: Ints, start: int, end: int, histogram: Ints) -> None:
    """Adds all its cells to their bins. Four columns at a time stay in the nearest cache."""
    in_fours = len(by_column) // 4 * 4
    for column in range(0, in_fours, 4):
        bins, sums = by_column[column:], histogram[column * STRIDE :]
        for row in range(np.uint64(start), np.uint64(end)):
            cell = cells[row]
            for offset in range(4):
                sums[np.uint64(offset * STRIDE) + bins[offset, row]] += cell
    for column in range(in_fours, len(by_column)):
        for row in range(np.uint64(start), np.uint64(end)):
            histogram[np.uint64(column * STRIDE) + by_column[column, row]] += cells[row]


@routine
def count_rows(by_row: Bytes, cells: Ints, drawn: RowNumbers, histogram: Ints) -> None:
    """Adds these rows' cells to their bins."""
    columns, last = by_row.shape[1], len(drawn) - 1
    for place in range(len(drawn)):
        ahead = drawn[np.uint64(min(place + _ROWS_AHEAD, last))]
        prefetch(by_row[ahead], 0)
        prefetch(by_row[ahead], columns - 1)
        prefetch(cells, ahead)
        cell, bins = cells[drawn[place]], by_row[drawn[place]]
        for column in range(columns):
            histogram[np.uint64(column * STRIDE) + bins[column]] += cell


@routine
def add_values(rows: Rows, nodes: Records, rate: float, score: int, shard: int) -> None:
    scores, spans = rows.scores[score], rows.spans[shard]
    for node in range(len(nodes)):
        value = np.float32(rate * nodes[node]["value"])
        for which in range(0 if nodes[node]["first_child"] else 2):
            order = rows.order[spans[node, which, 0] : spans[node, which, 1]]
            for place in range(len(order)):
                scores[order[place]] += value
