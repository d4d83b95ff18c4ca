"""Exact Shapley values of a grove's score, with the inputs as players: path-dependent TreeSHAP.

An input that is absent sends a row down both branches, each by its share of the training rows. Let each input be
present with the chance t. A leaf is then reached with a chance that is a product, with a factor for each input on its
path, and an input's Shapley value is the integral over t of what its presence adds. That is a polynomial in t, so
Gauss's rule integrates it exactly, with half as many points as a path has inputs.
"""

from typing import NamedTuple

import numpy as np

from ml.base.arrays import Floats, Ints, Records
from ml.base.kernels import inlined, kernel
from ml.models.links import LOGIT
from ml.models.problem import Parts
from ml.models.trees.boosted.model import BoostedModel
from ml.models.trees.boosted.routes import Ranks, Words, branch_at, rank_rows

# For the branch that leads to a node: its share of its parent's rows, and that times the shares of the branches above
# it that ask for the same input. `earlier` is the nearest of those, or else the root, counted from the root.
_EDGE = np.dtype([("share", "f8"), ("joint_share", "f8"), ("earlier", "i4"), ("parent", "i4")])
# Whether the row's own value takes a branch and all those above it that ask for the same input.
_FOLLOWS, _LEAVES_HERE, _LEFT_EARLIER = range(3)
_BLOCK_ROWS = 256


class _Scratch(NamedTuple):
    """For one tree. `factors` and `effects` are by node, by the row's state there, and by point."""

    ranks: Ranks
    states: Ints
    factors: Floats
    effects: Floats
    reach: Floats


class ShapExplainer:
    def __init__(self, fitted: BoostedModel, input_of: Ints) -> None:
        grove = fitted.grove
        self._routes, self._values, self._has_one_score = fitted.routes, grove.number, fitted.link == LOGIT
        self._edges, expected = np.zeros(len(grove.feature), _EDGE), np.zeros(len(grove.sizes))
        players, scratch = input_of[grove.feature], np.zeros(grove.sizes.max(), np.int64)
        most_inputs = _trace(self._routes.trees, self._routes.steps, players, grove.weights, self._edges, scratch)
        _expect(self._routes.trees, self._routes.steps, self._edges, grove.number.copy(), expected)
        self._bases = fitted.base + np.bincount(grove.scores, expected, len(fitted.base))
        points, weights = np.polynomial.legendre.leggauss(max((most_inputs + 1) // 2, 1))
        self._rule, self._most_nodes = np.array([points + 1, weights]) / 2, len(scratch)

    def explain(self, matrix: Floats, classes: Ints) -> Parts:
        scores = np.zeros_like(classes) if self._has_one_score else classes
        nodes, points = self._most_nodes, self._rule.shape[1]
        scratch = _Scratch(
            np.empty((len(self._routes.columns), min(len(matrix), _BLOCK_ROWS)), np.uint16),
            np.zeros(nodes, np.int64),
            np.empty((nodes, 3, points)),
            np.zeros((nodes, 3, points)),
            np.empty((nodes, points)),
        )
        contributions = np.zeros(matrix.shape)
        _contribute(*self._routes, self._values, self._edges, self._rule, matrix, scores, scratch, contributions)
        return Parts(self._bases.take(scores), contributions, None)


@kernel
def _trace(trees: Records, steps: Records, players: Ints, weights: Floats, all_edges: Records, inputs: Ints) -> int:
    """Fills in the edges. Returns the most different inputs on any path."""
    most = 0
    for tree in range(len(trees)):
        root = np.int64(trees[tree]["root"])
        edges = all_edges[root:]
        edges[0]["joint_share"], inputs[0] = 1.0, 0
        for node in range(trees[tree]["size"]):
            first_child = np.int64(steps[root + node]["child"]) - root
            if first_child == node:
                continue
            earlier = np.int64(node)
            while earlier and players[root + edges[earlier]["parent"]] != players[root + node]:
                earlier = np.int64(edges[earlier]["parent"])
            for child in range(first_child, first_child + 2):
                share = weights[root + child] / weights[root + node] if weights[root + node] else 0.5
                edges[child]["share"], edges[child]["joint_share"] = share, share * edges[earlier]["joint_share"]
                edges[child]["earlier"], edges[child]["parent"] = earlier, node
                inputs[child] = inputs[node] + (earlier == 0)
                most = max(most, inputs[child])
    return most


@kernel
def _expect(trees: Records, steps: Records, edges: Records, values: Floats, expected: Floats) -> None:
    """Each tree's mean value. It overwrites the splits' `values`."""
    for node in range(len(steps) - 1, -1, -1):
        child = np.int64(steps[node]["child"])
        if child != node:
            values[node] = edges[child]["share"] * values[child] + edges[child + 1]["share"] * values[child + 1]
    for tree in range(len(trees)):
        expected[tree] = values[trees[tree]["root"]]


@kernel
def _contribute(
    columns: Records,
    points: Floats,
    trees: Records,
    steps: Records,
    words: Words,
    values: Floats,
    edges: Records,
    rule: Floats,
    matrix: Floats,
    scores: Ints,
    scratch: _Scratch,
    contributions: Floats,
) -> None:
    for start in range(0, len(matrix), _BLOCK_ROWS):
        count = min(len(matrix) - start, _BLOCK_ROWS)
        rank_rows(columns, points, matrix[start : start + count], scratch.ranks)
        for tree in range(len(trees)):
            root, is_tabulated = int(trees[tree]["root"]), False
            own_steps = steps[root : root + trees[tree]["size"]]
            for row in range(count):
                if scores[start + row] != trees[tree]["score"]:
                    continue
                if not is_tabulated:
                    _tabulate(edges[root : root + len(own_steps)], rule, scratch)
                    is_tabulated = True
                _descend(own_steps, root, edges[root:], words, scratch.ranks[:, row], scratch)
                _ascend(own_steps, root, values[root:], columns, scratch, contributions[start + row])


@inlined
def _tabulate(edges: Records, rule: Floats, scratch: _Scratch) -> None:
    """How each branch changes the chance to get below it, and the share of that chance which is its input's doing."""
    for node in range(1, len(edges)):
        edge = edges[node]
        share, share_before = edge["joint_share"], edges[edge["earlier"]]["joint_share"]
        factors, effects = scratch.factors[node], scratch.effects[node]
        for point in range(rule.shape[1]):
            present, weight = rule[0, point], rule[1, point]
            absent = 1.0 - present
            following, before = share * absent + present, share_before * absent + present
            effect_before = (1.0 - share_before) / before
            factors[_FOLLOWS, point] = following / before
            effects[_FOLLOWS, point] = weight * ((1.0 - share) / following - effect_before)
            factors[_LEAVES_HERE, point] = share * absent / before
            effects[_LEAVES_HERE, point] = weight * (-1.0 / absent - effect_before)
            factors[_LEFT_EARLIER, point] = edge["share"]


@inlined
def _descend(steps: Records, root: int, edges: Records, words: Words, ranks: Ranks, scratch: _Scratch) -> None:
    """Each node's state for this row, and the chance of reaching it."""
    states, factors, reach = scratch.states, scratch.factors, scratch.reach
    for point in range(reach.shape[1]):
        reach[0, point] = 1.0
    for node in range(len(steps)):
        step = steps[node]
        first = np.uint64(step["child"] - root)
        if first == node:
            continue
        second, branch = first + np.uint64(1), np.int64(branch_at(step, words, ranks[step["column"]]))
        has_left = states[np.uint64(edges[first]["earlier"])] != _FOLLOWS
        states[first] = _LEFT_EARLIER if has_left else branch
        states[second] = _LEFT_EARLIER if has_left else 1 - branch
        first_factors, second_factors = factors[first, states[first]], factors[second, states[second]]
        for point in range(reach.shape[1]):
            reach[first, point] = reach[node, point] * first_factors[point]
            reach[second, point] = reach[node, point] * second_factors[point]


@inlined
def _ascend(steps: Records, root: int, values: Floats, columns: Records, scratch: _Scratch, found: Floats) -> None:
    """Each node's chance gives way to what the leaves below it add to the expected score."""
    states, effects, sums = scratch.states, scratch.effects, scratch.reach
    for place in range(len(steps)):
        node = np.uint64(len(steps) - 1 - place)
        first = np.uint64(steps[node]["child"] - root)
        if first == node:
            for point in range(sums.shape[1]):
                sums[node, point] *= values[node]
            continue
        second, amount = first + np.uint64(1), 0.0
        first_effects, second_effects = effects[first, states[first]], effects[second, states[second]]
        for point in range(sums.shape[1]):
            amount += sums[first, point] * first_effects[point] + sums[second, point] * second_effects[point]
            sums[node, point] = sums[first, point] + sums[second, point]
        found[columns[steps[node]["column"]]["feature"]] += amount
