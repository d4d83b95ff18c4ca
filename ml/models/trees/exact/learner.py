"""Fitting one tree: ID3, C4.5, CART or an oblique tree."""

from ml.base.messages import InputError, advise
from ml.models.problem import Fit, Problem
from ml.models.trees.exact.cost_complexity import prune_by_cost_complexity
from ml.models.trees.exact.footprint import stored_characters
from ml.models.trees.exact.grower import Grower
from ml.models.trees.exact.held_out import held_out_share
from ml.models.trees.exact.importances import importances_from_pilots
from ml.models.trees.exact.losses import pessimistic_losses, validation_losses
from ml.models.trees.exact.pruning import Pruner
from ml.models.trees.facts import TreeFacts, size_of
from ml.models.trees.params import TreeParams
from ml.models.trees.pruning_record import MeasuredOn, PruningRecord
from ml.models.trees.tree import Tree

_HELD_OUT_SHARE = 0.25
# As in C4.5, a subtree must save a tenth of a row's error to stay.
_PESSIMISTIC_MARGIN = 0.1


def fit(problem: Problem, params: TreeParams) -> Fit:
    grower = Grower(problem, params)
    importances = None
    if params.pruning == "cost_complexity":
        tree, pruning, importances = prune_by_cost_complexity(grower)
    else:
        tree, pruning = _pruned_tree(grower)
    if importances is None and not problem.trial:
        importances = importances_from_pilots(tree, grower)
    return Fit(
        grower.model([tree]),
        TreeFacts(size=size_of([tree]), pruning=pruning),
        importances=importances,
        learned_from_validation=pruning is not None and pruning["measured_on"] == "validation",
        stored_characters=stored_characters(tree),
    )


def _pruned_tree(grower: Grower) -> tuple[Tree, PruningRecord | None]:
    match grower.params.pruning:
        case "none":
            return grower.final_tree(grower.problem.weights, grower.problem.progress), None
        case "pessimistic":
            return _prune_pessimistically(grower)
        case _:
            return _prune_by_validation(grower)


def _prune_pessimistically(grower: Grower) -> tuple[Tree, PruningRecord]:
    problem = grower.problem
    tree = grower.final_tree(problem.weights, problem.progress)
    losses = pessimistic_losses(tree)
    pruner = Pruner(tree, grower, losses, problem.weights.sum(), "estimate", "accuracy")
    return pruner.bottom_up(losses, _PESSIMISTIC_MARGIN)


def _prune_by_validation(grower: Grower) -> tuple[Tree, PruningRecord]:
    problem = grower.problem
    rows, weights = problem.validation, problem.weights
    if rows is None and (fold := held_out_share(problem, _HELD_OUT_SHARE)):
        rows, weights = fold.tested_rows(problem), fold.weights
    if rows is None or not len(rows.target):
        cause = "Every class has one row, so none can be held out to prune on."
        raise InputError("too_few_rows", cause, advice=advise("Give a validation_dataset.", validation_dataset=None))
    tree = grower.final_tree(weights, problem.progress)
    measured_on: MeasuredOn = "validation" if problem.validation else "held_out"
    losses = validation_losses(tree, grower, rows)
    pruner = Pruner(tree, grower, losses, rows.weights.sum(), measured_on, "accuracy" if problem.classes else "rmse")
    return pruner.top_down() if grower.params.pruning == "pre" else pruner.bottom_up(pruner.losses)
