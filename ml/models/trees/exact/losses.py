"""What each node would lose if it were a leaf: the weight that it gets wrong, its log-loss or its squared error."""

import numpy as np
from scipy.special import betaincinv

from ml.base.arrays import Floats
from ml.base.memory import NUMBER, require_memory
from ml.base.threads import spans
from ml.models.decision import most_probable
from ml.models.problem import Validation
from ml.models.trees.exact.criteria import ENTROPY, GINI
from ml.models.trees.exact.footprint import SMALLER_TREE
from ml.models.trees.exact.grower import Grower
from ml.models.trees.traversal import detour_count, sums_by_leaf
from ml.models.trees.tree import MEAN, VARIANCE, WEIGHT, Tree, sum_upwards

_CONFIDENCE = 0.25
_CELLS_AT_ONCE = 20_000_000


def training_losses(tree: Tree, regression: bool) -> Floats:
    if regression:
        return tree.totals[:, WEIGHT] * tree.totals[:, VARIANCE]
    return np.asarray(np.maximum(tree.nodes["weight"] - tree.totals.max(axis=1), 0.0))


def impurity_masses(tree: Tree, criterion: int) -> Floats:
    """Each node's impurity times its weight. Entropy is in bits."""
    if criterion not in (GINI, ENTROPY):
        return training_losses(tree, regression=True)
    # From shares to surprises in place, since with many classes they are as large as the tree.
    values = tree.totals / np.maximum(tree.nodes["weight"], 1e-300)[:, None]
    if criterion == GINI:
        np.subtract(1.0, values, out=values)
    else:
        np.negative(np.log2(np.maximum(values, 1e-300, out=values), out=values), out=values)
    return np.asarray(np.einsum("ij,ij->i", tree.totals, values))


def pessimistic_losses(tree: Tree) -> Floats:
    """C4.5's estimate: the upper limit, at 25% confidence, of the binomial rate behind the training errors."""
    # Many nodes have the same errors and weight. As one complex number, each such pair is worked out once.
    pairs, pair_of = np.unique(training_losses(tree, False) + 1j * tree.nodes["weight"], return_inverse=True)
    errors, weights = pairs.real, pairs.imag
    rates = betaincinv(errors + 1.0, np.maximum(weights - errors, 1e-300), 1.0 - _CONFIDENCE)
    return np.asarray((weights * rates)[pair_of])


def validation_losses(tree: Tree, grower: Grower, rows: Validation) -> Floats:
    """The weight of the rows that each node gets wrong, or its squared error on them."""
    totals, sums = tree.filled_totals, _sums_by_node(tree, grower, rows)
    if grower.problem.classes:
        totals /= totals.sum(axis=1, keepdims=True)
        winners = most_probable(totals, grower.problem.tie_order)
        return np.asarray(sums.sum(axis=1) - sums[np.arange(len(sums)), winners])
    means = totals[:, MEAN] - totals[0, MEAN]
    return np.asarray(np.maximum(sums[:, 2] - 2.0 * means * sums[:, 1] + means * means * sums[:, 0], 0.0))


def validation_log_losses(tree: Tree, grower: Grower, rows: Validation) -> Floats:
    """Each node is smoothed by one row, whatever the model's own smoothing, so that no loss is infinite."""
    class_weights = _sums_by_node(tree, grower, rows)[:, :-1]
    chances = tree.smoothed_shares(1.0)
    return np.asarray(-np.einsum("ij,ij->i", class_weights, np.log(chances, out=chances)))


def _sums_by_node(tree: Tree, grower: Grower, rows: Validation) -> Floats:
    """The class weights, or the moments, of the rows that reach each node. A row in pieces counts by its share."""
    classes = grower.problem.classes
    # The last column takes the rows of a class that training never saw.
    width = classes + 1 if classes else 3
    at_once = min(len(rows.target) * width, _CELLS_AT_ONCE)
    require_memory((2 * len(tree.nodes) * width + at_once) * NUMBER, "Pruning the tree", SMALLER_TREE)
    sums = np.zeros((len(tree.nodes), width))
    for piece in spans(len(rows.target), _CELLS_AT_ONCE // width):
        target, weights = rows.target[piece], rows.weights[piece]
        if classes:
            amounts = np.zeros((len(target), width))
            amounts[np.arange(len(target)), target.astype(np.int64)] = weights
        else:
            # The weight times 1, the deviation from the root's mean, and its square.
            amounts = weights[:, None] * np.vander(target - tree.totals[0, MEAN], 3, increasing=True)
        sums += sums_by_leaf(grower.paths(tree), detour_count(tree), rows.matrix[piece], amounts)
    sum_upwards(tree.nodes, sums)
    return sums
