"""Sending rows down trees. Prediction and pruning share the one walk."""

from typing import NamedTuple

import numpy as np

from ml.base.arrays import Flags, Floats, Ints, Records
from ml.base.kernels import inlined, kernel, routine
from ml.models.trees.branching import Branching
from ml.models.trees.layout import LEAF, OBLIQUE, SPREAD

DETOUR = np.dtype([("node", "i8"), ("share", "f8")])
# Rows go through one tree in blocks, which keeps a forest's current tree in the cache.
_BLOCK = 2048


class Paths(NamedTuple):
    """What a walk needs. `starts` has each tree's first node and first entry, from which its links count."""

    nodes: Records
    entries: Records
    starts: Ints
    categorical: Flags
    means: Floats


def detour_count(tree: Branching) -> int:
    """The most branches that a row with missing values can have waiting."""
    return int(min(len(tree.nodes), (tree.depth + 1) * tree.nodes["children"].max() + 1))


def sums_by_row(paths: Paths, detours: int, matrix: Floats, values: Floats, divisor: int) -> Floats:
    """For each row, the sum of the values of the leaves that it reaches, each by its share, over the divisor."""
    sums = np.zeros((len(matrix), values.shape[1]))
    _walk(*paths, matrix, np.empty(detours, DETOUR), values, sums, False, divisor)
    return sums


def sums_by_leaf(paths: Paths, detours: int, matrix: Floats, amounts: Floats) -> Floats:
    """For each leaf, the sum of the amounts of the rows that reach it, each by its share."""
    sums = np.zeros((len(paths.nodes), amounts.shape[1]))
    _walk(*paths, matrix, np.empty(detours, DETOUR), sums, amounts, True, 1)
    return sums


@kernel
def _walk(
    nodes: Records,
    all_entries: Records,
    starts: Ints,
    categorical: Flags,
    means: Floats,
    matrix: Floats,
    detours: Records,
    by_node: Floats,
    by_row: Floats,
    into_nodes: bool,
    divisor: int,
) -> None:
    for block in range(0, len(matrix), _BLOCK):
        for tree in range(len(starts)):
            root, entries = starts[tree, 0], all_entries[starts[tree, 1] :]
            for row in range(block, min(block + _BLOCK, len(matrix))):
                index, share, waiting = root, 1.0, 0
                while True:
                    node = nodes[np.uint64(index)]
                    if node["feature"] != LEAF:
                        first_child = root + node["first_child"]
                        branch = choose_branch(node, entries, categorical, means, matrix[row])
                        if branch != SPREAD:
                            index = first_child + branch
                            continue
                        for child in range(first_child, first_child + node["children"]):
                            if nodes[child]["weight"] > 0.0:
                                detours[waiting]["node"] = child
                                detours[waiting]["share"] = share * (nodes[child]["weight"] / node["weight"])
                                waiting += 1
                    elif into_nodes:
                        for column in range(by_row.shape[1]):
                            by_node[index, column] += share * by_row[row, column]
                    else:
                        for column in range(by_row.shape[1]):
                            by_row[row, column] += share * by_node[index, column]
                    if not waiting:
                        break
                    waiting -= 1
                    index, share = detours[waiting]["node"], detours[waiting]["share"]
    if divisor > 1:
        for row in range(len(by_row)):
            for column in range(by_row.shape[1]):
                by_row[row, column] /= divisor


@inlined
def choose_branch(node: np.void, entries: Records, categorical: Flags, means: Floats, row: Floats) -> int:
    feature, low = node["feature"], node["first_entry"]
    high = low + node["entries"]
    value = combine(entries[low:high], means, row) if feature == OBLIQUE else row[np.uint64(feature)]
    if value != value:
        return int(node["missing_branch"])
    if feature == OBLIQUE or not categorical[np.uint64(feature)]:
        return int(value > node["threshold"])
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if entries[middle]["key"] <= value else (low, middle)
    return int(entries[low]["value"] if entries[low]["key"] == value else node["other_branch"])


@routine
def combine(terms: Records, means: Floats, row: Floats) -> float:
    total = 0.0
    for index in range(len(terms)):
        feature = terms[index]["key"]
        total += terms[index]["value"] * (row[feature] if row[feature] == row[feature] else means[feature])
    return total


@kernel
def combine_rows(terms: Records, means: Floats, matrix: Floats, values: Floats) -> None:
    for row in range(len(matrix)):
        values[row] = combine(terms, means, matrix[row])
