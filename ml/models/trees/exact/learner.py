"""Fitting one tree: ID3, C4.5, CART or an oblique tree."""

from typing import Any

import numpy as np

from ml.base.messages import InputError
from ml.evaluation.resampling import hold_out
from ml.models.problem import Fit, Problem, Validation
from ml.models.trees.exact.cost_complexity import prune_by_cost_complexity
from ml.models.trees.exact.footprint import stored_characters
from ml.models.trees.exact.grower import Grower
from ml.models.trees.exact.losses import pessimistic_losses, validation_losses
from ml.models.trees.exact.pruning import Pruner
from ml.models.trees.exact.summary import importances_of
from ml.models.trees.facts import TreeFacts, size_of
from ml.models.trees.params import TreeParams
from ml.models.trees.tree import Tree

_HELD_OUT_SHARE = 0.25
# As in C4.5, a subtree must save a tenth of a row's error to stay.
_PESSIMISTIC_MARGIN = 0.1


def fit(problem: Problem, params: TreeParams) -> Fit:
    grower = Grower(problem, params)
    pruning: Any = None
    if params.pruning == "none":
        tree = grower.final_tree(grower.problem.weights, problem.progress)
    else:
        prune = {"pessimistic": _prune_pessimistically, "cost_complexity": prune_by_cost_complexity}
        tree, record = prune.get(str(params.pruning), _prune_by_validation)(grower)
        pruning = {"method": params.pruning, **record}
    return Fit(
        grower.model([tree]),
        TreeFacts(size=size_of([tree]), pruning=pruning),
        importances=importances_of([tree], grower),
        learned_from_validation=bool(pruning) and pruning["measured_on"] == "validation",
        stored_characters=stored_characters(tree),
    )


def _prune_pessimistically(grower: Grower) -> tuple[Tree, dict[str, Any]]:
    problem = grower.problem
    tree = grower.final_tree(problem.weights, problem.progress)
    losses = pessimistic_losses(tree)
    pruned, record = Pruner(tree, problem, losses, problem.weights.sum()).bottom_up(losses, _PESSIMISTIC_MARGIN)
    return pruned, record | {"measured_on": "estimate"}


def _prune_by_validation(grower: Grower) -> tuple[Tree, dict[str, Any]]:
    problem = grower.problem
    rows, weights = problem.validation, problem.weights
    if rows is None:
        held = hold_out(problem.target, _HELD_OUT_SHARE, problem.seed, bool(problem.classes))
        rows = Validation(problem.matrix(np.flatnonzero(held)), problem.target[held], weights[held])
        weights = weights * ~held
    if not len(rows.target):
        detail = "Every class has one row, so none can be held out to prune on. Give a validation_dataset."
        raise InputError("too_few_rows", detail)
    tree = grower.final_tree(weights, problem.progress)
    pruner = Pruner(tree, problem, validation_losses(tree, grower, rows), rows.weights.sum())
    pruned, record = pruner.top_down() if grower.params.pruning == "pre" else pruner.bottom_up(pruner.losses)
    return pruned, record | {"measured_on": "validation" if problem.validation else "held_out"}
