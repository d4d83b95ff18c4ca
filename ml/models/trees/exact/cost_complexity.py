"""CART's pruning: a penalty for each leaf, chosen by cross-validation inside the training rows."""

from typing import Any

import numpy as np

from ml.base.arrays import Floats
from ml.base.memory import each_that_fits
from ml.evaluation.resampling import deal
from ml.models.problem import Validation, stage
from ml.models.trees.exact.grower import Grower
from ml.models.trees.exact.losses import training_losses, validation_losses
from ml.models.trees.exact.pruning import Pruner, collapse
from ml.models.trees.pruning_record import Complexity
from ml.models.trees.tree import Tree

_PENALTIES = 80
# Counts of errors are noisy, so of the penalties within this many standard errors of the best, the strongest is taken.
_STANDARD_ERRORS = 0.25
# Fewer rows than this cannot tell one penalty from another, and get none.
_FEWEST_ROWS = 10


def prune_by_cost_complexity(grower: Grower) -> tuple[Tree, dict[str, Any]]:
    problem = grower.problem
    # An oblique tree costs many times a plain one.
    work = problem.rows * (100 if grower.params.oblique else 1)
    folds = min(problem.rows, 10 if work <= 20_000 else 5 if work <= 200_000 else 3)
    fold_of, weight = deal(problem.target, folds, problem.seed), float(problem.weights.sum())
    # As shares of the root's loss, so that they mean the same in each fold.
    penalties = np.append(0.0, np.geomspace(0.1 / problem.rows, 1.0, _PENALTIES))

    def held_out_losses(fold: int) -> Floats:
        held = np.flatnonzero(fold_of == fold)
        tree = grower.plain_tree(problem.weights * (fold_of != fold))
        rows = Validation(problem.matrix(held), problem.target[held], problem.weights[held])
        return _losses_along(
            tree, training_losses(tree, not problem.classes), validation_losses(tree, grower, rows), penalties
        )

    by_fold = []
    for losses in each_that_fits(held_out_losses, range(folds), problem.rows > 1000 and not grower.params.oblique):
        by_fold.append(losses)
        problem.progress(len(by_fold) / (folds + 1))
    scores = np.sum(by_fold, axis=0)
    best = int(np.argmin(scores))
    error = np.std(by_fold, axis=0, ddof=1)[best] * np.sqrt(folds) if problem.classes else 0.0
    chosen = np.flatnonzero(scores <= scores[best] * (1 + 1e-12) + _STANDARD_ERRORS * error)[-1]
    chosen *= problem.rows >= _FEWEST_ROWS

    tree = grower.final_tree(problem.weights, stage(problem.progress, folds / (folds + 1), 1.0))
    risks = training_losses(tree, not problem.classes)
    pruner = Pruner(tree, problem, risks, weight)
    pruned, record = pruner.bottom_up(risks + penalties[chosen] * risks[0], _tie(risks))
    sizes = _losses_along(tree, risks, np.ones(len(risks)), penalties)
    path = [
        Complexity(
            alpha=penalties[step] * risks[0] / weight, leaves=int(sizes[step]), score=pruner.metric(scores[step])
        )
        for step in range(len(penalties))
        if step in (0, chosen) or sizes[step] != sizes[step - 1]
    ]
    measured = {"before": pruner.metric(scores[0]), "after": pruner.metric(scores[chosen]), "path": path}
    return pruned, record | measured | {
        "measured_on": "cross_validation",
        "alpha": penalties[chosen] * risks[0] / weight,
    }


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
        if len(risks) > 5000 and np.count_nonzero(leaves & tree.inner) > len(risks) / 10:
            tree, kept = tree.cut_at(leaves)
            risks, losses = risks[kept], losses[kept]
    return np.array(totals)
