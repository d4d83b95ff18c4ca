"""Exact Shapley values of a grove's score, with the inputs as players: path-dependent TreeSHAP.

An input that is absent sends a row down both branches, each by its share of the training rows. Let each input be
present with the chance t. A leaf is then reached with a chance that is a product, with a factor for each input on its
path, and an input's Shapley value is the integral over t of what its presence adds. That is a polynomial in t, so
Gauss's rule integrates it exactly, with half as many points as a path has inputs.
"""

from typing import NamedTuple

import numpy as np

from ml.base.arrays import Codes, Floats, Ints, Records
from ml.base.kernels import inlined, kernel
from ml.models.links import LOGIT
from ml.models.problem import Parts
from ml.models.trees.boosted.model import BoostedModel
from ml.models.trees.boosted.routes import Ranks, Words, branch_at, rank_rows

# For the branch that leads to each node: its share of its parent's rows; that times the shares of the branches above
# it that ask for the same input; and the product of only those.
_OWN, _JOINT, _BEFORE = range(3)
# Whether the row's own value takes a branch and all those above it that ask for the same input.
_FOLLOWS, _LEAVES_HERE, _LEFT_EARLIER = range(3)
_BLOCK_ROWS = 256


class _Paths(NamedTuple):
    """`earlier` is the nearest node above that a branch on the same input leads to, or 0. It counts from the root."""

    values: Floats
    shares: Floats
    earlier: Codes
    # Gauss's points and their weights.
    rule: Floats


class _Scratch(NamedTuple):
    """For one tree. `factors` and `effects` are by the row's state, by point and by node."""

    ranks: Ranks
    states: Ints
    factors: Floats
    effects: Floats
    reach: Floats


class ShapExplainer:
    def __init__(self, fitted: BoostedModel, input_of: Ints) -> None:
        grove, self._routes, self._has_one_score = fitted.grove, fitted.routes, fitted.link == LOGIT
        shares, earlier = np.ones((3, len(grove.feature))), np.zeros(len(grove.feature), np.int32)
        reach, inputs = np.ones(len(earlier)), np.zeros(len(earlier), np.int64)
        roots, players = grove.roots[grove.tree_of], input_of[grove.feature]
        _trace(grove.first_children, roots, players, grove.weights, roots.copy(), shares, earlier, reach, inputs)
        expected = np.where(grove.inner, 0.0, grove.number) * reach
        self._bases = fitted.base + np.bincount(grove.scores[grove.tree_of], expected, len(fitted.base))
        points, weights = np.polynomial.legendre.leggauss(max((inputs.max() + 1) // 2, 1))
        self._paths = _Paths(grove.number, shares, earlier, np.array([points + 1, weights]) / 2)
        self._most_nodes = int(grove.sizes.max())

    def explain(self, matrix: Floats, classes: Ints) -> Parts:
        scores = np.zeros_like(classes) if self._has_one_score else classes
        nodes, points = self._most_nodes, self._paths.rule.shape[1]
        scratch = _Scratch(
            np.empty((2 * len(self._routes.columns), min(len(matrix), _BLOCK_ROWS)), np.uint16),
            np.zeros(nodes, np.int64),
            np.empty((3, points, nodes)),
            np.zeros((3, points, nodes)),
            np.empty((nodes, points)),
        )
        contributions = np.zeros(matrix.shape)
        _contribute(*self._routes, self._paths, matrix, scores, scratch, contributions)
        return Parts(self._bases.take(scores), contributions, None)


@kernel
def _trace(
    first_children: Ints,
    roots: Ints,
    players: Ints,
    weights: Floats,
    parents: Ints,
    shares: Floats,
    earlier: Codes,
    reach: Floats,
    inputs: Ints,
) -> None:
    """Also gives the share of the rows that `reach` each node, and the number of different `inputs` above it."""
    for node in range(len(roots)):
        first_child, above = first_children[node], node
        if first_child == node:
            continue
        while above != roots[node] and players[parents[above]] != players[node]:
            above = parents[above]
        for child in range(first_child, first_child + 2):
            share = weights[child] / weights[node] if weights[node] else 0.5
            shares[_OWN, child], shares[_BEFORE, child] = share, shares[_JOINT, above]
            shares[_JOINT, child], reach[child] = share * shares[_JOINT, above], share * reach[node]
            parents[child], earlier[child] = node, above - roots[node]
            inputs[child] = inputs[node] + (above == roots[node])


@kernel
def _contribute(
    columns: Records,
    points: Floats,
    trees: Records,
    steps: Records,
    first_words: Records,
    words: Words,
    paths: _Paths,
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
                    _tabulate(paths, root, len(own_steps), scratch)
                    is_tabulated = True
                _descend(
                    own_steps, root, paths.earlier[root:], first_words[root:], words, scratch.ranks[:, row], scratch
                )
                _ascend(own_steps, root, paths.values[root:], columns, scratch, contributions[start + row])


@inlined
def _tabulate(paths: _Paths, root: int, nodes: int, scratch: _Scratch) -> None:
    """How each branch changes the chance to get below it, and the share of that chance which is its input's doing."""
    own, joint, before = paths.shares[_OWN, root:], paths.shares[_JOINT, root:], paths.shares[_BEFORE, root:]
    for point in range(paths.rule.shape[1]):
        present, weight = paths.rule[0, point], paths.rule[1, point]
        absent = 1.0 - present
        factors, effects = scratch.factors[_FOLLOWS, point], scratch.effects[_FOLLOWS, point]
        for node in range(nodes):
            following, inverse_before = joint[node] * absent + present, 1.0 / (before[node] * absent + present)
            factors[node] = following * inverse_before
            effects[node] = weight * (before[node] - joint[node]) * inverse_before / following
        factors, effects = scratch.factors[_LEAVES_HERE, point], scratch.effects[_LEAVES_HERE, point]
        for node in range(nodes):
            inverse_before = 1.0 / (before[node] * absent + present)
            factors[node], effects[node] = joint[node] * absent * inverse_before, -weight / absent * inverse_before
        for node in range(nodes):
            scratch.factors[_LEFT_EARLIER, point, node] = own[node]


@inlined
def _descend(
    steps: Records, root: int, earlier: Codes, first_words: Records, words: Words, ranks: Ranks, scratch: _Scratch
) -> None:
    """Each node's state for this row, and the chance of reaching it."""
    states, factors, reach = scratch.states, scratch.factors, scratch.reach
    for point in range(reach.shape[1]):
        reach[0, point] = 1.0
    for node in range(len(steps)):
        step = steps[node]
        first = np.uint64(step["child"] - root)
        if first == node:
            continue
        second, branch = first + np.uint64(1), np.int64(branch_at(node, step, first_words, words, ranks))
        has_left = states[np.uint64(earlier[first])] != _FOLLOWS
        states[first] = _LEFT_EARLIER if has_left else branch
        states[second] = _LEFT_EARLIER if has_left else 1 - branch
        first_factors, second_factors = factors[states[first], :, first], factors[states[second], :, second]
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
        first_effects, second_effects = effects[states[first], :, first], effects[states[second], :, second]
        for point in range(sums.shape[1]):
            amount += sums[first, point] * first_effects[point] + sums[second, point] * second_effects[point]
            sums[node, point] = sums[first, point] + sums[second, point]
        found[columns[steps[node]["line"] // 2]["feature"]] += amount
