"""CART's pruning: a penalty for each leaf, chosen by cross-validation inside the training rows."""

import math

import numpy as np

from ml.base.arrays import Floats
from ml.base.memory import each_that_fits
from ml.models.problem import stage
from ml.models.trees.exact.criteria import ENTROPY
from ml.models.trees.exact.grower import Grower
from ml.models.trees.exact.held_out import Fold, folds_of
from ml.models.trees.exact.importances import importances_from_folds
from ml.models.trees.exact.losses import impurity_masses, training_losses, validation_log_losses, validation_losses
from ml.models.trees.exact.pruning import Pruner, collapse, metric_of
from ml.models.trees.pruning_record import Complexity, PruningMetric, PruningRecord
from ml.models.trees.tree import Tree

_PENALTIES = 80
# With classes, of the penalties within this many standard errors of the best, the strongest is taken.
_STANDARD_ERRORS = 0.25
# Fewer rows than this cannot tell one penalty from another, and get none.
_FEWEST_ROWS = 10
# A smaller tree is quicker to visit again than to cut.
_NODES_WORTH_CUTTING = 5000
# A fold's tree is kept for the importances, but not the splits of nodes under this share of its weight.
_LIGHTEST_KEPT = 0.002


def prune_by_cost_complexity(grower: Grower) -> tuple[Tree, PruningRecord | None, Floats | None]:
    """The tree, its record, and its importances if the folds' trees could tell them."""
    problem = grower.problem
    folds = folds_of(problem, _fold_count(grower))
    if not folds:
        return grower.final_tree(problem.weights, problem.progress), None, None
    # As shares of the root's risk, so that they mean the same in each fold.
    penalties = np.append(0.0, np.geomspace(0.1 / problem.rows, 1.0, _PENALTIES))
    by_fold, fold_trees = _cross_validate(grower, folds, penalties)
    chosen = _strongest_of_the_best(by_fold, bool(problem.classes)) if problem.rows >= _FEWEST_ROWS else 0

    tree = grower.final_tree(problem.weights, stage(problem.progress, len(folds) / (len(folds) + 1), 1.0))
    losses, risks = _losses_and_risks(tree, bool(problem.classes))
    measure: PruningMetric = "log_loss" if problem.classes else "rmse"
    pruner = Pruner(tree, grower, losses, float(problem.weights.sum()), "cross_validation", measure)
    pruned, record = pruner.bottom_up(risks + penalties[chosen] * risks[0], _tie(risks))

    # Forward in time, not every row is tested.
    tested_weight = sum(problem.weights[fold.tested].sum() for fold in folds)
    scores = [metric_of(measure, loss / tested_weight) for loss in by_fold.sum(axis=0)]
    alphas = penalties * risks[0] / pruner.weight
    # If each leaf loses 1, a tree's loss is its number of leaves.
    leaves = _losses_along(tree, risks, np.ones(len(risks)), penalties)
    record["before"], record["after"], record["alpha"] = scores[0], scores[chosen], alphas[chosen]
    record["path"] = [
        Complexity(alpha=alphas[step], leaves=int(leaves[step]), score=scores[step])
        for step in range(len(penalties))
        if step in (0, chosen) or leaves[step] != leaves[step - 1]
    ]
    if problem.trial:
        return pruned, record, None
    tried = zip(folds, (_pruned(each, penalties[chosen], bool(problem.classes)) for each in fold_trees), strict=True)
    return pruned, record, importances_from_folds(pruned, grower, tried)


def _pruned(tree: Tree, penalty: float, classification: bool) -> Tree:
    _, risks = _losses_and_risks(tree, classification)
    leaves, _ = collapse(tree, risks + penalty * risks[0], risks, _tie(risks))
    return tree.cut_at(leaves)[0]


def _losses_and_risks(tree: Tree, classification: bool) -> tuple[Floats, Floats]:
    """Each node's log-loss or squared error on its training rows, and its risk, which orders the cuts.

    With classes, the risk is the log-loss in bits plus twice the errors, so that both parts are 1 for a coin toss.
    The sum is a strictly proper score. By log-loss alone, splits that change the answer would be cut too soon.
    """
    if not classification:
        squares = training_losses(tree, regression=True)
        return squares, squares
    bits = impurity_masses(tree, ENTROPY)
    return bits * math.log(2.0), bits + 2.0 * training_losses(tree, regression=False)


def _fold_count(grower: Grower) -> int:
    rows = grower.problem.rows
    # An oblique tree costs many times a plain one.
    work = rows * (100 if grower.params.oblique else 1)
    if work <= 20_000:
        return min(rows, 10)
    return 5 if work <= 200_000 else 3


def _cross_validate(grower: Grower, folds: list[Fold], penalties: Floats) -> tuple[Floats, list[Tree]]:
    """For each fold and each penalty, the loss on the rows that were held out. Also the top of each fold's tree."""
    problem = grower.problem
    losses_on = validation_log_losses if problem.classes else validation_losses

    def held_out_losses(fold: Fold) -> tuple[Floats, Tree | None]:
        tree = grower.plain_tree(fold.weights)
        _, risks = _losses_and_risks(tree, bool(problem.classes))
        losses = _losses_along(tree, risks, losses_on(tree, grower, fold.tested_rows(problem)), penalties)
        weights = tree.nodes["weight"]
        return losses, None if problem.trial else tree.cut_at(weights < _LIGHTEST_KEPT * weights[0])[0]

    by_fold, tops = [], []
    side_by_side = problem.rows > 1000 and not grower.params.oblique
    for losses, top in each_that_fits(held_out_losses, folds, side_by_side):
        by_fold.append(losses)
        tops += [top] if top else []
        problem.progress(len(by_fold) / (len(folds) + 1))
    return np.array(by_fold), tops


def _strongest_of_the_best(by_fold: Floats, classification: bool) -> int:
    losses = by_fold.sum(axis=0)
    best = np.argmin(losses)
    allowance = losses[best] * 1e-12
    if classification and len(by_fold) > 1:
        # Folds differ far more from each other than penalties do, so each is compared within its fold.
        differences = by_fold - by_fold[:, [best]]
        allowance += _STANDARD_ERRORS * differences.std(axis=0, ddof=1) * np.sqrt(len(by_fold))
    as_good = losses <= losses[best] + allowance
    return int(np.flatnonzero(as_good)[-1])


def _tie(risks: Floats) -> float:
    """Of two equally good trees, the smaller is taken."""
    return 1e-10 * float(risks[0])


def _losses_along(tree: Tree, risks: Floats, losses: Floats, penalties: Floats) -> Floats:
    """The total loss of the tree when it is pruned with each of the rising penalties."""
    totals = []
    for penalty in penalties:
        leaves, below = collapse(tree, risks + penalty * risks[0], losses, _tie(risks))
        totals.append(losses[0] if leaves[0] else below[0])
        # The trees are nested, so what one penalty cuts need not be visited again.
        if len(risks) > _NODES_WORTH_CUTTING and np.count_nonzero(leaves & tree.inner) > len(risks) / 10:
            tree, kept = tree.cut_at(leaves)
            risks, losses = risks[kept], losses[kept]
    return np.array(totals)
