"""How much each term's splits help rows that the tree did not see."""

import numpy as np

from ml.base.arrays import Flags, Floats, Records
from ml.base.kernels import inlined, kernel
from ml.models.trees.exact.grower import Grower
from ml.models.trees.layout import LEAF, OBLIQUE, SPREAD
from ml.models.trees.traversal import choose_branch
from ml.models.trees.tree import MEAN, Tree

# A branch of so many rows counts half. Smaller ones would add far more chance than knowledge.
_HALF_TRUSTED_ROWS = 10.0


def gains_by_row(tree: Tree, grower: Grower, matrix: Floats, target: Floats) -> Floats:
    """For each row and term, the sum over its splits of (the branch's answer - the node's) · (the truth - the node's).

    Over the tree's own rows that adds up to the Gini impurity, or the squared error, that the splits remove.
    Over other rows, a split on noise points the wrong way as often as the right way.
    """
    problem, weights = grower.problem, tree.nodes["weight"]
    trust = weights / (weights + _HALF_TRUSTED_ROWS * problem.weights.mean())
    answers = tree.smoothed_shares(0.0) if problem.classes else tree.filled_totals[:, MEAN : MEAN + 1].copy()
    gains, overlaps = np.zeros(matrix.shape), np.zeros(len(weights))
    _measure_overlaps(tree.nodes, answers, overlaps)
    routes = (tree.nodes, tree.entries, problem.schema.categorical, grower.data.means)
    _add_gains(*routes, grower.data.deviations, answers, overlaps, trust, matrix, target, gains)
    return gains


@kernel
def _measure_overlaps(nodes: Records, answers: Floats, overlaps: Floats) -> None:
    """The part of a branch's gain that is the same for a row of any class."""
    for parent in range(len(nodes)):
        first = nodes[parent]["first_child"]
        for child in range(first, first + nodes[parent]["children"]):
            for label in range(answers.shape[1]):
                overlaps[child] += (answers[child, label] - answers[parent, label]) * answers[parent, label]


@kernel
def _add_gains(
    nodes: Records,
    entries: Records,
    categorical: Flags,
    means: Floats,
    deviations: Floats,
    answers: Floats,
    overlaps: Floats,
    trust: Floats,
    matrix: Floats,
    target: Floats,
    gains: Floats,
) -> None:
    regression = answers.shape[1] == 1
    for row in range(len(matrix)):
        parent = 0
        while nodes[parent]["feature"] != LEAF:
            node = nodes[parent]
            branch = choose_branch(node, entries, categorical, means, matrix[row])
            if branch == SPREAD:
                # The row says nothing of this split. It goes on to speak of those below.
                parent = _heaviest_child(nodes, node)
                continue
            child = node["first_child"] + branch
            if regression:
                gain = (answers[child, 0] - answers[parent, 0]) * (target[row] - answers[parent, 0])
            else:
                label = int(target[row])
                gain = answers[child, label] - answers[parent, label] - overlaps[child]
            if node["feature"] == OBLIQUE:
                terms = entries[node["first_entry"] : node["first_entry"] + node["entries"]]
                _share_among(terms, deviations, trust[child] * gain, gains[row])
            else:
                gains[row, node["feature"]] += trust[child] * gain
            parent = child


@inlined
def _heaviest_child(nodes: Records, node: np.void) -> int:
    heaviest = first = int(node["first_child"])
    for child in range(first, first + node["children"]):
        if nodes[child]["weight"] > nodes[heaviest]["weight"]:
            heaviest = child
    return heaviest


@inlined
def _share_among(terms: Records, deviations: Floats, gain: float, by_term: Floats) -> None:
    """A combination's gain goes to its terms by the variance that each brings to it."""
    variance = 0.0
    for index in range(len(terms)):
        variance += (terms[index]["value"] * deviations[terms[index]["key"]]) ** 2
    for index in range(len(terms)):
        term = terms[index]["key"]
        by_term[term] += gain * (terms[index]["value"] * deviations[term]) ** 2 / variance
