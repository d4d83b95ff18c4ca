"""CART's pruning: a penalty for each leaf, chosen by cross-validation inside the training rows."""

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.memory import each_that_fits
from ml.models.problem import Validation, stage
from ml.models.trees.exact.grower import Grower
from ml.models.trees.exact.losses import training_losses, validation_losses
from ml.models.trees.exact.pruning import Pruner, collapse
from ml.models.trees.pruning_record import Complexity, PruningRecord
from ml.models.trees.tree import Tree

_PENALTIES = 80
# Counts of errors are noisy, so of the penalties within this many standard errors of the best, the strongest is taken.
_STANDARD_ERRORS = 0.25
# Fewer rows than this cannot tell one penalty from another, and get none.
_FEWEST_ROWS = 10
# A smaller tree is quicker to visit again than to cut.
_NODES_WORTH_CUTTING = 5000


def prune_by_cost_complexity(grower: Grower) -> tuple[Tree, PruningRecord]:
    problem = grower.problem
    folds = problem.ties.folds(problem.target, _fold_count(grower), problem.seed)
    # As shares of the root's loss, so that they mean the same in each fold.
    penalties = np.append(0.0, np.geomspace(0.1 / problem.rows, 1.0, _PENALTIES))
    by_fold = _cross_validate(grower, folds, penalties)
    held_out_losses = by_fold.sum(axis=0)
    chosen = _strongest_of_the_best(by_fold, bool(problem.classes)) if problem.rows >= _FEWEST_ROWS else 0

    tree = grower.final_tree(problem.weights, stage(problem.progress, len(folds) / (len(folds) + 1), 1.0))
    risks = training_losses(tree, not problem.classes)
    pruner = Pruner(tree, grower, risks, float(problem.weights.sum()), "cross_validation")
    pruned, record = pruner.bottom_up(risks + penalties[chosen] * risks[0], _tie(risks))

    alphas = penalties * risks[0] / pruner.weight
    # If each leaf loses 1, a tree's loss is its number of leaves.
    leaves = _losses_along(tree, risks, np.ones(len(risks)), penalties)
    record["before"], record["after"] = pruner.metric(held_out_losses[0]), pruner.metric(held_out_losses[chosen])
    record["alpha"] = alphas[chosen]
    record["path"] = [
        Complexity(alpha=alphas[step], leaves=int(leaves[step]), score=pruner.metric(held_out_losses[step]))
        for step in range(len(penalties))
        if step in (0, chosen) or leaves[step] != leaves[step - 1]
    ]
    return pruned, record


def _fold_count(grower: Grower) -> int:
    rows = grower.problem.rows
    # An oblique tree costs many times a plain one.
    work = rows * (100 if grower.params.oblique else 1)
    if work <= 20_000:
        return min(rows, 10)
    return 5 if work <= 200_000 else 3


def _cross_validate(grower: Grower, folds: list[Ints], penalties: Floats) -> Floats:
    """For each fold and each penalty, the loss on the rows that were held out."""
    problem = grower.problem

    def held_out_losses(held: Ints) -> Floats:
        tree = grower.plain_tree(problem.weights * problem.ties.learnable(held, problem.rows))
        rows = Validation(problem.matrix(held), problem.target[held], problem.weights[held])
        risks = training_losses(tree, not problem.classes)
        return _losses_along(tree, risks, validation_losses(tree, grower, rows), penalties)

    by_fold = []
    side_by_side = problem.rows > 1000 and not grower.params.oblique
    for losses in each_that_fits(held_out_losses, folds, side_by_side):
        by_fold.append(losses)
        problem.progress(len(by_fold) / (len(folds) + 1))
    return np.array(by_fold)


def _strongest_of_the_best(by_fold: Floats, classification: bool) -> int:
    losses = by_fold.sum(axis=0)
    best = np.argmin(losses)
    standard_error = by_fold.std(axis=0, ddof=1)[best] * np.sqrt(len(by_fold)) if classification else 0.0
    as_good = losses <= losses[best] * (1 + 1e-12) + _STANDARD_ERRORS * standard_error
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
