"""Adding up a grove's leaves. Both kernels add in the order of the trees, so a row's answer ignores its batch."""

import numpy as np

from ml.base.arrays import Floats, Records
from ml.base.kernels import inlined, kernel
from ml.models.links import LOGIT, Link, link_row
from ml.models.trees.boosted.routes import (
    BY_LEVEL,
    WORD_BITS,
    Ranks,
    Routes,
    Words,
    branch_at,
    branch_by_level,
    rank_row,
    rank_rows,
)

# A sweep asks every split of every row, but of dozens of rows at once. That pays for many rows and small trees.
_FEWEST_SWEPT_ROWS, _MOST_SWEPT_NODES = 32, 512
_BLOCK_ROWS, _VECTOR_ROWS = 1024, 64


class Scorer:
    def __init__(self, routes: Routes, values: Floats, base: Floats, link: Link) -> None:
        if link == LOGIT:
            # The one score is the second class's, beside a 0 for the first.
            routes, base = routes._replace(trees=routes.trees.copy()), np.append(0.0, base)
            routes.trees["score"] = 1
        self._model = (*routes, values, base, link)
        self._lines, self._trees, self._outputs = 2 * len(routes.columns), len(routes.trees), len(base)
        self._can_sweep = routes.trees["size"].max() <= _MOST_SWEPT_NODES

    def outputs(self, matrix: Floats) -> Floats:
        rows = len(matrix)
        outputs = np.empty((rows, self._outputs))
        if rows < _FEWEST_SWEPT_ROWS or not self._can_sweep:
            # A leaf reads the first rank, even if there is no column.
            ranks, places = np.empty(self._lines + 1, np.uint16), np.empty((2, self._trees), np.uint32)
            _walk(*self._model, matrix, ranks, places, outputs)
        else:
            block = min(-(-rows // _VECTOR_ROWS) * _VECTOR_ROWS, _BLOCK_ROWS)
            ranks, at = np.zeros((self._lines, block), np.uint16), np.empty(block, np.uint16)
            _sweep(*self._model, matrix, ranks, at, np.empty((self._outputs, block)), outputs)
        return outputs


@kernel
def _walk(
    columns: Records,
    points: Floats,
    trees: Records,
    steps: Records,
    first_words: Records,
    words: Words,
    values: Floats,
    base: Floats,
    link: Link,
    matrix: Floats,
    ranks: Ranks,
    places: Records,
    outputs: Floats,
) -> None:
    """A row takes one step in every tree before the next in any, so that the processor never waits for a node."""
    at, unfinished = places[0], places[1]
    for row in range(len(matrix)):
        rank_row(columns, points, matrix[row], ranks)
        for tree in range(len(trees)):
            at[tree], unfinished[tree] = trees[tree]["root"], tree
        left = np.uint64(len(trees))
        while left:
            turns, left = left, np.uint64(0)
            for turn in range(turns):
                tree = unfinished[turn]
                step = steps[at[tree]]
                at[tree] = node = step["child"] + branch_at(at[tree], step, first_words, words, ranks)
                unfinished[left] = tree
                left += np.uint64(steps[node]["child"] != node)
        totals = outputs[row]
        for output in range(len(base)):
            totals[output] = base[output]
        _add_leaves(trees, values, at, totals)
        link_row(link, totals)


@inlined
def _add_leaves(trees: Records, values: Floats, leaves: Records, totals: Floats) -> None:
    # The running total stays in a register for as long as the score is the same.
    score = trees[0]["score"]
    total = totals[score]
    for tree in range(len(trees)):
        if trees[tree]["score"] != score:
            totals[score], score = total, trees[tree]["score"]
            total = totals[score]
        total += values[leaves[tree]]
    totals[score] = total


@kernel
def _sweep(
    columns: Records,
    points: Floats,
    trees: Records,
    steps: Records,
    first_words: Records,
    words: Words,
    values: Floats,
    base: Floats,
    link: Link,
    matrix: Floats,
    ranks: Ranks,
    at: Ranks,
    totals: Floats,
    outputs: Floats,
) -> None:
    for start in range(0, len(matrix), len(at)):
        rows = matrix[start : start + len(at)]
        rank_rows(columns, points, rows, ranks)
        for output in range(len(base)):
            for row in range(len(at)):
                totals[output, row] = base[output]
        for tree in range(len(trees)):
            root, sums = trees[tree]["root"], totals[trees[tree]["score"]]
            _descend(columns, steps[root:][: trees[tree]["size"]], root, first_words[root:], words, ranks, at)
            leaves = values[root:]
            for row in range(len(rows)):
                sums[row] += leaves[at[row]]
        for row in range(len(rows)):
            for output in range(len(base)):
                outputs[start + row, output] = totals[output, row]
            link_row(link, outputs[start + row])


@inlined
def _descend(
    columns: Records, steps: Records, root: int, first_words: Records, words: Words, all_ranks: Ranks, at: Ranks
) -> None:
    """Leaves each row's leaf of one tree in `at`. Every split moves on the rows that have got to it."""
    for row in range(len(at)):
        at[row] = 0
    for index in range(len(steps)):
        step = steps[index]
        node, child = np.uint16(index), np.uint16(step["child"] - root)
        if child == node:
            continue
        ranks, cut, own_words = all_ranks[step["line"]], step["cut"], words[first_words[index] :]
        if cut != BY_LEVEL:
            for row in range(len(at)):
                at[row] = _moved(at[row], node, child, np.uint16(ranks[row] > cut))
        elif columns[step["line"] // 2]["points"] < WORD_BITS:
            word = own_words[0]
            for row in range(len(at)):
                at[row] = _moved(at[row], node, child, branch_by_level(word, ranks[row]))
        else:
            for row in range(len(at)):
                word = own_words[ranks[row] >> np.uint16(6)]
                at[row] = _moved(at[row], node, child, branch_by_level(word, ranks[row]))


@inlined
def _moved(at: np.uint16, node: np.uint16, child: np.uint16, branch: np.uint16) -> np.uint16:
    # Arithmetic, so that the store is never made conditional.
    return np.uint16(at + np.uint16(at == node) * np.uint16(child + branch - node))
